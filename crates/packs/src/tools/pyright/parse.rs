//! The `--outputjson` of pyright and basedpyright.

use checkride_findings::{Context, Failure, Observation, Output, Stage};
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
    read(output, cx, cx.has_flag("--warnings"))
}

/// It fails on warnings unless its config says otherwise.
pub fn parse_based(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    read(output, cx, true)
}

fn read(output: &Output<'_>, cx: &Context<'_>, warnings_gate: bool) -> Option<Observation> {
    let report: Report = output.json()?;
    let failures = report.general_diagnostics.into_iter().map(|diagnostic| {
        let is_error = diagnostic.severity == "error";
        // Every error has a rule, but for those of syntax.
        let stage =
            if is_error && diagnostic.rule.is_empty() { Stage::Syntax } else { Stage::Lints };
        let finding = Finding {
            file: cx.file(&diagnostic.file),
            line: diagnostic.range.as_ref().map(|range| range.start.line.saturating_add(1)),
            column: diagnostic.range.map(|range| range.start.character.saturating_add(1)),
            rule: diagnostic.rule,
            message: diagnostic.message,
            gates: is_error || warnings_gate && diagnostic.severity == "warning",
            severity: Some(diagnostic.severity),
        };
        Failure::diagnostic(finding, "", stage)
    });
    let explained = !output.stderr().any(|line| line.contains("could not be parsed"));
    Some(Observation { explained, ..Observation::of(failures, explained) })
}
