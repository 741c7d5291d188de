//! Copies of what git shows, for commands that must not write to the work tree.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use bstr::ByteSlice;
use checkride_model::RelPath;
use rayon::prelude::*;

use super::cli::Cli;
use super::{Checkout, GitError};
use crate::snapshot::Snapshot;

/// How many paths go on one command line.
const PATHS_PER_CALL: usize = 200;

impl Snapshot {
    /// The repos in the work tree that git does not ignore. Where there is none, `git` is not
    /// started, since in a container it may be missing or refuse another user's repo.
    pub fn nested_checkouts(&self, head: Option<&str>) -> Result<Vec<Checkout>, GitError> {
        // gix is used only where there is no submodule, and any other repo is untracked.
        if let Some(head) = head.filter(|_| self.checkout().opened().native.is_some())
            && !self
                .changes_since(head)?
                .inside
                .iter()
                .any(|it| is_a_dir(&it.path.under(self.root())))
        {
            return Ok(Vec::new());
        }
        self.checkout().nested()
    }
}

impl Checkout {
    /// The tracked files and the untracked ones that are not ignored, from the work tree's top.
    pub fn shown(&self) -> Result<Vec<RelPath>, GitError> {
        let args = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        let mut paths = self.at_top()?.paths(&args)?;
        paths.dedup();
        Ok(paths)
    }

    /// The submodules and other repos in the work tree that git does not ignore, at any depth.
    fn nested(&self) -> Result<Vec<Self>, GitError> {
        let (shown, mut all) = (self.shown()?, Vec::new());
        let dirs =
            shown.iter().filter_map(|path| Some(without_slash(path.clone()).under(self.top()?)));
        for dir in dirs.filter(|dir| is_a_dir(dir) && dir.join(".git").exists()) {
            let repo = Self::new(&dir, &self.env);
            all.extend(repo.nested()?);
            all.push(repo);
        }
        Ok(all)
    }

    /// The files of the work tree that differ from `commit`, or all of them, as absolute paths.
    pub fn uncommitted(&self, commit: Option<&str>) -> Result<Vec<PathBuf>, GitError> {
        let (git, top) = (self.at_top()?, self.top().expect("git runs there"));
        let paths = match commit {
            Some(commit) => git.changes(commit)?.inside.into_iter().map(|it| it.path).collect(),
            None => self.shown()?,
        };
        Ok(paths.iter().map(|path| path.under(top)).collect())
    }

    /// Makes the empty directory `to` a clone whose index and files are what git shows here. Each
    /// ignored entry and nested repo that `is_wanted` is a symlink to the original. Any other nested
    /// repo is copied too. Gives this repo's files.
    pub fn copy_to(
        &self,
        to: &Path,
        is_wanted: &dyn Fn(&Path) -> bool,
    ) -> io::Result<Vec<RelPath>> {
        let git = self.at_top().map_err(io::Error::other)?;
        let top = self.top().expect("git runs there");
        let clone = ["clone", "--quiet", "--shared", "--no-checkout", "--template=", "."];
        git.stdout(&[&clone.map(OsStr::new)[..], &[to.as_os_str()]].concat())
            .map_err(io::Error::other)?;
        let shown = self.shown().map_err(io::Error::other)?;
        let (nested, files): (Vec<_>, Vec<_>) =
            shown.into_iter().map(without_slash).partition(|path| is_a_dir(&path.under(top)));
        files.par_iter().try_for_each(|it| copy_file(&it.under(top), &it.under(to)).map(drop))?;
        Cli::new(to, Some(to), &self.env)
            .stdout(&["-c", "core.fsmonitor=false", "add", "--all", "--force"])
            .map_err(io::Error::other)?;
        // A hook may look for conflicts only during a merge or a rebase.
        let state = git.stdout(&["rev-parse", "--absolute-git-dir"]).map_err(io::Error::other)?;
        let state = Path::new(OsStr::from_bytes(state.trim_end()));
        for name in ["MERGE_HEAD", "MERGE_MSG", "rebase-apply", "rebase-merge"] {
            let (from, to) = (state.join(name), to.join(".git").join(name));
            if is_a_dir(&from) { fs::create_dir(to)? } else { _ = copy_file(&from, &to)? }
        }

        let args = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let ignored = git.paths(&args).map_err(io::Error::other)?.into_iter().map(without_slash);
        let is_linked = |path: &RelPath| is_wanted(&path.under(top));
        let (mut links, copied): (Vec<_>, Vec<_>) = nested.into_iter().partition(is_linked);
        for path in copied.iter().filter(|path| path.under(top).join(".git").exists()) {
            Self::new(&path.under(top), &self.env).copy_to(&path.under(to), is_wanted)?;
        }
        links.extend(ignored.filter(is_linked));
        // A rule such as `node_modules/` does not match a symlink.
        let mut rules = Vec::new();
        // Git lists a directory that holds only ignored files beside those files.
        for path in links.iter().filter(|path| path.under(to).symlink_metadata().is_err()) {
            make_parent(&path.under(to))?;
            std::os::unix::fs::symlink(path.under(top), path.under(to))?;
            rules.push(b'/');
            for &byte in path.as_bytes() {
                rules.extend(b"\\*?[ ".contains(&byte).then_some(b'\\').into_iter().chain([byte]));
            }
            rules.push(b'\n');
        }
        let exclude = to.join(".git/info/exclude");
        make_parent(&exclude).and_then(|()| fs::write(exclude, rules))?;
        Ok(files)
    }

    /// Writes those of `paths` that `commit` has into `to`, as a checkout would. Paths are from the
    /// work tree's top. `scratch` is a file that it may write.
    pub fn export(
        &self,
        commit: &str,
        paths: &[RelPath],
        to: &Path,
        scratch: &Path,
    ) -> Result<(), GitError> {
        // An index of our own leaves the repo's alone, and these commands start no hook.
        let git = self.at_top()?.with_index(scratch);
        git.stdout(&["-c", "core.splitIndex=false", "read-tree", "--no-sparse-checkout", commit])?;
        let committed = git.paths(&["ls-files", "-z"])?;
        let paths = paths.iter().filter(|path| committed.binary_search(path).is_ok());
        let paths = Vec::from_iter(paths.map(|path| path.as_path().as_os_str()));
        let prefix = to.join("");
        let args =
            ["checkout-index".as_ref(), "--prefix".as_ref(), prefix.as_os_str(), "--".as_ref()];
        (paths.chunks(PATHS_PER_CALL))
            .try_for_each(|paths| git.stdout(&[&args, paths].concat()).map(drop))
    }

    fn at_top(&self) -> Result<Cli, GitError> {
        let top = self.top().ok_or_else(|| GitError::from("this is not a git work tree"))?;
        Ok(Cli::new(top, Some(top), &self.env))
    }
}

/// Copies a file with its mode and mtime, or a symlink as it is, to a free path. Says whether there was one.
pub fn copy_file(from: &Path, to: &Path) -> io::Result<bool> {
    use io::ErrorKind::{NotADirectory, NotFound};
    let metadata = match from.symlink_metadata() {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => return Ok(false),
        metadata => metadata?,
    };
    let kind = metadata.file_type();
    if kind.is_symlink() {
        make_parent(to)?;
        std::os::unix::fs::symlink(from.read_link()?, to)?;
    } else if kind.is_file() {
        make_parent(to)?;
        fs::copy(from, to)?;
        fs::File::open(to)?.set_modified(metadata.modified()?)?;
    }
    Ok(kind.is_symlink() || kind.is_file())
}

fn is_a_dir(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|it| it.is_dir())
}

fn make_parent(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path.parent().map_or_else(PathBuf::new, Path::to_owned))
}

fn without_slash(path: RelPath) -> RelPath {
    RelPath::new(path.as_bytes().trim_end_with(|it| it == '/'))
}
