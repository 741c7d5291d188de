//! Making cargo look again at sources whose mtime is not ours to set.
//!
//! It rebuilds a crate when a source is newer than its record of the last build, so an older record
//! does what a newer source would.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use checkride_model::{Pack, Project, RelPath};
use toml::Value;

use super::manifest::items;
use super::{Manifest, Place, root_of};
use crate::Context;
use crate::repo_info::RepoInfo;

/// These hold most of a build directory's files, and no record.
const ARTIFACTS: [&str; 4] = ["deps", "doc", "incremental", "out"];

/// The packages outside the repo that its manifests lead to, at any depth.
pub fn outside_crates(cx: &Context<'_>, project: &Project) -> BTreeSet<PathBuf> {
    let named = project.dependencies.iter().filter(|it| it.pack == Pack::Rust);
    let mut pending = Vec::from_iter(named.filter_map(|it| it.on.clone().err()));
    let (mut found, mut info) = (BTreeSet::new(), None);
    while let Some(dir) = pending.pop() {
        if cx.relative(&dir).is_some() || !found.insert(dir.clone()) {
            continue;
        }
        let info = info.get_or_insert_with(|| RepoInfo::new(*cx));
        let Some(manifest) = Manifest::at(info, &dir) else { continue };
        let workspace = Manifest::at(info, &root_of(info, &dir));
        pending.extend(manifest.dependencies(workspace.as_deref()).cloned());
        pending.extend(manifest.sources.iter().filter_map(|it| Some(it.parent()?.to_owned())));
    }
    found
}

/// The records of the builds of local crates, for a cargo that runs in `dir` with `argv`.
pub fn cargo_records(cx: &Context<'_>, dir: &RelPath, argv: &[std::ffi::OsString]) -> Vec<PathBuf> {
    let info = RepoInfo::new(*cx);
    let (dir, place) = (cx.absolute(dir), Place::at(&info, dir));
    let local = local_packages(cx, &root_of(&info, &dir));
    // A word may be a line of shell.
    let words = argv.iter().filter_map(|word| word.to_str()).flat_map(|it| it.split([' ', '=']));
    let words = Vec::from_iter(words);
    let given = words.windows(2).filter(|it| matches!(it[0], "--target-dir" | "CARGO_TARGET_DIR"));
    let mut pending = Vec::from_iter(given.map(|it| dir.join(it[1].trim_matches(['"', '\'']))));
    pending.extend_from_slice(&place.build_dirs);
    let mut records = Vec::new();
    while let Some(dir) = pending.pop() {
        for entry in dir.read_dir().into_iter().flatten().flatten() {
            let (name, path) = (entry.file_name(), entry.path());
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.extend(ARTIFACTS.iter().all(|it| name != *it).then_some(path));
            } else if name.as_encoded_bytes().starts_with(b"dep-")
                && package_of(&dir)
                    .is_some_and(|it| local.as_ref().is_none_or(|all| all.contains(it)))
            {
                records.push(path);
            }
        }
    }
    records
}

/// Those with no `source` in the lockfile, if there is one.
fn local_packages(cx: &Context<'_>, workspace: &Path) -> Option<BTreeSet<String>> {
    let lockfile = Value::Table(cx.toml(&workspace.join("Cargo.lock")).ok()?);
    let local = items(lockfile.get("package")).filter(|it| it.get("source").is_none());
    local.map(|it| Some(it.get("name")?.as_str()?.to_owned())).collect()
}

/// Records lie in `.fingerprint/<package>-<hash>`, or in `<package>/<hash>/fingerprint`.
fn package_of(dir: &Path) -> Option<&str> {
    let mut names = dir.iter().rev().map_while(|name| name.to_str());
    match (names.next()?, names.next()?) {
        (unit, ".fingerprint") => Some(unit.rsplit_once('-')?.0),
        ("fingerprint", _) => names.next(),
        _ => None,
    }
}
