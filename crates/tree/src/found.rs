//! What stands at one path, with no link followed: by a snapshot, or by the disk.

use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::BString;
use checkride_model::{Digest, Files, Hasher, RelPath};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use rustix::fs::FileType;
use serde::{Deserialize, Serialize};

use crate::node::{Dir, Entry, Node};
use crate::permissions::Permissions;
use crate::read::open;
use crate::snapshot::Snapshot;
use crate::stamp::{self, Stamp};

/// A smaller file may be a launcher or a path file, which names the checkout.
const SMALL_FILE: u64 = 64 << 10;
/// A larger file counts by its stat.
const HUGE_FILE: u64 = 1 << 30;
/// Past this many digests, those that a run did not use are forgotten.
const REMEMBERED: usize = 30_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Found {
    Absent,
    File {
        is_executable: bool,
    },
    Dir,
    /// By its text, with the checkout's path taken out.
    Link(Digest),
    /// A socket, a pipe or a device.
    Special,
    /// A directory on the way is closed, or is a link.
    OutOfReach,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EntryKind {
    File,
    Dir,
    Link,
    Special,
}

/// A directory's entries, sorted by name.
pub type Names = Vec<(BString, EntryKind)>;

/// All that a snapshot has below one directory. Two are equal if no scan between them found a difference.
#[derive(Clone)]
pub struct Subtree(Arc<Dir>);

impl PartialEq for Subtree {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Snapshot {
    /// `None` unless `path` is a directory that is neither hidden nor behind a link.
    pub fn subtree(&self, path: &RelPath) -> Option<Subtree> {
        (self.found(path) == Some(Found::Dir)).then_some(())?;
        let dir = if path.is_root() { &self.top } else { self.top.lookup(path)?.dir()? };
        Some(Subtree(dir.clone()))
    }

    /// `None` where the path is hidden, or the scan did not go.
    pub fn found(&self, path: &RelPath) -> Option<Found> {
        let (mut dir, mut names) = (&*self.top, path.components().peekable());
        while let Some(name) = names.next() {
            let Some(entry) = dir.entry(name) else { return Some(Found::Absent) };
            let is_last = names.peek().is_none();
            return Some(match (&entry.link, &entry.node) {
                _ if entry.hidden => return None,
                (Some(link), _) if is_last => Found::Link(link_digest(&link.target, self.root())),
                (Some(_), _) => Found::OutOfReach,
                (_, Node::Dir(below)) => {
                    dir = below;
                    continue;
                }
                (_, Node::File(_) | Node::Special(_)) if !is_last => Found::Absent,
                (_, Node::File(file)) => Found::File { is_executable: file.stamp.is_executable() },
                (_, Node::Special(_)) => Found::Special,
                (_, Node::Nothing | Node::Unscanned(_) | Node::Unreadable(_)) => return None,
            });
        }
        Some(Found::Dir)
    }

    /// Those of the file or directory at `path`, which is not the root.
    pub fn permissions(&self, path: &RelPath) -> Option<Permissions> {
        self.top.lookup(path)?.permissions()
    }

    /// The entries that count in the directory at `path`.
    pub fn names(&self, path: &RelPath) -> Names {
        let entries = self.top.subdir(path).into_iter().flat_map(|dir| dir.entries.items());
        let named = |item: crate::entries::Item| {
            let kind = match item.other() {
                None => EntryKind::File,
                Some(entry) if !self.counts(entry, &path.join(&entry.name)) => return None,
                Some(Entry { link: Some(_), .. }) => EntryKind::Link,
                Some(Entry {
                    node: Node::Dir(_) | Node::Unreadable(_) | Node::Unscanned(_),
                    ..
                }) => EntryKind::Dir,
                Some(_) => EntryKind::Special,
            };
            Some((item.name().into(), kind))
        };
        entries.filter_map(named).collect()
    }

    /// Whether the entry at `path` is there, and counts for no listing.
    pub fn passes_over(&self, path: &RelPath) -> bool {
        self.top.lookup(path).is_some_and(|entry| !self.counts(entry, path))
    }

    /// That of a plain file, which its digest is of.
    pub fn file_stamp(&self, path: &RelPath) -> Option<Stamp> {
        match self.top.lookup(path)? {
            Entry { link: None, node: Node::File(file), .. } => Some(file.stamp),
            _ => None,
        }
    }

    /// Whether the disk differs from the snapshot at `path`, or in the names that it lists.
    pub fn is_stale_at(&self, path: &RelPath) -> bool {
        let known = match self.top.lookup(path) {
            _ if path.is_root() => Some(self.top.stamp),
            Some(Entry { link: Some(link), .. }) => Some(link.stamp),
            Some(Entry { node: Node::File(file), .. }) => Some(file.stamp),
            Some(Entry { node: Node::Dir(dir), .. }) => Some(dir.stamp),
            Some(_) => return false,
            None => None,
        };
        known != lstat(&path.under(self.root())).ok() && self.found(path).is_some()
    }

    /// A tool may walk into a nested repo, though no scope has it. And tools make an install
    /// directory just to hold their cache.
    fn counts(&self, entry: &Entry, path: &RelPath) -> bool {
        let holds_only_caches = |dir: &Dir| {
            &*entry.name == b"node_modules"
                && dir.entries.items().all(|it| it.other().is_some_and(|it| it.hidden))
        };
        match entry.hidden {
            true => self.nested_repo_of(path).is_some() && !self.excludes(path),
            false => entry.link.is_some() || !entry.dir().is_some_and(|it| holds_only_caches(it)),
        }
    }
}

/// The paths that no snapshot has. A file is read again only if its stamp has moved.
#[derive(Default, Serialize, Deserialize)]
pub struct Disk {
    digests: FxHashMap<BString, Hashed>,
    #[serde(skip)]
    has_learned: bool,
    /// What each path was when it was last looked at.
    #[serde(skip)]
    stamps: FxHashMap<BString, Result<Stamp, rustix::io::Errno>>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Hashed {
    stamp: Stamp,
    digest: Digest,
    #[serde(skip)]
    is_used: bool,
}

impl Disk {
    /// Anything may have been written since it last looked.
    pub fn forget(&mut self) {
        self.stamps.clear();
    }

    /// `root` is the checkout.
    pub fn found(&mut self, path: &Path, root: &Path) -> Found {
        use rustix::io::Errno;
        match self.stamp(path).map(|stamp| (stamp.file_type(), stamp)) {
            Ok((FileType::RegularFile, it)) => Found::File { is_executable: it.is_executable() },
            Ok((FileType::Directory, _)) => Found::Dir,
            Ok((FileType::Symlink, _)) => path.read_link().map_or(Found::OutOfReach, |text| {
                Found::Link(link_digest(text.as_os_str().as_encoded_bytes(), root))
            }),
            Ok(_) => Found::Special,
            Err(Errno::NOENT | Errno::NOTDIR | Errno::NAMETOOLONG) => Found::Absent,
            Err(_) => Found::OutOfReach,
        }
    }

    pub fn permissions(&mut self, path: &Path) -> Option<Permissions> {
        self.stamp(path).ok().map(Permissions::of)
    }

    pub fn names(path: &Path) -> io::Result<Names> {
        let named = |entry: io::Result<std::fs::DirEntry>| {
            let entry = entry?;
            let kind = match entry.file_type()? {
                it if it.is_file() => EntryKind::File,
                it if it.is_dir() => EntryKind::Dir,
                it if it.is_symlink() => EntryKind::Link,
                _ => EntryKind::Special,
            };
            Ok((entry.file_name().into_vec().into(), kind))
        };
        let mut names = path.read_dir()?.map(named).collect::<io::Result<Names>>()?;
        names.sort_by(|one, other| one.0.cmp(&other.0));
        Ok(names)
    }

    /// Reads, on every core, those of the files whose digest is not known.
    pub fn read_ahead(&mut self, files: impl Iterator<Item = PathBuf>, root: &Path) {
        let unknown = |path: PathBuf| {
            let stamp = self.stamp(&path).ok()?;
            let is_wanted = stamp.file_type() == FileType::RegularFile;
            (is_wanted && self.known(&path, stamp).is_none()).then_some((path, stamp))
        };
        let unknown = Vec::from_iter(files.filter_map(unknown));
        let read = |(path, stamp): (PathBuf, Stamp)| Some((hash(&path, stamp, root)?, path));
        for (hashed, path) in unknown.into_par_iter().filter_map(read).collect::<Vec<_>>() {
            self.learn(&path, hashed);
        }
    }

    /// The digest of a regular file. `None` if it is being written.
    pub fn digest(&mut self, path: &Path, root: &Path) -> Option<Digest> {
        let stamp = self.stamp(path).ok()?;
        self.known(path, stamp).or_else(|| Some(self.learn(path, hash(path, stamp, root)?)))
    }

    /// Says whether there is anything new to keep.
    pub fn settle(&mut self) -> bool {
        if self.has_learned && self.digests.len() > REMEMBERED {
            self.digests.retain(|_, hashed| hashed.is_used);
        }
        std::mem::take(&mut self.has_learned)
    }

    fn stamp(&mut self, path: &Path) -> Result<Stamp, rustix::io::Errno> {
        let known = self.stamps.get(bytes(path)).copied();
        known.unwrap_or_else(|| *self.stamps.entry(bytes(path).into()).or_insert(lstat(path)))
    }

    fn known(&mut self, path: &Path, stamp: Stamp) -> Option<Digest> {
        let hashed = self.digests.get_mut(bytes(path)).filter(|it| it.stamp == stamp)?;
        hashed.is_used = true;
        Some(hashed.digest)
    }

    fn learn(&mut self, path: &Path, hashed: Hashed) -> Digest {
        self.has_learned = true;
        self.digests.insert(bytes(path).into(), hashed);
        hashed.digest
    }
}

fn hash(path: &Path, stamp: Stamp, root: &Path) -> Option<Hashed> {
    stamp::wait_until(stamp.settles_at(stamp::now()));
    let read = || {
        let mut file = open(path)?.take(stamp.size);
        if stamp.size >= SMALL_FILE {
            return Digest::of_reader(file);
        }
        let mut text = Vec::with_capacity(stamp.size as usize);
        file.read_to_end(&mut text)?;
        Ok(Hasher::new("installed").field_without(&text, root).finish())
    };
    // A check that cannot open a file can still stat it.
    let digest = (stamp.size < HUGE_FILE).then(read).and_then(Result::ok);
    let digest = digest.unwrap_or_else(|| stamp.digest());
    (lstat(path) == Ok(stamp)).then_some(Hashed { stamp, digest, is_used: true })
}

fn lstat(path: &Path) -> Result<Stamp, rustix::io::Errno> {
    rustix::fs::lstat(path).map(|stat| Stamp::of(&stat))
}

fn link_digest(text: &[u8], root: &Path) -> Digest {
    Hasher::new("link").field_without(text, root).finish()
}

fn bytes(path: &Path) -> &bstr::BStr {
    path.as_os_str().as_encoded_bytes().into()
}
