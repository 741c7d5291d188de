//! `audit`: runs the checks traced, and holds what they read against their keys.

mod coverage;
mod machine;
mod remedy;
mod touches;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use checkride_exec::{Finished, Job, Signal, can_trace};
use checkride_model::{Action, CheckReport, Reads, RelPath};
use checkride_tree::Region;
use serde::Serialize;

use crate::run::{self, RunHooks};
use crate::{Error, Events, Request};
use coverage::Surveyor;
use touches::{Touch, Touches};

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

/// By step, once it has started. `Err` says why its trace is incomplete.
#[derive(Default)]
struct Traces(BTreeMap<usize, Result<Touches, String>>);

pub fn audit(request: &Request, events: Events) -> Result<Audit, Error> {
    let request = Request { no_cache: true, delta: false, ..request.settled()? };
    can_trace().map_err(|cause| Error::Usage(format!("audit cannot trace here: {cause}")))?;
    let mut traces = Traces::default();
    let (mut workspace, mut out, _) = run::open(&request, events)?;
    let mut results = run::Results::new(&request, &workspace);
    let ended =
        run::check(&request, &mut workspace, &mut out, &mut results, Some(&mut traces), events)?;
    let reports = results.reports;
    let signal = ended.pool.and_then(|pool| pool.signal());
    let snapshot = workspace.world.snapshot.refresh(&[&Region::all(RelPath::root())]);
    let snapshot = snapshot.map_err(Error::io("read", &request.cwd))?;

    // A closed check reads the same files however far its tool gets.
    let read_all = |(step, report): (usize, &Option<CheckReport>)| {
        let graph = &workspace.graph;
        report.as_ref().is_some_and(|it| !it.findings.is_empty())
            && (graph.plan.check(step).inputs.reads != Reads::Open || graph.ran_to_its_end(step))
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
        let touches = traces.0.remove(&step);
        let cause = touches.as_ref().and_then(|it| it.as_ref().err().cloned());
        let incomplete =
            incomplete_reason(report.as_ref(), read_all[step], touches.is_some(), cause);
        let gaps = surveyor.gaps(step, &touches.and_then(Result::ok).unwrap_or_default());
        let shown = |path: &Path| {
            RelPath::within(&request.cwd, path)
                .map_or(path.display().to_string(), |it| it.to_string())
        };
        let row = |(path, touch): &(PathBuf, Touch)| Uncovered {
            path: shown(path),
            access: touch.verb(),
        };
        checks.push(Audited {
            name: check.name.clone(),
            incomplete,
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
fn incomplete_reason(
    report: Option<&CheckReport>,
    read_all: bool,
    has_started: bool,
    of_trace: Option<String>,
) -> Option<String> {
    let Some(report) = report else { return Some("the run stopped before it".to_owned()) };
    match (&report.entry.reason, of_trace) {
        (Some(reason), _) if report.entry.skipped => Some(format!("it was skipped: {reason}")),
        (_, Some(cause)) => Some(cause),
        (Some(reason), _) if !report.entry.ok || !has_started => Some(reason.clone()),
        _ if !has_started => Some("it did not start".to_owned()),
        _ if report.entry.ok => None,
        (None, _) if read_all => None,
        _ => Some("it failed, so it may have stopped before its last read".to_owned()),
    }
}

impl RunHooks for Traces {
    fn before_start(&mut self, step: usize, job: &mut Job) {
        job.trace = true;
        self.0.insert(step, Ok(Touches::before(job)));
    }

    /// The run never sees the trace, so an obstacle does not make it try again without.
    fn after_end(&mut self, step: usize, finished: &mut Finished) {
        if let Some(started) = self.0.remove(&step) {
            self.0.insert(step, started.and_then(|it| it.after(finished.trace.take())));
        }
    }
}
