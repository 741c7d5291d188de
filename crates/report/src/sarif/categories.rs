//! Which checks share a SARIF run.
//!
//! An upload closes each alert of a category that it lacks, and leaves other categories alone. So a
//! category is written only if all its checks reached a verdict.

use std::collections::{BTreeMap, BTreeSet};

use checkride_model::summary::{Entry, Origin};

use crate::record::{Detail, Record};

/// Code scanning takes 20 runs in a file, and one is the gate's own.
const MOST: usize = 19;
/// No slot has a space in its name.
const REST: &str = "other checks";
/// It never has a result. A file must have a run.
const PARTIAL: &str = "partial run";

pub(super) struct Category<'a> {
    /// Empty for the gate's own, which has what the checks of unwritten categories found.
    pub name: &'a str,
    pub checks: Vec<(&'a Entry, &'a Detail)>,
}

/// The gate's own comes first. The names do not depend on which checks a run selects.
pub(super) fn categories(record: &Record) -> Vec<Category<'_>> {
    let has_a_tool = |(entry, _): &(&Entry, _)| !entry.skipped || entry.adapter.is_some();
    let checks = Vec::from_iter(record.checks().filter(has_a_tool));
    let slots = BTreeSet::from_iter(checks.iter().map(|(entry, _)| slot(entry)));
    let named = if slots.len() > MOST { MOST - 1 } else { MOST };
    let slots = BTreeSet::from_iter(slots.into_iter().take(named));
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (entry, detail) in &checks {
        let name = match slot(entry) {
            _ if checks.len() <= MOST => &entry.name,
            slot if slots.contains(slot) => slot,
            _ => REST,
        };
        groups.entry(name).or_default().push((*entry, *detail));
    }
    // The next push would close what this one put there, and this one what a full run did.
    let is_passing = record.is_default_branch_push && record.summary.run.partial;
    let mut all =
        vec![Category { name: if is_passing { PARTIAL } else { "" }, checks: Vec::new() }];
    for (name, checks) in groups {
        if checks.iter().all(|(entry, detail)| is_known(record, entry, detail)) {
            all.push(Category { name, checks });
        } else if !is_passing {
            all[0].checks.extend(checks);
        }
    }
    all
}

fn slot(entry: &Entry) -> &str {
    entry.slot.as_deref().unwrap_or(&entry.name)
}

/// Whether the record has all that the check would find.
fn is_known(record: &Record, entry: &Entry, detail: &Detail) -> bool {
    if entry.skipped {
        // In a full run, it had nothing to check.
        let is_held_up = entry.reason.as_ref().is_some_and(|it| it.starts_with("needs "));
        return !(record.summary.run.partial || record.was_cut_short() || is_held_up);
    }
    if entry.adapter.as_deref() == Some("undeclared") && record.summary.run.partial {
        // It judged only the checks that ran.
        return false;
    }
    // A tool that fails with no finding may have crashed. A command has none to give.
    let is_a_command = entry.origin == Some(Origin::Custom)
        || entry.adapter.as_ref().is_some_and(|it| it.starts_with("custom:"));
    entry.exit_code != Some(-1) && (is_a_command || !detail.is_unexplained(entry))
}
