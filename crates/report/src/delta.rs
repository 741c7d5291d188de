//! `--delta`: a run in the few lines that say what changed in its failures.

use checkride_model::summary::{Delta, DeltaFailure, FailureChange, Summary};

use crate::text::{plain, short};

/// How many known failures get a line.
const KNOWN_LINES: usize = 5;
/// Once a section has printed this many lines of full text, the rest get a line each.
const SECTION_LINES: usize = 200;

/// `summary_path` is where the rest can be read.
pub fn delta(summary: &Summary, delta: &Delta, summary_path: &str) -> String {
    let mut text = format!("checkride: {}, {}\n", totals(summary), counts(delta));
    let sections = [
        (FailureChange::New, "NEW", delta.new, usize::MAX),
        (FailureChange::Changed, "CHANGED", delta.changed, usize::MAX),
        (FailureChange::Flaky, "FLAKY", delta.flaky, usize::MAX),
        (FailureChange::StillFailing, "STILL FAILING", delta.still_failing, KNOWN_LINES),
        (FailureChange::Fixed, "FIXED", delta.fixed, 0),
    ];
    for (change, title, count, limit) in sections.into_iter().filter(|(_, _, count, _)| *count > 0)
    {
        let failures = delta.failures.iter().filter(|failure| failure.change == change);
        let shown: Vec<_> = failures.take(limit).collect();
        text += &format!("\n{title} ({count})\n{}", section(&shown));
        if limit > 0 && count > shown.len() {
            text += &format!("  {} more: see {summary_path}\n", count - shown.len());
        }
    }
    text
}

fn totals(summary: &Summary) -> String {
    let failing = summary.checks.iter().filter(|entry| !entry.ok).count();
    match (failing, summary.checks_run) {
        (0, 0) => "no checks ran".to_owned(),
        (0, _) if !summary.ok => "interrupted".to_owned(),
        (0, ran) => format!("all {ran} check(s) passed"),
        (failing, ran) => format!("{failing} of {ran} check(s) failing"),
    }
}

fn counts(delta: &Delta) -> String {
    let mut text = match (delta.new, delta.fixed, delta.changed) {
        (0, 0, 0) => "nothing new".to_owned(),
        (new, fixed, _) => format!("{new} new, {fixed} fixed"),
    };
    let further = [
        (delta.changed, "changed"),
        (delta.flaky, "flaky"),
        (delta.unchecked, "not checked"),
        (delta.removed, "removed"),
    ];
    text.extend(
        further
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, words)| format!(", {count} {words}")),
    );
    text
}

fn section(failures: &[&DeltaFailure]) -> String {
    let mut lines = Vec::new();
    for failure in failures {
        let check = plain(&failure.check);
        match failure.detail.as_ref().filter(|_| lines.len() < SECTION_LINES) {
            Some(detail) => {
                lines.push(format!("  [{check}]"));
                lines.extend(
                    detail.lines().map(|line| format!("  {}", short(line)).trim_end().to_owned()),
                );
            }
            None => lines.push(format!("  [{check}] {}", short(&failure.headline))),
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}
