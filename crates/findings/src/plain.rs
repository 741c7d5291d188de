//! Makes a tool's text safe and short enough to show.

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
