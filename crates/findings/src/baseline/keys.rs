//! A finding's key: what it is and in which file, with no line, so that it survives edits around it.

use checkride_model::Finding;

use crate::pattern;
use crate::wording::Wording;

/// The key of most tools' findings.
pub fn plain_key(Finding { file, rule, message, .. }: &Finding) -> String {
    spaced(format!("{file}:{rule}:"), message)
}

/// What stands before the file that a key names, the file, and what follows it.
pub(super) fn around_file(key: &str) -> (&str, &str, &str) {
    let skipped = match key.split(':').next() {
        Some("dead-code") => 2,
        Some("health") => 1,
        _ => 0,
    };
    let (before, rest) = key.split_at(key.split_inclusive(':').take(skipped).map(str::len).sum());
    let (file, after) = rest.split_at(rest.find(':').unwrap_or(rest.len()));
    (before, file, after)
}

/// What says which rule a key is of.
pub(super) fn rule_of(key: &str) -> &str {
    match around_file(key) {
        ("", _, after) => after.split(':').nth(1).unwrap_or_default(),
        (before, ..) => before,
    }
}

/// A key less the places and measures in it, and those measures.
pub(super) fn shape(key: &str) -> (String, Vec<i64>) {
    match around_file(key) {
        ("", file, after) => {
            let Wording { text, measures } = Wording::of("", after);
            (format!("{file}{text}"), measures)
        }
        _ => (before_position(key).unwrap_or(key).to_owned(), Vec::new()),
    }
}

/// A key up to what may be the first line of a code frame.
pub(super) fn before_frame(key: &str) -> Option<&str> {
    Some(&key[..pattern!(r"( [|│])? (> ?)?[0-9]+ ?[|│]").find(key)?.start()])
}

/// A key or a message, less the position at its end.
pub fn before_position(text: &str) -> Option<&str> {
    Some(&text[..pattern!(r"(:[0-9]+){1,2}$").find(text)?.start()])
}

/// Older files give a position to the two kinds of health key that need none.
pub(super) fn without_position(key: &str) -> Option<&str> {
    if !key.starts_with("health:") {
        return None;
    }
    let found = pattern!(r"^(health:(.*):<(component|template)>)(?::\d+){1,2}$").captures(key)?;
    let is_script = pattern!(r"\.[cm]?[jt]sx?$").is_match(&found[2]);
    (&found[3] == "component" || !is_script).then(|| &key[..found[1].len()])
}

/// Appends the words of `message`, split at what JavaScript takes for white space.
pub fn spaced(mut key: String, message: &str) -> String {
    let is_space = |it: char| it == '\u{feff}' || it.is_whitespace() && it != '\u{85}';
    for (at, word) in message.split(is_space).filter(|word| !word.is_empty()).enumerate() {
        key.extend([if at == 0 { "" } else { " " }, word]);
    }
    key
}
