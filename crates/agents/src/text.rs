//! Short forms of lists, output, paths and whole texts.

use std::path::Path;

use checkride_report::{first_few, short};
use sha2::{Digest, Sha256};

/// The first few, and a count of the rest.
pub(crate) fn listed(items: Vec<String>) -> String {
    first_few(&items, 8)
}

/// At most 25 lines and 2,000 bytes.
pub(crate) fn last_lines(text: &str) -> String {
    let mut bytes = 0;
    let lines = text.lines().rev().filter(|line| !line.trim().is_empty()).take(25).map(short);
    let fits = |line: &String| {
        bytes += line.len() + 1;
        bytes <= 2000
    };
    let mut lines: Vec<_> = lines.take_while(fits).collect();
    lines.reverse();
    lines.join("\n")
}

/// The whole lines that fit in `limit` bytes.
pub(crate) fn cut(text: &str, limit: usize) -> String {
    const MARK: &str = "\n…\n";
    if text.len() <= limit {
        return text.to_owned();
    }
    let start = &text[..text.floor_char_boundary(limit - MARK.len())];
    start.rsplit_once('\n').map_or(start, |(lines, _)| lines).to_owned() + MARK
}

/// `path` from `root` if it is inside.
pub(crate) fn shown(path: &Path, root: &Path) -> String {
    short(&path.strip_prefix(root).unwrap_or(path).to_string_lossy())
}

/// The first 16 hex digits of the SHA-256.
pub(crate) fn short_hash(text: &str) -> String {
    Sha256::digest(text).iter().take(8).map(|byte| format!("{byte:02x}")).collect()
}
