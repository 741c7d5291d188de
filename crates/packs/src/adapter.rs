//! The entry that describes one tool in one slot: how it is found, run, read, baselined and wrapped.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use checkride_findings::Parser;
use checkride_findings::baseline::Keying;
use checkride_model::{
    Action, Command, Env, Order, RawFiles, Reach, Reads, RelPath, Verdict, Wrapper,
};

use crate::ck::Form;
use crate::footprint::Footprint;
use crate::formatters::Filter;
use crate::repo_info::RepoInfo;
use crate::resolve::{Draft, Probe};
use crate::stale::StaleCache;
use crate::static_only::StaticTool;
use crate::usage::Usage;

/// A tool's folder spells out only the fields that differ from [`Adapter::PLAIN`].
pub(crate) struct Adapter {
    pub name: &'static str,
    pub slot: &'static str,
    pub description: &'static str,
    /// Any one is enough. With none, it is always detected.
    pub detect: &'static [Signal],
    /// Weaker signals, which count only if no adapter of the slot has one in `detect`.
    pub hints: &'static [Signal],
    pub completes: Option<Completes>,
    pub run: Run,
    /// What `checkride fix` runs, in the same form as `run`.
    pub fix: Option<Run>,
    /// How it lays out the files that we write.
    pub filter: Option<&'static Filter>,
    /// For a built-in check that borrows the process in `run`.
    pub wrapper: Option<Wrapper>,
    /// The file for the JSON on its stdout.
    pub output_file: Option<&'static str>,
    /// What it writes in the output directory, besides the `{out}/…` paths in its arguments.
    pub reports: &'static [&'static str],
    pub order: Option<Order>,
    /// Seconds; 0 is no cap.
    pub timeout: Option<f64>,
    pub verdict: Verdict,
    /// For [`Verdict::Own`].
    pub judge: Option<Judge>,
    /// Given the repo's root: why the run that has just ended has no verdict, whatever it says.
    pub stale_pass: Option<fn(&Command, &Path) -> Option<String>>,
    /// Whether a user's command that borrows its name is judged so too.
    pub judges_commands: bool,
    /// The exit codes by which it says that it finished, and has reported failures.
    pub findings_exit: &'static [i32],
    /// Those by which it says that a failure which it reported kept it from finishing.
    pub early_exit: &'static [i32],
    /// Those of `findings_exit` by which a test runner may have stopped before any test ran.
    pub unstarted_exit: &'static [i32],
    /// How a test runner says that it found no test.
    pub no_tests: &'static [&'static str],
    /// Whether its failure shows that the code is broken, as any test's does, whatever CI checks.
    pub shows_breakage: bool,
    /// Whether the same inputs give the same failures again, which no test promises.
    pub is_repeatable: bool,
    /// Text on stderr which shows that such an exit had another cause too.
    pub crash_markers: &'static [&'static str],
    /// Text on stderr which shows that it passed over something. Exit 0 is then a failure.
    pub omissions: &'static [&'static str],
    pub missing_step: Option<MissingStep>,
    /// Whether its verdict comes from the network.
    pub network: bool,
    /// Whether it compiles through its pack's build cache.
    pub compiles: bool,
    /// Whether it fills a build cache that its pack's other checks use.
    pub warms_cache: bool,
    /// Whether its search for files to check passes over installs.
    pub skips_installs: bool,
    /// `None` is open: it may run the repo's code, or read any file.
    pub closed: Option<Closed>,
    /// For an open tool: globs of what it finds by walking its root, other packs' targets included.
    pub walks: &'static [&'static str],
    /// The configs that it looks for, from its root upwards.
    pub configs: &'static [&'static str],
    /// Parts of the names of configs that only another config leads to. With `/`, a directory.
    pub config_words: &'static [&'static str],
    pub home: &'static [Home],
    /// Whether git's ignore rules decide which files it checks.
    pub obeys_ignore_rules: bool,
    pub nested_repos: Nested,
    /// Whether it reads HEAD.
    pub git: bool,
    /// Whether the git-ignored files that it writes are its outputs.
    pub writes_ignored: bool,
    /// Whether it makes files in its root and removes them again.
    pub litters: bool,
    /// Whether it checks JSON files, and so our own config and baseline.
    pub checks_gate_files: bool,
    /// The name and text of a file that keeps it out of a directory, where no argument does.
    pub keep_out: Option<(&'static str, &'static str)>,
    /// It is enough that one of a tool's adapters has these two.
    pub footprint: Footprint,
    pub stale_cache: Option<StaleCache>,
    pub refine: Option<Refine>,
    /// Suits its own arguments to the release that the pin chain picked.
    pub suit_release: Option<fn(&RepoInfo<'_>, &RelPath, &mut Command)>,
    /// The same, before that, for a command that CI runs in a job with no build.
    pub without_build: Option<fn(&RepoInfo<'_>, &RelPath, &mut Command)>,
    pub parse: Option<Parser>,
    /// How a baseline holds its findings, if one can.
    pub keying: Option<&'static Keying>,
    /// How `ck` compares a typed command of it.
    pub ck: Option<&'static Form>,
    /// How one of the repo's own commands becomes a check of it.
    pub usage: &'static Usage,
    /// `None` if `--static-only` skips it.
    pub when_static: Option<&'static StaticTool>,
    /// The name and text of each file of a first config.
    pub starters: &'static [(&'static str, &'static str)],
}

/// Whether a run passed, by its exit code, argv and output. `Err` says why there is no verdict.
pub(crate) type Judge = fn(i32, &[OsString], &RawFiles) -> Result<bool, String>;

/// Settles what depends on the repo, before the pin chain picks a copy of the tool. `Err` is the
/// check's action in place of a run.
pub(crate) type Refine = fn(&mut Draft<'_>) -> Result<(), Action>;

impl Adapter {
    /// Always detected, open, and judged by its exit code.
    pub const PLAIN: Self = Self {
        name: "",
        slot: "",
        description: "",
        detect: &[],
        hints: &[],
        completes: None,
        run: Run::Command(""),
        fix: None,
        filter: None,
        wrapper: None,
        output_file: None,
        reports: &[],
        order: None,
        timeout: None,
        verdict: Verdict::ExitCode,
        judge: None,
        stale_pass: None,
        judges_commands: false,
        findings_exit: &[],
        early_exit: &[],
        unstarted_exit: &[],
        no_tests: &[],
        shows_breakage: false,
        is_repeatable: true,
        crash_markers: &[],
        omissions: &[],
        missing_step: None,
        network: false,
        compiles: false,
        warms_cache: false,
        skips_installs: false,
        closed: None,
        walks: &[],
        configs: &[],
        config_words: &[],
        home: &[],
        obeys_ignore_rules: false,
        nested_repos: Nested::Skipped,
        git: false,
        writes_ignored: false,
        litters: false,
        checks_gate_files: false,
        keep_out: None,
        footprint: Footprint::NONE,
        stale_cache: None,
        refine: None,
        suit_release: None,
        without_build: None,
        parse: None,
        keying: None,
        ck: None,
        usage: &Usage::PLAIN,
        when_static: None,
        starters: &[],
    };
}

/// An opt-in check that is on wherever an adapter runs which leaves out its part.
pub(crate) struct Completes {
    pub adapter: &'static Adapter,
    /// Whether the directory has such a part.
    pub is_due: fn(&RepoInfo<'_>, &RelPath) -> bool,
    /// The flags that it takes over from the repo's command for that adapter.
    pub shares: &'static str,
}

/// A sign that a repo uses a tool.
pub(crate) enum Signal {
    /// A file, from the check's root.
    File(&'static str),
    /// The first of these files.
    Files(&'static [&'static str]),
    /// The `package.json` in the check's root lists the tool's package.
    Dependency,
    /// That `package.json` has this script.
    Script(&'static str),
    /// That `package.json` has this key.
    Key(&'static str),
    /// A TOML file has this table.
    Table(&'static str, &'static str),
    /// An INI file has this section.
    Section(&'static str, &'static str),
    /// The Python project in the check's root lists the tool.
    Requirement,
    /// A source in the pack's pin chain declares the tool.
    Pin,
    /// This signal, where a `package.json` at or above the check's root lists the tool's package.
    IfListed(&'static Signal),
    /// One of these, in a directory above that no target of the pack covers.
    Above(&'static [Signal]),
    /// A rule of the tool's own, which says what it saw.
    Own(fn(Probe<'_>) -> Option<String>),
}

/// What an adapter runs. A command line is split at its spaces.
#[derive(Clone, Copy)]
pub(crate) enum Run {
    /// A tool from the pin chain. To a config entry it is `pnpm exec <line>`, in every pack.
    Tool(&'static str),
    /// A line whose first word is the command.
    Command(&'static str),
    Links,
    Unclaimed,
    Undeclared,
    Schema,
}

impl Run {
    /// The command and arguments that a config entry can replace.
    pub fn words(self) -> Vec<&'static str> {
        match self {
            Self::Tool(line) => ["pnpm", "exec"].into_iter().chain(line.split(' ')).collect(),
            Self::Command(line) => line.split(' ').collect(),
            Self::Links | Self::Unclaimed | Self::Undeclared | Self::Schema => Vec::new(),
        }
    }

    /// The program and its subcommand.
    pub fn head(self) -> &'static str {
        let (Self::Tool(line) | Self::Command(line)) = self else { return "" };
        let ends = [" -", " .", " {"].into_iter().filter_map(|start| line.find(start));
        &line[..ends.min().unwrap_or(line.len())]
    }

    /// How many of its `words` those are.
    pub fn head_length(self) -> usize {
        self.head().split(' ').count() + if matches!(self, Self::Tool(_)) { 2 } else { 0 }
    }

    /// The executable that a pin would name.
    pub fn tool(self) -> Option<&'static str> {
        match self {
            Self::Tool(line) | Self::Command(line) => line.split(' ').next(),
            Self::Links | Self::Unclaimed | Self::Undeclared | Self::Schema => None,
        }
    }
}

/// What a tool does on its walk with a git-ignored repo or worktree, which no key holds by default.
#[derive(Clone, Copy)]
pub(crate) enum Nested {
    /// It obeys git's ignore rules, or walks no directories.
    Skipped,
    /// This gives the arguments that leave them out, from their paths below its root.
    LeftOut(fn(&[String]) -> Vec<String>),
    /// Nothing keeps it out, so they count.
    Entered,
    /// The same, but for those below a name that starts with a dot.
    EnteredUnlessHidden,
}

/// How an executable is pinned and installed.
pub(crate) struct Executable {
    pub name: &'static str,
    /// Its keys in mise's `[tools]`, the recommended one first.
    pub mise: &'static [&'static str],
    /// Completes "To install it, ".
    pub install: &'static str,
}

/// A step that a check never takes for the user, and how the tool shows that it is due.
pub(crate) struct MissingStep {
    /// Text in a line on either stream of a failed run. `…` stands for any text.
    pub signs: &'static [&'static str],
    /// `{program}` stands for the command.
    pub advice: &'static str,
}

/// All that a closed tool reads, besides its configs.
pub(crate) struct Closed {
    pub kinds: &'static [&'static str],
    pub reach: Reach,
    pub env: &'static [&'static str],
}

impl Closed {
    pub fn reads(&self) -> Reads {
        Reads::Closed { kinds: self.kinds.to_vec(), reach: self.reach, env: self.env.to_vec() }
    }
}

/// A config that belongs to the user, not to the repo.
pub(crate) enum Home {
    /// From the home directory.
    File(&'static str),
    /// From the directory of per-user settings.
    Config(&'static str),
    /// From the directory that a variable names, if it is set. With no name, the path itself.
    Under(&'static str, &'static str),
}

impl Home {
    pub fn paths(&self, env: &Env) -> Vec<PathBuf> {
        let (dirs, name) = match *self {
            Self::File(name) => (vec![env.path("HOME")], name),
            Self::Config(name) => {
                let mut dirs = vec![env.dir_or_home("XDG_CONFIG_HOME", ".config")];
                if cfg!(target_os = "macos") {
                    dirs.push(env.path("HOME").map(|at| at.join("Library/Application Support")));
                }
                (dirs, name)
            }
            Self::Under(variable, name) => (vec![env.path(variable)], name),
        };
        dirs.into_iter().flatten().map(|dir| dir.join(name)).collect()
    }
}
