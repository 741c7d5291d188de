//! A large batch takes as long to key as a quick command takes to run, so one starts before it.

use checkride_graph::Ready;
use checkride_tree::{Change, ChangeKind};

use super::runner::{Runner, SMALL_PLAN};

impl Runner<'_> {
    /// Cuts the run's first large `batch` that an edit reaches to the edited target's step. That is
    /// likely to miss. If it replays, the guess has cost one batch.
    pub(super) fn lead_with_edited(&mut self, batch: &mut Vec<Ready>) {
        let Some(path) = self.workspace.edited.as_ref().filter(|_| self.pool.is_none()) else {
            return;
        };
        let edit = Change::new(path.clone(), ChangeKind::Edited);
        let is_edited = |ready: &Ready| {
            path.is_in(&self.plan.check(ready.step).root)
                && self.workspace.graph.scope(ready.step).is_reached_by(&edit)
        };
        let Some(at) = batch.iter().position(is_edited) else { return };
        self.workspace.edited = None;
        if self.may_wait(batch)
            && self.queue.may_lead(batch[at].step, batch.iter().map(|it| it.step))
        {
            let lead = batch.swap_remove(at);
            self.ready.extend(batch.splice(.., [lead]));
        }
    }

    /// Whether a first command starts now, and the ready steps are keyed while it runs.
    pub(super) fn starts_before_keys(&self) -> bool {
        !self.queue.is_running() && !self.queue.is_idle() && self.may_wait(&self.ready)
    }

    fn may_wait(&self, steps: &[Ready]) -> bool {
        // Keying such a step can give a file a fresh mtime, which the command would see as a write.
        let may_touch = |ready: &Ready| self.plan.check(ready.step).inputs.own_cache.is_some();
        !self.queue.is_serial() && steps.len() > SMALL_PLAN && !steps.iter().any(may_touch)
    }
}
