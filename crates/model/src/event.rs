//! What a run tells its reporters.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::drawing::Drawing;
use crate::summary::Entry;
use crate::{Finding, Project};

#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// The names of the selected checks, those that will skip included, but no slot without a tool.
    Planned(&'a [&'a str]),
    /// The run's graph, if the request asks for it.
    Drawn(&'a Drawing),
    /// A check began to run. A replayed or skipped one only finishes.
    Started {
        name: &'a str,
        description: &'a str,
    },
    /// How to tell the progress of a command that has started.
    Gauged(&'a str, &'a Gauge),
    Finished(&'a CheckReport),
    /// A run of the whole gate has ended. The project has the repo's own commands, which it may not all cover.
    Covered(&'a Project),
    /// Part of the human report, which `--json` silences.
    Note(&'a str),
    /// A note that belongs below the verdict.
    Closing(&'a str),
    /// Shown under `--json` too.
    Warning(&'a str),
}

#[derive(Clone, Default)]
pub struct Gauge {
    /// Zero if it has not run before.
    pub last_took: Duration,
    /// For a check that is split. It may be called at any time, from any thread.
    pub units: Option<Arc<dyn Fn() -> UnitsDone + Send + Sync>>,
}

impl fmt::Debug for Gauge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gauge").field("last_took", &self.last_took).finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct UnitsDone {
    /// Some runners know it only at their end.
    pub total: Option<usize>,
    pub replayed: usize,
    /// Those that ran, whether or not they passed.
    pub ended: usize,
}

/// A finished check: its summary row, and what lies behind it.
#[derive(Clone, Debug, Default)]
pub struct CheckReport {
    pub entry: Entry,
    pub raw: RawFiles,
    /// What its parser read. Empty for a green check, unless the baseline was applied to it.
    pub findings: Vec<Finding>,
    /// All that its tool said of each failed test, by the finding's index.
    pub test_texts: BTreeMap<usize, String>,
    /// `None` if the baseline was not applied.
    pub masking: Option<Masking>,
}

impl CheckReport {
    /// Each by its file and its name.
    pub fn failed_tests(&self) -> BTreeSet<String> {
        let tests = self.test_texts.keys().filter_map(|at| self.findings.get(*at));
        tests.map(|test| format!("{} {}", test.file, test.rule).trim().to_owned()).collect()
    }
}

/// How a check's findings stand against the baseline.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Masking {
    /// For each of the report's findings, whether it is grandfathered.
    pub is_baselined: Vec<bool>,
    pub baselined: usize,
    /// The keys that fail the check, sorted.
    pub new: Vec<NewKey>,
    /// Whether those keys leave out so much that their findings must be shown too.
    pub elides_messages: bool,
}

/// A key with a finding that the baseline does not grandfather.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewKey {
    pub key: String,
    /// Those that may be the new ones, as indices into the report's findings.
    pub findings: Vec<usize>,
    /// How many have this key.
    pub found: usize,
    pub grandfathered: usize,
}

impl Masking {
    pub fn new_count(&self) -> usize {
        self.new.iter().map(NewKey::excess).sum()
    }
}

impl NewKey {
    pub fn excess(&self) -> usize {
        self.found - self.grandfathered
    }
}

/// Absolute paths of a check's raw output. A blank stream has no file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RawFiles {
    /// Whether it landed as JSON or as text.
    pub stdout: Option<PathBuf>,
    pub stderr: Option<PathBuf>,
    /// Those of the command's `reports` that exist.
    pub reports: Vec<PathBuf>,
}

impl RawFiles {
    pub fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.stdout.iter().chain(&self.stderr).chain(&self.reports)
    }
}

/// The verdict on a check that ran to its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Judgement {
    pub ok: bool,
    /// -1 if the tool reached no verdict.
    pub exit_code: i32,
    pub reason: Option<String>,
    /// Whether the same inputs would give it again: a pass, or a linter's or compiler's findings.
    pub repeatable: bool,
}
