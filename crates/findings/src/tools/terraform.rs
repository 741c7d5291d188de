//! The JSON reports of tflint, `terraform validate` and `trivy config`.

use std::path::Path;

use checkride_model::Finding;
use serde::Deserialize;

use super::at_position;
use crate::output::Output;
use crate::{Context, Observation};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Range {
    filename: String,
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

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Scan {
    schema_version: u32,
    #[serde(default)]
    results: Vec<Scanned>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Scanned {
    target: String,
    #[serde(default)]
    misconfigurations: Vec<Misconfiguration>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Misconfiguration {
    #[serde(rename = "ID")]
    id: String,
    message: String,
    severity: Option<String>,
    status: String,
    cause_metadata: Cause,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Cause {
    start_line: Option<u32>,
}

pub fn parse_tflint(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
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

pub fn parse_validate(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let Validation { diagnostics } = output.json()?;
    let findings = diagnostics.into_iter().map(|it| Finding {
        message: if it.detail.is_empty() { it.summary } else { it.summary + ": " + &it.detail },
        gates: it.severity == "error",
        severity: Some(it.severity),
        ..at(it.range, cx)
    });
    Some(Observation::of(findings, true))
}

pub fn parse_trivy(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let scan = output.json::<Scan>().filter(|scan| scan.schema_version == 2)?;
    let findings = scan.results.into_iter().flat_map(|Scanned { target, misconfigurations }| {
        let failed = misconfigurations.into_iter().filter(|it| it.status == "FAIL");
        failed.map(move |it| Finding {
            file: cx.file(&target),
            line: it.cause_metadata.start_line,
            column: None,
            rule: it.id,
            message: it.message,
            severity: it.severity,
            gates: true,
        })
    });
    let explained = !output.stderr().any(|line| line.contains("Error parsing file"));
    Some(Observation { explained, ..Observation::of(findings, explained) })
}

/// Where its directory is reached through a link, tflint climbs to `/` and spells out the real path.
fn anchored(mut range: Range, cx: &Context<'_>) -> Range {
    let absolute = format!("/{}", range.filename.trim_start_matches("../"));
    if range.filename.starts_with("../") && Path::new(&absolute).starts_with(cx.repo_root) {
        range.filename = absolute;
    }
    range
}

fn at(range: Option<Range>, cx: &Context<'_>) -> Finding {
    let Range { filename, start } = range.unwrap_or_default();
    at_position(&filename, start.line, start.column, cx)
}
