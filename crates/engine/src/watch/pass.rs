//! Stops a pass over the plan for an edit.

use std::time::{Duration, Instant};

use checkride_exec::Pool;
use checkride_graph::Graph;
use checkride_model::{Files, Order, RelPath};
use checkride_tree::{Change, Snapshot};

use super::hints::Hints;
use super::view::{matters, refreshed};
use crate::run::RunHooks;
use crate::write_log::Content;

pub(super) struct Pass<'a> {
    pub hints: &'a mut Hints,
    pub signals: &'a Pool,
    /// False for a file that a check may have written itself.
    pub may_stop_for: &'a dyn Fn(&RelPath) -> bool,
    /// The tree when the pass began, and as events have shown it since.
    pub before: Snapshot,
    pub now: Snapshot,
    /// Without events, how often to scan, and when that was last done.
    pub poll_every: Duration,
    pub polled_at: Instant,
    pub edits: Vec<Change>,
}

impl RunHooks for Pass<'_> {
    fn to_cancel(&mut self, running: &[usize], graph: &Graph) -> Vec<usize> {
        if self.signals.signal().is_some() {
            return running.to_vec();
        }
        self.rescan_paths(graph);
        // Fixers and generators go first, and one that is stopped could leave half a file.
        let must_go = |step: &usize| {
            graph.plan.check(*step).order != Order::First
                && self.edits.iter().any(|edit| graph.scope(*step).is_reached_by(edit))
        };
        running.iter().copied().filter(must_go).collect()
    }

    fn has_stopped(&self) -> bool {
        !self.edits.is_empty() || self.signals.signal().is_some()
    }
}

impl Pass<'_> {
    fn rescan_paths(&mut self, graph: &Graph) {
        let mut batch = self.hints.next(Duration::ZERO);
        if batch.is_vague || self.hints.is_polling() && self.polled_at.elapsed() > self.poll_every {
            batch.paths = [RelPath::root()].into();
        }
        if batch.paths.is_empty() {
            return;
        }
        // The scan at the end of the pass meets the same error, and reports it.
        let Ok(now) = refreshed(&self.now, batch.paths.iter()) else { return };
        let mut changes = now.written_since(&self.now);
        changes.retain(|change| matters(change, graph) && self.is_an_edit(change, &now, graph));
        self.edits.extend(changes);
        (self.now, self.polled_at) = (now, Instant::now());
    }

    /// Only if it is sure enough to stop a check for. The witnesses judge all the rest.
    fn is_an_edit(&self, change: &Change, now: &Snapshot, graph: &Graph) -> bool {
        let (path, before) = (&change.path, Content::of(&self.before, &change.path));
        let mut outputs = graph.plan.steps.iter().flat_map(|step| &step.scope.outputs);
        matches!(before, Content::File(..))
            && !before.is_same(Content::of(now, path))
            && !now.is_ignored(path)
            && (self.may_stop_for)(path)
            && !outputs.any(|part| part.region.is_reached_by(change))
    }
}
