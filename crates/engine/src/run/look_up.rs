//! What becomes of a step that is ready: the result that it holds, a skip, a replay, or the queue.

use std::collections::BTreeMap;

use checkride_graph::Reached;
use checkride_model::{Action, Event, Judgement, RelPath};

use super::driver::Driver;
use super::execute::Attempt;
use super::replay::Miss;
use super::{compiled, rows};
use crate::Error;
use crate::disk::{expire, touch};
use crate::scheduler::StepId;
use crate::witness::Witness;
use crate::workspace::Workspace;

impl Driver<'_> {
    pub(super) fn look_up(&mut self, batch: &[StepId]) -> Result<(), Error> {
        self.workspace.cache.flush();
        self.rescan(batch)?;
        let mut wanted = Vec::new();
        for &step in batch {
            if self.plan.check(step).judges_reads() {
                self.judge_reads(step)?;
            } else if !self.keep_result(step) && !self.settle_without_key(step)? {
                wanted.push(step);
            }
        }
        if wanted.is_empty() {
            return Ok(());
        }
        let Workspace { graph, world, cache, .. } = &mut *self.workspace;
        let keys = cache.keys(&wanted, graph, world, self.events);
        self.rescan_witnessed(&keys)?;
        let Workspace { graph, world, cache, .. } = &mut *self.workspace;
        cache.fetch(&keys, graph, world, self.events);
        // Replaying keeps only one core busy.
        self.workspace.git.start();
        let mut misses = Vec::new();
        for Miss { step, key, mut reason } in self.replay_all(keys)? {
            if let Some(Some(reached)) = self.workspace.reached.as_ref().map(|all| &all[step]) {
                reason = rows::with_selection(&reason, &reached.reason);
            }
            self.attempts.insert(step, Attempt::new(key, reason, self.results.log.mark()));
            self.scheduler.enqueue(step);
            misses.push(step);
        }
        self.freshen(&misses)
    }

    /// Lets the step keep the result that it holds, if that still counts. Returns whether it does.
    pub(super) fn keep_result(&mut self, step: StepId) -> bool {
        let results = &mut *self.results;
        let is_carried = results.carried.remove(&step);
        let holds = results.writes_after(step, self.workspace).iter().all(|write| write.is_undone);
        let Some((witness, report)) =
            results.witnesses[step].as_ref().zip(results.reports[step].as_ref())
        else {
            return false;
        };
        if witness.unmet_need != self.scheduler.unmet_need(step) || !holds {
            self.drop_result(step);
            return false;
        }
        self.scheduler.settle(step, report.entry.ok && witness.unmet_need.is_none());
        if let Some(report) = results.reports[step].take_if(|_| is_carried) {
            self.report(step, report);
        }
        true
    }

    /// Reports a step that is skipped or refused. Returns whether it was.
    fn settle_without_key(&mut self, step: StepId) -> Result<bool, Error> {
        let (plan, check) = (self.plan, self.plan.check(step));
        let mut witness =
            Witness { unmet_need: self.scheduler.unmet_need(step), ..Witness::default() };
        let other_shard = self.workspace.part.as_ref().and_then(|part| part.leaves_out(step));
        let refusal = match &check.action {
            Action::Refuse(refusal) => Some(refusal),
            _ => compiled::refusal(check),
        };
        let reason = match (&check.action, witness.unmet_need) {
            (Action::Skip(reason), _) => reason.clone(),
            _ if let Some(reason) = other_shard => {
                witness.unmet_need = None;
                reason
            }
            _ if self.stays_unchanged(step) => {
                witness.files = Some(self.results.log.mark());
                rows::unchanged_reason(check)
            }
            (_, Some(unmet)) => format!("needs {}, which did not pass", plan.check(unmet).name),
            _ if let Some(refusal) = refusal => {
                self.out.clear(&plan.project, check)?;
                let raw = self.save_output(step, b"", format!("{refusal}\n").as_bytes())?;
                let reason = refusal.lines().next().map(str::to_owned);
                let judgement = Judgement { ok: false, exit_code: 1, reason, repeatable: false };
                let report = self.masked(step, self.row(step, &judgement, &raw, &[]), raw);
                self.settle(step, report, witness);
                return Ok(true);
            }
            _ => return Ok(false),
        };
        self.out.clear(&plan.project, check)?;
        self.settle(step, rows::skipped(&plan.project, check, reason), witness);
        Ok(true)
    }

    /// Whether `--changed` leaves the step out. What git said is of the run's first snapshot.
    fn stays_unchanged(&mut self, step: StepId) -> bool {
        let Workspace { graph, world, reached: Some(reached), .. } = &mut *self.workspace else {
            return false;
        };
        let (scope, log) = (&self.plan.steps[step].scope, &mut self.results.log);
        let writes = Witness::of_files(0).writes_after(scope, &[], log, &world.snapshot);
        if let Some(write) = writes.iter().find(|write| !write.is_undone) {
            let reason = format!("{write} during the run");
            reached[step].get_or_insert(Reached { reason, may_narrow: false });
            graph.narrow(step, None);
        }
        reached[step].is_none()
    }

    /// Gives suspect files a fresh mtime, for the steps whose tool has no force switch.
    fn freshen(&mut self, steps: &[usize]) -> Result<(), Error> {
        let Workspace { graph, world, cache, .. } = &mut *self.workspace;
        let mut failures: BTreeMap<RelPath, Option<String>> = BTreeMap::new();
        let mut freshened = Vec::new();
        let outside = std::cell::OnceCell::new();
        let (root, mut builds) = (&self.request.cwd, None);
        for &step in steps {
            let stale = cache.stale(step, graph, world, &outside);
            if let Some((record, error)) =
                stale.records.iter().find_map(|it| Some((it, expire(it).err()?)))
            {
                let failure = format!(
                    "{} cannot be backdated ({error}), so its tool may go by an older build",
                    record.display()
                );
                (self.events)(Event::Warning(&failure));
                self.attempts
                    .entry(step)
                    .and_modify(|attempt| attempt.uncacheable_reason = Some(failure));
            }
            let files = stale.sources;
            if !files.is_empty() {
                freshened.push(step);
                builds.get_or_insert_with(|| compiled::current_builds(&self.plan.project, root));
            }
            self.attempts.entry(step).and_modify(|attempt| attempt.touched.clone_from(&files));
            for file in files {
                let failure = failures.entry(file).or_insert_with_key(|file| {
                    let error = touch(&file.under(root)).err()?;
                    Some(format!("{file} cannot be given a fresh mtime ({error}), so its tool may go by an older build"))
                });
                if let Some((failure, attempt)) = failure.as_ref().zip(self.attempts.get_mut(&step))
                {
                    attempt.uncacheable_reason.get_or_insert_with(|| failure.clone());
                }
            }
        }
        if let Some(failure) = failures.values().flatten().next() {
            (self.events)(Event::Warning(failure));
        }
        if freshened.is_empty() {
            return Ok(());
        }
        // One that cannot be touched only asks for a needless build.
        let builds = builds.into_iter().flatten().filter(|it| touch(it).is_ok());
        failures.extend(builds.filter_map(|it| Some((RelPath::within(root, it)?, None))));
        let (log, now) = (&mut self.results.log, self.scheduler.tick());
        let mark = log.mark();
        log.rescan(freshened.iter().map(|step| (&**graph.scope(*step), now)), now, world)?;
        log.claim_touches(mark, |file| failures.contains_key(file));
        Ok(())
    }
}
