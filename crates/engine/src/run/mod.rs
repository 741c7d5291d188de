//! One run, from the request to the summary.

mod bytecode;
mod compiled;
mod confirm;
mod driver;
mod execute;
mod flaky;
mod hooks;
mod look_up;
mod observe;
mod output_capture;
mod remote_action;
mod replay;
mod results;
mod retry;
mod rows;
mod script_caches;
mod undeclared;
mod workers;
mod wrapping;

use std::fs::File;
use std::path::PathBuf;
use std::time::Instant;

use checkride_exec::{Pool, Signal};
use checkride_graph::Plan;
use checkride_model::summary::{self, Delta, SCHEMA_VERSION, Summary};
use checkride_model::{CheckReport, Event, RelPath};
use checkride_store::Access;
use checkride_tree::Region;

use crate::baseline::{self, Purpose};
use crate::out::{OutDir, SUMMARY};
use crate::outcome::{Outcome, exit_code};
use crate::threads::discard;
use crate::workspace::Workspace;
use crate::{Digester, Error, Events, Request};
use driver::Driver;
pub(crate) use driver::Ended;
pub(crate) use hooks::RunHooks;
pub(crate) use results::Results;
pub(crate) use rows::{unchanged_reason, with_selection};
pub(crate) use undeclared::nothing_traced;

/// How often a run starts over for a config, manifest or baseline that changed under it.
pub(crate) const REPLANS: usize = 2;

pub fn run(request: &Request, events: Events) -> Result<Outcome, Error> {
    let request = request.settled()?;
    let (mut workspace, mut out, started) = open(&request, events)?;
    let ran = check_final_tree(&request, &mut workspace, &mut out, events);
    workspace.cache.distrust_failed(&request);
    let plan = workspace.graph.plan.clone();
    let is_whole = |pool: &Option<Pool>| pool.as_ref().is_none_or(|pool| pool.signal().is_none());
    let compared = ran.as_ref().ok().filter(|(_, pool)| is_whole(pool));
    let delta = compared.and_then(|(reports, _)| delta(&mut workspace, reports, &request));
    let kept =
        compared.map(|(reports, _)| baseline::conclude(&workspace, &request, reports, events));
    let git = workspace.git.get().take();
    let Workspace { cache, world, graph, part, unchecked, .. } = workspace;
    let draft = || {
        kept.transpose()?;
        let (reports, pool) = ran?;
        let part = part.map(|part| (part, reports.clone()));
        let signal = pool.as_ref().and_then(Pool::signal);
        let summary = summarise(&request, &plan, &mut out, reports, signal, started)?;
        let summary = Summary { git, delta, unchecked, ..summary };
        Ok::<_, Error>((out.draft_summary(&summary)?, summary, part, pool))
    };
    let (warning, drafted) = rayon::join(|| { cache }.save(&world.snapshot), draft);
    warning.inspect(|warning| events(Event::Warning(warning)));
    let (mut draft, mut summary, part, pool) = drafted?;
    // One that came while the cache was being saved counts too.
    let signal = pool.as_ref().and_then(Pool::signal);
    if signal.is_some() {
        cut_short(&mut summary, &request, &out);
        draft = out.draft_summary(&summary)?;
    }
    out.publish_summary(draft, &summary)?;
    if let Some((part, reports)) = part {
        part.write_record(&request, reports, plan.drawing(), &summary, signal.is_some())?;
    }
    let exit_code = match signal {
        Some(signal) => signal.exit_code(),
        None if request.baseline != Purpose::Gate => 0,
        // A shard may have nothing to do. `merge` judges the whole.
        None => exit_code(&summary, request.strict && request.shard.is_none()),
    };
    discard((graph, world, plan));
    Ok(Outcome { summary, out: out.path, exit_code, signal })
}

/// Makes it what `summarise` would have, had the signal come sooner.
fn cut_short(summary: &mut Summary, request: &Request, out: &OutDir) {
    if let Some(digest) = request.digest.filter(|_| summary.ok) {
        let passes = Vec::from_iter(summary.checks.iter().cloned().map(rows::bare));
        summary.digest = Some(digest(&passes, &out.path.join(SUMMARY), &request.cwd));
    }
    (summary.ok, summary.run.partial) = (false, true);
}

/// Gives rows that hold for the tree as it then is, or else are not all green, and the pool.
fn check_final_tree(
    request: &Request,
    workspace: &mut Workspace,
    out: &mut OutDir,
    events: Events,
) -> Result<(Vec<Option<CheckReport>>, Option<Pool>), Error> {
    let mut replans = 0;
    loop {
        let mut results = Results::new(request, workspace);
        let Ended { pool, broken_by } = check(request, workspace, out, &mut results, None, events)?;
        let Results { reports, log, .. } = results;
        let is_green = reports.iter().flatten().all(|report| report.entry.ok);
        let cause = match broken_by.as_deref() {
            Some([write, ..]) if is_green => write.to_string(),
            Some([]) if is_green && !log.edited_since(0).is_empty() => {
                workspace.cache.flush();
                let fresh = Workspace::open(request, Access::ReadWrite, &mut |_| {})?;
                if fresh.runs_the_same(workspace) {
                    return Ok((reports, pool));
                }
                let cause = "the repo's checks or its baseline changed";
                if replans < REPLANS {
                    replans += 1;
                    events(Event::Note(&format!("{cause} during the run, so it starts over")));
                    let mut old = std::mem::replace(workspace, fresh);
                    old.cache.close(&old.world.snapshot, events);
                    continue;
                }
                cause.to_owned()
            }
            _ => return Ok((reports, pool)),
        };
        return Err(Error::Usage(format!(
            "no verdict: the tree changed each time that the checks ran, and last {cause}. Run \
             again when it is at rest. If a check writes there, name that in its outputs"
        )));
    }
}

/// Takes the plan's steps to their ends, and leaves the row of each that was reached in `results`.
pub(crate) fn check(
    request: &Request,
    workspace: &mut Workspace,
    out: &mut OutDir,
    results: &mut Results,
    hooks: Option<&mut dyn RunHooks>,
    events: Events,
) -> Result<Ended, Error> {
    let plan = workspace.graph.plan.clone();
    out.take_inventory(request, workspace.world.snapshot.checkout());
    out.sweep(&plan, request)?;
    let is_ignored = || workspace.world.snapshot.checkout().ignores(&RelPath::new(".check/any"));
    if request.out.is_none() && !is_ignored() {
        crate::out::hide_from_git(&out.path);
    }
    if request.out.is_none() {
        crate::out::hide_from_tools(&out.path, &workspace.world.snapshot);
    }
    for dir in crate::overwrites::left_by_killed_runs(&out.path) {
        events(Event::Warning(&format!(
            "a run was killed before it could undo what its checks wrote. {} holds your \
             uncommitted files as they were before it",
            dir.display()
        )));
    }
    if request.selection.bail && request.concurrency.is_some_and(|limit| limit.get() > 1) {
        events(Event::Note("--bail runs one check at a time, whatever --concurrency says"));
    }
    let checks = (0..plan.steps.len()).map(|it| plan.check(it)).filter(|it| !it.has_no_tool());
    events(Event::Planned(&Vec::from_iter(checks.map(|it| &*it.name))));
    // Not in each round of `watch`, nor where some checks were picked out.
    let is_whole_gate = hooks.is_none() && request.selection.only.is_empty();

    if request.draws {
        events(Event::Drawn(&plan.drawing()));
    }
    let mut driver = Driver::new(&plan, request, workspace, out, results, events);
    driver.hooks = hooks.map(|hooks| hooks as _);
    let ended = driver.run()?;
    if ended.pool.as_ref().is_none_or(|pool| pool.signal().is_none()) {
        workspace.cache.publish(events);
    }
    if is_whole_gate {
        events(Event::Covered(&plan.project));
    }
    Ok(ended)
}

/// All of the summary but `git`, `delta` and `unchecked`.
pub(crate) fn summarise(
    request: &Request,
    plan: &Plan,
    out: &mut OutDir,
    mut reports: Vec<Option<CheckReport>>,
    signal: Option<Signal>,
    started: Instant,
) -> Result<Summary, Error> {
    let is_unfinished = reports.iter().any(Option::is_none);
    // Unlike `flatten`, this collects in place, and a large plan's rows are megabytes.
    reports.retain(Option::is_some);
    let mut reports: Vec<_> = reports.into_iter().map(|it| it.expect("retained")).collect();
    let is_cut_short = signal.is_some()
        || (request.selection.bail || is_unfinished) && reports.iter().any(|it| !it.entry.ok);
    for (check, reason) in &plan.left_out {
        let check = &plan.project.checks[*check];
        if !check.opt_in {
            out.clear(&plan.project, check)?;
        }
        reports.push(rows::skipped(&plan.project, check, reason.clone()));
    }
    let ok = signal.is_none() && reports.iter().all(|report| report.entry.ok);
    let digest = |word: Digester| word(&reports, &out.path.join(SUMMARY), &request.cwd);
    Ok(Summary {
        schema_version: SCHEMA_VERSION,
        timestamp: format!("{:.3}", jiff::Timestamp::now()),
        ok,
        checks_run: reports.iter().filter(|report| !report.entry.skipped).count(),
        unchecked: None,
        total_duration_ms: rows::millis(started.elapsed()),
        run: flags(request, is_cut_short),
        git: None,
        targets: plan.project.targets.iter().map(summary::Target::from).collect(),
        digest: request.digest.filter(|_| !ok).map(digest),
        delta: None,
        checks: reports.into_iter().map(|report: CheckReport| report.entry).collect(),
    })
}

/// The snapshot must follow any wait for the output directory, and a bad config must not make it.
pub(crate) fn open(
    request: &Request,
    events: Events,
) -> Result<(Workspace, OutDir, Instant), Error> {
    let path = request.out_dir();
    let is_in_own_check =
        request.env.path(checkride_packs::IN_SCRIPT).as_ref() == Some(&request.cwd);
    if is_in_own_check && File::open(&path).is_ok_and(|dir| dir.try_lock().is_err()) {
        return Err(Error::Usage(
            "a script that checkride runs has started checkride again, and each would wait for the \
             other. Take that call out of the script, or set the script's check to false".to_owned(),
        ));
    }
    let held = path.is_dir().then(|| OutDir::lock(&path, events)).transpose()?;
    held.iter().try_for_each(|(out, _)| out.remove_shard_record())?;
    let started = Instant::now();
    let mut workspace = Workspace::open(request, Access::ReadWrite, events)?;
    if let Some((out, _)) = held {
        return Ok((workspace, out, started));
    }
    let (out, waited) = OutDir::lock(&path, events)?;
    if waited {
        let started = Instant::now();
        return Ok((Workspace::open(request, Access::ReadWrite, &mut |_| {})?, out, started));
    }
    // Seen now, the new directory is not taken for a write during the run.
    if let Some(inside) = RelPath::within(&request.cwd, &path) {
        let snapshot = workspace.world.snapshot.refresh(&[&Region::all(inside)]);
        workspace.world.snapshot = snapshot.map_err(Error::io("read", &request.cwd))?;
    }
    Ok((workspace, out, started))
}

pub(crate) fn delta(
    workspace: &mut Workspace,
    reports: &[Option<CheckReport>],
    request: &Request,
) -> Option<Delta> {
    let Workspace { graph, world, cache, .. } = workspace;
    if request.delta {
        return Some(cache.delta(reports, graph, &world.snapshot));
    }
    let mut delta = cache.keeps_ledgers().then(|| cache.delta(reports, graph, &world.snapshot))?;
    delta.failures.iter_mut().for_each(|failure| failure.detail = None);
    (!delta.failures.is_empty()).then_some(delta)
}

fn flags(request: &Request, is_cut_short: bool) -> summary::Run {
    let selection = &request.selection;
    let text = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
    summary::Run {
        partial: is_cut_short
            || request.narrowing_flag().is_some()
            || request.baseline != Purpose::Gate,
        only: selection.only.clone(),
        skip: selection.skip.clone(),
        include: selection.include.clone(),
        all: selection.all,
        changed: request.changed,
        static_only: request.static_only,
        discover: request.discover,
        config: text(&request.config),
        defaults: text(&request.defaults),
        pins: text(&request.pins),
        out: text(&request.out),
        shard: request.shard.map(|shard| shard.to_string()),
    }
}
