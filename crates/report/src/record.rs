//! A finished run as plain values. Every report for CI or a browser is drawn from this alone.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Instant;

use checkride_findings::{end_of, last_lines};
use checkride_model::drawing::Drawing;
use checkride_model::summary::{Entry, Summary};
use checkride_model::{CheckReport, Event, Finding};
use serde::{Deserialize, Serialize};

use crate::findings::silent_exit;
use crate::text::{plain, plain_lines};

const OUTPUT_LINES: usize = 200;
/// Code scanning and GitLab take no finding without a place, so one without a file stands here.
const CONFIG: &str = "checkride.config.json";
const CHECK_FAILED: &str = "checkride/check-failed";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub summary: Summary,
    /// By check. One with nothing to add to its row needs none.
    pub details: BTreeMap<String, Detail>,
    pub drawing: Drawing,
    /// The way from the top of the work tree to the checked directory. Empty if they are one.
    pub prefix: String,
    /// Whether it is of a push to the default branch, whose next job measures from this one.
    #[serde(default)]
    pub is_default_branch_push: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Detail {
    /// From the start of the run, if it really ran.
    pub started_ms: Option<u64>,
    pub findings: Vec<(Standing, Finding)>,
    /// The end of a red check's output, where no finding says why it is red.
    pub last_lines: String,
    /// More of that, for a report that has the room.
    #[serde(default)]
    pub output: String,
    /// All that its tool said of each failed test, by the finding's index.
    #[serde(default)]
    pub test_texts: BTreeMap<usize, String>,
}

/// What a finding does to its check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Failing,
    Advisory,
    Baselined,
}

/// One thing for a host to show.
pub(crate) struct Alert<'a> {
    pub entry: &'a Entry,
    pub rule: String,
    pub fails: bool,
    pub finding: Cow<'a, Finding>,
}

impl Alert<'_> {
    /// Never empty, and short enough that thousands fit an upload.
    pub fn words(&self) -> String {
        const CHARACTERS: usize = 4_000;
        let words = Some(self.finding.message.trim()).filter(|it| !it.is_empty());
        plain_lines(&String::from_iter(words.unwrap_or(&self.rule).chars().take(CHARACTERS)))
    }

    /// From the top of the work tree.
    pub fn file(&self, record: &Record) -> String {
        record.locate(if self.finding.file.is_empty() { CONFIG } else { &self.finding.file })
    }

    pub fn line(&self) -> Option<u32> {
        self.finding.line.filter(|line| *line > 0 && !self.finding.file.is_empty())
    }
}

/// Follows a run's events, and keeps what its summary lacks.
pub struct Recorder {
    began: Instant,
    details: BTreeMap<String, Detail>,
    drawing: Drawing,
}

impl Recorder {
    pub fn start() -> Self {
        Self { began: Instant::now(), details: BTreeMap::new(), drawing: Drawing::default() }
    }

    pub fn event(&mut self, event: Event<'_>) {
        match event {
            Event::Drawn(drawing) => self.drawing = drawing.clone(),
            Event::Started { name, .. } => {
                let started_ms = self.began.elapsed().as_millis().try_into().ok();
                self.details.entry(name.to_owned()).or_default().started_ms = started_ms;
            }
            Event::Finished(check) => {
                let detail = self.details.entry(check.entry.name.clone()).or_default();
                *detail = Detail { started_ms: detail.started_ms, ..Detail::of(check) };
            }
            _ => {}
        }
    }

    pub fn finish(mut self, summary: Summary, prefix: String) -> Record {
        // The run's own clock starts after any wait for the output directory.
        let elapsed = u64::try_from(self.began.elapsed().as_millis()).unwrap_or(u64::MAX);
        let starts = self.details.values().filter_map(|detail| detail.started_ms);
        let waited = starts.fold(elapsed.saturating_sub(summary.total_duration_ms), u64::min);
        for started_ms in self.details.values_mut().filter_map(|it| it.started_ms.as_mut()) {
            *started_ms -= waited;
        }
        Record {
            summary,
            details: self.details,
            drawing: self.drawing,
            prefix,
            is_default_branch_push: false,
        }
    }
}

impl Detail {
    pub fn of(check: &CheckReport) -> Self {
        let mut masked = check.masking.iter().flat_map(|masking| &masking.is_baselined);
        let standing = |finding: &Finding| match masked.next() {
            Some(true) => Standing::Baselined,
            _ if finding.gates && !check.entry.ok => Standing::Failing,
            _ => Standing::Advisory,
        };
        let findings = check.findings.iter().map(standing).zip(check.findings.clone()).collect();
        let mut detail = Self { findings, test_texts: check.test_texts.clone(), ..Self::default() };
        if !check.entry.ok && detail.failing().next().is_none() {
            detail.last_lines = last_lines(&check.raw);
            detail.output = end_of(&check.raw, OUTPUT_LINES);
        }
        detail
    }

    pub(crate) fn failing(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|it| it.0 == Standing::Failing).map(|it| &it.1)
    }

    /// Whether it is red for a cause that its findings do not show.
    pub(crate) fn is_unexplained(&self, entry: &Entry) -> bool {
        !entry.ok && (entry.reason.is_some() || self.failing().next().is_none())
    }

    /// What a host should alert on, each with its rule's id: all that the baseline does not
    /// grandfather, and the check itself if that is unexplained.
    pub(crate) fn alerts<'a>(&'a self, entry: &'a Entry) -> impl Iterator<Item = Alert<'a>> {
        let tool = entry.adapter.as_deref().unwrap_or(&entry.name);
        let whole = self.is_unexplained(entry).then(|| {
            let message = format!("{} failed: {}", plain(&entry.name), self.account(entry));
            let finding = Cow::Owned(Finding { message, ..Finding::default() });
            Alert { entry, rule: CHECK_FAILED.to_owned(), fails: true, finding }
        });
        let findings = self.findings.iter().filter(|it| it.0 != Standing::Baselined);
        whole.into_iter().chain(findings.map(move |(standing, finding)| Alert {
            entry,
            rule: match &*finding.rule {
                "" => plain(tool),
                rule => plain(&format!("{tool}/{rule}")),
            },
            fails: *standing == Standing::Failing,
            finding: Cow::Borrowed(finding),
        }))
    }

    /// Why a red check is red, in one line.
    pub(crate) fn cause(&self, entry: &Entry) -> String {
        match (&entry.reason, self.failing().count()) {
            (Some(reason), _) => plain(reason),
            (None, 0) if self.last_lines.is_empty() => silent_exit(entry),
            (None, 0) => format!("exited {}", entry.exit_code.unwrap_or(-1)),
            (None, count) => format!("{count} finding(s)"),
        }
    }

    /// The cause, then the end of the output.
    pub(crate) fn account(&self, entry: &Entry) -> String {
        let cause = self.cause(entry);
        let output = self.last_lines.lines().map(plain).filter(|line| *line != cause);
        output.fold(cause.clone(), |text, line| text + "\n" + &line)
    }
}

impl Record {
    /// In the summary's order.
    pub(crate) fn checks(&self) -> impl Iterator<Item = (&Entry, &Detail)> {
        static NONE: Detail = Detail {
            started_ms: None,
            findings: Vec::new(),
            last_lines: String::new(),
            output: String::new(),
            test_texts: BTreeMap::new(),
        };
        self.summary.checks.iter().map(|it| (it, self.details.get(&it.name).unwrap_or(&NONE)))
    }

    /// A finding's file, from the top of the work tree.
    pub(crate) fn locate(&self, file: &str) -> String {
        match &*self.prefix {
            prefix if prefix.is_empty() || file.starts_with('/') => file.to_owned(),
            prefix => format!("{prefix}/{file}"),
        }
    }

    /// Whether it is red though no check is.
    pub(crate) fn was_cut_short(&self) -> bool {
        !self.summary.ok && self.summary.checks.iter().all(|entry| entry.ok)
    }

    pub(crate) fn verdict(&self) -> String {
        let failed = self.summary.checks.iter().filter(|entry| !entry.ok).count();
        match (failed, self.summary.checks_run) {
            _ if self.was_cut_short() => "The run was cut short, so it has no verdict".to_owned(),
            (_, 0) => "No check ran, so nothing was verified".to_owned(),
            (0, 1) => "1 check passed".to_owned(),
            (0, ran) => format!("All {ran} checks passed"),
            (_, 1) => "1 check failed".to_owned(),
            (failed, ran) => format!("{failed} of {ran} checks failed"),
        }
    }
}
