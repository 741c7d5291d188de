//! A run, and the reporting that it shares with `merge`.

use checkride_engine::baseline::Purpose;
use checkride_engine::{self as engine, Error, Events, Outcome, Request};
use checkride_model::Env;

use crate::args::RunFlags;
use crate::output::{self, print};
use crate::reports::{self, ReportFlags};

pub fn run(
    flags: &RunFlags,
    reports: &ReportFlags,
    env: Env,
    baseline: Purpose,
) -> Result<u8, Error> {
    let request = Request { baseline, ..flags.request(env) };
    let is_strict = request.strict && request.shard.is_none();
    engine::among_workers(|| reported(request, reports, flags.json, engine::run, |_| is_strict))
}

/// Shows `work` as it goes, writes its reports, and gives its exit code. `is_strict` says whether
/// the closing lines treat a run of no check as a failure.
pub fn reported(
    request: Request,
    reports: &ReportFlags,
    json: bool,
    work: impl FnOnce(&Request, Events) -> Result<Outcome, Error>,
    is_strict: impl FnOnce(&Outcome) -> bool,
) -> Result<u8, Error> {
    let mut reporter = output::reporter(json, &request);
    let request = reports.prepare(request)?;
    let (mut recorder, fence) = (reports.recorder(), reports.fence(json, &request.env));
    let outcome = work(&request, &mut |event| {
        recorder.iter_mut().for_each(|recorder| recorder.event(event));
        reporter.event(event);
    });
    reporter.pause();
    drop(fence);
    let outcome = outcome?;
    let record = recorder.map(|recorder| reports::record(recorder, &outcome.summary, &request.env));
    let written = record.map_or(Ok(()), |record| reports.write(&record, &request, &outcome.out));
    // A run that writes the baseline has said so, and its exit code is no verdict on the code.
    if request.baseline == Purpose::Gate {
        let _fence = reports.fence(json, &request.env);
        reporter.finish(&outcome.summary, &outcome.out, is_strict(&outcome));
    }
    drop(reporter);
    let text = if json { outcome.summary.to_json() } else { String::new() };
    let code = print(&text, outcome.exit_code);
    // The process is about to end, and a large summary is slow to free.
    match std::mem::ManuallyDrop::new(outcome).signal {
        Some(signal) => signal.reraise(),
        None => written.map(|()| code),
    }
}
