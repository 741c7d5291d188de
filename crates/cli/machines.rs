//! More than one machine: the flags for a server and for shards, and `merge`.

use std::path::PathBuf;

use checkride_engine::{self as engine, Error, Remote, Request, Shard};
use checkride_model::Env;
use clap::Args;

use crate::args::BUILD;
use crate::reports::{self, ReportFlags};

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
    #[command(flatten)]
    reports: ReportFlags,
}

impl MachineFlags {
    pub fn remote(&self) -> Remote {
        Remote::new(self.remote.clone(), self.remote_write, self.remote_exec)
    }

    /// For a command that cannot honour `--shard`, or run a check elsewhere.
    pub fn refuse_for(&self, command: &str, can_use_workers: bool) -> Result<(), Error> {
        let flag = match () {
            () if self.shard.is_some() => "--shard",
            () if self.remote_exec && !can_use_workers => "--remote-exec",
            () => return Ok(()),
        };
        Err(Error::Usage(format!("{command} does not take {flag}")))
    }
}

pub fn merge(flags: &MergeFlags, env: Env) -> Result<u8, Error> {
    let mut reporter = crate::reporter_for(flags.json, false, &env);
    let request = flags.reports.prepare(Request {
        cwd: PathBuf::from("."),
        env,
        strict: flags.strict,
        digest: flags.digest,
        out: flags.out.clone(),
        build: BUILD.to_owned(),
        ..Request::default()
    })?;
    let (mut recorder, fence) =
        (flags.reports.recorder(), flags.reports.fence(flags.json, &request.env));
    let outcome = engine::merge(&request, &flags.dirs, &mut |event| {
        recorder.iter_mut().for_each(|recorder| recorder.event(event));
        reporter.event(event);
    });
    reporter.pause();
    drop(fence);
    let outcome = outcome?;
    let record = recorder.map(|recorder| reports::record(recorder, &outcome.summary));
    let written = record.map_or(Ok(()), |it| flags.reports.write(&it, &request, &outcome.out));
    let fence = flags.reports.fence(flags.json, &request.env);
    reporter.finish(&outcome.summary, &outcome.out, flags.strict || outcome.exit_code == 2);
    drop((reporter, fence));
    let text = if flags.json { outcome.summary.to_json() } else { String::new() };
    let code = crate::print(&text, outcome.exit_code);
    written.map(|()| code)
}
