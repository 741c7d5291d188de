//! `ast-grep scan --json`, whose lines and columns count from 0.

use checkride_findings::{Context, Observation, Output};
use checkride_model::Finding;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Match {
    file: String,
    rule_id: String,
    /// Empty for a rule without one.
    #[serde(default)]
    message: String,
    severity: Option<String>,
    range: Option<Range>,
}

#[derive(Deserialize)]
struct Range {
    start: Position,
}

#[derive(Deserialize)]
struct Position {
    line: u32,
    column: u32,
}

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let matches: Vec<Match> = output.json()?;
    let words = || cx.argv.iter().filter_map(|word| word.to_str());
    let all_gate = words().any(|word| word == "--error") || cx.is_wrapped(&["ast-grep", "sg"]);
    let raised =
        || words().filter_map(|word| word.strip_prefix("--error=")).flat_map(|it| it.split(','));
    let findings = matches.into_iter().map(|Match { file, rule_id, message, severity, range }| {
        let is_mild = matches!(severity.as_deref(), Some("warning" | "info" | "hint"));
        Finding {
            file: cx.file(&file),
            line: range.as_ref().map(|range| range.start.line.saturating_add(1)),
            column: range.as_ref().map(|range| range.start.column.saturating_add(1)),
            gates: all_gate || !is_mild || raised().any(|id| id == rule_id),
            rule: rule_id,
            message,
            severity,
        }
    });
    Some(Observation::of(findings, true))
}
