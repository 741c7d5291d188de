//! A baseline that grandfathers more than it did.

use std::collections::HashMap;

use checkride_engine::baseline::{ANY, Baseline, Diff, FILE_NAME, Stored};

use super::past::Past;
use super::side::Side;
use super::{Remarks, listed};

pub(super) fn compare(past: &Past<'_>, before: &Side, after: &Side, remarks: &mut Remarks) {
    let new = match Stored::in_repo(past.root()) {
        Stored::Usable(baseline) => baseline,
        Stored::Absent => return,
        Stored::Unusable(cause) => return remarks.review(FILE_NAME, format!("unusable: {cause}")),
    };
    // One that cannot be read grandfathered nothing.
    let bytes = past.committed(&past.root().join(FILE_NAME)).ok().flatten();
    let old = bytes.and_then(|bytes| Baseline::parse(&bytes).ok()).unwrap_or_default();
    // An entry belongs to its check, so a target can neither lose it nor gain one by its name.
    let old_names: HashMap<_, _> = (after.checks())
        .map(|is| (&is.check.name, before.twin(is).map(|was| &was.check.name)))
        .collect();
    let inherited = new.checks.keys().filter_map(|name| {
        let old_name = old_names.get(name).copied().unwrap_or(Some(name))?;
        Some((name.clone(), old.checks.get(old_name)?.clone()))
    });
    for diff in Diff::between(&Baseline { checks: inherited.collect() }, &new, past.root()).checks {
        let check = &diff.check;
        if let Some(keys) = listed(&diff.added) {
            remarks.weakens(FILE_NAME, format!("{check} gains {keys}"));
        }
        let raised = diff.recounted.iter().filter(|it| it.to > it.from).map(|it| match it.to {
            ANY => format!("{} (any number, from {})", it.key, it.from),
            to => format!("{} ({to}, from {})", it.key, it.from),
        });
        if let Some(keys) = listed(raised) {
            remarks.weakens(FILE_NAME, format!("{check} allows more of {keys}"));
        }
        if let Some(keys) = listed(&diff.replaced) {
            remarks.weakens(
                FILE_NAME,
                format!("{check} allows another or a worse finding for {keys}"),
            );
        }
    }
}
