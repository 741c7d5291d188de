//! Has a project's tests import its source, and not a copy that was installed earlier.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use checkride_model::{Command, RelPath};

use super::{libraries, uv};
use crate::survey::Survey;

/// The programs that run tests.
const RUNNERS: [&str; 3] = ["pytest", "coverage", super::venv::INTERPRETER];
/// A project that names one of these has modules that only its install builds.
const COMPILERS: [&str; 8] = [
    "ext_modules",
    "ext-modules",
    "maturin",
    "meson",
    "scikit",
    "cython",
    "mypyc",
    "setuptools-rust",
];

/// CI installs the project afresh. Here its install may be old, missing or another checkout's.
pub(super) fn prefer_source(
    survey: &Survey<'_>,
    dir: &RelPath,
    program: &Path,
    command: &mut Command,
) {
    if !RUNNERS.iter().any(|name| program.ends_with(name)) {
        return;
    }
    let (cx, libraries) = (&survey.cx, uv::libraries(program));
    let Some(source) = source_of(survey, dir, &libraries).map(|it| cx.absolute(&it)) else {
        return;
    };
    let mut links = libraries.iter().flat_map(|it| libraries::linked_from(it));
    let manifests = ["pyproject.toml", "setup.py"].map(|name| cx.absolute(&dir.join(name)));
    let mut texts = manifests.iter().filter_map(|it| Some(cx.text(it).ok()?.to_lowercase()));
    if links.any(|it| it.starts_with(&source))
        || texts.any(|it| COMPILERS.iter().any(|name| it.contains(name)))
    {
        return;
    }
    let own =
        command.env.iter().position(|it| it.0 == "PYTHONPATH").map(|at| command.env.remove(at).1);
    let theirs = own.or_else(|| cx.env.get("PYTHONPATH").map(OsString::from));
    let dirs = theirs.iter().flat_map(std::env::split_paths).chain([source]);
    command.env.extend(std::env::join_paths(dirs).map(|it| ("PYTHONPATH".into(), it)));
}

/// `src` if it has a package; else the project's own directory, if a copy of one there is installed.
fn source_of(survey: &Survey<'_>, dir: &RelPath, libraries: &[PathBuf]) -> Option<RelPath> {
    let files = survey.cx.files;
    let is_a_package = |dir: &RelPath| files.is_file(&dir.join("__init__.py"));
    let src = dir.join("src");
    if !["pyproject.toml", "setup.py"].iter().any(|name| files.is_file(&dir.join(name))) {
        return None;
    } else if files.is_dir(&src)
        && !is_a_package(&src)
        && files.children(&src).iter().any(is_a_package)
    {
        return Some(src);
    }
    let is_installed = |package: &RelPath| {
        let name = RelPath::new(package.name());
        package.name() != b"tests" && libraries.iter().any(|it| name.under(it).is_dir())
    };
    files.children(dir).iter().filter(|it| is_a_package(it)).any(is_installed).then(|| dir.clone())
}
