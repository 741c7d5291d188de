//! The JSON report of `terraform validate`.

use checkride_findings::{Context, Observation, Output, at_position};
use checkride_model::Finding;
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Range {
    pub filename: String,
    start: Position,
}

/// 0 is unknown.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Position {
    line: u32,
    column: u32,
}

#[derive(Deserialize)]
struct Validation {
    diagnostics: Vec<Diagnostic>,
}

#[derive(Deserialize)]
struct Diagnostic {
    severity: String,
    #[serde(default)]
    summary: String,
    #[serde(default)]
    detail: String,
    range: Option<Range>,
}

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let Validation { diagnostics } = output.json()?;
    let findings = diagnostics.into_iter().map(|it| Finding {
        message: if it.detail.is_empty() { it.summary } else { it.summary + ": " + &it.detail },
        gates: it.severity == "error",
        severity: Some(it.severity),
        ..at(it.range, cx)
    });
    Some(Observation::of(findings, true))
}

pub fn at(range: Option<Range>, cx: &Context<'_>) -> Finding {
    let Range { filename, start } = range.unwrap_or_default();
    at_position(&filename, start.line, start.column, cx)
}
