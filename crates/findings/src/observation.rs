//! What one run of a tool showed: its failures, and what it really checked.

use std::collections::HashMap;

use checkride_model::{Digest, Finding};
use serde::{Deserialize, Serialize};

use crate::wording::Wording;

/// The default is a run that checked nothing, such as a skipped check's.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Observation {
    pub failures: Vec<Failure>,
    /// Whether the tool reached its end.
    pub complete: bool,
    /// Whether `failures` accounts for all that the tool complained of.
    pub explained: bool,
    pub coverage: Coverage,
}

impl Observation {
    /// A command taken as one test. `failure` is why it failed, a summary line first, and a
    /// digest of all its output.
    pub fn of_command(name: &str, failure: Option<(&str, Digest)>) -> Self {
        let as_test = |(why, output): (&str, Digest)| Failure {
            detail: why.to_owned(),
            ..Failure::test("", name, Finding::default(), &format!("{why}\n{output}"), "")
        };
        let mut seen = Self::of(failure.map(as_test), true);
        seen.coverage.record("", name, failure.map_or(Status::Passed, |_| Status::Failed));
        seen
    }

    /// The run of a tool that checks everything whenever it reaches its end.
    pub fn of(failures: impl IntoIterator<Item: Into<Failure>>, complete: bool) -> Self {
        Self {
            failures: failures.into_iter().map(Into::into).collect(),
            complete,
            explained: true,
            coverage: Coverage { rest: Extent::whole_if(complete), ..Coverage::default() },
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// For a test, `rule` is its name.
    #[serde(flatten)]
    pub finding: Finding,
    pub is_error: bool,
    /// The tool's full text.
    pub detail: String,
    /// What tells it from others with the same message: a span's label, or why a test failed.
    pub reason: String,
    /// What the tool checks in one go: a crate, a package, a file. Empty for the whole project.
    pub unit: String,
    pub kind: Kind,
    /// How bad it is, where the tool says so outside its message. Higher is worse.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sizes: Vec<i64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Diagnostic {
        stage: Stage,
        /// Where a unit is built more than once: the builds that may have reported it.
        builds: Vec<String>,
    },
    Test,
}

/// How far a tool must get to report a diagnostic. An error can hide those of later stages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Syntax,
    Names,
    Types,
    Borrows,
    /// Checks that wait, as lints do, for a unit without errors. Their errors stop the lints.
    Late,
    Lints,
}

impl Failure {
    pub fn diagnostic(finding: Finding, unit: impl Into<String>, stage: Stage) -> Self {
        let mut failure = Self {
            is_error: finding.gates,
            finding,
            detail: String::new(),
            reason: String::new(),
            unit: unit.into(),
            kind: Kind::Diagnostic { stage, builds: Vec::new() },
            sizes: Vec::new(),
        };
        failure.detail = failure.headline(&failure.finding.message);
        failure
    }

    /// A failed test. `place` is where it failed; the first line of `reason` is its message.
    pub fn test(unit: &str, name: &str, place: Finding, reason: &str, text: &str) -> Self {
        let message = reason.lines().next().unwrap_or("failed").trim().to_owned();
        let severity = Some("failed".to_owned());
        Self {
            finding: Finding { rule: name.to_owned(), message, severity, gates: true, ..place },
            is_error: true,
            detail: format!("FAILED {name} ({unit})\n{}", text.trim_matches('\n')),
            reason: reason.to_owned(),
            unit: unit.to_owned(),
            kind: Kind::Test,
            sizes: Vec::new(),
        }
    }

    /// Its sizes, or else the measures in its message.
    pub(crate) fn measures(&self) -> Vec<i64> {
        match self.sizes.is_empty() {
            true => Wording::of(&self.finding.rule, &self.finding.message).measures,
            false => self.sizes.clone(),
        }
    }

    /// Its full text, less the middle of a long one. `rest` says where that can be read.
    pub fn abridged(&self, rest: &str) -> String {
        const END_LINES: usize = 40;
        let mut lines: Vec<&str> = self.detail.trim_end().lines().collect();
        let hidden = END_LINES..lines.len().saturating_sub(END_LINES);
        let marker = format!("[{} lines not shown: {rest}]", hidden.len());
        if hidden.len() > 1 {
            lines.splice(hidden, [marker.as_str()]);
        }
        lines.join("\n")
    }

    /// One line that names the failure and its place, ending with `message`.
    pub fn headline(&self, message: &str) -> String {
        let Finding { file, line, column, rule, severity, .. } = &self.finding;
        let mut words = match (&self.kind, severity.as_deref().unwrap_or("error")) {
            (Kind::Test, _) => rule.clone(),
            (_, level) if rule.is_empty() => level.to_owned(),
            (_, level) => format!("{level}[{rule}]"),
        };
        if !file.is_empty() {
            words = format!("{words} {file}");
            words.extend([line, column].into_iter().flatten().map(|number| format!(":{number}")));
        }
        format!("{words}  {message}")
    }

    /// Orders failures by where they are, whatever order the tool printed them in.
    pub fn position(&self) -> impl Ord {
        let Finding { file, line, column, rule, message, severity, .. } = &self.finding;
        (file, line, column, rule, message, severity, &self.unit)
    }
}

impl From<Finding> for Failure {
    fn from(finding: Finding) -> Self {
        Self::diagnostic(finding, "", Stage::Lints)
    }
}

/// The evidence that an absent failure was looked for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    pub units: HashMap<String, Extent>,
    /// The extent of every unit that `units` does not name.
    pub rest: Extent,
    /// By unit and name.
    pub tests: HashMap<(String, String), Tally>,
    /// `None` if no test ran.
    pub totals: Option<TestTotals>,
    /// Whether a failure that is not checked is dropped all the same, so that its return is new.
    /// This is for runs after which no better evidence will come.
    pub closes_unchecked: bool,
    /// For a tool that follows imports: the paths that it reads whatever is imported.
    pub roots: Option<Vec<String>>,
}

/// How much of a unit a run checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extent {
    /// Some or none of it: an absent failure proves nothing.
    #[default]
    Part,
    /// All of it, and each of its tests is named.
    Whole,
    /// It is no longer part of the project.
    Gone,
}

impl Extent {
    pub fn whole_if(whole: bool) -> Self {
        if whole { Self::Whole } else { Self::Part }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Passed,
    Failed,
    Skipped,
    NotRun,
}

/// The results of all the tests that share one name.
pub type Tally = Vec<Status>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestTotals {
    pub passed: usize,
    pub failed: usize,
    pub ignored: usize,
}

impl Coverage {
    pub fn record(&mut self, unit: &str, name: &str, status: Status) {
        self.tests.entry((unit.to_owned(), name.to_owned())).or_default().push(status);
        match status {
            Status::Passed => self.totals.get_or_insert_default().passed += 1,
            Status::Failed => self.totals.get_or_insert_default().failed += 1,
            Status::Skipped => self.totals.get_or_insert_default().ignored += 1,
            Status::NotRun => {}
        }
    }

    pub(crate) fn extent(&self, unit: &str) -> Extent {
        self.units.get(unit).copied().unwrap_or(self.rest)
    }

    pub(crate) fn tally(&self, test: &Failure) -> &[Status] {
        self.tests.get(&(test.unit.clone(), test.finding.rule.clone())).map_or(&[], Vec::as_slice)
    }
}
