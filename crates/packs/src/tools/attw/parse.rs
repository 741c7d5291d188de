//! attw's JSON report.

use crate::tools::pack::in_manifest;
use checkride_findings::{Context, Observation, Output};
use serde_json::Value;

/// It lists the problems that a profile or its config ignores too, so the list proves nothing.
pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let report: Value = output.json()?;
    report.get("analysis")?;
    let problems = report["problems"].as_object().into_iter().flatten();
    let findings = problems.flat_map(|(kind, all)| {
        all.as_array().into_iter().flatten().map(move |problem| {
            let keys = ["entrypoint", "typesFileName", "fileName", "resolutionKind"];
            let words: Vec<_> = keys.iter().filter_map(|key| problem[key].as_str()).collect();
            in_manifest(kind, &words.join(" "), cx)
        })
    });
    Some(Observation::of(findings, false))
}
