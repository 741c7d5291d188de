//! Other people's text, as Markdown that shows it unchanged.

use crate::text::short;

/// `text` on one short line, where Markdown would show it as it is.
pub fn prose(text: &str) -> String {
    let mut escaped = String::new();
    for character in short(text).chars() {
        if "\\`*<[&#~".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// One plain line as inline code.
pub fn code(line: &str) -> String {
    let ticks = "`".repeat(backticks_to_enclose(line));
    let pad = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{pad}{line}{pad}{ticks}")
}

/// Plain lines as a block of code.
pub fn code_block(lines: &str) -> String {
    let fence = "`".repeat(backticks_to_enclose(lines).max(3));
    format!("{fence}text\n{lines}\n{fence}\n")
}

fn backticks_to_enclose(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0) + 1
}
