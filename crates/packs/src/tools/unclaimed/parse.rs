//! The built-in `unclaimed` check: project markers that no target covers.

use checkride_findings::{Context, Observation, Output, in_file};
use serde::Deserialize;

#[derive(Deserialize)]
struct Report {
    unclaimed: Vec<Marker>,
}

#[derive(Deserialize)]
struct Marker {
    path: String,
    suggest: Target,
}

#[derive(Deserialize)]
struct Target {
    lang: String,
    root: String,
}

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let report: Report = output.json().or_else(|| output.report())?;
    let findings = report.unclaimed.into_iter().map(|Marker { path, suggest }| {
        in_file(&path, format!("no {} target covers `{}`", suggest.lang, suggest.root), cx)
    });
    Some(Observation::of(findings, true))
}
