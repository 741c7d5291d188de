//! `watch`: rounds of checks, each of which reruns what an edit reaches.
//!
//! Checks start on a guess: that only the files which events name have changed. A verdict never
//! rests on it. After each pass the repo is opened as a run would open it, and the round goes on
//! until that survey agrees with what the pass went by.

mod authors;
mod hints;
mod pass;
mod view;

use std::collections::{HashMap, HashSet};
use std::mem;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use checkride_exec::{End, Pool, Signal};
use checkride_model::summary::Summary;
use checkride_model::{CheckReport, Event, RelPath};
use checkride_tree::Snapshot;

use crate::out::{DIGEST, INVENTORY, OutDir, SUMMARY};
use crate::request::real;
use crate::{Error, Events, Outcome, Request, run};
use authors::{Authors, Times};
use hints::Hints;
use pass::{Pass, Touches};
use view::{Survey, View};

/// The longest that a signal waits to be noticed.
const TICK: Duration = Duration::from_millis(50);
/// At rest, surveys find what no event told of: the least time between two, and how many times
/// its own length each waits.
const WITH_EVENTS: (Duration, u32) = (Duration::from_secs(2), 50);
const POLLING: (Duration, u32) = (Duration::from_millis(250), 5);
/// How many passes in a row may change what lies around the repo.
const MOVES: usize = 3;

#[derive(Clone, Copy, Debug)]
pub enum Notice<'a> {
    /// A pass begins, for these paths if any is known.
    Changed(&'a [RelPath]),
    Run(Event<'a>),
    /// The check was stopped, since its inputs changed.
    Cancelled(&'a str),
    Verdict(&'a Outcome),
    NoVerdict(&'a str),
    Waiting,
}

pub type Notices<'a> = &'a mut dyn FnMut(Notice<'_>);

struct Session<'a> {
    request: Request,
    notices: Notices<'a>,
    hints: Hints,
    authors: Authors,
    /// It runs no job. Signals must be heard between passes too.
    signals: Pool,
    /// `None` while the repo cannot be opened.
    view: Option<View>,
    /// The notes and warnings of the last survey, which the next does not repeat.
    told: HashSet<String>,
    error: Option<String>,
    survey_cost: Duration,
    next_survey: Instant,
    /// When our summary was written. Any other time means that another run came between.
    summary_time: Option<SystemTime>,
}

/// What begins a round.
struct Cause {
    paths: Vec<RelPath>,
    /// Whether only events say that nothing else has changed.
    is_a_guess: bool,
}

/// What a pass leaves.
struct Passed {
    /// By step.
    reports: Vec<Option<CheckReport>>,
    /// The edits that cut it short.
    stopped_for: Vec<RelPath>,
    touches: Touches,
    ended: HashMap<String, SystemTime>,
}

/// Watches until a signal comes. `ours` are the files that the caller writes as it goes.
pub fn watch(request: &Request, ours: &[PathBuf], notices: Notices) -> Result<Signal, Error> {
    let request = Request { delta: true, ..request.settled()? };
    let root = &request.cwd;
    let ours = ours.iter().map(|it| it.canonicalize().unwrap_or_else(|_| real(&root.join(it))));
    let verdicts = [SUMMARY, DIGEST, INVENTORY].map(|name| request.out_dir().join(name));
    let mut session = Session {
        hints: Hints::new(root),
        authors: Authors::new(root, ours.chain(verdicts)),
        signals: Pool::new(request.interrupts).map_err(Error::io("start checks in", root))?,
        view: None,
        told: HashSet::new(),
        error: None,
        survey_cost: Duration::ZERO,
        next_survey: Instant::now(),
        summary_time: None,
        request,
        notices,
    };
    session.hints.follow(&[RelPath::root()]);
    loop {
        if let Some(signal) = session.signals.signal() {
            session.view.into_iter().for_each(|view| view.close(&mut |_| {}));
            return Ok(signal);
        }
        match session.wait().and_then(|cause| cause.map(|it| session.round(it)).transpose()) {
            Ok(None) => continue,
            Ok(Some(())) => {}
            Err(error) if session.is_news(&error) => {
                (session.notices)(Notice::NoVerdict(&error.to_string()));
            }
            Err(_) => continue,
        }
        (session.notices)(Notice::Waiting);
    }
}

impl Session<'_> {
    /// Waits a moment for a reason to check again.
    fn wait(&mut self) -> Result<Option<Cause>, Error> {
        let batch = self.hints.next(TICK.min(self.next_survey - Instant::now()));
        let is_due = batch.is_vague || Instant::now() >= self.next_survey;
        if !is_due && batch.paths.is_empty() {
            return Ok(None);
        }
        let Some(view) = &mut self.view else {
            self.survey(&[])?;
            return Ok(Some(Cause { paths: Vec::new(), is_a_guess: false }));
        };
        let before = view.snapshot().clone();
        if !batch.is_vague {
            view.glance(batch.paths.iter())?;
            let changes = self.authors.changes(&before, view.snapshot(), &view.workspace.graph);
            if changes.is_empty() && !is_due {
                return Ok(None);
            }
            if !changes.is_empty() && view.start_early(&changes, &self.request)? {
                let paths = changes.into_iter().map(|change| change.path).collect();
                return Ok(Some(Cause { paths, is_a_guess: true }));
            }
        }
        let held = mem::take(&mut view.held);
        let survey = self.survey(&held)?;
        let view = self.view.as_mut().expect("a survey leaves one");
        let changes = self.authors.changes(&before, view.snapshot(), &view.workspace.graph);
        view.release_failures(&changes);
        let paths: Vec<_> = changes.into_iter().map(|change| change.path).collect();
        // A key that moved with no change to name did so for a file of ours.
        let has_fallen = survey.fallen.iter().any(|result| result.has_same_key);
        let differs = !paths.is_empty() || survey.has_moved || has_fallen;
        Ok(differs.then_some(Cause { paths, is_a_guess: false }))
    }

    /// Makes passes until one has a verdict on the tree as it is.
    fn round(&mut self, mut cause: Cause) -> Result<(), Error> {
        let snapshot = self.view.as_ref().expect("a round follows a survey").snapshot();
        cause.paths.iter().for_each(|path| self.authors.note_edit(path, snapshot));
        let path = self.request.out_dir();
        let (mut out, waited) = OutDir::lock(&path, &mut |it| (self.notices)(Notice::Run(it)))?;
        let is_ours =
            self.summary_time.take().is_none_or(|time| Some(time) == self.summary_written());
        if waited || !is_ours {
            self.survey(&[])?;
            cause.is_a_guess = false;
        }
        let mut moves = 0;
        loop {
            (self.notices)(Notice::Changed(&cause.paths));
            let (started, began) = (Instant::now(), SystemTime::now());
            let before = self.view.as_ref().expect("a round follows a survey").snapshot().clone();
            let Some(Passed { reports, stopped_for, touches, ended }) =
                self.pass(&cause, &before, &mut out)?
            else {
                return Ok(());
            };
            let survey = self.survey(&reports)?;
            let view = self.view.as_mut().expect("a survey leaves one");
            let (snapshots, graph) = ([&before, view.snapshot()], &view.workspace.graph);
            let mut changes = self.authors.changes(&before, view.snapshot(), graph);
            touches.remove_from(&mut changes, snapshots);
            let times = Times { began, ended };
            let blame = self.authors.after_pass(&changes, &stopped_for, snapshots, graph, &times);
            view.release_failures(&changes);
            if let Some(path) = blame.adopted.first() {
                let note = format!(
                    "{path} is written whenever the checks run, so such a write during a run now \
                     starts nothing. If a check makes it, name it in that check's outputs"
                );
                (self.notices)(Notice::Run(Event::Warning(&note)));
            }

            moves = if survey.has_moved && blame.edits.is_empty() { moves + 1 } else { 0 };
            let guessed_wrong = cause.is_a_guess && survey.fallen.iter().any(|it| it.was_replayed);
            if !blame.edits.is_empty() || guessed_wrong || (1..MOVES).contains(&moves) {
                cause = Cause { paths: blame.edits, is_a_guess: false };
                continue;
            }
            let doubt = match blame.restless.first() {
                Some(path) => Some(format!(
                    "{path} changes whenever the checks run. If a check writes it, have git \
                     ignore it, or name it in that check's outputs"
                )),
                None => survey.has_moved.then(|| {
                    "the checks, their tools or git's state change whenever they run".to_owned()
                }),
            };
            return self.conclude(reports, survey, doubt, &mut out, started);
        }
    }

    /// `None` after a signal.
    fn pass(
        &mut self,
        cause: &Cause,
        before: &Snapshot,
        out: &mut OutDir,
    ) -> Result<Option<Passed>, Error> {
        self.authors.before_pass(before);
        let poll_every = self.rest();
        let view = self.view.as_mut().expect("a pass follows a survey");
        let mut pass = Pass {
            held: mem::take(&mut view.held),
            is_awaited: cause.is_a_guess,
            hints: &mut self.hints,
            authors: &self.authors,
            signals: &self.signals,
            before,
            now: before.clone(),
            poll_every,
            polled_at: Instant::now(),
            edits: Vec::new(),
            touches: Touches::default(),
        };
        let cancelled = End::Cancelled.failure();
        let mut ended = HashMap::new();
        let events: Events = &mut |event| {
            if let Event::Finished(CheckReport { entry, .. }) = event {
                ended.insert(entry.name.clone(), SystemTime::now());
                if entry.reason == cancelled {
                    return (self.notices)(Notice::Cancelled(&entry.name));
                }
            }
            (self.notices)(Notice::Run(event));
        };
        let ran = run::check(&self.request, &mut view.workspace, out, Some(&mut pass), events);
        let (reports, pool) = ran?;
        let stopped_for = pass.edits.into_iter().map(|edit| edit.path).collect();
        let signal = pool.and_then(|pool| pool.signal()).or(self.signals.signal());
        let passed = Passed { reports, stopped_for, touches: pass.touches, ended };
        Ok(signal.is_none().then_some(passed))
    }

    /// The baseline is left alone: a finding that goes with one edit may be back with the next.
    fn conclude(
        &mut self,
        reports: Vec<Option<CheckReport>>,
        mut survey: Survey,
        doubt: Option<String>,
        out: &mut OutDir,
        started: Instant,
    ) -> Result<(), Error> {
        match doubt {
            Some(doubt) if reports.iter().flatten().all(|report| report.entry.ok) => {
                (self.notices)(Notice::NoVerdict(&format!("no check failed, but {doubt}")));
                return Ok(());
            }
            Some(doubt) => (self.notices)(Notice::Run(Event::Warning(&doubt))),
            None => {}
        }
        let workspace = &mut self.view.as_mut().expect("a verdict follows a survey").workspace;
        let current = survey.retired.take().map(|old| mem::replace(&mut workspace.graph, old));
        let delta = run::delta(workspace, &reports, &self.request);
        let plan = workspace.graph.plan.clone();
        if let Some(current) = current {
            workspace.graph = current;
        }
        workspace.cache.flush();
        let summary = run::summarise(&self.request, &plan, out, reports, None, started)?;
        let (git, unchecked) = (workspace.git.clone(), workspace.unchecked.clone());
        let summary = Summary { git, delta, unchecked, ..summary };
        out.write_summary(&summary)?;
        self.summary_time = self.summary_written();
        let exit_code = run::exit_code(&summary, self.request.strict);
        let outcome = Outcome { summary, out: out.path.clone(), exit_code, signal: None };
        (self.notices)(Notice::Verdict(&outcome));
        Ok(())
    }

    /// Opens the repo afresh, holds those of `results` that stand, and watches its directories.
    fn survey(&mut self, results: &[Option<CheckReport>]) -> Result<Survey, Error> {
        let started = Instant::now();
        let mut told = HashSet::new();
        let events: Events = &mut |event| {
            if let Event::Note(text) | Event::Warning(text) = event
                && told.insert(text.to_owned())
                && !self.told.contains(text)
            {
                (self.notices)(Notice::Run(event));
            }
        };
        let first = || Survey { has_moved: true, fallen: Vec::new(), retired: None };
        let opened = match self.view.take() {
            Some(view) => view.renew(results, &self.request, events),
            None => View::open(&self.request, events).map(|view| (view, first())),
        };
        self.survey_cost = started.elapsed();
        self.told = told;
        let (view, survey) = opened?;
        self.error = None;
        let has_new_dirs = self.hints.follow(&view.snapshot().own_dirs());
        if let Some(warning) = self.hints.take_refusal() {
            (self.notices)(Notice::Run(Event::Warning(&warning)));
        }
        self.next_survey = Instant::now() + if has_new_dirs { Duration::ZERO } else { self.rest() };
        self.view = Some(view);
        Ok(survey)
    }

    /// Starts over after an error, and says whether it differs from the last one.
    fn is_news(&mut self, error: &Error) -> bool {
        self.view.take().into_iter().for_each(|view| view.close(&mut |_| {}));
        self.next_survey = Instant::now() + self.rest();
        // An earlier round's green must not stand for a repo that has no verdict.
        if self.summary_time.take().is_some_and(|time| Some(time) == self.summary_written()) {
            let _ = std::fs::remove_file(self.request.out_dir().join(SUMMARY));
        }
        self.error.replace(error.to_string()) != self.error
    }

    fn rest(&self) -> Duration {
        let (least, share) = if self.hints.is_polling() { POLLING } else { WITH_EVENTS };
        least.max(self.survey_cost * share)
    }

    fn summary_written(&self) -> Option<SystemTime> {
        self.request.out_dir().join(SUMMARY).metadata().ok()?.modified().ok()
    }
}
