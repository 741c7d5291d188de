//! The doctests that `cargo test` would run, and nextest does not.

use std::path::PathBuf;

use checkride_model::{Action, RelPath};

use crate::cargo::{Manifest, members, root_of};
use crate::repo_info::RepoInfo;
use crate::resolve::Draft;

/// Whether any package at or below `dir` has them. Cargo fails where none has a library.
pub(super) fn are_due(info: &RepoInfo<'_>, dir: &RelPath) -> bool {
    packages(info, dir).iter().any(|(_, runs)| *runs == Some(true))
}

/// `--doc` overrides `doctest = false`, which holds unless the config picks this adapter.
pub(super) fn refine(draft: &mut Draft<'_>) -> Result<(), Action> {
    if !draft.as_shipped || draft.entry.adapter.is_some() || !are_due(draft.info, draft.root) {
        return Ok(());
    }
    let packages = packages(draft.info, draft.root).into_iter();
    for (name, _) in packages.filter(|(_, runs)| *runs == Some(false)) {
        match draft.words.windows(2).position(|pair| pair[0] == "-p" && pair[1] == name) {
            Some(at) => drop(draft.words.drain(at..at + 2)),
            None => draft.words.push(format!("--exclude={name}")),
        }
    }
    Ok(())
}

/// Each one's name and, if it has a library, whether `cargo test` runs its doctests.
pub(super) fn packages(info: &RepoInfo<'_>, dir: &RelPath) -> Vec<(String, Option<bool>)> {
    let package = |dir: &PathBuf| {
        let manifest = Manifest::at(info, dir)?;
        let by_default = || info.cx.is_file(&dir.join("src/lib.rs")).then_some(true);
        Some((manifest.package.clone()?, manifest.doctests.or_else(by_default)))
    };
    package_dirs(info, dir).iter().filter_map(package).collect()
}

/// Of the packages that an adapter's own line checks from `dir`.
pub(super) fn package_dirs(info: &RepoInfo<'_>, dir: &RelPath) -> Vec<PathBuf> {
    let dir = info.cx.absolute(dir);
    let root = root_of(info, &dir);
    let members = members(info, &root);
    let inside = members.names.range(dir.clone()..).map(|(at, _)| at);
    let mut dirs = Vec::from_iter(inside.take_while(|at| at.starts_with(&dir)).cloned());
    dirs.extend(members.apart.iter().filter(|_| root == dir).cloned());
    if dirs.is_empty() { vec![dir] } else { dirs }
}
