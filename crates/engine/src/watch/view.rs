//! The repo as `watch` last saw it, with the results that it holds.

use std::mem;

use checkride_graph::{ChangeList, Graph};
use checkride_model::RelPath;
use checkride_model::summary;
use checkride_store::Access;
use checkride_tree::{Change, ChangeKind, Region, Snapshot};
use checkride_witness::Broken;

use crate::run::Results;
use crate::threads::discard;
use crate::workspace::Workspace;
use crate::write_log::Mark;
use crate::{Error, Events, Request};

pub(super) struct View {
    pub workspace: Workspace,
    pub results: Results,
}

impl View {
    pub fn open(request: &Request, events: Events) -> Result<Self, Error> {
        let workspace = Workspace::open(request, Access::ReadWrite, events)?;
        let mut results = Results::new(request, &workspace);
        results.authors.is_watched = true;
        results.authors.is_unattended = false;
        Ok(Self { workspace, results })
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.workspace.world.snapshot
    }

    pub fn close(mut self, events: Events) {
        self.workspace.cache.close(&self.workspace.world.snapshot, events);
    }

    /// Opens the repo as a run would, trusting no event, and logs what has changed. Says whether
    /// the checks or their non-file inputs have too.
    pub fn reload(self, request: &Request, events: Events) -> Result<(Self, bool), Error> {
        let Self { workspace: mut old, mut results } = self;
        old.cache.close(&old.world.snapshot, events);
        let mut view = Self::open(request, events)?;
        results.log.record(&old.world.snapshot, view.snapshot());
        let Self { workspace, results: fresh } = &mut view;
        if !workspace.runs_the_same(&old) || !is_same(&old.graph, &workspace.graph) {
            (fresh.log, fresh.authors) = (results.log, results.authors);
            return Ok((view, true));
        }
        // It has the digests, keys and findings so far.
        discard(mem::replace(&mut workspace.graph, old.graph));
        let Workspace { graph, world, cache, .. } = workspace;
        cache.recall(graph, &world.snapshot);
        cache.observer.inherit(&mut old.cache.observer);
        let steps = Vec::from_iter(0..graph.plan.steps.len());
        let mut moved = results.with_other_non_file_inputs(&steps, graph, world);
        let is_unscanned = |it: &Broken| it.in_repo.is_none() && it.unsettles;
        let mut has_moved =
            |step: &usize| results.broken_facts(*step, workspace).iter().any(is_unscanned);
        moved.extend(steps.iter().filter(|step| has_moved(step)));
        *fresh = results;
        view.drop_results(|step, _| moved.contains(&step));
        Ok((view, !moved.is_empty()))
    }

    /// Scans `paths` alone.
    pub fn rescan_paths<'a>(
        &mut self,
        paths: impl Iterator<Item = &'a RelPath>,
    ) -> Result<(), Error> {
        let now = refreshed(self.snapshot(), paths)?;
        self.results.log.record(&self.workspace.world.snapshot, &now);
        self.workspace.world.snapshot = now;
        Ok(())
    }

    /// The writes since `mark` that could matter to a check.
    pub fn changes_since(&self, mark: Mark) -> Vec<Change> {
        let changes = self.results.log.since(mark).iter();
        changes.filter(|change| matters(change, &self.workspace.graph)).cloned().collect()
    }

    /// Whether the checks can start on the plan as it is. That is a guess, which the reload after
    /// them tests.
    pub fn may_start_early(&self, changes: &[Change], request: &Request) -> bool {
        let gate_files = &self.workspace.graph.settings.gate_files;
        let is_plain =
            |it: &Change| it.kind == ChangeKind::Edited && !gate_files.contains(&it.path);
        // Under `--static-only`, a stale plan could run a config that has just become code.
        !request.changed && !request.static_only && changes.iter().all(is_plain)
    }

    /// Lets go of each result with no key, since its inputs are unknown, and of each failure that
    /// `changes` reach, so that saving a file retries it.
    pub fn begin_round(&mut self, changes: &[Change]) {
        let (plan, mut list) = (self.workspace.graph.plan.clone(), ChangeList::of(changes));
        self.drop_results(|step, results| {
            results.witnesses[step].as_ref().is_some_and(|it| it.non_file_inputs.is_none())
                || results.reports[step].as_ref().is_some_and(|report| !report.entry.ok)
                    && list.reaches_any(plan.steps[step].scope.reads())
        });
        let authors = &mut self.results.authors;
        changes.iter().for_each(|change| authors.disown(&change.path));
        authors.forget_streaks();
    }

    /// Has the next pass report what it holds as replays, and run again what came to no verdict.
    pub fn begin_pass(&mut self, is_all_scanned: bool) {
        self.drop_results(|step, results| {
            results.reports[step].as_ref().is_some_and(|it| it.entry.exit_code == Some(-1))
        });
        let Results { reports, carried, log, .. } = &mut self.results;
        log.restart_clock(is_all_scanned);
        for (step, report) in reports.iter_mut().enumerate() {
            let Some(report) = report else { continue };
            carried.insert(step);
            if let Some(summary::Cache { key: Some(_), reason }) = &mut report.entry.cache {
                (*reason, report.entry.cached, report.entry.duration_ms) = (None, true, 0);
            }
        }
    }

    pub fn drop_results(&mut self, mut is_dropped: impl FnMut(usize, &Results) -> bool) {
        for step in 0..self.results.reports.len() {
            if is_dropped(step, &self.results) {
                (self.results.reports[step], self.results.witnesses[step]) = (None, None);
            }
        }
    }
}

pub(super) fn matters(change: &Change, graph: &Graph) -> bool {
    let is_named = || graph.plan.named.iter().any(|part| part.region.is_reached_by(change));
    change.kind != ChangeKind::Scratch && (change.hidden_from.is_none() || is_named())
}

pub(super) fn refreshed<'a>(
    snapshot: &Snapshot,
    paths: impl Iterator<Item = &'a RelPath>,
) -> Result<Snapshot, Error> {
    let regions: Vec<_> = paths.cloned().map(Region::all).collect();
    if regions.is_empty() {
        return Ok(snapshot.clone());
    }
    snapshot.refresh(&Vec::from_iter(&regions)).map_err(Error::io("read", snapshot.root()))
}

fn is_same(one: &Graph, other: &Graph) -> bool {
    let (a, b) = (&one.settings, &other.settings);
    let narrows_alike = |step| one.narrowing_args(step) == other.narrowing_args(step);
    (&a.gate_files, &a.seal, &a.ignore_env, &a.exclude)
        == (&b.gate_files, &b.seal, &b.ignore_env, &b.exclude)
        && one.plan.project == other.plan.project
        && (0..one.plan.steps.len()).all(narrows_alike)
}
