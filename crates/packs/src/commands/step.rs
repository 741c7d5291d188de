//! A simple command of the repo's, and where it comes from.

use std::fmt;

use checkride_model::RelPath;
use serde::{Deserialize, Serialize};

use super::text::{among, program};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Commands {
    pub steps: Vec<Step>,
    pub unread: Vec<Unread>,
}

/// A source whose commands are missing from the list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unread {
    pub file: RelPath,
    pub why: String,
}

#[derive(Debug)]
pub struct Script {
    pub steps: Vec<Step>,
    /// Whether all that it does is to run the steps in order, until one fails.
    pub is_whole: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub origin: Origin,
    pub dir: RelPath,
    /// The literal variables that the sources set for it, sorted by name.
    pub env: Vec<(String, String)>,
    /// Never empty. A launcher such as `uv run` is kept.
    pub argv: Vec<String>,
    /// The indexes of the arguments that a shell would expand as patterns.
    pub globs: Vec<usize>,
    /// Of a hook that is given files, or a command that is given a list of them.
    pub files: Option<Files>,
    pub obstacle: Option<Obstacle>,
}

/// The tracked files that a pre-commit hook or a command is given.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Files {
    /// Python regexes, each of which must be found in the path.
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    /// pre-commit's tags, of which a file must have one, if there are any.
    pub types: Vec<String>,
    /// `None` for a hook.
    pub given: Option<Given>,
}

/// How a shell, `xargs` or `find` gives a command its list of files.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Given {
    /// The argument that stands for them.
    pub word: String,
    /// Whether the command does not run if there are none.
    pub needs_any: bool,
    pub one_by_one: bool,
    /// Whether the patterns see each path with `./` before it, as `find .` prints it.
    pub is_dotted: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// What called what, outermost first.
    pub chain: Vec<Link>,
    /// Whether pull request CI reaches it.
    pub in_ci: bool,
    /// Its job's, unless that is Linux.
    pub platform: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    pub kind: Source,
    pub file: RelPath,
    /// Of the job, script, target, recipe, environment or hook. Empty for a whole file.
    pub name: String,
    /// What the caller of a package script adds to it. Of a hook: the runner and its arguments.
    pub args: Vec<String>,
    /// The literal variables that a package script or a hook's runner is called with.
    pub env: Vec<(String, String)>,
    /// Of a hook for which its runner installs a tool.
    pub installs: Option<HookInstall>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum HookInstall {
    /// The tool alone, at this revision.
    Tool(String),
    /// Packages that the config names, such as plugins and stubs.
    Packages,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    Job,
    Action,
    Script,
    Make,
    Just,
    /// One of tox's or Hatch's.
    Environment,
    /// One of PDM's scripts.
    Task,
    Shell,
    Hook,
}

/// Why a step cannot be run here as a check. Of several, it has the last in this order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Obstacle {
    /// An earlier step of its job installs this package, whether or not the step uses it.
    Installed(String),
    /// Its job starts this, whether or not the step uses it.
    Service(String),
    /// A variable of the step holds this.
    Secret(String),
    /// A pipe or a substitution takes its output, and drops its exit code.
    Captured,
    /// It names this path, which an earlier step of its job makes.
    Made(String),
    Conditional(String),
    /// An expression, variable or substitution, as it is written.
    Unevaluated(String),
    /// A pre-commit hook whose command is in another repo.
    UnknownHook,
    /// A published action whose name suggests a check.
    UnknownAction,
    /// It is no program, but a test that a script makes itself, as it is written.
    InShell,
    Platform(String),
    /// Its failure does not fail its job, or it checks another repo.
    Ignored,
}

impl Origin {
    /// The outermost package script that leads to the step.
    pub fn script(&self) -> Option<&Link> {
        self.chain.iter().find(|link| link.kind == Source::Script)
    }
}

impl Step {
    pub(crate) fn hinder(&mut self, obstacle: Obstacle) {
        if obstacle != Obstacle::Captured || !self.reports_by_output() {
            self.obstacle = self.obstacle.take().max(Some(obstacle));
        }
    }

    /// Go's formatters exit 0 whatever they find, so a script tests what they print.
    pub(super) fn reports_by_output(&self) -> bool {
        among("gofmt gofumpt goimports", program(&self.argv[0]))
            && self.argv.iter().any(|word| among("-l -d", word))
    }
}

impl Link {
    pub(crate) fn new(kind: Source, file: &RelPath, name: &str) -> Self {
        Self {
            kind,
            file: file.clone(),
            name: name.to_owned(),
            args: Vec::new(),
            env: Vec::new(),
            installs: None,
        }
    }

    pub(super) fn is_same_source(&self, other: &Self) -> bool {
        (self.kind, &self.file, &self.name) == (other.kind, &other.file, &other.name)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.chain.iter().map(Link::to_string)).join(" > "))
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name.as_str() {
            "" => write!(f, "{}", self.file),
            name => write!(f, "{}: {name}", self.file),
        }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Service(name) => write!(f, "its job needs a service ({name})"),
            Self::Installed(name) => write!(f, "its job first installs {name}, which is not here"),
            Self::Made(path) => write!(f, "its job first makes {path}, which is not here"),
            Self::Secret(name) => write!(f, "it needs a secret ({name})"),
            Self::Captured => f.write_str("its output is used, not its exit code"),
            Self::Conditional(condition) => write!(f, "it depends on `{condition}`"),
            Self::Unevaluated(text) => write!(f, "`{text}` is known only when it runs"),
            Self::UnknownHook => f.write_str("only pre-commit can run this hook"),
            Self::UnknownAction => f.write_str("only GitHub can run this action"),
            Self::InShell => f.write_str("it is written inline; a custom check can run it"),
            Self::Platform(name) => write!(f, "it runs on {name}"),
            Self::Ignored => f.write_str("its failure is ignored"),
        }
    }
}
