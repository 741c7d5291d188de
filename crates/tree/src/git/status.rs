//! The work tree against the index, from a snapshot: no second pass over the disk.

use std::io::{ErrorKind, Read};

use bstr::ByteSlice;
use checkride_model::RelPath;
use gix::filter::Pipeline;
use gix::index::entry::{Flags, Mode};
use gix::index::{self};
use gix::worktree::stack::state::attributes::Source;
use rayon::prelude::*;

use super::native::{Blob, Native};
use super::{Changes, GitError};
use crate::entries::Item;
use crate::node::{Dir, Entry, Node};
use crate::snapshot::Snapshot;
use crate::stamp::Stamp;
use crate::writes::{Change, ChangeKind};

/// Fewer directories than this are not worth handing to another thread.
const DIRS_PER_JOB: usize = 16;

impl Native {
    pub(super) fn has_unstaged(&self, snapshot: &Snapshot) -> Result<bool, GitError> {
        if snapshot.base().is_some_and(|it| self.has_resized(&snapshot.top, &it, &RelPath::root()))
        {
            return Ok(true);
        }
        let comparison = self.compare_stamps(snapshot, 1)?;
        if comparison.is_surely_dirty() {
            return Ok(true);
        }
        let repo = self.repo();
        let mut reader = Reader::new(&repo, self, snapshot);
        for (indexed, on_disk) in comparison.unsure {
            if reader.blob(indexed, on_disk)? != Some((indexed.mode, indexed.id)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Looks only where `dir` differs from an `older` one, which in a fix loop spares the comparison.
    fn has_resized(&self, dir: &Dir, older: &Dir, path: &RelPath) -> bool {
        let pairs = dir.entries.iter().zip(&*older.entries);
        pairs.filter(|(entry, before)| !entry.is_same(before)).any(|(entry, before)| {
            let path = path.join(&entry.name);
            match entry.dir().zip(before.dir()).filter(|_| entry.link.is_none()) {
                Some((dir, older)) => {
                    entry.name == before.name && self.has_resized(dir, older, &path)
                }
                None => (self.index.entry_by_path(path.as_bytes().into()))
                    .is_some_and(|indexed| is_resized(&(indexed, Some(entry)))),
            }
        })
    }

    pub(super) fn changes(&self, snapshot: &Snapshot, commit: &str) -> Result<Changes, GitError> {
        let mut staged = self.staged(commit)?;
        let comparison = self.compare_stamps(snapshot, usize::MAX)?;
        let mut has_unstaged = comparison.is_surely_dirty();
        let mut inside = comparison.untracked;
        let repo = self.repo();
        let mut reader = Reader::new(&repo, self, snapshot);
        let mut note = |path, before: Option<Blob>, after: Option<Blob>| {
            if before != after {
                inside.push(Change::new(path, kind_of(before, after)));
            }
        };
        for (indexed, on_disk) in comparison.unsure {
            let path = RelPath::new(indexed.path(&self.index).to_vec());
            let before = staged.get(&path).copied().unwrap_or(Some((indexed.mode, indexed.id)));
            let after = reader.blob(indexed, on_disk)?;
            has_unstaged |= after != Some((indexed.mode, indexed.id));
            // A conflict has several entries for one path, and each must find the commit's side.
            if indexed.stage_raw() == 0 {
                staged.remove(&path);
            }
            note(path, before, after);
        }
        for (path, before) in staged {
            let indexed = self.index.entry_by_path(path.as_bytes().into());
            note(path, before, indexed.map(|entry| (entry.mode, entry.id)));
        }
        Ok(Changes { inside, outside: Vec::new(), has_unstaged: Some(has_unstaged) })
    }

    fn compare_stamps<'a>(
        &'a self,
        snapshot: &'a Snapshot,
        enough: usize,
    ) -> Result<Comparison<'a>, GitError> {
        let written = self.index.timestamp();
        let mut comparison = Comparison {
            index: &self.index,
            snapshot,
            index_written: written.unix_seconds() * 1_000_000_000
                + i64::from(written.nanoseconds()),
            enough,
            unsure: Vec::new(),
            untracked: Vec::new(),
        };
        comparison.compare(Some(&snapshot.top), &RelPath::root(), self.index.entries())?;
        Ok(comparison)
    }
}

/// `git status` then reads no further, whatever its filters would make of the file. A size of 0 in
/// the index stands for one that is not known.
fn is_resized((indexed, on_disk): &(&index::Entry, Option<&Entry>)) -> bool {
    matches!(on_disk, Some(Entry { link: None, node: Node::File(file), .. })
        if ![0, file.stamp.size as u32].contains(&indexed.stat.size))
}

fn kind_of(before: Option<Blob>, after: Option<Blob>) -> ChangeKind {
    let mut modes = before.iter().chain(&after).map(|(mode, _)| *mode);
    if modes.any(|mode| mode == Mode::SYMLINK || mode.is_submodule()) {
        ChangeKind::Subtree
    } else if before.is_some() && after.is_some() {
        ChangeKind::Edited
    } else {
        ChangeKind::Reshaped
    }
}

/// What stamps alone can tell.
struct Comparison<'a> {
    index: &'a index::File,
    snapshot: &'a Snapshot,
    index_written: i64,
    /// How many untracked files to look for.
    enough: usize,
    /// Tracked files that are gone, or whose stamp is not the one in the index.
    unsure: Vec<(&'a index::Entry, Option<&'a Entry>)>,
    untracked: Vec<Change>,
}

impl<'a> Comparison<'a> {
    fn is_surely_dirty(&self) -> bool {
        !self.untracked.is_empty() || self.unsure.iter().any(is_resized)
    }

    /// `tracked` are the index's entries below `path`.
    fn compare(
        &mut self,
        dir: Option<&'a Dir>,
        path: &RelPath,
        mut tracked: &'a [index::Entry],
    ) -> Result<(), GitError> {
        let mut items = Vec::with_capacity(dir.map_or(0, |dir| dir.entries.len()));
        items.extend(dir.iter().flat_map(|dir| dir.entries.items()));
        let mut is_tracked = vec![false; items.len()];
        let skip = if path.is_root() { 0 } else { path.as_bytes().len() + 1 };
        let (mut next, mut deeper) = (0, Vec::new());
        while let Some(first) = tracked.first() {
            let rest = &first.path(self.index)[skip..];
            let slash = rest.find_byte(b'/');
            let name = &rest[..slash.unwrap_or(rest.len())];
            let position = match items.get(next) {
                Some(likely) if likely.name() == name => Some(next),
                _ => items.binary_search_by(|item| item.name().cmp(name)).ok(),
            };
            if position.is_none()
                && self.snapshot.checkout().ignores_case()
                && items.iter().any(|item| item.name().eq_ignore_ascii_case(name))
            {
                return Err(GitError::from("a name differs from git's only by case"));
            }
            next = position.map_or(next, |position| position + 1);
            let item = position.map(|position| items[position]);
            let entry = item.and_then(Item::other);
            if let Some(Entry { node: Node::Unreadable(cause), .. }) = entry {
                return Err(GitError::from(cause));
            }
            let below = entry.filter(|entry| entry.link.is_none()).and_then(Entry::dir);
            if let Some(position) = position.filter(|_| below.is_some() == slash.is_some()) {
                is_tracked[position] = true;
            }
            if let Some(slash) = slash {
                let inside = &first.path(self.index)[..=skip + slash];
                let count = tracked.partition_point(|at| at.path(self.index).starts_with(inside));
                deeper.push((below.map(|dir| &**dir), path.join(name), &tracked[..count]));
                tracked = &tracked[count..];
            } else {
                if !self.is_as_indexed(first, item) {
                    self.unsure.push((first, dir.zip(position).map(|(dir, at)| &dir.entries[at])));
                }
                tracked = &tracked[1..];
            }
        }
        for (item, _) in items.iter().zip(is_tracked).filter(|(_, tracked)| !tracked) {
            let path = path.join(item.name());
            // A hidden directory, such as a tool's cache in each package, needs no second stat.
            let is_dir = matches!(item, Item::Other(Entry { link: None, node: Node::Unscanned(stamp), .. })
                if stamp.file_type().is_dir());
            if !(is_dir && self.snapshot.checkout().ignore_rules_match(&path, true)) {
                self.look_at_untracked(path);
            }
        }
        let deeper =
            deeper.into_par_iter().with_min_len(DIRS_PER_JOB).map(|(dir, path, tracked)| {
                let mut part = Self { unsure: Vec::new(), untracked: Vec::new(), ..*self };
                part.compare(dir, &path, tracked).map(|()| part)
            });
        for mut part in deeper.collect::<Result<Vec<_>, _>>()? {
            self.unsure.append(&mut part.unsure);
            self.untracked.append(&mut part.untracked);
        }
        Ok(())
    }

    /// `assume-unchanged` is not believed.
    fn is_as_indexed(&self, indexed: &index::Entry, item: Option<Item>) -> bool {
        let stamp = match item {
            Some(Item::Plain(_, stamp)) => stamp,
            Some(Item::Other(Entry { link: Some(link), .. })) => link.stamp,
            Some(Item::Other(Entry { node: Node::File(file), .. })) => file.stamp,
            Some(_) => return false,
            None => return indexed.flags.contains(Flags::SKIP_WORKTREE),
        };
        let nanos = |time: index::entry::stat::Time| {
            i64::from(time.secs) * 1_000_000_000 + i64::from(time.nsecs)
        };
        let Stamp { mtime, ctime, size, inode, .. } = stamp;
        let stat = &indexed.stat;
        // A file as new as the index may have been written again within the same tick.
        ctime < self.index_written
            && (mtime, ctime) == (nanos(stat.mtime), nanos(stat.ctime))
            && (size as u32, inode as u32) == (stat.size, stat.ino)
            && (indexed.mode == Mode::SYMLINK
                || (indexed.mode == Mode::FILE_EXECUTABLE) == stamp.is_executable())
    }

    /// Goes by the disk, since git also lists what the snapshot hides.
    fn look_at_untracked(&mut self, path: RelPath) {
        if self.untracked.len() >= self.enough || path.name() == b".git" {
            return;
        }
        let place = path.under(self.snapshot.root());
        let kind = match place.symlink_metadata() {
            Ok(metadata) => metadata.file_type(),
            Err(error) if error.kind() == ErrorKind::NotFound => return,
            Err(_) => return self.untracked.push(Change::new(path, ChangeKind::Subtree)),
        };
        if self.snapshot.checkout().ignore_rules_match(&path, kind.is_dir()) {
            return;
        }
        if kind.is_file() {
            self.untracked.push(Change::new(path, ChangeKind::Reshaped));
        } else if kind.is_symlink() || place.join(".git").exists() {
            self.untracked.push(Change::new(path, ChangeKind::Subtree));
        } else if kind.is_dir() {
            match place.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>) {
                Ok(entries) => entries.iter().for_each(|entry| {
                    self.look_at_untracked(path.join(entry.file_name().as_encoded_bytes()));
                }),
                // Anything may be in it.
                Err(_) => self.untracked.push(Change::new(path, ChangeKind::Subtree)),
            }
        }
    }
}

/// Works out what git would store for a file, through its filters.
struct Reader<'a> {
    repo: &'a gix::Repository,
    index: &'a index::File,
    snapshot: &'a Snapshot,
    trusts_exec_bit: bool,
    filters: Option<Pipeline<'a>>,
}

impl<'a> Reader<'a> {
    fn new(repo: &'a gix::Repository, native: &'a Native, snapshot: &'a Snapshot) -> Self {
        let trusts_exec_bit = repo.config_snapshot().boolean("core.fileMode") != Some(false);
        Self { repo, index: &native.index, snapshot, trusts_exec_bit, filters: None }
    }

    fn blob(
        &mut self,
        indexed: &index::Entry,
        on_disk: Option<&Entry>,
    ) -> Result<Option<Blob>, GitError> {
        let (mode, bytes) = match on_disk {
            Some(Entry { link: Some(link), .. }) => (Mode::SYMLINK, link.target.clone()),
            Some(Entry { node: Node::File(file), .. }) => {
                let executable = match self.trusts_exec_bit {
                    true => file.stamp.is_executable(),
                    false => indexed.mode == Mode::FILE_EXECUTABLE,
                };
                let mode = if executable { Mode::FILE_EXECUTABLE } else { Mode::FILE };
                (mode, self.filtered(&RelPath::new(indexed.path(self.index).to_vec()))?)
            }
            _ => return Ok(None),
        };
        let id = gix::objs::compute_hash(self.repo.object_hash(), gix::objs::Kind::Blob, &bytes);
        Ok(Some((mode, id.map_err(GitError::from)?)))
    }

    fn filtered(&mut self, path: &RelPath) -> Result<Vec<u8>, GitError> {
        let mut file =
            crate::read::open(&path.under(self.snapshot.root())).map_err(GitError::from)?;
        let mut bytes = Vec::new();
        if self.snapshot.checkout().runs_no_filters {
            return file.read_to_end(&mut bytes).map(|_| bytes).map_err(GitError::from);
        }
        let filters = match &mut self.filters {
            Some(filters) => filters,
            // `filter_pipeline` would load the index a second time.
            none => {
                let attributes =
                    self.repo.attributes_only(self.index, Source::WorktreeThenIdMapping);
                let attributes = attributes.map_err(GitError::from)?.detach();
                none.insert(Pipeline::new(self.repo, attributes).map_err(GitError::from)?)
            }
        };
        let mut filtered =
            filters.convert_to_git(file, path.as_path(), self.index).map_err(GitError::from)?;
        filtered.read_to_end(&mut bytes).map_err(GitError::from)?;
        Ok(bytes)
    }
}
