//! The checkout as detection, manifests and built-in checks see it.

use std::io;
use std::path::Path;

use crate::{Digest, RelPath};

/// Accepts files by their names.
pub type Wanted<'a> = &'a (dyn Fn(&[u8]) -> bool + Sync);

/// A view of the repo that leaves out `.git`, the output directory and tools' caches.
pub trait Files: Sync {
    /// The repo's absolute, canonical path.
    fn root(&self) -> &Path;

    /// Whether a file is there, or a link to one.
    fn is_file(&self, path: &RelPath) -> bool;

    /// Whether a directory is there, or a link to one.
    fn is_dir(&self, path: &RelPath) -> bool;

    /// The paths directly in `dir`, sorted.
    fn children(&self, dir: &RelPath) -> Vec<RelPath>;

    /// Tells at little cost whether `dir` may have an entry of some name, hidden ones included.
    fn may_hold<'a>(&'a self, _dir: &RelPath) -> Box<dyn Fn(&str) -> bool + 'a> {
        Box::new(|_| true)
    }

    /// The files at any depth below `dir` whose name `wanted` accepts, git-ignored ones too.
    /// Installs (`node_modules`, virtual environments) and linked directories are not entered.
    fn find(&self, dir: &RelPath, wanted: Wanted) -> Vec<RelPath>;

    /// The places below `dir` that `find` could not look into, each with the cause. Those that git
    /// ignores are left out.
    fn unreadable(&self, _dir: &RelPath) -> Vec<(RelPath, String)> {
        Vec::new()
    }

    /// Whether git would leave the file out: it is untracked, and an ignore rule matches.
    fn is_ignored(&self, path: &RelPath) -> bool;

    /// Whether git leaves out a directory and all that may come to be in it.
    fn is_ignored_dir(&self, dir: &RelPath) -> bool {
        self.is_ignored(dir)
    }

    /// The git-ignored repo or worktree that holds `path`. It is no part of the checkout.
    fn nested_repo_of(&self, _path: &RelPath) -> Option<RelPath> {
        None
    }

    /// Every such repo, sorted.
    fn nested_repos(&self) -> Vec<RelPath> {
        Vec::new()
    }

    /// A digest that any later write to the file changes, if that can be promised without reading it.
    fn version(&self, _path: &RelPath) -> Option<Digest> {
        None
    }

    fn read(&self, path: &RelPath) -> io::Result<Vec<u8>>;
}
