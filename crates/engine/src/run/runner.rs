//! The loop: admit ready steps, start what must run, and land what has finished.
//!
//! Looking at the tree costs far more than anything else here, so it is done for a batch of steps
//! at a time: those about to be keyed, and those whose result waits to be stored. The store is
//! flushed before whatever may take long, and so never holds up the start of a command.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use checkride_exec::{End, Finished, Job, Pool, Queue};
use checkride_graph::{Frontier, Plan, Ready};
use checkride_model::summary::{self, Entry};
use checkride_model::{Action, CheckReport, Command, Event, Judgement, RawFiles};
use checkride_packs::{BuiltinRun, Strays};
use checkride_tree::Snapshot;
use rayon::prelude::*;

use super::steering::Steering;
use super::verify::Unverified;
use super::wrapping::{self, Unstarted};
use super::write_log::{Mark, WriteLog};
use super::{landing, rows};
use crate::cache::{Keyed, Ran};
use crate::out::OutDir;
use crate::overwrites::Overwrites;
use crate::private_copy::PrivateCopy;
use crate::workspace::Workspace;
use crate::{Error, Events, Request};

/// A plan of up to this many steps looks at the tree after every check.
pub(super) const SMALL_PLAN: usize = 64;
/// A larger one spends at most one part in this many on looking early.
const LOOK_SHARE: u32 = 30;
/// How many steps are keyed at first, where someone waits for a command to start.
const HEAD_START: usize = 8;
const ROWS_PER_JOB: usize = 256;

pub(super) struct Runner<'a> {
    pub plan: &'a Plan,
    pub request: &'a Request,
    pub workspace: &'a mut Workspace,
    pub out: &'a mut OutDir,
    pub events: Events<'a>,
    pub log: WriteLog,
    pub frontier: Frontier<'a>,
    pub ready: Vec<Ready>,
    pub queue: Queue<'a>,
    pub pool: Option<Pool>,
    /// The steps that are queued or running.
    pub attempts: HashMap<usize, Attempt>,
    /// For each running check that writes beside sources, what was there before.
    pub strays: HashMap<usize, Strays>,
    pub overwrites: Option<Overwrites>,
    /// For each running check that has one.
    pub copies: HashMap<usize, PrivateCopy>,
    bytecode: super::bytecode::Bytecode,
    pub unverified: Vec<Unverified>,
    pub wave: super::wave::WaveState,
    pub reports: Vec<Option<CheckReport>>,
    pub has_bailed: bool,
    pub steering: Option<&'a mut dyn Steering>,
    /// The most steps that the next batch may key. `None` once a command has started.
    pub head_start: Option<usize>,
    pub input_digests: super::errand::InputDigests,
    pub ahead: super::ahead::Ahead,
}

/// A step that must run.
pub(super) struct Attempt {
    pub ready: Ready,
    pub key: Keyed,
    pub reason: String,
    /// Where the log of writes stood when it was keyed, and when it started.
    pub keyed_at: Mark,
    pub started_at: Mark,
    /// For a step with outputs, the tree when it started.
    pub tree_before: Option<Snapshot>,
    /// Why its result cannot be stored, whatever it is.
    pub doubt: Option<String>,
    pub more_args: Vec<OsString>,
    /// Its reports' modification times before it started.
    pub reports_before: Vec<Option<SystemTime>>,
}

impl<'a> Runner<'a> {
    pub fn new(
        plan: &'a Plan,
        request: &'a Request,
        workspace: &'a mut Workspace,
        out: &'a mut OutDir,
        events: Events<'a>,
    ) -> Self {
        let (frontier, ready) = Frontier::new(plan);
        let paths = plan.longest_paths(|check| workspace.cache.seconds_taken(&check.name));
        let overwrites = Overwrites::new(&workspace.world.snapshot, &out.path);
        Self {
            plan,
            request,
            workspace,
            out,
            events,
            log: WriteLog::default(),
            frontier,
            ready,
            queue: Queue::new(request.concurrency(), paths),
            pool: None,
            attempts: HashMap::new(),
            strays: HashMap::new(),
            overwrites,
            copies: HashMap::new(),
            bytecode: Default::default(),
            unverified: Vec::new(),
            wave: Default::default(),
            // Megabytes in a large plan, whose page faults the cores can share.
            reports: plan.steps.par_iter().with_min_len(ROWS_PER_JOB).map(|_| None).collect(),
            has_bailed: false,
            steering: None,
            head_start: None,
            input_digests: Default::default(),
            ahead: Default::default(),
        }
    }

    /// The row of each step that was reached, and the pool, which goes on catching signals.
    pub fn run(mut self) -> Result<(Vec<Option<CheckReport>>, Option<Pool>), Error> {
        let mut next_look = Instant::now();
        self.head_start = self.steering.as_ref().filter(|it| it.is_awaited()).map(|_| HEAD_START);
        while !self.must_stop() {
            let is_due = self.plan.steps.len() <= SMALL_PLAN || Instant::now() >= next_look;
            let wants_keys = self.has_place_for_ready(is_due)
                && (self.head_start.is_none() || self.queue.is_idle())
                && !self.starts_before_keys();
            if wants_keys || !self.unverified.is_empty() && (is_due || self.queue.is_idle()) {
                let started = Instant::now();
                self.workspace.cache.flush();
                self.admit()?;
                next_look =
                    Instant::now() + started.elapsed().min(Duration::from_secs(1)) * LOOK_SHARE;
            } else if let Some(step) = self.queue.start_next() {
                self.start(step)?;
            } else if self.queue.is_running() {
                // Behind a slow command, finished ones would wait to be stored.
                self.collect((!self.unverified.is_empty()).then_some(next_look))?;
            } else if !self.end_wave()? {
                break;
            }
        }
        while self.queue.is_running() {
            self.collect(None)?;
        }
        self.ready.clear();
        self.look(&[])?;
        self.verify();
        self.workspace.cache.flush();
        if let Some(overwrites) = self.overwrites.take() {
            // Under `watch`, putting a file back would start another round.
            let may_rerun = |pool: &&mut Pool| pool.signal().is_none() && self.steering.is_none();
            let undone = overwrites.undo(
                self.pool.as_mut().filter(may_rerun),
                &self.request.env,
                self.events,
            );
            undone.map_err(Error::io("tell what the checks wrote in", &self.request.cwd))?;
        }
        Ok((self.reports, self.pool))
    }

    /// Keeps what `job` may write from being lost, or from reaching the work tree.
    fn protect_work_tree(&mut self, step: usize, job: &mut Job) -> std::io::Result<()> {
        let check = self.plan.check(step);
        let command = check.command().expect("only a command is a job");
        if command.in_copy {
            let checkout = self.workspace.world.snapshot.checkout();
            // A checkride that starts in the copy would wait for this run's lock there.
            let is_wanted = |entry: &std::path::Path| !entry.starts_with(&self.out.path);
            let copy = PrivateCopy::new(checkout, &self.request.env, &is_wanted)?;
            copy.take_in(job);
            self.copies.insert(step, copy);
        }
        let overwrites = self.overwrites.as_mut().filter(|_| command.may_overwrite);
        overwrites.map_or(Ok(()), |it| it.before_start(step, &check.name, job))
    }

    pub fn must_stop(&self) -> bool {
        self.has_bailed
            || self.pool.as_ref().is_some_and(|pool| pool.signal().is_some())
            || self.steering.as_ref().is_some_and(|steering| steering.has_stopped())
    }

    fn start(&mut self, step: usize) -> Result<(), Error> {
        let check = self.plan.check(step);
        let dir = self.dir_of(step);
        self.out.clear(&self.plan.project, check)?;
        (self.events)(Event::Started { name: &check.name, description: &check.description });
        let Workspace { graph, world, cache, .. } = &mut *self.workspace;
        let attempt = self.attempts.get_mut(&step).expect("a queued step has one");
        attempt.started_at = self.log.mark();
        self.wave.round.started.insert(step, Vec::new());
        let has_outputs = check.inputs.writes_ignored || !graph.scope(step).outputs.is_empty();
        attempt.tree_before = has_outputs.then(|| world.snapshot.clone());
        match &check.action {
            Action::Spawn(command) => {
                if let Err(unstarted) = wrapping::prepare(check, &self.request.cwd, &world.snapshot)
                {
                    return self.settle_unstarted(step, unstarted);
                }
                self.strays.extend(Strays::before(check, &world.snapshot).map(|it| (step, it)));
                let forced =
                    cache.force_args(step, graph, &world.snapshot).iter().map(OsString::from);
                attempt.more_args =
                    graph.narrowing_args(step).iter().cloned().chain(forced).collect();
                attempt.reports_before =
                    command.reports.iter().map(|it| modified(dir.join(it))).collect();
                if !command.reports.is_empty() || names_dir(command, &dir, &self.out.path) {
                    std::fs::create_dir_all(&dir).map_err(Error::io("make", &dir))?;
                }
                let mut job = Job {
                    argv: [&command.argv[..], &attempt.more_args].concat(),
                    files: command.files.clone(),
                    one_by_one: command.one_by_one,
                    precondition: command.precondition.clone(),
                    cwd: check.root.under(&self.request.cwd),
                    env: graph.environment(step),
                    timeout: command.timeout,
                    spool: dir,
                };
                if command.runs_python {
                    self.bytecode.before(step, graph, &world.snapshot, &mut job.env);
                }
                if let Err(error) = self.protect_work_tree(step, &mut job) {
                    let cause = format!("cannot copy the files that it may overwrite: {error}");
                    let unstarted = Unstarted::Red(BuiltinRun::unfinished(&check.slot, &cause));
                    return self.settle_unstarted(step, unstarted);
                }
                self.steering.iter_mut().for_each(|it| it.before_start(step, &mut job));
                self.head_start = None;
                if self.pool.is_none() {
                    let pool = Pool::new(self.request.interrupts);
                    self.pool =
                        Some(pool.map_err(Error::io("start checks in", &self.request.cwd))?);
                }
                if let Some((job, pool)) = self.send_away(step, job).zip(self.pool.as_mut()) {
                    pool.start(step, job);
                }
                Ok(())
            }
            Action::Builtin(builtin) => {
                cache.flush();
                let started = Instant::now();
                let run = checkride_packs::run_builtin(builtin, &world.snapshot);
                self.wave.round.started.insert(step, run.probes.clone());
                let raw = self.land_bytes(step, &run.stdout, &run.stderr)?;
                let ran = Ran { judgement: run.judgement, raw, probes: run.probes };
                self.conclude(step, ran, started.elapsed(), 0);
                Ok(())
            }
            Action::Skip(_) | Action::Refuse(_) => unreachable!("such a step is never queued"),
        }
    }

    fn settle_unstarted(&mut self, step: usize, unstarted: Unstarted) -> Result<(), Error> {
        match unstarted {
            Unstarted::Red(run) => {
                let raw = self.land_bytes(step, &run.stdout, &run.stderr)?;
                let ran = Ran { judgement: run.judgement, raw, probes: run.probes };
                self.conclude(step, ran, Duration::ZERO, 0);
            }
            Unstarted::Skipped(reason) => {
                self.queue.finish(step);
                self.attempts.remove(&step);
                let check = self.plan.check(step);
                self.report(step, rows::skipped(&self.plan.project, check, reason), true, 0);
            }
        }
        Ok(())
    }

    /// Waits for a job or for `deadline`, and takes all jobs that have finished.
    fn collect(&mut self, deadline: Option<Instant>) -> Result<(), Error> {
        self.workspace.cache.flush();
        let first = self.read_ahead(deadline).or_else(|| self.wait(deadline));
        let pool = self.pool.as_mut().expect("a job was running");
        for (step, finished) in
            Vec::from_iter(first.into_iter().chain(std::iter::from_fn(|| pool.try_wait())))
        {
            let dir = self.dir_of(step);
            self.land(step, finished).map_err(Error::io("write a check's output in", &dir))?;
        }
        Ok(())
    }

    fn land(&mut self, step: usize, finished: Finished) -> std::io::Result<()> {
        let check = self.plan.check(step);
        let Action::Spawn(command) = &check.action else { unreachable!("only a command is a job") };
        self.copies.remove(&step);
        self.overwrites
            .iter_mut()
            .filter(|_| command.may_overwrite)
            .for_each(|it| it.after_end(step));
        self.bytecode.after(step);
        if let End::Returned(cause) = &finished.end {
            self.take_back(step, cause);
            return Ok(());
        }
        self.note_worker(step);
        let (stdout, mut stderr) = (finished.stdout?, finished.stderr?);
        let wrote_at = self.log.tick();
        // It may have replaced a tool, and a step that does not wait for it is keyed with no look.
        self.workspace.world.outside.forget();
        let skipped_with = command.skip_exit_code.filter(
            |code| matches!(finished.end, End::Exited(exited) if exited == i32::from(*code)),
        );
        let is_watched = self.attempts[&step].key.is_ok() && skipped_with.is_none();
        self.wave.round.note_command(step, is_watched);
        if let Some(code) = skipped_with {
            let line = stderr.as_mut().map(landing::last_line).transpose()?.flatten();
            let reason = format!("{} (exit {code})", line.as_deref().unwrap_or("skipped itself"));
            self.queue.finish(step);
            self.attempts.remove(&step);
            self.report(step, rows::skipped(&self.plan.project, check, reason), true, wrote_at);
            return Ok(());
        }
        let dir = self.dir_of(step);
        let mut raw = landing::land(check, &dir, stdout, stderr)?;
        if let Some(strays) = self.strays.remove(&step) {
            wrapping::remove_strays(strays, &raw, &self.workspace.world.snapshot)?;
        }
        let attempt = self.attempts.get_mut(&step).expect("a running step has one");
        for (name, before) in command.reports.iter().zip(&attempt.reports_before) {
            let file = dir.join(name);
            match modified(file.clone()) {
                None => {}
                now if now != *before && file.is_file() => raw.reports.push(file),
                // It may have read the file, which no key holds.
                _ => {
                    attempt.doubt =
                        Some(format!("{name} in the output directory is not a file that it wrote"))
                }
            }
        }
        let judgement = match finished.end {
            End::Exited(code) => wrapping::judge(check, code, &mut raw, &dir, &self.request.cwd)?,
            ref end => {
                Judgement { ok: false, exit_code: -1, reason: end.failure(), repeatable: false }
            }
        };
        self.conclude(
            step,
            Ran { judgement, raw, probes: Vec::new() },
            finished.duration,
            wrote_at,
        );
        Ok(())
    }

    /// Reports a step that really ran, and leaves its result to be verified and stored.
    fn conclude(&mut self, step: usize, ran: Ran, duration: Duration, wrote_at: u64) {
        self.queue.finish(step);
        let attempt = self.attempts.remove(&step).expect("a running step has one");
        self.workspace.cache.remember_duration(&self.plan.check(step).name, duration);
        let key = attempt.key.as_ref().ok().map(|key| key.digest.to_string());
        let entry = Entry {
            duration_ms: rows::millis(duration),
            cache: Some(summary::Cache { key, reason: Some(attempt.reason.clone()) }),
            ..self.row(step, &ran.judgement, &ran.raw, &attempt.more_args)
        };
        self.report_verdict(step, entry, ran.raw.clone(), wrote_at);
        if attempt.key.is_ok() || self.plan.check(step).inputs.own_cache.is_some() {
            self.unverified.push(Unverified { step, attempt, ran, finished_at: self.log.tick() });
        }
    }

    pub fn row(
        &self,
        step: usize,
        judgement: &Judgement,
        raw: &RawFiles,
        more_args: &[OsString],
    ) -> Entry {
        rows::judged(
            &self.plan.project,
            self.plan.check(step),
            judgement,
            raw,
            more_args,
            &self.out.path,
        )
    }

    pub fn report_verdict(&mut self, step: usize, entry: Entry, raw: RawFiles, wrote_at: u64) {
        self.out.keep(&raw);
        let Workspace { graph, masker, .. } = &mut *self.workspace;
        let report = masker.report(graph, step, entry, raw);
        let passed = report.entry.ok;
        self.has_bailed |= self.request.selection.bail && !passed;
        self.report(step, report, passed, wrote_at);
    }

    /// `passed` is whether the steps that need this one may run.
    pub fn report(&mut self, step: usize, report: CheckReport, passed: bool, wrote_at: u64) {
        (self.events)(Event::Finished(&report));
        self.reports[step] = Some(report);
        self.ready.extend(self.frontier.finish(step, passed, wrote_at));
    }

    pub fn land_bytes(&self, step: usize, stdout: &[u8], stderr: &[u8]) -> Result<RawFiles, Error> {
        let dir = self.dir_of(step);
        let land = || {
            let (stdout, stderr) = (landing::spool(&dir, stdout)?, landing::spool(&dir, stderr)?);
            landing::land(self.plan.check(step), &dir, stdout, stderr)
        };
        land().map_err(Error::io("write a check's output in", &dir))
    }

    pub fn dir_of(&self, step: usize) -> PathBuf {
        self.out.dir_of(&self.plan.project, self.plan.check(step))
    }
}

fn modified(file: PathBuf) -> Option<SystemTime> {
    file.metadata().and_then(|metadata| metadata.modified()).ok()
}

/// Whether an argument names a target's output directory, which is otherwise made only on need.
fn names_dir(command: &Command, dir: &std::path::Path, out: &std::path::Path) -> bool {
    use bstr::ByteSlice;
    let name = dir.as_os_str().as_encoded_bytes();
    dir != out && command.argv.iter().any(|word| word.as_encoded_bytes().contains_str(name))
}
