//! Python: requirements by path, and the directories that tools add to the import path.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use toml::Value;

use super::Edges;
use crate::context::follow;
use crate::globs;
use crate::json::strings;
use crate::parsed::Form;
use crate::python::{at, descendants, ini_section, is_requirements_list, name_in};

/// The keys that hold paths, in `pyproject.toml` and in tools' own TOML files.
const PATH_KEYS: [&str; 17] = [
    "environment.extra-paths",
    "environment.root",
    "project.readme",
    "pytest.pythonpath",
    "pytest.testpaths",
    "tool.basedpyright.extraPaths",
    "tool.mypy.mypy_path",
    "tool.pyright.extraPaths",
    "tool.pytest.ini_options.pythonpath",
    "tool.pytest.ini_options.testpaths",
    "tool.pytest.pythonpath",
    "tool.pytest.testpaths",
    "tool.setuptools.package-dir",
    "tool.setuptools.packages.find.where",
    "tool.ty.environment.extra-paths",
    "tool.ty.environment.root",
    "tool.maturin.manifest-path",
];

/// Each INI section that holds paths, with those keys.
const PATH_SECTIONS: [(&str, &[&str]); 3] = [
    ("pytest", &["pythonpath", "testpaths"]),
    ("tool:pytest", &["pythonpath", "testpaths"]),
    ("mypy", &["mypy_path"]),
];

/// Each INI section that lists requirements, with that key.
const REQUIREMENT_SECTIONS: [(&str, &str); 2] =
    [("options", "install_requires"), ("testenv", "deps")];

/// What tools let stand for the project's directory.
const PROJECT_DIR: [&str; 6] = [
    "file:///${PROJECT_ROOT}/",
    "{root:uri}/",
    "{toxinidir}/",
    "{tox_root}/",
    "$MYPY_CONFIG_FILE_DIR/",
    "${MYPY_CONFIG_FILE_DIR}/",
];

/// What a line of a requirements file names.
#[derive(Serialize, Deserialize)]
enum Required {
    Package(String),
    /// From the directory that the installer runs in.
    Path(String),
    /// Another list, from this one's directory.
    List(String),
}

pub(super) fn read_requirements(edges: &mut Edges<'_>) -> Option<()> {
    // A list in `requirements/` is installed from the project above it.
    if edges.dir.ends_with("requirements") {
        edges.dir.pop();
    }
    read_lists(edges, vec![edges.file.clone()])
}

/// The lists in the project's `requirements` directory, whose names say nothing.
pub(super) fn read_folder(edges: &mut Edges<'_>) -> Option<()> {
    let (cx, folder) = (edges.info.cx, edges.manifest.parent()?.join("requirements"));
    let inside = if cx.files.is_dir(&folder) { cx.files.children(&folder) } else { Vec::new() };
    let lists = inside.iter().filter(|it| is_requirements_list(it.name()));
    read_lists(edges, lists.map(|it| cx.absolute(it)).collect())
}

pub(super) fn read_ini(edges: &mut Edges<'_>) -> Option<()> {
    let (info, file) = (edges.info, edges.file.clone());
    let parse = || Some(parse_ini(&info.cx.text(&file).ok()?));
    let (name, paths, required) = info.parsed(&file, Form::PythonIni, parse)?;
    edges.name = name;
    paths.iter().for_each(|path| add_path(edges, path));
    let lists = add_required(edges, &file, required);
    read_lists(edges, lists)
}

/// A `Pipfile`, or a tool's own config.
pub(super) fn read_toml(edges: &mut Edges<'_>) -> Option<()> {
    let all = Value::Table(edges.info.own_toml(&edges.file)?);
    let tables = ["packages", "dev-packages"].into_iter().filter_map(|it| all.get(it)?.as_table());
    for (name, source) in tables.flatten() {
        edges.by_name.push((name_in(name), false));
        let paths = ["path", "file"].into_iter().filter_map(|key| source.get(key)?.as_str());
        paths.filter_map(local_path).for_each(|path| edges.if_apart(path));
    }
    add_path_keys(edges, &all);
    Some(())
}

pub(super) fn read_pyright(edges: &mut Edges<'_>) -> Option<()> {
    let config = edges.info.json(&edges.file)?;
    let environments = config["executionEnvironments"].as_array().into_iter().flatten();
    let paths = environments.chain([&*config]).flat_map(|it| strings(&it["extraPaths"]));
    paths.chain(strings(&config["extends"])).for_each(|path| add_path(edges, path));
    Some(())
}

pub(super) fn add_path_keys(edges: &mut Edges<'_>, toml: &Value) {
    for key in PATH_KEYS {
        for value in descendants(at(toml, key)).filter_map(Value::as_str) {
            split_paths(key, value).iter().for_each(|path| add_path(edges, path));
        }
    }
}

/// Takes one requirement, as pip would.
pub(super) fn add_requirement(edges: &mut Edges<'_>, line: &str) {
    let file = edges.file.clone();
    add_required(edges, &file, parse_line(line));
}

fn read_lists(edges: &mut Edges<'_>, mut lists: Vec<PathBuf>) -> Option<()> {
    let (info, mut seen) = (edges.info, FxHashSet::default());
    while let Some(file) = lists.pop() {
        if info.cx.is_file(&file) && seen.insert(file.clone()) {
            edges.if_apart(&file);
            let parse = || Some(parse_list(&info.cx.text(&file).ok()?));
            lists.extend(add_required(edges, &file, info.parsed(&file, Form::Required, parse)?));
        }
    }
    Some(())
}

/// Gives the lists that `file` includes.
fn add_required(
    edges: &mut Edges<'_>,
    file: &Path,
    required: impl IntoIterator<Item = Required>,
) -> Vec<PathBuf> {
    let mut lists = Vec::new();
    for item in required {
        match item {
            Required::Package(name) => edges.by_name.push((name, false)),
            Required::Path(path) if follow(&edges.dir, &path) == edges.dir => {}
            Required::Path(path) => edges.own(path),
            Required::List(path) => lists.push(follow(&follow(file, ".."), path)),
        }
    }
    lists
}

fn add_path(edges: &mut Edges<'_>, path: &str) {
    edges.if_apart(globs::fixed_part(from_project(path).unwrap_or(path)));
}

/// Its package's name, its paths and its requirements.
fn parse_ini(text: &str) -> (Option<String>, Vec<String>, Vec<Required>) {
    let values = |section: &str, key: &str| {
        let settings = ini_section(text, section).into_iter().flatten();
        Vec::from_iter(settings.filter(|it| it.0 == key).map(|it| it.1))
    };
    let keys = PATH_SECTIONS.iter().flat_map(|(name, keys)| keys.iter().map(move |it| (name, it)));
    let paths = keys.flat_map(|(section, key)| {
        values(section, key).into_iter().flat_map(|value| split_paths(key, &value))
    });
    let lists = REQUIREMENT_SECTIONS.iter().flat_map(|(section, key)| values(section, key));
    let name = values("metadata", "name").first().map(|it| name_in(it));
    (name, paths.collect(), lists.flat_map(|it| parse_list(&it)).collect())
}

/// pytest splits a string as a shell does, and mypy at `,` and `:`. The whole may be a path too.
fn split_paths(key: &str, value: &str) -> Vec<String> {
    if key.ends_with("mypy_path") {
        return value.split([',', ':', '\n']).map(|it| it.trim().to_owned()).collect();
    }
    let words =
        shlex::split(value).filter(|_| key.ends_with("pythonpath") || key.ends_with("paths"));
    let whole = (!value.contains('\n') && !value.contains(" ..")).then(|| value.to_owned());
    words.into_iter().flatten().chain(whole).collect()
}

fn parse_list(text: &str) -> Vec<Required> {
    let joined = text.replace("\\\r\n", "").replace("\\\n", "");
    joined.lines().filter_map(parse_line).collect()
}

fn parse_line(line: &str) -> Option<Required> {
    let line = line.split(" #").next()?.split("\t#").next()?.trim();
    let value_of = |flags: &[&str]| {
        let value = flags.iter().find_map(|flag| line.strip_prefix(flag))?;
        Some(value.trim_start_matches(['=', ' ', '\t']).trim_matches(['"', '\'']))
    };
    if let Some(list) = value_of(&["--requirement", "--constraint", "-r", "-c"]) {
        return Some(Required::List(from_project(list).unwrap_or(list).to_owned()));
    }
    let wanted = value_of(&["--editable", "--find-links", "-e", "-f"]).unwrap_or(line);
    if wanted.is_empty() || wanted.starts_with(['-', '#']) {
        return None;
    }
    let source = wanted.split(';').next()?.split(" --").next()?;
    let is_a_name = |it: &str| !it.contains(['/', ':']);
    let source =
        source.split_once('@').filter(|it| is_a_name(it.0)).map_or(source, |it| it.1).trim();
    Some(match local_path(source).filter(|_| !is_a_name(source) || source.starts_with('.')) {
        Some(path) => Required::Path(path.to_owned()),
        None => Required::Package(name_in(wanted)),
    })
}

/// The path that a requirement's source names, less its extras. `None` for a server's URL.
fn local_path(source: &str) -> Option<&str> {
    let of_url = || ["file://", "file:"].iter().find_map(|it| source.strip_prefix(it));
    let path = from_project(source).or_else(of_url).or((!source.contains(':')).then_some(source))?;
    path.split(['[', '#']).next()
}

fn from_project(path: &str) -> Option<&str> {
    PROJECT_DIR.iter().find_map(|start| path.strip_prefix(start))
}
