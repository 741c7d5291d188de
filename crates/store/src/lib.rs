//! The per-user store of results.
//!
//! Internal to checkride: only the root package's library is public API.
//! It keeps what it is given, and never decides what is safe to keep. No fault in it is an error
//! to a run: a read becomes a miss, a write is dropped, and the first fault is kept for a warning.

mod ahead;
mod blobs;
mod index;
mod network;
mod upkeep;
mod value;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use checkride_model::{Digest, Env};
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use index::{Index, Row};
pub use network::network_file_system;
pub use upkeep::{Status, clean, prune, status};
pub use value::Value;

pub const DEFAULT_MAX_SIZE: u64 = 2 << 30;
/// Everything lives in this directory, so that cleaning cannot reach a neighbour.
const LAYOUT: &str = "store-v1";
const FILES: &str = "files";
const TOOLS: &str = "tools";
/// A larger value is a file of its own, where SQLite would write it twice.
const INLINE_LIMIT: usize = 256 << 10;
const BLOCK: usize = 128 << 10;

/// Where the user's store is, if the environment names a home at all.
pub fn location(env: &Env) -> Option<PathBuf> {
    let caches = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    env.path("CHECKRIDE_CACHE_DIR")
        .or_else(|| Some(env.dir_or_home("XDG_CACHE_HOME", caches)?.join("checkride")))
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("an entry is damaged")]
    Damaged,
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Database(#[from] rusqlite::Error),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    ReadWrite,
}

/// What a record is. Records of different kinds never share an id.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Result,
    Listing,
    StatTree,
    StatPatch,
    History,
    Ledgers,
    /// The content of a tool, by the stats of its files.
    Tool,
    /// What a checkout's manifests say.
    Parsed,
    /// What a traced check's key leads to.
    Witnesses,
    /// Facts that witnesses share.
    Section,
    /// The digests of the files outside a checkout that its checks read.
    Disk,
    /// What the passes in a test runner's own cache rest on.
    Passes,
    /// The witnesses of a check's units.
    Units,
    /// The digests of the files of a checkout's tools.
    ToolFiles,
}

pub struct Store {
    dir: PathBuf,
    index: Option<Index>,
    access: Access,
    /// Names the build of checkride. Another build's records are never seen.
    build: Digest,
    unwritten: HashMap<Digest, Row>,
    /// As `Index::read` gave them. Each is used once.
    ahead: FxHashMap<Digest, (Row, bool)>,
    /// Entries that were read, and whose last use is due to be brought up to date.
    used: Vec<Digest>,
    has_grown: bool,
    fault: Option<Fault>,
}

impl Store {
    pub fn open(location: &Path, access: Access, build: &str) -> Self {
        let (dir, build) = (location.join(LAYOUT), Digest::of(build));
        let mut store = Self { dir, access, build, ..Self::closed() };
        if access == Access::ReadWrite || store.dir.exists() {
            store.connect();
        }
        store
    }

    /// A store that holds nothing and keeps nothing.
    pub fn closed() -> Self {
        Self {
            dir: PathBuf::new(),
            index: None,
            access: Access::Read,
            build: Digest([0; 32]),
            unwritten: HashMap::new(),
            ahead: Default::default(),
            used: Vec::new(),
            has_grown: false,
            fault: None,
        }
    }

    pub fn is_writable(&self) -> bool {
        self.access == Access::ReadWrite && self.index.is_some()
    }

    /// Where tools may keep their own caches, if anything can be kept.
    pub fn tools_dir(&self) -> Option<PathBuf> {
        self.is_writable().then(|| self.dir.join(TOOLS))
    }

    pub fn get<T: DeserializeOwned>(&mut self, kind: Kind, key: Digest) -> Option<T> {
        let bytes = self.get_bytes(kind, key)?;
        self.survive(postcard::from_bytes(&bytes).map_err(|_| Fault::Damaged))
    }

    pub fn put(&mut self, kind: Kind, key: Digest, value: &impl Serialize) {
        self.put_bytes(kind, key, postcard::to_stdvec(value).expect("records always serialise"));
    }

    pub fn has(&mut self, kind: Kind, key: Digest) -> bool {
        self.row(id(self.build, kind, key)).is_some()
    }

    pub fn get_bytes(&mut self, kind: Kind, key: Digest) -> Option<Value> {
        let id = id(self.build, kind, key);
        let value = match self.row(id)? {
            Row::Inline(bytes) => Value::inline(bytes),
            Row::File { .. } => {
                self.survive(Value::of_file(&self.file(id)).map_err(Fault::from))?
            }
        };
        let (bytes, sum) = value.parts();
        if sum == checksum(id, bytes) { Some(value) } else { self.discard(id) }
    }

    pub fn put_bytes(&mut self, kind: Kind, key: Digest, bytes: Vec<u8>) {
        self.put_pieces(kind, key, &[bytes]);
    }

    /// Keeps the pieces as one value.
    pub fn put_pieces(&mut self, kind: Kind, key: Digest, pieces: &[impl AsRef<[u8]>]) {
        if !self.is_writable() {
            return;
        }
        let id = id(self.build, kind, key);
        self.ahead.remove(&id);
        let pieces = pieces.iter().map(AsRef::as_ref);
        let size = pieces.clone().map(<[u8]>::len).sum::<usize>() + size_of::<Checksum>();
        if size <= INLINE_LIMIT {
            let mut bytes = Vec::with_capacity(size);
            pieces.for_each(|piece| bytes.extend_from_slice(piece));
            bytes.extend(checksum(id, &bytes));
            self.unwritten.insert(id, Row::Inline(bytes));
        } else {
            let written = self.write_file(id, size as u64, |file| write_summed(file, id, pieces));
            self.survive(written);
        }
    }

    pub fn remove(&mut self, kind: Kind, key: Digest) {
        self.remove_row(id(self.build, kind, key));
    }

    /// Keeps a record from being dropped as unused, though it was not read.
    pub fn note_use(&mut self, kind: Kind, key: Digest) {
        self.used.push(id(self.build, kind, key));
    }

    /// It grows when a read finds a record whose last use is long past.
    pub fn uses_noted(&self) -> usize {
        self.used.len()
    }

    /// Writes what was put, in one transaction. Returns whether it is now kept.
    pub fn flush(&mut self) -> bool {
        let (rows, mut used) =
            (std::mem::take(&mut self.unwritten), std::mem::take(&mut self.used));
        used.sort_unstable();
        used.dedup();
        let Some(index) = self.index.as_mut().filter(|_| self.access == Access::ReadWrite) else {
            return false;
        };
        self.has_grown |= !rows.is_empty();
        let written = index.write(&rows, &used);
        self.survive(written).is_some()
    }

    /// Flushes, trims the store to `max_size` bytes, and gives the run's one warning, if any.
    pub fn close(mut self, max_size: u64) -> Option<String> {
        if self.flush() && self.has_grown {
            let trimmed = self.trim(max_size);
            self.survive(trimmed);
        }
        let place = self.dir.parent()?.display();
        self.fault.as_ref().map(|fault| {
            format!(
                "the cache at {place} could not be used in full ({fault}), so checks may rerun. \
                 If that lasts, set CHECKRIDE_CACHE_DIR to a writable directory with room"
            )
        })
    }

    fn row(&mut self, id: Digest) -> Option<Row> {
        if let Some(row) = self.unwritten.get(&id) {
            return Some(row.clone());
        }
        let index = self.index.as_ref()?;
        let found = self.ahead.remove(&id).map_or_else(|| index.read(id), |row| Ok(Some(row)));
        let (row, is_use_due) = self.survive(found)??;
        self.used.extend(is_use_due.then_some(id));
        Some(row)
    }

    /// Forgets a damaged entry, so that it is written afresh.
    fn discard<T>(&mut self, id: Digest) -> Option<T> {
        self.fault.get_or_insert(Fault::Damaged);
        self.remove_row(id);
        None
    }

    fn remove_row(&mut self, id: Digest) {
        self.unwritten.remove(&id);
        self.ahead.remove(&id);
        if let Some(index) = self.index.as_mut().filter(|_| self.access == Access::ReadWrite) {
            let removed = index.remove(&[id]);
            self.survive(removed);
        }
    }

    fn connect(&mut self) {
        let opened = Index::open(&self.dir);
        self.index = self.survive(opened);
        // A damaged database has just been removed, so a second try starts a new one.
        if self.index.is_none() && self.is_corrupt() && self.access == Access::ReadWrite {
            self.index = Index::open(&self.dir).ok();
        }
    }

    fn is_corrupt(&self) -> bool {
        self.fault.as_ref().is_some_and(index::is_corruption)
    }

    fn survive<T>(&mut self, result: Result<T, Fault>) -> Option<T> {
        let fault = match result {
            Ok(value) => return Some(value),
            Err(fault) => fault,
        };
        if index::is_corruption(&fault) && self.access == Access::ReadWrite {
            let was_open = self.index.take().is_some();
            if std::fs::remove_dir_all(&self.dir).is_ok() && was_open {
                self.index = Index::open(&self.dir).ok();
            }
        }
        self.fault.get_or_insert(fault);
        None
    }
}

fn id(build: Digest, kind: Kind, key: Digest) -> Digest {
    // It fills one block of the hash, and a run takes thousands.
    let mut bytes = [kind as u8; 64];
    bytes[1..32].copy_from_slice(&build.0[1..]);
    bytes[32..].copy_from_slice(&key.0);
    Digest::of(bytes)
}

/// It finds damage, not forgery: whoever can write the store can write a sum too.
type Checksum = [u8; 16];

fn checksum(id: Digest, bytes: &[u8]) -> Checksum {
    with_id(id, xxh3_128(bytes))
}

/// So that a value cannot pass for another's.
fn with_id(id: Digest, sum: u128) -> Checksum {
    (sum ^ u128::from_le_bytes(*id.0.first_chunk().expect("it is longer"))).to_le_bytes()
}

/// Writes the pieces and then their `checksum`.
fn write_summed<'a>(
    file: &mut File,
    id: Digest,
    pieces: impl Iterator<Item = &'a [u8]>,
) -> io::Result<()> {
    let (mut sum, mut file) = (Xxh3::new(), BufWriter::with_capacity(BLOCK, file));
    for piece in pieces {
        sum.update(piece);
        file.write_all(piece)?;
    }
    file.write_all(&with_id(id, sum.digest128()))?;
    file.flush()
}

#[cfg(test)]
mod tests;
