//! A Python project's compiled modules. CI builds them as it installs the project, and the gate
//! installs nothing, so tests here could pass on an older build.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use checkride_model::{Digest, RelPath};

use crate::parsed::Form;
use crate::repo_info::RepoInfo;

const SOURCES: [&str; 8] = [".rs", ".c", ".h", ".cc", ".cpp", ".hpp", ".pyx", ".pxd"];
/// What lies in these is no part of a module.
const OTHER_DIRS: [&str; 7] =
    ["test", "tests", "benches", "benchmarks", "examples", "docs", "fuzz"];

/// Each source's digest, by its path.
type Sources = BTreeMap<String, Digest>;

/// Why the tests of the project in `dir` cannot count, if a source has changed since a module was built.
pub(super) fn stale(
    info: &RepoInfo<'_>,
    dir: &RelPath,
    installed: impl Iterator<Item = PathBuf>,
) -> Option<String> {
    let files = info.cx.files;
    let is_its = |file: &RelPath| {
        let inside = RelPath::new(file.below(dir).unwrap_or_default());
        !inside.components().any(|it| OTHER_DIRS.iter().any(|other| other.as_bytes() == it))
    };
    let is_a_source = |name: &[u8]| SOURCES.iter().any(|it| name.ends_with(it.as_bytes()));
    let mut sources = files.find(dir, &is_a_source);
    sources.retain(|it| is_its(it) && !files.is_ignored(it));
    sources.first()?;
    let mut built = files.find(dir, &|name| name.ends_with(b".so"));
    // setuptools and cargo keep copies there, which nothing imports.
    let is_a_copy = |it: &RelPath| it.components().any(|name| matches!(name, b"build" | b"target"));
    built.retain(|it| is_its(it) && files.is_ignored(it) && !is_a_copy(it));
    let installed = installed.filter(|it| it.extension().is_some_and(|it| it == "so"));
    let modules = Vec::from_iter(built.iter().map(|it| info.cx.absolute(it)).chain(installed));
    modules.first()?;
    let digest =
        |file: &RelPath| (file.to_string(), Digest::of(files.read(file).unwrap_or_default()));
    let now = Sources::from_iter(sources.iter().map(digest));
    // Each version of Python may have left its own build of a module, so a current one is enough.
    let mut changes = BTreeMap::<_, Vec<_>>::new();
    for module in &modules {
        let then = built_from(info, module, &now);
        let changed = now.keys().chain(then.keys()).find(|it| now.get(*it) != then.get(*it));
        changes.entry((module.parent(), module.file_prefix())).or_default().push(changed.cloned());
    }
    let source = changes.into_values().find_map(|all| Option::<Vec<_>>::from_iter(all)?.pop())?;
    Some(format!(
        "the tests would import a compiled module that was built before {source} changed. Build it \
         again, as with: maturin develop, or: pip install -e ."
    ))
}

/// The sources as they were when `module` was first seen, less the edits that are newer than it.
/// An mtime alone cannot tell, since we move those of cargo's sources.
fn built_from(info: &RepoInfo<'_>, module: &Path, now: &Sources) -> Sources {
    let modified = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
    let first_seen = || {
        let mut then = now.clone();
        let older = info.consumer.parsed.last::<Sources>(&info.cx, module, Form::BuiltFrom);
        let is_newer =
            |it: &(String, _)| modified(&info.cx.files.root().join(&it.0)) > modified(module);
        then.extend(older.into_iter().flatten().filter(is_newer));
        Some(then)
    };
    info.parsed(module, Form::BuiltFrom, first_seen).unwrap_or_default()
}
