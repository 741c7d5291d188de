//! Refs, history and the index, through gix.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use checkride_model::{Digest, Hasher, RelPath};
use gix::ObjectId;
use gix::index::entry::Mode;
use gix::index::{self, extension};

use super::GitError;

pub(super) struct Native {
    repo: gix::ThreadSafeRepository,
    pub index: index::File,
}

/// A file as git records it.
pub(super) type Blob = (Mode, ObjectId);

/// The paths in which a commit and the index differ, each with the commit's side.
pub(super) type Staged = BTreeMap<RelPath, Option<Blob>>;

impl Native {
    /// `None` for a repo that is better left to `git`.
    pub fn open(top: &Path) -> Option<Self> {
        let mut options = gix::open::Options::default().bail_if_untrusted(true);
        options.permissions.env.git_prefix = gix::sec::Permission::Deny;
        options.permissions.env.objects = gix::sec::Permission::Deny;
        let repo = gix::open_opts(top, options).ok()?;
        let config = repo.config_snapshot();
        let is_plain = repo.workdir()?.canonicalize().ok()? == top
            && config.string("extensions.refStorage").is_none_or(|format| format == "files")
            && config.boolean("core.symlinks") != Some(false);
        let path = repo.git_dir().join("index");
        // Skipping the checksum halves the time, and git does not verify it either.
        // The other cores are busy, and a new thread can wait a whole tick for one.
        let alone = index::decode::Options { thread_limit: Some(1), ..Default::default() };
        let index = index::File::at_or_default(path, repo.object_hash(), true, alone);
        let index = index.ok()?;
        let has_submodule = index.entries().iter().any(|entry| entry.mode.is_submodule());
        (is_plain && !index.is_sparse() && !has_submodule)
            .then(|| Self { repo: repo.clone().into_sync(), index })
    }

    pub fn repo(&self) -> gix::Repository {
        self.repo.to_thread_local()
    }

    /// `info/exclude`, and `core.excludesFile` if it is set.
    pub fn exclude_files(&self) -> [Option<PathBuf>; 2] {
        let repo = self.repo();
        let configured = repo.config_snapshot().trusted_path("core.excludesFile").ok().flatten();
        [Some(repo.common_dir().join("info/exclude")), configured]
    }

    pub fn ignores_case(&self) -> bool {
        self.repo().config_snapshot().boolean("core.ignoreCase") == Some(true)
    }

    pub fn tracks_any_of(&self, path: &RelPath) -> bool {
        let (entries, path) = (self.index.entries(), path.as_bytes());
        let from = entries.partition_point(|entry| entry.path(&self.index) < path);
        match entries.get(from).and_then(|it| it.path(&self.index).strip_prefix(path)) {
            Some([] | [b'/', ..]) => true,
            // `a-b` and `a.b` sort between `a` and `a/b`.
            Some(_) => self.index.prefixed_entries([path, b"/"].concat().as_bstr()).is_some(),
            None => false,
        }
    }

    /// A name that gix does not know is an error here, so that `git` has the last word on it.
    pub fn commit(&self, revision: &str) -> Result<Option<String>, GitError> {
        let repo = self.repo();
        let commit = format!("{revision}^{{commit}}");
        Ok(Some(repo.rev_parse_single(commit.as_str()).map_err(GitError::from)?.to_string()))
    }

    pub fn branch(&self) -> Result<Option<String>, GitError> {
        Ok(self.repo().head_name().map_err(GitError::from)?.map(|name| name.to_string()))
    }

    pub fn index_and_tags(&self) -> Result<[Digest; 2], GitError> {
        let (mut index, mut tags) = (Hasher::new("index"), Hasher::new("tags"));
        for entry in self.index.entries() {
            let kind = [entry.mode.bits(), entry.stage_raw()].map(u32::to_le_bytes);
            index.field(entry.path(&self.index)).field(entry.id.as_bytes()).field(kind.concat());
        }
        let repo = self.repo();
        for tag in repo.references().map_err(GitError::from)?.tags().map_err(GitError::from)? {
            let tag = tag.map_err(GitError::from)?;
            tags.field(tag.name().as_bstr()).field(format!("{:?}", tag.target()));
        }
        Ok([index.finish(), tags.finish()])
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>, GitError> {
        let repo = self.repo();
        let base = repo.merge_base(id(one)?, id(other)?).map_err(GitError::from)?;
        Ok(base.map(|base| base.to_string()))
    }

    pub fn file_at(&self, commit: &str, path: &RelPath) -> Result<Option<Vec<u8>>, GitError> {
        let repo = self.repo();
        let tree = repo.find_tree(tree_of(&repo, commit)?).map_err(GitError::from)?;
        let entry = tree.lookup_entry_by_path(path.as_path()).map_err(GitError::from)?;
        entry.map(|entry| Ok(entry.object().map_err(GitError::from)?.detach().data)).transpose()
    }

    pub fn staged(&self, commit: &str) -> Result<Staged, GitError> {
        let repo = self.repo();
        let mut diff = TreeDiff { repo: &repo, index: &self.index, staged: Staged::new() };
        let tree = tree_of(&repo, commit)?;
        diff.compare(tree, &RelPath::root(), self.index.entries(), self.index.tree())?;
        Ok(diff.staged)
    }
}

struct TreeDiff<'a> {
    repo: &'a gix::Repository,
    index: &'a index::File,
    staged: Staged,
}

impl TreeDiff<'_> {
    /// `entries` are the index's below `dir`. Its cached tree lets an equal subtree go unread.
    fn compare(
        &mut self,
        tree: ObjectId,
        dir: &RelPath,
        mut entries: &[index::Entry],
        cached: Option<&extension::Tree>,
    ) -> Result<(), GitError> {
        let is_current =
            |cached: &extension::Tree| cached.num_entries == Some(entries.len() as u32);
        if cached.is_some_and(|cached| is_current(cached) && cached.id == tree) {
            return Ok(());
        }
        let index = self.index;
        let tree = self.repo.find_tree(tree).map_err(GitError::from)?;
        for item in tree.decode().map_err(GitError::from)?.entries {
            let path = dir.join(item.filename);
            // Git sorts a directory as its name and a slash, in trees and in the index alike.
            let start = [path.as_bytes(), if item.mode.is_tree() { b"/" } else { b"" }].concat();
            let added = entries.partition_point(|entry| entry.path(index) < start.as_slice());
            self.add(&entries[..added]);
            let count = entries[added..].partition_point(|entry| match entry.path(index) {
                name if item.mode.is_tree() => name.starts_with(&start),
                name => name == start.as_slice(),
            });
            let ours;
            (ours, entries) = entries[added..].split_at(count);
            if item.mode.is_tree() {
                // gix sorts them. One that is not found only costs a comparison.
                let children = cached.map_or(&[][..], |cached| &cached.children);
                let at = children.binary_search_by(|child| child.name[..].cmp(item.filename));
                let cached = at.ok().map(|at| &children[at]);
                self.compare(item.oid.to_owned(), &path, ours, cached)?;
            } else {
                let blob = (Mode::from(item.mode), item.oid.to_owned());
                if !matches!(ours, [only] if (only.mode, only.id) == blob && only.stage_raw() == 0)
                {
                    self.staged.insert(path, Some(blob));
                }
            }
        }
        self.add(entries);
        Ok(())
    }

    fn add(&mut self, entries: &[index::Entry]) {
        let paths = entries.iter().map(|entry| RelPath::new(entry.path(self.index).to_vec()));
        self.staged.extend(paths.map(|path| (path, None)));
    }
}

fn id(commit: &str) -> Result<ObjectId, GitError> {
    ObjectId::from_hex(commit.as_bytes()).map_err(GitError::from)
}

fn tree_of(repo: &gix::Repository, commit: &str) -> Result<ObjectId, GitError> {
    let commit = repo.find_commit(id(commit)?).map_err(GitError::from)?;
    Ok(commit.tree_id().map_err(GitError::from)?.detach())
}
