//! npm, pnpm, yarn and bun: packages named by name or by path, and workspaces' members.

use std::path::Path;

use checkride_model::{Pack, RelPath};
use yaml_rust2::Yaml;

use super::{Edges, matching_dirs, workspace_above};
use crate::Context;
use crate::repo_info::RepoInfo;

const PNPM_WORKSPACE: &str = "pnpm-workspace.yaml";

/// The keys that show a package has code of its own.
const OWN_CODE: [&str; 5] = ["main", "module", "exports", "bin", "dependencies"];

pub(super) fn read_package(edges: &mut Edges<'_>) -> Option<()> {
    let (info, cx) = (edges.info, edges.info.cx);
    if let Some(root) = workspace_above(info, Pack::Ts, |dir| members(info, dir)) {
        edges.own(root);
    }
    let package = info.package(&edges.file)?;
    edges.name.clone_from(&package.name);
    let is_root = package.members.is_some() || cx.is_file(&edges.dir.join(PNPM_WORKSPACE));
    add_members(edges, package.members.as_deref().unwrap_or_default());
    for (name, spec) in package.installed.iter().chain(&package.possible) {
        // Any range may be met by a workspace's package, depending on the manager and its settings.
        edges.by_name.push((name.clone(), is_root));
        add_spec(edges, spec, is_root);
    }
    package.overrides.iter().for_each(|spec| add_spec(edges, spec, true));
    Some(())
}

pub(super) fn read_pnpm_workspace(edges: &mut Edges<'_>) -> Option<()> {
    let settings = pnpm_settings(&edges.info.cx, &edges.dir)?;
    add_members(edges, &pnpm_members(&settings));
    let mut overrides = vec![&settings["overrides"], &settings["catalog"], &settings["catalogs"]];
    while let Some(value) = overrides.pop() {
        overrides.extend(value.as_hash().into_iter().flat_map(|table| table.values()));
        add_spec(edges, value.as_str().unwrap_or_default(), true);
    }
    Some(())
}

pub(super) fn is_workspace_root(info: &RepoInfo<'_>, dir: &Path) -> bool {
    let file = dir.join("package.json");
    info.cx.is_file(&dir.join(PNPM_WORKSPACE))
        || info.cx.is_file(&file) && info.package(&file).is_none_or(|it| it.members.is_some())
}

pub(super) fn only_lists_members(info: &RepoInfo<'_>, dir: &Path) -> bool {
    let package = info.package(&dir.join("package.json"));
    package.is_some_and(|it| !OWN_CODE.iter().any(|key| it.has(key)))
        && is_workspace_root(info, dir)
}

/// Follows a version that is a path, or another package's name.
fn add_spec(edges: &mut Edges<'_>, spec: &str, inherited: bool) {
    let (protocol, rest) = spec.split_once(':').unwrap_or(("", spec));
    let is_path = rest.starts_with(['.', '/']);
    match protocol {
        // What counts of an archive is the copy that is installed.
        "file" if [".tgz", ".tar.gz", ".tar"].iter().any(|it| rest.ends_with(it)) => {}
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
    for member in matching_dirs(edges.info, &edges.dir, patterns, "package.json") {
        if member != edges.dir {
            edges.own(member);
        }
    }
}

/// The packages in the repo of the workspace whose root is `root`, sorted.
pub(crate) fn members_in(info: &RepoInfo<'_>, root: &RelPath) -> Vec<RelPath> {
    let (cx, top) = (&info.cx, info.cx.absolute(root));
    let patterns = members(info, &top).unwrap_or_default();
    let left_out = Vec::from_iter(patterns.iter().filter_map(|it| it.strip_prefix('!')));
    let left_out = crate::globs::compile(&left_out).unwrap_or_default();
    let mut dirs = matching_dirs(info, &top, &patterns, "package.json");
    dirs.retain(|dir| dir.strip_prefix(&top).is_ok_and(|inside| !left_out.is_match(inside)));
    let mut dirs = Vec::from_iter(dirs.iter().filter_map(|dir| cx.relative(dir)));
    dirs.retain(|dir| dir != root && !cx.files.is_ignored(&dir.join("package.json")));
    dirs.sort();
    dirs.dedup();
    dirs
}

fn members(info: &RepoInfo<'_>, dir: &Path) -> Option<Vec<String>> {
    let of_pnpm = pnpm_settings(&info.cx, dir).map(|settings| pnpm_members(&settings));
    of_pnpm.or_else(|| info.package(&dir.join("package.json"))?.members.clone())
}

fn pnpm_settings(cx: &Context<'_>, dir: &Path) -> Option<Yaml> {
    let documents = crate::yaml::load(&cx.text(&dir.join(PNPM_WORKSPACE)).ok()?)?;
    Some(documents.into_iter().next().unwrap_or(Yaml::Null))
}

fn pnpm_members(settings: &Yaml) -> Vec<String> {
    let patterns = settings["packages"].as_vec().into_iter().flatten();
    patterns.filter_map(Yaml::as_str).map(str::to_owned).collect()
}
