//! Steers one pass over the plan: it gives the held results, and stops for an edit.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use checkride_exec::Pool;
use checkride_graph::Graph;
use checkride_model::{CheckReport, Order, RelPath};
use checkride_tree::{Change, Snapshot};

use super::authors::{Authors, has_same_bytes};
use super::hints::Hints;
use super::view::refreshed;
use crate::run::Steering;

pub(super) struct Pass<'a> {
    pub held: Vec<Option<CheckReport>>,
    /// Whether the pass follows a plain edit.
    pub is_awaited: bool,
    pub hints: &'a mut Hints,
    pub authors: &'a Authors,
    pub signals: &'a Pool,
    /// The tree when the pass began, and as events have shown it since.
    pub before: &'a Snapshot,
    pub now: Snapshot,
    /// Without events, how often to scan, and when that was last done.
    pub poll_every: Duration,
    pub polled_at: Instant,
    pub edits: Vec<Change>,
    pub touches: Touches,
}

/// The files that a pass gave a fresh mtime, sorted, each time with the tree just after.
#[derive(Default)]
pub(super) struct Touches(Vec<(Vec<RelPath>, Snapshot)>);

impl Steering for Pass<'_> {
    fn take_held(&mut self, step: usize) -> Option<CheckReport> {
        self.held[step].take()
    }

    fn holds(&self, step: usize) -> bool {
        self.held[step].is_some()
    }

    fn is_awaited(&self) -> bool {
        self.is_awaited
    }

    fn after_touch(&mut self, files: Vec<RelPath>, snapshot: &Snapshot) {
        self.touches.0.push((files, snapshot.clone()));
    }

    fn to_cancel(&mut self, running: &[usize], graph: &Graph) -> Vec<usize> {
        if self.signals.signal().is_some() {
            return running.to_vec();
        }
        self.look(graph);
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

impl Touches {
    /// Takes out the changes that are those touches and nothing more.
    pub fn remove_from(&self, changes: &mut Vec<Change>, [before, after]: [&Snapshot; 2]) {
        for (files, touched) in &self.0 {
            let later: HashSet<_> =
                after.written_since(touched).into_iter().map(|it| it.path).collect();
            changes.retain(|change| {
                files.binary_search(&change.path).is_err()
                    || later.contains(&change.path)
                    || !has_same_bytes(change, before, after)
            });
        }
    }
}

impl Pass<'_> {
    fn look(&mut self, graph: &Graph) {
        let mut batch = self.hints.next(Duration::ZERO);
        if batch.is_vague || self.hints.is_polling() && self.polled_at.elapsed() > self.poll_every {
            batch.paths = [RelPath::root()].into();
        }
        if batch.paths.is_empty() {
            return;
        }
        // The survey after the pass meets the same error, and reports it.
        let Ok(now) = refreshed(&self.now, batch.paths.iter()) else { return };
        let mut changes = self.authors.changes(&self.now, &now, graph);
        changes.retain(|change| self.authors.is_sure_edit(change, [self.before, &now], graph));
        self.edits.extend(changes);
        (self.now, self.polled_at) = (now, Instant::now());
    }
}
