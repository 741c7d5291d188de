//! A result is stored only once the tree is seen to have held still while its check ran.

use checkride_graph::Key;
use checkride_model::{Digest, Event};
use checkride_tree::ChangeKind;

use super::runner::{Attempt, Runner};
use crate::cache::{Outputs, Ran};
use crate::workspace::Workspace;

pub(super) struct Unverified {
    pub step: usize,
    pub attempt: Attempt,
    pub ran: Ran,
    pub finished_at: u64,
}

impl Runner<'_> {
    /// Stores what can be. The snapshot has been refreshed since these steps finished.
    pub(super) fn verify(&mut self) {
        let finished = std::mem::take(&mut self.unverified);
        let outputs: Vec<_> = finished.iter().map(|it| self.held_still(it)).collect();
        let Workspace { graph, world, .. } = &mut *self.workspace;
        let keyed = finished.iter().filter(|it| it.attempt.key.is_ok());
        let mut keys = graph.keys(&Vec::from_iter(keyed.map(|it| it.step)), world).into_iter();
        for (finished, outputs) in finished.iter().zip(outputs) {
            let Ok(before) = finished.attempt.key else { continue };
            let after = keys.next().expect("one for each keyed step");
            let stored = outputs.and_then(|outputs| self.store(finished, before, after?, outputs));
            let (name, reason) = (&self.plan.check(finished.step).name, &finished.attempt.reason);
            let key = *stored.as_ref().unwrap_or(&before.digest);
            self.workspace.cache.remember_run(name, key, reason, stored.clone().err());
            let entry = self.reports[finished.step].as_mut().map(|report| &mut report.entry);
            if let Some(cache) = entry.and_then(|entry| entry.cache.as_mut()) {
                cache.key = Some(key.to_string());
                if let Some(cause) = stored.err().filter(|cause| !reason.ends_with(cause)) {
                    cache.reason = Some(format!("{reason}; not stored: {cause}"));
                }
            }
        }
    }

    /// The step's outputs, or what was written that may have decided its verdict.
    fn held_still(&mut self, finished: &Unverified) -> Result<Outputs, String> {
        let Unverified { step, attempt, ran, .. } = finished;
        let name = &self.plan.check(*step).name;
        let Workspace { graph, world, cache, .. } = &mut *self.workspace;
        let writes = self.log.since(attempt.started_at);
        let outputs = attempt.tree_before.as_ref().map_or(Ok(Outputs::default()), |started| {
            cache.outputs_of(*step, started, writes, graph, &world.snapshot)
        });
        let scope = graph.scope(*step);
        let (scratch, written): (Vec<_>, Vec<_>) = self
            .log
            .reaching(scope, attempt.started_at)
            .partition(|it| it.kind == ChangeKind::Scratch);
        // What a worker saw says nothing of a tool's cache here.
        let has_verdict = ran.judgement.exit_code != -1 && !graph.runs_on_workers(*step);
        cache.remember_seen(
            *step,
            graph,
            (written.is_empty() && has_verdict).then_some(&world.snapshot),
        );
        let check = self.plan.check(*step);
        let dirs = scratch.iter().map(|it| it.path.clone());
        let dirs = dirs.filter(|dir| !check.inputs.litters.contains(dir));
        let unusual = cache.unusual_scratch(name, dirs.collect());
        let disturbance = match (written.first(), unusual) {
            (Some(change), _) => format!("{} was written during the run", change.path),
            (None, Some(dir)) => format!("a file in {dir} was made and removed during the run"),
            (None, None) => return outputs,
        };
        if attempt.key.is_ok() && ran.judgement.repeatable {
            (self.events)(Event::Note(&format!("{name} was not stored: {disturbance}")));
        }
        Err(disturbance)
    }

    /// Gives the key that it is stored under.
    fn store(
        &mut self,
        finished: &Unverified,
        before: Key,
        after: Key,
        outputs: Outputs,
    ) -> Result<Digest, String> {
        let Unverified { step, attempt, ran, .. } = finished;
        let dir = self.dir_of(*step);
        let Workspace { graph, world, cache, .. } = &mut *self.workspace;
        // Outputs that were only now found have left its scope, and that moves its key. No other
        // file has, for nothing wrote to them since it was keyed.
        let may_have_moved = self.plan.check(*step).inputs.writes_ignored
            && after.surroundings == before.surroundings
            && self.log.altering(graph.scope(*step), attempt.keyed_at).is_none();
        if may_have_moved {
            graph.record(*step, &world.snapshot, cache);
        } else if after.digest != before.digest {
            let what = graph.explain(*step, before.digest, &world.snapshot, cache);
            return Err(format!(
                "{} during the run",
                what.as_deref().unwrap_or("an input changed")
            ));
        }
        if after.outside_stamps != before.outside_stamps {
            return Err("a config outside the repo was written during the run".to_owned());
        }
        let may_overwrite = self.plan.check(*step).command().is_some_and(|it| it.may_overwrite);
        if may_overwrite && self.overwrites.as_mut().is_some_and(|it| it.suspects(*step)) {
            return Err("a file that git shows changed during the run".to_owned());
        }
        if let Some(doubt) = &attempt.doubt {
            return Err(doubt.clone());
        }
        if !ran.judgement.repeatable {
            let reason = ran.judgement.reason.as_deref().filter(|_| ran.judgement.exit_code == -1);
            return Err(reason
                .unwrap_or("it failed, and such a failure is always run again")
                .to_owned());
        }
        cache.keep(after.digest, ran, outputs, &dir, graph)?;
        cache.share(*step, after.digest, graph);
        Ok(after.digest)
    }
}
