//! Python: uv's sources and workspaces, and other tools' dependencies by path.

use std::path::Path;

use checkride_model::Pack;
use toml::Value;

use super::{Edges, matching_dirs, python, workspace_above};
use crate::python::{at, descendants, name_in};
use crate::repo_info::RepoInfo;

pub(super) fn read(edges: &mut Edges<'_>) -> Option<()> {
    let info = edges.info;
    if let Some(root) = workspace_above(info, Pack::Python, |dir| members(&project(info, dir)?)) {
        edges.own(root);
    }
    let project = project(info, &edges.dir)?;
    let name = at(&project, "project.name").or(at(&project, "tool.poetry.name"));
    edges.name = name.and_then(Value::as_str).map(name_in);
    let members = members(&project);
    // A root's sources hold for its members too, which all share one environment.
    let is_root = members.is_some();
    for member in matching_dirs(info, &edges.dir, &members.unwrap_or_default(), "pyproject.toml") {
        if member != edges.dir {
            edges.own(member);
        }
    }
    for key in ["tool.uv.sources", "tool.poetry"] {
        for path in descendants(at(&project, key)).filter_map(|it| it.get("path")?.as_str()) {
            edges.add(path.as_ref(), is_root);
        }
    }
    // A requirement that names a package of this repo is taken to mean it, whatever its source.
    let lists = [
        "project.dependencies",
        "project.optional-dependencies",
        "dependency-groups",
        "tool.uv.dev-dependencies",
        "tool.pdm.dev-dependencies",
        "build-system.requires",
    ];
    let of_hatch = at(&project, "tool.hatch.envs").and_then(Value::as_table).into_iter().flatten();
    let of_hatch =
        of_hatch.flat_map(|(_, it)| [it.get("dependencies"), it.get("extra-dependencies")]);
    let lists = lists.iter().map(|key| at(&project, key)).chain(of_hatch);
    for requirement in lists.flat_map(descendants).filter_map(Value::as_str) {
        edges.by_name.push((name_in(requirement), false));
        python::add_requirement(edges, requirement);
    }
    python::add_path_keys(edges, &project);
    python::read_folder(edges)
}

pub(super) fn is_workspace_root(info: &RepoInfo<'_>, dir: &Path) -> bool {
    info.cx.is_file(&dir.join("pyproject.toml"))
        && project(info, dir).is_none_or(|project| members(&project).is_some())
}

pub(super) fn only_lists_members(info: &RepoInfo<'_>, dir: &Path) -> bool {
    project(info, dir).is_some_and(|it| members(&it).is_some() && it.get("project").is_none())
}

fn project(info: &RepoInfo<'_>, dir: &Path) -> Option<Value> {
    info.own_toml(&dir.join("pyproject.toml")).map(Value::Table)
}

fn members(project: &Value) -> Option<Vec<String>> {
    let patterns = descendants(at(project, "tool.uv.workspace")?.get("members"));
    Some(patterns.filter_map(Value::as_str).map(str::to_owned).collect())
}
