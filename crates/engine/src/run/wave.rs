//! The end of a wave. An uncached run could have started a step after an earlier one had changed its
//! inputs, so a step that was settled out of that order is looked at again if they did change.
//!
//! Such a step may write in its turn, so this goes on in rounds. Each begins at a later step.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use checkride_graph::{Ready, Wave};
use checkride_model::{Digest, Event};

use super::runner::Runner;
use super::write_log::Mark;
use crate::Error;
use crate::cache::{Probes, overturned_probe};
use crate::workspace::Workspace;

#[derive(Default)]
pub(super) struct WaveState {
    pub current: Option<Wave>,
    /// The steps whose row rests on the tree as it was before this round's commands.
    pub excused: Vec<(usize, Basis)>,
    /// The steps that were settled while a step that they need had not passed.
    pub blocked: BTreeSet<usize>,
    /// The steps to look at again, once those that they wait for have been.
    outdated: BTreeSet<usize>,
    has_rechecked: bool,
    pub round: Round,
}

#[derive(Default)]
pub(super) struct Round {
    began: Mark,
    /// The earliest step that can have written.
    first_writer: Option<usize>,
    /// Whether a command ran whose scope was not looked at afterwards, as it has no result to store.
    has_unwatched_run: bool,
    pub started: BTreeMap<usize, Probes>,
}

/// What a row rests on. With no key, that is its scope.
#[derive(Default)]
pub(super) struct Basis {
    pub key: Option<Digest>,
    pub probes: Probes,
}

impl Round {
    pub fn note_command(&mut self, step: usize, is_watched: bool) {
        self.has_unwatched_run |= !is_watched;
        self.first_writer = Some(self.first_writer.map_or(step, |first| first.min(step)));
    }
}

impl Runner<'_> {
    /// With nothing left to do in the wave, moves on. Returns whether there is more to do.
    pub(super) fn end_wave(&mut self) -> Result<bool, Error> {
        let round = take(&mut self.wave.round);
        for step in self.overtaken(&round)? {
            self.outdate(step, "a check in its wave wrote to its inputs");
        }
        if self.wave.has_rechecked {
            self.follow_needs();
        }
        if !self.wave.outdated.is_empty() {
            self.excuse(round.started)?;
            self.begin_round();
            return Ok(true);
        }
        let next = self.ready.iter().map(|ready| self.plan.steps[ready.step].wave).min();
        if self.wave.has_rechecked {
            self.ready.iter_mut().for_each(|ready| ready.not_before = self.log.now());
        }
        self.wave = WaveState { current: next, ..WaveState::default() };
        self.wave.round.began = self.log.mark();
        Ok(next.is_some())
    }

    /// The excused steps whose basis an earlier step of the `round` may have changed.
    fn overtaken(&mut self, round: &Round) -> Result<Vec<usize>, Error> {
        let Some(first_writer) = round.first_writer else { return Ok(Vec::new()) };
        let excused = &mut self.wave.excused;
        excused.retain(|(step, _)| *step > first_writer);
        let Workspace { graph, world, .. } = &mut *self.workspace;
        if round.has_unwatched_run || !self.log.since(round.began).is_empty() {
            let now = self.log.now();
            self.log.look(excused.iter().map(|(step, _)| (&**graph.scope(*step), now)), world)?;
        }
        // The log holds no write to a tool or a config outside the repo. Only a key shows that.
        let keyed = excused.iter().filter_map(|(step, basis)| basis.key.and(Some(*step)));
        let mut keys = graph.keys(&Vec::from_iter(keyed), world).into_iter();
        let overtaken = excused.extract_if(.., |(step, basis)| {
            let has_moved = match basis.key {
                Some(_) => keys.next().and_then(Result::ok).map(|key| key.digest) != basis.key,
                None => self.log.altering(graph.scope(*step), round.began).is_some(),
            };
            has_moved || overturned_probe(&basis.probes, &world.snapshot).is_some()
        });
        Ok(overtaken.map(|(step, _)| step).collect())
    }

    /// Outdates the steps whose needs have come out otherwise on a second look.
    fn follow_needs(&mut self) {
        let WaveState { blocked, excused, .. } = &self.wave;
        let is_met = |step: &usize| self.frontier.unmet(*step).is_none();
        let freed = blocked.iter().copied().filter(is_met);
        let unblocked = excused.iter().map(|(step, _)| *step).filter(|it| !blocked.contains(it));
        for step in Vec::from_iter(freed.chain(unblocked.filter(|step| !is_met(step)))) {
            self.outdate(step, "a check that it needs has another result");
        }
    }

    /// Withdraws the step's row, which a run that is cut short must not report.
    fn outdate(&mut self, step: usize, reason: &str) {
        let Some(report) = self.reports[step].take() else { return };
        let name = &report.entry.name;
        (self.events)(Event::Note(&format!("{name} is looked at again: {reason}")));
        self.out.note(report.raw.all().cloned());
        self.wave.outdated.insert(step);
    }

    /// Steps that have run are out of order too, once an earlier one runs after them. A failure
    /// stands, or a fixer would pass on what it had itself repaired.
    fn excuse(&mut self, mut started: BTreeMap<usize, Probes>) -> Result<(), Error> {
        started.retain(|step, _| self.reports[*step].as_ref().is_some_and(|it| it.entry.ok));
        let Workspace { graph, world, .. } = &mut *self.workspace;
        let (steps, now) = (Vec::from_iter(started.keys().copied()), self.log.now());
        self.log.look(steps.iter().map(|step| (&**graph.scope(*step), now)), world)?;
        for ((step, probes), key) in started.into_iter().zip(graph.keys(&steps, world)) {
            self.wave.excused.push((step, Basis { key: key.ok().map(|it| it.digest), probes }));
        }
        Ok(())
    }

    /// Makes ready the outdated steps that wait for no other.
    fn begin_round(&mut self) {
        let WaveState { excused, blocked, outdated, has_rechecked, round, .. } = &mut self.wave;
        excused.retain(|(step, _)| !outdated.contains(step));
        blocked.retain(|step| !outdated.contains(step));
        *has_rechecked = true;
        // A replay writes too, where it restores outputs.
        (round.began, round.first_writer) = (self.log.mark(), outdated.first().copied());
        let waiting = self.plan.followers(outdated.iter().copied());
        for step in outdated.extract_if(.., |step| !waiting.contains(step)) {
            self.ready.push(Ready { step, not_before: self.log.now() });
        }
    }
}
