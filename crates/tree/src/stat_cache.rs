//! A snapshot between runs: a whole tree that is seldom written, and a patch to it.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use checkride_model::{Digest, RelPath};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::entries::{Bytes, Entries, Packed};
use crate::node::{Dir, Entry, Node};
use crate::partial::PartialDigests;
use crate::permissions::umask;
use crate::snapshot::Snapshot;
use crate::stamp::{self, Stamp};

/// The tree is written whole once its patch would be over one part in this many of it.
const PATCH_SHARE: usize = 8;
/// A patch of up to this many bytes costs nothing worth saving.
const SMALL_PATCH: usize = 16 << 10;
const DIRS_PER_JOB: usize = 32;
/// Enough for a directory's own fields, and for most entries.
const ENTRY_ROOM: usize = 96;

/// An earlier snapshot of the same checkout.
pub struct StatCache {
    pub(crate) top: Arc<Dir>,
    pub(crate) named: Arc<Vec<RelPath>>,
    pub(crate) rules: Digest,
    pub(crate) base: Base,
}

/// The bytes to keep of a snapshot.
pub struct Saved {
    pub patch: Pieces,
    /// `None` where the patch is to the tree that is kept already.
    pub tree: Option<Pieces>,
}

/// The tree that is kept whole.
pub(crate) struct Base {
    id: BaseId,
    top: Arc<Dir>,
    /// The most bytes that a patch to it may take.
    patch_limit: usize,
}

/// When and by which process it was written.
type BaseId = (i64, u32);

/// What stands before the directories of a patch.
#[derive(Serialize, Deserialize)]
struct PatchHead {
    base: BaseId,
    named: Arc<Vec<RelPath>>,
    rules: Digest,
    /// The digests of directories go by it.
    umask: u32,
}

/// A directory that is not as the base has it. The whole tree is one of these, to no base.
#[derive(Serialize, Deserialize)]
struct Changed<'a, E> {
    stamp: Stamp,
    listing_holds: bool,
    install: bool,
    digest: Option<Digest>,
    partial: PartialDigests,
    files: usize,
    #[serde(with = "serde_bytes")]
    packed: &'a [u8],
    /// The other entries. A directory among them is empty.
    held: Vec<E>,
    /// The length of each of those directories in the bytes that follow, so that any thread can
    /// decode it. One with no bytes is the base's of the same name.
    below: Vec<usize>,
}

/// Encoded directories, in order. They are not joined, since a large tree is megabytes.
type Pieces = Vec<Box<[u8]>>;

impl StatCache {
    /// `None` unless the two were saved to go together, and under this umask.
    pub fn from_bytes<B: Deref<Target = [u8]> + Send + Sync + 'static>(
        patch: B,
        tree: B,
    ) -> Option<Self> {
        let (patch, tree) = (Bytes::new(patch), Bytes::new(tree));
        let (head, changed) = postcard::take_from_bytes::<PatchHead>(&patch).ok()?;
        let PatchHead { base, named, rules, .. } = Some(head).filter(|it| it.umask == umask())?;
        let (id, whole) = postcard::take_from_bytes(&tree).ok().filter(|(id, _)| *id == base)?;
        let whole = apply(&tree, whole, None)?;
        let top = apply(&patch, changed, Some(&whole))?;
        let base = Base { id, top: whole, patch_limit: tree.len() / PATCH_SHARE };
        Some(Self { top, named, rules, base })
    }
}

impl Snapshot {
    /// The stat cache, unless the one that this run began with is as good.
    pub fn to_save(&self) -> Option<Saved> {
        if !self.shared.unsaved.swap(false, Relaxed) {
            return None;
        }
        let (named, rules) = (&self.named, self.shared.rules.digest());
        let patch = |base, pieces| {
            join(&PatchHead { base, named: named.clone(), rules, umask: umask() }, pieces)
        };
        let mut kept = self.shared.base.lock().expect("not poisoned");
        if let Some(base) = &*kept {
            let changed = diff(&self.top, Some(&base.top));
            if length(&changed) <= SMALL_PATCH.max(base.patch_limit) {
                return Some(Saved { patch: patch(base.id, changed), tree: None });
            }
        }
        *kept = None;
        let (id, tree) = self.whole();
        Some(Saved { patch: patch(id, Pieces::new()), tree: Some(tree) })
    }

    /// The tree as an earlier run, or this one, last kept it whole.
    pub(crate) fn base(&self) -> Option<Arc<Dir>> {
        self.shared.base.lock().expect("not poisoned").as_ref().map(|base| base.top.clone())
    }

    fn whole(&self) -> (BaseId, Pieces) {
        let id = (stamp::now(), std::process::id());
        (id, join(&id, diff(&self.top, None)))
    }
}

fn encode(value: &impl Serialize, room: usize) -> Box<[u8]> {
    postcard::to_io(value, Vec::with_capacity(room)).expect("a tree always serialises").into()
}

fn join(head: &impl Serialize, mut pieces: Pieces) -> Pieces {
    pieces.insert(0, encode(head, 0));
    pieces
}

fn length(pieces: &Pieces) -> usize {
    pieces.iter().map(|piece| piece.len()).sum()
}

fn diff(dir: &Arc<Dir>, base: Option<&Arc<Dir>>) -> Pieces {
    let is_shared = base.is_some_and(|base| Arc::ptr_eq(dir, base));
    let of_entry = |entry: &Entry| {
        let below = entry.dir()?;
        Some(diff(below, if is_shared { Some(below) } else { base_of(entry, base) }))
    };
    let subdirs = dir.entries.par_subdirs().with_min_len(DIRS_PER_JOB);
    let dirs: Vec<_> = subdirs.filter_map(of_entry).collect();
    if is_shared && !dir.has_learned.load(Relaxed) && dirs.iter().all(Vec::is_empty) {
        return Pieces::new();
    }
    let (packed, held) = dir.entries.pack();
    let room = packed.len() + (held.len() + 1) * ENTRY_ROOM;
    let own = Changed {
        stamp: dir.stamp,
        listing_holds: dir.listing_holds,
        install: dir.install,
        digest: dir.digest.get(),
        partial: dir.partial.clone(),
        files: dir.entries.len() - held.len(),
        packed: &packed,
        held,
        below: dirs.iter().map(length).collect(),
    };
    [encode(&own, room)].into_iter().chain(dirs.into_iter().flatten()).collect()
}

/// `bytes` are a part of `record`.
fn apply(record: &Bytes, bytes: &[u8], base: Option<&Arc<Dir>>) -> Option<Arc<Dir>> {
    if bytes.is_empty() {
        return base.cloned();
    }
    let (changed, mut rest) = postcard::take_from_bytes::<Changed<Entry>>(bytes).ok()?;
    let Changed { stamp, listing_holds, install, digest, partial, files, packed, mut held, below } =
        changed;
    let subdirs = held.iter_mut().filter(|entry| entry.dir().is_some());
    let mut lengths = below.into_iter();
    let with_bytes = |entry| Some((entry, rest.split_off(..lengths.next()?)?));
    let subdirs: Vec<(&mut Entry, &[u8])> = subdirs.map(with_bytes).collect::<Option<_>>()?;
    subdirs.into_par_iter().with_min_len(DIRS_PER_JOB).try_for_each(|(entry, bytes)| {
        apply(record, bytes, base_of(entry, base)).map(|dir| entry.node = Node::Dir(dir))
    })?;
    let entries = Entries::new(held, Packed::new(record, packed, files));
    let digest = digest.into();
    Some(Dir { stamp, listing_holds, install, entries, digest, partial, ..Dir::default() }.finish())
}

fn base_of<'a>(entry: &Entry, base: Option<&'a Arc<Dir>>) -> Option<&'a Arc<Dir>> {
    base?.entry(&entry.name)?.dir()
}
