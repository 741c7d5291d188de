//! Removes the caches of a script's tools, which we cannot switch off by a flag.

use std::io;
use std::path::Path;

use checkride_model::{RelPath, ScriptCache};
use checkride_tree::git::Checkout;

use crate::disk;

/// Where in an install a tsconfig may put its build info.
const IN_INSTALL: [&str; 2] = [".cache", ".tmp"];

/// Only a file that is plainly such a cache goes, and none that git tracks.
pub(super) fn remove(caches: &[ScriptCache], root: &Path, checkout: &Checkout) -> io::Result<()> {
    let mut files = Vec::new();
    for cache in caches {
        match cache {
            ScriptCache::BuildInfo(dir) => find_build_info(root, dir, &mut files),
            ScriptCache::Results(place) => {
                let inside = entries(root, place).map(|it| it.0);
                let inside = inside.filter(|it| is_named_as_a_cache(it.name()));
                // They are written by `flat-cache`, as an array that opens with an index.
                let is_flat = |file: &RelPath| {
                    let head = disk::head(&file.under(root)).unwrap_or_default();
                    checkride_findings::pattern!(r#"^\[(\[|\{"[^"]+":)"1"[,\]}]"#).is_match(&head)
                };
                files.extend(inside.chain([place.clone()]).filter(is_flat));
            }
        }
    }
    files.retain(|file| !checkout.tracks_any_of(file));
    files.iter().try_for_each(|file| disk::remove_if_there(&file.under(root)))
}

fn is_named_as_a_cache(name: &[u8]) -> bool {
    name.windows(5).any(|it| it == b"cache")
}

fn find_build_info(root: &Path, dir: &RelPath, found: &mut Vec<RelPath>) {
    for (path, is_dir) in entries(root, dir) {
        match path.name() {
            name if !is_dir => {
                found.extend(name.ends_with(b".tsbuildinfo").then_some(path.clone()))
            }
            b".git" | b".check" => {}
            b"node_modules" => {
                IN_INSTALL.iter().for_each(|it| find_build_info(root, &path.join(it), found))
            }
            _ => find_build_info(root, &path, found),
        }
    }
}

/// Each with whether it is a directory, which a link is not.
fn entries(root: &Path, dir: &RelPath) -> impl Iterator<Item = (RelPath, bool)> {
    let all = dir.under(root).read_dir().into_iter().flatten().flatten();
    all.map(|it| {
        (dir.join(it.file_name().as_encoded_bytes()), it.file_type().is_ok_and(|it| it.is_dir()))
    })
}
