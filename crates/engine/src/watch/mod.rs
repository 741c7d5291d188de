//! `watch`: rounds of checks, each of which reruns what an edit reaches.
//!
//! Checks start on a guess: that only the files which events name have changed. A verdict never
//! rests on it. Each pass validates its witnesses as a run does, and the repo is then opened
//! afresh. The round goes on until neither finds anything that the pass did not go by.

mod hints;
mod pass;
mod view;

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant, SystemTime};

use checkride_exec::{End, Pool, Signal};
use checkride_graph::ChangeList;
use checkride_model::summary::Summary;
use checkride_model::{CheckReport, Event, RelPath};
use checkride_tree::Change;

use crate::out::{OutDir, SUMMARY};
use crate::run::{self, Ended, REPLANS};
use crate::scheduler::{Effect, Write};
use crate::{Error, Events, Outcome, Request};
use hints::Hints;
use pass::Pass;
use view::View;

/// The longest that a signal waits to be noticed.
const TICK: Duration = Duration::from_millis(50);
/// At rest, reloads find what no event told of: the least time between two, and how many times
/// its own length each waits.
const WITH_EVENTS: (Duration, u32) = (Duration::from_secs(2), 50);
const POLLING: (Duration, u32) = (Duration::from_millis(250), 5);
/// A file that changes in this many passes in a row is given up on, and later if someone is
/// likely to work in it.
const RESTLESS: usize = 3;
const RESTLESS_IF_WORKED_IN: usize = 12;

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
    /// The paths that changed while no check ran.
    worked_in: HashSet<RelPath>,
    /// The files that a build has written, and that were put back.
    built: HashSet<RelPath>,
    /// Whether the last pass put one back.
    has_put_back: bool,
    /// It runs no job. Signals must be heard between passes too.
    signals: Pool,
    /// `None` while the repo cannot be opened.
    view: Option<View>,
    /// The notes and warnings of the last reload, which the next does not repeat.
    told: HashSet<String>,
    error: Option<String>,
    reload_cost: Duration,
    next_reload: Instant,
    /// When our summary was written. Any other time means that another run came between.
    summary_time: Option<SystemTime>,
}

/// What begins a round.
struct Cause {
    changes: Vec<Change>,
    /// Whether only events say that nothing else has changed.
    is_a_guess: bool,
}

type Passed = (Vec<RelPath>, Option<Vec<Write>>);

/// Watches until a signal comes.
pub fn watch(request: &Request, notices: Notices) -> Result<Signal, Error> {
    let request = Request { delta: true, ..request.settled()? };
    let root = &request.cwd;
    let mut session = Session {
        hints: Hints::new(root),
        worked_in: HashSet::new(),
        built: HashSet::new(),
        has_put_back: false,
        signals: Pool::new(request.interrupts).map_err(Error::io("start checks in", root))?,
        view: None,
        told: HashSet::new(),
        error: None,
        reload_cost: Duration::ZERO,
        next_reload: Instant::now(),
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
        let batch = self.hints.next(TICK.min(self.next_reload - Instant::now()));
        let is_due = batch.is_vague || Instant::now() >= self.next_reload;
        if !is_due && batch.paths.is_empty() {
            return Ok(None);
        }
        let Some(view) = &mut self.view else {
            self.reload()?;
            return Ok(Some(Cause { changes: Vec::new(), is_a_guess: false }));
        };
        let mark = view.results.log.mark();
        if !batch.is_vague {
            view.rescan_paths(batch.paths.iter())?;
            let changes = view.changes_since(mark);
            if changes.is_empty() && !is_due {
                return Ok(None);
            } else if !changes.is_empty() && view.may_start_early(&changes, &self.request) {
                return Ok(Some(Cause { changes, is_a_guess: true }));
            }
        }
        let has_moved = self.reload()?;
        let changes = self.view().changes_since(mark);
        Ok((has_moved || !changes.is_empty()).then_some(Cause { changes, is_a_guess: false }))
    }

    /// Makes passes until one has a verdict on the tree as it is.
    fn round(&mut self, Cause { changes, mut is_a_guess }: Cause) -> Result<(), Error> {
        let path = self.request.out_dir();
        let (mut out, waited) = OutDir::lock(&path, &mut |it| (self.notices)(Notice::Run(it)))?;
        let is_ours =
            self.summary_time.take().is_none_or(|time| Some(time) == self.summary_written());
        if waited || !is_ours {
            self.reload()?;
            self.view().drop_results(|_, _| true);
            is_a_guess = false;
        }
        self.view().begin_round(&changes);
        let mut paths = Vec::from_iter(changes.into_iter().map(|change| change.path));
        self.worked_in.extend(paths.iter().cloned());
        // In how many passes in a row each file that git shows was edited.
        let mut streaks = HashMap::<RelPath, usize>::new();
        let mut unexplained = 0;
        loop {
            (self.notices)(Notice::Changed(&paths));
            let started = Instant::now();
            let is_restless = |it: &(&RelPath, &usize)| it.1 + 1 >= self.patience(it.0);
            let restless =
                Vec::from_iter(streaks.iter().filter(is_restless).map(|it| it.0.clone()));
            let Some((stopped_for, broken_by)) = self.pass(is_a_guess, &restless, &mut out)? else {
                return Ok(());
            };
            is_a_guess = false;
            let view = self.view.as_mut().expect("a pass leaves one");
            if broken_by.as_ref().is_some_and(Vec::is_empty) {
                view.results.clear_log(&self.request, &view.workspace);
            }
            let (mark, broken_by) = (view.results.log.mark(), broken_by.unwrap_or_default());
            let has_moved = self.reload()?;
            let later = self.view().changes_since(mark).into_iter().map(|change| change.path);
            let mut edits = Vec::from_iter(later.chain(stopped_for));
            if edits.is_empty() && broken_by.is_empty() && !has_moved {
                return self.conclude(&mut out, started);
            }
            paths = Vec::from_iter(broken_by.iter().filter_map(Write::path).chain(&edits).cloned());
            paths.sort();
            paths.dedup();
            let is_edit = |write: &&Write| write.effect == Effect::Edit;
            edits.extend(broken_by.iter().filter(is_edit).filter_map(Write::path).cloned());
            let extend = |path: RelPath| (path.clone(), streaks.get(&path).unwrap_or(&0) + 1);
            streaks = edits.into_iter().map(extend).collect();
            // A new name in each pass makes no streak.
            let is_new = |path: &RelPath| !self.worked_in.contains(path) && streaks[path] == 1;
            unexplained = if streaks.keys().all(is_new) { unexplained + 1 } else { 0 };
            let is_given_up = |path: &&RelPath| streaks[*path] >= self.patience(path);
            let cause = match (streaks.keys().find(is_given_up), paths.first()) {
                (Some(path), _) => path.to_string(),
                (None, Some(path)) if unexplained >= RESTLESS_IF_WORKED_IN => path.to_string(),
                (None, None) if unexplained > REPLANS => {
                    "a check, a tool or git's state".to_owned()
                }
                _ => continue,
            };
            let cause = format!(
                "{cause} changes whenever the checks run. If a check writes it, have git ignore \
                 it, or name it in that check's outputs"
            );
            (self.notices)(Notice::NoVerdict(&cause));
            return Ok(());
        }
    }

    fn patience(&self, path: &RelPath) -> usize {
        let is_tracked = |view: &View| view.snapshot().checkout().tracks_any_of(path);
        match self.worked_in.contains(path) || self.view.as_ref().is_some_and(is_tracked) {
            true => RESTLESS_IF_WORKED_IN,
            false => RESTLESS,
        }
    }

    /// Gives the edits that cut it short, and what broke a witness. `None` after a signal.
    fn pass(
        &mut self,
        is_a_guess: bool,
        restless: &[RelPath],
        out: &mut OutDir,
    ) -> Result<Option<Passed>, Error> {
        let poll_every = self.rest();
        let view = self.view.as_mut().expect("a pass follows a reload");
        // The results are of a tree that only the build brings about again.
        view.drop_results(|_, _| self.has_put_back);
        view.begin_pass(!is_a_guess);
        let may_stop_for = |path: &RelPath| {
            !restless.contains(path)
                && !self.built.contains(path)
                && (self.built.is_empty() || self.worked_in.contains(path))
        };
        let mut pass = Pass {
            hints: &mut self.hints,
            signals: &self.signals,
            may_stop_for: &may_stop_for,
            before: view.snapshot().clone(),
            now: view.snapshot().clone(),
            poll_every,
            polled_at: Instant::now(),
            edits: Vec::new(),
        };
        let cancelled = End::Cancelled.failure();
        let events: Events = &mut |event| match event {
            Event::Finished(CheckReport { entry, .. }) if entry.reason == cancelled => {
                (self.notices)(Notice::Cancelled(&entry.name));
            }
            _ => (self.notices)(Notice::Run(event)),
        };
        let View { workspace, results } = view;
        let Ended { pool, broken_by } =
            run::check(&self.request, workspace, out, results, Some(&mut pass), events)?;
        let (plan, edits) = (view.workspace.graph.plan.clone(), pass.edits);
        let mut list = ChangeList::of(&edits);
        view.drop_results(|step, _| list.reaches_any(plan.steps[step].scope.reads()));
        let stopped_for = Vec::from_iter(edits.into_iter().map(|edit| edit.path));
        let put_back = std::mem::take(&mut view.results.log.put_back);
        // So that the reload does not take these for later ones.
        view.rescan_paths(stopped_for.iter().chain(&put_back))?;
        self.has_put_back = !put_back.is_empty();
        self.built.extend(put_back);
        let signal = pool.and_then(|pool| pool.signal()).or(self.signals.signal());
        Ok(signal.is_none().then_some((stopped_for, broken_by)))
    }

    /// The baseline is left alone: a finding that goes with one edit may be back with the next.
    fn conclude(&mut self, out: &mut OutDir, started: Instant) -> Result<(), Error> {
        let View { workspace, results } = self.view.as_mut().expect("a verdict follows a reload");
        let delta = run::delta(workspace, &results.reports, &self.request);
        workspace.cache.flush();
        let (plan, reports) = (&workspace.graph.plan, results.reports.clone());
        let summary = run::summarise(&self.request, plan, out, reports, None, started)?;
        let (git, unchecked) = (workspace.git.get().clone(), workspace.unchecked.clone());
        let summary = Summary { git, delta, unchecked, ..summary };
        out.write_summary(&summary)?;
        self.summary_time = self.summary_written();
        let exit_code = crate::outcome::exit_code(&summary, self.request.strict);
        let outcome = Outcome { summary, out: out.path.clone(), exit_code, signal: None };
        (self.notices)(Notice::Verdict(&outcome));
        Ok(())
    }

    fn view(&mut self) -> &mut View {
        self.view.as_mut().expect("a reload leaves one")
    }

    /// Opens the repo afresh, and watches its directories. Says whether the checks, or what they
    /// depend on besides the repo's files, have changed.
    fn reload(&mut self) -> Result<bool, Error> {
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
        let opened = match self.view.take() {
            Some(view) => view.reload(&self.request, events),
            None => View::open(&self.request, events).map(|view| (view, true)),
        };
        self.reload_cost = started.elapsed();
        self.told = told;
        let (view, has_moved) = opened?;
        self.error = None;
        let has_new_dirs = self.hints.follow(&view.snapshot().own_dirs());
        if let Some(warning) = self.hints.take_refusal() {
            (self.notices)(Notice::Run(Event::Warning(&warning)));
        }
        self.next_reload = Instant::now() + if has_new_dirs { Duration::ZERO } else { self.rest() };
        self.view = Some(view);
        Ok(has_moved)
    }

    /// Starts over after an error, and says whether it differs from the last one.
    fn is_news(&mut self, error: &Error) -> bool {
        self.view.take().into_iter().for_each(|view| view.close(&mut |_| {}));
        self.next_reload = Instant::now() + self.rest();
        // An earlier round's green must not stand for a repo that has no verdict.
        if self.summary_time.take().is_some_and(|time| Some(time) == self.summary_written()) {
            let _ = std::fs::remove_file(self.request.out_dir().join(SUMMARY));
        }
        self.error.replace(error.to_string()) != self.error
    }

    fn rest(&self) -> Duration {
        let (least, share) = if self.hints.is_polling() { POLLING } else { WITH_EVENTS };
        least.max(self.reload_cost * share)
    }

    fn summary_written(&self) -> Option<SystemTime> {
        self.request.out_dir().join(SUMMARY).metadata().ok()?.modified().ok()
    }
}
