//! What fails a check, as lines: its findings, or under a baseline its new keys.

use std::path::Path;

use checkride_findings::Tail;
use checkride_model::summary::Entry;
use checkride_model::{CheckReport, Finding, NewKey};

use crate::text::short;

/// How many of one key's findings are placed.
const PLACES_SHOWN: usize = 5;

/// All that can be said of a red check that printed nothing.
pub fn silent_exit(entry: &Entry) -> String {
    format!("exited {} with no captured output", entry.exit_code.unwrap_or(-1))
}

/// Whether the file holds nothing but the check's reason, which a refusal or a timeout writes there.
pub fn only_repeats(file: &Path, entry: &Entry) -> bool {
    let is_all = |reason: &String| Tail::of(file, 2).lines == [reason.as_str()];
    entry.reason.as_ref().is_some_and(is_all)
}

/// The first `limit` findings that can fail the check, a line each, and how many more there are.
pub fn gating(check: &CheckReport, limit: usize) -> (Vec<String>, usize) {
    let mut gating = check.findings.iter().filter(|finding| finding.gates);
    (gating.by_ref().take(limit).map(finding_line).collect(), gating.count())
}

/// `path:line:col  message  [rule]`, less the parts that the tool did not give.
pub fn finding_line(finding: &Finding) -> String {
    let mut place = short(&finding.file);
    if !place.is_empty() {
        for number in [finding.line, finding.column].into_iter().map_while(|number| number) {
            place += &format!(":{number}");
        }
    }
    let message = short(finding.message.trim().lines().next().unwrap_or_default());
    let rule = match finding.rule.as_str() {
        "" => String::new(),
        rule => format!("[{}]", short(rule)),
    };
    let parts: Vec<_> =
        [place, message, rule].into_iter().filter(|part| !part.is_empty()).collect();
    parts.join("  ")
}

const PAST_THE_CAP: &str = " — a new use, past the tool's cap on repeats. Fix it, or raise the cap for the tool to judge it";

/// A new key, with its counts if some of its findings are grandfathered.
pub struct Item {
    pub key: String,
    /// Where its findings are. Empty if `printed` says.
    pub places: String,
    /// Its findings as tsc printed them, since its keys leave out which name or type is meant.
    pub printed: Vec<String>,
}

/// The first `limit` new keys, and how many more there are.
pub fn new_keys(check: &CheckReport, limit: usize) -> (Vec<Item>, usize) {
    let keys = check.masking.as_ref().map_or(&[][..], |masking| &masking.new);
    let items = keys.iter().take(limit).map(|new| item(check, new)).collect();
    (items, keys.len().saturating_sub(limit))
}

fn item(check: &CheckReport, new: &NewKey) -> Item {
    let mut key = short(&new.key);
    if new.grandfathered > 0 {
        key += &format!(" ({} found, {} grandfathered)", new.found, new.grandfathered);
    }
    let findings = new.findings.iter().take(PLACES_SHOWN).map(|at| &check.findings[*at]);
    let more = (new.findings.len() > PLACES_SHOWN).then(|| "…".to_owned());
    if check.masking.as_ref().is_some_and(|it| it.elides_messages) {
        let printed = findings.map(in_full).chain(more).collect();
        return Item { key, places: String::new(), printed };
    }
    let lines: Vec<_> = findings.filter_map(|it| it.line).map(|line| line.to_string()).collect();
    let places = match lines.len() {
        0 if new.findings.is_empty() => PAST_THE_CAP.to_owned(),
        0 => String::new(),
        1 => format!(" — line {}", lines[0]),
        _ => format!(" — lines {}", Vec::from_iter(lines.into_iter().chain(more)).join(", ")),
    };
    Item { key, places, printed: Vec::new() }
}

fn in_full(Finding { file, line, column, rule, message, severity, .. }: &Finding) -> String {
    let (line, column) = (line.unwrap_or(1), column.unwrap_or(1));
    let level = severity.as_deref().unwrap_or("error");
    short(&format!("{file}({line},{column}): {level} {rule}: {message}"))
}
