//! JUnit XML: a suite for each target, and a case for each check.

use std::collections::BTreeMap;
use std::io::{self, Write};

use checkride_model::summary::Entry;

use crate::findings::finding_line;
use crate::record::{Detail, Record, Standing};
use crate::text::markup;

/// How many of a check's findings its failure lists.
const LISTED: usize = 200;
/// How much of its failed tests' text it holds.
const TEXT_BYTES: usize = 1 << 20;

#[derive(Default)]
struct Suite<'a> {
    cases: Vec<(&'a Entry, &'a Detail)>,
    tests: usize,
    failures: usize,
    errors: usize,
    skipped: usize,
    millis: u64,
}

pub fn junit(record: &Record, out: &mut dyn Write) -> io::Result<()> {
    let (mut suites, mut all) = (BTreeMap::<_, Suite>::new(), Suite::default());
    let cut_short = record.was_cut_short().then(|| Entry {
        name: "checkride".to_owned(),
        reason: Some(record.verdict()),
        exit_code: Some(-1),
        ..Entry::default()
    });
    let no_detail = Detail::default();
    for (entry, detail) in record.checks().chain(cut_short.iter().map(|it| (it, &no_detail))) {
        let name = entry.target.as_deref().unwrap_or("checkride");
        let suite = suites.entry(name).or_default();
        suite.cases.push((entry, detail));
        suite.count(entry);
        all.count(entry);
    }
    all.millis = record.summary.total_duration_ms;
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, r#"<testsuites name="checkride" {}>"#, all.totals())?;
    for (name, suite) in suites {
        writeln!(out, r#"  <testsuite name="{}" {}>"#, markup(name), suite.totals())?;
        for (entry, detail) in suite.cases {
            out.write_all(case(name, entry, detail).as_bytes())?;
        }
        writeln!(out, "  </testsuite>")?;
    }
    writeln!(out, "</testsuites>")
}

/// `start` has no white space.
pub(crate) fn is_ours(start: &str) -> bool {
    start.starts_with(r#"<?xmlversion="1.0"encoding="UTF-8"?><testsuitesname="checkride""#)
}

impl Suite<'_> {
    fn count(&mut self, entry: &Entry) {
        self.tests += 1;
        self.millis += entry.duration_ms;
        match outcome(entry) {
            Some("skipped") => self.skipped += 1,
            Some("error") => self.errors += 1,
            Some(_) => self.failures += 1,
            None => {}
        }
    }

    fn totals(&self) -> String {
        let Self { tests, failures, errors, skipped, millis, .. } = self;
        format!(
            r#"tests="{tests}" failures="{failures}" errors="{errors}" skipped="{skipped}" time="{}""#,
            seconds(*millis)
        )
    }
}

/// The element that says how it ended, unless it passed.
fn outcome(entry: &Entry) -> Option<&'static str> {
    match entry {
        Entry { skipped: true, .. } => Some("skipped"),
        Entry { ok: true, .. } => None,
        Entry { exit_code: Some(-1), .. } => Some("error"),
        _ => Some("failure"),
    }
}

fn case(suite: &str, entry: &Entry, detail: &Detail) -> String {
    let (suite, name, time) = (markup(suite), markup(&entry.name), seconds(entry.duration_ms));
    let mut inside = String::new();
    if entry.cached {
        inside += r#"<properties><property name="replayed" value="true"/></properties>"#;
    }
    if let Some(element) = outcome(entry) {
        let text = Vec::from_iter(failure_lines(detail).iter().map(|line| markup(line))).join("\n");
        let message = markup(&detail.cause(entry));
        inside += &format!("<{element} message=\"{message}\">{text}</{element}>");
    }
    format!(
        "    <testcase classname=\"{suite}\" name=\"{name}\" time=\"{time}\">{inside}</testcase>\n"
    )
}

/// A line for each failing finding, and then the failed tests in full.
fn failure_lines(detail: &Detail) -> Vec<String> {
    let mut lines: Vec<_> = detail.failing().take(LISTED).map(finding_line).collect();
    let more = detail.failing().count() - lines.len();
    lines.extend((more > 0).then(|| format!("… and {more} more")));
    let texts = detail.test_texts.iter().filter(|it| detail.findings[*it.0].0 == Standing::Failing);
    let mut room = TEXT_BYTES;
    for (_, text) in texts {
        lines.push(String::new());
        let Some(left) = room.checked_sub(text.len()) else {
            lines.push("The rest is in the check's raw output.".to_owned());
            break;
        };
        lines.extend(text.lines().map(str::to_owned));
        room = left;
    }
    lines.extend(detail.output.lines().map(str::to_owned));
    lines
}

fn seconds(millis: u64) -> String {
    format!("{}.{:03}", millis / 1000, millis % 1000)
}
