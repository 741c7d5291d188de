//! Carries out what the scheduler asks for.
//!
//! A scan costs far more than anything else here, so one serves a batch of steps: those about to
//! be looked up or started, and those whose result waits to be stored.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use checkride_exec::{CORE, Pool, Queue};
use checkride_graph::Plan;
use checkride_model::summary::Entry;
use checkride_model::{CheckReport, Event, RawFiles};

use super::bytecode::Bytecode;
use super::confirm::Unconfirmed;
use super::execute::Attempt;
use super::hooks::RunHooks;
use super::remote_action::InputDigests;
use super::results::Results;
use crate::out::OutDir;
use crate::overwrites::Overwrites;
use crate::scheduler::{Boundary, Effect, Next, Node, Place, Scheduler, StepId, Time, Write};
use crate::witness::{self, Witness};
use crate::workspace::Workspace;
use crate::write_log::Mark;
use crate::{Error, Events, Request, threads};

/// A plan of up to this many steps scans the tree after every check.
const SMALL_PLAN: usize = 64;
/// A larger one spends at most one part in this many on scanning early.
const SCAN_SHARE: u32 = 30;
/// Traces wait for a scan, and are not left to hold more paths than this.
const HELD_PATHS: usize = 50_000;
/// How often the checks run again for a tree that changed under them.
const RERUNS: usize = 2;
/// A check that failed last time starts as if it took this many seconds more.
const FAILED_FIRST: u64 = 1 << 24;
/// How many checks a note names.
const NAMED: usize = 5;

pub(super) struct Driver<'a> {
    pub plan: &'a Plan,
    pub request: &'a Request,
    pub workspace: &'a mut Workspace,
    pub out: &'a mut OutDir,
    pub results: &'a mut Results,
    pub events: Events<'a>,
    pub hooks: Option<&'a mut dyn RunHooks>,
    pub scheduler: Scheduler<'a>,
    pub pool: Option<Pool>,
    /// What the driver keeps for each step that is queued or running.
    pub attempts: HashMap<StepId, Attempt>,
    /// The steps that have ended since the last scan.
    pub unconfirmed: Vec<Unconfirmed>,
    pub overwrites: Option<Overwrites>,
    pub bytecode: Bytecode,
    pub input_digests: InputDigests,
    /// The step that first left each report in the output directory.
    pub report_writers: HashMap<PathBuf, StepId>,
    /// The log of writes at the last exit.
    pass_began: Mark,
}

/// How a run ended.
pub(crate) struct Ended {
    /// It goes on catching signals.
    pub pool: Option<Pool>,
    /// The writes that broke a witness at the last exit. `None` if the run was cut short.
    pub broken_by: Option<Vec<Write>>,
}

impl<'a> Driver<'a> {
    pub fn new(
        plan: &'a Plan,
        request: &'a Request,
        workspace: &'a mut Workspace,
        out: &'a mut OutDir,
        results: &'a mut Results,
        events: Events<'a>,
    ) -> Self {
        let node = |step: StepId| {
            let check = plan.check(step);
            let may_write = check.may_write()
                || check.role() == "test"
                || !plan.steps[step].scope.outputs.is_empty();
            Node {
                starts_wave: step == 0 || plan.steps[step - 1].wave != plan.steps[step].wave,
                followers: plan.followers(step).collect(),
                needs: plan.needs(step).collect(),
                lock: check.command().and_then(|command| command.lock.as_deref()),
                is_remote: workspace.graph.runs_on_workers(step),
                writes_under: may_write.then_some(&check.root),
            }
        };
        let nodes = (0..plan.steps.len()).map(node).collect();
        let cache = &workspace.cache;
        let urgency = plan.longest_paths(|check| {
            cache.seconds_taken(&check.name)
                + u64::from(cache.has_failed(&check.name)) * FAILED_FIRST
        });
        let queue = match request.concurrency() {
            Some(limit) => Queue::new(limit, urgency),
            None => {
                let (steps, cores) = (0..plan.steps.len(), threads::cores());
                // In a first run, the checks beside it would each compile the same libraries.
                let warms =
                    |step: &StepId| plan.check(*step).command().is_some_and(|it| it.warms_cache);
                let first = steps.clone().find(warms);
                let load = |step| {
                    let whole = (Some(step) == first).then_some(cores as u32 * CORE);
                    cache.load(&plan.check(step).name).or(whole)
                };
                Queue::for_cores(cores, urgency, steps.map(load))
            }
        };
        // `watch` starts each pass itself.
        let reruns = if results.authors.is_watched { 0 } else { RERUNS };
        let scheduler = Scheduler::new(nodes, queue, reruns);
        let (hooks, pool, attempts, unconfirmed, overwrites, input_digests) = Default::default();
        Self {
            plan,
            request,
            workspace,
            out,
            results,
            events,
            hooks,
            scheduler,
            pool,
            attempts,
            unconfirmed,
            overwrites,
            bytecode: Bytecode::default(),
            input_digests,
            report_writers: HashMap::new(),
            pass_began: 0,
        }
    }

    pub fn run(mut self) -> Result<Ended, Error> {
        let broken_by = self.drive();
        if let Some(overwrites) = self.overwrites.take() {
            // Only an error leaves them, and that is the one to report.
            self.pool = None;
            _ = overwrites.undo(None, &self.request.env, self.events);
        }
        Ok(Ended { broken_by: broken_by?, pool: self.pool })
    }

    fn drive(&mut self) -> Result<Option<Vec<Write>>, Error> {
        let (mut next_scan, mut broken_by) = (Instant::now(), None);
        loop {
            if self.is_interrupted() || self.hooks.as_ref().is_some_and(|hooks| hooks.has_stopped())
            {
                self.scheduler.stop();
            }
            let started = Instant::now();
            let traces = self.unconfirmed.iter().flat_map(|it| &it.attempt.trace);
            let is_due = self.plan.steps.len() <= SMALL_PLAN
                || started >= next_scan
                || traces.map(|it| it.paths.len()).sum::<usize>() > HELD_PATHS;
            let next = self.scheduler.next(is_due);
            let scans = match &next {
                Next::LookUp(batch) => self.look_up(batch).map(|()| true)?,
                Next::Start(step) if is_due => self.rescan(&[*step]).map(|()| true)?,
                Next::Wait if is_due && !self.unconfirmed.is_empty() => {
                    self.rescan(&[]).map(|()| true)?
                }
                _ => false,
            };
            if scans {
                let took = started.elapsed().min(Duration::from_secs(1));
                next_scan = Instant::now() + took * SCAN_SHARE;
            }
            match next {
                Next::LookUp(_) => {}
                Next::Start(step) => self.start(step)?,
                // Behind a slow command, finished ones would wait to be stored.
                Next::Wait => self.collect((!self.unconfirmed.is_empty()).then_some(next_scan))?,
                Next::Validate(Boundary::Barrier, steps) => {
                    _ = self.validate(Boundary::Barrier, steps)?
                }
                Next::Validate(Boundary::Exit, steps) => {
                    self.undo_overwrites()?;
                    if !self.is_interrupted() {
                        broken_by = Some(self.validate(Boundary::Exit, steps)?);
                    }
                    continue;
                }
                Next::Done => break,
            }
            broken_by = None;
        }
        self.undo_overwrites()?;
        self.workspace.cache.flush();
        // `watch` stops only to go on, and its next pass judges what this one did not reach.
        if !self.hooks.as_ref().is_some_and(|hooks| hooks.has_stopped()) {
            let unreached = (0..self.plan.steps.len()).filter(|it| !self.scheduler.has_result(*it));
            Vec::from_iter(unreached).into_iter().for_each(|step| self.drop_result(step));
        }
        Ok(broken_by)
    }

    fn is_interrupted(&self) -> bool {
        self.pool.as_ref().is_some_and(|pool| pool.signal().is_some())
    }

    /// Brings the scopes of `steps` up to their turn, and confirms the steps that have ended.
    pub fn rescan(&mut self, steps: &[StepId]) -> Result<(), Error> {
        let Workspace { graph, world, part, .. } = &mut *self.workspace;
        let is_ours =
            |step: &&StepId| part.as_ref().is_none_or(|it| it.leaves_out(**step).is_none());
        let turns = steps.iter().filter(is_ours).map(|step| (*step, self.scheduler.turn_of(*step)));
        let ended = self.unconfirmed.iter().map(|it| (it.step, it.ended_at));
        let steps: Vec<(StepId, Time)> = turns.chain(ended).collect();
        let scopes = steps.iter().map(|(step, as_of)| (&**graph.whole_scope(*step), *as_of));
        self.results.log.rescan(scopes, self.scheduler.now(), world)?;
        self.confirm()
    }

    /// Gives the writes that broke a witness.
    fn validate(
        &mut self,
        boundary: Boundary,
        mut steps: Vec<StepId>,
    ) -> Result<Vec<Write>, Error> {
        self.results.log.rescan_all(self.scheduler.now(), &mut self.workspace.world)?;
        self.confirm()?;
        // Where nothing ran, each witness was taken from the one snapshot, moments ago.
        if self.scheduler.now() == 0 && !self.results.authors.is_watched {
            steps.clear();
        }

        let Workspace { graph, world, .. } = &mut *self.workspace;
        let moved = self.results.with_other_non_file_inputs(&steps, graph, world);
        let Results { log, authors, .. } = &mut *self.results;
        if boundary == Boundary::Exit {
            authors
                .set_edited(log.edited_since(std::mem::replace(&mut self.pass_began, log.mark())));
        }
        let writes = |step: StepId| {
            let (results, snapshot) = (&mut *self.results, &self.workspace.world.snapshot);
            let mut writes =
                results.witnesses[step].as_ref()?.writes_during(&results.log, snapshot);
            writes.extend(results.writes_after(step, self.workspace));
            writes.extend(moved.contains(&step).then(witness::outside));
            (!writes.is_empty()).then_some((step, writes))
        };
        let written = steps.into_iter().filter_map(writes).collect();
        let broken = self.scheduler.validate(boundary, written, &mut self.results.authors);
        self.announce(&broken);
        for (step, _) in &broken {
            // A red run that can go on no further still shows the row.
            if self.results.authors.is_watched || !self.scheduler.has_result(*step) {
                self.drop_result(*step);
            }
        }
        Ok(broken.into_iter().map(|(_, write)| write).collect())
    }

    fn announce(&mut self, broken: &[(StepId, Write)]) {
        let adopted = std::mem::take(&mut self.results.authors.adopted);
        let adopted = adopted.iter().filter(|it| !matches!(it.places[0], Place::Scratch(_)));
        if let Some(write) = adopted.max_by_key(|write| write.effect == Effect::Edit) {
            let text = format!(
                "{write} each time that the checks ran, so that is taken for their doing. If a \
                 check writes a file, name it in that check's outputs"
            );
            (self.events)(match write.effect == Effect::Edit || self.results.authors.is_watched {
                true => Event::Warning(&text),
                false => Event::Note(&text),
            });
        }
        if let Some((_, write)) = broken.first().filter(|it| !self.scheduler.has_result(it.0)) {
            let names = broken.iter().take(NAMED).map(|(step, _)| &*self.plan.check(*step).name);
            let more =
                broken.len().checked_sub(NAMED + 1).map(|it| format!(" and {} more", it + 1));
            let names = Vec::from_iter(names).join(", ") + &more.unwrap_or_default();
            (self.events)(Event::Note(&format!("checking {names} again: {write} during the run")));
        }
    }

    /// Puts back what builds and scripts wrote, so that no witness is judged by it.
    fn undo_overwrites(&mut self) -> Result<(), Error> {
        self.rescan(&[])?;
        let Some(overwrites) = self.overwrites.take() else { return Ok(()) };
        let pool = self.pool.as_mut().filter(|pool| pool.signal().is_none());
        let restored = overwrites
            .undo(pool, &self.request.env, self.events)
            .map_err(Error::io("tell what the checks wrote in", &self.request.cwd))?;
        if let Some(restored) = restored {
            self.scheduler.tick();
            self.results.log.put_back = restored.into_iter().collect();
        }
        Ok(())
    }

    pub fn drop_result(&mut self, step: StepId) {
        self.results.witnesses[step] = None;
        self.out
            .note(self.results.reports[step].take().iter().flat_map(|it| it.raw.all().cloned()));
    }

    /// The row of a step that has a verdict, with the baseline applied.
    pub fn masked(&mut self, step: StepId, entry: Entry, raw: RawFiles) -> CheckReport {
        self.out.keep(&raw);
        raw.reports.iter().for_each(|it| _ = self.report_writers.entry(it.clone()).or_insert(step));
        let Workspace { graph, masker, .. } = &mut *self.workspace;
        masker.report(graph, step, entry, raw)
    }

    /// Reports a step that did not run.
    pub fn settle(&mut self, step: StepId, report: CheckReport, witness: Witness) {
        self.scheduler.settle(step, report.entry.ok && witness.unmet_need.is_none());
        self.results.witnesses[step] = Some(witness);
        self.report(step, report);
    }

    pub fn report(&mut self, step: StepId, report: CheckReport) {
        let (Entry { name, ok, skipped, .. }, cache) = (&report.entry, &mut self.workspace.cache);
        // A step before it that may write could be what it lacks.
        let is_settled =
            |it: StepId| !self.plan.check(it).may_write() || self.scheduler.has_result(it);
        let is_known = || {
            self.request.ends_at_known_failure
                && cache.has_failed(name)
                && (0..step).all(is_settled)
        };
        if !ok && (self.request.selection.bail || is_known()) {
            self.scheduler.stop();
        }
        if !skipped {
            cache.remember_verdict(name, !ok);
        }
        (self.events)(Event::Finished(&report));
        self.results.reports[step] = Some(report);
    }
}
