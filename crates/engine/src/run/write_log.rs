//! Keeps the snapshot fresh where it matters, and logs what was written during the run.

use checkride_graph::{Part, Scope, World};
use checkride_model::RelPath;
use checkride_tree::{Change, ChangeKind, Outside};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Error;

#[derive(Default)]
pub(super) struct WriteLog {
    /// Counts the moments at which something of this run may have written. The first snapshot is 0.
    clock: u64,
    looked_at: FxHashMap<Part, u64>,
    /// In the order in which they were found.
    writes: Vec<Change>,
    /// The places in that log of the fresh mtimes that we gave.
    touches: FxHashSet<usize>,
}

/// A place in the log of writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Mark(usize);

impl WriteLog {
    /// Notes that something may just have written, and gives that moment.
    pub fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    pub fn now(&self) -> u64 {
        self.clock
    }

    pub fn mark(&self) -> Mark {
        Mark(self.writes.len())
    }

    /// In one pass, looks again at each scope that was last seen before the moment beside it.
    pub fn look<'a>(
        &mut self,
        scopes: impl Iterator<Item = (&'a Scope, u64)>,
        world: &mut World,
    ) -> Result<(), Error> {
        self.look_beside(scopes, world, |_| {})
    }

    /// `look`, which runs `beside` during its pass, if it makes one.
    pub fn look_beside<'a>(
        &mut self,
        scopes: impl Iterator<Item = (&'a Scope, u64)>,
        world: &mut World,
        beside: impl FnOnce(&mut Outside) + Send,
    ) -> Result<(), Error> {
        let mut stale = Vec::new();
        for (scope, not_before) in scopes.filter(|(_, not_before)| *not_before > 0) {
            for part in scope.parts() {
                let looked_at = self.looked_at.entry(part.clone()).or_default();
                if *looked_at < not_before {
                    *looked_at = self.clock;
                    stale.push(&part.region);
                }
            }
        }
        if !stale.is_empty() {
            let World { snapshot: before, outside } = world;
            outside.forget();
            let (snapshot, ()) = rayon::join(|| before.refresh(&stale), || beside(outside));
            let snapshot = snapshot.map_err(Error::io("read", before.root()))?;
            self.writes.extend(snapshot.written_since(before));
            world.snapshot = snapshot;
        }
        Ok(())
    }

    /// Takes the writes since `mark` to the files that we `touched` for our own.
    pub fn own_touches(&mut self, mark: Mark, touched: impl Fn(&RelPath) -> bool) {
        let since = mark.0..self.writes.len();
        self.touches.extend(since.filter(|at| touched(&self.writes[*at].path)));
    }

    pub fn since(&self, mark: Mark) -> &[Change] {
        &self.writes[mark.0..]
    }

    /// The writes since `mark` to what `scope` reads.
    pub fn reaching<'a>(
        &'a self,
        scope: &'a Scope,
        mark: Mark,
    ) -> impl Iterator<Item = &'a Change> {
        self.since(mark).iter().filter(|change| scope.is_reached_by(change))
    }

    /// The first write since `mark` that can have left something else in `scope`.
    pub fn altering(&self, scope: &Scope, mark: Mark) -> Option<&Change> {
        let others = (mark.0..self.writes.len()).filter(|at| !self.touches.contains(at));
        others
            .map(|at| &self.writes[at])
            .find(|change| change.kind != ChangeKind::Scratch && scope.is_reached_by(change))
    }
}
