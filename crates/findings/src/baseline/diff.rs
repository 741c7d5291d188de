//! What one baseline grandfathers that another does not.

use std::collections::BTreeSet;

use super::file::{check_order, key_order};
use super::{Baseline, Counts};

/// The checks whose keys or counts differ, in the file's order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diff {
    pub checks: Vec<CheckDiff>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckDiff {
    pub check: String,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub recounted: Vec<Recount>,
}

/// Either count may be [`ANY`](super::ANY).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recount {
    pub key: String,
    pub from: usize,
    pub to: usize,
}

impl Diff {
    pub fn between(before: &Baseline, after: &Baseline) -> Self {
        let names = BTreeSet::from_iter(before.checks.keys().chain(after.checks.keys()));
        let mut checks: Vec<_> = (names.into_iter())
            .filter(|check| before.keys_of(check) != after.keys_of(check))
            .map(|check| compare(check, before.keys_of(check), after.keys_of(check)))
            .collect();
        checks.sort_by(|one, other| check_order(&one.check, &other.check));
        Self { checks }
    }

    pub fn added(&self) -> usize {
        self.checks.iter().map(|check| check.added.len()).sum()
    }

    pub fn removed(&self) -> usize {
        self.checks.iter().map(|check| check.removed.len()).sum()
    }

    pub fn recounted(&self) -> usize {
        self.checks.iter().map(|check| check.recounted.len()).sum()
    }

    /// Whether a key was added, or a count grew.
    pub fn grows(&self) -> bool {
        let mut recounts = self.checks.iter().flat_map(|check| &check.recounted);
        self.added() > 0 || recounts.any(|recount| recount.to > recount.from)
    }
}

fn compare(check: &str, before: &Counts, after: &Counts) -> CheckDiff {
    let only_in = |one: &Counts, other: &Counts| {
        let mut keys = Vec::from_iter(one.keys().filter(|key| !other.contains_key(*key)).cloned());
        keys.sort_by(|one, other| key_order(one, other));
        keys
    };
    let recount = |(key, &from): (&String, &usize)| {
        after.get(key).filter(|to| **to != from).map(|&to| Recount { key: key.clone(), from, to })
    };
    let mut recounted: Vec<_> = before.iter().filter_map(recount).collect();
    recounted.sort_by(|one, other| key_order(&one.key, &other.key));
    let (added, removed) = (only_in(after, before), only_in(before, after));
    CheckDiff { check: check.to_owned(), added, removed, recounted }
}
