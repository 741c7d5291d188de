//! The three-way merge of two branches' baselines.

use std::collections::BTreeSet;

use super::{ANY, Baseline, Debt, Grant, Mark, Sources};
use crate::pairing::pair_marks;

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
    let none = Grant::default();
    let merged = |key: &String| {
        let grant = merge_grant(sides.map(|side| side.keys.get(key).unwrap_or(&none)));
        (grant.count > 0).then(|| (key.clone(), grant))
    };
    let recorded = if ours.captured_with == base.captured_with { theirs } else { ours };
    let mut debt = Debt {
        keys: ours.keys.keys().chain(theirs.keys.keys()).filter_map(merged).collect(),
        captured_with: recorded.captured_with.clone(),
    };
    debt.settle();
    debt
}

fn merge_grant(sides: [&Grant; 3]) -> Grant {
    let count = match sides.map(|side| side.count) {
        [base, ours, theirs] if ours == base => theirs,
        [base, ours, theirs] if theirs == base => ours,
        [base, ours, theirs] if ours.min(theirs) < base => ours.min(theirs),
        [_, ours, theirs] => ours.max(theirs),
    };
    let marks = match sides.map(|side| &side.marks[..]) {
        _ if count == ANY => Vec::new(),
        [base, kept, changed] | [base, changed, kept] if kept == base => changed.to_vec(),
        // An earlier release drops all marks when it writes.
        [_, [], marks] | [_, marks, []] => marks.to_vec(),
        [base, ours, theirs] => merge_marks(base, ours.min(theirs), ours.max(theirs)),
    };
    // Each side may have fixed another finding.
    let is_marked = sides.iter().all(|side| side.unmarked() == 0);
    Grant { count: if is_marked { count.min(marks.len()) } else { count }, marks }
}

fn merge_marks(base: &[Mark], ours: &[Mark], theirs: &[Mark]) -> Vec<Mark> {
    // What became of each of `old`, and what was added.
    let changes = |old: &[Mark], new: &[Mark]| {
        let (mut became, mut added) = (vec![None; old.len()], Vec::new());
        for (mark, was) in new.iter().zip(pair_marks("", old, new, &Sources::none())) {
            match was {
                Some(was) => became[was] = Some(mark.clone()),
                None => added.push(mark.clone()),
            }
        }
        (became, added)
    };
    let [(ours, our_news), (theirs, their_news)] = [ours, theirs].map(|side| changes(base, side));
    let kept = base.iter().zip(ours.iter().zip(&theirs));
    let kept = kept.filter_map(|(base, (ours, theirs))| {
        Some(Mark::merge([base, ours.as_ref()?, theirs.as_ref()?]))
    });
    let only_theirs = changes(&our_news, &their_news).1;
    let mut marks = Vec::from_iter(kept.chain(our_news).chain(only_theirs));
    marks.sort_unstable();
    marks
}
