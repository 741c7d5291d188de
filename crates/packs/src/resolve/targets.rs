//! The declared targets, with `*` roots expanded and the rules between them checked.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use checkride_config::{Config, ConfigError, TargetConfig};
use checkride_model::{Files, Pack, RelPath, Slot, Target, suggest};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::repo_info::RepoInfo;
use crate::{dependencies, globs, packs};

const MAX_TARGETS: usize = 25_000;

/// One directory that a config key stands for.
struct Match<'a> {
    key: &'a str,
    config: &'a TargetConfig,
    name: String,
    root: RelPath,
}

/// The targets in config order, and what declares each.
pub(super) fn expand<'a>(
    config: &'a Config,
    info: &RepoInfo<'_>,
) -> Result<(Vec<Target>, Vec<&'a TargetConfig>), ConfigError> {
    let files = info.cx.files;
    let spelt_out: FxHashMap<_, _> = (config.targets.iter())
        .filter(|(_, target)| !target.root.contains('*'))
        .filter_map(|(key, it)| Some(((it.lang, RelPath::root().resolve(&it.root)?), key)))
        .collect();
    let mut matches = Vec::new();
    let mut names_of: FxHashMap<&str, Vec<String>> = FxHashMap::default();
    for (key, config) in &config.targets {
        let names = names_of.entry(key).or_default();
        if !config.root.contains('*') {
            names.push(key.clone());
            matches.push(Match { key, config, name: key.clone(), root: root_of(config, files)? });
        } else {
            for (name, root) in directories(key, config, files)? {
                // A target that spells out one of the directories takes its place.
                if let Some(&other) = spelt_out.get(&(config.lang, root.clone())) {
                    names.push(other.clone());
                } else {
                    names.push(name.clone());
                    matches.push(Match { key, config, name, root });
                }
            }
        }
        if matches.len() > MAX_TARGETS {
            let cause =
                format!("this makes more than {MAX_TARGETS} targets; group some under one root");
            return Err(config.at.error(cause));
        }
    }
    check_names(config, &matches)?;
    check_roots(info, &matches)?;
    for found in &matches {
        names_of.entry(&found.name).or_insert_with(|| vec![found.name.clone()]);
    }
    let targets = matches.iter().map(|found| target(found, &names_of)).collect::<Result<_, _>>()?;
    Ok((targets, matches.iter().map(|found| found.config).collect()))
}

/// A directory's name in the letters that a target's name may hold.
pub(crate) fn slug(name: &[u8]) -> String {
    let words = name.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.map(String::from_utf8_lossy).collect::<Vec<_>>().join("-").to_ascii_lowercase()
}

fn root_of(config: &TargetConfig, files: &dyn Files) -> Result<RelPath, ConfigError> {
    let root = RelPath::root().resolve(&config.root).filter(|root| files.is_dir(root));
    root.ok_or_else(|| {
        let root = &config.root;
        config.at.error(format!("the root `{root}` is not a directory of this repo"))
    })
}

/// The name and root of each target that a `*` root stands for.
fn directories(
    key: &str,
    config: &TargetConfig,
    files: &dyn Files,
) -> Result<Vec<(String, RelPath)>, ConfigError> {
    let (pattern, spec) = (&config.root, packs::spec(config.lang));
    let error = |cause: &str| config.at.error(format!("the root `{pattern}` {cause}"));
    if pattern.contains("**") {
        return Err(error("holds `**`. Write one `*` for each level of directories."));
    }
    let mut found = vec![(key.to_owned(), RelPath::root())];
    for part in pattern.split('/') {
        if !part.contains('*') {
            found.iter_mut().for_each(|(_, dir)| *dir = dir.join(part));
            continue;
        }
        let literal: Vec<_> = part.split('*').map(globset::escape).collect();
        let glob = globs::compile(&[literal.join("*")])
            .map_err(|cause| error(&format!("is not a glob: {}", cause.kind())))?;
        let children = |(name, dir): (String, RelPath)| {
            let inside = if files.is_dir(&dir) { files.children(&dir) } else { Vec::new() };
            let wanted = inside.into_iter().filter(|child| {
                child.name() != b"node_modules" && glob.is_match(OsStr::from_bytes(child.name()))
            });
            wanted.map(move |child| (format!("{name}-{}", slug(child.name())), child))
        };
        found = found.into_iter().flat_map(children).collect();
    }
    found.retain(|(_, dir)| {
        files.is_dir(dir) && (spec.markers.is_empty() || spec.marks(files, dir))
    });
    match (found.is_empty(), spec.markers) {
        (false, _) => Ok(found),
        (true, []) => Err(error("matches no directory")),
        (true, markers) => {
            Err(error(&format!("matches no directory with {}", markers.join(" or "))))
        }
    }
}

/// A name from a `*` root has to be as free as one that the config spells out.
fn check_names(config: &Config, matches: &[Match<'_>]) -> Result<(), ConfigError> {
    let blocks = config.packs.values().chain(config.targets.values().map(|it| &it.checks));
    let check_keys: FxHashSet<_> =
        blocks.chain([&config.checks]).flat_map(|it| it.keys()).collect();
    let mut expanded = FxHashSet::default();
    for Match { name, root, config: target, .. } in matches.iter().filter(|it| it.name != it.key) {
        if !expanded.insert(name)
            || config.targets.contains_key(name)
            || check_keys.contains(name)
            || Slot::named(name).is_some()
        {
            return Err(target.at.error(format!(
                "the directory `{root}` would be the target `{name}`, but that name is taken. \
                 Give the directory a target of its own."
            )));
        }
    }
    Ok(())
}

fn check_roots(info: &RepoInfo<'_>, matches: &[Match<'_>]) -> Result<(), ConfigError> {
    let mut by_root = FxHashMap::default();
    for Match { name, root, config, .. } in matches {
        if let Some(other) = by_root.insert((config.lang, root.clone()), name) {
            return Err(config.at.error(format!(
                "the {} targets `{other}` and `{name}` share the root `{root}`. Remove one of them.",
                config.lang
            )));
        }
    }
    let mut workspaces = FxHashSet::default();
    for Match { name, root, config, .. } in matches {
        let pack = config.lang;
        let around = root.ancestors().skip(1).find_map(|dir| by_root.get_key_value(&(pack, dir)));
        let Some(((_, dir), outer)) = around.filter(|_| pack != Pack::Terraform) else { continue };
        if workspaces.insert(outer) && !dependencies::is_workspace_root(info, pack, dir) {
            return Err(config.at.error(format!(
                "the {pack} target `{name}` lies inside `{outer}`, whose checks already cover \
                 `{root}`. Remove one of them: only a workspace's root can hold targets of its pack."
            )));
        }
    }
    Ok(())
}

fn target(
    found: &Match<'_>,
    names_of: &FxHashMap<&str, Vec<String>>,
) -> Result<Target, ConfigError> {
    let mut depends_on = Vec::new();
    for wanted in &found.config.depends_on {
        let names = names_of.get(wanted.as_str()).ok_or_else(|| {
            let mut known: Vec<_> = names_of.keys().copied().collect();
            known.sort_unstable();
            let hint = suggest(wanted, known).map(|meant| format!(" Did you mean `{meant}`?"));
            let cause = format!("`dependsOn` names `{wanted}`, which is not a target.");
            found.config.at.error(cause + &hint.unwrap_or_default())
        })?;
        depends_on.extend(names.iter().filter(|name| **name != found.name).cloned());
    }
    Ok(Target {
        name: found.name.clone(),
        key: found.key.to_owned(),
        pack: found.config.lang,
        root: found.root.clone(),
        depends_on,
        reads: found.config.reads.clone(),
        discovered: false,
    })
}
