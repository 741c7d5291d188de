//! What the checks of a published package print. A finding is laid at its `package.json`.

use checkride_findings::{Context, Observation, Output, in_file, pattern};
use checkride_model::Finding;
use serde_json::Value;

/// The lines that `pack` and `smoke` print.
pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let report: Value = output.json()?;
    let read = |line: String| {
        Some(in_manifest("", &pattern!(r"^check-\w+: (.*)").captures(&line)?[1], cx))
    };
    Some(Observation::of(output.stderr().filter_map(read), report.get("error").is_none()))
}

pub fn in_manifest(rule: &str, message: &str, cx: &Context<'_>) -> Finding {
    Finding { rule: rule.to_owned(), ..in_file("package.json", message, cx) }
}
