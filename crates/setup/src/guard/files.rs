//! Changed files that steer a tool or start the gate.

use std::collections::{BTreeSet, HashSet};

use checkride_engine::Error;
use checkride_model::{Action, Builtin, Files, RelPath};
use serde_json::Value;

use super::past::Past;
use super::side::{Defined, Side};
use super::{Remarks, changed, listed};

/// They start the gate, and are compared even where git is told to overlook them.
const STARTERS: [&str; 7] = [
    "package.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".cursor/hooks.json",
    ".codex/hooks.json",
    ".gemini/settings.json",
    ".github/hooks/checkride.json",
];

pub(super) fn compare(
    past: &Past<'_>,
    before: &Side,
    after: &Side,
    remarks: &mut Remarks,
) -> Result<(), Error> {
    for path in STARTERS {
        let [old, new] = past.texts(&RelPath::new(path))?;
        for loss in checkride_agents::losses(path, &old, &new) {
            remarks.weakens(path, loss);
        }
    }
    let preflight = before.config.gate.preflight.as_ref();
    if let Some(script) = preflight.and_then(|it| RelPath::root().resolve(it))
        && let [old, new] = past.texts(&script)?
        && !old.lines().eq(new.lines())
    {
        remarks.weakens(script, "the stop gate's preflight changed, and can end a turn unverified");
    }

    before.checks().filter(|it| it.gates()).try_for_each(|it| scripts(past, it, remarks))?;

    tasks(past, before, remarks)?;

    let checks = || before.checks().chain(after.checks()).filter(|it| it.gates());
    let named: HashSet<_> = checks().flat_map(|it| &it.check.inputs.named).collect();
    let schemas = checks().flat_map(|it| match &it.check.action {
        Action::Builtin(Builtin::Schema { schemas, .. }) => &schemas[..],
        _ => &[],
    });
    let schemas: HashSet<_> = schemas.collect();
    let looked_for: BTreeSet<_> = checks().flat_map(|it| &it.check.inputs.configs).collect();
    let compared = before.config.files.iter().chain(&after.config.files);
    let mut compared: HashSet<_> =
        compared.filter_map(|it| RelPath::within(past.root(), it)).collect();
    compared.insert(RelPath::new(checkride_engine::baseline::FILE_NAME));
    for path in past.changes.inside.iter().map(|it| &it.path).filter(|it| !compared.contains(*it)) {
        let is_looked_for =
            |name: &&&str| **name != "__init__.py" && path.as_path().ends_with(name);
        let is_there = path.under(past.root()).exists();
        let role = match () {
            () if schemas.contains(path) => Some("a JSON Schema that files are held to"),
            () if named.contains(path) => Some("a check's command names it"),
            () if looked_for.iter().any(is_looked_for) || is_config(path) => {
                Some("a tool's config")
            }
            () if !is_there && checkride_packs::registry::is_test(path) => Some("a test"),
            () => role_by_content(past, path)?,
        };
        if let Some(role) = role {
            let fate = if is_there { "changed" } else { "removed" };
            remarks.review(path, format!("{fate}: {role}"));
        }
    }
    let is_config_above = |file: &&std::path::PathBuf| {
        file.parent().is_some_and(|dir| past.root().starts_with(dir))
            && file.file_name().is_some_and(|it| is_config(&RelPath::new(it.as_encoded_bytes())))
    };
    for file in past.changes.outside.iter().filter(is_config_above) {
        remarks.review(file.display(), "changed: a tool's config");
    }
    Ok(())
}

/// Many linters pass over what these files match, though git goes on tracking it.
pub(super) fn ignored(
    past: &Past<'_>,
    files: &dyn Files,
    remarks: &mut Remarks,
) -> Result<(), Error> {
    let changed = past.changes.inside.iter().map(|it| &it.path);
    for path in changed.filter(|it| matches!(it.name(), b".gitignore" | b".ignore")) {
        let dir = path.parent().unwrap_or_else(RelPath::root);
        let hidden = checkride_tree::newly_ignored(&dir, &past.texts(path)?, &past.repo.snapshot);
        if let Some(hidden) = listed(hidden.iter().filter(|it| !files.is_ignored(it))) {
            remarks.weakens(path, format!("hides {hidden} from tools that obey it"));
        }
    }
    Ok(())
}

/// A script in `package.json` that a check runs is that check's command.
fn scripts(past: &Past<'_>, was: Defined<'_>, remarks: &mut Remarks) -> Result<(), Error> {
    let written = was.entry.command.iter().chain(was.entry.args.iter().flatten());
    let mut words: Vec<_> = written.flat_map(|it| it.split([' ', ';', '"', '\''])).collect();
    words
        .extend(["pnpm", "build"].iter().filter(|_| was.check.adapter.as_deref() == Some("build")));
    if !words.iter().any(|word| ["pnpm", "npm", "yarn", "bun"].contains(word)) {
        return Ok(());
    }
    let manifests = manifests(past, &was.check.root.join("package.json"))?;
    changed_scripts(&was.check.name, &manifests, &words, remarks);
    Ok(())
}

/// So is each package's script of a task that a workspace's runner is given, where that runs as it is.
fn tasks(past: &Past<'_>, before: &Side, remarks: &mut Remarks) -> Result<(), Error> {
    let scripts = Vec::from_iter(before.checks().filter(|it| it.gates() && !it.script.is_empty()));
    for path in
        past.changes.inside.iter().map(|it| &it.path).filter(|it| it.name() == b"package.json")
    {
        let is_above = |it: &&Defined<'_>| {
            path.is_in(&it.check.root) && path.parent().as_ref() != Some(&it.check.root)
        };
        for was in scripts.iter().filter(is_above) {
            let manifests = manifests(past, path)?;
            let words =
                Vec::from_iter(was.script.iter().flat_map(|line| line.split([' ', ',', '='])));
            if manifests.iter().all(Value::is_object) {
                changed_scripts(
                    &format!("{} in {path}", was.check.name),
                    &manifests,
                    &words,
                    remarks,
                );
            }
        }
    }
    Ok(())
}

fn manifests(past: &Past<'_>, path: &RelPath) -> Result<[Value; 2], Error> {
    Ok(past
        .texts(path)?
        .map(|text| serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()))
}

fn changed_scripts(check: &str, [old, new]: &[Value; 2], words: &[&str], remarks: &mut Remarks) {
    let names = words.iter().flat_map(|word| ["pre", "", "post"].map(|it| format!("{it}{word}")));
    for name in BTreeSet::from_iter(names) {
        let [old, new] = [old, new].map(|manifest| manifest["scripts"].get(&name));
        if old != new {
            remarks.weakens(check, format!("the script {}", changed(&name, &old, &new)));
        }
    }
}

fn is_config(path: &RelPath) -> bool {
    let name = String::from_utf8_lossy(path.name());
    let is_terraform = [".tf", ".tofu"].iter().any(|ending| name.contains(ending));
    checkride_packs::registry::may_be_tool_config(path)
        || checkride_packs::is_manifest(path.name()) && !is_terraform
        || name.starts_with('.') && name.ends_with("ignore")
        || name.contains(".config.")
        || name.contains("checkride.")
        || path.components().any(|it| it == b".codex")
}

/// For files that can have any name.
fn role_by_content(past: &Past<'_>, path: &RelPath) -> Result<Option<&'static str>, Error> {
    let name = String::from_utf8_lossy(path.name());
    let is_yaml = name.ends_with(".yml") || name.ends_with(".yaml");
    let may_start_it = ["Makefile", "justfile", "Jenkinsfile", "AGENTS.md", "CLAUDE.md"]
        .contains(&&*name)
        || [".sh", ".toml"].iter().any(|ending| name.ends_with(ending))
        || path.as_bytes().starts_with(b".");
    if !is_yaml && !may_start_it {
        return Ok(None);
    }
    let texts = past.texts(path)?;
    let holds = |words: &[&str]| texts.iter().any(|text| words.iter().all(|it| text.contains(it)));
    Ok(match () {
        () if is_yaml && (holds(&["language:", "rule:"]) || holds(&["extends:", "message:"])) => {
            Some("a rule")
        }
        () if holds(&["checkride"]) || is_yaml && holds(&[" check"]) => {
            Some("it may start the gate")
        }
        () => None,
    })
}
