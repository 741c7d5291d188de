//! The command line, and the request that it stands for.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use checkride_engine::{Interrupts, Request, Selection};
use checkride_model::{Env, Pack};
use clap::{ArgAction, Args, Parser, Subcommand, ValueEnum};

use crate::machines::{MachineFlags, MergeFlags, Unsharded};
use crate::reports::ReportFlags;
use crate::target::TargetCommand;

/// One command whose exit code says whether the work is done.
#[derive(Parser)]
#[command(name = "checkride", args_conflicts_with_subcommands = true, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Print the version
    #[arg(short = 'V', long)]
    pub version: bool,
    #[command(flatten)]
    pub run: GateFlags,
}

#[derive(Args)]
pub struct GateFlags {
    #[command(flatten)]
    pub run: RunFlags,
    #[command(flatten)]
    pub reports: ReportFlags,
}

#[derive(Subcommand)]
// Building the flags of every command would slow each start.
#[command(defer = true)]
pub enum Command {
    /// Run the checks (the default)
    Run(GateFlags),
    /// Run the checks, and again after each edit those that it reaches
    Watch(Unsharded<GateFlags>),
    /// Join the output directories of a sharded run into one verdict
    Merge(MergeFlags),
    /// Show what a run would run, replay or skip, and why
    Plan(RunFlags),
    /// Name the file, variable, tool or dependency that makes a check run, or made it
    Why {
        /// A check, a slot or a target
        #[arg(value_parser = token)]
        check: String,
        #[command(flatten)]
        flags: RunFlags,
    },
    /// Trace the checks, uncached, and exit 1 if one reads what its key does not cover
    Audit(Unsharded<RunFlags>),
    /// Print the graph of targets, checks and waves
    Graph {
        #[arg(long, value_enum, default_value_t)]
        format: GraphFormat,
        #[command(flatten)]
        flags: RunFlags,
    },
    /// Give this repo a green gate and its agents' hooks, or scaffold a new project
    Init(crate::init::InitFlags),
    /// Exit 1 if the changes since the merge base weaken the gate itself
    Guard(crate::guard::GuardFlags),
    /// Show whether this machine and checkout can run each check; exit 1 if not
    Doctor(RunFlags),
    /// Run each selected check's fixer
    Fix(Unsharded<RunFlags>),
    #[command(flatten)]
    Baseline(crate::baseline::BaselineCommand),
    #[command(flatten)]
    Agents(crate::agents::AgentCommand),
    /// Edit the config's targets
    #[command(subcommand)]
    Target(TargetCommand),
    /// Show, prune or empty the store of results
    #[command(subcommand)]
    Cache(CacheCommand),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a directory
    Man { dir: PathBuf },
    #[command(hide = true)]
    NpmBridge,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum GraphFormat {
    #[default]
    Dot,
    Mermaid,
    Json,
}

#[derive(Subcommand)]
pub enum CacheCommand {
    /// Show where the store is and how much it holds
    Status,
    /// Remove what no recent run has used, as before saving it in a CI's cache
    Prune {
        /// Keep what was used in this many hours
        #[arg(long, value_name = "N", default_value_t = 72)]
        hours: u32,
    },
    /// Remove everything in it
    Clean,
}

#[derive(Args)]
pub struct RunFlags {
    /// Run only these slots, targets or checks
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = token, action = ArgAction::Append)]
    only: Vec<String>,
    /// Leave these out, whatever selects them
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = token, action = ArgAction::Append)]
    skip: Vec<String>,
    /// Add these opt-in checks
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = token, action = ArgAction::Append)]
    include: Vec<String>,
    /// Add every opt-in check
    #[arg(long)]
    all: bool,
    /// Run only the checks that the changes since the merge base can reach
    #[arg(long)]
    changed: bool,
    /// What --changed measures from [env: CHECKRIDE_BASE] [default: the CI job's, or origin/main]
    #[arg(long, value_name = "REF", value_parser = token)]
    base: Option<String>,
    /// Run one check at a time, and stop at the first red
    #[arg(long)]
    bail: bool,
    /// Exit 2 if no check ran, or none reads a project; use it wherever checkride gates
    #[arg(long)]
    pub strict: bool,
    /// Print JSON on stdout in place of the report
    #[arg(long)]
    pub json: bool,
    /// On a red run, write and print a bounded digest of the failures
    #[arg(long)]
    digest: bool,
    /// Report only what changed in the failures since the last run on this branch
    #[arg(long)]
    pub delta: bool,
    /// Read and write no cached result [env: CHECKRIDE_NO_CACHE=1]
    #[arg(long)]
    no_cache: bool,
    /// How many checks run at once [default: as many as keep the cores busy] [env: CHECKRIDE_CONCURRENCY]
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    concurrency: Option<NonZeroUsize>,
    /// The config file [env: CHECKRIDE_CONFIG] [default: checkride.config.json]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The output directory [env: CHECKRIDE_OUT] [default: .check]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// A config for what the repo neither decides nor shows [env: CHECKRIDE_DEFAULTS]
    #[arg(long, value_name = "FILE")]
    defaults: Option<PathBuf>,
    /// A mise.toml whose tools beat the repo's own pins [env: CHECKRIDE_PINS]
    #[arg(long, value_name = "FILE")]
    pins: Option<PathBuf>,
    /// Find the targets of a repo that declares none
    #[arg(long)]
    discover: bool,
    /// Skip every check that could run the repo's code or write in it
    #[arg(long)]
    static_only: bool,
    #[command(flatten)]
    pub machines: MachineFlags,
}

impl RunFlags {
    pub fn request(&self, env: Env) -> Request {
        Request {
            selection: Selection {
                only: self.only.clone(),
                skip: self.skip.clone(),
                include: self.include.clone(),
                all: self.all,
                bail: self.bail,
            },
            changed: self.changed,
            base: self.base.clone(),
            strict: self.strict,
            digest: self.digest.then_some(checkride_report::digest),
            delta: self.delta,
            no_cache: self.no_cache,
            concurrency: self.concurrency,
            config: self.config.clone(),
            out: self.out.clone(),
            defaults: self.defaults.clone(),
            pins: self.pins.clone(),
            discover: self.discover,
            static_only: self.static_only,
            remote: self.machines.remote(),
            shard: self.machines.shard,
            times: self.machines.times.clone(),
            ..here(env)
        }
    }
}

/// The request of a command without flags, in the working directory.
pub fn here(env: Env) -> Request {
    let (interrupts, build) = (Interrupts::Catch, crate::BUILD.to_owned());
    Request { cwd: ".".into(), env, interrupts, build, ..Request::default() }
}

pub fn token(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|token| !token.is_empty()).ok_or("a name cannot be empty")
}

pub fn at_least_one(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.trim().parse().map_err(|_| "give a whole number of 1 or more")
}

pub fn language(text: &str) -> Result<Pack, String> {
    let pack = Pack::LANGUAGES.into_iter().find(|pack| pack.name() == text);
    pack.ok_or_else(|| format!("choose from {}", Pack::LANGUAGES.map(Pack::name).join(", ")))
}

pub fn one_of<T: Copy, const N: usize>(
    text: &str,
    all: [T; N],
    name: fn(T) -> &'static str,
) -> Result<T, String> {
    let found = all.into_iter().find(|it| name(*it) == text.trim());
    found.ok_or_else(|| format!("choose from {}", all.map(name).join(", ")))
}
