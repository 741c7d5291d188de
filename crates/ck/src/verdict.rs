//! The words of a comparison. Every byte here stays in an agent's context, so there are few.

use checkride_findings::delta::{Change, Confidence, HISTORY_RUNS, Known, Tier};

use crate::counted;
use crate::history::{Baseline, Totals};

/// How many known failures get a line.
const KNOWN_LINES: usize = 5;
/// How much of a message such a line holds.
const MESSAGE_CHARS: usize = 60;
/// Once a section has printed this many lines of full text, the rest get a line each.
const SECTION_LINES: usize = 200;

/// Writes a section's failures.
type Body = fn(&[&Known]) -> String;

pub fn first_run(baseline: &Baseline) -> String {
    format!("ck: baseline recorded ({}); the next run reports what changed\n", baseline.totals)
}

pub fn comparison(baseline: &Baseline) -> String {
    let ledger = &baseline.ledger;
    let count = |change| ledger.with(change).count();
    let mut text = match [Change::New, Change::Fixed, Change::Changed].map(count) {
        [0, 0, 0] => format!("ck: {}, nothing new", baseline.totals),
        [new, fixed, _] => format!("ck: {}, {new} new, {fixed} fixed", baseline.totals),
    };
    for (change, words) in [
        (Change::Changed, "changed"),
        (Change::Flaky, "flaky"),
        (Change::NotChecked, "not checked"),
        (Change::Skipped, "skipped"),
        (Change::Removed, "removed"),
    ] {
        text.extend((count(change) > 0).then(|| format!(", {} {words}", count(change))));
    }
    text.push('\n');
    let sections: [(_, _, Body); 5] = [
        (Change::New, "NEW", in_full),
        (Change::Changed, "CHANGED", in_full),
        (Change::Flaky, "FLAKY", flaky),
        (Change::Still, "STILL FAILING", in_brief),
        (Change::Fixed, "FIXED", |_| String::new()),
    ];
    for (change, title, body) in sections {
        let mut failures: Vec<&Known> = ledger.with(change).collect();
        failures.sort_by_key(|known| !known.failure.is_error);
        if !failures.is_empty() {
            text += &format!("\n{title} ({})\n{}", failures.len(), body(&failures));
        }
    }
    text
}

/// What `--verify` shows of the parse.
pub fn parsed(baseline: &Baseline) -> String {
    let mut text = format!("{}, exit {}\n", baseline.totals, baseline.exit);
    for known in baseline.ledger.failures.iter().filter(|known| known.is_failing()) {
        let Known { identity, failure, .. } = known;
        let tier = match identity.tier {
            Tier::Node => "node",
            Tier::Constructed => "constructed",
            Tier::Hash => "hash",
        };
        text += &format!("  {}\n", failure.headline(&failure.finding.message));
        text += &format!(
            "      id {}  {}  [{tier}{}]\n",
            identity.id(),
            identity.key,
            confidence_note(known)
        );
    }
    text
}

/// A failure's id, place and message, and how long it has failed.
pub fn line(known: &Known) -> String {
    let note = match (known.change, known.streak()) {
        (Change::NotChecked, _) => "not checked".to_owned(),
        (Change::Skipped, _) => "skipped".to_owned(),
        (_, 0) => "passed".to_owned(),
        (_, HISTORY_RUNS..) => format!("{HISTORY_RUNS}+ runs"),
        (_, runs) => counted(runs, "run"),
    };
    let message = known.failure.finding.message.lines().next().unwrap_or_default();
    let message = match message.char_indices().nth(MESSAGE_CHARS) {
        Some((end, _)) => format!("{}...", &message[..end]),
        None => message.to_owned(),
    };
    let headline = known.failure.headline(&message);
    format!("  {}  {headline}  ({note}{})\n", known.identity.id(), confidence_note(known))
}

fn confidence_note(known: &Known) -> &'static str {
    if known.identity.confidence == Confidence::Low { ", low confidence" } else { "" }
}

fn in_full(failures: &[&Known]) -> String {
    let (mut text, mut lines) = (String::new(), 0);
    let mut failures = failures.iter().peekable();
    while let Some(known) = failures.next_if(|_| lines < SECTION_LINES) {
        let detail = detail(known);
        text += &format!("{}{detail}", if lines == 0 { "" } else { "\n" });
        lines += detail.lines().count().max(1);
    }
    if failures.peek().is_some() {
        text.push('\n');
        text.extend(failures.map(|known| line(known)));
        text += "\n  detail: ck show <id>\n";
    }
    text
}

fn detail(known: &Known) -> String {
    let text = known.failure.abridged(&format!("ck show {}", known.identity.id()));
    let mut lines: Vec<&str> = text.lines().collect();
    lines.extend(match (known.identity.tier, known.identity.confidence) {
        (Tier::Hash, _) => Some("[hash identity, low confidence]"),
        (_, Confidence::Low) => Some("[low confidence]"),
        (_, Confidence::High) => None,
    });
    let indented = |line: &&str| format!("{}{line}\n", if line.is_empty() { "" } else { "  " });
    lines.iter().map(indented).collect()
}

/// A flaky test's text is printed the first time that it fails.
fn flaky(failures: &[&Known]) -> String {
    let (first, again): (Vec<&Known>, Vec<_>) = failures.iter().partition(|k| k.history == "F");
    in_full(&first) + &again.into_iter().map(line).collect::<String>()
}

fn in_brief(failures: &[&Known]) -> String {
    let mut text: String = failures.iter().take(KNOWN_LINES).map(|known| line(known)).collect();
    if failures.len() > KNOWN_LINES {
        text += &format!("  {} more: ck show all\n", failures.len() - KNOWN_LINES);
    }
    text + "\n  detail: ck show <id>\n"
}

impl std::fmt::Display for Totals {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(tests) = self.tests {
            write!(
                f,
                "{} passed, {} failed, {} ignored; ",
                tests.passed, tests.failed, tests.ignored
            )?;
        }
        write!(f, "{}, {}", counted(self.errors, "error"), counted(self.warnings, "warning"))
    }
}
