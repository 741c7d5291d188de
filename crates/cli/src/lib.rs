//! The `checkride` command: arguments in; a report, machine output and an exit code out.
//!
//! Internal to checkride: only the root package's library is public API.

mod agents;
mod args;
mod audit;
mod baseline;
mod doctor;
mod explain;
mod fix;
mod guard;
mod init;
mod machines;
mod manual;
mod output;
mod reports;
mod run;
mod start;
mod target;
mod watch;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use checkride_engine::baseline::Purpose;
use checkride_engine::{self as engine, Error};
use checkride_model::Env;
use checkride_report::Style;
use clap::ArgMatches;

use args::{CacheCommand, Command, GraphFormat};
use machines::Unsharded;
use output::{complain, json, print};
use target::TargetCommand;

/// Names this build by its sources, so that no other build's results are replayed.
pub const BUILD: &str = env!("CHECKRIDE_BUILD");

/// Answers the npm package's call to the library, which lies above this crate.
type Bridge = fn() -> Result<String, Error>;

pub fn main(bridge: Bridge) -> ExitCode {
    let matches = match manual::command().try_get_matches() {
        Ok(matches) => matches,
        // Only clap knows which colours a terminal gets.
        Err(help) if !help.use_stderr() && checkride_exec::stdout().is_terminal() => help.exit(),
        Err(help) if !help.use_stderr() => return print(&help.to_string(), 0).into(),
        Err(error) => return complain(error.to_string().trim_start_matches("error: ").trim_end()),
    };
    let dispatch = AssertUnwindSafe(|| dispatch(&matches, std::env::vars_os().collect(), bridge));
    match catch_unwind(dispatch) {
        // All output is flushed, and the allocator's exit handler would cost a twentieth of a warm run.
        Ok(Ok(code)) => signal_hook::low_level::exit(code.into()),
        Ok(Err(error)) => complain(&error.to_string()),
        Err(_) => complain("internal error; there is no verdict. This is a bug: please report it"),
    }
}

fn dispatch(matches: &ArgMatches, mut env: Env, bridge: Bridge) -> Result<u8, Error> {
    let cli = start::arguments(matches, &mut env)?;
    if cli.version {
        return Ok(print(concat!(env!("CARGO_PKG_VERSION"), "\n"), 0));
    }
    let warnings = &mut output::reporter_in(Style::Quiet);
    let warnings = &mut |event: checkride_model::Event<'_>| warnings.event(event);
    let command = cli.command.unwrap_or(Command::Run(cli.run));
    match &command {
        Command::Watch(it) => it.flags.run.machines.refuse_for("watch", true)?,
        Command::Audit(it) => it.flags.machines.refuse_for("audit", false)?,
        Command::Fix(it) => it.flags.machines.refuse_for("fix", false)?,
        _ => {}
    }
    let text = match command {
        Command::Merge(flags) => return machines::merge(&flags, env),
        Command::Run(flags) => return run::run(&flags.run, &flags.reports, env, Purpose::Gate),
        Command::Watch(Unsharded { flags }) => return watch::watch(&flags, env),
        Command::Audit(Unsharded { flags }) => return audit::audit(&flags, env),
        Command::Plan(flags) => match engine::forecast(&flags.request(env), warnings)? {
            forecast if flags.json => json(&forecast),
            forecast => explain::plan(&forecast),
        },
        Command::Why { check, flags } => {
            match engine::why(&flags.request(env), &check, warnings)? {
                forecast if flags.json => json(&forecast),
                forecast => explain::why(&forecast),
            }
        }
        Command::Graph { format, flags } => {
            let drawing = engine::drawing(&flags.request(env), warnings)?;
            match if flags.json { GraphFormat::Json } else { format } {
                GraphFormat::Dot => checkride_report::dot(&drawing),
                GraphFormat::Mermaid => checkride_report::mermaid(&drawing),
                GraphFormat::Json => json(&drawing),
            }
        }
        Command::Doctor(flags) => return doctor::doctor(&flags, env, warnings),
        Command::Init(flags) => return init::init(flags, env, warnings),
        Command::Guard(flags) => return guard::guard(flags, env, warnings),
        Command::Agents(command) => return agents::dispatch(command, env),
        Command::Baseline(command) => return baseline::dispatch(command, env),
        Command::Fix(Unsharded { flags }) => return fix::fix(&flags.request(env), warnings),
        Command::Target(TargetCommand::Add(flags)) => target::add(flags, env, warnings)?,
        Command::Completions { shell } => manual::completions(shell),
        Command::Man { dir } => return manual::write_pages(&dir, &env).map(|()| 0),
        Command::NpmBridge => bridge()?,
        Command::Cache(CacheCommand::Status) => describe(&engine::cache_status(&env)?),
        Command::Cache(CacheCommand::Prune { hours }) => {
            describe(&engine::prune_cache(&env, std::time::Duration::from_hours(hours.into()))?)
        }
        Command::Cache(CacheCommand::Clean) => {
            format!("emptied the cache at {}\n", engine::clean_cache(&env)?.display())
        }
    };
    Ok(print(&text, 0))
}

fn describe(engine::CacheStatus { location, entries, bytes }: &engine::CacheStatus) -> String {
    let megabytes = *bytes as f64 / 1e6;
    format!("location: {}\nentries: {entries}\nsize: {megabytes:.1} MB\n", location.display())
}
