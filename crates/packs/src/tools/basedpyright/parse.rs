//! `basedpyright --outputjson`.

use checkride_findings::{Context, Observation, Output};
use checkride_model::Finding;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    general_diagnostics: Vec<Diagnostic>,
}

#[derive(Deserialize)]
struct Diagnostic {
    file: String,
    severity: String,
    #[serde(default)]
    message: String,
    #[serde(default)]
    rule: String,
    range: Option<Range>,
}

#[derive(Deserialize)]
struct Range {
    start: Position,
}

/// From 0.
#[derive(Deserialize)]
struct Position {
    line: u32,
    character: u32,
}

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let report: Report = output.json()?;
    let findings = report.general_diagnostics.into_iter().map(|diagnostic| Finding {
        file: cx.file(&diagnostic.file),
        line: diagnostic.range.as_ref().map(|range| range.start.line.saturating_add(1)),
        column: diagnostic.range.map(|range| range.start.character.saturating_add(1)),
        rule: diagnostic.rule,
        message: diagnostic.message,
        // Unlike pyright, it fails on warnings unless its config says otherwise.
        gates: diagnostic.severity != "information",
        severity: Some(diagnostic.severity),
    });
    let explained = !output.stderr().any(|line| line.contains("could not be parsed"));
    Some(Observation { explained, ..Observation::of(findings, explained) })
}
