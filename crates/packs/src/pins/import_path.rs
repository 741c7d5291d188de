//! Has a project's tests run its source, and not a copy that was installed earlier.
//!
//! CI installs the project afresh. Here its install may be old, missing or another checkout's.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use checkride_model::{Command, RelPath};

use super::{entries, libraries, uv};
use crate::python;
use crate::survey::Survey;

/// The programs that run tests.
const RUNNERS: [&str; 3] = ["pytest", "coverage", super::venv::INTERPRETER];
/// Where a project keeps its modules.
const SOURCE_DIRS: [&str; 4] = ["src", "", "python", "lib"];

/// Puts the source on the import path where that is needed. `Err` where only an install can mend it.
pub(super) fn prefer_source(
    survey: &Survey<'_>,
    dir: &RelPath,
    program: &Path,
    command: &mut Command,
) -> Result<(), String> {
    let is_a_runner = RUNNERS.iter().any(|name| program.ends_with(name));
    let Some(name) = is_a_runner.then(|| project_name(survey, dir)).flatten() else {
        return Ok(());
    };
    let (cx, libraries) = (&survey.cx, uv::libraries(program));
    let (library, installed) = installed_files(&libraries, &name).unwrap_or_default();
    let mut dirs = SOURCE_DIRS.iter().filter_map(|it| dir.resolve(it));
    let is_in = |dir: &RelPath, file: &str| cx.files.is_file(&dir.join(file));
    let source = match dirs.find(|dir| installed.iter().any(|file| is_in(dir, file))) {
        Some(source) => {
            // A module that git does not ignore is missing only because it was deleted.
            let is_built = |file: &String| {
                !is_in(&source, file)
                    && (!file.ends_with(".py") || cx.files.is_ignored(&source.join(file)))
            };
            if installed.iter().any(is_built) {
                let read = |dir: &Path, file: &String| std::fs::read(dir.join(file)).ok();
                let is_old = |file: &&String| {
                    !is_built(file) && read(&library, file) != read(&cx.absolute(&source), file)
                };
                return installed.iter().find(is_old).map_or(Ok(()), |file| {
                    Err(format!(
                        "the tests would import an installed copy of {name}, whose {file} is not the \
                         repo's. Install the project again, best with: pip install -e ."
                    ))
                });
            }
            source
        }
        None => {
            let source = dir.join("src");
            let mut links = libraries.iter().flat_map(|it| libraries::linked_from(it));
            let has_it =
                cx.files.is_dir(&source.join(&name)) || is_in(&source, &format!("{name}.py"));
            if !has_it || links.any(|it| it.starts_with(cx.absolute(dir))) {
                return Ok(());
            }
            source
        }
    };
    let at = command.env.iter().position(|it| it.0 == "PYTHONPATH");
    let theirs = at.map(|at| command.env.remove(at).1);
    let theirs = theirs.or_else(|| cx.env.get("PYTHONPATH").map(OsString::from));
    let dirs = theirs.iter().flat_map(std::env::split_paths).chain([cx.absolute(&source)]);
    command.env.extend(std::env::join_paths(dirs).map(|it| ("PYTHONPATH".into(), it)));
    Ok(())
}

/// As an installer spells it in a file's name.
fn project_name(survey: &Survey<'_>, dir: &RelPath) -> Option<String> {
    let cx = &survey.cx;
    let file =
        |name| Some(dir.join(name)).filter(|it| cx.files.is_file(it)).map(|it| cx.absolute(&it));
    let of_toml = || {
        let project = survey.toml(&file("pyproject.toml")?)?;
        let mut names = [("project", "name"), ("tool", "poetry.name")].into_iter();
        names.find_map(|(top, key)| Some(python::at(project.get(top)?, key)?.as_str()?.to_owned()))
    };
    let of_ini = || {
        let keys = python::ini_section(&cx.text(&file("setup.cfg")?).ok()?, "metadata")?;
        keys.into_iter().find(|it| it.0 == "name").map(|it| it.1)
    };
    let of_script = || {
        let name = checkride_findings::pattern!(r#"\bname\s*=\s*["']([\w.-]+)["']"#);
        Some(name.captures(&cx.text(&file("setup.py")?).ok()?)?[1].to_owned())
    };
    of_toml().or_else(of_ini).or_else(of_script).map(|name| spelt(&name))
}

fn spelt(name: &str) -> String {
    python::name_in(name).replace('-', "_")
}

/// The directory in which a distribution is installed, and the files that it has there.
fn installed_files(libraries: &[PathBuf], name: &str) -> Option<(PathBuf, Vec<String>)> {
    libraries.iter().find_map(|library| {
        let is_its = |it: &String| {
            it.ends_with(".dist-info") && it.split_once('-').is_some_and(|it| spelt(it.0) == name)
        };
        let info = entries(library).into_iter().find(is_its)?;
        let record = std::fs::read_to_string(library.join(&info).join("RECORD")).ok()?;
        let files = record.lines().filter_map(|line| line.rsplitn(3, ',').last());
        let is_a_module =
            |it: &&str| !it.starts_with(&info) && !it.starts_with("..") && !it.ends_with(".pyc");
        Some((library.clone(), files.filter(is_a_module).map(str::to_owned).collect()))
    })
}
