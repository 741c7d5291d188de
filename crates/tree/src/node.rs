//! The tree that a snapshot holds. Unchanged directories are shared between snapshots.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use checkride_model::{Digest, RelPath};
use serde::{Deserialize, Serialize};

use crate::entries::Entries;
use crate::mtimes::Mtime;
use crate::name::Name;
use crate::partial::PartialDigests;
use crate::permissions::Permissions;
use crate::stamp::Stamp;

#[derive(Debug, Default)]
pub(crate) struct Dir {
    pub stamp: Stamp,
    /// Whether an entry made after the listing must have changed the stamp.
    pub listing_holds: bool,
    /// Whether it is `node_modules` or a virtual environment, or lies in one.
    pub install: bool,
    pub entries: Entries,
    /// How many entries lie below it, at any depth.
    pub size: usize,
    pub digest: LazyDigest,
    pub partial: PartialDigests,
    /// Whether a digest of it, or a file's, was filled in after it was loaded.
    pub has_learned: AtomicBool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub name: Name,
    /// Whether it counts only for a check that names it: a cache, or an excluded path.
    pub hidden: bool,
    /// For a symlink, `node` is its referent.
    pub link: Option<Box<Link>>,
    pub node: Node,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Node {
    File(File),
    /// The stat cache encodes each directory apart.
    Dir(#[serde(skip)] Arc<Dir>),
    /// A socket, pipe or device, by its mode.
    Special(u32),
    /// Behind a link that is broken, loops, or counts as a link only.
    Nothing,
    /// Hidden, and not looked into.
    Unscanned(Stamp),
    Unreadable(Box<str>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct File {
    pub stamp: Stamp,
    pub counts_by: CountsBy,
    pub mtime: Mtime,
    pub digest: LazyDigest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum CountsBy {
    Content,
    /// Installers write the checkout's path into their launchers, and worktrees should share keys.
    ContentLessCheckout,
    Stat,
}

impl CountsBy {
    /// In the order of their numbers.
    pub const ALL: [Self; 3] = [Self::Content, Self::ContentLessCheckout, Self::Stat];
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Link {
    pub stamp: Stamp,
    pub target: Vec<u8>,
    /// The paths in the repo that it leads through or to.
    pub reaches: Vec<RelPath>,
}

/// Filled when it is first asked for, and kept in the stat cache.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Option<Digest>")]
pub(crate) enum LazyDigest {
    /// Spares each file that is unpacked the filling of a lock.
    Loaded(Digest),
    Later(OnceLock<Digest>),
}

impl LazyDigest {
    pub fn get(&self) -> Option<Digest> {
        match self {
            Self::Loaded(digest) => Some(*digest),
            Self::Later(digest) => digest.get().copied(),
        }
    }

    /// The first digest that it was given stands.
    pub fn fill(&self, digest: Digest) -> Digest {
        match self {
            Self::Loaded(known) => *known,
            Self::Later(known) => *known.get_or_init(|| digest),
        }
    }
}

impl Default for LazyDigest {
    fn default() -> Self {
        Self::Later(OnceLock::new())
    }
}

impl From<Option<Digest>> for LazyDigest {
    fn from(known: Option<Digest>) -> Self {
        known.map(Self::Loaded).unwrap_or_default()
    }
}

impl Serialize for LazyDigest {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.get().serialize(serializer)
    }
}

impl Dir {
    /// Fills in what follows from its entries.
    pub fn finish(mut self) -> Arc<Self> {
        let below = self.entries.subdirs().filter_map(Entry::dir);
        self.size = self.entries.len() + below.map(|dir| dir.size).sum::<usize>();
        Arc::new(self)
    }

    /// Whether a directory with this stamp must hold the same names.
    pub fn lists(&self, stamp: Stamp) -> bool {
        self.listing_holds && self.stamp == stamp
    }

    pub fn position(&self, name: &[u8]) -> Option<usize> {
        let order = Name::order_against(name);
        self.entries.binary_search_by(|entry| order(&entry.name)).ok()
    }

    pub fn entry(&self, name: &[u8]) -> Option<&Entry> {
        self.position(name).map(|index| &self.entries[index])
    }

    /// `entry`, for a name that is likely at this position.
    pub fn entry_near(&self, position: usize, name: &[u8]) -> Option<&Entry> {
        let is_it = |at: &&Entry| std::ptr::eq(&*at.name, name) || *at.name == *name;
        self.entries.get(position).filter(is_it).or_else(|| self.entry(name))
    }

    /// The entries on the way to `path`, as far as the snapshot has them.
    pub fn trail<'a>(&'a self, path: &RelPath) -> impl Iterator<Item = &'a Entry> {
        path.components().scan(Some(self), |dir, name| {
            let entry = (*dir)?.entry(name)?;
            *dir = entry.dir().map(Arc::as_ref);
            Some(entry)
        })
    }

    pub fn lookup(&self, path: &RelPath) -> Option<&Entry> {
        self.trail(path).nth(path.components().count().checked_sub(1)?)
    }

    pub fn subdir(&self, path: &RelPath) -> Option<&Self> {
        if path.is_root() { Some(self) } else { self.lookup(path)?.dir().map(Arc::as_ref) }
    }
}

impl Entry {
    pub fn dir(&self) -> Option<&Arc<Dir>> {
        match &self.node {
            Node::Dir(dir) => Some(dir),
            _ => None,
        }
    }

    /// Those of a file or a directory.
    pub fn permissions(&self) -> Option<Permissions> {
        match &self.node {
            Node::File(file) => Some(Permissions::of(file.stamp)),
            Node::Dir(dir) => Some(Permissions::of(dir.stamp)),
            _ => None,
        }
    }

    /// The file, if it is one that is neither hidden nor linked.
    pub fn plain_file(&self) -> Option<&File> {
        match self {
            Self { node: Node::File(file), hidden: false, link: None, .. } => Some(file),
            _ => None,
        }
    }

    /// Whether a scan found nothing new in it, so that the older entry can stand for it.
    pub fn is_same(&self, older: &Self) -> bool {
        let same_node = match (&self.node, &older.node) {
            (Node::File(new), Node::File(old)) => {
                (new.stamp, new.counts_by, new.mtime) == (old.stamp, old.counts_by, old.mtime)
            }
            (Node::Dir(new), Node::Dir(old)) => Arc::ptr_eq(new, old),
            (Node::Special(new), Node::Special(old)) => new == old,
            (Node::Nothing, Node::Nothing) => true,
            (Node::Unscanned(new), Node::Unscanned(old)) => new == old,
            (Node::Unreadable(new), Node::Unreadable(old)) => new == old,
            _ => false,
        };
        same_node && self.hidden == older.hidden && self.link == older.link
    }
}
