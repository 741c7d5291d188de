//! Which mtimes a tool's own cache can rely on.
//!
//! Cargo and tsc take a file as unchanged while its mtime is older than their last run. After
//! `mv lib.rs.bak lib.rs` it is, and they pass code that they never saw.

use checkride_model::{Digest, RelPath};
use serde::{Deserialize, Serialize};

use crate::hashing::Walk;
use crate::node::{File, Node};
use crate::region::Region;
use crate::snapshot::Snapshot;
use crate::stamp::Stamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Mtime {
    /// The file was there before the first snapshot of this checkout.
    Unknown,
    /// It was renamed, linked, moved or backdated into place.
    Suspect,
    /// It was written in place, so its mtime is when these bytes came to be at this path.
    Honest,
}

impl Mtime {
    /// In the order of their numbers.
    pub(crate) const ALL: [Self; 3] = [Self::Unknown, Self::Suspect, Self::Honest];

    pub(crate) fn after(old: Option<&File>, stamp: &Stamp, cap: Self) -> Self {
        let own = match old {
            Some(old) if old.stamp == *stamp && cap == Self::Honest => old.mtime,
            Some(old) if old.stamp.ctime > stamp.ctime => Self::Suspect,
            _ if stamp.was_last_written() => Self::Honest,
            _ => Self::Suspect,
        };
        own.min(cap)
    }
}

/// A file of a region.
pub struct DatedFile {
    pub path: RelPath,
    pub mtime: Mtime,
    /// Changes whenever the file does.
    pub stamp: Digest,
    pub in_install: bool,
    /// Whether it is, or lies behind, a symlink.
    pub linked: bool,
    pub permissions: u32,
    pub size: u64,
    /// The whole seconds of its mtime.
    pub second: i64,
}

impl Snapshot {
    /// The permissions and mtime of the file at `path`.
    pub fn mode_and_mtime(&self, path: &RelPath) -> Option<(u32, std::time::SystemTime)> {
        let Node::File(file) = &self.top.lookup(path)?.node else { return None };
        let since_epoch = std::time::Duration::from_nanos(file.stamp.mtime.try_into().ok()?);
        Some((file.stamp.mode & 0o7777, std::time::UNIX_EPOCH + since_epoch))
    }

    pub fn size(&self, path: &RelPath) -> Option<u64> {
        let Node::File(file) = &self.top.lookup(path)?.node else { return None };
        Some(file.stamp.size)
    }

    /// The regular files of `region` that `wanted` accepts, by name and by trust in their mtime.
    pub fn files(&self, region: &Region, wanted: &dyn Fn(&[u8], Mtime) -> bool) -> Vec<DatedFile> {
        let mut found = Vec::new();
        collect(self.walk(region), &RelPath::root(), false, wanted, &mut found);
        found
    }

    pub fn has_files(&self, region: &Region) -> bool {
        has_files(self.walk(region), &RelPath::root())
    }
}

fn has_files(walk: Walk, path: &RelPath) -> bool {
    walk.entries(path).any(|(entry, kept)| match walk.enter(entry, kept) {
        Some(below) => has_files(below, &path.join(&entry.name)),
        None => matches!(entry.node, Node::File(_)),
    })
}

fn collect(
    walk: Walk,
    path: &RelPath,
    linked: bool,
    wanted: &dyn Fn(&[u8], Mtime) -> bool,
    found: &mut Vec<DatedFile>,
) {
    for (entry, kept) in walk.entries(path) {
        let path = || path.join(&entry.name);
        let linked = linked || entry.link.is_some();
        match (&entry.node, walk.enter(entry, kept)) {
            (_, Some(below)) => collect(below, &path(), linked, wanted, found),
            (Node::File(file), _) if wanted(&entry.name, file.mtime) => found.push(DatedFile {
                path: path(),
                mtime: file.mtime,
                stamp: file.stamp.digest(),
                in_install: walk.dir.install,
                linked,
                permissions: file.stamp.mode & 0o777,
                size: file.stamp.size,
                second: file.stamp.mtime.div_euclid(1_000_000_000),
            }),
            _ => {}
        }
    }
}
