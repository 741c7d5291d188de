//! The built-in checks: those that run inside checkride, and those that borrow one process.

use std::path::{Path, PathBuf};

use checkride_model::{Builtin, Check, Files, Judgement, RawFiles, Wrapper};
use jsonc_parser::ParseOptions;
use serde::Serialize;
use serde_json::Value;

use crate::context::decode;
use crate::tools::{links, pack, schema, smoke, snippets, unclaimed};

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
        Builtin::Links { exclude, allowlist } => links::run::run(files, exclude, allowlist),
        Builtin::Unclaimed { report, count } => unclaimed::run::run(report, *count),
        Builtin::Undeclared => unreachable!("it needs the other checks' traces"),
        Builtin::Schema { rules, schemas, is_confined } => {
            schema::run::run(files, rules, schemas, *is_confined)
        }
    }
}

/// A file to write before a wrapped process starts.
pub struct Scratch {
    /// Absolute.
    pub path: PathBuf,
    pub text: String,
}

/// What to write before the check's process starts; nothing unless it has a [`Wrapper`]. It reads
/// the disk, since earlier waves may have built what it needs. `Err` stands in for the run.
pub fn prepare(check: &Check, repo_root: &Path) -> Result<Vec<Scratch>, BuiltinRun> {
    let root = check.root.under(repo_root);
    let scratch = match check.command().and_then(|command| command.wrapper) {
        None => Ok(Vec::new()),
        Some(Wrapper::Pack) => read_json(&root, "package.json").map(|_| Vec::new()),
        Some(Wrapper::Smoke) => smoke::run::prepare(&root),
        Some(mode @ (Wrapper::Snippets | Wrapper::SnippetsDist)) => {
            snippets::run::prepare(&root, mode)
        }
    };
    scratch.map_err(|cause| BuiltinRun::cannot_start(&check.slot, &cause))
}

/// For a check with a [`Wrapper`]: the verdict and output that replace its process's own.
pub fn conclude(
    check: &Check,
    exit_code: i32,
    raw: &RawFiles,
    repo_root: &Path,
) -> Option<BuiltinRun> {
    let root = check.root.under(repo_root);
    let run = match check.command()?.wrapper? {
        Wrapper::Pack => pack::run::conclude(&root, exit_code, raw),
        Wrapper::Smoke => smoke::run::conclude(exit_code, raw),
        mode => snippets::run::conclude(&root, mode, exit_code, raw),
    };
    let mut run = run.unwrap_or_else(|cause| {
        let mut run = BuiltinRun::cannot_start(&check.slot, &cause);
        run.stderr.extend([&raw.stdout, &raw.stderr].map(text_of).concat().into_bytes());
        run
    });
    run.judgement.repeatable &= run.judgement.ok;
    Some(run)
}

pub(crate) fn read_text(root: &Path, name: &str) -> Result<String, String> {
    let text = std::fs::read(root.join(name)).and_then(|bytes| decode(&bytes));
    text.map_err(|error| format!("cannot read {name}: {error}"))
}

pub(crate) fn read_json(root: &Path, name: &str) -> Result<Value, String> {
    jsonc_parser::parse_to_serde_value(&read_text(root, name)?, &ParseOptions::default())
        .map_err(|error| format!("cannot parse {name}: {error}"))
}

/// A captured stream, for people to read.
pub(crate) fn text_of(stream: &Option<PathBuf>) -> String {
    match stream.as_ref().map(std::fs::read) {
        None => String::new(),
        Some(Ok(bytes)) => String::from_utf8_lossy(&bytes).into_owned(),
        Some(Err(error)) => format!("cannot read the tool's output: {error}\n"),
    }
}

impl BuiltinRun {
    /// It reached a verdict, which is red if it has a complaint.
    pub(crate) fn finished(report: String, complaint: Option<String>) -> Self {
        let ok = complaint.is_none();
        Self {
            judgement: Judgement { ok, exit_code: i32::from(!ok), reason: None, repeatable: true },
            stdout: report.into_bytes(),
            stderr: complaint.map(|line| line + "\n").unwrap_or_default().into_bytes(),
            probes: Vec::new(),
        }
    }

    /// The repo lacks something that the check needs.
    pub(crate) fn cannot_start(slot: &str, cause: &str) -> Self {
        let mut run = Self::unfinished(slot, cause);
        run.judgement.exit_code = 1;
        run
    }

    /// It reached no verdict.
    pub fn unfinished(slot: &str, cause: &str) -> Self {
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

pub(crate) fn to_json(report: &impl Serialize) -> String {
    serde_json::to_string_pretty(report).expect("a report has only string keys") + "\n"
}
