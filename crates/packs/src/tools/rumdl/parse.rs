//! `rumdl check --output-format json`.

use checkride_findings::{Context, Observation, Output};
use checkride_model::Finding;
use serde::Deserialize;

const LEVELS: [&str; 4] = ["info", "warning", "error", "never"];

#[derive(Deserialize)]
struct Issue {
    file: String,
    line: Option<u32>,
    column: Option<u32>,
    rule: String,
    #[serde(default)]
    message: String,
    severity: Option<String>,
}

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let issues: Vec<Issue> = output.json()?;
    let rank = |level: Option<&str>| LEVELS.iter().position(|known| Some(*known) == level);
    let least = rank(cx.flag_value("--fail-on").filter(|_| !cx.is_wrapped(&["rumdl"])));
    let findings =
        issues.into_iter().map(|Issue { file, line, column, rule, message, severity }| {
            let gates = rank(severity.as_deref()).or(rank(Some("error"))) >= least;
            Finding { file: cx.file(&file), line, column, rule, message, severity, gates }
        });
    Some(Observation::of(findings, true))
}
