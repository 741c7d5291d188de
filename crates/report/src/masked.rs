//! The findings that fail a check under a baseline.

use checkride_model::{CheckReport, Finding, NewKey};

use crate::text::short;

/// How many of one key's findings are placed.
const PLACES_SHOWN: usize = 5;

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
        key += &format!(" ({} found, {} grandfathered)", new.findings.len(), new.grandfathered);
    }
    let findings = new.findings.iter().take(PLACES_SHOWN).map(|at| &check.findings[*at]);
    let more = (new.findings.len() > PLACES_SHOWN).then(|| "…".to_owned());
    if check.entry.adapter.as_deref() == Some("tsc") {
        let printed = findings.map(as_tsc_prints).chain(more).collect();
        return Item { key, places: String::new(), printed };
    }
    let lines: Vec<_> = findings.filter_map(|it| it.line).map(|line| line.to_string()).collect();
    let places = match lines.len() {
        0 => String::new(),
        1 => format!(" — line {}", lines[0]),
        _ => format!(" — lines {}", Vec::from_iter(lines.into_iter().chain(more)).join(", ")),
    };
    Item { key, places, printed: Vec::new() }
}

fn as_tsc_prints(Finding { file, line, column, rule, message, severity, .. }: &Finding) -> String {
    let (line, column) = (line.unwrap_or(1), column.unwrap_or(1));
    let level = severity.as_deref().unwrap_or("error");
    short(&format!("{file}({line},{column}): {level} {rule}: {message}"))
}
