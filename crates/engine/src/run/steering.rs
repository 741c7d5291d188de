//! Where `watch` and `audit` take a hand in a run.

use std::time::{Duration, Instant};

use checkride_exec::{Finished, Job};
use checkride_graph::{Graph, Ready};
use checkride_model::{CheckReport, RelPath};
use checkride_tree::Snapshot;

use super::runner::Runner;
use super::write_log::Mark;

/// How often the steering is asked about the running checks.
const GLANCE: Duration = Duration::from_millis(10);

pub(crate) trait Steering {
    /// An earlier result to report for the step, with no key taken.
    fn take_held(&mut self, _step: usize) -> Option<CheckReport> {
        None
    }

    fn holds(&self, _step: usize) -> bool {
        false
    }

    /// Whether someone waits for the first command, so that it starts before the rest are keyed.
    fn is_awaited(&self) -> bool {
        false
    }

    fn before_start(&mut self, _step: usize, _job: &mut Job) {}

    /// The run has given these files a fresh mtime, which `snapshot` shows.
    fn after_touch(&mut self, _files: Vec<RelPath>, _snapshot: &Snapshot) {}

    /// Those of the `running` steps that must be ended.
    fn to_cancel(&mut self, _running: &[usize], _graph: &Graph) -> Vec<usize> {
        Vec::new()
    }

    /// Whether no further step may start.
    fn has_stopped(&self) -> bool {
        false
    }
}

impl Runner<'_> {
    /// Until an awaited command has started, puts back all but the first steps of `batch`.
    pub(super) fn shorten(&mut self, batch: &mut Vec<Ready>) {
        let Some((steering, most)) = self.steering.as_ref().zip(self.head_start) else { return };
        batch.sort_by_key(|ready| ready.step);
        let mut to_key = batch.iter().enumerate().filter(|(_, it)| !steering.holds(it.step));
        if let Some((at, _)) = to_key.nth(most) {
            self.ready.extend(batch.split_off(at));
            // They may all be replays, and each batch has a cost of its own.
            self.head_start = Some(most * 4);
        }
    }

    /// Reports the step's held result, unless this run has undone it. Returns whether it did.
    pub(super) fn report_held(&mut self, step: usize) -> bool {
        let held = self.steering.as_mut().and_then(|steering| steering.take_held(step));
        let scope = self.workspace.graph.scope(step);
        let Some(report) = held.filter(|_| {
            self.frontier.unmet(step).is_none()
                && self.log.altering(scope, Mark::default()).is_none()
        }) else {
            self.workspace.graph.forget_outcome(step);
            return false;
        };
        let passed = report.entry.ok;
        self.has_bailed |= self.request.selection.bail && !passed;
        self.report(step, report, passed, 0);
        true
    }

    /// The next job to finish, unless `deadline` comes first. At least one is running.
    pub(super) fn wait(&mut self, deadline: Option<Instant>) -> Option<(usize, Finished)> {
        let left = || deadline.map_or(Duration::MAX, |it| it.duration_since(Instant::now()));
        let pool = self.pool.as_mut().expect("a job is running");
        let Some(steering) = &mut self.steering else { return pool.wait_for(left()) };
        let running = pool.running();
        loop {
            for step in steering.to_cancel(&running, &self.workspace.graph) {
                pool.cancel(step);
            }
            let finished = pool.wait_for(GLANCE);
            if finished.is_some() || left().is_zero() {
                return finished;
            }
        }
    }
}
