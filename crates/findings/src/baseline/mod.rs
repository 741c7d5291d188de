//! The baseline: the findings that a repo has grandfathered, and every way in which that changes.

mod diff;
mod file;
mod found;
mod keying;
mod keys;
mod mask;
mod merge;
mod moves;
mod ratchet;
#[cfg(test)]
mod tests;
mod trust;

use std::collections::BTreeMap;

use checkride_model::summary::ToolCopy;

pub use crate::mark::Mark;
pub use diff::{CheckDiff, Diff, Recount};
pub use file::Malformed;
pub use found::{Found, Sighting, is_in_baseline};
pub use keying::{Keying, group_sizes};
pub use keys::{before_position, plain_key, spaced};
pub use mask::{Allowance, Verdict, judge};
pub use moves::{Move, Past, proven_moves};
pub use ratchet::{Evidence, WorkTree};
pub use trust::{Call, Run};

pub use crate::sites::Sources;

pub const FILE_NAME: &str = "checkride.baseline.json";
/// The count of each key of a check that the file has no counts for.
pub const ANY: usize = usize::MAX;

/// No count is 0.
pub type Keys = BTreeMap<String, Grant>;

/// The findings that one key stands for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Grant {
    pub count: usize,
    /// Which they are, sorted. There are none for a count of [`ANY`].
    pub marks: Vec<Mark>,
}

impl Grant {
    /// How many findings it takes whatever their marks.
    fn unmarked(&self) -> usize {
        self.count.saturating_sub(self.marks.len())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Baseline {
    /// By the check's name.
    pub checks: BTreeMap<String, Debt>,
}

/// One check's entry.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Debt {
    /// Either all of its counts are [`ANY`], or none is.
    pub keys: Keys,
    pub captured_with: Option<ToolCopy>,
}

impl Baseline {
    /// The keys of a check, which has none if it has no entry.
    pub fn keys_of(&self, check: &str) -> &Keys {
        static NONE: Keys = Keys::new();
        self.checks.get(check).map_or(&NONE, |debt| &debt.keys)
    }

    pub fn key_count(&self) -> usize {
        self.checks.values().map(|debt| debt.keys.len()).sum()
    }

    /// How many findings it grandfathers. An uncounted key stands for one.
    pub fn finding_count(&self) -> usize {
        let counts = self.checks.values().flat_map(|debt| debt.keys.values().map(|it| it.count));
        counts.fold(0, |sum, count| sum.saturating_add(if count == ANY { 1 } else { count }))
    }

    /// Adds the keys of `other` that it lacks. Its own counts, marks and records win.
    pub fn absorb(&mut self, other: &Self) {
        for (check, theirs) in &other.checks {
            let ours = self.checks.entry(check.clone()).or_default();
            let is_uncounted = ours.is_uncounted();
            for (key, grant) in &theirs.keys {
                let any = Grant { count: ANY, marks: Vec::new() };
                ours.keys
                    .entry(key.clone())
                    .or_insert_with(|| if is_uncounted { any } else { grant.clone() });
            }
            ours.captured_with = ours.captured_with.take().or(theirs.captured_with.clone());
            ours.settle();
        }
    }
}

impl Debt {
    pub fn is_uncounted(&self) -> bool {
        !self.keys.is_empty() && self.keys.values().all(|grant| grant.count == ANY)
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
            self.keys.values_mut().filter(|it| it.count == ANY).for_each(|it| it.count = 1);
        }
    }
}
