//! The Merkle tree over a region. A file is read when its digest is first asked for.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use bstr::ByteSlice;
use checkride_model::{Digest, Hasher, Listing, ListingHasher, RelPath};
use rayon::prelude::*;

use crate::node::{CountsBy, Dir, Entry, File, Node};
use crate::permissions::Permissions;
use crate::read::{UNREAD, open, open_dir, open_in};
use crate::region::Region;
use crate::snapshot::Snapshot;
use crate::stamp::Stamp;

/// A larger file is hashed a piece at a time.
const ONE_READ: u64 = 64 << 10;
/// A directory with fewer entries below it is quick to walk again, and keeps no partial digest.
const WORTH_KEEPING: usize = 32;

/// Why a region has no digest. Its checks then run, and are not stored.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DigestError {
    #[error("{path} cannot be read ({cause}); if no check needs it, add it to cache.exclude")]
    Unreadable { path: String, cause: String },
    #[error("{0} was written during the run")]
    Written(String),
}

/// Splits a name in a directory's listing from its kind, and says whether it is a directory.
pub fn entry_name(listed: &[u8]) -> (&[u8], bool) {
    let (name, kind) = listed.rsplit_once_str("/").unwrap_or((listed, b""));
    (name, kind == b"d")
}

/// A directory that a region's walk has reached.
#[derive(Clone, Copy)]
pub(crate) struct Walk<'a> {
    region: &'a Region,
    /// Where digests are taken, that of the region itself, which can have thousands of holes.
    region_id: Option<&'a OnceLock<Digest>>,
    pub dir: &'a Dir,
    /// Whether the region's globs have matched it, and so all below it.
    kept: bool,
    sees_hidden: bool,
}

impl<'a> Walk<'a> {
    /// The entries of this directory, at `path`, that are in the region or lead into it. Each comes
    /// with whether the globs keep it.
    pub fn entries(self, path: &RelPath) -> impl Iterator<Item = (&'a Entry, bool)> {
        self.entries_named(path, None)
    }

    /// Those of `entries` that are called `only`, or all of them.
    fn entries_named(
        self,
        path: &RelPath,
        only: Option<&[u8]>,
    ) -> impl Iterator<Item = (&'a Entry, bool)> {
        // Above the base only one entry can matter, however many there are.
        let toward_base = self.region.base().below(path).filter(|rest| !rest.is_empty());
        let next = toward_base.and_then(|rest| rest.split(|byte| *byte == b'/').next());
        let candidates = match next.or(only) {
            Some(name) if only.is_some_and(|only| only != name) => &[][..],
            Some(name) => self.dir.position(name).map_or(&[][..], |at| &self.dir.entries[at..=at]),
            None => &self.dir.entries[..],
        };
        let shows_hidden = self.sees_hidden || toward_base.is_some() && self.region.is_named();
        let takes_all = self.takes_all(path);
        let mut below = RelPath::root();
        candidates.iter().filter(move |entry| shows_hidden || !entry.hidden).filter_map(
            move |entry| {
                if takes_all {
                    return Some((entry, true));
                }
                below.set_joined(path, &entry.name);
                let keep = self.region.keep();
                let kept = self.kept || keep.holds_next(&below);
                let may_lead_in = || {
                    !matches!(entry.node, Node::File(_) | Node::Special(_))
                        && keep.may_match_below(&below)
                };
                let wanted = (kept || may_lead_in()) && !self.region.leaves_out_next(&below);
                wanted.then_some((entry, kept))
            },
        )
    }

    pub fn enter(self, entry: &'a Entry, kept: bool) -> Option<Self> {
        let sees_hidden = self.sees_hidden || entry.hidden;
        Some(Self { dir: entry.dir()?, kept, sees_hidden, ..self })
    }

    /// Whether all of the directory is in the region, so that its digest is the same for any.
    fn is_whole(&self, path: &RelPath) -> bool {
        !self.sees_hidden && self.takes_all(path)
    }

    /// Names all that decides which part of the directory it takes, where that is worth keeping.
    fn id(&self, path: &RelPath) -> Option<Digest> {
        let Self { region, region_id, dir, kept, sees_hidden } = *self;
        let goes_deep = kept || region.keep().has_any_depth() && path.is_in(region.base());
        let region_id = region_id.filter(|_| goes_deep && dir.size >= WORTH_KEEPING)?;
        let region_id = region_id.get_or_init(|| Digest::of_value(region));
        Some(Digest::of_value((region_id, path, kept, sees_hidden)))
    }

    fn takes_all(&self, path: &RelPath) -> bool {
        self.kept && !self.region.may_leave_out_below(path)
    }
}

impl Snapshot {
    pub(crate) fn walk<'a>(&'a self, region: &'a Region) -> Walk<'a> {
        let kept = region.keep().holds_next(&RelPath::root());
        Walk { region, region_id: None, dir: &self.top, kept, sees_hidden: false }
    }

    /// The digest of `region`: that of its listing at the repo's root.
    pub fn digest(&self, region: &Region) -> Result<Digest, DigestError> {
        let walk = Walk { region_id: Some(&OnceLock::new()), ..self.walk(region) };
        self.dir_digest(walk, &RelPath::root())
    }

    /// What `region` holds in the directory at `path`. See `entry_name`.
    pub fn listing(&self, region: &Region, path: &RelPath) -> Result<Listing, DigestError> {
        let mut walk = Walk { region_id: Some(&OnceLock::new()), ..self.walk(region) };
        let mut at = RelPath::root();
        for name in path.components() {
            let next = walk.entries_named(&at, Some(name)).next();
            match next.and_then(|(entry, kept)| walk.enter(entry, kept)) {
                Some(next) => (at, walk) = (at.join(name), next),
                None => return Ok(Listing::default()),
            }
        }
        let mut listing = Listing::default();
        self.list(walk, path, |name, digest| listing.push(name.concat(), digest))?;
        Ok(listing)
    }

    /// The digest of the regular file at `path`, if there is one.
    pub fn file_digest(&self, path: &RelPath) -> Result<Option<Digest>, DigestError> {
        let dir = path.parent().and_then(|parent| self.top.subdir(&parent));
        match dir.and_then(|dir| Some((dir, &dir.entry(path.name())?.node))) {
            Some((dir, Node::File(file))) => self.content(dir, file, || path.clone()).map(Some),
            _ => Ok(None),
        }
    }

    fn dir_digest(&self, walk: Walk, path: &RelPath) -> Result<Digest, DigestError> {
        let (dir, is_whole) = (walk.dir, walk.is_whole(path));
        let id = if is_whole { None } else { walk.id(path) };
        let known = if is_whole { dir.digest.get() } else { id.and_then(|id| dir.partial.get(id)) };
        if let Some(known) = known {
            return Ok(known);
        }
        let mut hasher =
            ListingHasher::with_room(if walk.kept { walk.dir.entries.len() } else { 1 });
        self.list(walk, path, |name, digest| hasher.push(name, digest))?;
        let digest = hasher.finish();
        if is_whole {
            dir.digest.fill(digest);
        }
        if is_whole || id.is_some_and(|id| dir.partial.add(id, digest)) {
            self.note_learned(dir);
        }
        Ok(digest)
    }

    /// Gives each item of the directory's listing, its name in pieces.
    fn list(
        &self,
        walk: Walk,
        path: &RelPath,
        mut push: impl FnMut(&[&[u8]], Digest),
    ) -> Result<(), DigestError> {
        let entries: Vec<_> = walk.entries(path).collect();
        self.read_together(walk.dir, path, entries.iter().map(|(entry, _)| *entry));
        let is_work = |entry: &Entry| entry.dir().is_some_and(|dir| dir.digest.get().is_none());
        let item = |&(entry, kept): &(&Entry, bool)| self.item(walk, entry, path, kept);
        let is_wide = entries.iter().filter(|(entry, _)| is_work(entry)).count() > 1;
        let ahead: Vec<_> =
            if is_wide { entries.par_iter().map(item).collect() } else { Vec::new() };
        let mut ahead = ahead.into_iter();
        for listed @ (entry, kept) in &entries {
            let item = ahead.next().unwrap_or_else(|| item(listed))?;
            if let Some(link) = entry.link.as_ref().filter(|_| *kept || item.is_some()) {
                let target = Hasher::new("link").field_without(&link.target, self.root()).finish();
                push(&[&entry.name, b"/l"], target);
            }
            if let Some((kind, digest)) = item {
                push(&[&entry.name, &[b'/', kind]], digest);
                let permissions = entry.permissions().filter(|_| *kept);
                let counted =
                    permissions.map(|it| if walk.dir.install { it.as_installed() } else { it });
                if let Some(unusual) = counted.filter(|it| *it != Permissions::default()) {
                    push(&[&entry.name, b"/m"], Digest::of_value(unusual));
                }
            }
        }
        Ok(())
    }

    /// Reads files through one handle on their directory, which spares each the walk down its path.
    /// An error is met again when the file's digest is asked for.
    fn read_together<'a>(&self, dir: &Dir, path: &RelPath, all: impl Iterator<Item = &'a Entry>) {
        let unread = Vec::from_iter(all.filter_map(|entry| match &entry.node {
            Node::File(file) if file.digest.get().is_none() => Some((&*entry.name, file)),
            _ => None,
        }));
        if unread.len() > 1
            && let Ok(handle) = open_dir(rustix::fs::CWD, &path.under(self.root()), UNREAD)
        {
            unread.into_par_iter().for_each(|(name, file)| {
                _ = open_in(handle.as_fd(), name).and_then(|it| self.learn(dir, file, it));
            });
        }
    }

    /// The kind and digest of an entry in `dir`, unless nothing of it is in the region.
    fn item(
        &self,
        walk: Walk,
        entry: &Entry,
        dir: &RelPath,
        kept: bool,
    ) -> Result<Option<(u8, Digest)>, DigestError> {
        let path = || dir.join(&entry.name);
        if let Some(below) = walk.enter(entry, kept) {
            let path = &path();
            let digest = self.dir_digest(below, path)?;
            // Tools make an install directory just to hold their cache, and a check's outputs
            // bring their parent directories with them.
            let counts_when_empty = kept
                && !below.dir.install
                && (below.dir.entries.is_empty() || !walk.region.may_leave_out_below(path));
            let counts = counts_when_empty || digest != Listing::empty_digest();
            return Ok(counts.then_some((b'd', digest)));
        }
        Ok(match &entry.node {
            Node::File(file) => {
                let kind = if file.stamp.is_executable() { b'x' } else { b'f' };
                Some((kind, self.content(walk.dir, file, path)?))
            }
            Node::Special(mode) => Some((b's', Digest::of((mode >> 12).to_le_bytes()))),
            Node::Unreadable(cause) => {
                return Err(DigestError::Unreadable {
                    path: path().to_string(),
                    cause: cause.to_string(),
                });
            }
            Node::Dir(_) | Node::Nothing | Node::Unscanned(_) => None,
        })
    }

    fn content(
        &self,
        dir: &Dir,
        file: &File,
        path: impl FnOnce() -> RelPath,
    ) -> Result<Digest, DigestError> {
        if let Some(known) = file.digest.get() {
            return Ok(known);
        }
        let path = path();
        match open(&path.under(self.root())).and_then(|it| self.learn(dir, file, it)) {
            Ok(Some(digest)) => Ok(digest),
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(DigestError::Unreadable { path: path.to_string(), cause: error.to_string() })
            }
            _ => Err(DigestError::Written(path.to_string())),
        }
    }

    fn note_learned(&self, dir: &Dir) {
        dir.has_learned.store(true, Relaxed);
        self.shared.unsaved.store(true, Relaxed);
    }

    /// Fills in the file's digest, unless its stamp has moved by the time that it is read.
    fn learn(&self, dir: &Dir, file: &File, opened: std::fs::File) -> io::Result<Option<Digest>> {
        let mut bytes = (&opened).take(file.stamp.size);
        let mut whole = || {
            let mut text = Vec::with_capacity(file.stamp.size as usize);
            bytes.read_to_end(&mut text).map(|_| text)
        };
        let digest = match file.counts_by {
            CountsBy::Stat => file.stamp.digest(),
            CountsBy::Content if file.stamp.size > ONE_READ => Digest::of_reader(bytes)?,
            CountsBy::Content => Digest::of(whole()?),
            CountsBy::ContentLessCheckout => {
                Hasher::new("installed").field_without(&whole()?, self.root()).finish()
            }
        };
        if Stamp::of(&rustix::fs::fstat(&opened)?) != file.stamp {
            return Ok(None);
        }
        self.note_learned(dir);
        Ok(Some(file.digest.fill(digest)))
    }
}
