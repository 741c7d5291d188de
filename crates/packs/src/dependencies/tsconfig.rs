//! TypeScript projects: `references`, `extends`, `paths`, and sources outside the project.

use std::path::Path;

use serde_json::Value;

use super::{Edges, is_manifest};
use crate::context::follow;
use crate::globs;
use crate::json::strings;
use crate::repo_info::RepoInfo;
use crate::tsconfig::{self, Config};

/// Stands for the directory of the config at the start of an `extends` chain.
const CONFIG_DIR: &str = "${configDir}";

const SOURCES: [&str; 4] =
    ["/files", "/include", "/compilerOptions/rootDirs", "/compilerOptions/typeRoots"];

pub(super) fn read(edges: &mut Edges<'_>) -> Option<()> {
    let chain = chain(edges)?;
    let project = edges.dir.clone();
    let locate = |from: &Path, written: &str| match written.strip_prefix(CONFIG_DIR) {
        Some(rest) => follow(&project, globs::fixed_part(rest.trim_start_matches('/'))),
        None => follow(from, globs::fixed_part(written)),
    };
    let references = chain[0].json["references"].as_array().into_iter().flatten();
    for path in references.filter_map(|reference| reference["path"].as_str()) {
        // A reference to a config file is one to the project around it.
        let is_file = path.ends_with(".json");
        let path = follow(&project, if is_file { format!("{path}/..") } else { path.to_owned() });
        if path != project {
            edges.own(path);
        }
    }
    for key in SOURCES {
        if let Some((at, list)) = nearest(&chain, key) {
            strings(list).for_each(|source| edges.if_apart(locate(&chain[at].dir, source)));
        }
    }

    let base_url = nearest(&chain, "/compilerOptions/baseUrl")
        .and_then(|(at, url)| Some((at, locate(&chain[at].dir, url.as_str()?))));
    base_url.iter().for_each(|(_, dir)| edges.if_apart(dir));
    let Some((at, paths)) = nearest(&chain, "/compilerOptions/paths") else { return Some(()) };
    let base = base_url.as_ref().map_or(&chain[at].dir, |(_, dir)| dir);
    // A shared base can list every package. Copied into each, the list would grow with its square.
    let is_inherited = at > 0
        && base_url.as_ref().is_none_or(|(from, _)| *from >= at)
        && project.starts_with(&chain[at].dir)
        && edges.info.cx.relative(&chain[at].file).is_some_and(|it| is_manifest(it.name()));
    for target in paths.as_object().into_iter().flat_map(|it| it.values()).flat_map(strings) {
        if !is_inherited || target.starts_with(CONFIG_DIR) {
            // A module may be named without its extension, and imports the files beside it.
            let path = locate(base, target);
            let is_dir =
                edges.info.cx.relative(&path).is_some_and(|it| edges.info.cx.files.is_dir(&it));
            edges.add(if is_dir { &path } else { path.parent()? }, at == 0);
        }
    }
    Some(())
}

/// A solution file: it builds the projects that it refers to, and nothing else.
pub(super) fn only_lists_members(info: &RepoInfo<'_>, dir: &Path) -> bool {
    let Some(json) = info.json(&dir.join("tsconfig.json")) else { return false };
    let lists: Vec<_> = ["files", "include"].iter().filter_map(|key| json.get(key)).collect();
    json.get("references").is_some()
        && !lists.is_empty()
        && lists.iter().all(|list| list.as_array().is_some_and(Vec::is_empty))
}

/// The config and those that it extends by path, nearest first. One that comes from a package is
/// covered by the dependency on that package.
fn chain(edges: &mut Edges<'_>) -> Option<Vec<Config>> {
    let (info, file) = (edges.info, edges.file.clone());
    tsconfig::chain(info, &file, |Config { dir, json, .. }| {
        let locate = |base: &str| {
            let bare = follow(dir, base);
            let exists = base.ends_with(".json") || info.cx.is_file(&bare);
            if exists { bare } else { follow(dir, format!("{base}.json")) }
        };
        let by_path = strings(&json["extends"]).filter(|base| base.starts_with(['.', '/']));
        Some(by_path.map(locate).inspect(|base| edges.if_apart(base)).collect())
    })
}

/// The first config in the chain that sets the option, by its index, and the value.
fn nearest<'a>(chain: &'a [Config], option: &str) -> Option<(usize, &'a Value)> {
    chain.iter().enumerate().find_map(|(at, config)| Some((at, config.json.pointer(option)?)))
}
