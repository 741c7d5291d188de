//! The commits that changed one file.

use std::time::Instant;

use bstr::ByteSlice;
use checkride_model::RelPath;
use gix::ObjectId;
use gix::revision::walk::Sorting;

use super::cli::Cli;
use super::native::Native;
use super::{Checkout, GitError};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub sha: String,
    /// When it was written, in seconds since 1970.
    pub seconds: i64,
    pub author: String,
    pub subject: String,
}

impl Checkout {
    /// Up to `limit` commits that added, changed or removed `path`, from HEAD back, on every side of
    /// a merge. Where gix reads the repo, the search gives what it has by the `deadline`.
    pub fn history(
        &self,
        path: &RelPath,
        limit: usize,
        deadline: Option<Instant>,
    ) -> Result<Vec<Commit>, GitError> {
        if self.commit("HEAD")?.is_none() {
            return Ok(Vec::new());
        }
        // git walks a long history faster, but cannot be stopped midway.
        if deadline.is_none()
            && let Ok(commits) = self.opened().cli.history(path, limit)
        {
            return Ok(commits);
        }
        self.ask(|native| native.history(path, limit, deadline), |cli| cli.history(path, limit))
    }

    /// Whether the clone lacks its older commits.
    pub fn is_shallow(&self) -> Result<bool, GitError> {
        self.ask(
            |native| native.repo().is_shallow().map_err(GitError::from),
            |cli| Ok(cli.stdout(&["rev-parse", "--is-shallow-repository"])?.starts_with(b"true")),
        )
    }
}

impl Native {
    fn history(
        &self,
        path: &RelPath,
        limit: usize,
        deadline: Option<Instant>,
    ) -> Result<Vec<Commit>, GitError> {
        let mut repo = self.repo();
        // Each commit is read again as a parent.
        repo.object_cache_size_if_unset(4 << 20);
        let blob_in = |commit: ObjectId| {
            // The edge of a shallow clone names parents that it lacks.
            if !repo.has_object(commit) {
                return Ok(None);
            }
            let commit = repo.find_commit(commit).map_err(GitError::from)?;
            let tree = commit.tree().map_err(GitError::from)?;
            let entry = tree.lookup_entry_by_path(path.as_path()).map_err(GitError::from)?;
            Ok::<_, GitError>(entry.map(|entry| entry.object_id()))
        };
        let head = repo.head_id().map_err(GitError::from)?;
        let walk = repo.rev_walk([head]).sorting(Sorting::ByCommitTime(Default::default()));
        let mut commits = Vec::new();
        for step in walk.all().map_err(GitError::from)? {
            if commits.len() >= limit || deadline.is_some_and(|end| Instant::now() > end) {
                break;
            }
            let step = step.map_err(GitError::from)?;
            let parents = step.parent_ids().map(|parent| blob_in(parent.detach()));
            let (blob, parents) = (blob_in(step.id)?, parents.collect::<Result<Vec<_>, _>>()?);
            if parents.iter().any(|it| *it != blob) || parents.is_empty() && blob.is_some() {
                commits.push(describe(&step.object().map_err(GitError::from)?)?);
            }
        }
        Ok(commits)
    }
}

fn describe(commit: &gix::Commit<'_>) -> Result<Commit, GitError> {
    let author = commit.author().map_err(GitError::from)?;
    Ok(Commit {
        sha: commit.id.to_string(),
        seconds: author.seconds(),
        author: author.name.to_string(),
        subject: commit.message().map_err(GitError::from)?.summary().to_string(),
    })
}

impl Cli {
    fn history(&self, path: &RelPath, limit: usize) -> Result<Vec<Commit>, GitError> {
        let limit = format!("--max-count={}", limit.min(i32::MAX as usize));
        let format = "--format=%H%x00%at%x00%an%x00%s";
        let args = ["rev-list", "--full-history", &limit, format, "HEAD", "--"];
        let args = args.map(std::ffi::OsStr::new);
        let log = self.stdout(&[&args[..], &[path.as_path().as_os_str()]].concat())?;
        let read = |line: &[u8]| {
            let mut fields = line.split_str("\0").map(|field| field.to_str_lossy().into_owned());
            let (sha, seconds) = (fields.next()?, fields.next()?.parse().ok()?);
            Some(Commit { sha, seconds, author: fields.next()?, subject: fields.next()? })
        };
        Ok(log.lines().filter_map(read).collect())
    }
}
