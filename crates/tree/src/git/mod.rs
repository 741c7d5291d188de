//! What git says of a checkout: through gix, or through `git` where gix cannot read it.
//!
//! The repo is found from the directory alone. A commit hook's `GIT_DIR` and `GIT_INDEX_FILE`
//! describe the commit being made, and the checks read the work tree.

mod bulk;
mod cli;
mod copy;
mod earlier;
mod history;
mod native;
mod status;
mod withheld;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use checkride_model::{Digest, Env, Files, Listing, RelPath};

use crate::ignores::Ignores;
use crate::snapshot::Snapshot;
use crate::writes::{Change, ChangeKind};
use cli::Cli;
pub use cli::REPO_VARIABLES;
pub use copy::copy_file;
pub use earlier::Earlier;
pub use history::Commit;
use native::Native;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct GitError(String);

impl GitError {
    fn from(error: impl std::fmt::Display) -> Self {
        Self(error.to_string())
    }
}

/// A directory, and the git work tree around it if there is one. Opened when first asked.
pub struct Checkout {
    root: PathBuf,
    env: Env,
    /// Whether no filter may run: a repo's git config can name any command.
    runs_no_filters: bool,
    opened: OnceLock<Opened>,
}

struct Opened {
    native: Option<Native>,
    cli: Cli,
    /// Sorted, where `native` is not there to say.
    tracked: Result<Vec<RelPath>, GitError>,
    ignores: Ignores,
}

/// How the work tree differs from a commit.
#[derive(Debug, Default)]
pub struct Changes {
    pub inside: Vec<Change>,
    /// Absolute paths elsewhere in the work tree, when the checked repo is a directory of it.
    pub outside: Vec<PathBuf>,
    /// Whether the work tree differs from the index too, where that was seen on the way.
    has_unstaged: Option<bool>,
}

impl Checkout {
    pub fn new(root: &Path, env: &Env) -> Self {
        Self {
            root: root.to_owned(),
            env: env.clone(),
            runs_no_filters: false,
            opened: OnceLock::new(),
        }
    }

    /// One that compares files without git's filters, or not at all where only `git` could.
    pub fn without_git_filters(root: &Path, env: &Env) -> Self {
        Self { runs_no_filters: true, ..Self::new(root, env) }
    }

    fn may_filter(&self) -> Result<(), GitError> {
        let cause = "git could run the repo's filters if it compared files here";
        if self.runs_no_filters { Err(GitError::from(cause)) } else { Ok(()) }
    }

    /// Whether a work tree lies around it, even one that git cannot read.
    pub fn is_repo(&self) -> bool {
        self.top().is_some()
    }

    /// Where `root` is in the repo's main worktree.
    pub fn main_worktree(&self) -> Option<PathBuf> {
        let repo = self.opened().native.as_ref()?.repo();
        let main = repo.common_dir().canonicalize().ok()?.parent()?.to_owned();
        Some(main.iter().chain(self.root.strip_prefix(self.top()?).ok()?).collect())
    }

    /// Git's index, where it is read in-process.
    pub fn index_file(&self) -> Option<PathBuf> {
        self.opened().native.as_ref()?.repo().git_dir().join("index").canonicalize().ok()
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The top of the work tree around it.
    pub fn top(&self) -> Option<&Path> {
        self.root.ancestors().find(|dir| dir.join(".git").exists())
    }

    /// Reads the index ahead of need.
    pub fn open(&self) {
        self.opened();
    }

    fn opened(&self) -> &Opened {
        self.opened.get_or_init(|| {
            let top = self.top();
            let native = top.filter(|top| *top == self.root).and_then(Native::open);
            let cli = Cli::new(&self.root, top, &self.env);
            let (tracked, exclude_files) = match &native {
                Some(native) => (Ok(Vec::new()), native.exclude_files()),
                None if top.is_none() => (Ok(Vec::new()), [None, None]),
                None if self.runs_no_filters => (cli.committed(), cli.exclude_files()),
                None => (cli.tracked(), cli.exclude_files()),
            };
            let [repo_file, user_file] = exclude_files;
            let config_dir = top.and_then(|_| self.env.dir_or_home("XDG_CONFIG_HOME", ".config"));
            let user_file = user_file.or_else(|| Some(config_dir?.join("git/ignore")));
            let top = top.unwrap_or(&self.root);
            let prefix = RelPath::within(top, &self.root).unwrap_or_default();
            let files = Vec::from_iter(repo_file.into_iter().chain(user_file));
            let ignores_case =
                native.as_ref().map_or_else(|| cli.ignores_case(), Native::ignores_case);
            Opened {
                native,
                cli,
                tracked,
                ignores: Ignores::new(top, prefix, &files, ignores_case),
            }
        })
    }

    /// Asks gix, and `git` if that fails. An error is never an empty answer.
    fn ask<T>(
        &self,
        native: impl FnOnce(&Native) -> Result<T, GitError>,
        cli: impl FnOnce(&Cli) -> Result<T, GitError>,
    ) -> Result<T, GitError> {
        let opened = self.opened();
        match opened.native.as_ref().map(native) {
            Some(Ok(answer)) => Ok(answer),
            _ => cli(&opened.cli),
        }
    }

    /// The commit that `revision` names, or `None` if it names none.
    pub fn commit(&self, revision: &str) -> Result<Option<String>, GitError> {
        self.ask(|native| native.commit(revision), |cli| cli.commit(revision))
    }

    /// The ref that HEAD is on or, if it is detached, its commit.
    pub fn branch(&self) -> Option<String> {
        let name = self.ask(Native::branch, Cli::branch).ok()?;
        name.or_else(|| self.commit("HEAD").ok()?)
    }

    /// The branch, the index and the tags as they are now.
    pub fn state(&self) -> Result<Listing, GitError> {
        // Opened afresh, since a check may have staged something.
        let reopened = |_: &Native| Native::open(&self.root).ok_or(GitError::from("it moved"));
        let [index, tags] = self.ask(|it| reopened(it)?.index_and_tags(), Cli::index_and_tags)?;
        let branch = Digest::of(self.branch().unwrap_or_default());
        let parts = [("the branch", branch), ("git's index", index), ("a tag", tags)];
        Ok(Listing(parts.map(|(name, digest)| (name.into(), digest)).to_vec()))
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>, GitError> {
        self.ask(|native| native.merge_base(one, other), |cli| cli.merge_base(one, other))
    }

    /// The bytes of the file at `path` in `commit`, or `None` if it has none.
    pub fn file_at(&self, commit: &str, path: &RelPath) -> Result<Option<Vec<u8>>, GitError> {
        self.ask(|native| native.file_at(commit, path), |cli| cli.file_at(commit, path))
    }

    /// Whether git tracks `path` or anything below it.
    pub fn tracks_any_of(&self, path: &RelPath) -> bool {
        match self.opened() {
            Opened { native: Some(native), .. } => native.tracks_any_of(path),
            Opened { tracked, .. } => {
                tracked.as_ref().is_ok_and(|all| crate::region::first_below(all, path).is_some())
            }
        }
    }

    /// Why git's files are unknown. A tracked one may then be taken for part of a tool's cache.
    pub fn index_error(&self) -> Option<&GitError> {
        self.opened().tracked.as_ref().err()
    }

    /// Whether git leaves this file out.
    pub fn ignores(&self, path: &RelPath) -> bool {
        !self.tracks_any_of(path) && self.ignore_rules_match(path, false)
    }

    /// Whether an ignore rule covers it, tracked or not.
    pub fn ignore_rules_match(&self, path: &RelPath, is_dir: bool) -> bool {
        self.opened().ignores.matches(path, is_dir)
    }

    pub(crate) fn ignores_case(&self) -> bool {
        self.opened().ignores.ignores_case
    }

    pub(crate) fn forget_ignore_rules(&self) {
        self.opened().ignores.forget();
    }
}

impl Snapshot {
    /// Whether `git status` would print a line, untracked files included. This snapshot's `changes`
    /// since any commit spare it a pass.
    pub fn is_dirty(&self, head: &str, changes: Option<&Changes>) -> Result<bool, GitError> {
        let by_git = |cli: &Cli| self.checkout().may_filter().and_then(|()| cli.is_dirty());
        let known = changes.and_then(|changes| changes.has_unstaged);
        let by_gix = |native: &Native| {
            Ok(!native.staged(head)?.is_empty()
                || known.map_or_else(|| native.has_unstaged(self), Ok)?)
        };
        self.checkout().ask(by_gix, by_git)
    }

    /// The paths in which the work tree differs from `commit`, with untracked ones, sorted.
    pub fn changes_since(&self, commit: &str) -> Result<Changes, GitError> {
        let by_git = |cli: &Cli| {
            self.checkout().may_filter()?;
            let changes = cli.changes(commit)?;
            // Of a directory that it cannot list, git only warns. A path's first change is kept.
            let unlisted = self.unreadable(&RelPath::root()).into_iter();
            let unlisted = unlisted.map(|(path, _)| Change::new(path, ChangeKind::Subtree));
            Ok(Changes { inside: unlisted.chain(changes.inside).collect(), ..changes })
        };
        let mut changes = self.checkout().ask(|native| native.changes(self, commit), by_git)?;
        changes.inside.sort_by(|one, other| one.path.cmp(&other.path));
        changes.inside.dedup_by(|one, other| one.path == other.path);
        for change in &mut changes.inside {
            // A tracked file that is gone from a cache directory counted while it was there.
            let exists = || change.path.under(self.root()).symlink_metadata().is_ok();
            change.hidden_from = self
                .hidden_from(&change.path)
                .filter(|_| exists() || self.shared.rules.excludes(&change.path));
        }
        Ok(changes)
    }
}
