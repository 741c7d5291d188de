//! The project that a command means when it starts in one of its plain subdirectories.

use std::path::{Path, PathBuf};

use checkride_model::{Check, Pack};
use checkride_packs::registry::{is_marker, is_weak_marker};

use crate::disk::file_above;
use crate::{Repo, Request, baseline};

/// The directory to run in, if it is not `request.cwd`. A run in `src/` would check next to nothing
/// and pass, so only a directory with something of its own to check is taken as it is.
pub fn root_above(request: &Request) -> Option<PathBuf> {
    let Request { cwd, config, defaults, pins, discover, static_only, .. } =
        &request.settled().ok()?;
    let is_described = config.is_some() || defaults.is_some() || pins.is_some() || *discover;
    let has_own = |name| cwd.join(name).symlink_metadata().is_ok();
    let names = [".git", checkride_config::FILE_NAME, baseline::FILE_NAME];
    if is_described || *static_only || names.into_iter().any(has_own) || holds(cwd, is_marker) {
        return None;
    }
    let depth = cwd.ancestors().position(|dir| dir.join(".git").exists())?;
    let root = match file_above(cwd, checkride_config::FILE_NAME) {
        Some(config) => config.parent()?.to_owned(),
        None => {
            let above = || cwd.ancestors().skip(1).take(depth);
            let weakly_marked = || above().filter(|dir| holds(dir, is_weak_marker)).last();
            above().find(|dir| holds(dir, is_marker)).or_else(weakly_marked)?.to_owned()
        }
    };
    let unnarrowed = Request { cwd: cwd.clone(), env: request.env.clone(), ..Request::default() };
    let here = Repo::open(&unnarrowed, &mut |_| {}).ok()?;
    // Many a `tests/` has a list of requirements, and is no Python project for that.
    let is_own = |check: &Check| check.detected_by.is_some() && check.pack != Some(Pack::Python);
    (!here.graph.plan.project.checks.iter().any(|check| is_own(check))).then_some(root)
}

fn holds(dir: &Path, is_wanted: fn(&[u8]) -> bool) -> bool {
    let mut entries = dir.read_dir().into_iter().flatten().flatten();
    entries.any(|entry| is_wanted(entry.file_name().as_encoded_bytes()))
}
