//! The JSON report of `trivy config`.

use checkride_findings::{Context, Observation, Output};
use checkride_model::Finding;
use serde::Deserialize;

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

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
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
