//! What would have run at the base. A change can switch a check on, or cut a dependency, without
//! touching anything that the check's scope holds today.

use std::io;
use std::path::{Path, PathBuf};

use checkride_config::Config;
use checkride_graph::Graph;
use checkride_model::RelPath;
use checkride_tree::git::Changes;
use checkride_tree::{Change, ChangeKind, Snapshot, read_whole};

use crate::consumer::Savings;
use crate::masking::Masker;
use crate::{Request, planning};

/// A change to one of these may have changed a preset that comes from a package.
const LOCKFILES: [&str; 5] =
    ["pnpm-lock.yaml", "package-lock.json", "yarn.lock", "bun.lock", "bun.lockb"];

/// The plan at the merge base `fork`, unless no change could have altered it. `Err` says why it
/// cannot be known.
pub(crate) fn graph_at_base(
    request: &Request,
    config: &Config,
    snapshot: &Snapshot,
    fork: &str,
    changes: &Changes,
    masker: &Masker,
) -> Result<Option<Graph>, String> {
    let root = &request.cwd;
    let changed = |file: &Path| {
        RelPath::within(root, file)
            .filter(|file| changes.inside.iter().any(|it| file.is_in(&it.path)))
    };
    let is_installed = |file: &Path| file.iter().any(|name| name == "node_modules");
    let is_lockfile = |name: &[u8]| LOCKFILES.iter().any(|lockfile| lockfile.as_bytes() == name);
    let any_lockfile_changed = || {
        changes.inside.iter().any(|change| is_lockfile(change.path.name()))
            || changes.outside.iter().any(|path| LOCKFILES.iter().any(|name| path.ends_with(name)))
    };
    let of_defaults = files_of_defaults(request, config)?;
    let unknowable = config.files.iter().chain(&of_defaults).find(|file| {
        is_installed(file) && any_lockfile_changed()
            || changes.outside.iter().any(|path| file.starts_with(path))
    });
    let is_changed = |file: &&PathBuf| changed(file).is_some() || changes.outside.contains(*file);
    let of_flags = of_defaults.iter().chain(&request.pins).find(is_changed);
    if let Some(file) = unknowable.or(of_flags) {
        return Err(format!(
            "{} may have changed, and its old text is not at hand",
            file.display()
        ));
    }
    let default = root.join(checkride_config::FILE_NAME);
    let can_alter_plan = |change: &Change| {
        let name = change.path.name();
        change.kind != ChangeKind::Edited
            || checkride_packs::is_manifest(name)
            || checkride_packs::may_hold_commands(name)
    };
    if config.files.iter().chain([&default]).all(|file| changed(file).is_none())
        && !changes.inside.iter().any(can_alter_plan)
    {
        return Ok(None);
    }
    let read = |file: &Path| match changed(file) {
        Some(path) => {
            let bytes = snapshot.checkout().file_at(fork, &path).map_err(io::Error::other)?;
            bytes.ok_or_else(|| io::ErrorKind::NotFound.into())
        }
        None => read_whole(file),
    };
    let unusable = "the base's config cannot be compared with this one";
    let before =
        checkride_config::load(root, request.config.as_deref(), &read).map_err(|_| unusable)?;
    let counts = |it: &Config| (it.cache.exclude.clone(), it.cache.env.clone());
    if counts(&before) != counts(config) {
        return Err("cache.exclude or cache.env changed".to_owned());
    }
    // The base may not know the names that the flags use.
    let mut request = request.clone();
    let flags = &mut request.selection;
    flags.all |= !flags.only.is_empty() || !flags.include.is_empty();
    (flags.only, flags.skip, flags.include) = Default::default();
    let files = snapshot.earlier(fork, &changes.inside);
    let savings = Savings { is_for_a_run: true, ..Savings::default() };
    Ok(Some(planning::graph(&request, &before, &files, masker, &savings).map_err(|_| unusable)?))
}

/// The `--defaults` file, and each preset that it extends.
fn files_of_defaults(request: &Request, config: &Config) -> Result<Vec<PathBuf>, String> {
    let Some(file) = &request.defaults else { return Ok(Vec::new()) };
    let mut config = config.clone();
    config.add_defaults(&request.cwd, file, &read_whole).map_err(|error| error.to_string())?;
    Ok(config.defaults.into_iter().flat_map(|defaults| defaults.files).collect())
}
