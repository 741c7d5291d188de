//! Has a project's tests run its source, and not a copy that was installed earlier.
//!
//! CI installs the project afresh. Here its install may be old, missing or another checkout's.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use checkride_model::{Command, RelPath};

use super::{entries, extensions, libraries, uv};
use crate::repo_info::RepoInfo;
use crate::{Context, python};

/// The programs that run tests.
const RUNNERS: [&str; 3] = ["pytest", "coverage", super::venv::INTERPRETER];
const MANIFESTS: [&str; 3] = ["pyproject.toml", "setup.cfg", "setup.py"];
/// Where a project usually keeps its modules.
const SOURCE_DIRS: [&str; 4] = ["src", "", "python", "lib"];

/// Puts the source on the import path where that is needed. `Err` where only an install can mend it.
pub(super) fn prefer_source(
    info: &RepoInfo<'_>,
    dir: &RelPath,
    program: &Path,
    command: &mut Command,
) -> Result<(), String> {
    let is_a_runner = RUNNERS.iter().any(|name| program.ends_with(name));
    let Some(name) = is_a_runner.then(|| project_name(info, dir)).flatten() else {
        return Ok(());
    };
    let (cx, libraries) = (&info.cx, uv::libraries(program));
    let install = libraries.iter().find_map(|library| Install::of(&name, library));
    let is_installed = install.is_some();
    let Install { library, files: installed } = install.unwrap_or_default();
    command.compiled = extensions::find(info, dir, installed.iter().map(|it| library.join(it)));
    let is_in = |dir: &RelPath, file: &str| cx.files.is_file(&dir.join(file));
    let source = match home_of(&installed, dir, cx)? {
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
            let is_here = |link: PathBuf| {
                cx.relative(&link)
                    .is_some_and(|it| it.is_in(dir) && cx.files.nested_repo_of(&it).is_none())
            };
            if libraries.iter().flat_map(|it| libraries::linked_from(it)).any(is_here) {
                return Ok(());
            }
            let (src, modules) =
                (dir.join("src"), [format!("{name}/__init__.py"), format!("{name}.py")]);
            let by_name = match cx.files.is_dir(&src.join(&name)) || is_in(&src, &modules[1]) {
                true => Some(src),
                // The install is an archive, or a link to another checkout.
                false => is_installed.then(|| home_of(&modules, dir, cx)).transpose()?.flatten(),
            };
            let is_a_link = installed.iter().any(|file| file.ends_with(".pth"));
            let mut usual = SOURCE_DIRS.iter().filter_map(|it| dir.resolve(it));
            let by_layout = || usual.find(|it| is_a_link && cx.files.is_dir(it));
            let Some(source) = by_name.or_else(by_layout) else { return Ok(()) };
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

/// The directory of the project in `dir` from which one of these installed files came. `Err` if
/// that cannot be told.
fn home_of(
    installed: &[String],
    dir: &RelPath,
    cx: &Context<'_>,
) -> Result<Option<RelPath>, String> {
    let mut usual = SOURCE_DIRS.iter().filter_map(|it| dir.resolve(it));
    let usual = usual.find(|dir| installed.iter().any(|file| cx.files.is_file(&dir.join(file))));
    let modules = installed.iter().filter(|file| file.ends_with(".py"));
    let module = modules.min_by_key(|file| (!file.contains('/'), file.matches('/').count()));
    let Some(module) = module.filter(|_| usual.is_none()) else { return Ok(usual) };
    let name = module.rsplit('/').next().unwrap_or_default().as_bytes();
    let home = |copy: RelPath| {
        let home = copy.as_bytes().strip_suffix(module.as_bytes())?.strip_suffix(b"/")?;
        Some(RelPath::new(home)).filter(|it| !matches!(it.name(), b"test" | b"tests"))
    };
    let copies = cx.files.find(dir, &|it| it == name).into_iter();
    let mut homes = Vec::from_iter(copies.filter(|it| !cx.files.is_ignored(it)).filter_map(home));
    if homes.len() < 2 {
        return Ok(homes.pop());
    }
    let manifests = MANIFESTS.iter().filter_map(|it| cx.text(&cx.absolute(&dir.join(it))).ok());
    let text = String::from_iter(manifests);
    // Each build backend has its own key for this, whose value may start on the next line.
    let keys = checkride_findings::pattern!(
        r"\b(?:where|from|packages|package[-_]dir|sources|module-root|python-source)\s*=\s*(\[?\s*.*)"
    );
    let words = keys.captures_iter(&text).flat_map(|it| it.get(1));
    let named = words.flat_map(|it| it.as_str().split(|c: char| " \t\r\n\"'=,[]{}()".contains(c)));
    let named = Vec::from_iter(named.filter_map(|word| dir.resolve(word)));
    homes.retain(|home| named.iter().any(|it| it == home || it.parent().as_ref() == Some(home)));
    match &homes[..] {
        [_] => Ok(homes.pop()),
        _ => Err(format!(
            "the tests would import an installed copy of {module}, and the repo has several files \
             that it may have come from. Install the project again with: pip install -e ."
        )),
    }
}

/// As an installer spells it in a file's name.
fn project_name(info: &RepoInfo<'_>, dir: &RelPath) -> Option<String> {
    let cx = &info.cx;
    let file =
        |name| Some(dir.join(name)).filter(|it| cx.files.is_file(it)).map(|it| cx.absolute(&it));
    let of_toml = || {
        let project = info.toml(&file("pyproject.toml")?)?;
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

/// A distribution as an installer left it.
#[derive(Default)]
struct Install {
    library: PathBuf,
    /// Its modules and their data, from `library`.
    files: Vec<String>,
}

impl Install {
    fn of(name: &str, library: &Path) -> Option<Self> {
        let is_its = |entry: &String| -> Option<String> {
            let (stem, ending) = entry.rsplit_once('.').unwrap_or_default();
            let project = if ending == "egg-link" { stem } else { stem.split('-').next()? };
            let is_metadata = matches!(ending, "dist-info" | "egg-info" | "egg" | "egg-link");
            (is_metadata && spelt(project) == name).then(|| entry.clone())
        };
        let entry = entries(library).iter().find_map(is_its)?;
        let (library, info) = match entry.ends_with(".egg") {
            true => (library.join(entry), "EGG-INFO".to_owned()),
            false => (library.to_owned(), entry),
        };
        let read = |file| std::fs::read_to_string(library.join(&info).join(file));
        let mut files = match read("RECORD") {
            Ok(record) => {
                let files = record.lines().filter_map(|line| line.rsplitn(3, ',').last());
                files.map(str::to_owned).collect()
            }
            Err(_) => {
                let modules = read("top_level.txt").unwrap_or_else(|_| name.to_owned());
                Vec::from_iter(modules.split_whitespace().flat_map(|it| files_of(it, &library)))
            }
        };
        files.retain(|it| !it.starts_with(&info) && !it.starts_with("..") && !it.ends_with(".pyc"));
        // A backend may put a `.gitignore` or a licence beside the modules.
        let is_code = checkride_findings::pattern!(r"/|\.(py|pth|so)$");
        files.retain(|it| is_code.is_match(it));
        Some(Self { library, files })
    }
}

/// The files of an installed module or package.
fn files_of(module: &str, library: &Path) -> Vec<String> {
    let walk = |path: PathBuf| ignore::WalkBuilder::new(path).standard_filters(false).build();
    let all = walk(library.join(module)).chain(walk(library.join(format!("{module}.py"))));
    let files = all.flatten().map(ignore::DirEntry::into_path).filter(|it| it.is_file());
    files.filter_map(|it| Some(it.strip_prefix(library).ok()?.to_str()?.to_owned())).collect()
}
