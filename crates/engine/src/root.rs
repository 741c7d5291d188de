//! The project that a command means when it starts in one of its plain subdirectories.

use std::path::{Path, PathBuf};

use checkride_packs::registry::is_marker;

use crate::workspace::file_above;
use crate::{Repo, Request, baseline};

/// The directory to run in, if it is not `request.cwd`. A run in `src/` would check next to nothing
/// and pass, so only a directory with something of its own to check is taken as it is.
pub fn root_above(request: &Request) -> Option<PathBuf> {
    let Request { cwd, config, defaults, pins, discover, static_only, .. } =
        &request.settled().ok()?;
    let is_described = config.is_some() || defaults.is_some() || pins.is_some() || *discover;
    let has_own = |name| cwd.join(name).symlink_metadata().is_ok();
    let names = [".git", checkride_config::FILE_NAME, baseline::FILE_NAME];
    if is_described || *static_only || names.into_iter().any(has_own) || is_marked(cwd) {
        return None;
    }
    let depth = cwd.ancestors().position(|dir| dir.join(".git").exists())?;
    let root = match file_above(cwd, checkride_config::FILE_NAME) {
        Some(config) => config.parent()?.to_owned(),
        None => cwd.ancestors().skip(1).take(depth).find(|dir| is_marked(dir))?.to_owned(),
    };
    let unnarrowed = Request { cwd: cwd.clone(), env: request.env.clone(), ..Request::default() };
    let here = Repo::open(&unnarrowed, &mut |_| {}).ok()?;
    here.graph.plan.project.checks.iter().all(|check| check.detected_by.is_none()).then_some(root)
}

fn is_marked(dir: &Path) -> bool {
    let mut entries = dir.read_dir().into_iter().flatten().flatten();
    entries.any(|entry| is_marker(entry.file_name().as_encoded_bytes()))
}
