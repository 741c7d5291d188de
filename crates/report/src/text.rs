//! Makes other people's text safe and short enough to show.

use std::path::Path;

pub use checkride_findings::{plain, short};

/// `text` made plain, but for its line breaks.
pub fn plain_lines(text: &str) -> String {
    text.lines().map(plain).collect::<Vec<_>>().join("\n")
}

/// `text` made plain, as the content of an element or an attribute in XML or HTML.
pub fn markup(text: &str) -> String {
    let mut markup = String::new();
    for character in plain(text).chars() {
        match character {
            '<' | '>' | '&' | '"' | '\'' => markup += &format!("&#{};", u32::from(character)),
            // XML has no way to write these two.
            '\u{fffe}' | '\u{ffff}' => markup.extend(character.escape_default()),
            _ => markup.push(character),
        }
    }
    markup
}

/// The first `limit` items, and a count of the rest.
pub fn first_few(items: &[String], limit: usize) -> String {
    match items.split_at_checked(limit).filter(|(_, rest)| !rest.is_empty()) {
        Some((first, rest)) => format!("{}, and {} more", first.join(", "), rest.len()),
        None => items.join(", "),
    }
}

/// `path` from `cwd` if it is inside, else whole.
pub fn path(path: &Path, cwd: &Path) -> String {
    plain(&path.strip_prefix(cwd).unwrap_or(path).to_string_lossy())
}
