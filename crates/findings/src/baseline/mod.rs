//! The baseline: the findings that a repo has grandfathered, and every way in which that changes.

mod capping;
mod diff;
mod file;
mod keys;
mod mask;
mod merge;
mod moves;
#[cfg(test)]
mod tests;
mod trust;

use std::collections::BTreeMap;

use checkride_model::summary::ToolCopy;

pub use capping::lint_cap;
pub(crate) use capping::lints_gate;
pub use diff::{CheckDiff, Diff, Recount};
pub use file::Malformed;
pub use keys::key;
pub use mask::{Allowance, Found, Verdict, judge};
pub use moves::{Move, Past, proven_moves};
pub use trust::{Run, is_keyed};

pub const FILE_NAME: &str = "checkride.baseline.json";
/// The count of each key of a check that the file has no counts for.
pub const ANY: usize = usize::MAX;

/// How many findings each key stands for. No count is 0.
pub type Counts = BTreeMap<String, usize>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Baseline {
    /// By the check's name.
    pub checks: BTreeMap<String, Debt>,
}

/// One check's entry.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Debt {
    /// Either all of its counts are [`ANY`], or none is.
    pub keys: Counts,
    pub captured_with: Option<ToolCopy>,
}

impl Baseline {
    /// The keys of a check, which has none if it has no entry.
    pub fn keys_of(&self, check: &str) -> &Counts {
        static NONE: Counts = Counts::new();
        self.checks.get(check).map_or(&NONE, |debt| &debt.keys)
    }

    pub fn key_count(&self) -> usize {
        self.checks.values().map(|debt| debt.keys.len()).sum()
    }

    /// How many findings it grandfathers. An uncounted key stands for one.
    pub fn finding_count(&self) -> usize {
        let counts = self.checks.values().flat_map(|debt| debt.keys.values());
        counts.fold(0, |sum, count| sum.saturating_add(if *count == ANY { 1 } else { *count }))
    }

    /// Adds the keys of `other` that it lacks. Its own counts and records win.
    pub fn absorb(&mut self, other: &Self) {
        for (check, theirs) in &other.checks {
            let ours = self.checks.entry(check.clone()).or_default();
            let is_uncounted = ours.is_uncounted();
            for (key, count) in &theirs.keys {
                ours.keys.entry(key.clone()).or_insert(if is_uncounted { ANY } else { *count });
            }
            ours.captured_with = ours.captured_with.take().or(theirs.captured_with.clone());
            ours.settle();
        }
    }
}

impl Debt {
    pub fn is_uncounted(&self) -> bool {
        !self.keys.is_empty() && self.keys.values().all(|count| *count == ANY)
    }

    /// Drops the keys that were not found, and lowers the counts of the rest. It adds nothing.
    pub fn ratchet(&mut self, found: &Found, is_held: impl Fn(&str) -> bool) {
        self.keys.retain(|key, count| {
            let Some(&found) = found.get(key) else { return is_held(key) };
            if *count != ANY {
                *count = found.min(*count);
            }
            true
        });
    }

    /// The copy that captured these keys, if `ran` may word the same findings differently.
    pub fn drifted_from(&self, ran: Option<&ToolCopy>) -> Option<&ToolCopy> {
        let captured = self.captured_with.as_ref()?;
        let Some(ran) = ran else { return Some(captured) };
        let minor = |copy: &ToolCopy| {
            Some(copy.toolchain_version.as_ref()?.split('.').take(2).collect::<Vec<_>>().join("."))
        };
        let differs = match (&captured.tool_version, &ran.tool_version) {
            _ if minor(captured).zip(minor(ran)).is_some_and(|(was, is)| was != is) => true,
            (Some(was), Some(is)) => was != is,
            _ => captured.pin_source != ran.pin_source,
        };
        differs.then_some(captured)
    }

    /// In a counted check, a key that came without a count stands for one finding.
    fn settle(&mut self) {
        if !self.is_uncounted() {
            self.keys.values_mut().filter(|count| **count == ANY).for_each(|count| *count = 1);
        }
    }
}
