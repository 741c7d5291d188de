//! `ruff check --output-format=json`.

use checkride_findings::{Context, Failure, Observation, Output, Stage};
use checkride_model::Finding;
use serde::Deserialize;

#[derive(Deserialize)]
struct Violation {
    filename: String,
    code: Option<String>,
    message: String,
    severity: Option<String>,
    location: Option<Location>,
    fix: Option<Fix>,
}

#[derive(Deserialize)]
struct Location {
    row: u32,
    column: u32,
}

#[derive(Deserialize)]
struct Fix {
    message: Option<String>,
}

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let violations: Vec<Violation> = output.json()?;
    let failures = violations.into_iter().map(|violation| {
        let file = cx.file(&violation.filename);
        let unreadable =
            matches!(violation.code.as_deref(), None | Some("invalid-syntax" | "E902"));
        let finding = Finding {
            file: file.clone(),
            line: violation.location.as_ref().map(|at| at.row),
            column: violation.location.map(|at| at.column),
            rule: violation.code.unwrap_or_default(),
            message: violation.message,
            severity: violation.severity,
            gates: true,
        };
        let stage = if unreadable { Stage::Syntax } else { Stage::Lints };
        let mut failure = Failure::diagnostic(finding, file, stage);
        if let Some(advice) = violation.fix.and_then(|fix| fix.message) {
            failure.detail += &format!("\n  help: {advice}");
        }
        failure
    });
    Some(Observation::of(failures, true))
}
