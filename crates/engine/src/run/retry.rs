//! Attempts that do not count, since the way that we ran them may have changed how they ended.

use std::collections::BTreeSet;
use std::path::Path;

use checkride_exec::{Access, End, Kind, Trace, Uses};
use checkride_model::{CheckReport, Event, Files, RelPath};
use checkride_tree::{Found, Snapshot};

use super::driver::Driver;
use crate::scheduler::StepId;
use crate::workspace::Workspace;

impl Driver<'_> {
    pub(super) fn discard_attempt(&mut self, step: StepId) {
        self.attempts.remove(&step);
        self.scheduler.look_up_again(step);
    }

    /// Returns whether the step must run again, since tracing may have changed how it ended.
    pub(super) fn take_trace(&mut self, step: StepId, mut trace: Option<Trace>, end: &End) -> bool {
        let is_cut_short = matches!(end, End::Interrupted(_) | End::Cancelled);
        let obstacle = trace.as_mut().and_then(|it| it.obstacle.take()).filter(|_| !is_cut_short);
        let Some(obstacle) = obstacle else {
            self.attempts.entry(step).and_modify(|attempt| attempt.trace = trace);
            return false;
        };
        let (name, Workspace { graph, world, cache, .. }) =
            (&self.plan.check(step).name, &mut *self.workspace);
        (self.events)(Event::Note(&format!("{name} runs again, untraced: {obstacle}")));
        trace.inspect(|trace| remove_leftovers(trace, &world.snapshot));
        cache.remember_obstacle(name, obstacle);
        graph.set_untraced(step);
        self.discard_attempt(step);
        true
    }

    /// Returns whether the step must run again, since Python may have run an older source's bytecode.
    pub(super) fn take_bytecode(&mut self, step: StepId, end: &End) -> bool {
        let snapshot = &self.workspace.world.snapshot;
        let trace = self.attempts[&step].trace.as_ref().filter(|_| matches!(end, End::Exited(_)));
        let Some(trace) = trace else { return false };
        let Some(source) = self.bytecode.drop_outside(step, trace, snapshot.root()) else {
            return false;
        };
        let (name, source) = (&self.plan.check(step).name, source.display());
        (self.events)(Event::Note(&format!(
            "{name} runs again: {source} changed after its bytecode was written"
        )));
        remove_leftovers(trace, snapshot);
        self.discard_attempt(step);
        true
    }

    /// Returns whether the step runs again, alone, since it may have failed on a test's scratch file.
    pub(super) fn retries_alone(&mut self, step: StepId, report: &CheckReport) -> bool {
        let has_failed = !report.entry.ok && report.entry.exit_code != Some(-1);
        if !has_failed
            || !self.scheduler.overlapped_a_writer(step)
            || !self.may_have_seen_new_files(step)
        {
            return false;
        }
        let name = &report.entry.name;
        (self.events)(Event::Note(&format!(
            "{name} runs again, alone: it may have read a file that another check was writing"
        )));
        self.out.note(report.raw.all().cloned());
        self.attempts.remove(&step);
        self.scheduler.defer(step);
        true
    }

    fn may_have_seen_new_files(&self, step: StepId) -> bool {
        let (attempt, start) = (&self.attempts[&step], &self.results.log.start);
        let is_new = |path: &Path| {
            let inside = RelPath::within(start.root(), path);
            inside.is_some_and(|it| {
                start.found(&it) == Some(Found::Absent) && !self.results.log.is_an_output(&it)
            })
        };
        let was_seen = |access: &Access| {
            let is_read = access.before.is_some() && access.all_uses().contains(Uses::READ);
            // It may have gone before it could be opened.
            let listed = access.listing.iter().flatten().filter(|it| it.1 == Kind::File);
            is_read && is_new(&access.path)
                || listed.map(|it| access.path.join(&it.0)).any(|it| is_new(&it) && !it.exists())
        };
        // A second run would let a fixer pass on what it had repaired.
        let is_fixed = |access: &Access| {
            let inside = RelPath::within(start.root(), &access.path);
            access.all_uses().contains(Uses::WRITTEN)
                && inside.is_some_and(|it| start.is_file(&it) && !start.is_ignored(&it))
        };
        let accesses = || attempt.trace.iter().flat_map(|it| &it.paths);
        attempt.copied.iter().any(|it| is_new(it))
            || accesses().any(was_seen) && !accesses().any(is_fixed)
    }

    /// Returns whether the step must run again, since its replayed units could have changed how it ended.
    pub(super) fn take_units(&mut self, step: StepId, end: &End) -> bool {
        let attempt = self.attempts.get_mut(&step).expect("a running step has one");
        let Some((split, trace)) = attempt.split.as_mut().zip(attempt.trace.as_ref()) else {
            return false;
        };
        if let Err(error) = split.read_report() {
            attempt.uncacheable_reason =
                Some(format!("the list of its replayed files is lost: {error}"));
        }
        attempt.reason.extend(split.remark());
        if matches!(end, End::Exited(_)) {
            split.keep_programs(trace);
        }
        let Some(path) = split.clash(trace) else { return false };
        let (name, path) = (&self.plan.check(step).name, path.display());
        (self.events)(Event::Note(&format!(
            "{name} runs again, whole: two of its files use {path}"
        )));
        remove_leftovers(trace, &self.workspace.world.snapshot);
        self.workspace.cache.forget_units(split);
        self.discard_attempt(step);
        true
    }
}

/// Removes what an attempt that does not count has made in the repo, so that the next starts alike.
fn remove_leftovers(trace: &Trace, snapshot: &Snapshot) {
    let is_left = |access: &&Access| {
        let inside = RelPath::within(snapshot.root(), &access.path);
        access.before.is_none()
            && access.all_uses().contains(Uses::REPLACED)
            && inside
                .is_some_and(|it| snapshot.found(&it).is_some() && !snapshot.is_in_install(&it))
    };
    let made = BTreeSet::from_iter(trace.paths.iter().filter(is_left).map(|it| &it.path));
    // A directory that holds anyone else's file stays.
    made.iter()
        .rev()
        .for_each(|it| _ = std::fs::remove_file(it).or_else(|_| std::fs::remove_dir(it)));
}
