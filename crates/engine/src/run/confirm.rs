//! Completes the witness of a step that has run, and stores its result if nothing disturbed it.

use checkride_graph::{Key, Plan, World};
use checkride_model::{Event, Files};
use checkride_tree::{ChangeKind, Snapshot};
use checkride_witness::{Witness as Facts, Written};

use super::driver::Driver;
use super::execute::Attempt;
use super::observe::{daemon_contact, unseen_contact};
use crate::Error;
use crate::cache::{Cache, Keyed, Outputs, Ran, learns_outputs};
use crate::scheduler::{Effect, Place, StepId, Time, Write};
use crate::witness::Witness;
use crate::workspace::Workspace;
use crate::write_log::{Mark, WriteLog};

const FAILED: &str = "it failed, and such a failure is always run again";

pub(super) struct Unconfirmed {
    pub step: StepId,
    pub attempt: Attempt,
    /// `None` if it skipped itself.
    pub ran: Option<Ran>,
    pub ended_at: Time,
}

impl Driver<'_> {
    /// The snapshot has been refreshed since these steps ended.
    pub(super) fn confirm(&mut self) -> Result<(), Error> {
        let mut ended = std::mem::take(&mut self.unconfirmed);
        self.rescan_touched(&ended)?;
        for Unconfirmed { step, attempt, .. } in &ended {
            let snapshot = &self.workspace.world.snapshot;
            claim_outputs(self.plan, *step, &mut self.results.log, attempt.mark, snapshot);
        }
        let outputs: Vec<_> = ended.iter_mut().map(|it| self.take_witness(it)).collect();
        let Workspace { graph, world, .. } = &mut *self.workspace;
        let keyed = ended.iter().filter(|it| it.attempt.key.is_ok());
        let mut keys = graph.keys(&Vec::from_iter(keyed.map(|it| it.step)), world).into_iter();
        for (ended, outputs) in ended.iter().zip(outputs) {
            let Ok(before) = ended.attempt.key else { continue };
            let after = keys.next().expect("one for each keyed step");
            let witness = self.results.witnesses[ended.step].as_mut().expect("it was just taken");
            if let Ok(after) = &after {
                witness.non_file_inputs = Some(after.non_file_inputs);
                witness.have_moved |= (after.non_file_inputs, after.outside_stamps)
                    != (before.non_file_inputs, before.outside_stamps);
                witness.observed.iter_mut().for_each(|it| it.facts.scope = after.scope);
            } else {
                witness.non_file_inputs = Some(before.non_file_inputs);
            }
            let facts = witness.observed.as_ref().map(|it| it.facts.clone());
            let Some(ran) = &ended.ran else { continue };
            let stored = outputs
                .and_then(|it| self.store(ended, ran, [Ok(before), after], facts.as_ref(), it));
            self.remember(ended, before, facts.as_ref(), stored);
        }
        Ok(())
    }

    /// Tells the history and the step's row what became of its result.
    fn remember(
        &mut self,
        Unconfirmed { step, attempt: Attempt { reason, .. }, .. }: &Unconfirmed,
        before: Key,
        facts: Option<&Facts>,
        stored: Result<Key, String>,
    ) {
        let (name, cache) = (&self.plan.check(*step).name, &mut self.workspace.cache);
        let (key, unstored) = (*stored.as_ref().unwrap_or(&before), stored.err());
        cache.remember_run(
            name,
            key.digest,
            facts.map(Facts::id),
            Some(reason.clone()),
            unstored.clone(),
        );
        match facts {
            Some(facts) if unstored.is_some() => cache.keep_unstored(name, facts),
            Some(facts) => cache.observer.release(facts),
            None => {}
        }
        // A failure has other causes too, such as a write during the run.
        let report =
            self.results.reports[*step].as_ref().filter(|_| unstored.as_deref() == Some(FAILED));
        cache.remember_failed_tests(name, report.iter().flat_map(|it| it.failed_tests()).collect());
        let entry = self.results.reports[*step].as_mut().map(|report| &mut report.entry);
        if let Some(cache) = entry.and_then(|entry| entry.cache.as_mut()) {
            cache.key = Some(key.shown.to_string());
            if let Some(cause) = unstored.filter(|cause| !reason.ends_with(cause)) {
                cache.reason = Some(format!("{reason}; not stored: {cause}"));
            }
        }
    }

    /// Gives the step's outputs, or what was written that may have decided its verdict.
    fn take_witness(&mut self, ended: &mut Unconfirmed) -> Result<Outputs, String> {
        let Unconfirmed { step, attempt, ran, .. } = &*ended;
        let (check, log) = (self.plan.check(*step), &self.results.log);
        let Workspace { graph, world: World { snapshot, .. }, cache, .. } = &mut *self.workspace;
        let written = attempt.trace.as_ref().map(|it| Written::below(&self.request.cwd, it));
        let earlier = cache.learned_outputs(&check.name).collect();
        let before = attempt.tree_before.as_ref().filter(|_| attempt.key.is_ok() && ran.is_some());
        let outputs = before.map_or(Ok(Outputs::default()), |before| {
            let writes = log.since(attempt.mark);
            cache.outputs_of(*step, before, writes, written.as_ref(), graph, snapshot)
        });
        let traced = attempt.trace.as_ref().zip(written.as_ref());
        let mut taken =
            traced.map(|(trace, written)| self.observe(ended, trace, written, &earlier));
        if let Some(split) = ended.attempt.split.take() {
            self.workspace.cache.keep_units(split, taken.as_mut().and_then(|it| it.parts.take()));
        }
        let Unconfirmed { step, attempt, ran, .. } = &*ended;

        let (log, authors) = (&mut self.results.log, &self.results.authors);
        let Workspace { graph, world: World { snapshot, .. }, cache, .. } = &mut *self.workspace;
        let mut witness = Witness {
            during: log.reaching(graph.scope(*step).reads(), attempt.mark),
            probes: ran.iter().flat_map(|ran| ran.probes.clone()).collect(),
            ..Witness::of_files(log.mark())
        };
        let is_unwritten =
            witness.during.iter().all(|it| log.at(*it).0.kind == ChangeKind::Scratch);
        // What a worker saw says nothing of a tool's cache here.
        let has_verdict = ran.as_ref().is_some_and(|ran| ran.judgement.exit_code != -1)
            && !graph.runs_on_workers(*step);
        cache.remember_seen(*step, graph, (is_unwritten && has_verdict).then_some(snapshot));
        if is_unwritten && has_verdict {
            let reads =
                taken.as_ref().filter(|it| it.disturbances.is_empty()).map(|it| &it.witness);
            cache.trust_caches(&attempt.caches, attempt.trace.as_ref(), reads, snapshot.root());
        }
        if let Some((trace, written)) = attempt.trace.as_ref().zip(written.as_ref()) {
            let has_passed = ran.as_ref().is_some_and(|ran| ran.judgement.ok);
            let touched = if has_passed { &attempt.touched[..] } else { &[] };
            let changes = witness.during.iter().map(|mark| log.at(*mark).0);
            let is_at_rest =
                { changes }.all(|it| it.kind == ChangeKind::Scratch || written.holds(&it.path));
            cache.remember_build(*step, trace, touched, graph, (snapshot, is_at_rest));
        }

        let mut cause = None;
        if let Some((taken, written)) = taken.zip(written) {
            let has_scope = graph.basis(*step).has_scope();
            cause = witness.observe(taken, &written, has_scope, attempt.mark, log);
        }
        let writes = witness.writes_during(log, snapshot);
        // What may be an edit must show twice. Whether the bytes are the same, its key will show.
        let is_unseen = |write: &&Write| matches!(write.effect, Effect::Unseen | Effect::Output);
        let own = |write: &Write| {
            let is_scratch = |place: &&Place| matches!(place, Place::Scratch(_));
            let at_once = write.places.first().filter(|it| {
                authors.is_unattended || write.effect == Effect::Output && is_scratch(it)
            });
            authors.own_place(write).or(at_once).cloned()
        };
        let places = writes.iter().filter(is_unseen).filter_map(own);
        cache.remember_own_places(&check.name, places.collect());
        witness.during.retain(|mark| log.at(*mark).1.maker != Some(*step));
        self.results.witnesses[*step] = Some(witness);

        let is_own = |write: &&Write| is_unseen(write) && authors.own_place(write).is_some();
        let write = writes.iter().find(|write| !is_own(write));
        let Some(disturbance) = cause.or(write.map(|it| format!("{it} during the run"))) else {
            return outputs;
        };
        if attempt.key.is_ok() && ran.as_ref().is_some_and(|ran| ran.judgement.repeatable) {
            (self.events)(Event::Note(&format!("{} was not stored: {disturbance}", check.name)));
        }
        Err(disturbance)
    }

    /// Gives the key that it is stored under.
    fn store(
        &mut self,
        Unconfirmed { step, attempt, .. }: &Unconfirmed,
        ran: &Ran,
        [before, after]: [Keyed; 2],
        facts: Option<&Facts>,
        outputs: Outputs,
    ) -> Result<Key, String> {
        let (before, after, dir) = (before?, after?, self.dir_of(*step));
        let Workspace { graph, world, cache, .. } = &mut *self.workspace;
        // Outputs that were only now found have left its scope, and that moves its key. No other
        // file has, for nothing wrote to them since it was keyed.
        let may_have_moved = learns_outputs(*step, graph)
            && after.non_file_inputs == before.non_file_inputs
            && (self.results.log.reaching(graph.scope(*step).reads(), attempt.mark).into_iter())
                .all(|mark| self.results.log.at(mark).0.kind == ChangeKind::Scratch);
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
            return Err("a tool or a config outside the repo was written during the run".to_owned());
        }
        if self.overwrites.as_mut().is_some_and(|it| it.suspects(*step)) {
            return Err("a file that git shows changed during the run".to_owned());
        }
        if let Some(cause) = &attempt.uncacheable_reason {
            return Err(cause.clone());
        }
        if !ran.judgement.repeatable {
            let reason = ran.judgement.reason.as_deref().filter(|_| ran.judgement.exit_code == -1);
            return Err(reason.unwrap_or(FAILED).to_owned());
        }
        if let Some(cause) = attempt.trace.as_ref().and_then(daemon_contact) {
            cache.remember_obstacle(&self.plan.check(*step).name, cause.clone());
            return Err(format!("{cause}, so from now on it is untraced"));
        }
        // These come back in every run, until the user acts.
        let name = &self.plan.check(*step).name;
        let mut tell =
            |cause: &str| (self.events)(Event::Note(&format!("{name} was not stored: {cause}")));
        let is_vouched_for = self.plan.check(*step).tuning.cache == Some(true);
        if let Some(cause) =
            attempt.trace.as_ref().filter(|_| !is_vouched_for).and_then(unseen_contact)
        {
            tell(&cause);
            return Err(cause);
        }
        if graph.basis(*step).is_traced() && facts.is_none() {
            return Err("its trace is missing".to_owned());
        }
        let id = cache.keep(after.digest, facts, ran, outputs, &dir, graph);
        let id = id.inspect_err(|cause| _ = (cause == Cache::TOO_LARGE).then(|| tell(cause)))?;
        cache.share(*step, id, facts, graph);
        Ok(after)
    }
}

/// Takes the writes since `mark` for the step's own, where it is known to write.
pub(super) fn claim_outputs(
    plan: &Plan,
    step: StepId,
    log: &mut WriteLog,
    mark: Mark,
    snapshot: &Snapshot,
) {
    let check = plan.check(step);
    let mut outputs = log.reaching(&plan.steps[step].scope.outputs, mark);
    let writes = log.since(mark).iter().zip(mark..).take_while(|_| check.inputs.writes_ignored);
    for (change, mark) in writes.filter(|(change, _)| change.path.is_in(&check.root)) {
        let path = &change.path;
        let is_ignored = snapshot.is_ignored(path) || snapshot.is_ignored_dir(path);
        let is_output = is_ignored && !snapshot.is_in_install(path);
        // Bundlers compile their config to a file beside it, and remove that again.
        outputs.extend((is_output || change.kind == ChangeKind::Scratch).then_some(mark));
    }
    log.claim_outputs(step, outputs);
}
