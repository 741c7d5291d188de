//! Findings at the places that tools print.

use checkride_model::Finding;

use crate::Context;

/// A gating finding from the groups `file`, `line`, `column`, `level`, `rule` and `message` of a
/// match. Any may be absent.
pub fn captured(found: &regex::Captures<'_>, cx: &Context<'_>) -> Finding {
    let text = |group| found.name(group).map(|it| it.as_str());
    let number = |group| text(group)?.parse().ok();
    Finding {
        file: cx.file(text("file").unwrap_or_default()),
        line: number("line"),
        column: number("column"),
        rule: text("rule").unwrap_or_default().to_owned(),
        message: text("message").unwrap_or_default().to_owned(),
        severity: text("level").map(str::to_owned),
        gates: true,
    }
}

/// A gating finding about a file as a whole.
pub fn in_file(file: &str, message: impl Into<String>, cx: &Context<'_>) -> Finding {
    Finding { file: cx.file(file), message: message.into(), gates: true, ..Finding::default() }
}

/// A gating finding at a position as Go's tools give it, in which 0 is unknown.
pub fn at_position(file: &str, line: u32, column: u32, cx: &Context<'_>) -> Finding {
    let known = |number| (number > 0).then_some(number);
    Finding { line: known(line), column: known(column), ..in_file(file, "", cx) }
}
