//! More than one machine: the flags for a server and for shards, and `merge`.

use std::path::PathBuf;

use checkride_engine::{self as engine, Error, Remote, Request, Shard};
use checkride_model::Env;
use clap::builder::Resettable;
use clap::{Arg, Args};

use crate::args::here;
use crate::output::NO_VERDICT;
use crate::reports::ReportFlags;
use crate::run::reported;

#[derive(Args)]
#[command(next_help_heading = "More than one machine")]
pub struct MachineFlags {
    /// Replay from a shared cache, at grpc[s]://HOST[:PORT][/INSTANCE] [env: CHECKRIDE_REMOTE]
    #[arg(long, value_name = "URL")]
    remote: Option<String>,
    /// Publish results there too; give it only to a job that runs trusted code
    #[arg(long)]
    remote_write: bool,
    /// Run each check that has "remote" on the server's workers
    #[arg(long)]
    remote_exec: bool,
    /// Run part I of N; `checkride merge` gives the verdict
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Balance the shards by the times in this file; give each the same one
    #[arg(long, value_name = "FILE", requires = "shard")]
    pub times: Option<PathBuf>,
}

// The flags of a command that has no shards. Theirs still parse, so that `refuse_for` can say why.
#[derive(Args)]
#[command(mut_args(hide_sharding))]
pub struct Unsharded<T: Args> {
    #[command(flatten)]
    pub flags: T,
}

fn hide_sharding(arg: Arg) -> Arg {
    match arg.get_id().as_str() {
        "shard" | "times" => arg.hide(true).requires(Resettable::Reset),
        _ => arg,
    }
}

#[derive(Args)]
pub struct MergeFlags {
    /// The output directory of each shard
    #[arg(required = true, value_name = "DIR")]
    dirs: Vec<PathBuf>,
    /// Exit 2 if no check ran
    #[arg(long)]
    strict: bool,
    /// Print JSON on stdout in place of the report
    #[arg(long)]
    json: bool,
    /// On a red run, write and print a bounded digest of the failures
    #[arg(long)]
    digest: bool,
    /// The output directory [env: CHECKRIDE_OUT] [default: .check]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Record how long each check took in this file, for the next run's shards
    #[arg(long, value_name = "FILE")]
    times: Option<PathBuf>,
    #[command(flatten)]
    reports: ReportFlags,
}

impl MachineFlags {
    pub fn remote(&self) -> Remote {
        Remote::new(self.remote.clone(), self.remote_write, self.remote_exec)
    }

    /// For a command that cannot honour `--shard`, or run a check elsewhere.
    pub fn refuse_for(&self, command: &str, can_use_workers: bool) -> Result<(), Error> {
        let (flag, purpose) = match () {
            () if self.shard.is_some() => ("--shard", "splits a run between machines"),
            () if self.times.is_some() => ("--times", "balances the shards of a run"),
            () if self.remote_exec && !can_use_workers => {
                ("--remote-exec", "runs checks elsewhere")
            }
            () => return Ok(()),
        };
        Err(Error::Usage(format!("{command} does not take {flag}, which {purpose}; leave it out")))
    }
}

pub fn merge(flags: &MergeFlags, env: Env) -> Result<u8, Error> {
    let MergeFlags { strict, digest, json, .. } = *flags;
    let digest = digest.then_some(checkride_report::digest as _);
    reported(
        Request { strict, digest, out: flags.out.clone(), times: flags.times.clone(), ..here(env) },
        &flags.reports,
        json,
        |request, events| engine::merge(request, &flags.dirs, checkride_report::digest, events),
        |outcome| strict || outcome.exit_code == NO_VERDICT,
    )
}
