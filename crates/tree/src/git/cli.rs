//! The `git` program, for reftable, SHA-256, sparse indexes, submodules and subdirectories.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use bstr::ByteSlice;
use checkride_model::{Digest, Env, RelPath};

use super::{Changes, GitError};
use crate::writes::{Change, ChangeKind};

/// The variables that tie git to one repo, as `git rev-parse --local-env-vars` lists them, less
/// those that carry settings. A check that inherited them from a hook would write to that repo.
pub const REPO_VARIABLES: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

pub(super) struct Cli {
    root: PathBuf,
    top: Option<PathBuf>,
    env: Env,
}

impl Cli {
    pub fn new(root: &Path, top: Option<&Path>, env: &Env) -> Self {
        let mut env = env.clone();
        env.remove(REPO_VARIABLES);
        env.set("GIT_OPTIONAL_LOCKS", "0");
        env.set("GIT_LITERAL_PATHSPECS", "1");
        Self { root: root.to_owned(), top: top.map(Path::to_owned), env }
    }

    pub fn with_index(mut self, file: &Path) -> Self {
        self.env.set("GIT_INDEX_FILE", file);
        self
    }

    pub fn commit(&self, revision: &str) -> Result<Option<String>, GitError> {
        let commit = format!("{revision}^{{commit}}");
        self.line(&["rev-parse", "--verify", "--quiet", "--end-of-options", &commit])
    }

    pub fn branch(&self) -> Result<Option<String>, GitError> {
        self.line(&["symbolic-ref", "--quiet", "HEAD"])
    }

    pub fn index_and_tags(&self) -> Result<[Digest; 2], GitError> {
        let index = self.stdout(&["ls-files", "--stage", "-z"])?;
        Ok([index, self.stdout(&["for-each-ref", "refs/tags"])?].map(Digest::of))
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>, GitError> {
        self.line(&["merge-base", one, other])
    }

    pub fn file_at(&self, commit: &str, path: &RelPath) -> Result<Option<Vec<u8>>, GitError> {
        let args = ["ls-tree", commit, "--"].map(OsStr::new);
        let listed = self.stdout(&[&args[..], &[path.as_path().as_os_str()]].concat())?;
        let blob = listed.fields().nth(2).map(|id| id.to_str_lossy());
        blob.map(|id| self.stdout(&["cat-file", "blob", &id])).transpose()
    }

    pub fn tracked(&self) -> Result<Vec<RelPath>, GitError> {
        self.paths(&["ls-files", "-z", "--recurse-submodules"])
    }

    /// The files in HEAD. Just to read a sparse or split index, git touches files in `.git`.
    pub fn committed(&self) -> Result<Vec<RelPath>, GitError> {
        self.paths(&["ls-tree", "-r", "-z", "--name-only", "HEAD"])
    }

    pub fn paths(&self, args: &[&str]) -> Result<Vec<RelPath>, GitError> {
        let listed = self.stdout(args)?;
        let mut paths: Vec<_> = records(&listed).map(RelPath::new).collect();
        paths.sort();
        Ok(paths)
    }

    /// `info/exclude`, and `core.excludesFile` if it is set.
    pub fn exclude_files(&self) -> [Option<PathBuf>; 2] {
        [&["rev-parse", "--git-path", "info/exclude"], &["config", "--path", "core.excludesFile"]]
            .map(|args| Some(self.root.join(self.line(args).ok()??)))
    }

    pub fn ignores_case(&self) -> bool {
        let said = self.top().and_then(|_| self.line(&["config", "--bool", "core.ignoreCase"]));
        said.is_ok_and(|it| it.is_some_and(|it| it == "true"))
    }

    pub fn is_dirty(&self) -> Result<bool, GitError> {
        let args =
            ["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"];
        Ok(!self.stdout(&args)?.is_empty())
    }

    pub fn changes(&self, commit: &str) -> Result<Changes, GitError> {
        let top = self.top()?;
        let diff = self.stdout(&[
            "-c",
            "diff.autoRefreshIndex=true",
            "diff",
            "--raw",
            "-z",
            "--no-renames",
            "--no-relative",
            "--ignore-submodules=none",
            commit,
            "--",
        ])?;
        let mut found = Vec::new();
        let mut fields = records(&diff);
        while let (Some(modes), Some(path)) = (fields.next(), fields.next()) {
            found.push((top.join(OsStr::from_bytes(path)), kind_of(modes)));
        }
        let args = ["ls-files", "-z", "--others", "--exclude-standard"].map(OsStr::new);
        let untracked = self.stdout(&[&[OsStr::new("-C"), top.as_os_str()], &args[..]].concat())?;
        for path in records(&untracked).map(|path| top.join(OsStr::from_bytes(path))) {
            let is_plain = path.symlink_metadata().is_ok_and(|metadata| metadata.is_file());
            found.push((path, if is_plain { ChangeKind::Reshaped } else { ChangeKind::Subtree }));
        }
        let mut changes = Changes::default();
        for (path, kind) in found {
            match RelPath::within(&self.root, &path) {
                Some(inside) => changes.inside.push(Change::new(inside, kind)),
                None => changes.outside.push(path),
            }
        }
        Ok(changes)
    }

    fn top(&self) -> Result<&Path, GitError> {
        self.top.as_deref().ok_or_else(|| GitError::from("this is not a git work tree"))
    }

    /// The one line that git prints, or `None` where it exits 1 to say that there is none.
    fn line(&self, args: &[&str]) -> Result<Option<String>, GitError> {
        match self.run(args)? {
            output if output.status.code() == Some(1) => Ok(None),
            output => Ok(Some(succeeded(output)?.trim_end().to_str_lossy().into_owned())),
        }
    }

    pub fn stdout(&self, args: &[impl AsRef<OsStr>]) -> Result<Vec<u8>, GitError> {
        succeeded(self.run(args)?)
    }

    fn run(&self, args: &[impl AsRef<OsStr>]) -> Result<Output, GitError> {
        self.top()?;
        Command::new("git")
            .args(args)
            .current_dir(&self.root)
            .env_clear()
            .envs(&self.env.0)
            .stdin(Stdio::null())
            .output()
            .map_err(|error| GitError(format!("git could not be started: {error}")))
    }
}

fn succeeded(output: Output) -> Result<Vec<u8>, GitError> {
    if output.status.success() {
        return Ok(output.stdout);
    }
    let complaint = output.stderr.lines().next().unwrap_or(b"it failed").to_str_lossy();
    Err(GitError(format!("git: {complaint}")))
}

fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split_str("\0").filter(|record| !record.is_empty())
}

/// From the `:100644 100755 …` that opens a raw diff record.
fn kind_of(record: &[u8]) -> ChangeKind {
    let modes: Vec<_> = record.trim_start_with(|c| c == ':').fields().take(2).collect();
    if modes.iter().any(|mode| matches!(*mode, b"120000" | b"160000")) {
        ChangeKind::Subtree
    } else if modes.contains(&&b"000000"[..]) {
        ChangeKind::Reshaped
    } else {
        ChangeKind::Edited
    }
}
