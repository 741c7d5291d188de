//! The end of a wave, where the steps that did not run are held against what the others did.

use checkride_graph::{Ready, Wave};
use checkride_model::{Digest, Event, RawFiles};

use super::runner::Runner;
use super::write_log::Mark;
use crate::Error;
use crate::workspace::Workspace;

#[derive(Default)]
pub(super) struct WaveState {
    pub current: Option<Wave>,
    began: Mark,
    /// The earliest step of the wave that really ran.
    first_run: Option<usize>,
    /// The steps that did not run on the strength of a snapshot, with a replayed one's key.
    pub excused: Vec<(usize, Option<Digest>)>,
    /// Whether a step ran whose scope was not looked at afterwards, as it has no result to store.
    has_unwatched_run: bool,
    pub has_rechecked: bool,
}

impl WaveState {
    pub fn note_run(&mut self, step: usize, is_watched: bool) {
        self.has_unwatched_run |= !is_watched;
        self.first_run = Some(self.first_run.map_or(step, |first| first.min(step)));
    }
}

impl Runner<'_> {
    /// With nothing left to do in the wave, moves on. Returns whether there is more to do.
    pub(super) fn end_wave(&mut self) -> Result<bool, Error> {
        if self.recheck_excused()? {
            return Ok(true);
        }
        let next = self.ready.iter().map(|ready| self.plan.steps[ready.step].wave).min();
        if self.wave.has_rechecked {
            self.ready.iter_mut().for_each(|ready| ready.not_before = self.log.now());
        }
        self.wave = WaveState { current: next, began: self.log.mark(), ..WaveState::default() };
        Ok(next.is_some())
    }

    /// An uncached run could have started an excused step after another of its wave had changed
    /// its inputs. Such a step is made ready again, once.
    fn recheck_excused(&mut self) -> Result<bool, Error> {
        let outdated = self.outdated()?;
        for &step in &outdated {
            let name = &self.plan.check(step).name;
            (self.events)(Event::Note(&format!(
                "{name} is looked at again: a check in its wave wrote to its inputs"
            )));
            let raw = self.reports[step].iter().map(|report| &report.raw);
            self.out.note(raw.flat_map(RawFiles::all).cloned());
            self.ready.push(Ready { step, not_before: self.log.now(), unmet: None });
            self.wave.has_rechecked = true;
        }
        Ok(!outdated.is_empty())
    }

    fn outdated(&mut self) -> Result<Vec<usize>, Error> {
        let first_run = self.wave.first_run.filter(|_| !self.wave.has_rechecked);
        let Some(first_run) = first_run else { return Ok(Vec::new()) };
        let mut excused = std::mem::take(&mut self.wave.excused);
        excused.retain(|(step, _)| *step > first_run);
        let Workspace { graph, world, .. } = &mut *self.workspace;
        if self.wave.has_unwatched_run || !self.log.since(self.wave.began).is_empty() {
            let now = self.log.now();
            self.log.look(excused.iter().map(|(step, _)| (&**graph.scope(*step), now)), world)?;
        }
        // The log holds no write to a tool or a config outside the repo. Only a key shows that.
        let replayed = excused.iter().filter_map(|(step, key)| key.and(Some(*step)));
        let mut keys = graph.keys(&Vec::from_iter(replayed), world).into_iter();
        excused.retain(|(step, key)| match key {
            Some(key) => keys.next().and_then(Result::ok).is_none_or(|now| now.digest != *key),
            None => self.log.altering(graph.scope(*step), self.wave.began).is_some(),
        });
        Ok(excused.into_iter().map(|(step, _)| step).collect())
    }
}
