//! A temporary copy of the work tree, in which a command may write as it likes.

use std::io;
use std::path::{Path, PathBuf};

use checkride_exec::Job;
use checkride_model::Env;
use checkride_tree::git::Checkout;
use tempfile::TempDir;

/// Dropping it removes the copy.
pub(crate) struct PrivateCopy {
    /// The top of the real work tree, and of the copy.
    pub original: PathBuf,
    pub top: PathBuf,
    /// The originals of the files that it holds.
    pub files: Vec<PathBuf>,
    _dir: TempDir,
}

impl PrivateCopy {
    /// `is_wanted` picks the git-ignored entries that the copy links to.
    pub fn new(
        checkout: &Checkout,
        env: &Env,
        is_wanted: &dyn Fn(&Path) -> bool,
    ) -> io::Result<Self> {
        let original = checkout.top().ok_or(io::Error::other("this is not a git work tree"))?;
        let dir = tempfile::Builder::new().prefix("checkride-").tempdir_in(env.temp_dir())?;
        // Some tools take the project's name from its directory.
        let top = dir.path().canonicalize()?.join(original.file_name().unwrap_or("repo".as_ref()));
        let files =
            checkout.copy_to(&top, is_wanted)?.iter().map(|it| it.under(original)).collect();
        Ok(Self { original: original.to_owned(), top, files, _dir: dir })
    }

    /// Has `job` run in the copy.
    pub fn take_in(&self, job: &mut Job) {
        job.cwd = self.top.join(job.cwd.strip_prefix(&self.original).expect("it runs in the repo"));
        job.env.set("PWD", &job.cwd);
    }
}
