//! Which workspace a package belongs to, and which packages a workspace holds.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Manifest;
use super::manifest::Workspace;
use crate::context::follow;
use crate::dependencies::matching_dirs;
use crate::repo_info::RepoInfo;

#[derive(Default)]
pub(crate) struct Members {
    /// Each member's absolute directory, with its name if its manifest can be read.
    pub names: BTreeMap<PathBuf, Option<String>>,
    /// Those that lie outside the workspace's root.
    pub apart: Vec<PathBuf>,
}

/// The root of the workspace that cargo would use from `dir`; `dir` itself if there is none.
pub(crate) fn root_of(info: &RepoInfo<'_>, dir: &Path) -> PathBuf {
    let mut manifests = dir.ancestors().filter_map(|at| Some((at, Manifest::at(info, at)?)));
    let Some((package, own)) = manifests.next() else { return dir.to_owned() };
    if own.workspace.is_some() {
        return package.to_owned();
    }
    let around = |(at, manifest): (&Path, Arc<Manifest>)| match &manifest.workspace {
        Some(workspace) => (!excludes(at, workspace, package)).then(|| at.to_owned()),
        // One that cannot be parsed may be the root, and cargo stops there.
        None if manifest.broken => Some(at.to_owned()),
        None => manifest.workspace_root.clone(),
    };
    let root = own.workspace_root.clone().or_else(|| manifests.find_map(around));
    root.unwrap_or_else(|| package.to_owned())
}

/// The packages that the root lists, and those inside it that they depend on by path.
pub(crate) fn members(info: &RepoInfo<'_>, root: &Path) -> Arc<Members> {
    info.cargo.members.get(root, || {
        let mut members = Members::default();
        let manifest = Manifest::at(info, root);
        let Some(workspace) = manifest.as_ref().and_then(|it| it.workspace.as_ref()) else {
            return Arc::new(members);
        };
        let mut pending = matching_dirs(info, root, &workspace.members, "Cargo.toml");
        pending.push(root.to_owned());
        while let Some(dir) = pending.pop() {
            if members.names.contains_key(&dir) || excludes(root, workspace, &dir) {
                continue;
            }
            let member = Manifest::at(info, &dir).unwrap_or_default();
            let inside = member.dependencies(manifest.as_deref()).filter(|it| it.starts_with(root));
            pending.extend(inside.cloned());
            members.apart.extend((!dir.starts_with(root)).then(|| dir.clone()));
            members.names.insert(dir, member.package.clone());
        }
        Arc::new(members)
    })
}

/// The names of the package in `dir` and of the members below it. Empty if any is unknown.
pub(super) fn packages_in(info: &RepoInfo<'_>, root: &Path, dir: &Path) -> Vec<String> {
    let members = members(info, root);
    let below = members.names.range(dir.to_owned()..).take_while(|(at, _)| at.starts_with(dir));
    let below = below.filter(|(at, _)| *at != dir).map(|(_, name)| name.clone());
    let own = Manifest::at(info, dir).map(|manifest| manifest.package.clone());
    own.into_iter().chain(below).collect::<Option<_>>().unwrap_or_default()
}

/// A member that is spelt out beats `exclude`; one that a glob matches does not.
fn excludes(root: &Path, workspace: &Workspace, dir: &Path) -> bool {
    workspace.exclude.iter().any(|excluded| dir.starts_with(excluded))
        && !workspace.members.iter().any(|member| dir.starts_with(follow(root, member)))
}
