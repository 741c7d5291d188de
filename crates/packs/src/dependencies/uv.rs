//! Python: uv's sources and workspaces, and other tools' dependencies by path.

use std::path::Path;

use checkride_model::Pack;
use toml::Value;

use super::{Edges, matching_dirs, workspace_above};
use crate::python::{at, descendants, name_in};
use crate::survey::Survey;

pub(super) fn read(edges: &mut Edges<'_>) -> Option<()> {
    let survey = edges.survey;
    if let Some(root) = workspace_above(survey, Pack::Python, |dir| members(&project(survey, dir)?))
    {
        edges.own(root);
    }
    let project = project(survey, &edges.dir)?;
    edges.name = at(&project, "project.name").and_then(Value::as_str).map(name_in);
    let members = members(&project);
    // A root's sources hold for its members too, which all share one environment.
    let is_root = members.is_some();
    for member in matching_dirs(survey, &edges.dir, &members.unwrap_or_default(), "pyproject.toml")
    {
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
        "build-system.requires",
    ];
    for requirement in
        lists.iter().flat_map(|key| descendants(at(&project, key))).filter_map(Value::as_str)
    {
        edges.by_name.push((name_in(requirement), false));
        if let Some(path) = local_path(requirement) {
            edges.own(path);
        }
    }
    Some(())
}

pub(super) fn is_workspace_root(survey: &Survey<'_>, dir: &Path) -> bool {
    survey.cx.is_file(&dir.join("pyproject.toml"))
        && project(survey, dir).is_none_or(|project| members(&project).is_some())
}

pub(super) fn only_lists_members(survey: &Survey<'_>, dir: &Path) -> bool {
    project(survey, dir).is_some_and(|it| members(&it).is_some() && it.get("project").is_none())
}

fn project(survey: &Survey<'_>, dir: &Path) -> Option<Value> {
    survey.own_toml(&dir.join("pyproject.toml")).map(Value::Table)
}

fn members(project: &Value) -> Option<Vec<String>> {
    let patterns = descendants(at(project, "tool.uv.workspace")?.get("members"));
    Some(patterns.filter_map(Value::as_str).map(str::to_owned).collect())
}

/// The path in `name @ file:///…`, where some tools let a placeholder stand for the project.
fn local_path(requirement: &str) -> Option<&str> {
    let url = requirement.split_once('@')?.1.split_whitespace().next()?;
    let roots = ["file:///${PROJECT_ROOT}/", "{root:uri}/", "file://", "file:"];
    roots.iter().find_map(|root| url.strip_prefix(root)).or(url.starts_with('.').then_some(url))
}
