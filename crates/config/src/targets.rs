//! The rules for targets that need no look at the repo.

use std::collections::{HashMap, HashSet};

use checkride_model::{Pack, RelPath, Slot};
use indexmap::IndexMap;

use crate::entries::{Rules, all_entries, entries_of};
use crate::node::Node;
use crate::suggest::hint;
use crate::values::Text;
use crate::{ConfigError, TargetConfig, written};

type Targets = IndexMap<String, TargetConfig>;

/// A name that the output directory keeps for another use.
const RESERVED: &str = "doc-snippets";

pub fn validate(
    written: Option<IndexMap<String, written::Target>>,
    config: &Node,
    rules: &Rules<'_>,
) -> Result<Targets, ConfigError> {
    let Some(written) = written else { return Ok(Targets::new()) };
    let node = config.nearest("targets");
    if written.is_empty() {
        return Err(node.at.error("\"targets\" is empty; declare a target, or remove the key"));
    }
    let check_names = all_entries(config).map(|(name, _)| name.as_str()).collect();
    let mut targets = Targets::with_capacity(written.len());
    for ((name, target), (_, member)) in written.into_iter().zip(node.members()) {
        if let Some(flaw) = unfit_name(&name, &check_names) {
            return Err(member.key.error(format!("the target name {name:?} {flaw}; rename it")));
        }
        targets.insert(name, convert(target, &member.node, rules)?);
    }
    check_shared_roots(&targets)?;
    check_dependencies(&targets, node)?;
    check_lookalikes(&targets, config)?;
    Ok(targets)
}

fn unfit_name(name: &str, check_names: &HashSet<&str>) -> Option<&'static str> {
    let is_plain = name.len() <= 32
        && name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    if !is_plain {
        Some("must be at most 32 of a-z, 0-9 and -, and start with a letter")
    } else if Slot::named(name).is_some() || check_names.contains(name) {
        Some("is also a check's, so --only could mean either")
    } else {
        (name == RESERVED).then_some("is reserved")
    }
}

fn convert(
    target: written::Target,
    node: &Node,
    rules: &Rules<'_>,
) -> Result<TargetConfig, ConfigError> {
    let file_list = node.member("include").or(node.member("exclude"));
    if let Some(list) = file_list.filter(|_| target.lang.0 != Pack::Bash) {
        let message = "only a bash target lists its files; set this in the tool's own config";
        return Err(list.key.error(message));
    }
    let at = node.nearest("root").at.clone();
    Ok(TargetConfig {
        root: normal_root(&target.root.0).map_err(|message| at.error(message))?,
        at,
        lang: target.lang.0,
        include: Text::many(target.include),
        exclude: Text::many(target.exclude).unwrap_or_default(),
        depends_on: Text::many(target.depends_on).unwrap_or_default(),
        reads: Text::many(target.reads),
        checks: rules.nested_block(target.checks, node)?,
    })
}

fn normal_root(root: &str) -> Result<String, &'static str> {
    if root.contains(['\\', '\0']) {
        return Err("a root cannot hold a backslash or NUL; separate directories with /");
    }
    let has_drive = root.get(1..3) == Some(":/");
    let stays_inside = !has_drive && root.split('/').all(|part| part != "..");
    let normal = RelPath::root().resolve(root).filter(|_| stays_inside);
    normal
        .map(|path| path.to_string())
        .ok_or(r#"a root lies inside the repo; write it from the repo root, without "..""#)
}

fn check_shared_roots(targets: &Targets) -> Result<(), ConfigError> {
    let mut owners = HashMap::with_capacity(targets.len());
    for (name, target) in targets {
        if let Some(first) = owners.insert((target.lang, &target.root), name) {
            return Err(target.at.error(format!(
                "{first:?} and {name:?} are both {} targets at {:?}; keep one",
                target.lang, target.root
            )));
        }
    }
    Ok(())
}

fn check_dependencies(targets: &Targets, node: &Node) -> Result<(), ConfigError> {
    // A root with `*` makes targets named `<key>-<directory>`, which only the repo can confirm.
    let may_exist = |name: &str| {
        let mut keys = name.match_indices('-').filter_map(|(end, _)| targets.get(&name[..end]));
        targets.contains_key(name) || keys.any(|target| target.root.contains('*'))
    };
    for (target, (_, member)) in targets.values().zip(node.members()) {
        let mut named = target.depends_on.iter().zip(member.node.nearest("dependsOn").items());
        if let Some((name, item)) = named.find(|(name, _)| !may_exist(name)) {
            let fix = hint(name, targets.keys().map(String::as_str));
            return Err(item.at.error(format!("{name:?} is not a target; {fix}")));
        }
    }
    Ok(())
}

/// A top-level `api:lint` would share its name with the `lint` of the target `api`.
fn check_lookalikes(targets: &Targets, config: &Node) -> Result<(), ConfigError> {
    for (name, member) in entries_of(config) {
        if let Some((target, key)) = name.split_once(':')
            && targets.contains_key(target)
        {
            return Err(member.key.error(format!(
                "{name:?} names a check of the target {target:?}; \
                 write it as {key:?} in that target's \"checks\""
            )));
        }
    }
    Ok(())
}
