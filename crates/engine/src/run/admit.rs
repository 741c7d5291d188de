//! What becomes of a step that is ready: a skip, a replay, or a place in the queue.

use std::collections::BTreeMap;

use checkride_graph::{Reached, Ready, look_for_open_checks};
use checkride_model::{Action, Event, Judgement, RelPath};

use super::replay::Miss;
use super::rows;
use super::runner::{Attempt, Runner};
use super::wave::Basis;
use super::write_log::Mark;
use crate::Error;
use crate::disk::{expire, touch};
use crate::forecast::with_selection;
use crate::workspace::Workspace;

impl Runner<'_> {
    /// Whether a ready step could start before the queue moves on. Each takes its turn in the
    /// plan, the order that a wave's end goes by, if a look `is_due` or checks run one at a time.
    pub(super) fn has_place_for_ready(&self, is_due: bool) -> bool {
        let mut in_wave = self.ready.iter().filter(|ready| self.is_in_wave(ready));
        match is_due || self.queue.is_serial() {
            true => in_wave.next().is_some(),
            false => self.queue.has_place_for_any(in_wave.map(|ready| ready.step)),
        }
    }

    fn is_in_wave(&self, ready: &Ready) -> bool {
        self.wave.current == Some(self.plan.steps[ready.step].wave)
    }

    /// Looks at the tree once, stores what has finished, and settles every step that is ready.
    pub(super) fn admit(&mut self) -> Result<(), Error> {
        let (mut batch, later): (Vec<_>, _) = self.ready.iter().partition(|it| self.is_in_wave(it));
        self.ready = later;
        self.shorten(&mut batch);
        self.lead_with_edited(&mut batch);
        let before = self.log.mark();
        self.look(&batch)?;
        self.verify();
        if self.log.mark() != before {
            batch.extend(self.withdraw_stale());
        }
        batch.sort_by_key(|ready| ready.step);

        let mut wanted = BTreeMap::new();
        for ready in batch {
            if !self.settle_without_key(ready.step)? {
                wanted.insert(ready.step, ready);
            }
        }
        let Workspace { graph, world, cache, .. } = &mut *self.workspace;
        let keys = cache.keys(&Vec::from_iter(wanted.keys().copied()), graph, world, self.events);
        cache.fetch(&keys, graph, world, self.events);
        // A running command could write a raw file between its hashing and its use.
        let at_rest = if self.queue.is_running() { &[] } else { &keys[..] };
        let as_last_time = at_rest.iter().filter_map(|(step, key)| {
            let check = self.plan.check(*step);
            cache.was_last_stored(&check.name, key.as_ref().ok()?.digest).then_some(check)
        });
        self.out.renew_ahead(&self.plan.project, &Vec::from_iter(as_last_time));
        let mut misses = Vec::new();
        for miss in self.replay_all(keys)? {
            misses.push(miss.step);
            self.enqueue(wanted[&miss.step], miss);
        }
        self.out.remove_unclaimed()?;
        self.freshen(&misses)
    }

    /// Refreshes the scopes of `batch` and of the steps that wait to be stored.
    pub(super) fn look(&mut self, batch: &[Ready]) -> Result<(), Error> {
        let Workspace { graph, world, cache, reached, .. } = &mut *self.workspace;
        let goes_by_snapshot = |ready: &&Ready| {
            let check = self.plan.check(ready.step);
            cache.refuses(check).is_none()
                || reached.as_ref().is_some_and(|reached| reached[ready.step].is_none())
                || check.inputs.own_cache.is_some()
                || graph.runs_on_workers(ready.step)
                || matches!(check.action, Action::Builtin(_))
        };
        let ready = batch.iter().filter(goes_by_snapshot).map(|it| (it.step, it.not_before));
        let finished = self.unverified.iter().map(|it| (it.step, it.finished_at));
        let steps: Vec<_> = ready.chain(finished).collect();
        let wants_programs =
            steps.iter().any(|(step, _)| cache.keys_all_programs(self.plan.check(*step)));
        let scopes = steps.into_iter().map(|(step, at)| (&**graph.scope(step), at));
        let settings = &graph.settings;
        self.log.look_beside(scopes, world, |outside| {
            if wants_programs {
                look_for_open_checks(settings, outside);
            }
        })
    }

    /// Takes back the queued steps whose scope was written after they were keyed.
    fn withdraw_stale(&mut self) -> Vec<Ready> {
        let is_stale = |step: &usize| {
            let scope = self.workspace.graph.scope(*step);
            self.log.altering(scope, self.attempts[step].keyed_at).is_some()
        };
        let stale: Vec<_> = self.queue.waiting().filter(is_stale).collect();
        stale.iter().for_each(|step| self.queue.withdraw(*step));
        stale.iter().filter_map(|step| self.attempts.remove(step)).map(|it| it.ready).collect()
    }

    /// Reports a step that is skipped or refused. Returns whether it was.
    fn settle_without_key(&mut self, step: usize) -> Result<bool, Error> {
        let plan = self.plan;
        let unmet = self.frontier.unmet(step);
        self.wave.blocked.extend(unmet.and(Some(step)));
        if self.report_held(step) {
            self.wave.excused.push((step, Basis::default()));
            return Ok(true);
        }
        let check = plan.check(step);
        let other_shard = self.workspace.part.as_ref().and_then(|part| part.leaves_out(step));
        let (reason, passed) = match (&check.action, unmet) {
            (Action::Skip(reason), _) => (reason.clone(), true),
            _ if let Some(reason) = other_shard => (reason, true),
            _ if self.stays_unchanged(step) => {
                self.wave.excused.push((step, Basis::default()));
                (rows::unchanged_reason(check), unmet.is_none())
            }
            (_, Some(unmet)) => {
                (format!("needs {}, which did not pass", plan.check(unmet).name), false)
            }
            (Action::Refuse(refusal), _) => {
                self.out.clear(&plan.project, check)?;
                let raw = self.land_bytes(step, b"", format!("{refusal}\n").as_bytes())?;
                let reason = refusal.lines().next().map(str::to_owned);
                let judgement = Judgement { ok: false, exit_code: 1, reason, repeatable: false };
                self.report_verdict(step, self.row(step, &judgement, &raw, &[]), raw, 0);
                return Ok(true);
            }
            _ => return Ok(false),
        };
        self.out.clear(&plan.project, check)?;
        self.report(step, rows::skipped(&plan.project, check, reason), passed, 0);
        Ok(true)
    }

    /// Whether `--changed` leaves the step out. What this run has written selects it too.
    fn stays_unchanged(&mut self, step: usize) -> bool {
        let Workspace { graph, reached: Some(reached), .. } = &mut *self.workspace else {
            return false;
        };
        let scope = graph.scope(step).clone();
        if let Some(change) = self.log.altering(&scope, Mark::default()) {
            let reason = format!("{} was written during the run", change.path);
            reached[step].get_or_insert(Reached { reason, may_narrow: false });
            graph.narrow(step, None);
        }
        reached[step].is_none()
    }

    fn enqueue(&mut self, ready: Ready, miss: Miss) {
        let Miss { step, key, mut reason, keyed_at } = miss;
        if let Some(Some(reached)) = self.workspace.reached.as_ref().map(|reached| &reached[step]) {
            reason = with_selection(&reason, &reached.reason);
        }
        let lock = self.plan.check(step).command().and_then(|command| command.lock.as_deref());
        match self.workspace.graph.runs_on_workers(step) {
            true => self.queue.push_elsewhere(step),
            false => self.queue.push(step, lock),
        }
        let (started_at, tree_before, doubt, more_args, reports_before) = Default::default();
        self.attempts.insert(
            step,
            Attempt {
                ready,
                key,
                reason,
                keyed_at,
                started_at,
                tree_before,
                doubt,
                more_args,
                reports_before,
            },
        );
    }

    /// Gives doubtful files a fresh mtime, for the steps whose tool has no force switch.
    fn freshen(&mut self, steps: &[usize]) -> Result<(), Error> {
        let Workspace { graph, world, cache, .. } = &mut *self.workspace;
        let mut failures: BTreeMap<RelPath, Option<String>> = BTreeMap::new();
        let mut freshened = Vec::new();
        let outside = std::cell::OnceCell::new();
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
                self.attempts.entry(step).and_modify(|attempt| attempt.doubt = Some(failure));
            }
            let files = stale.sources;
            freshened.extend((!files.is_empty()).then_some(step));
            for file in files {
                let failure = failures.entry(file).or_insert_with_key(|file| {
                    let error = touch(&file.under(&self.request.cwd)).err()?;
                    Some(format!("{file} cannot be given a fresh mtime ({error}), so its tool may go by an older build"))
                });
                if let Some((failure, attempt)) = failure.as_ref().zip(self.attempts.get_mut(&step))
                {
                    attempt.doubt.get_or_insert_with(|| failure.clone());
                }
            }
        }
        if let Some(failure) = failures.values().flatten().next() {
            (self.events)(Event::Warning(failure));
        }
        if freshened.is_empty() {
            return Ok(());
        }
        let (mark, now) = (self.log.mark(), self.log.tick());
        self.log.look(freshened.iter().map(|step| (&**graph.scope(*step), now)), world)?;
        self.log.own_touches(mark, |file| failures.contains_key(file));
        if let Some(steering) = &mut self.steering {
            steering.after_touch(failures.into_keys().collect(), &world.snapshot);
        }
        Ok(())
    }
}
