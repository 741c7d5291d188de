//! Keeps the snapshot fresh where it matters, and logs what was written during the run.

use std::collections::BTreeSet;

use checkride_graph::{ChangeList, Part, Scope, World};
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
    writes: ChangeList,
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
        Mark(self.writes.all().len())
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
            snapshot.written_since(before).into_iter().for_each(|it| self.writes.push(it));
            world.snapshot = snapshot;
        }
        Ok(())
    }

    /// Takes the writes since `mark` to the files that we `touched` for our own.
    pub fn own_touches(&mut self, mark: Mark, touched: impl Fn(&RelPath) -> bool) {
        let writes = self.writes.all();
        self.touches.extend((mark.0..writes.len()).filter(|at| touched(&writes[*at].path)));
    }

    pub fn since(&self, mark: Mark) -> &[Change] {
        &self.writes.all()[mark.0..]
    }

    /// The writes since `mark` to what `scope` reads.
    pub fn reaching(&mut self, scope: &Scope, mark: Mark) -> impl Iterator<Item = &Change> {
        let mut places = BTreeSet::new();
        for part in &scope.reads {
            places.extend(self.writes.reaching(part, mark.0).map(|(at, _)| at));
        }
        places.into_iter().map(|at| &self.writes.all()[at])
    }

    /// The first write since `mark` that can have left something else in `scope`.
    pub fn altering(&mut self, scope: &Scope, mark: Mark) -> Option<&Change> {
        let alters = |(at, change): (usize, &Change)| {
            (change.kind != ChangeKind::Scratch && !self.touches.contains(&at)).then_some(at)
        };
        let first_in = |part| self.writes.reaching(part, mark.0).find_map(alters);
        scope.reads.iter().filter_map(first_in).min().map(|at| &self.writes.all()[at])
    }
}
