//! Starting a step, and taking in what it printed and how it ended.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use checkride_exec::{End, Finished, Job, Pool, Trace};
use checkride_model::summary::{self, Entry};
use checkride_model::{Action, CheckReport, Command, Event, Gauge, Judgement, RawFiles, RelPath};
use checkride_packs::{BuiltinRun, Strays};
use checkride_tree::Snapshot;
use tempfile::TempDir;

use super::confirm::Unconfirmed;
use super::driver::Driver;
use super::wrapping::{self, Unstarted};
use super::{output_capture, rows};
use crate::cache::{Keyed, Lent, Passes, Ran, Split, learns_outputs, salt};
use crate::overwrites::{Guard, Overwrites};
use crate::private_copy::PrivateCopy;
use crate::scheduler::{Place, StepId};
use crate::witness::Witness;
use crate::workspace::Workspace;
use crate::write_log::Mark;
use crate::{Error, helpers};

/// How often the hooks are asked about the running checks.
const POLL: Duration = Duration::from_millis(10);

/// A step that must run.
pub(super) struct Attempt {
    pub key: Keyed,
    pub reason: String,
    /// Where the log of writes stood when it was looked up and, once it has, when it started.
    pub mark: Mark,
    /// For a step with outputs, the tree when it started.
    pub tree_before: Option<Snapshot>,
    /// Why its result cannot be stored, whatever it is.
    pub uncacheable_reason: Option<String>,
    /// Once it has ended.
    pub trace: Option<Trace>,
    pub has_timed_out: bool,
    /// The sources that were given a fresh mtime for it.
    pub touched: Vec<RelPath>,
    pub caches: Lent,
    pub passes: Option<Passes>,
    pub split: Option<Split>,
    /// The tests that failed in its last run, if nothing that it read has changed since.
    pub failed_before: Vec<String>,
    /// For a step that runs in a copy, the files that it was given.
    pub copied: Vec<PathBuf>,
    more_args: Vec<OsString>,
    /// Its reports' modification times before it started.
    reports_before: Vec<Option<SystemTime>>,
    /// For a check that writes beside sources, what was there before.
    strays: Option<Strays>,
    copy: Option<PrivateCopy>,
    helper: Option<TempDir>,
}

impl Attempt {
    pub fn new(key: Keyed, reason: String, mark: Mark) -> Self {
        let (tree_before, uncacheable_reason, trace, more_args, reports_before, strays, copy) =
            Default::default();
        Self {
            has_timed_out: false,
            touched: Vec::new(),
            copied: Vec::new(),
            caches: Lent::default(),
            passes: None,
            split: None,
            helper: None,
            failed_before: Vec::new(),
            key,
            reason,
            mark,
            tree_before,
            uncacheable_reason,
            trace,
            more_args,
            reports_before,
            strays,
            copy,
        }
    }
}

impl Driver<'_> {
    pub(super) fn start(&mut self, step: StepId) -> Result<(), Error> {
        let check = self.plan.check(step);
        let Workspace { graph, world, cache, git, .. } = &mut *self.workspace;
        git.get();
        let (log, scope) = (&mut self.results.log, graph.scope(step));
        let attempt = self.attempts.get_mut(&step).expect("a queued step has one");
        let writes = Witness::of_files(attempt.mark).writes_after(scope, &[], log, &world.snapshot);
        if writes.iter().any(|write| !write.is_undone) {
            self.discard_attempt(step);
            return Ok(());
        }
        attempt.mark = log.mark();
        let has_outputs = learns_outputs(step, graph) || !scope.outputs.is_empty();
        attempt.tree_before = has_outputs.then(|| world.snapshot.clone());
        let litter = check.inputs.litters.iter().cloned().map(Place::Scratch);
        self.results.authors.add_own(litter.chain(cache.own_places(&check.name)));
        self.out.clear(&self.plan.project, check)?;
        (self.events)(Event::Started { name: &check.name, description: &check.description });
        match &check.action {
            Action::Spawn(command) => self.spawn(step, command),
            Action::Builtin(builtin) => {
                cache.flush();
                let started = Instant::now();
                let run = checkride_packs::run_builtin(builtin, &world.snapshot);
                self.conclude_builtin(step, run, started.elapsed())
            }
            Action::Skip(_) | Action::Refuse(_) => unreachable!("such a step is never queued"),
        }
    }

    fn spawn(&mut self, step: StepId, command: &Command) -> Result<(), Error> {
        let (check, dir) = (self.plan.check(step), self.dir_of(step));
        match wrapping::prepare(check, &self.request.cwd, &self.workspace.world.snapshot) {
            Ok(()) => {}
            Err(Unstarted::Red(run)) => return self.conclude_builtin(step, run, Duration::ZERO),
            Err(Unstarted::Skipped(reason)) => {
                self.end(step, rows::skipped(&self.plan.project, check, reason), None);
                return Ok(());
            }
        }
        let Workspace { graph, world, cache, .. } = &mut *self.workspace;
        let attempt = self.attempts.get_mut(&step).expect("a queued step has one");
        attempt.strays = Strays::before(check, &world.snapshot);
        let forced = cache.force_args(step, graph, &world.snapshot).iter().map(OsString::from);
        attempt.more_args = graph.narrowing_args(step).iter().cloned().chain(forced).collect();
        attempt.reports_before = command.reports.iter().map(|it| modified(dir.join(it))).collect();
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
            trace: graph.basis(step).is_traced(),
        };
        if command.runs_python || self.bytecode.is_off_for(step) {
            self.bytecode.before(step, graph, &world.snapshot, &mut job.env);
        }
        if !self.scheduler.is_remote(step) {
            salt(step, graph, &world.snapshot, &mut job.env);
            let temp = || graph.settings.env.temp_dir();
            attempt.helper = command.helper.and_then(|it| helpers::add(it, &[], &temp(), &mut job));
            let key = attempt.key.as_ref().ok().filter(|_| job.trace);
            attempt.passes =
                key.and_then(|it| cache.lend_passes(step, it, graph, world, &mut job.argv));
            attempt.split = key.and_then(|it| cache.split(step, it, graph, world, &mut job));
            attempt.failed_before =
                key.map(|it| cache.tests_failed_under(step, it, graph, world)).unwrap_or_default();
            match cache.lend_caches(step, graph, world, &mut job) {
                Ok(caches) => attempt.caches = caches,
                Err(error) => {
                    let cause = format!("cannot make a directory for its tool's cache: {error}");
                    let run = BuiltinRun::unfinished(&check.slot, &cause);
                    return self.conclude_builtin(step, run, Duration::ZERO);
                }
            }
        }
        if let Err(error) = self.protect_work_tree(step, command, &mut job) {
            let cause = format!("cannot copy the files that it may overwrite: {error}");
            let run = BuiltinRun::unfinished(&check.slot, &cause);
            return self.conclude_builtin(step, run, Duration::ZERO);
        }
        let last_took = Duration::from_secs(self.workspace.cache.seconds_taken(&check.name));
        let units = self.attempts[&step].split.as_ref().map(Split::counter);
        (self.events)(Event::Gauged(&check.name, &Gauge { last_took, units }));
        self.hooks.iter_mut().for_each(|it| it.before_start(step, &mut job));
        if self.pool.is_none() {
            let pool = Pool::new(self.request.interrupts);
            self.pool = Some(pool.map_err(Error::io("start checks in", &self.request.cwd))?);
        }
        if let Some((job, pool)) = self.send_away(step, job).zip(self.pool.as_mut()) {
            pool.start(step, job);
        }
        Ok(())
    }

    /// Keeps what `job` may write from being lost, or from reaching the work tree.
    fn protect_work_tree(
        &mut self,
        step: StepId,
        command: &Command,
        job: &mut Job,
    ) -> std::io::Result<()> {
        let snapshot = &self.workspace.world.snapshot;
        if command.in_copy {
            // A checkride that starts in the copy would wait for this run's lock there.
            let is_wanted = |entry: &std::path::Path| !entry.starts_with(&self.out.path);
            let mut copy = PrivateCopy::new(snapshot.checkout(), &self.request.env, &is_wanted)?;
            copy.take_in(job);
            self.attempts.entry(step).and_modify(|attempt| {
                (attempt.copied, attempt.copy) = (std::mem::take(&mut copy.files), Some(copy));
            });
        }
        let check = self.plan.check(step);
        let Some(guard) = Guard::of(check, job.trace) else { return Ok(()) };
        let mut watch = || {
            if self.overwrites.is_none() {
                self.overwrites = Overwrites::new(snapshot, &self.out.path, &self.request.env)?;
            }
            self.overwrites
                .iter_mut()
                .try_for_each(|it| it.before_start(step, &check.name, job, guard))
        };
        // Few tools write over anything, so a file that cannot be copied keeps none from starting.
        watch().or_else(|error| if guard == Guard::All { Err(error) } else { Ok(()) })
    }

    /// Waits for a job or for `deadline`, and takes all jobs that have finished.
    pub(super) fn collect(&mut self, deadline: Option<Instant>) -> Result<(), Error> {
        self.workspace.cache.flush();
        let left = || deadline.map_or(Duration::MAX, |it| it.duration_since(Instant::now()));
        let pool = self.pool.as_mut().expect("a job is running");
        let first = loop {
            let Some(hooks) = &mut self.hooks else { break pool.wait_for(left()) };
            for step in hooks.to_cancel(&pool.running(), &self.workspace.graph) {
                pool.cancel(step);
            }
            let finished = pool.wait_for(POLL);
            if finished.is_some() || left().is_zero() {
                break finished;
            }
        };
        for (step, mut finished) in
            Vec::from_iter(first.into_iter().chain(std::iter::from_fn(|| pool.try_wait())))
        {
            self.hooks.iter_mut().for_each(|it| it.after_end(step, &mut finished));
            let dir = self.dir_of(step);
            self.take_finished(step, finished)
                .map_err(Error::io("write a check's output in", &dir))?;
        }
        Ok(())
    }

    fn take_finished(&mut self, step: StepId, finished: Finished) -> std::io::Result<()> {
        let check = self.plan.check(step);
        let Action::Spawn(command) = &check.action else { unreachable!("only a command is a job") };
        let mut overwrites = self.overwrites.iter_mut();
        overwrites.try_for_each(|it| it.after_end(step, finished.trace.as_ref()))?;
        self.bytecode.after(step);
        if let End::Returned(cause) = &finished.end {
            self.take_back(step, cause);
            return Ok(());
        }
        self.note_worker(step);
        let (stdout, mut stderr) = (finished.stdout?, finished.stderr?);
        self.scheduler.tick();
        self.scheduler.wrote(step);
        // It may have replaced a tool, and a step that does not wait for it is keyed with no scan.
        self.workspace.world.outside.forget();
        if self.take_trace(step, finished.trace, &finished.end)
            || self.take_bytecode(step, &finished.end)
            || self.take_units(step, &finished.end)
        {
            return Ok(());
        }
        let is_skip = |code: &u8| matches!(finished.end, End::Exited(it) if it == i32::from(*code));
        if let Some(code) = command.skip_exit_code.filter(is_skip) {
            let line = stderr.as_mut().map(output_capture::last_line).transpose()?.flatten();
            let reason = format!("{} (exit {code})", line.as_deref().unwrap_or("skipped itself"));
            self.end(step, rows::skipped(&self.plan.project, check, reason), None);
            return Ok(());
        }
        let dir = self.dir_of(step);
        let mut raw = output_capture::save(check, &dir, stdout, stderr)?;
        let attempt = self.attempts.get_mut(&step).expect("a running step has one");
        (attempt.copy, attempt.has_timed_out) = (None, matches!(finished.end, End::TimedOut(_)));
        if let Some(strays) = attempt.strays.take() {
            wrapping::remove_strays(strays, &raw, &self.workspace.world.snapshot)?;
        }
        for (name, before) in command.reports.iter().zip(&attempt.reports_before) {
            let file = dir.join(name);
            // It may hold what the other wrote, which no key has.
            if let Some(other) = self.report_writers.get(&file).filter(|it| **it != step) {
                let other = &self.plan.check(*other).name;
                attempt.uncacheable_reason = Some(format!("{other} writes {name} too"));
            }
            match modified(file.clone()) {
                None => {}
                now if now != *before && file.is_file() => raw.reports.push(file),
                // It may have read the file, which no key holds.
                _ => {
                    attempt.uncacheable_reason =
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
        let missing = (!judgement.ok).then(|| checkride_packs::not_installed(check, &raw));
        if let Some(reason) = missing.flatten() {
            self.out.note(raw.all().cloned());
            self.end(step, rows::skipped(&self.plan.project, check, reason), None);
            return Ok(());
        }
        self.workspace.cache.remember_cost(&check.name, finished.duration, finished.cpu);
        self.conclude(step, Ran { judgement, raw, probes: Vec::new() }, finished.duration);
        Ok(())
    }

    fn conclude_builtin(
        &mut self,
        step: StepId,
        run: BuiltinRun,
        took: Duration,
    ) -> Result<(), Error> {
        let raw = self.save_output(step, &run.stdout, &run.stderr)?;
        // It wrote nothing, but someone else may have in the time that it took.
        self.scheduler.tick();
        self.workspace.cache.remember_cost(&self.plan.check(step).name, took, took);
        self.conclude(step, Ran { judgement: run.judgement, raw, probes: run.probes }, took);
        Ok(())
    }

    fn conclude(&mut self, step: StepId, ran: Ran, duration: Duration) {
        let attempt = &self.attempts[&step];
        let key = attempt.key.as_ref().ok().map(|key| key.shown.to_string());
        let entry = Entry {
            duration_ms: rows::millis(duration),
            cache: Some(summary::Cache { key, reason: Some(attempt.reason.clone()) }),
            units: attempt.split.as_ref().and_then(Split::count),
            ..self.row(step, &ran.judgement, &ran.raw, &attempt.more_args)
        };
        let mut report = self.masked(step, entry, ran.raw.clone());
        self.note_flaky(step, &mut report, &ran);
        self.end(step, report, Some(ran));
    }

    /// Reports a step that really ran. Its witness is whole once the next scan has confirmed it.
    fn end(&mut self, step: StepId, report: CheckReport, ran: Option<Ran>) {
        if self.retries_locally(step, &report) || self.retries_alone(step, &report) {
            return;
        }
        let attempt = self.attempts.remove(&step).expect("a running step has one");
        // A built-in repairs nothing, and under `watch` a failure lasts until the next edit.
        let is_a_command = self.plan.check(step).command().is_some();
        let is_final = !report.entry.ok && is_a_command && !self.results.authors.is_watched;
        self.scheduler.finish(step, report.entry.ok, is_final);
        self.unconfirmed.push(Unconfirmed { step, attempt, ran, ended_at: self.scheduler.now() });
        self.report(step, report);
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

    pub fn save_output(
        &self,
        step: usize,
        stdout: &[u8],
        stderr: &[u8],
    ) -> Result<RawFiles, Error> {
        let dir = self.dir_of(step);
        let save = || {
            let (stdout, stderr) =
                (output_capture::spool(&dir, stdout)?, output_capture::spool(&dir, stderr)?);
            output_capture::save(self.plan.check(step), &dir, stdout, stderr)
        };
        save().map_err(Error::io("write a check's output in", &dir))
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
