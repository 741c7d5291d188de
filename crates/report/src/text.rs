//! Makes other people's text safe and short enough to show.

use std::path::Path;

const MAX_CHARACTERS: usize = 200;

/// `text` with whatever could steer a terminal spelled out, line breaks included.
pub fn plain(text: &str) -> String {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.to_owned();
    }
    let mut plain = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match character {
            '\t' => plain.push_str("    "),
            _ if character.is_control() || reorders => plain.extend(character.escape_default()),
            _ => plain.push(character),
        }
    }
    plain
}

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

/// `text` made plain and cut to one short line.
pub fn short(text: &str) -> String {
    // One character more than is kept, to know that it was cut.
    let mut short = plain(&text[..offset_of(text, MAX_CHARACTERS + 1).unwrap_or(text.len())]);
    if let Some(end) = offset_of(&short, MAX_CHARACTERS) {
        short.replace_range(end.., "…");
    }
    short
}

fn offset_of(text: &str, character: usize) -> Option<usize> {
    (text.len() > character).then(|| Some(text.char_indices().nth(character)?.0))?
}

/// `path` from `cwd` if it is inside, else whole.
pub fn path(path: &Path, cwd: &Path) -> String {
    plain(&path.strip_prefix(cwd).unwrap_or(path).to_string_lossy())
}
