//! publint's text.

use crate::tools::pack::in_manifest;
use checkride_findings::{Context, Observation, Output, pattern};
use checkride_model::Finding;

/// Numbered lines under `Errors:`, `Warnings:` and `Suggestions:`.
pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let mut lines = output.stdout();
    lines.find(|line| line.starts_with("Linting..."))?;
    let (mut findings, mut level) = (Vec::new(), String::new());
    for line in lines {
        if let Some(found) = pattern!(r"^\d+\. (.*)").captures(&line) {
            let (gates, severity) = (level == "error", Some(level.clone()));
            findings.push(Finding { gates, severity, ..in_manifest("", &found[1], cx) });
        } else if let Some(heading) = line.strip_suffix("s:") {
            level = heading.to_lowercase();
        }
    }
    Some(Observation::of(findings, true))
}
