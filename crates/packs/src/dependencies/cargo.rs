//! Cargo: path dependencies, patches, members, and the files that a manifest names.

use std::path::Path;

use super::Edges;
use crate::cargo::{Manifest, Settings, members, root_of};
use crate::repo_info::RepoInfo;

pub(super) fn read(edges: &mut Edges<'_>) -> Option<()> {
    let (info, dir) = (edges.info, edges.dir.clone());
    let root = root_of(info, &dir);
    if info.cx.relative(&root).is_none() {
        edges.own(&root);
    }
    let settings = Settings::at(info, &dir);
    settings.overrides.iter().for_each(|path| edges.own(path));
    // Cargo checks vendored sources against the lockfile, so one outside the repo is as a registry.
    let vendored = settings.vendored.iter().filter(|path| info.cx.relative(path).is_some());
    vendored.for_each(|path| edges.own(path));

    let manifest = Manifest::at(info, &dir).filter(|manifest| !manifest.broken)?;
    let of_root = Manifest::at(info, &root);
    manifest.dependencies(of_root.as_deref()).for_each(|path| edges.own(path));
    manifest.patches.iter().for_each(|path| edges.inherited(path));
    manifest.files.iter().for_each(|path| edges.if_apart(path));
    manifest.sources.iter().filter_map(|it| it.parent()).for_each(|path| edges.if_apart(path));
    if manifest.workspace.is_some() {
        let members = members(info, &dir);
        members.names.keys().filter(|member| **member != dir).for_each(|it| edges.own(it));
    }

    let of_root = of_root.filter(|manifest| !manifest.broken)?;
    let shared = of_root.workspace.as_ref();
    let files = manifest.inherits_files.iter().filter_map(|key| shared?.files.get(key));
    files.for_each(|path| edges.if_apart(path));
    if !dir.starts_with(&root) {
        // Not being below the root, it inherits nothing and finds no lockfile by itself.
        of_root.patches.iter().for_each(|path| edges.own(path));
        edges.own(root.join("Cargo.lock"));
    }
    Some(())
}

pub(super) fn is_workspace_root(info: &RepoInfo<'_>, dir: &Path) -> bool {
    Manifest::at(info, dir).is_some_and(|it| it.broken || it.workspace.is_some())
}

pub(super) fn only_lists_members(info: &RepoInfo<'_>, dir: &Path) -> bool {
    Manifest::at(info, dir).is_some_and(|it| it.workspace.is_some() && it.package.is_none())
}
