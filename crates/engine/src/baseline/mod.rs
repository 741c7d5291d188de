//! The baseline as a run uses it, and the commands that keep it.

mod hints;
mod keeping;
mod masking;
mod past;
mod recover;
mod work_tree;

use std::io;
use std::path::Path;

use checkride_model::RelPath;
use checkride_tree::git::Checkout;

pub use checkride_findings::baseline::{
    ANY, Baseline, CheckDiff, Debt, Diff, FILE_NAME, Malformed, Recount,
};
pub use checkride_packs::{is_keyed, key_of};
pub(crate) use keeping::conclude;
pub(crate) use masking::{Masker, adapt};
pub use recover::{Applied, Candidate, FileState, Recovery, Source, recovery};

use crate::workspace::file_above;
use crate::{Error, Layout, Request, disk};

/// What a run does with the baseline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// Masks by it and, in a full run, ratchets it.
    #[default]
    Gate,
    /// Runs only the keyed checks, and records all that they find. A check that is still red in the
    /// summary could not be recorded.
    Capture,
    /// Runs only the keyed checks, and adds no finding to the file.
    Amend { versions: bool, moves: bool },
}

/// A copy of the file, on disk or in a commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stored {
    Absent,
    Unusable(String),
    Usable(Baseline),
}

impl Stored {
    /// The one in the repo at `root`.
    pub fn in_repo(root: &Path) -> Self {
        Self::read(&root.join(FILE_NAME))
    }

    /// The one in `commit`.
    pub fn at(checkout: &Checkout, commit: &str) -> Result<Self, Error> {
        let bytes = checkout.file_at(commit, &RelPath::new(FILE_NAME)).map_err(no_history)?;
        Ok(bytes.map_or(Self::Absent, |bytes| Self::parse(&bytes)))
    }

    /// A missing file is an empty baseline. `name` says which copy this is, for the error.
    pub fn or_empty(self, name: &str) -> Result<Baseline, Error> {
        match self {
            Self::Absent => Ok(Baseline::default()),
            Self::Usable(baseline) => Ok(baseline),
            Self::Unusable(cause) => Err(Error::Usage(unusable(name, &cause))),
        }
    }

    fn read(file: &Path) -> Self {
        match crate::read_whole(file) {
            Ok(bytes) => Self::parse(&bytes),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Self::Absent,
            Err(error) => Self::Unusable(format!("it cannot be read: {error}")),
        }
    }

    fn parse(bytes: &[u8]) -> Self {
        Baseline::parse(bytes).map_or_else(|cause| Self::Unusable(cause.to_string()), Self::Usable)
    }
}

/// The commit that `revision` names, and how the work tree's baseline differs from that one's.
pub fn diff(request: &Request, revision: &str) -> Result<(String, Diff), Error> {
    let request = request.settled()?;
    let checkout = Checkout::new(&request.cwd, &request.env);
    let sha = checkout.commit(revision).map_err(no_history)?.ok_or_else(|| {
        Error::Usage(format!("'{revision}' names no commit; fetch it, or correct the name"))
    })?;
    let (before, after) = (Stored::at(&checkout, &sha)?, Stored::in_repo(&request.cwd));
    if (&before, &after) == (&Stored::Absent, &Stored::Absent)
        && let Some(above) = file_above(&request.cwd, FILE_NAME)
    {
        let above = above.display();
        return Err(Error::Usage(format!("there is no baseline here; run this beside {above}")));
    }
    let before = before.or_empty(&format!("{FILE_NAME} at {revision}"))?;
    Ok((sha, Diff::between(&before, &after.or_empty(FILE_NAME)?, &request.cwd)))
}

/// Merges as a git merge driver does: the result replaces `ours`. On an error, that is untouched.
pub fn merge(request: &Request, base: &Path, ours: &Path, theirs: &Path) -> Result<(), Error> {
    let read =
        |file: &Path, side: &str| match std::fs::read(file).map_err(Error::io("read", file))? {
            // Git gives an empty base where both branches added the file.
            bytes if bytes.is_empty() && file == base => Ok(Baseline::default()),
            bytes => Stored::parse(&bytes).or_empty(&format!("{side} baseline")),
        };
    let sides = (read(base, "the merge base's")?, read(ours, "our")?, read(theirs, "their")?);
    let merged = Baseline::merge(&sides.0, &sides.1, &sides.2);
    disk::rewrite(ours, &text_of(request, &merged))
}

fn text_of(request: &Request, baseline: &Baseline) -> String {
    Layout::open(request).whole(FILE_NAME, &baseline.to_json())
}

pub(crate) fn unusable(name: &str, cause: &str) -> String {
    format!("{name} is unusable: {cause}. `checkride recover` restores a committed copy")
}

fn no_history(error: impl std::fmt::Display) -> Error {
    Error::Usage(format!("cannot read the baseline's history: {error}"))
}
