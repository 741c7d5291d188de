//! What the reports of Go's linters share.

use checkride_findings::{Context, Failure, Observation, Stage, at_position};
use checkride_model::Finding;
use serde::Deserialize;

/// A line or column of 0 is unknown.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Position {
    #[serde(alias = "Filename")]
    file: String,
    #[serde(alias = "Line")]
    line: u32,
    #[serde(alias = "Column")]
    column: u32,
}

impl Position {
    pub fn finding(self, cx: &Context<'_>) -> Finding {
        at_position(&self.file, self.line, self.column, cx)
    }
}

/// A compile error, which has the rule `unbuilt`, hides the findings of its package and others.
pub(crate) fn unless_unbuilt(findings: Vec<Finding>, unbuilt: &str) -> Observation {
    let complete = findings.iter().all(|finding| finding.rule != unbuilt);
    let failures = findings.into_iter().map(|finding| {
        let stage = if finding.rule == unbuilt { Stage::Types } else { Stage::Lints };
        Failure::diagnostic(finding, "", stage)
    });
    Observation::of(failures, complete)
}
