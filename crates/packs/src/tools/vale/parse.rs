//! `vale --output=JSON`: alerts by file. Its own errors come as one flat object, which is not read.

use std::collections::BTreeMap;

use checkride_findings::{Context, Observation, Output};
use checkride_model::Finding;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Alert {
    check: String,
    #[serde(default)]
    message: String,
    severity: String,
    line: Option<u32>,
    #[serde(default)]
    span: Vec<u32>,
}

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let files: BTreeMap<String, Vec<Alert>> = output.json()?;
    let findings = files.into_iter().flat_map(|(file, alerts)| {
        alerts.into_iter().map(move |alert| Finding {
            file: cx.file(&file),
            line: alert.line,
            column: alert.span.first().copied(),
            rule: alert.check,
            message: alert.message,
            gates: alert.severity == "error",
            severity: Some(alert.severity),
        })
    });
    Some(Observation::of(findings, true))
}
