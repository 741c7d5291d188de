//! A Python project's compiled modules. CI builds them as it installs the project, and the gate
//! installs nothing, so tests here could pass on an older build.

use std::collections::BTreeSet;
use std::path::PathBuf;

use checkride_model::{Digest, RelPath};

use crate::parsed::Form;
use crate::repo_info::RepoInfo;

const SOURCES: [&str; 8] = [".rs", ".c", ".h", ".cc", ".cpp", ".hpp", ".pyx", ".pxd"];
/// What lies in these is no part of a module.
const OTHER_DIRS: [&str; 7] =
    ["test", "tests", "benches", "benchmarks", "examples", "docs", "fuzz"];

/// `Err` if a source of the project in `dir` has changed since one of its modules was first seen.
/// Mtimes cannot tell, since we move those of cargo's sources.
pub(super) fn are_current(
    info: &RepoInfo<'_>,
    dir: &RelPath,
    installed: impl Iterator<Item = PathBuf>,
) -> Result<(), String> {
    let files = info.cx.files;
    let is_its = |file: &RelPath| {
        let inside = RelPath::new(file.below(dir).unwrap_or_default());
        !inside.components().any(|it| OTHER_DIRS.iter().any(|other| other.as_bytes() == it))
    };
    let is_a_source = |name: &[u8]| SOURCES.iter().any(|it| name.ends_with(it.as_bytes()));
    let mut sources = files.find(dir, &is_a_source);
    sources.retain(|it| is_its(it) && !files.is_ignored(it));
    if sources.is_empty() {
        return Ok(());
    }
    let mut built = files.find(dir, &|name| name.ends_with(b".so"));
    // setuptools leaves a copy in `build`, which no later build need replace.
    built.retain(|it| is_its(it) && files.is_ignored(it) && !it.is_in(&dir.join("build")));
    let installed = installed.filter(|it| it.extension().is_some_and(|it| it == "so"));
    let modules = Vec::from_iter(built.iter().map(|it| info.cx.absolute(it)).chain(installed));
    if modules.is_empty() {
        return Ok(());
    }
    let digest =
        |file: &RelPath| (file.to_string(), Digest::of(files.read(file).unwrap_or_default()));
    let now = BTreeSet::from_iter(sources.iter().map(digest));
    let changed = |module: &PathBuf| {
        let then = info.parsed(module, Form::BuiltFrom, || Some(now.clone()))?;
        then.symmetric_difference(&now).next().map(|it| it.0.clone())
    };
    // One that is current is enough, since each version of Python may have left its own.
    match Option::<Vec<_>>::from_iter(Vec::from_iter(modules.iter().map(changed))) {
        Some(sources) => Err(format!(
            "the tests would import a compiled module that was built before {} changed. Build it \
             again, as with: maturin develop, or: pip install -e .",
            sources[0]
        )),
        None => Ok(()),
    }
}
