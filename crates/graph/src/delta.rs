//! How each check's failures differ from those of the last run, by `ck`'s comparison.

use std::collections::{BTreeMap, HashSet};

use checkride_findings::Observation;
use checkride_findings::delta::{Change, Known, Ledger, Source};
use checkride_model::summary::{Delta, DeltaFailure, FailureChange};
use checkride_model::{CheckReport, Digest};
use serde::{Deserialize, Serialize};

use crate::db::Graph;

/// Past this many, a summary lists only new and changed failures. Its counts take in all.
const LISTED: usize = 500;

/// The known failures of one branch, by check. A check that never failed has no entry.
#[derive(Default, Serialize, Deserialize)]
pub struct Ledgers(BTreeMap<String, CheckLedgers>);

#[derive(Default, Serialize, Deserialize)]
struct CheckLedgers {
    parsed: Ledger,
    /// The check itself as one failure, while it is red for a reason that no parser explains.
    whole: Ledger,
}

/// Reads a source file, by its path in the repo.
type Sources<'a> = &'a dyn Fn(&str) -> Source;

impl Ledgers {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Graph {
    /// Brings `ledgers` up to this run. `reports` has a place for each step, and `witness_of` names
    /// what a check was last seen to read.
    pub fn delta(
        &self,
        ledgers: &mut Ledgers,
        reports: &[Option<CheckReport>],
        witness_of: &dyn Fn(&str) -> Option<Digest>,
    ) -> Delta {
        let sources = &|file: &str| Source::read(&self.settings.root.join(file));
        let mut before = std::mem::take(&mut ledgers.0);
        let mut after = Vec::new();
        for (step, report) in reports.iter().enumerate() {
            let Some(report) = report.as_ref().filter(|report| !report.entry.skipped) else {
                continue;
            };
            let name = &report.entry.name;
            if let Some(mut known) =
                before.remove(name).or_else(|| (!report.entry.ok).then(Default::default))
            {
                known.forget_grandfathered(report);
                let key = report.entry.cache.as_ref().and_then(|cache| cache.key.as_ref());
                let seen = self.failures(step);
                after.push((
                    name.clone(),
                    known.advance(
                        seen,
                        key.map(|it| Digest::of_value((it, witness_of(name)))),
                        sources,
                    ),
                ));
            }
        }
        // What was skipped, left out or removed has not been checked.
        let unseen = |(name, known): (_, CheckLedgers)| {
            (name, known.advance(Default::default(), None, sources))
        };
        after.extend(before.into_iter().map(unseen));
        let delta = summarise(&after);
        let remembers = |known: &CheckLedgers| known.failures().next().is_some();
        ledgers.0 = after.into_iter().filter(|(_, known)| remembers(known)).collect();
        delta
    }
}

impl CheckLedgers {
    fn advance(
        self,
        [parsed, whole]: [Observation; 2],
        key: Option<Digest>,
        sources: Sources,
    ) -> Self {
        Self {
            parsed: self.parsed.advance(parsed, key, sources),
            whole: self.whole.advance(whole, key, sources),
        }
    }

    /// A failure that the baseline has taken in is no longer one, and it was not fixed.
    fn forget_grandfathered(&mut self, report: &CheckReport) {
        let masking = report.masking.as_ref().filter(|_| !self.parsed.failures.is_empty());
        let Some((masking, adapter)) = masking.zip(report.entry.adapter.as_deref()) else { return };
        let key = checkride_packs::key_of(adapter);
        let masked = report.findings.iter().zip(&masking.is_baselined).filter(|(_, is)| **is);
        let mut keys: HashSet<_> = masked.map(|(it, _)| key(it)).collect();
        for new in &masking.new {
            keys.remove(&new.key);
        }
        self.parsed.failures.retain(|it| !keys.contains(&key(&it.failure.finding)));
    }

    fn failures(&self) -> impl Iterator<Item = &Known> {
        self.whole.failures.iter().chain(&self.parsed.failures)
    }
}

fn summarise(checks: &[(String, CheckLedgers)]) -> Delta {
    let mut delta = Delta::default();
    let mut listed = Vec::new();
    for (check, known) in
        checks.iter().flat_map(|(check, it)| it.failures().map(move |known| (check, known)))
    {
        let (change, count) = match known.change {
            Change::New => (FailureChange::New, &mut delta.new),
            Change::Changed => (FailureChange::Changed, &mut delta.changed),
            Change::Flaky => (FailureChange::Flaky, &mut delta.flaky),
            Change::Fixed => (FailureChange::Fixed, &mut delta.fixed),
            Change::Still => (FailureChange::StillFailing, &mut delta.still_failing),
            Change::NotChecked | Change::Skipped => {
                (FailureChange::Unchecked, &mut delta.unchecked)
            }
            Change::Removed => (FailureChange::Removed, &mut delta.removed),
            Change::Past => continue,
        };
        *count += 1;
        listed.push((change, check, known));
    }
    listed.sort_by_key(|(change, ..)| *change);
    let news = listed.partition_point(|(change, ..)| *change <= FailureChange::Changed);
    let row = |(change, check, known): (FailureChange, &String, &Known)| {
        let message = known.failure.finding.message.lines().next().unwrap_or_default();
        let is_news = change <= FailureChange::Flaky && known.is_failing();
        DeltaFailure {
            check: check.clone(),
            change,
            id: known.identity.id(),
            headline: known.failure.headline(message),
            detail: is_news.then(|| known.failure.abridged("see the check's raw output")),
        }
    };
    delta.failures = listed.into_iter().take(LISTED.max(news)).map(row).collect();
    delta
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_old_failures_are_left_off_the_list() {
        let listed = |runs| {
            let failed = || Observation::of_command("check", Some(("why", Digest::of(""))));
            let run = |known: CheckLedgers, _| {
                known.advance([Observation::default(), failed()], None, &|_| Source::Missing)
            };
            let check = |n: usize| (n.to_string(), (0..runs).fold(CheckLedgers::default(), run));
            summarise(&(0..=LISTED).map(check).collect::<Vec<_>>()).failures.len()
        };
        assert_eq!((listed(1), listed(2)), (LISTED + 1, LISTED));
    }
}
