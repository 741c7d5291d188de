//! While the first commands run, the files of later steps are hashed. A file's digest holds only with its
//! stamp, so a later key is the same as without this.

use std::time::Instant;

use checkride_exec::Finished;
use checkride_graph::Part;
use checkride_model::Action;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::runner::Runner;

#[derive(Default)]
pub(super) struct Ahead {
    next_step: usize,
    read: FxHashSet<Part>,
}

impl Runner<'_> {
    /// Hashes until a job finishes, which it gives, or until no file or no time is left.
    pub(super) fn read_ahead(&mut self, deadline: Option<Instant>) -> Option<(usize, Finished)> {
        // A step's files can take long. Under `--bail` they may never be needed.
        let is_awaited = self.steering.is_some() || self.queue.waiting().next().is_some();
        if self.request.selection.bail || is_awaited {
            return None;
        }
        // A later snapshot may have caught a running command's first write to a mapped page, and
        // its next ones would leave the stamp as it is.
        if self.log.now() > 0 {
            return None;
        }
        let has_time = || deadline.is_none_or(|deadline| Instant::now() < deadline);
        while self.ahead.next_step < self.plan.steps.len() && has_time() && !self.must_stop() {
            if let Some(finished) = self.pool.as_mut()?.try_wait() {
                return Some(finished);
            }
            let step = self.ahead.next_step;
            self.ahead.next_step += 1;
            if self.awaits_key(step) {
                let (reads, world) =
                    (&self.workspace.graph.scope(step).reads, &self.workspace.world);
                let unread = reads.iter().filter(|part| self.ahead.read.insert((*part).clone()));
                let unread = Vec::from_iter(unread).into_par_iter().with_max_len(1);
                // A doubt is met again when the key is taken.
                unread.for_each(|part| _ = world.snapshot.digest(&part.region));
            }
        }
        None
    }

    fn awaits_key(&self, step: usize) -> bool {
        let (check, workspace) = (self.plan.check(step), &*self.workspace);
        self.reports[step].is_none()
            && !self.attempts.contains_key(&step)
            && matches!(check.action, Action::Spawn(_) | Action::Builtin(_))
            && workspace.is_selected(step)
            && workspace.part.as_ref().is_none_or(|part| part.leaves_out(step).is_none())
            && workspace.cache.refuses(check).is_none()
    }
}
