//! The three-way merge of two branches' baselines.

use std::collections::BTreeSet;

use super::{Baseline, Debt};

impl Baseline {
    /// Each side's changes to `base` hold, and a key that either removed stays removed.
    pub fn merge(base: &Self, ours: &Self, theirs: &Self) -> Self {
        let none = Debt::default();
        let merged = |check: &String| {
            let sides = [base, ours, theirs].map(|side| side.checks.get(check));
            let debt = merge_entry(sides.map(|side| side.unwrap_or(&none)));
            let was_dropped = sides[0].is_some() && sides.contains(&None);
            (!was_dropped || !debt.keys.is_empty()).then(|| (check.clone(), debt))
        };
        let names = BTreeSet::from_iter(ours.checks.keys().chain(theirs.checks.keys()));
        Self { checks: names.into_iter().filter_map(merged).collect() }
    }
}

fn merge_entry(sides @ [base, ours, theirs]: [&Debt; 3]) -> Debt {
    let merged = |key: &String| {
        let count = match sides.map(|side| side.keys.get(key).copied().unwrap_or(0)) {
            [base, ours, theirs] if ours == base => theirs,
            [base, ours, theirs] if theirs == base => ours,
            [base, ours, theirs] if ours.min(theirs) < base => ours.min(theirs),
            [_, ours, theirs] => ours.max(theirs),
        };
        (count > 0).then(|| (key.clone(), count))
    };
    let recorded = if ours.captured_with == base.captured_with { theirs } else { ours };
    let mut debt = Debt {
        keys: ours.keys.keys().chain(theirs.keys.keys()).filter_map(merged).collect(),
        captured_with: recorded.captured_with.clone(),
    };
    debt.settle();
    debt
}
