//! A copy of the baseline's file.

use std::io;
use std::path::Path;

use checkride_findings::baseline::{Baseline, FILE_NAME};
use checkride_model::RelPath;
use checkride_tree::git::Checkout;

use crate::Error;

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

    pub(crate) fn parse(bytes: &[u8]) -> Self {
        Baseline::parse(bytes).map_or_else(|cause| Self::Unusable(cause.to_string()), Self::Usable)
    }
}

pub(crate) fn unusable(name: &str, cause: &str) -> String {
    format!("{name} is unusable: {cause}. `checkride recover` restores a committed copy")
}

pub(crate) fn no_history(error: impl std::fmt::Display) -> Error {
    Error::Usage(format!("cannot read the baseline's history: {error}"))
}
