//! The repo's files as they were at a commit, for resolving a config against the past.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use checkride_model::{Files, RelPath, Wanted};

use crate::snapshot::Snapshot;
use crate::writes::{Change, ChangeKind};

/// A snapshot with the changes to plain files undone. Directories, links and ignored files stay.
pub struct Earlier<'a> {
    now: &'a Snapshot,
    commit: &'a str,
    edited: BTreeSet<&'a RelPath>,
    added: BTreeSet<&'a RelPath>,
    deleted: BTreeSet<&'a RelPath>,
}

impl Snapshot {
    /// `changes` are those since `commit`.
    pub fn earlier<'a>(&'a self, commit: &'a str, changes: &'a [Change]) -> Earlier<'a> {
        let of_kind = |kind| {
            let changes = changes.iter().filter(move |change| change.kind == kind);
            changes.map(|change| &change.path).filter(|path| !self.is_linked(path))
        };
        let (added, deleted) = of_kind(ChangeKind::Reshaped).partition(|path| self.is_file(path));
        Earlier { now: self, commit, edited: of_kind(ChangeKind::Edited).collect(), added, deleted }
    }
}

impl Earlier<'_> {
    fn deleted_in<'a>(&'a self, dir: &'a RelPath) -> impl Iterator<Item = &'a RelPath> {
        let alike = |path: &&&RelPath| path.as_bytes().starts_with(dir.as_bytes());
        let from = self.deleted.range::<RelPath, _>(dir..).take_while(alike);
        from.copied().filter(move |path| path.is_in(dir) && *path != dir)
    }
}

impl Files for Earlier<'_> {
    fn root(&self) -> &Path {
        self.now.root()
    }

    fn is_file(&self, path: &RelPath) -> bool {
        self.deleted.contains(path) || !self.added.contains(path) && self.now.is_file(path)
    }

    fn is_dir(&self, path: &RelPath) -> bool {
        self.now.is_dir(path) || self.deleted_in(path).next().is_some()
    }

    fn children(&self, dir: &RelPath) -> Vec<RelPath> {
        let child = |path: &RelPath| path.ancestors().find(|it| it.parent().as_ref() == Some(dir));
        let kept = self.now.children(dir).into_iter().filter(|path| !self.added.contains(path));
        BTreeSet::from_iter(kept.chain(self.deleted_in(dir).filter_map(child)))
            .into_iter()
            .collect()
    }

    fn find(&self, dir: &RelPath, wanted: Wanted) -> Vec<RelPath> {
        let mut found = self.now.find(dir, wanted);
        found.retain(|path| !self.added.contains(path));
        found.extend(self.deleted_in(dir).filter(|path| wanted(path.name())).cloned());
        found
    }

    fn unreadable(&self, dir: &RelPath) -> Vec<(RelPath, String)> {
        self.now.unreadable(dir)
    }

    fn is_ignored(&self, path: &RelPath) -> bool {
        !self.deleted.contains(path) && self.now.is_ignored(path)
    }

    fn is_ignored_dir(&self, dir: &RelPath) -> bool {
        self.deleted_in(dir).next().is_none() && self.now.is_ignored_dir(dir)
    }

    fn nested_repo_of(&self, path: &RelPath) -> Option<RelPath> {
        self.now.nested_repo_of(path)
    }

    fn nested_repos(&self) -> Vec<RelPath> {
        self.now.nested_repos()
    }

    fn read(&self, path: &RelPath) -> io::Result<Vec<u8>> {
        if [&self.edited, &self.added, &self.deleted].iter().all(|paths| !paths.contains(path)) {
            return self.now.read(path);
        }
        let bytes = self.now.checkout().file_at(self.commit, path).map_err(io::Error::other)?;
        bytes.ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}
