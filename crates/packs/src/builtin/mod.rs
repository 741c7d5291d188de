//! The checks that run inside checkride.

pub(crate) mod links;
pub(crate) mod unclaimed;

use std::path::PathBuf;

use checkride_model::{Builtin, Files, Judgement};
use serde::Serialize;

#[derive(Clone, Debug)]
pub struct BuiltinRun {
    pub judgement: Judgement,
    /// The JSON report.
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// The paths that it looked for on disk, from the repo root, and whether each was there.
    pub probes: Vec<(PathBuf, bool)>,
}

pub fn run_builtin(builtin: &Builtin, files: &dyn Files) -> BuiltinRun {
    match builtin {
        Builtin::Links { exclude, allowlist } => links::run(files, exclude, allowlist),
        Builtin::Unclaimed { report, count } => unclaimed::run(report, *count),
    }
}

impl BuiltinRun {
    /// It reached a verdict, which is red if it has a complaint.
    fn finished(report: String, complaint: Option<String>) -> Self {
        let ok = complaint.is_none();
        Self {
            judgement: Judgement { ok, exit_code: i32::from(!ok), reason: None, repeatable: true },
            stdout: report.into_bytes(),
            stderr: complaint.map(|line| line + "\n").unwrap_or_default().into_bytes(),
            probes: Vec::new(),
        }
    }

    fn unfinished(slot: &str, cause: &str) -> Self {
        let reason = format!("check-{slot}: {cause}");
        Self {
            stdout: to_json(&serde_json::json!({ "ok": false, "error": cause })).into_bytes(),
            stderr: format!("{reason}\n").into_bytes(),
            judgement: Judgement {
                ok: false,
                exit_code: -1,
                reason: Some(reason),
                repeatable: false,
            },
            probes: Vec::new(),
        }
    }
}

fn to_json(report: &impl Serialize) -> String {
    serde_json::to_string_pretty(report).expect("a report has only string keys") + "\n"
}
