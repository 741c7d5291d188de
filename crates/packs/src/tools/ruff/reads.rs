//! What ruff reads besides Python files: the configs that its own lead to, and which modules exist.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use checkride_model::{Action, Digest, Files, Hasher, RelPath};
use toml::{Table, Value};

use crate::context::follow;
use crate::globs;
use crate::repo_info::RepoInfo;
use crate::resolve::Draft;

/// In the order in which ruff prefers them.
const CONFIGS: [&str; 3] = [".ruff.toml", "ruff.toml", "pyproject.toml"];

/// The settings with which it reads files that are not of its usual kinds.
const READS_FURTHER: [&str; 4] = ["extend", "include", "extend-include", "extension"];

pub(crate) fn format(draft: &mut Draft<'_>) -> Result<(), Action> {
    follow_configs(draft);
    Ok(())
}

/// An import is first-party, and sorts apart, if its name is a directory or module in a source root.
pub(crate) fn check(draft: &mut Draft<'_>) -> Result<(), Action> {
    let info = draft.info;
    let mut roots = BTreeSet::from([draft.root.clone()]);
    for root in follow_configs(draft) {
        match info.cx.relative(&root) {
            Some(inside) => drop(roots.insert(inside)),
            None => never_cache(draft, format!("it looks for modules in {}", root.display())),
        }
    }
    for root in &roots {
        let is_covered = root
            .ancestors()
            .skip(1)
            .any(|outer| roots.contains(&outer) && root.below(&outer).is_some_and(is_module_path));
        if !is_covered {
            let digest = info.modules.get(root, || modules_in(info.cx.files, root));
            draft.inputs.lists.push((root.clone(), digest));
        }
    }
    Ok(())
}

/// Opens the check if a config leads further. Gives the source roots that the configs name.
fn follow_configs(draft: &mut Draft<'_>) -> Vec<PathBuf> {
    let info = draft.info;
    let (mut pending, mut seen, mut roots) = (configs_in_force(draft), HashSet::new(), Vec::new());
    while let Some((file, project)) = pending.pop() {
        let Some(settings) = settings(info, &file).filter(|_| seen.insert(file.clone())) else {
            continue;
        };
        if READS_FURTHER.iter().any(|key| settings.contains_key(*key)) {
            draft.open();
        }
        let sources = settings.get("src").and_then(Value::as_array).into_iter().flatten();
        for source in sources.filter_map(Value::as_str) {
            roots.extend(expand(draft, &project, globs::fixed_part(source)));
        }
        let dir = file.parent().unwrap_or(&file);
        let extend = settings.get("extend").and_then(Value::as_str);
        if let Some(base) = extend.and_then(|path| expand(draft, dir, path)) {
            draft.inputs.outside.push(base.clone());
            pending.push((base, project.clone()));
        }
        roots.push(project);
    }
    roots
}

/// Each config that may apply, with the directory that its paths start from.
fn configs_in_force(draft: &Draft<'_>) -> Vec<(PathBuf, PathBuf)> {
    let (info, cx) = (draft.info, draft.info.cx);
    let root = cx.absolute(draft.root);
    let is_config = |name: &[u8]| CONFIGS.iter().any(|config| config.as_bytes() == name);
    let is_ruffs = |file: &PathBuf| cx.is_file(file) && settings(info, file).is_some();
    let below = cx.files.find(draft.root, &is_config).into_iter().map(|path| cx.absolute(&path));
    let nearest =
        root.ancestors().flat_map(|dir| CONFIGS.map(|name| dir.join(name))).find(is_ruffs);
    let is_users = |file: &&PathBuf| file.parent().is_some_and(|dir| dir.ends_with("ruff"));
    let at_home = draft.inputs.outside.iter().filter(is_users);
    let at_home = at_home.filter(|file| nearest.is_none() && is_ruffs(file));
    let at_home: Vec<_> = at_home.map(|file| (file.clone(), root.clone())).collect();
    let with_dir = |file: PathBuf| (file.clone(), follow(&file, ".."));
    below.chain(nearest).map(with_dir).chain(at_home).collect()
}

/// `None` if the file has none. One that we cannot parse may say anything.
fn settings(info: &RepoInfo<'_>, file: &Path) -> Option<Table> {
    match info.toml(file) {
        Some(all) if file.ends_with("pyproject.toml") => {
            all.get("tool")?.get("ruff")?.as_table().cloned()
        }
        Some(all) => Some(Table::clone(&all)),
        None => Some(Table::from_iter([("include".to_owned(), Value::Boolean(true))])),
    }
}

/// A path as a config writes it, from `dir`.
fn expand(draft: &mut Draft<'_>, dir: &Path, path: &str) -> Option<PathBuf> {
    if path.contains('$') {
        never_cache(draft, format!("its config names {path}, which holds a variable"));
        return None;
    }
    Some(draft.info.cx.expand(dir, path))
}

fn never_cache(draft: &mut Draft<'_>, reason: String) {
    draft.inputs.never_cached = Some(reason);
}

/// A digest of every path below `root` that an import could name.
fn modules_in(files: &dyn Files, root: &RelPath) -> Digest {
    let mut hasher = Hasher::new("modules");
    let mut pending = Vec::from_iter(files.is_dir(root).then(|| root.clone()));
    while let Some(dir) = pending.pop() {
        for path in files.children(&dir) {
            let name = path.name();
            if name.ends_with(b".py") || name.ends_with(b".pyi") {
                hasher.field(path.as_bytes());
            } else if is_module_path(name) && files.is_dir(&path) {
                hasher.field(path.as_bytes());
                pending.extend((name != b"node_modules").then_some(path.clone()));
            }
        }
    }
    hasher.finish()
}

fn is_module_path(path: &[u8]) -> bool {
    path.iter().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'/' | 0x80..))
}
