//! Runs a repo's gate as its users do: its `check` script where that adds anything, else the engine.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use checkride_engine::{Error, Request};
use checkride_exec::{End, Job, Pool};
use checkride_model::Event;
use checkride_model::summary::Summary;
use jiff::Timestamp;
use tempfile::NamedTempFile;

use crate::json::{Document, string_at};
use crate::last_run::read_summary;
use crate::setup::Project;
use crate::shell::{self, Simple};
use crate::text::last_lines;

pub(crate) struct Ran {
    /// The `check` script, if that is what ran.
    pub script: Option<String>,
    /// The exit code, or why there is none.
    pub end: Result<i32, String>,
    /// This run's own, never an earlier one's.
    pub summary: Option<Summary>,
    pub out: PathBuf,
    /// The last lines of stdout and of stderr.
    pub output: [String; 2],
}

#[derive(Clone, Copy)]
pub(crate) struct Deadline {
    pub at: Instant,
    /// How long the checks then have to stop.
    pub grace: Duration,
}

impl Deadline {
    fn left(self) -> Duration {
        self.at.saturating_duration_since(Instant::now())
    }
}

/// A script that never calls checkride is not the gate, so rewriting it switches nothing off.
pub(crate) fn run(mut request: Request, deadline: Option<Deadline>) -> Ran {
    let manifest = std::fs::read_to_string(request.cwd.join("package.json")).ok();
    let manifest = manifest.and_then(|text| Document::parse("package.json", &text).ok());
    let script = |name| string_at(&manifest.as_ref()?.top.object_value("scripts")?, name);
    let Some(check) = script("check").filter(|it| calls_checkride(it)) else {
        return in_process(request, deadline);
    };
    if check.trim() == "checkride" && script("precheck").or(script("postcheck")).is_none() {
        // All that a package manager would add, without its start-up.
        put_first_on_path(request.cwd.join("node_modules/.bin"), &mut request);
        return in_process(request, deadline);
    }
    let ran = through_script(&request, &check, deadline);
    Ran { script: Some(check), ..ran.unwrap_or_else(|error| refused(&request, &error)) }
}

pub(crate) fn calls_checkride(script: &str) -> bool {
    shell::commands(script).iter().any(is_checkride)
}

fn is_checkride(command: &Simple) -> bool {
    command.words.iter().any(|word| shell::program(word) == "checkride")
}

pub(crate) fn put_first_on_path(dir: PathBuf, request: &mut Request) {
    let dirs = [dir].into_iter().filter(|dir| dir.is_dir()).chain(request.env.search_path());
    if let Ok(path) = std::env::join_paths(dirs) {
        request.env.set("PATH", path);
    }
}

pub(crate) fn in_process(request: Request, deadline: Option<Deadline>) -> Ran {
    let (sender, results) = mpsc::channel();
    let running = Arc::new(Mutex::new(Vec::new()));
    let (asked, names) = (request.clone(), running.clone());
    let work = move || {
        let mut names_running = |event: Event<'_>| match (event, names.lock()) {
            (Event::Started { name, .. }, Ok(mut names)) => names.push(name.to_owned()),
            (Event::Finished(check), Ok(mut names)) => names.retain(|it| *it != check.entry.name),
            _ => {}
        };
        // Past the deadline, nobody listens.
        let _ = sender.send(checkride_engine::run(&asked, &mut names_running));
    };
    if let Err(error) = std::thread::Builder::new().stack_size(16 << 20).spawn(work) {
        return ended(&request, Err(format!("cannot start a thread: {error}")));
    }
    match results.recv_timeout(deadline.map_or(Duration::MAX, Deadline::left)) {
        Ok(Ok(outcome)) => {
            let interrupted = outcome.signal.map(|signal| format!("interrupted by {signal}"));
            let end = interrupted.map_or(Ok(outcome.exit_code.into()), Err);
            Ran { summary: Some(outcome.summary), out: outcome.out, ..ended(&request, end) }
        }
        Ok(Err(error)) => refused(&request, &error),
        Err(mpsc::RecvTimeoutError::Disconnected) => ended(&request, Err("internal error".into())),
        Err(mpsc::RecvTimeoutError::Timeout) => {
            let names = running.lock().map(|names| names.join(", ")).unwrap_or_default();
            checkride_exec::interrupt();
            let _ = results.recv_timeout(deadline.map_or(Duration::ZERO, |it| it.grace));
            let late = if names.is_empty() { "the run" } else { &names };
            ended(&request, Err(format!("{late} did not finish within the hook's time limit")))
        }
    }
}

fn through_script(
    request: &Request,
    script: &str,
    deadline: Option<Deadline>,
) -> Result<Ran, Error> {
    let manager = Project::open(&Request { selection: <_>::default(), ..request.clone() })?.manager;
    let commands = shell::commands(script);
    let mut argv = Vec::from([manager, "run", "check"].map(OsString::from));
    // A manager gives them to the script's last command.
    if commands.last().is_some_and(is_checkride) {
        argv.extend((manager == "npm").then(|| "--".into()));
        argv.extend(flags(request));
    }
    let words = commands.iter().filter(|it| is_checkride(it)).flat_map(|it| &it.words);
    let mut words = words.flat_map(|word| word.splitn(2, '=')).skip_while(|it| *it != "--out");
    let out = request.out.clone().or(words.nth(1).map(PathBuf::from));
    let out = Request { out, ..request.clone() }.out_dir();

    // A summary's time is in whole milliseconds.
    let started = Timestamp::now().as_millisecond();
    let ran = spawn(request, argv, deadline)?;
    let summary = read_summary(&out).ok().filter(|last| last.ended.as_millisecond() >= started);
    Ok(Ran { summary: summary.map(|last| last.summary), out, ..ran })
}

fn flags(request: &Request) -> Vec<OsString> {
    let Request { strict, digest, delta, changed, selection, .. } = request;
    let digest = &digest.is_some();
    let switches =
        [(strict, "--strict"), (digest, "--digest"), (delta, "--delta"), (changed, "--changed")];
    let mut flags: Vec<_> = switches.iter().filter(|it| *it.0).map(|it| it.1.into()).collect();
    for (flag, names) in [("--only", &selection.only), ("--skip", &selection.skip)] {
        flags.extend(names.iter().map(|name| OsString::from(format!("{flag}={name}"))));
    }
    flags.extend(request.out.iter().flat_map(|out| ["--out".into(), out.into()]));
    flags
}

/// Runs a command in the repo, as a check's would be run.
pub(crate) fn spawn(
    request: &Request,
    argv: Vec<OsString>,
    deadline: Option<Deadline>,
) -> Result<Ran, Error> {
    let spool = std::env::temp_dir();
    let mut pool = Pool::new(request.interrupts).map_err(Error::io("run in", &request.cwd))?;
    let (cwd, env) = (request.cwd.clone(), request.env.clone());
    pool.start(0, Job { argv, cwd, env, spool, ..Job::default() });
    // Unlike a job's clock, the harness's goes on while we are stopped.
    let in_time = pool.wait_for(deadline.map_or(Duration::MAX, Deadline::left));
    let (_, finished) = in_time.unwrap_or_else(|| {
        pool.cancel(0);
        pool.wait()
    });
    let tail = |stream: std::io::Result<Option<NamedTempFile>>| {
        let bytes = stream.and_then(|file| file.map(std::fs::read).transpose());
        match bytes {
            Ok(bytes) => last_lines(&String::from_utf8_lossy(&bytes.unwrap_or_default())),
            Err(error) => format!("(cannot read this output: {error})"),
        }
    };
    let end = match finished.end {
        End::Exited(code) => Ok(code),
        End::Cancelled => Err("it did not finish within the hook's time limit".to_owned()),
        other => Err(other.failure().unwrap_or_default()),
    };
    Ok(Ran { output: [tail(finished.stdout), tail(finished.stderr)], ..ended(request, end) })
}

pub(crate) fn refused(request: &Request, error: &Error) -> Ran {
    Ran { output: [String::new(), last_lines(&error.to_string())], ..ended(request, Ok(2)) }
}

fn ended(request: &Request, end: Result<i32, String>) -> Ran {
    Ran { script: None, end, summary: None, out: request.out_dir(), output: <_>::default() }
}
