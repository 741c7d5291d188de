//! A config resolved against a checkout: the targets, and exactly what each check would do.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::summary::{NO_TOOL, Origin, PinSource};
use crate::{
    Dependency, Digest, Fate, Inputs, Order, Pack, RelPath, RepoCommand, SchemaRule, Tuning,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Project {
    /// In config order, with `*` roots expanded. With no config, the other language roots.
    pub targets: Vec<Target>,
    /// Every check that a token can name, opt-in and disabled ones too, in tie-break order: by
    /// slot and then by target, then top-level custom checks, then each target's custom checks.
    pub checks: Vec<Arc<Check>>,
    pub dependencies: Vec<Dependency>,
    /// Whether the repo's root is checked as a project that is no target.
    pub has_implicit_root: bool,
    pub commands: Vec<RepoCommand>,
    /// The files that may hold more of those and cannot be parsed, each with the cause.
    pub unread: Vec<(RelPath, String)>,
    /// The manifests of the root and of targets that have a syntax error, each with that error.
    pub broken_manifests: Vec<(RelPath, String)>,
}

impl Project {
    /// The name of each check that stands for one of the repo's commands, and whether CI runs that.
    pub fn commanded(&self) -> HashMap<&str, bool> {
        let mut all = HashMap::new();
        for command in &self.commands {
            let Fate::Checks(names) = &command.fate else { continue };
            names.iter().for_each(|name| *all.entry(&**name).or_default() |= command.in_ci);
        }
        all
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub name: String,
    /// Its key in the config, which a `*` root's targets share.
    pub key: String,
    pub pack: Pack,
    pub root: RelPath,
    /// Names of other targets, from `dependsOn`.
    pub depends_on: Vec<String>,
    /// Globs from its root, for its own checks and those of the targets that depend on it.
    pub reads: Option<Vec<String>>,
    pub discovered: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    /// `lint`, or `api:lint` for a target's check.
    pub name: String,
    /// Its key alone: a slot, `lint.eslint` for a further check in one, or a custom name. It is
    /// safe as a file name.
    pub slot: String,
    /// An index into the project's targets.
    pub target: Option<usize>,
    /// What the summary gives as `pack`.
    pub pack: Option<Pack>,
    /// The directory that it runs in.
    pub root: RelPath,
    pub description: String,
    /// `None` if no tool resolved.
    pub adapter: Option<String>,
    pub origin: Option<Origin>,
    pub detected_by: Option<String>,
    /// If it is one of the repo's own commands: the variables, as `NAME=VALUE`, and the arguments.
    pub repo_words: Option<Box<[String]>>,
    /// Whether it stays out of a run that does not ask for it.
    pub opt_in: bool,
    /// Whether it has no row unless a token names its slot, even under `--all`.
    pub inactive: bool,
    pub order: Order,
    /// Whether it is keyed by a name that is no slot.
    pub custom: bool,
    /// Whether it is stored where its entry does not say: true for an adapter, false for a command.
    pub cached_by_default: bool,
    pub action: Action,
    /// The file for its JSON output, in its output directory.
    pub output_file: Option<String>,
    /// Shared, since most slots of most targets are empty and these two are large.
    pub inputs: Arc<Inputs>,
    pub tuning: Arc<Tuning>,
}

impl Check {
    /// The slot that it fills, or its custom name.
    pub fn role(&self) -> &str {
        self.slot.split_once('.').filter(|_| !self.custom).map_or(&self.slot, |(slot, _)| slot)
    }

    /// Whether it is a slot that nothing fills, and so no check at all.
    pub fn has_no_tool(&self) -> bool {
        matches!(&self.action, Action::Skip(reason) if reason == NO_TOOL)
    }

    /// The process that it spawns, if it spawns one.
    pub fn command(&self) -> Option<&Command> {
        if let Action::Spawn(command) = &self.action { Some(command) } else { None }
    }

    /// Whether its entry lets it be stored, whatever the run's flags.
    pub fn is_cacheable(&self) -> bool {
        self.tuning.cache.unwrap_or(self.cached_by_default) && self.inputs.never_cached.is_none()
    }

    /// Whether it may write files that it does not declare, other than as a test might.
    pub fn may_write(&self) -> bool {
        let may = |command: &Command| {
            !self.cached_by_default || self.inputs.writes_ignored || command.may_overwrite
        };
        self.command().is_some_and(may)
    }

    /// Whether it is `undeclared`, which comes after all other checks.
    pub fn judges_reads(&self) -> bool {
        matches!(self.action, Action::Builtin(Builtin::Undeclared))
    }

    /// Whether its adapter or its entry says that it reads git's state.
    pub fn reads_git(&self) -> bool {
        self.inputs.git || self.tuning.git == Some(true)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// It sits out, for this reason.
    Skip(String),
    /// It is red without running. The first line is the reason; the rest says what to do.
    Refuse(String),
    Spawn(Box<Command>),
    Builtin(Builtin),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Command {
    /// The program and its arguments, with every placeholder filled.
    pub argv: Vec<OsString>,
    /// Files that follow `argv`. Over the system's limit they go in batches.
    pub files: Vec<OsString>,
    /// Whether each of `files` gets a run of its own.
    pub one_by_one: bool,
    /// Appended under `--changed`, once `{base}` is filled.
    pub changed_args: Vec<String>,
    /// Under a baseline it runs once with each of these words, since one pass would hide findings.
    pub baseline_passes: Vec<OsString>,
    /// Files of ours to write before it starts, by absolute path. Each lies in a `.check`.
    pub scratch: Vec<(PathBuf, String)>,
    /// Removed before it starts.
    pub script_caches: Vec<ScriptCache>,
    pub private_caches: Vec<PrivateCache>,
    pub own_passes: Option<&'static OwnPasses>,
    /// Loaded in every run on this machine.
    pub helper: Option<&'static Helper>,
    pub splitter: Option<&'static Splitter>,
    /// Whether it is a build that may emit beside a source, which we then undo.
    pub may_stray: bool,
    /// Whether it is a repo's build or script. What it writes over files that git shows is undone.
    pub may_overwrite: bool,
    /// Whether it runs in a private copy of the work tree, since it fixes what it finds.
    pub in_copy: bool,
    /// Whether it may import the repo's Python code, whose bytecode we then look after.
    pub runs_python: bool,
    pub compiled: Vec<CompiledModule>,
    pub precondition: Option<Precondition>,
    /// Set over the caller's environment.
    pub env: Vec<(OsString, OsString)>,
    /// `None` is no cap.
    pub timeout: Option<Duration>,
    /// Checks with the same lock never overlap.
    pub lock: Option<String>,
    /// Whether it fills a build cache that other checks use.
    pub warms_cache: bool,
    pub skip_exit_code: Option<u8>,
    /// Whether it is skipped if it turns out not to be installed, since no job is known to need it.
    pub is_optional: bool,
    pub verdict: Verdict,
    pub wrapper: Option<Wrapper>,
    /// Files or directories that the tool itself writes in the check's output directory.
    pub reports: Vec<String>,
    /// The directory that relative paths in its output start from, if not the check's root.
    pub paths_from: Option<RelPath>,
    /// Why one finding can hide others, where its tool's config makes that so.
    pub stops_short: Option<&'static str>,
    pub pin_source: Option<PinSource>,
    pub tool_version: Option<String>,
    /// That of the compiler which the tool wraps, and whose ways it has.
    pub compiler_version: Option<String>,
    pub toolchain_version: Option<String>,
}

/// A module that tests import, and that an install builds from the repo's sources.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompiledModule {
    /// Each version of Python may have left its own.
    pub builds: Vec<PathBuf>,
    pub sources: Arc<[RelPath]>,
    /// If no build is current: why the tests must not run, and the mtime that a new build will exceed.
    pub stale: Option<(String, SystemTime)>,
}

/// The cache of a tool in a script, which we cannot give a flag.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ScriptCache {
    /// A linter's or a formatter's file, or the directory that holds it.
    Results(RelPath),
    /// Each `.tsbuildinfo` below this directory.
    BuildInfo(RelPath),
}

/// A tool's cache that gets a directory of ours, so that we can empty it where it could lie.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PrivateCache {
    pub setting: CacheSetting,
    /// `None` if each run starts with an empty one.
    pub kept: Option<Kept>,
}

/// How a tool is told where its cache is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheSetting {
    Variable(&'static str),
    Flag(&'static str),
    /// These arguments, and then a file in its directory. Without a cache that is kept, it gets none.
    File(&'static [&'static str]),
}

/// The changes that a tool overlooks. Its cache is kept across all others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kept {
    /// A digest of its settings.
    pub settings: Digest,
    /// The name endings of the files that it knows only by their size and the second of their mtime.
    pub dated: &'static [&'static str],
    /// If it is trusted only across edits, the name endings of the files whose edits it notices. Any other
    /// change to what it read empties it, so it needs a trace.
    pub only_edits_of: Option<&'static [&'static str]>,
}

/// How to turn on a test runner's own cache of passes, which knows the code but not all that tests read.
#[derive(Debug, PartialEq, Eq)]
pub struct OwnPasses {
    /// The argument that turns it off.
    pub off: &'static str,
    /// The start of an argument that names a runner for its tests.
    pub runner: &'static str,
    /// Takes the place of both, and starts a shell. It holds `{salt}`, and the `{rest}` of that argument.
    pub on: &'static str,
    /// How the names of its test programs end.
    pub test_ending: &'static str,
}

/// Code of ours that a tool loads.
#[derive(Debug, PartialEq, Eq)]
pub struct Helper {
    /// Its files, by their paths in its directory.
    pub files: &'static [(&'static str, &'static str)],
    pub loading: Loading,
}

/// A helper that a test runner loads, to replay the units whose witness holds.
#[derive(Debug, PartialEq, Eq)]
pub struct Splitter {
    pub helper: Helper,
    /// Whether the runner does not isolate its tests itself, so that only an entry can have it split.
    pub is_opt_in: bool,
}

/// How a tool comes to load a [`Helper`].
#[derive(Debug, PartialEq, Eq)]
pub enum Loading {
    Argument {
        /// `{path}` is the first file, and `{url}` its URL as a `data:` URL quotes it.
        text: &'static str,
        /// The argument that this one goes before.
        before: &'static str,
    },
    /// Its directory ends the search path in this variable.
    SearchPath(&'static str),
    /// The same, and the first file's stem ends the list of modules in another variable.
    Module { path: &'static str, list: &'static str },
    /// `NODE_OPTIONS` has the first file preloaded.
    NodeOptions,
    /// It has no files: the tool starts each test program through checkride's own binary.
    Runner(&'static TestPrograms),
}

/// How a build tool is given a runner for the test programs that it builds.
#[derive(Debug, PartialEq, Eq)]
pub struct TestPrograms {
    /// Each is set to the runner's path.
    pub variables: &'static [&'static str],
    /// The file name of the programs that are never replayed, and a variable to set to their path.
    pub passed_over: (&'static str, &'static str),
    /// With this argument a program runs no test.
    pub lists_with: &'static str,
    /// The variables that only name a run or a place in it.
    pub of_one_run: &'static [&'static str],
}

/// A process that runs first, to learn what no file can tell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Precondition {
    pub argv: Vec<OsString>,
    /// What its stdout must hold.
    pub prints: String,
    /// Why the command is not started if it does not.
    pub otherwise: String,
}

/// How a tool's exit and output become a verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Verdict {
    /// Exit 0 passes.
    #[default]
    ExitCode,
    /// Exit 0 with nothing on stdout passes.
    Silence,
    /// Exit 0 with JSON on stdout passes.
    Report,
    /// Its adapter judges its report, whatever the exit code.
    Own,
}

/// A built-in check that borrows a process: it writes scratch files first, and words its own report
/// from what the process printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrapper {
    Pack,
    Smoke,
    /// Against the package's sources.
    Snippets,
    /// Against what it publishes.
    SnippetsDist,
}

/// A check that runs inside checkride.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Builtin {
    Links {
        exclude: Vec<String>,
        allowlist: Vec<String>,
    },
    /// The report, as JSON, and how many markers it lists. Resolving the config finds them.
    Unclaimed {
        report: String,
        count: usize,
    },
    /// The engine works it out from what the run's other checks read.
    Undeclared,
    Schema {
        rules: Vec<SchemaRule>,
        /// The rules' schemas, and the files that their `$ref`s name.
        schemas: Vec<RelPath>,
        /// Whether it may follow no link out of the repo.
        is_confined: bool,
    },
}

/// A test runner's helper takes from this variable the arguments that tests are to see, as JSON.
pub const ARGUMENTS_VARIABLE: &str = "CHECKRIDE_ARGUMENTS";
