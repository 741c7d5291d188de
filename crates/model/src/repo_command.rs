//! The commands that a repo runs itself, and what the gate makes of each.

use crate::RelPath;

/// One simple command of a workflow, a package script or a hook.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RepoCommand {
    /// Where it is written, from the outermost caller down.
    pub origin: String,
    pub dir: RelPath,
    pub line: String,
    /// Whether pull request CI reaches it.
    pub in_ci: bool,
    pub fate: Fate,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    /// The names of the checks that run it.
    Checks(Vec<String>),
    /// It is a check that the gate lacks, for this reason.
    Lacking(String),
    /// We do not know it as a check, so it is never run.
    NoCheck,
}
