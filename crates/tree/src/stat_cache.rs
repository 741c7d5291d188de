//! A snapshot between runs: a whole tree that is seldom written, and a patch to it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use checkride_model::{Digest, RelPath};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::node::{Dir, Entry, Node};
use crate::snapshot::Snapshot;
use crate::stamp;

/// The tree is written whole once its patch would be over one part in this many of it.
const PATCH_SHARE: usize = 8;
/// The same, for a tree that this very run wrote.
const FIRST_PATCH_SHARE: usize = 2;
/// A patch of up to this many bytes costs nothing worth saving.
const SMALL_PATCH: usize = 16 << 10;
const DIRS_PER_JOB: usize = 32;
/// Enough for most directories.
const ENCODING_ROOM: usize = 8 << 10;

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
}

/// A directory that is not as the base has it. The whole tree is one of these, to no base.
#[derive(Serialize, Deserialize)]
struct Changed<D> {
    /// Without the directories in it.
    dir: D,
    /// The position of each of those, and its length in the bytes that follow, so that any thread
    /// can decode it. One with no bytes is the base's of the same name.
    below: Vec<(usize, usize)>,
}

/// Encoded directories, in order. They are not joined, since a large tree is megabytes.
type Pieces = Vec<Box<[u8]>>;

impl StatCache {
    /// `None` unless the two were saved to go together.
    pub fn from_bytes(patch: &[u8], tree: &[u8]) -> Option<Self> {
        let (PatchHead { base, named, rules }, changed) = postcard::take_from_bytes(patch).ok()?;
        let (id, whole) = postcard::take_from_bytes(tree).ok().filter(|(id, _)| *id == base)?;
        let whole = apply(whole, None)?;
        let top = apply(changed, Some(&whole))?;
        let base = Base { id, top: whole, patch_limit: tree.len() / PATCH_SHARE };
        Some(Self { top, named, rules, base })
    }
}

impl Snapshot {
    /// The tree to keep now, so that a run which learns little of it ends with only a patch.
    pub fn encode_ahead(&self) -> Pieces {
        let (id, tree) = self.whole();
        let base =
            Base { id, top: self.top.clone(), patch_limit: length(&tree) / FIRST_PATCH_SHARE };
        *self.shared.base.lock().expect("not poisoned") = Some(base);
        tree
    }

    /// The stat cache, unless the one that this run began with is as good.
    pub fn to_save(&self) -> Option<Saved> {
        if !self.shared.unsaved.swap(false, Relaxed) {
            return None;
        }
        let (named, rules) = (&self.named, self.shared.rules.digest());
        let patch = |base, pieces| join(&PatchHead { base, named: named.clone(), rules }, pieces);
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

fn encode(value: &impl Serialize) -> Box<[u8]> {
    let bytes = postcard::to_io(value, Vec::with_capacity(ENCODING_ROOM));
    bytes.expect("a tree always serialises").as_slice().into()
}

fn join(head: &impl Serialize, mut pieces: Pieces) -> Pieces {
    pieces.insert(0, encode(head));
    pieces
}

fn length(pieces: &Pieces) -> usize {
    pieces.iter().map(|piece| piece.len()).sum()
}

fn diff(dir: &Arc<Dir>, base: Option<&Arc<Dir>>) -> Pieces {
    let is_shared = base.is_some_and(|base| Arc::ptr_eq(dir, base));
    let of_entry = |&position: &usize| {
        let entry = &dir.entries[position];
        let below = entry.dir()?;
        let before = if is_shared { Some(below) } else { base_of(entry, base) };
        Some((position, diff(below, before)))
    };
    let subdirs = dir.subdirs.par_iter().with_min_len(DIRS_PER_JOB);
    let dirs: Vec<_> = subdirs.filter_map(of_entry).collect();
    if is_shared && !dir.has_learned.load(Relaxed) && dirs.iter().all(|(_, it)| it.is_empty()) {
        return Pieces::new();
    }
    let below = dirs.iter().map(|(position, pieces)| (*position, length(pieces))).collect();
    let own = encode(&Changed { dir: &**dir, below });
    [own].into_iter().chain(dirs.into_iter().flat_map(|(_, pieces)| pieces)).collect()
}

fn apply(bytes: &[u8], base: Option<&Arc<Dir>>) -> Option<Arc<Dir>> {
    if bytes.is_empty() {
        return base.cloned();
    }
    let (Changed::<Dir> { mut dir, below }, mut rest) = postcard::take_from_bytes(bytes).ok()?;
    let with_bytes = |(position, length)| Some((position, rest.split_off(..length)?));
    let below: Vec<(usize, &[u8])> = below.into_iter().map(with_bytes).collect::<Option<_>>()?;
    let subdirs = below.iter().map(|(position, _)| *position).collect();
    let decode = |(position, bytes)| {
        Some((position, apply(bytes, base_of(dir.entries.get(position)?, base))?))
    };
    let below = below.into_par_iter().with_min_len(DIRS_PER_JOB).map(decode);
    for (position, below) in below.collect::<Option<Vec<(usize, _)>>>()? {
        dir.entries[position].node = Node::Dir(below);
    }
    Some(dir.finish(subdirs))
}

fn base_of<'a>(entry: &Entry, base: Option<&'a Arc<Dir>>) -> Option<&'a Arc<Dir>> {
    base?.entry(&entry.name)?.dir()
}
