//! Reading many records while there is time, before a run asks for them one by one.

use checkride_model::Digest;

use crate::index::Row;
use crate::{Kind, Store};

/// A larger record is not held in memory on a guess.
const SMALL: usize = 4 << 10;

impl Store {
    /// Reads the records that are likely to be asked for. It changes no answer.
    pub fn read_ahead(&mut self, kind: Kind, keys: impl Iterator<Item = Digest>) {
        let Some(index) = &self.index else { return };
        let mut ids = Vec::from_iter(keys.map(|key| crate::id(self.build, kind, key)));
        // In order, each page of the database's index is read once.
        ids.sort_unstable();
        self.ahead.reserve(ids.len());
        // A fault is left for the read that follows to meet.
        let rows = ids.into_iter().filter_map(|id| Some((id, index.read(id).ok()??)));
        let is_small = |row: &Row| matches!(row, Row::Inline(bytes) if bytes.len() <= SMALL);
        self.ahead.extend(rows.filter(|(_, (row, _))| is_small(row)));
    }
}
