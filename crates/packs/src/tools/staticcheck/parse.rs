//! staticcheck's JSON lines.

use crate::tools::go::linters::{Position, unless_unbuilt};
use checkride_findings::{Context, Observation, Output};
use checkride_model::Finding;
use serde::Deserialize;

#[derive(Deserialize)]
struct Problem {
    code: String,
    severity: Option<String>,
    #[serde(default)]
    location: Position,
    #[serde(default)]
    message: String,
}

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let read = |line: String| {
        let Problem { code, severity, location, message } = serde_json::from_str(&line).ok()?;
        let gates = severity.as_deref() != Some("ignored");
        Some(Finding { rule: code, message, severity, gates, ..location.finding(cx) })
    };
    let findings: Vec<_> = output.stdout().map(read).collect::<Option<_>>()?;
    let complained = output.stderr().any(|line| !line.starts_with("warning: "));
    (!findings.is_empty() || !complained).then(|| unless_unbuilt(findings, "compile"))
}
