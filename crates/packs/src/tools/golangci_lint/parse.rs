//! golangci-lint's JSON report.

use crate::tools::go::linters::{Position, unless_unbuilt};
use checkride_findings::{Context, Observation, Output};
use checkride_model::Finding;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Report {
    #[serde(deserialize_with = "Option::deserialize")]
    issues: Option<Vec<Issue>>,
    #[serde(default)]
    report: Run,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Run {
    error: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Issue {
    from_linter: String,
    #[serde(default)]
    text: String,
    #[serde(default)]
    severity: String,
    pos: Position,
}

/// A package that does not compile is reported as `typecheck`, and then nothing else is.
pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let Report { issues, report } = output.json()?;
    let findings = issues.into_iter().flatten().map(|issue| Finding {
        rule: issue.from_linter,
        message: issue.text,
        severity: Some(issue.severity).filter(|word| !word.is_empty()),
        ..issue.pos.finding(cx)
    });
    let seen = unless_unbuilt(findings.collect(), "typecheck");
    let explained = report.error.is_empty();
    Some(Observation { explained, ..Observation::of(seen.failures, seen.complete && explained) })
}
