//! Reading many records on another thread, before a run asks for them one by one.

use std::thread::JoinHandle;

use checkride_model::Digest;
use rustc_hash::FxHashMap;

use crate::index::{Index, Row};
use crate::{Kind, Store};

/// Fewer records than this take less time than a second connection.
const FEW: usize = 100;
/// A larger record is not held in memory on a guess.
const SMALL: usize = 4 << 10;

/// As `Index::read` gives them.
type Rows = FxHashMap<Digest, (Row, bool)>;

#[derive(Default)]
pub(crate) struct Ahead {
    reader: Option<JoinHandle<Option<Rows>>>,
    rows: Rows,
}

impl Store {
    /// Says which records are likely to be asked for. It changes no answer.
    pub fn expect(&mut self, kind: Kind, keys: Vec<Digest>) {
        if keys.len() < FEW || self.index.is_none() {
            return;
        }
        let (dir, build) = (self.dir.clone(), self.build.clone());
        // A fault is left for the read that follows to meet.
        let read = move || {
            let index = Index::open(&dir).ok()?;
            let ids = keys.into_iter().map(|key| crate::id(&build, kind, key));
            let rows = ids.filter_map(|id| Some((id, index.read(id).ok()??)));
            let is_small = |row: &Row| matches!(row, Row::Inline(bytes) if bytes.len() <= SMALL);
            Some(rows.filter(|(_, (row, _))| is_small(row)).collect())
        };
        self.ahead.reader = std::thread::Builder::new().spawn(read).ok();
    }
}

impl Ahead {
    /// Each is given once, so whoever writes a record need only take it.
    pub fn take(&mut self, id: Digest) -> Option<(Row, bool)> {
        if let Some(reader) = self.reader.take() {
            self.rows = reader.join().ok().flatten().unwrap_or_default();
        }
        self.rows.remove(&id)
    }
}
