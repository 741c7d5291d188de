//! What one baseline grandfathers that another does not.

use std::collections::BTreeSet;
use std::path::Path;

use super::file::{check_order, key_order};
use super::keys::around_file;
use super::{Baseline, Grant, Keys, Sources};
use crate::pairing::pair_marks;

/// The checks whose keys, counts or findings differ, in the file's order.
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
    /// The keys that take another or a worse finding in place of one that they took before.
    pub replaced: Vec<String>,
}

/// Either count may be [`ANY`](super::ANY).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recount {
    pub key: String,
    pub from: usize,
    pub to: usize,
}

impl Diff {
    /// The work tree at `root` tells a renamed function from another one.
    pub fn between(before: &Baseline, after: &Baseline, root: &Path) -> Self {
        let sources = &Sources::new(root);
        let names = BTreeSet::from_iter(before.checks.keys().chain(after.checks.keys()));
        let mut checks: Vec<_> = (names.into_iter())
            .filter(|check| before.keys_of(check) != after.keys_of(check))
            .map(|check| compare(check, before.keys_of(check), after.keys_of(check), sources))
            .filter(|it| {
                it.added.len() + it.removed.len() + it.recounted.len() + it.replaced.len() > 0
            })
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

    pub fn replaced(&self) -> usize {
        self.checks.iter().map(|check| check.replaced.len()).sum()
    }

    /// Whether it grandfathers a finding that was not before.
    pub fn grows(&self) -> bool {
        let mut recounts = self.checks.iter().flat_map(|check| &check.recounted);
        self.added() + self.replaced() > 0 || recounts.any(|recount| recount.to > recount.from)
    }
}

fn compare(check: &str, before: &Keys, after: &Keys, sources: &Sources<'_>) -> CheckDiff {
    let only_in = |one: &Keys, other: &Keys| {
        let mut keys = Vec::from_iter(one.keys().filter(|key| !other.contains_key(*key)).cloned());
        keys.sort_by(|one, other| key_order(one, other));
        keys
    };
    let in_both = || {
        before
            .iter()
            .filter_map(|(key, was)| Some((key, was, after.get(key).filter(|is| *is != was)?)))
    };
    let recount = |(key, was, is): (&String, &Grant, &Grant)| {
        (was.count != is.count).then(|| Recount { key: key.clone(), from: was.count, to: is.count })
    };
    let replaced = in_both().filter(|(key, was, is)| replaces(key, was, is, sources));
    let mut replaced = Vec::from_iter(replaced.map(|(key, ..)| key.clone()));
    replaced.sort_by(|one, other| key_order(one, other));
    let mut recounted: Vec<_> = in_both().filter_map(recount).collect();
    recounted.sort_by(|one, other| key_order(&one.key, &other.key));
    let (added, removed) = (only_in(after, before), only_in(before, after));
    CheckDiff { check: check.to_owned(), added, removed, recounted, replaced }
}

/// Whether a key takes more findings that it did not take before than its count has grown by.
fn replaces(key: &str, was: &Grant, is: &Grant, sources: &Sources<'_>) -> bool {
    let pairs = pair_marks(around_file(key).1, &was.marks, &is.marks, sources);
    let others = pairs.iter().filter(|it| it.is_none()).count().saturating_add(is.unmarked());
    !was.marks.is_empty()
        && others > was.unmarked().saturating_add(is.count.saturating_sub(was.count))
}
