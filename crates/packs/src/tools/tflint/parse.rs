//! tflint's JSON report.

use std::path::Path;

use crate::tools::terraform::parse::{Range, at};
use checkride_findings::{Context, Observation, Output};
use checkride_model::Finding;
use serde::Deserialize;

#[derive(Deserialize)]
struct Lint {
    issues: Vec<Issue>,
    errors: Vec<LintError>,
}

#[derive(Deserialize)]
struct Issue {
    rule: Rule,
    #[serde(default)]
    message: String,
    range: Option<Range>,
}

#[derive(Deserialize)]
struct Rule {
    name: String,
    severity: String,
}

#[derive(Deserialize)]
struct LintError {
    #[serde(default)]
    message: String,
    range: Option<Range>,
}

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let Lint { issues, errors } = output.json()?;
    let rank = |level: &str| match level {
        "notice" | "info" => 0,
        "warning" => 1,
        _ => 2,
    };
    let is_direct = !cx.is_wrapped(&["tflint"]);
    let least = cx.flag_value("--minimum-failure-severity").filter(|_| is_direct).map_or(0, rank);
    let is_forced = is_direct && cx.has_flag("--force");
    let complete = errors.is_empty();
    let issues = issues.into_iter().map(|Issue { rule, message, range }| Finding {
        gates: !is_forced && rank(&rule.severity) >= least,
        rule: rule.name,
        message,
        severity: Some(rule.severity),
        ..at(range.map(|range| anchored(range, cx)), cx)
    });
    let errors = errors.into_iter().map(|LintError { message, range }| {
        let lines = message.lines().filter(|line| !line.is_empty()).take(2);
        Finding { message: lines.collect::<Vec<_>>().join(": "), ..at(range, cx) }
    });
    Some(Observation::of(issues.chain(errors), complete))
}

/// Where its directory is reached through a link, tflint climbs to `/` and spells out the real path.
fn anchored(mut range: Range, cx: &Context<'_>) -> Range {
    let absolute = format!("/{}", range.filename.trim_start_matches("../"));
    if range.filename.starts_with("../") && Path::new(&absolute).starts_with(cx.repo_root) {
        range.filename = absolute;
    }
    range
}
