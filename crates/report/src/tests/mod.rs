//! Checks and raw files for the tests to report on.

mod digest;
mod stderr;

use std::path::{Path, PathBuf};

use checkride_model::summary::{Entry, Origin};
use checkride_model::{CheckReport, Finding};

fn green(name: &str) -> CheckReport {
    let entry = Entry {
        name: name.to_owned(),
        adapter: Some("tool".to_owned()),
        description: "Does a job".to_owned(),
        ok: true,
        exit_code: Some(0),
        duration_ms: 12,
        origin: Some(Origin::Config),
        ..Entry::default()
    };
    CheckReport { entry, ..CheckReport::default() }
}

fn red(name: &str) -> CheckReport {
    let mut check = green(name);
    check.entry.ok = false;
    check.entry.exit_code = Some(3);
    check
}

fn skipped(name: &str) -> CheckReport {
    let mut check = green(name);
    check.entry.skipped = true;
    check.entry.reason = Some("no files matched".to_owned());
    check
}

/// `count` findings that gate, after one that does not.
fn findings(count: u32) -> Vec<Finding> {
    let finding = |line| Finding {
        file: "src/a.rs".to_owned(),
        line: Some(line),
        column: Some(7),
        rule: "E1".to_owned(),
        message: "it is wrong\nand here is why".to_owned(),
        severity: None,
        gates: line > 0,
    };
    (0..=count).map(finding).collect()
}

fn raw_file(dir: &Path, name: &str, bytes: impl AsRef<[u8]>) -> Option<PathBuf> {
    std::fs::write(dir.join(name), bytes).unwrap();
    Some(dir.join(name))
}

fn numbered_lines(count: usize) -> String {
    (1..=count).map(|number| format!("line {number}\r\n  \n")).collect()
}
