//! The `checkride` command: arguments in; a report, machine output and an exit code out.

mod agents;
mod args;
mod audit;
mod baseline;
mod bridge;
mod doctor;
mod explain;
mod init;
mod machines;
mod manual;
mod reports;
mod setup;
mod start;
mod watch;

use std::io::{self, IsTerminal, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use checkride_engine::baseline::Purpose;
use checkride_engine::{self as engine, Error, Request};
use checkride_model::Env;
use checkride_report::{Reporter, Style};
use clap::ArgMatches;

use args::{CacheCommand, Command, GraphFormat, RunFlags};
use reports::ReportFlags;
use setup::TargetCommand;

/// A run makes millions of small allocations on several threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const NO_VERDICT: u8 = 2;

fn main() -> ExitCode {
    let matches = match manual::command().try_get_matches() {
        Ok(matches) => matches,
        Err(help) if !help.use_stderr() => help.exit(),
        Err(error) => return complain(error.to_string().trim_start_matches("error: ").trim_end()),
    };
    let dispatch = AssertUnwindSafe(|| dispatch(&matches, std::env::vars_os().collect()));
    match catch_unwind(dispatch) {
        Ok(Ok(code)) => code.into(),
        Ok(Err(error)) => complain(&error.to_string()),
        Err(_) => complain("internal error; there is no verdict"),
    }
}

fn dispatch(matches: &ArgMatches, mut env: Env) -> Result<u8, Error> {
    let cli = start::arguments(matches, &mut env)?;
    if cli.version {
        return Ok(print(concat!(env!("CARGO_PKG_VERSION"), "\n"), 0));
    }
    let warnings = &mut Reporter::new(Style::Quiet, ".".as_ref());
    let warnings = &mut |event: checkride_model::Event<'_>| warnings.event(event);
    let command = cli.command.unwrap_or(Command::Run(cli.run));
    match &command {
        Command::Watch(flags) => flags.run.machines.refuse_for("watch", true)?,
        Command::Audit(flags) => flags.machines.refuse_for("audit", false)?,
        Command::Fix(flags) => flags.machines.refuse_for("fix", false)?,
        _ => {}
    }
    let text = match command {
        Command::Merge(flags) => return machines::merge(&flags, env),
        Command::Run(flags) => return run(&flags.run, &flags.reports, env, Purpose::Gate),
        Command::Watch(flags) => return watch::watch(&flags, env),
        Command::Audit(flags) => return audit::audit(&flags, env),
        Command::Plan(flags) => match engine::forecast(&flags.request(env), warnings)? {
            forecast if flags.json => json(serde_json::to_string_pretty(&forecast)),
            forecast => explain::plan(&forecast),
        },
        Command::Why { check, flags } => {
            match engine::why(&flags.request(env), &check, warnings)? {
                forecast if flags.json => json(serde_json::to_string_pretty(&forecast)),
                forecast => explain::why(&forecast),
            }
        }
        Command::Graph { format, flags } => {
            let drawing = engine::drawing(&flags.request(env), warnings)?;
            match if flags.json { GraphFormat::Json } else { format } {
                GraphFormat::Dot => checkride_report::dot(&drawing),
                GraphFormat::Mermaid => checkride_report::mermaid(&drawing),
                GraphFormat::Json => json(serde_json::to_string_pretty(&drawing)),
            }
        }
        Command::Doctor(flags) => {
            let diagnosis = checkride_setup::doctor::diagnose(&flags.request(env), warnings)?;
            let text = match flags.json {
                true => json(serde_json::to_string_pretty(&diagnosis)),
                false => doctor::text(&diagnosis),
            };
            return Ok(print(&text, u8::from(!diagnosis.ok)));
        }
        Command::Init(flags) => return init::init(flags, env, warnings),
        Command::Guard(flags) => return init::guard(flags, env, warnings),
        Command::Agents(command) => return agents::dispatch(command, env),
        Command::Baseline(command) => return baseline::dispatch(command, env),
        Command::Fix(flags) => return setup::fix(&flags.request(env), warnings),
        Command::Target(TargetCommand::Add(flags)) => setup::add_target(flags, env, warnings)?,
        Command::Completions { shell } => manual::completions(shell),
        Command::Man { dir } => return manual::write_pages(&dir).map(|()| 0),
        Command::NpmBridge => bridge::answer()?,
        Command::Cache(CacheCommand::Status) => {
            let engine::CacheStatus { location, entries, bytes } = engine::cache_status(&env)?;
            let megabytes = bytes as f64 / 1e6;
            format!(
                "location: {}\nentries: {entries}\nsize: {megabytes:.1} MB\n",
                location.display()
            )
        }
        Command::Cache(CacheCommand::Clean) => {
            format!("emptied the cache at {}\n", engine::clean_cache(&env)?.display())
        }
    };
    Ok(print(&text, 0))
}

fn run(flags: &RunFlags, reports: &ReportFlags, env: Env, baseline: Purpose) -> Result<u8, Error> {
    let mut reporter = reporter(flags, &env);
    let request = reports.prepare(Request { baseline, ..flags.request(env) })?;
    let (mut recorder, fence) = (reports.recorder(), reports.fence(flags.json, &request.env));
    let outcome = engine::run(&request, &mut |event| {
        recorder.iter_mut().for_each(|recorder| recorder.event(event));
        reporter.event(event);
    });
    reporter.pause();
    drop(fence);
    let outcome = outcome?;
    let record = recorder.map(|recorder| reports::record(recorder, &outcome.summary));
    let written = record.map_or(Ok(()), |record| reports.write(&record, &request, &outcome.out));
    // A run that writes the baseline has said so, and its exit code is no verdict on the code.
    if baseline == Purpose::Gate {
        let _fence = reports.fence(flags.json, &request.env);
        reporter.finish(&outcome.summary, &outcome.out, flags.strict && request.shard.is_none());
    }
    drop(reporter);
    let text = if flags.json { outcome.summary.to_json() } else { String::new() };
    let code = print(&text, outcome.exit_code);
    match outcome.signal {
        Some(signal) => signal.reraise(),
        None => written.map(|()| code),
    }
}

fn reporter(flags: &RunFlags, env: &Env) -> Reporter {
    reporter_for(flags.json, flags.delta, env)
}

fn reporter_for(json: bool, delta: bool, env: &Env) -> Reporter {
    let is_terminal = io::stderr().is_terminal() && env.get("TERM").is_none_or(|it| it != "dumb");
    let style = match () {
        () if json => Style::Quiet,
        () if delta => Style::Delta,
        () if is_terminal => Style::Terminal { colour: env.get("NO_COLOR").is_none() },
        () => Style::Log,
    };
    Reporter::new(style, &std::env::current_dir().unwrap_or_default())
}

fn json(text: serde_json::Result<String>) -> String {
    text.expect("our reports have only string keys") + "\n"
}

/// Prints machine output, and gives the code to exit with. A reader that has left changes nothing.
fn print(text: &str, code: u8) -> u8 {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            complain(&format!("cannot write to stdout: {error}"));
            NO_VERDICT
        }
        _ => code,
    }
}

fn complain(message: &str) -> ExitCode {
    // With stderr gone too, the exit code is all that is left.
    let _ = writeln!(io::stderr(), "checkride: {message}");
    NO_VERDICT.into()
}
