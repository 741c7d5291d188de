//! Makes other people's text safe and short enough to show.

use std::path::Path;

use checkride_model::summary::Entry;
use checkride_model::{CheckReport, Finding};

const MAX_CHARACTERS: usize = 200;

/// `text` with whatever could steer a terminal spelled out, line breaks included.
pub fn plain(text: &str) -> String {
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

/// `text` made plain and cut to one short line.
pub fn short(text: &str) -> String {
    // One character more than is kept, to know that it was cut.
    let start: String = text.chars().take(MAX_CHARACTERS + 1).collect();
    let mut short = plain(&start);
    if let Some((end, _)) = short.char_indices().nth(MAX_CHARACTERS) {
        short.replace_range(end.., "…");
    }
    short
}

/// `path` from `cwd` if it is inside, else whole.
pub fn path(path: &Path, cwd: &Path) -> String {
    plain(&path.strip_prefix(cwd).unwrap_or(path).to_string_lossy())
}

/// All that can be said of a red check that printed nothing.
pub fn silent_exit(entry: &Entry) -> String {
    format!("exited {} with no captured output", entry.exit_code.unwrap_or(-1))
}

/// The first `limit` findings that can fail the check, a line each, and how many more there are.
pub fn gating_findings(check: &CheckReport, limit: usize) -> (Vec<String>, usize) {
    let mut gating = check.findings.iter().filter(|finding| finding.gates);
    (gating.by_ref().take(limit).map(finding_line).collect(), gating.count())
}

/// `path:line:col  message  [rule]`, less the parts that the tool did not give.
pub fn finding_line(finding: &Finding) -> String {
    let mut place = short(&finding.file);
    if !place.is_empty() {
        for number in [finding.line, finding.column].into_iter().map_while(|number| number) {
            place += &format!(":{number}");
        }
    }
    let message = short(finding.message.trim().lines().next().unwrap_or_default());
    let rule = match finding.rule.as_str() {
        "" => String::new(),
        rule => format!("[{}]", short(rule)),
    };
    let parts: Vec<_> =
        [place, message, rule].into_iter().filter(|part| !part.is_empty()).collect();
    parts.join("  ")
}
