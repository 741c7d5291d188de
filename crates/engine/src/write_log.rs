//! Keeps the snapshot fresh where it matters, and logs each write that a scan finds.

use std::collections::{BTreeMap, BTreeSet};

use checkride_graph::{ChangeList, Part, Scope, World};
use checkride_model::{Digest, Files, RelPath};
use checkride_tree::{Change, ChangeKind, Permissions, Region, Snapshot};
use rustc_hash::FxHashMap;

use crate::Error;
use crate::scheduler::Time;

pub(crate) struct WriteLog {
    /// The tree before the first write.
    pub start: Snapshot,
    /// The files that a build wrote, and that we have since put back.
    pub put_back: BTreeSet<RelPath>,
    /// Our reports, and a file that our output is sent to.
    ours: Vec<RelPath>,
    scanned_at: FxHashMap<Part, Time>,
    /// `None` if only events have said what changed.
    all_scanned_at: Option<Time>,
    /// In the order in which they were found.
    changes: ChangeList,
    details: Vec<Detail>,
    /// The writes to each path, less scratch files.
    by_path: BTreeMap<RelPath, Vec<Mark>>,
    /// The paths that were written more than once.
    rewritten: Vec<RelPath>,
    /// For each path that a check wrote as its output, the first such write.
    first_outputs: FxHashMap<RelPath, Mark>,
}

/// A place in the log.
pub(crate) type Mark = usize;

pub(crate) struct Detail {
    pub before: Content,
    /// Whether it is a fresh mtime that we gave.
    pub is_touch: bool,
    /// The step that has it among its outputs, and ran or was restored at the time.
    pub maker: Option<usize>,
    /// For a directory's entry, the write that may account for it.
    pub cause: Option<Mark>,
}

#[derive(Clone, Copy)]
pub(crate) enum Content {
    Absent,
    Dir,
    File(Digest, (bool, Option<Permissions>)),
    /// It was never read, or is no plain file.
    Unknown,
}

impl Content {
    pub fn of(snapshot: &Snapshot, path: &RelPath) -> Self {
        match snapshot.file_digest(path) {
            Ok(Some(digest)) => {
                Self::File(digest, (snapshot.is_executable(path), snapshot.permissions(path)))
            }
            Ok(None) if snapshot.is_dir(path) => Self::Dir,
            Ok(None) => Self::Absent,
            Err(_) => Self::Unknown,
        }
    }

    pub fn is_same(self, other: Self) -> bool {
        match (self, other) {
            (Self::Absent, Self::Absent) | (Self::Dir, Self::Dir) => true,
            (Self::File(a, mode), Self::File(b, other_mode)) => (a, mode) == (b, other_mode),
            _ => false,
        }
    }
}

impl WriteLog {
    pub fn new(start: &Snapshot, ours: Vec<RelPath>) -> Self {
        let (put_back, scanned_at, changes, details, by_path, rewritten, first_outputs) =
            Default::default();
        let (start, all_scanned_at) = (start.clone(), Some(0));
        Self {
            start,
            put_back,
            ours,
            scanned_at,
            all_scanned_at,
            changes,
            details,
            by_path,
            rewritten,
            first_outputs,
        }
    }

    /// For another run, whose time starts at 0.
    pub fn restart_clock(&mut self, is_all_scanned: bool) {
        self.scanned_at.clear();
        self.all_scanned_at = is_all_scanned.then_some(0);
    }

    pub fn mark(&self) -> Mark {
        self.details.len()
    }

    pub fn at(&self, mark: Mark) -> (&Change, &Detail) {
        (&self.changes.all()[mark], &self.details[mark])
    }

    pub fn since(&self, mark: Mark) -> &[Change] {
        &self.changes.all()[mark..]
    }

    /// The files that git shows and that were written since `mark`.
    pub fn edited_since(&self, mark: Mark) -> BTreeSet<RelPath> {
        let writes = (mark..self.mark()).map(|mark| self.at(mark));
        let edits = writes.filter(|(change, it)| !it.is_touch && is_shown(change, &self.start));
        edits.map(|(change, _)| change.path.clone()).collect()
    }

    /// Scans, in one pass, each scope that was last seen before the time beside it.
    pub fn rescan<'a>(
        &mut self,
        scopes: impl Iterator<Item = (&'a Scope, Time)>,
        now: Time,
        world: &mut World,
    ) -> Result<(), Error> {
        let mut stale = Vec::new();
        for (scope, as_of) in scopes.filter(|(_, as_of)| *as_of > self.all_scanned_at.unwrap_or(0))
        {
            for part in scope.parts() {
                let scanned_at = self.scanned_at.entry(part.clone()).or_default();
                if *scanned_at < as_of {
                    *scanned_at = now;
                    stale.push(&part.region);
                }
            }
        }
        if stale.is_empty() { Ok(()) } else { self.scan(&stale, world) }
    }

    pub fn rescan_all(&mut self, now: Time, world: &mut World) -> Result<(), Error> {
        if self.all_scanned_at.replace(now) == Some(now) {
            return Ok(());
        }
        self.scan(&[&Region::all(RelPath::root())], world)
    }

    pub fn is_all_scanned(&self, now: Time) -> bool {
        self.all_scanned_at == Some(now)
    }

    pub fn rescan_paths(
        &mut self,
        paths: BTreeSet<RelPath>,
        world: &mut World,
    ) -> Result<(), Error> {
        let regions = Vec::from_iter(paths.into_iter().map(Region::all));
        if regions.is_empty() { Ok(()) } else { self.scan(&Vec::from_iter(&regions), world) }
    }

    fn scan(
        &mut self,
        regions: &[&Region],
        World { snapshot, outside }: &mut World,
    ) -> Result<(), Error> {
        outside.forget();
        let after = snapshot.refresh(regions).map_err(Error::io("read", snapshot.root()))?;
        self.record(snapshot, &after);
        *snapshot = after;
        Ok(())
    }

    /// Logs what was written between two snapshots.
    pub fn record(&mut self, before: &Snapshot, after: &Snapshot) {
        let mut changes = after.written_since(before);
        changes.retain(|change| !self.ours.contains(&change.path));
        for change in changes {
            let content = match change.kind {
                ChangeKind::Edited | ChangeKind::Reshaped => Content::of(before, &change.path),
                ChangeKind::Subtree | ChangeKind::Scratch => Content::Unknown,
            };
            // An editor that saves by renaming leaves no other sign of a file that came and went.
            let is_moved = |dir: &RelPath| after.has_moved_entries(dir, before);
            let dir = change.path.parent().filter(|dir| is_shown(&change, after) && is_moved(dir));
            let cause = self.push(change, content, None);
            if let Some(dir) = dir {
                self.push(Change::new(dir, ChangeKind::Scratch), Content::Unknown, Some(cause));
            }
        }
    }

    fn push(&mut self, change: Change, before: Content, cause: Option<Mark>) -> Mark {
        if change.kind != ChangeKind::Scratch {
            let marks = self.by_path.entry(change.path.clone()).or_default();
            self.rewritten.extend((marks.len() == 1).then(|| change.path.clone()));
            marks.push(self.details.len());
        }
        self.changes.push(change);
        self.details.push(Detail { before, is_touch: false, maker: None, cause });
        self.details.len() - 1
    }

    /// Takes the writes since `mark` to the files that we `touched` for our own.
    pub fn claim_touches(&mut self, mark: Mark, touched: impl Fn(&RelPath) -> bool) {
        for (change, detail) in self.changes.all().iter().zip(&mut self.details).skip(mark) {
            detail.is_touch = touched(&change.path);
        }
    }

    /// Takes these writes for outputs of `step`.
    pub fn claim_outputs(&mut self, step: usize, writes: impl IntoIterator<Item = Mark>) {
        for mark in writes {
            self.details[mark].maker = Some(step);
            self.first_outputs.entry(self.changes.all()[mark].path.clone()).or_insert(mark);
        }
    }

    pub fn is_an_output(&self, path: &RelPath) -> bool {
        self.first_outputs.contains_key(path)
    }

    /// Whether the write replaced an output that an earlier one had made.
    pub fn replaces_an_output(&self, mark: Mark) -> bool {
        let (change, detail) = self.at(mark);
        let first = self.first_outputs.get(&change.path).map(|first| self.details[*first].maker);
        detail.maker.is_some() && first < Some(detail.maker)
    }

    /// The writes since `mark` to each path that is again as it was then.
    pub fn undone_since(&self, mark: Mark, snapshot: &Snapshot) -> impl Iterator<Item = Mark> {
        self.rewritten.iter().flat_map(move |path| {
            let all = &self.by_path[path];
            let since = &all[all.partition_point(|it| *it < mark)..];
            let is_undone =
                |first: &Mark| self.details[*first].before.is_same(Content::of(snapshot, path));
            if since.len() > 1 && since.first().is_some_and(is_undone) { since } else { &[] }
                .iter()
                .copied()
        })
    }

    /// The writes since `mark` to `path`, above it and below it.
    pub fn marks_at(&self, path: &RelPath, mark: Mark) -> impl Iterator<Item = Mark> {
        let above = path.ancestors().skip(1).filter_map(|above| self.by_path.get(&above));
        let alike = self
            .by_path
            .range(path..)
            .take_while(|it| it.0.as_bytes().starts_with(path.as_bytes()));
        let below = alike.filter(|(below, _)| below.is_in(path)).map(|(_, marks)| marks);
        above.chain(below).flatten().copied().filter(move |it| *it >= mark)
    }

    /// The writes since `mark` that reach any of `parts`.
    pub fn reaching<'a>(
        &mut self,
        parts: impl IntoIterator<Item = &'a Part>,
        mark: Mark,
    ) -> BTreeSet<Mark> {
        let mut found = BTreeSet::new();
        for part in (mark < self.details.len()).then_some(parts).into_iter().flatten() {
            found.extend(self.changes.reaching(part, mark).map(|(at, _)| at));
        }
        found
    }
}

/// Whether it is a change to a file that git shows.
pub(crate) fn is_shown(change: &Change, snapshot: &Snapshot) -> bool {
    change.kind != ChangeKind::Scratch
        && change.hidden_from.is_none()
        && !snapshot.is_ignored(&change.path)
        && !(change.kind != ChangeKind::Edited && snapshot.is_ignored_dir(&change.path))
}
