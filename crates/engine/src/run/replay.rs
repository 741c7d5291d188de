//! Replays a batch of steps. Outputs are restored together, so that one scan confirms them all.

use std::time::{Duration, Instant};

use checkride_graph::Key;
use checkride_model::summary::{self, Entry};

use super::confirm::claim_outputs;
use super::driver::Driver;
use super::rows;
use crate::Error;
use crate::cache::{Hit, Keyed, Lookup, Ran, is_scope_same};
use crate::witness::{Observed, Witness};
use crate::workspace::Workspace;

/// A step that must run.
pub(super) struct Miss {
    pub step: usize,
    pub key: Keyed,
    pub reason: String,
}

/// A hit whose files were put back, and that is not reported yet.
struct Replay {
    step: usize,
    key: Key,
    hit: Box<Hit>,
    ran: Result<Ran, String>,
    took: Duration,
}

impl Driver<'_> {
    /// Reports the steps that replay, and gives the others in order.
    pub(super) fn replay_all(&mut self, keys: Vec<(usize, Keyed)>) -> Result<Vec<Miss>, Error> {
        let (mut misses, mut restored) = (Vec::new(), Vec::new());
        for (step, key) in keys {
            let Workspace { graph, world, cache, .. } = &mut *self.workspace;
            let replay = match (cache.look_up(step, &key, graph, world), &key) {
                (Lookup::Hit(hit), Ok(key)) => self.put_back(step, *key, hit)?,
                (Lookup::Miss(reason), _) => {
                    misses.push(Miss { step, key, reason });
                    continue;
                }
                (Lookup::Hit(_), Err(_)) => unreachable!("only a key finds a result"),
            };
            match replay.hit.restores() {
                true => restored.push(replay),
                false => misses.extend(self.settle_replay(replay)),
            }
        }
        misses.extend(self.settle_restored(restored)?);
        misses.sort_by_key(|miss| miss.step);
        Ok(misses)
    }

    fn put_back(&mut self, step: usize, key: Key, hit: Box<Hit>) -> Result<Replay, Error> {
        let started = Instant::now();
        self.out.clear_but(&self.plan.project, self.plan.check(step), &hit.raw_names())?;
        let Workspace { graph, cache, .. } = &mut *self.workspace;
        let ran = cache.replay(&hit, step, self.out, graph);
        Ok(Replay { step, key, hit, ran, took: started.elapsed() })
    }

    fn settle_restored(&mut self, mut restored: Vec<Replay>) -> Result<Vec<Miss>, Error> {
        if restored.is_empty() {
            return Ok(Vec::new());
        }
        let Workspace { graph, world, .. } = &mut *self.workspace;
        let (log, now) = (&mut self.results.log, self.scheduler.tick());
        let (mark, scopes) = (log.mark(), restored.iter().map(|it| &**graph.whole_scope(it.step)));
        log.rescan(scopes.map(|scope| (scope, now)), now, world)?;
        for Replay { step, hit, ran, .. } in &mut restored {
            self.scheduler.wrote(*step);
            claim_outputs(self.plan, *step, log, mark, &world.snapshot);
            if ran.is_ok() && !hit.is_restored(*step, graph, &world.snapshot) {
                *ran = Err("its outputs cannot all be restored".to_owned());
            }
        }
        Ok(restored.into_iter().filter_map(|it| self.settle_replay(it)).collect())
    }

    fn settle_replay(&mut self, replay: Replay) -> Option<Miss> {
        let Replay { step, key, hit, ran, took } = replay;
        let ran = match ran {
            Ok(ran) => ran,
            Err(reason) => {
                let dir = self.dir_of(step);
                self.out.withdraw(hit.raw_names().iter().map(|name| dir.join(name)));
                return Some(Miss { step, key: Ok(key), reason });
            }
        };
        let (facts, id) = hit.witness.unzip();
        self.workspace.cache.remember_replay(&self.plan.check(step).name, key.digest, id);
        let entry = Entry {
            duration_ms: rows::millis(took),
            cached: true,
            cache: Some(summary::Cache { key: Some(key.shown.to_string()), reason: None }),
            ..self.row(step, &ran.judgement, &ran.raw, self.workspace.graph.narrowing_args(step))
        };
        let observed = |facts: checkride_witness::Witness| Observed {
            is_scope_same: is_scope_same(&facts, &key),
            counts_scope: facts.rests_on_scope || self.workspace.graph.basis(step).has_scope(),
            facts,
        };
        let witness = Witness {
            observed: facts.map(observed).map(Box::new),
            non_file_inputs: Some(key.non_file_inputs),
            probes: ran.probes,
            ..Witness::of_files(self.results.log.mark())
        };
        let report = self.masked(step, entry, ran.raw);
        self.settle(step, report, witness);
        None
    }
}
