//! npm, pnpm, yarn and bun: packages named by name or by path, and workspaces' members.

use std::path::Path;

use checkride_model::Pack;
use serde_json::{Map, Value};
use yaml_rust2::Yaml;

use super::{Edges, matching_dirs, workspace_above};
use crate::Context;

const PNPM_WORKSPACE: &str = "pnpm-workspace.yaml";

const TABLES: [&str; 4] =
    ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];

/// The tables with which a root redirects any member's dependency.
const OVERRIDES: [&str; 7] = [
    "/overrides",
    "/resolutions",
    "/pnpm/overrides",
    "/catalog",
    "/catalogs",
    "/workspaces/catalog",
    "/workspaces/catalogs",
];

/// The keys that show a package has code of its own.
const OWN_CODE: [&str; 5] = ["main", "module", "exports", "bin", "dependencies"];

pub(super) fn read_package(edges: &mut Edges<'_>) -> Option<()> {
    let (survey, cx) = (edges.survey, edges.survey.cx);
    if let Some(root) = workspace_above(survey, Pack::Ts, |dir| members(&cx, dir)) {
        edges.own(root);
    }
    let package = survey.json(&edges.file).filter(|json| json.is_object())?;
    edges.name = package["name"].as_str().map(str::to_owned);
    let listed = listed_members(&package);
    let is_root = listed.is_some() || cx.is_file(&edges.dir.join(PNPM_WORKSPACE));
    add_members(edges, &listed.unwrap_or_default());
    for (name, spec) in TABLES.iter().filter_map(|table| package[table].as_object()).flatten() {
        // Any range may be met by a workspace's package, depending on the manager and its settings.
        edges.by_name.push((name.clone(), is_root));
        add_spec(edges, spec.as_str().unwrap_or_default(), is_root);
    }
    let mut overrides: Vec<_> = OVERRIDES.iter().filter_map(|at| package.pointer(at)).collect();
    while let Some(value) = overrides.pop() {
        overrides.extend(value.as_object().into_iter().flat_map(Map::values));
        add_spec(edges, value.as_str().unwrap_or_default(), true);
    }
    Some(())
}

pub(super) fn read_pnpm_workspace(edges: &mut Edges<'_>) -> Option<()> {
    let settings = pnpm_settings(&edges.survey.cx, &edges.dir)?;
    add_members(edges, &pnpm_members(&settings));
    let mut overrides = vec![&settings["overrides"], &settings["catalog"], &settings["catalogs"]];
    while let Some(value) = overrides.pop() {
        overrides.extend(value.as_hash().into_iter().flat_map(|table| table.values()));
        add_spec(edges, value.as_str().unwrap_or_default(), true);
    }
    Some(())
}

pub(super) fn is_workspace_root(cx: &Context<'_>, dir: &Path) -> bool {
    cx.is_file(&dir.join(PNPM_WORKSPACE))
        || cx.is_file(&dir.join("package.json"))
            && package(cx, dir).is_none_or(|package| listed_members(&package).is_some())
}

pub(super) fn only_lists_members(cx: &Context<'_>, dir: &Path) -> bool {
    package(cx, dir).is_some_and(|it| OWN_CODE.iter().all(|key| it.get(key).is_none()))
        && is_workspace_root(cx, dir)
}

/// Follows a version that is a path, or another package's name.
fn add_spec(edges: &mut Edges<'_>, spec: &str, inherited: bool) {
    let (protocol, rest) = spec.split_once(':').unwrap_or(("", spec));
    let is_path = rest.starts_with(['.', '/']);
    match protocol {
        "file" | "link" | "portal" => edges.add(rest.as_ref(), inherited),
        "" if is_path => edges.add(rest.as_ref(), inherited),
        "workspace" if is_path => edges.add(rest.as_ref(), inherited),
        "workspace" | "npm" => {
            let version = rest.rfind('@').filter(|&at| at > 0).unwrap_or(rest.len());
            edges.by_name.push((rest[..version].to_owned(), inherited));
        }
        _ => {}
    }
}

fn add_members(edges: &mut Edges<'_>, patterns: &[String]) {
    for member in matching_dirs(edges.survey, &edges.dir, patterns, "package.json") {
        if member != edges.dir {
            edges.own(member);
        }
    }
}

fn package(cx: &Context<'_>, dir: &Path) -> Option<Value> {
    cx.json(&dir.join("package.json")).filter(Value::is_object)
}

fn members(cx: &Context<'_>, dir: &Path) -> Option<Vec<String>> {
    let of_pnpm = pnpm_settings(cx, dir).map(|settings| pnpm_members(&settings));
    of_pnpm.or_else(|| listed_members(&package(cx, dir)?))
}

fn listed_members(package: &Value) -> Option<Vec<String>> {
    let workspaces = package.get("workspaces")?;
    let patterns = workspaces.get("packages").unwrap_or(workspaces).as_array()?;
    Some(patterns.iter().filter_map(Value::as_str).map(str::to_owned).collect())
}

fn pnpm_settings(cx: &Context<'_>, dir: &Path) -> Option<Yaml> {
    let documents = crate::yaml::load(&cx.text(&dir.join(PNPM_WORKSPACE)).ok()?)?;
    Some(documents.into_iter().next().unwrap_or(Yaml::Null))
}

fn pnpm_members(settings: &Yaml) -> Vec<String> {
    let patterns = settings["packages"].as_vec().into_iter().flatten();
    patterns.filter_map(Yaml::as_str).map(str::to_owned).collect()
}
