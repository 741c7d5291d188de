//! The built-in `unclaimed` check: project markers that no target covers.

use serde::Deserialize;

use super::in_file;
use crate::output::Output;
use crate::{Context, Observation};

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
