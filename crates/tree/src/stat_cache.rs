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
/// A patch of up to this many bytes costs nothing worth saving.
const SMALL_PATCH: usize = 16 << 10;
const ENTRIES_PER_JOB: usize = 16;

/// An earlier snapshot of the same checkout.
pub struct StatCache {
    pub(crate) top: Arc<Dir>,
    pub(crate) named: Arc<Vec<RelPath>>,
    pub(crate) rules: Digest,
    pub(crate) base: Base,
}

/// The bytes to keep of a snapshot.
pub struct Saved {
    pub patch: Vec<u8>,
    /// `None` where the patch is to the tree that is kept already.
    pub tree: Option<Vec<u8>>,
}

/// The tree that is kept whole.
pub(crate) struct Base {
    id: BaseId,
    top: Arc<Dir>,
    bytes: usize,
}

/// When and by which process it was written.
type BaseId = (i64, u32);

#[derive(Serialize, Deserialize)]
struct Patch<'a> {
    base: BaseId,
    named: Arc<Vec<RelPath>>,
    rules: Digest,
    #[serde(borrow)]
    top: Option<Encoded<'a>>,
}

/// A directory that is not as the base has it. The whole tree is one of these, to no base.
#[derive(Serialize, Deserialize)]
struct Changed<'a> {
    /// With nothing in place of each directory in it.
    dir: Dir,
    /// Those directories, by position. `None` is the base's of the same name.
    #[serde(borrow)]
    below: Vec<(usize, Option<Encoded<'a>>)>,
}

/// The bytes of a `Changed`. Each can be decoded without those before it, and so on any thread.
type Encoded<'a> = &'a serde_bytes::Bytes;

impl StatCache {
    /// `None` unless the two were saved to go together.
    pub fn from_bytes(patch: &[u8], tree: &[u8]) -> Option<Self> {
        let Patch { base, named, rules, top } = postcard::from_bytes(patch).ok()?;
        let (id, whole): (BaseId, _) = postcard::from_bytes(tree).ok()?;
        let whole = apply(whole, None).filter(|_| id == base)?;
        let top = apply(top, Some(&whole))?;
        Some(Self { top, named, rules, base: Base { id, top: whole, bytes: tree.len() } })
    }
}

impl Snapshot {
    /// The stat cache, unless the one that this run began with is as good.
    pub fn to_save(&self) -> Option<Saved> {
        if !self.shared.unsaved.swap(false, Relaxed) {
            return None;
        }
        let (named, rules) = (&self.named, self.shared.rules.digest());
        let patch = |base, top: Option<Vec<u8>>| {
            encode(&Patch { base, named: named.clone(), rules, top: borrowed(&top) })
        };
        let mut kept = self.shared.base.lock().expect("not poisoned");
        if let Some(base) = &*kept {
            let patch = patch(base.id, diff(&self.top, Some(&base.top)));
            if patch.len() <= SMALL_PATCH.max(base.bytes / PATCH_SHARE) {
                return Some(Saved { patch, tree: None });
            }
        }
        *kept = None;
        let id = (stamp::now(), std::process::id());
        let tree = encode(&(id, borrowed(&diff(&self.top, None))));
        Some(Saved { patch: patch(id, None), tree: Some(tree) })
    }
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("a tree always serialises")
}

fn borrowed(bytes: &Option<Vec<u8>>) -> Option<Encoded<'_>> {
    bytes.as_deref().map(serde_bytes::Bytes::new)
}

fn diff(dir: &Arc<Dir>, base: Option<&Arc<Dir>>) -> Option<Vec<u8>> {
    let is_shared = base.is_some_and(|base| Arc::ptr_eq(dir, base));
    let of_entry = |(position, entry): (usize, &Entry)| {
        let below = entry.dir()?;
        let before = if is_shared { Some(below) } else { base_of(entry, base) };
        Some((position, diff(below, before)))
    };
    let entries = dir.entries.par_iter().with_min_len(ENTRIES_PER_JOB);
    let below: Vec<_> = entries.enumerate().filter_map(of_entry).collect();
    if is_shared && !dir.has_learned.load(Relaxed) && below.iter().all(|(_, it)| it.is_none()) {
        return None;
    }
    let mut entries = dir.entries.clone();
    below.iter().for_each(|(position, _)| entries[*position].node = Node::Nothing);
    let (digest, has_learned) = (dir.digest.clone(), false.into());
    let below = below.iter().map(|(position, bytes)| (*position, borrowed(bytes))).collect();
    Some(encode(&Changed { dir: Dir { entries, digest, has_learned, ..**dir }, below }))
}

fn apply(changed: Option<Encoded>, base: Option<&Arc<Dir>>) -> Option<Arc<Dir>> {
    let Some(bytes) = changed else { return base.cloned() };
    let Changed { mut dir, below } = postcard::from_bytes(bytes).ok()?;
    let of_entry = |&(position, changed): &(usize, Option<Encoded>)| {
        apply(changed, base_of(dir.entries.get(position)?, base))
    };
    let dirs: Vec<_> = below.par_iter().with_min_len(ENTRIES_PER_JOB).map(of_entry).collect();
    for ((position, _), below) in below.iter().zip(dirs) {
        dir.entries.get_mut(*position)?.node = Node::Dir(below?);
    }
    Some(Arc::new(dir))
}

fn base_of<'a>(entry: &Entry, base: Option<&'a Arc<Dir>>) -> Option<&'a Arc<Dir>> {
    base?.entry(&entry.name)?.dir()
}
