//! The ways in which a request can be refused.

use std::io;
use std::path::{Path, PathBuf};

use checkride_config::ConfigError;
use checkride_graph::PlanError;

/// Why there is no verdict. Each is exit 2.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error("{0}")]
    Usage(String),
    #[error("cannot {doing} {}: {source}", path.display())]
    Io { doing: &'static str, path: PathBuf, source: io::Error },
}

impl Error {
    pub fn io(doing: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { doing, path: path.to_owned(), source }
    }

    /// Refuses to replace a file that may be the user's.
    pub fn not_ours(file: &Path, fix: &str) -> Self {
        let file = file.display();
        Self::Usage(format!("will not replace {file}, which is not as checkride wrote it; {fix}"))
    }
}
