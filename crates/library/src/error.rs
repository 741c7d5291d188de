//! Why a call has no answer.

use std::fmt;

use checkride_engine as engine;

/// There is no verdict: the command would exit 2. Its text names the cause and the fix.
#[derive(Debug)]
pub struct Error(pub(crate) engine::Error);

/// What an [`Error`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The config, or a preset, is not valid.
    Config,
    /// What was asked cannot be done, as with the name of no check.
    Usage,
    /// A file could not be read or written.
    Io,
}

impl Error {
    /// What it is about.
    pub fn kind(&self) -> ErrorKind {
        match self.0 {
            engine::Error::Config(_) => ErrorKind::Config,
            engine::Error::Plan(_) | engine::Error::Usage(_) => ErrorKind::Usage,
            engine::Error::Io { .. } => ErrorKind::Io,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Error {}
