//! A Python project's compiled modules. CI builds them as it installs the project, and the gate
//! installs nothing, so tests here could pass on an older build.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use checkride_model::{CompiledModule, Digest, RelPath};

use crate::parsed::Form;
use crate::repo_info::RepoInfo;

const SOURCES: [&str; 8] = [".rs", ".c", ".h", ".cc", ".cpp", ".hpp", ".pyx", ".pxd"];
/// What lies in these is no part of a module.
const OTHER_DIRS: [&str; 7] =
    ["test", "tests", "benches", "benchmarks", "examples", "docs", "fuzz"];

/// Each source's digest, by its path.
type Sources = BTreeMap<RelPath, Digest>;

/// Those of the project in `dir`, in its work tree and among the files that it has `installed`.
pub(super) fn find(
    info: &RepoInfo<'_>,
    dir: &RelPath,
    installed: impl Iterator<Item = PathBuf>,
) -> Vec<CompiledModule> {
    let files = info.cx.files;
    let is_its = |file: &RelPath| {
        let inside = RelPath::new(file.below(dir).unwrap_or_default());
        !inside.components().any(|it| OTHER_DIRS.iter().any(|other| other.as_bytes() == it))
    };
    let is_a_source = |name: &[u8]| SOURCES.iter().any(|it| name.ends_with(it.as_bytes()));
    let mut sources = files.find(dir, &is_a_source);
    sources.retain(|it| is_its(it) && !files.is_ignored(it));
    if sources.is_empty() {
        return Vec::new();
    }
    sources.sort_unstable();
    let mut built = files.find(dir, &|name| name.ends_with(b".so"));
    // setuptools and cargo keep copies there, which nothing imports.
    let is_a_copy = |it: &RelPath| it.components().any(|name| matches!(name, b"build" | b"target"));
    built.retain(|it| is_its(it) && files.is_ignored(it) && !is_a_copy(it));
    let installed = installed.filter(|it| it.extension().is_some_and(|it| it == "so"));
    let mut modules = BTreeMap::<_, Vec<_>>::new();
    for build in built.iter().map(|it| info.cx.absolute(it)).chain(installed) {
        let name = build.with_file_name(build.file_prefix().unwrap_or_default());
        modules.entry(name).or_default().push(build);
    }
    let digest = |file: &RelPath| (file.clone(), Digest::of(files.read(file).unwrap_or_default()));
    let now = LazyCell::new(|| Sources::from_iter(sources.iter().map(digest)));
    let sources = Arc::<[_]>::from(&sources[..]);
    let describe = |mut builds: Vec<PathBuf>| {
        builds.sort_unstable();
        let changes = builds.iter().map(|build| {
            let then = built_from(info, build, &now);
            now.keys().chain(then.keys()).find(|it| now.get(*it) != then.get(*it)).cloned()
        });
        // One current build is enough.
        let changed = Option::<Vec<_>>::from_iter(changes).and_then(|mut all| all.pop());
        let cause = changed.map(|source| {
            format!(
                "the tests would import a compiled module that was built before {source} changed. \
                 Build it again, as with: maturin develop, or: pip install -e ."
            )
        });
        let stale = cause.zip(builds.iter().filter_map(|it| modified(it)).max());
        CompiledModule { builds, sources: sources.clone(), stale }
    };
    modules.into_values().map(describe).collect()
}

/// The sources that were no newer than `build` when it was first seen. Their digests then tell an
/// edit that was undone, or one with an old mtime.
fn built_from(info: &RepoInfo<'_>, build: &Path, now: &Sources) -> Sources {
    let first_seen = || {
        let mut then = now.clone();
        then.retain(|file, _| modified(&info.cx.absolute(file)) <= modified(build));
        Some(then)
    };
    info.parsed(build, Form::BuiltFrom, first_seen).unwrap_or_default()
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|it| it.modified()).ok()
}
