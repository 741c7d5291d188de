//! Changes, and which of them reach a part.

use checkride_tree::{Change, Region};

use crate::path_index::PathIndex;
use crate::scope::Part;

#[derive(Default)]
pub struct ChangeList {
    changes: Vec<Change>,
    paths: PathIndex,
}

impl ChangeList {
    pub fn of<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Self {
        let mut list = Self::default();
        changes.into_iter().for_each(|change| list.push(change.clone()));
        list
    }

    pub fn push(&mut self, change: Change) {
        self.paths.push(&change.path);
        self.changes.push(change);
    }

    pub fn all(&self) -> &[Change] {
        &self.changes
    }

    /// Those from the place `start` on, in order, each with its place.
    pub fn reaching(
        &mut self,
        part: &Part,
        start: usize,
    ) -> impl Iterator<Item = (usize, &Change)> {
        let changes = &self.changes;
        let reaches = |at: usize, region: &Region| region.is_reached_by(&changes[at]);
        self.paths.in_part(part, start, reaches).iter().map(|&at| (at, &changes[at]))
    }

    pub fn reaches_any<'a>(&mut self, mut parts: impl Iterator<Item = &'a Part>) -> bool {
        parts.any(|part| self.reaching(part, 0).next().is_some())
    }
}
