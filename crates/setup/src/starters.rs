//! A first config for each tool that `--add` can name.

use std::path::{Path, PathBuf};

use checkride_model::Check;

/// The files to create in `root`. There are none if a config of the tool's is what detected it.
pub(crate) fn lacking(
    check: &Check,
    adapter: Option<&str>,
    root: &Path,
) -> Vec<(PathBuf, &'static str)> {
    let files = of(adapter).map(|(name, text)| (root.join(name), text));
    files
        .filter(|(path, _)| config_of(check).is_none() && path.symlink_metadata().is_err())
        .collect()
}

/// The name and text of each of the adapter's.
pub(crate) fn of(adapter: Option<&str>) -> impl Iterator<Item = (&'static str, &'static str)> {
    adapter.into_iter().flat_map(checkride_packs::registry::starters).copied()
}

/// What detected the check's tool, if that is a config of the tool's.
pub(crate) fn config_of(check: &Check) -> Option<&String> {
    check.detected_by.as_ref().filter(|sign| !sign.contains(": ") || sign.contains(": ["))
}
