//! One thing that a check saw.

use std::fmt;

use bstr::BString;
use checkride_model::{Digest, RelPath};
use checkride_tree::{Found, Names, Permissions};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fact {
    pub(crate) base: Base,
    pub path: RelPath,
    pub(crate) state: State,
    /// Those of a file or a directory, if they count.
    pub(crate) permissions: Option<Permissions>,
    /// The file name of a program that opened it, or else looked at it.
    pub program: String,
    pub is_opened: bool,
    /// Whether the check listed its directory too.
    pub is_crawled: bool,
}

/// Where a fact's path starts. None names the checkout or the home directory, so a witness can move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Base {
    Repo,
    /// This many directories above the repo.
    Up(u8),
    Home,
    System,
    /// Each directory above the repo.
    Ancestors,
    /// Each directory on `PATH`. An empty path stands for the list itself.
    SearchPath,
    /// A file of the repo that holds the checkout's path, and so means something else in another.
    Checkout,
    /// The path is a local TCP address.
    Tcp,
    Udp,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum State {
    /// Its kind, exec bit or link text.
    Kind(Found),
    /// It was absent, and the check then made it.
    AbsentAtFirst,
    /// It is there, as whatever kind.
    Present,
    /// It may be absent too. Only its permissions count.
    Any,
    /// The check wrote this file outside the repo, where no replay puts it back.
    Left(Digest),
    Content {
        is_executable: bool,
        digest: Digest,
    },
    Listing {
        names: Names,
        /// Sorted names that the check itself makes or removes, and that do not count.
        own: Vec<BString>,
        /// Whether the check makes the directory where there is none.
        may_be_absent: bool,
    },
    /// All that a search for the name finds.
    Matches(Digest),
}

impl Fact {
    pub(crate) fn new(base: Base, path: RelPath, state: State, program: String) -> Self {
        Self { base, path, state, permissions: None, program, is_opened: false, is_crawled: false }
    }

    /// The entries of a directory that the check listed.
    pub fn listed(&self) -> Option<&Names> {
        if let State::Listing { names, .. } = &self.state { Some(names) } else { None }
    }

    /// Whether its path stays below its base.
    pub(crate) fn is_well_formed(&self) -> bool {
        let is_a_name = |name: &[u8]| !matches!(name, b"" | b"." | b"..") && !name.contains(&0);
        self.path.is_root() || self.path.as_bytes().split(|byte| *byte == b'/').all(is_a_name)
    }
}

/// A fact that no longer holds.
#[derive(Clone, Debug)]
pub struct Broken {
    /// The path that differs, if a snapshot has it.
    pub in_repo: Option<RelPath>,
    /// As a message names it.
    pub name: String,
    /// What happened to it: "changed".
    pub what: &'static str,
    pub program: String,
    /// Whether it bears on the verdict of the run in which it broke. The check's own write does not,
    /// nor a name in a directory outside the repo, which is seldom at rest.
    pub unsettles: bool,
}

impl fmt::Display for Broken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.what)
    }
}
