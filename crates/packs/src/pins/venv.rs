//! Tools in a project's own virtual environment, as Poetry, PDM, Pipenv and `python -m venv` make it.

use std::path::PathBuf;

use checkride_model::RelPath;
use checkride_model::summary::PinSource;

use super::{Installed, is_executable, uv};
use crate::survey::Survey;

const LOCKS: [(&str, PinSource); 2] =
    [("poetry.lock", PinSource::PoetryLock), ("pdm.lock", PinSource::PdmLock)];

/// The environment in `dir`, or the nearest above it.
pub(super) fn nearest(survey: &Survey<'_>, dir: &RelPath) -> Option<RelPath> {
    survey.pins.venvs.get(dir, || {
        let files = survey.cx.files;
        let may_hold = files.may_hold(dir);
        let mut here =
            [".venv", "venv"].into_iter().filter(|it| may_hold(it)).map(|it| dir.join(it));
        here.find(|it| survey.cx.absolute(it).join("pyvenv.cfg").is_file())
            .or_else(|| nearest(survey, &dir.parent()?))
    })
}

/// It is pinned only if a lock beside the environment holds the installed version.
pub(super) fn installed(survey: &Survey<'_>, venv: &RelPath, tool: &str) -> Option<Installed> {
    let cx = &survey.cx;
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
        cx.files.is_file(&file) && uv::read(survey, file).holds_version(tool, version.as_deref())
    };
    let source = LOCKS.into_iter().find(pins_it).map_or(PinSource::Path, |(_, source)| source);
    let files = vec![program(&environment)];
    Some(Installed { source, version, files, environment: Some(environment) })
}
