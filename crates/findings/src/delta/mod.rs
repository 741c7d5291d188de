//! Sets one run's failures against those known before. Pure: callers supply the sources.
//!
//! An old failure shown as new costs a few lines; a new one taken for old hides a regression. So in
//! doubt a failure is new, and one that vanished is fixed only with evidence that it was checked.

mod absence;
mod identity;
mod matching;
mod outline;

use std::collections::{BTreeSet, HashMap, HashSet};

use checkride_model::Digest;
use serde::{Deserialize, Serialize};

pub use identity::{Confidence, Identity, Tier, fnv, output_digest};

pub use crate::source::Source;

use crate::observation::Status;
use crate::{Coverage, Failure, Kind, Observation};
use absence::Absences;
use identity::Marks;
use outline::Sources;

/// How many runs a failure's history holds.
pub const HISTORY_RUNS: usize = 32;
/// A failure is forgotten once it has been gone for this many runs.
const RUNS_REMEMBERED: usize = 8;

/// The failures known after a run, each with what that run did to it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ledger {
    pub runs: u64,
    pub failures: Vec<Known>,
    /// The inputs of the last run, if they are known.
    inputs: Option<String>,
    /// A hash of each test that passed on those inputs.
    passed: BTreeSet<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Known {
    pub identity: Identity,
    #[serde(flatten)]
    pub failure: Failure,
    pub change: Change,
    /// A letter a run, oldest first: `F` failed, `P` passed or gone, `-` not checked.
    pub history: String,
    marks: Marks,
    /// The run since which it has failed in this way, and the last in which it was seen.
    since: u64,
    last_seen: u64,
}

/// What a run did to a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    New,
    /// The same test or place, for another reason.
    Changed,
    Still,
    /// It failed, or passed, where the last run on the same inputs did the other.
    Flaky,
    Fixed,
    NotChecked,
    Skipped,
    /// Its test, file or target was deleted.
    Removed,
    /// It was gone before this run.
    Past,
}

impl Ledger {
    /// The ledger after a run.
    ///
    /// `inputs` digests all that the run could read; without it nothing is flaky. `read` gives the
    /// file that a finding names.
    pub fn advance(
        self,
        seen: Observation,
        inputs: Option<Digest>,
        read: &dyn Fn(&str) -> Source,
    ) -> Self {
        let Observation { failures, coverage, .. } = seen;
        let run = self.runs.saturating_add(1);
        let inputs = inputs.map(|digest| digest.to_string());
        let same_inputs = inputs.is_some() && inputs == self.inputs;
        let mut sources = Sources::new(read);
        let (mut open, past): (Vec<_>, Vec<_>) =
            self.failures.into_iter().partition(Known::is_open);
        // An earlier release may have read their messages in another way.
        open.iter_mut().for_each(|known| known.marks.read_wording(&known.failure));
        let mut now: Vec<Known> = failures
            .into_iter()
            .map(|failure| Known::first_seen(failure, run, &coverage, &mut sources))
            .collect();
        let vanished = matching::inherit(&mut now, open, &mut sources);

        let absences = Absences::new(&now, &coverage);
        let judge = |mut known: Known| {
            let change = absences.judge(&known, &mut sources);
            let flipped = same_inputs && known.is_test() && known.last_seen == self.runs;
            known.absent(if change == Change::Fixed && flipped { Change::Flaky } else { change });
            if change == Change::NotChecked && coverage.closes_unchecked {
                known.history.pop();
                known.note('P');
            }
            known
        };
        let vanished: Vec<Known> = vanished.into_iter().map(judge).collect();

        let mut past: HashMap<_, _> =
            past.into_iter().map(|k| (k.identity.key.clone(), k)).collect();
        number_new(&mut now, &vanished);
        for known in now.iter_mut().filter(|known| known.is_unmatched()) {
            let before = past.remove(&known.identity.key);
            let test = test_hash(&known.failure.unit, &known.failure.finding.rule);
            if same_inputs && known.is_test() && self.passed.contains(&test) {
                known.change = Change::Flaky;
            }
            known.history = before.map(|before| before.history).unwrap_or_default();
            known.note('F');
        }
        let mut past: Vec<Known> = past.into_values().collect();
        past.sort_by(|a, b| a.identity.key.cmp(&b.identity.key));
        past.iter_mut().for_each(|known| known.absent(Change::Past));

        now.extend(vanished.into_iter().chain(past).filter(|known| !known.is_forgotten()));
        let passed = coverage
            .tests
            .iter()
            .filter(|(_, tally)| inputs.is_some() && *tally == &[Status::Passed]);
        let passed = passed.map(|((unit, name), _)| test_hash(unit, name)).collect();
        Self { runs: run, failures: now, inputs, passed }
    }

    pub fn with(&self, change: Change) -> impl Iterator<Item = &Known> {
        self.failures.iter().filter(move |known| known.change == change)
    }
}

fn test_hash(unit: &str, name: &str) -> u64 {
    fnv(format!("{unit}|{name}"))
}

/// Gives each new failure the lowest repeat of its key that is free, so survivors keep their ids.
fn number_new(now: &mut [Known], vanished: &[Known]) {
    let kept = now.iter().filter(|known| !known.is_unmatched()).chain(vanished);
    let mut taken: HashSet<String> = kept.map(|known| known.identity.key.clone()).collect();
    let mut repeats: HashMap<String, usize> = HashMap::new();
    for known in now.iter_mut().filter(|known| known.is_unmatched()) {
        let base = known.identity.key.clone();
        let repeat = repeats.entry(base.clone()).or_insert(1);
        while !taken.insert(known.identity.key.clone()) {
            *repeat += 1;
            known.identity.key = format!("{base}#{repeat}");
            known.identity.confidence = Confidence::Low;
        }
    }
}

impl Known {
    fn first_seen(
        failure: Failure,
        run: u64,
        coverage: &Coverage,
        sources: &mut Sources<'_>,
    ) -> Self {
        let marks = Marks::of(&failure, coverage, sources);
        Self {
            identity: Identity::of(&failure, &marks),
            failure,
            change: Change::New,
            history: String::new(),
            marks,
            since: run,
            last_seen: run,
        }
    }

    pub fn is_test(&self) -> bool {
        self.failure.kind == Kind::Test
    }

    /// Whether it failed in the last run.
    pub fn is_failing(&self) -> bool {
        self.history.ends_with('F')
    }

    /// The runs in a row in which it failed, not counting those that left it unchecked.
    pub fn streak(&self) -> usize {
        self.history.rsplit('P').next().unwrap_or_default().matches('F').count()
    }

    /// The runs since it last failed.
    pub fn runs_unseen(&self) -> usize {
        self.history.len() - self.history.trim_end_matches(['P', '-']).len()
    }

    /// While a run is being compared: whether it continues no known failure.
    fn is_unmatched(&self) -> bool {
        self.history.is_empty()
    }

    /// Whether it was failing when it was last checked.
    pub fn is_open(&self) -> bool {
        !self.history.ends_with('P')
    }

    fn is_forgotten(&self) -> bool {
        let gone_for = self.history.len() - self.history.trim_end_matches('P').len();
        gone_for >= RUNS_REMEMBERED || (gone_for == 0 && self.runs_unseen() >= HISTORY_RUNS)
    }

    fn absent(&mut self, change: Change) {
        self.change = change;
        self.note(if matches!(change, Change::NotChecked | Change::Skipped) { '-' } else { 'P' });
    }

    fn note(&mut self, letter: char) {
        self.history.push(letter);
        if self.history.len() > HISTORY_RUNS {
            self.history.remove(0);
        }
    }
}

#[cfg(test)]
mod tests;
