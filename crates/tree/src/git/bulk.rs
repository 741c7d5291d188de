//! Many files of one commit, at a cost that grows in step with their number.

use std::collections::{BTreeSet, HashMap};

use bstr::ByteSlice;
use checkride_model::RelPath;
use gix::ObjectId;

use super::cli::Cli;
use super::native::Native;
use super::{Checkout, GitError};

/// Keeps a command line well under the system's limit.
const BLOBS_PER_COMMAND: usize = 1000;

type Files = Vec<Option<Vec<u8>>>;

impl Checkout {
    /// The bytes of each of `paths` in `commit`, or `None` where it has no such file.
    pub fn files_at(&self, commit: &str, paths: &[RelPath]) -> Result<Files, GitError> {
        self.ask(|native| native.files_at(commit, paths), |cli| cli.files_at(commit, paths))
    }
}

impl Native {
    fn files_at(&self, commit: &str, paths: &[RelPath]) -> Result<Files, GitError> {
        let repo = self.repo();
        let commit = ObjectId::from_hex(commit.as_bytes()).map_err(GitError::from)?;
        let root = repo.find_commit(commit).map_err(GitError::from)?.tree_id();
        let mut files = vec![None; paths.len()];
        // Each tree is read once, with all the paths that lead through it.
        let wanted = Vec::from_iter(paths.iter().map(RelPath::as_bytes).enumerate());
        let mut queue = vec![(root.map_err(GitError::from)?.detach(), wanted)];
        while let Some((tree, wanted)) = queue.pop() {
            let mut by_name = HashMap::<_, Vec<_>>::new();
            for (at, path) in wanted {
                let (name, rest) = path.split_once_str("/").unwrap_or((path, b""));
                by_name.entry(name).or_default().push((at, rest));
            }
            let tree = repo.find_tree(tree).map_err(GitError::from)?;
            for entry in tree.decode().map_err(GitError::from)?.entries {
                let Some(wanted) = by_name.remove(entry.filename.as_bytes()) else { continue };
                if entry.mode.is_tree() {
                    queue.push((entry.oid.to_owned(), wanted));
                    continue;
                }
                for (at, _) in wanted.into_iter().filter(|(_, rest)| rest.is_empty()) {
                    files[at] =
                        Some(repo.find_object(entry.oid).map_err(GitError::from)?.detach().data);
                }
            }
        }
        Ok(files)
    }
}

impl Cli {
    fn files_at(&self, commit: &str, paths: &[RelPath]) -> Result<Files, GitError> {
        let listed = self.stdout(&["ls-tree", "-r", "-z", "--long", commit])?;
        let blobs = listed.split_str("\0").filter_map(|record| {
            let (entry, path) = record.split_once_str("\t")?;
            let mut fields = entry.split_once_str(" blob ")?.1.to_str().ok()?.split_whitespace();
            Some((path, (fields.next()?, fields.next()?.parse::<usize>().ok()?)))
        });
        let blobs = HashMap::<_, _>::from_iter(blobs);
        let wanted = Vec::from_iter(paths.iter().map(|path| blobs.get(path.as_bytes())));
        let mut texts = HashMap::new();
        let distinct = Vec::from_iter(BTreeSet::from_iter(wanted.iter().flatten()));
        for batch in distinct.chunks(BLOBS_PER_COMMAND) {
            // It prints blobs back to back.
            let args = ["show"].into_iter().chain(batch.iter().map(|(id, _)| *id));
            let printed = self.stdout(&Vec::from_iter(args))?;
            let mut rest = printed.as_slice();
            for (id, size) in batch {
                let text = rest.split_off(..*size).ok_or(GitError::from("git cut a file short"))?;
                texts.insert(*id, text.to_vec());
            }
        }
        Ok(wanted.into_iter().map(|blob| texts.get(blob?.0).cloned()).collect())
    }
}
