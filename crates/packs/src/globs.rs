//! Building and matching the globs that configs, manifests and inputs hold.

use checkride_model::{Globs, RelPath};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

/// Matches whole paths, and `*` stops at a `/`.
pub(crate) fn compile<S: AsRef<str>>(patterns: &[S]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let pattern = pattern.as_ref().trim_start_matches("./").trim_end_matches('/');
        set.add(GlobBuilder::new(pattern).literal_separator(true).build()?);
    }
    set.build()
}

/// Whether the set matches the path, or a directory that holds it.
pub(crate) fn covers(set: &GlobSet, path: &RelPath) -> bool {
    !set.is_empty() && path.ancestors().any(|at| !at.is_root() && set.is_match(at.as_path()))
}

/// The directories before a pattern's first wildcard: all that it can match lies below them.
pub(crate) fn fixed_part(pattern: &str) -> &str {
    match pattern.find(['*', '?', '[', '{', '(']) {
        Some(wildcard) => &pattern[..pattern[..wildcard].rfind('/').map_or(0, |slash| slash + 1)],
        None => pattern,
    }
}

pub(crate) fn from_dir(dir: RelPath, patterns: &[&str]) -> Globs {
    Globs { dir, patterns: patterns.iter().map(|&pattern| pattern.to_owned()).collect() }
}

/// Stands for this path and all below it, whatever its name holds.
pub(crate) fn exactly(path: &RelPath) -> Globs {
    let Some(dir) = path.parent() else { return from_dir(RelPath::root(), &["**"]) };
    // `escape` leaves these alone, and a wildcard in their place only matches more.
    let name = globset::escape(&String::from_utf8_lossy(path.name()));
    Globs { dir, patterns: [name.replace(['!', '\\', '\u{fffd}'], "*")].into() }
}

/// A glob that starts from `old`, as it reads from `new`.
pub(crate) fn rebase(glob: &str, old: &RelPath, new: &RelPath) -> String {
    let (sign, pattern) = glob.split_at(usize::from(glob.starts_with('!')));
    if old == new || pattern.starts_with('/') {
        return glob.to_owned();
    }
    format!("{sign}{}/{pattern}", globset::escape(&old.seen_from(new)))
}
