//! The tracked paths that the work tree does not show as the repo has them.

use bstr::ByteSlice;
use checkride_model::RelPath;
use gix::index::entry::Flags;

use super::native::Native;
use super::{Checkout, GitError};

impl Checkout {
    /// Files outside a sparse checkout or whose edits git is told to overlook, and submodules that
    /// are not checked out at their recorded commit.
    pub fn withheld(&self) -> Result<Vec<RelPath>, GitError> {
        if !self.is_repo() {
            return Ok(Vec::new());
        }
        self.ask(Native::withheld, |cli| {
            let listed = cli.stdout(&["ls-files", "-v", "--stage", "-z"])?;
            let mut paths = Vec::new();
            for (entry, path) in listed.split_str("\0").filter_map(|it| it.split_once_str("\t")) {
                match Vec::from_iter(entry.fields())[..] {
                    [[b'S' | b'a'..=b'z'], ..] => paths.push(RelPath::new(path)),
                    [_, b"160000", commit, ..] => {
                        paths.extend(self.withheld_in_submodule(RelPath::new(path), commit)?);
                    }
                    _ => {}
                }
            }
            Ok(paths)
        })
    }

    fn withheld_in_submodule(
        &self,
        path: RelPath,
        commit: &[u8],
    ) -> Result<Vec<RelPath>, GitError> {
        let dir = path.under(&self.root);
        let inner = Self::new(&dir, &self.env);
        if !dir.join(".git").exists()
            || inner.commit("HEAD")?.is_none_or(|it| it.as_bytes() != commit)
        {
            return Ok(vec![path]);
        }
        Ok(inner.withheld()?.iter().map(|below| path.join(below.as_bytes())).collect())
    }
}

impl Native {
    /// It opens no repo that has submodules.
    fn withheld(&self) -> Result<Vec<RelPath>, GitError> {
        let entries = self.index.entries().iter();
        let hidden =
            entries.filter(|it| it.flags.intersects(Flags::SKIP_WORKTREE | Flags::ASSUME_VALID));
        Ok(hidden.map(|entry| RelPath::new(entry.path(&self.index).to_vec())).collect())
    }
}
