//! Its report: each line that the config lacks, with the reads that call for it.

use std::fmt;

use checkride_findings::{Context, Observation, Output, in_file};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::builtin::{BuiltinRun, to_json};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub undeclared: Vec<Addition>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Addition {
    /// The target's key in the config. `None` for a top-level entry.
    pub target: Option<String>,
    /// The entry's key. `None` for the target itself.
    pub entry: Option<String>,
    /// `dependsOn` or `reads`.
    pub key: String,
    pub values: Vec<String>,
    /// Whether the values join a list that is there.
    pub appends: bool,
    /// The first few.
    pub reads: Vec<Read>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Read {
    pub check: String,
    pub path: String,
    pub program: String,
}

impl Report {
    pub fn conclude(&self) -> BuiltinRun {
        let lines = String::from_iter(self.undeclared.iter().map(|it| format!("\n  {it}")));
        let complaint = (!lines.is_empty()).then(|| {
            format!(
                "check-undeclared: checks read files outside their declared scopes. \
                 `checkride fix` makes these edits to the config:{lines}"
            )
        });
        BuiltinRun::finished(to_json(self), complaint)
    }
}

impl fmt::Display for Addition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let target = self.target.iter().map(|it| format!("targets.{it}"));
        let place =
            Vec::from_iter(target.chain(self.entry.iter().map(|it| format!("checks.{it}"))));
        let values = Vec::from_iter(self.values.iter().map(|it| Value::from(&**it).to_string()));
        let (place, values, key) = (place.join("."), values.join(", "), &self.key);
        match self.appends {
            true => write!(f, "in {place}, add {values} to \"{key}\""),
            false => write!(f, "in {place}, set \"{key}\": [{values}]"),
        }
    }
}

pub(super) fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let report: Report = output.json().or_else(|| output.report())?;
    let findings = report.undeclared.iter().flat_map(|addition| {
        addition.reads.iter().map(move |Read { check, path, program }| {
            in_file(path, format!("{program} read it for {check}; {addition}"), cx)
        })
    });
    Some(Observation::of(findings, true))
}
