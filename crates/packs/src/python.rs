//! The packages that a Python project lists, in any of the places that installers read.

use std::sync::Arc;

use checkride_model::RelPath;
use toml::Value;

use crate::parsed::Form;
use crate::repo_info::RepoInfo;

/// Each file that lists packages, from the project's directory, with their normalised names.
pub(crate) type Lists = Arc<[(RelPath, Vec<String>)]>;

/// The lists of requirements in a `pyproject.toml`, at any depth below these keys.
const LISTS: [&str; 6] = [
    "project.dependencies",
    "project.optional-dependencies",
    "dependency-groups",
    "tool.uv.dev-dependencies",
    "tool.pdm.dev-dependencies",
    "tool.flit.metadata.requires-extra",
];

/// The file in `dir` that asks for the package by name.
pub(crate) fn file_that_lists(info: &RepoInfo<'_>, dir: &RelPath, name: &str) -> Option<RelPath> {
    let lists = info.python_lists.get(dir, || lists_in(info, dir));
    lists.iter().find(|(_, names)| names.iter().any(|it| it == name)).map(|(file, _)| file.clone())
}

/// Whether it is named as pip's lists usually are: `requirements-dev.txt`, `test_requirements.in`.
pub(crate) fn is_requirements_file(name: &[u8]) -> bool {
    let stem = name.strip_suffix(b".txt").or(name.strip_suffix(b".in"));
    stem.is_some_and(|stem| stem.starts_with(b"requirements") || stem.ends_with(b"requirements"))
}

/// Whether a file in a `requirements` directory is such a list.
pub(crate) fn is_requirements_list(name: &[u8]) -> bool {
    name.ends_with(b".txt") || name.ends_with(b".in")
}

fn lists_in(info: &RepoInfo<'_>, dir: &RelPath) -> Lists {
    let files = info.cx.files;
    let mut paths = files.children(dir);
    let folder = dir.join("requirements");
    if paths.contains(&folder) && files.is_dir(&folder) {
        paths.extend(files.children(&folder));
    }
    let list = |path: RelPath| {
        let is_in_folder = path.is_in(&folder);
        let read: fn(&str) -> Option<Vec<String>> = match path.name() {
            b"pyproject.toml" | b"Pipfile" if !is_in_folder => in_toml,
            b"setup.cfg" if !is_in_folder => |text| Some(in_setup_cfg(text)),
            name if is_requirements_file(name) || is_in_folder && is_requirements_list(name) => {
                |text| Some(in_requirements(text))
            }
            _ => return None,
        };
        let absolute = info.cx.absolute(&path);
        let parse = || read(&info.cx.text(&absolute).ok()?);
        Some((RelPath::new(path.below(dir)?), info.parsed(&absolute, Form::Requirements, parse)?))
    };
    paths.into_iter().filter_map(list).collect()
}

fn in_toml(text: &str) -> Option<Vec<String>> {
    let all = Value::Table(toml::from_str(text).ok()?);
    let listed =
        LISTS.iter().flat_map(|key| descendants(at(&all, key))).filter_map(Value::as_array);
    // Poetry and Pipenv have the names as keys.
    let groups = at(&all, "tool.poetry.group").and_then(Value::as_table).into_iter().flatten();
    let keyed =
        ["tool.poetry.dependencies", "tool.poetry.dev-dependencies", "packages", "dev-packages"];
    let tables = keyed.into_iter().filter_map(|key| at(&all, key));
    let tables = tables.chain(groups.filter_map(|(_, group)| group.get("dependencies")));
    let keys =
        tables.filter_map(Value::as_table).flat_map(|table| table.keys().map(String::as_str));
    Some(listed.flatten().filter_map(Value::as_str).chain(keys).map(name_in).collect())
}

fn in_setup_cfg(text: &str) -> Vec<String> {
    let section = |name| ini_section(text, name).unwrap_or_default().into_iter();
    let is_a_list = |(key, _): &(String, _)| key == "install_requires" || key == "tests_require";
    let lists = section("options").filter(is_a_list).chain(section("options.extras_require"));
    lists.flat_map(|(_, list)| Vec::from_iter(list.split([';', '\n']).map(name_in))).collect()
}

/// The keys and values in a section of an INI file, as Python's `configparser` reads them.
pub(crate) fn ini_section(text: &str, name: &str) -> Option<Vec<(String, String)>> {
    let is_header = |line: &str| line.starts_with('[');
    let mut lines = text.lines().filter(|it| !it.trim_start().starts_with(['#', ';']));
    lines.find(|line| is_header(line) && line[1..].split(']').next() == Some(name))?;
    let (mut settings, mut depth) = (Vec::<(String, String)>::new(), 0);
    for line in lines.take_while(|line| !is_header(line)).filter(|it| !it.trim().is_empty()) {
        let indent = line.len() - line.trim_start().len();
        match (settings.last_mut().filter(|_| indent > depth), line.split_once(['=', ':'])) {
            (Some((_, value)), _) => *value += &format!("\n{}", line.trim()),
            (None, Some((key, value))) => {
                settings.push((key.trim().to_lowercase(), value.trim().to_owned()));
                depth = indent;
            }
            (None, None) => {}
        }
    }
    Some(settings)
}

/// A compiled list says `via` what each package came. One that only another package needs is left out.
fn in_requirements(text: &str) -> Vec<String> {
    let mut entries: Vec<(String, String)> = Vec::new();
    for line in text.lines() {
        let (requirement, comment) = line.split_once('#').unwrap_or((line, ""));
        let name = name_in(requirement);
        if !name.is_empty() && !requirement.trim_start().starts_with('-') {
            entries.push((name, comment.to_owned()));
        } else if let Some((_, comments)) = entries.last_mut().filter(|_| line.starts_with(' ')) {
            comments.push_str(comment);
        }
    }
    let is_asked_for = |comments: &str| {
        !comments.starts_with(" via") || comments.contains(" -r ") || comments.contains('(')
    };
    entries.into_iter().filter(|(_, comments)| is_asked_for(comments)).map(|it| it.0).collect()
}

/// The normalised name that a requirement starts with.
pub(crate) fn name_in(requirement: &str) -> String {
    let is_in_name = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    let name = requirement.trim_start().split(|c| !is_in_name(c)).next().unwrap_or_default();
    let words: Vec<_> = name.split(['-', '_', '.']).filter(|word| !word.is_empty()).collect();
    words.join("-").to_lowercase()
}

pub(crate) fn at<'a>(toml: &'a Value, dotted: &str) -> Option<&'a Value> {
    dotted.split('.').try_fold(toml, |table, key| table.get(key))
}

/// The value and all that it holds, at any depth.
pub(crate) fn descendants(value: Option<&Value>) -> impl Iterator<Item = &Value> {
    let mut pending = Vec::from_iter(value);
    std::iter::from_fn(move || {
        let value = pending.pop()?;
        match value {
            Value::Array(items) => pending.extend(items),
            Value::Table(table) => pending.extend(table.values()),
            _ => {}
        }
        Some(value)
    })
}
