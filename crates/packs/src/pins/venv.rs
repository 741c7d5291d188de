//! Tools in a project's own virtual environment, as Poetry, PDM, Pipenv and `python -m venv` make it.

use std::path::PathBuf;

use checkride_model::RelPath;
use checkride_model::summary::PinSource;

use super::{Installed, is_executable, uv};
use crate::repo_info::RepoInfo;

pub(super) const INTERPRETER: &str = "python3";

const LOCKS: [(&str, PinSource); 3] = [
    ("uv.lock", PinSource::UvLock),
    ("poetry.lock", PinSource::PoetryLock),
    ("pdm.lock", PinSource::PdmLock),
];

/// The environment in `dir`, or the nearest above it.
pub(super) fn nearest(info: &RepoInfo<'_>, dir: &RelPath) -> Option<RelPath> {
    info.pins.venvs.get(dir, || {
        let files = info.cx.files;
        let may_hold = files.may_hold(dir);
        let mut here =
            [".venv", "venv"].into_iter().filter(|it| may_hold(it)).map(|it| dir.join(it));
        here.find(|it| info.cx.absolute(it).join("pyvenv.cfg").is_file())
            .or_else(|| nearest(info, &dir.parent()?))
    })
}

/// It is pinned only if a lock beside the environment holds the installed version.
pub(super) fn installed(info: &RepoInfo<'_>, venv: &RelPath, tool: &str) -> Option<Installed> {
    let cx = &info.cx;
    let environment = cx.absolute(venv);
    let program = |environment: &PathBuf| environment.join("bin").join(tool);
    // One that the caller activated comes first, as it does for Poetry and PDM.
    let active = cx.env.path("VIRTUAL_ENV").filter(|it| *it != environment);
    if active.is_some_and(|it| is_executable(&program(&it)))
        || !is_executable(&program(&environment))
    {
        return None;
    }
    let version = uv::installed_version(&environment, tool);
    let project = venv.parent()?;
    let pins_it = |(name, _): &(&str, _)| {
        let file = project.join(name);
        cx.files.is_file(&file) && uv::read(info, file).holds_version(tool, version.as_deref())
    };
    let source = LOCKS.into_iter().find(pins_it).map_or(PinSource::Path, |(_, source)| source);
    let files = vec![program(&environment)];
    Some(Installed { source, version, files, environment: Some(environment) })
}

/// The project's interpreter. No lock holds it, and one that mise pins lacks the project's packages.
pub(super) fn interpreter(info: &RepoInfo<'_>, dir: &RelPath) -> Option<Installed> {
    let environment = environment(info, dir).filter(|_| !info.consumer.static_only)?;
    let files =
        vec![Some(environment.join("bin").join(INTERPRETER)).filter(|it| is_executable(it))?];
    Some(Installed {
        source: PinSource::Path,
        version: None,
        files,
        environment: Some(environment),
    })
}

/// Whether the project's environment holds a package.
pub(crate) fn can_import(info: &RepoInfo<'_>, dir: &RelPath, package: &str) -> bool {
    let dirs = environment(info, dir).map(|it| uv::site_packages(&it)).unwrap_or_default();
    dirs.iter().any(|dir| dir.join(package).is_dir())
}

/// uv's, else the one that the caller activated, else the nearest.
fn environment(info: &RepoInfo<'_>, dir: &RelPath) -> Option<PathBuf> {
    let cx = &info.cx;
    let locked = uv::nearest(info, dir).map(|lock| lock.environment(cx)).filter(|it| it.is_dir());
    locked
        .or_else(|| cx.env.path("VIRTUAL_ENV"))
        .or_else(|| Some(cx.absolute(&nearest(info, dir)?)))
}
