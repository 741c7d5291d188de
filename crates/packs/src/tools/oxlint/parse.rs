//! `oxlint --format=json`.

use checkride_findings::{Context, Observation, Output};
use checkride_model::Finding;
use serde::Deserialize;

#[derive(Deserialize)]
struct Report {
    diagnostics: Vec<Diagnostic>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Diagnostic {
    filename: String,
    code: String,
    message: String,
    severity: Option<String>,
    labels: Vec<Label>,
}

#[derive(Deserialize)]
struct Label {
    span: Span,
}

#[derive(Deserialize)]
struct Span {
    line: Option<u32>,
    column: Option<u32>,
}

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let Report { diagnostics } = output.json()?;
    let all_gate = cx.has_flag("--deny-warnings")
        || cx.has_flag("--max-warnings")
        || cx.is_wrapped(&["oxlint"]);
    // A file that does not parse is not linted, and its diagnostic has no rule.
    let complete =
        diagnostics.iter().all(|it| !it.code.is_empty() && !it.code.contains("tsconfig"));
    let findings = diagnostics.into_iter().map(|diagnostic| {
        let span = diagnostic.labels.first().map(|label| &label.span);
        Finding {
            file: cx.file(&diagnostic.filename),
            line: span.and_then(|span| span.line),
            column: span.and_then(|span| span.column),
            rule: diagnostic.code,
            message: diagnostic.message,
            gates: all_gate
                || !matches!(diagnostic.severity.as_deref(), Some("warning" | "advice")),
            severity: diagnostic.severity,
        }
    });
    Some(Observation::of(findings, complete))
}
