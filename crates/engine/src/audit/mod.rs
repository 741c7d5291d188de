//! `audit`: runs the checks under a tracer, and holds what they read against their keys.

mod coverage;
mod machine;
mod remedy;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use checkride_exec::{Job, Signal, Touch, find_program, read_trace, traced};
use checkride_model::{Action, CheckReport, Reads, RelPath};
use checkride_tree::Region;
use serde::Serialize;

use crate::run::{self, RunHooks};
use crate::{Error, Events, Request};
use coverage::Surveyor;

#[derive(Clone, Debug, Serialize)]
pub struct Audit {
    pub exit_code: u8,
    pub checks: Vec<Audited>,
    /// The signal that cut it short.
    #[serde(skip)]
    pub signal: Option<Signal>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Audited {
    pub name: String,
    /// Why it may read more than was seen.
    pub incomplete: Option<String>,
    pub uncovered: Vec<Uncovered>,
    /// The lines of config that would cover them all.
    pub remedies: Vec<Remedy>,
    /// What it looked for outside the repo in vain. No `inputs` pattern can name such a path.
    pub missing_outside: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Uncovered {
    /// From the repo's root, or absolute.
    pub path: String,
    pub access: &'static str,
}

#[derive(Clone, Debug, Serialize)]
pub struct Remedy {
    /// The keys that lead to the object in the config that takes the line.
    pub at: Vec<String>,
    pub line: String,
}

struct Tracer {
    strace: PathBuf,
    logs: tempfile::TempDir,
    started: BTreeSet<usize>,
}

pub fn audit(request: &Request, events: Events) -> Result<Audit, Error> {
    let request = Request { no_cache: true, delta: false, ..request.settled()? };
    let mut tracer = Tracer::find(&request)?;
    let (mut workspace, mut out, _) = run::open(&request, events)?;
    let mut results = run::Results::new(&request, &workspace);
    let ended =
        run::check(&request, &mut workspace, &mut out, &mut results, Some(&mut tracer), events)?;
    let reports = results.reports;
    let signal = ended.pool.and_then(|pool| pool.signal());
    let snapshot = workspace.world.snapshot.refresh(&[&Region::all(RelPath::root())]);
    let snapshot = snapshot.map_err(Error::io("read", &request.cwd))?;

    // A closed check reads the same files however far its tool gets.
    let read_all = |(step, report): (usize, &Option<CheckReport>)| {
        let graph = &mut workspace.graph;
        report.as_ref().filter(|it| !it.findings.is_empty()).is_some_and(|it| {
            graph.plan.check(step).inputs.reads != Reads::Open
                || graph.ran_to_its_end(step, &it.raw)
        })
    };
    let read_all = Vec::from_iter(reports.iter().enumerate().map(read_all));
    let graph = &workspace.graph;
    let surveyor = Surveyor::new(graph, &snapshot);
    let mut checks = Vec::new();
    for (step, report) in reports.iter().enumerate() {
        let check = graph.plan.check(step);
        // A built-in check reads the snapshot itself, and one fed by the network has no key.
        let is_traceable = matches!(check.action, Action::Spawn(_) | Action::Refuse(_));
        if !is_traceable || !workspace.is_selected(step) || check.inputs.never_cached.is_some() {
            continue;
        }
        let touches = tracer.touches(step, &check.root.under(&request.cwd));
        let gaps = surveyor.gaps(step, touches.as_deref().unwrap_or_default());
        let shown = |path: &Path| {
            RelPath::within(&request.cwd, path)
                .map_or(path.display().to_string(), |it| it.to_string())
        };
        let row = |(path, touch): &(PathBuf, Touch)| Uncovered {
            path: shown(path),
            access: verb(*touch),
        };
        checks.push(Audited {
            name: check.name.clone(),
            incomplete: doubt(report.as_ref(), read_all[step], touches.err()),
            remedies: remedy::remedies(graph, step, &snapshot, &gaps),
            uncovered: gaps.uncovered.iter().map(row).collect(),
            missing_outside: gaps.missing_outside.iter().map(|path| shown(path)).collect(),
        });
    }
    let exit_code = match signal {
        Some(signal) => signal.exit_code(),
        None if checks.is_empty() || checks.iter().any(|it| it.incomplete.is_some()) => 2,
        None => u8::from(checks.iter().any(|it| !it.uncovered.is_empty())),
    };
    Ok(Audit { exit_code, checks, signal })
}

/// Unless its findings show that it `read_all`, a failure may be an early stop.
fn doubt(report: Option<&CheckReport>, read_all: bool, of_trace: Option<String>) -> Option<String> {
    let Some(report) = report else { return Some("the run stopped before it".to_owned()) };
    match (&report.entry.reason, of_trace) {
        (Some(reason), _) if report.entry.skipped => Some(format!("it was skipped: {reason}")),
        (Some(reason), Some(_)) => Some(reason.clone()),
        (_, Some(cause)) => Some(cause),
        _ if report.entry.ok => None,
        (None, _) if read_all => None,
        _ => Some("it failed, so it may have stopped before its last read".to_owned()),
    }
}

fn verb(touch: Touch) -> &'static str {
    match touch {
        Touch::Ran => "run",
        Touch::Listed => "list",
        Touch::Statted => "stat",
        Touch::Missed => "miss",
        Touch::Read | Touch::Made | Touch::Changed => "read",
    }
}

impl Tracer {
    fn find(request: &Request) -> Result<Self, Error> {
        let refuse = |cause: &str| Error::Usage(format!("audit needs {cause}"));
        if !cfg!(target_os = "linux") {
            return Err(refuse("Linux, where strace can see what a check reads"));
        }
        let strace = find_program("strace".as_ref(), &request.cwd, &request.env)
            .ok_or_else(|| refuse("strace on PATH; install it: apt install strace"))?;
        let logs = tempfile::tempdir().map_err(Error::io("write in", &std::env::temp_dir()))?;
        Ok(Self { strace, logs, started: BTreeSet::new() })
    }

    fn log(&self, step: usize) -> PathBuf {
        self.logs.path().join(step.to_string())
    }

    fn touches(&self, step: usize, cwd: &Path) -> Result<Vec<(PathBuf, Touch)>, String> {
        if !self.started.contains(&step) {
            return Err("it did not start".to_owned());
        }
        let log = File::open(self.log(step)).map_err(|_| "strace wrote no trace")?;
        read_trace(BufReader::new(log), cwd)
    }
}

impl RunHooks for Tracer {
    fn before_start(&mut self, step: usize, job: &mut Job) {
        self.started.insert(step);
        job.argv.splice(..0, traced(&self.strace, &self.log(step)));
    }
}
