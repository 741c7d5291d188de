//! The lines of config that would bring a check's reads into its key.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use checkride_graph::Graph;
use checkride_model::{Check, Pack, Reads, RelPath, Target};
use checkride_tree::Snapshot;

use super::Remedy;
use super::coverage::Gaps;
use super::touches::Touch;

/// With more inputs than this in one directory, the directory is named in their place.
const FILES_NAMED: usize = 5;

pub(super) fn remedies(
    graph: &Graph,
    step: usize,
    snapshot: &Snapshot,
    Gaps { uncovered, covered, unlisted_tools, .. }: &Gaps,
) -> Vec<Remedy> {
    let (check, targets) = (graph.plan.check(step), &graph.plan.project.targets);
    let target = check.target.map(|at| &targets[at]);
    let root = snapshot.root();
    let takes_dependencies = check.inputs.reads == Reads::Open && check.tuning.deps != Some(false);
    let (mut depends_on, mut inputs, mut reads_git) = (BTreeSet::new(), BTreeSet::new(), false);
    for (path, touch) in uncovered.iter().filter(|it| !unlisted_tools.contains(&it.0)) {
        let inside = RelPath::within(root, path).filter(|it| snapshot.hidden_from(it).is_none());
        match inside.and_then(|path| owner(targets, &path)).zip(target) {
            _ if is_git_state(path, *touch) => reads_git = true,
            Some((other, own)) if other != own && takes_dependencies => {
                depends_on.insert(&other.name);
            }
            _ => drop(inputs.insert(nearest_existing(path))),
        }
    }
    // `inputs` takes the place of the files that no target owns, so it must name those in use.
    if !inputs.is_empty() && check.tuning.inputs.is_none() {
        let is_lost = |path: &RelPath| {
            !path.is_in(&check.root)
                && owner(targets, path).is_none()
                && !snapshot.is_in_install(path)
        };
        let lost = covered.iter().filter(|(path, _)| is_lost(path));
        inputs.extend(lost.map(|(path, _)| nearest_existing(&path.under(root))));
    }

    let of_target =
        Vec::from_iter(target.iter().flat_map(|it| ["targets".into(), it.name.clone()]));
    let of_check = [&of_target[..], &["checks".into(), check.slot.clone()]].concat();
    let mut remedies = Vec::new();
    if let Some(target) = target.filter(|_| !depends_on.is_empty()) {
        let names = target.depends_on.iter().chain(depends_on).cloned();
        remedies.push(Remedy { at: of_target, line: line("dependsOn", names) });
    }
    if !inputs.is_empty() {
        let line = line("inputs", globs(check, root, &inputs).into_iter());
        remedies.push(Remedy { at: of_check.clone(), line });
    }
    if !unlisted_tools.is_empty() {
        let names = unlisted_tools.iter().filter_map(|it| it.file_name()?.to_str());
        let listed = check.tuning.tools.iter().flatten().cloned();
        let line = line("tools", listed.chain(names.map(str::to_owned)));
        remedies.push(Remedy { at: of_check.clone(), line });
    }
    remedies.extend(reads_git.then(|| Remedy { at: of_check, line: r#""git": true"#.to_owned() }));
    remedies
}

/// Tools open `HEAD` and git's config just to find the work tree, so those two say nothing.
pub(super) fn is_git_state(path: &Path, touch: Touch) -> bool {
    let mut below = path.iter().skip_while(|name| *name != ".git").skip(1);
    let is_state = |name: &std::ffi::OsStr| {
        ["index", "objects", "refs", "packed-refs"].iter().any(|it| name == *it)
    };
    touch == Touch::Read && below.any(is_state)
}

/// The innermost target that keeps `path` out of others' scopes.
fn owner<'a>(targets: &'a [Target], path: &RelPath) -> Option<&'a Target> {
    let owns = |it: &&Target| path.is_in(&it.root) && !it.root.is_root() && it.pack != Pack::Bash;
    targets.iter().filter(owns).max_by_key(|target| target.root.as_bytes().len())
}

/// A pattern that matches nothing keeps its check from being cached.
fn nearest_existing(path: &Path) -> PathBuf {
    path.ancestors().find(|path| path.symlink_metadata().is_ok()).unwrap_or(path).to_owned()
}

/// The check's `inputs`, with `paths` added.
fn globs(check: &Check, root: &Path, paths: &BTreeSet<PathBuf>) -> Vec<String> {
    let widen = |path: &'_ PathBuf| {
        let beside = paths.iter().filter(|other| other.parent() == path.parent());
        let dir =
            path.parent().filter(|dir| beside.count() > FILES_NAMED && !root.starts_with(dir));
        dir.unwrap_or(path).to_owned()
    };
    let paths: BTreeSet<_> = paths.iter().map(widen).collect();
    let outermost =
        paths.iter().filter(|it| !it.ancestors().skip(1).any(|dir| paths.contains(dir)));
    let mut globs = check.tuning.inputs.clone().unwrap_or_default();
    if globs.iter().all(|glob| glob.starts_with('!')) {
        globs.insert(0, "**".to_owned());
    }
    globs.extend(outermost.map(|path| glob(path, &check.root.under(root))));
    globs
}

/// `path` from `dir`. A character that a glob would act on becomes `?`, which matches it too.
fn glob(path: &Path, dir: &Path) -> String {
    let shared = path.components().zip(dir.components()).take_while(|(a, b)| a == b).count();
    let up = dir.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = up.chain(path.components().skip(shared)).collect();
    let special = ['*', '[', ']', '{', '}', '\\', '!', char::REPLACEMENT_CHARACTER];
    match way.to_string_lossy().replace(special, "?") {
        glob if glob.is_empty() => "**".to_owned(),
        glob => glob,
    }
}

fn line(key: &str, values: impl Iterator<Item = String>) -> String {
    let values: Vec<_> = values.map(|value| serde_json::Value::from(value).to_string()).collect();
    format!(r#""{key}": [{}]"#, values.join(", "))
}
