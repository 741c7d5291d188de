//! The repo as `watch` last saw it, with the results that still stand.

use std::collections::HashMap;
use std::mem;

use checkride_graph::{ChangeList, Graph, Key};
use checkride_model::summary::{self, Entry};
use checkride_model::{Action, Check, CheckReport, Digest, RelPath};
use checkride_store::Access;
use checkride_tree::{Change, ChangeKind, Region, Snapshot};

use crate::baseline::Stored;
use crate::cache::Lookup;
use crate::threads::discard;
use crate::workspace::Workspace;
use crate::{Error, Events, Request};

/// salsa frees no input, and every result is one. So a database serves this many surveys.
const DATABASE_LIFE: usize = 50;

pub(super) struct View {
    pub workspace: Workspace,
    /// By step, the result that a run would replay, or that failed on these same inputs.
    pub held: Vec<Option<CheckReport>>,
    keys: Vec<Option<Key>>,
    /// By step, whether `--changed` selects it.
    selected: Vec<bool>,
    baseline: Stored,
    database_age: usize,
}

/// What opening the repo afresh showed.
pub(super) struct Survey {
    /// Whether the checks, or what they depend on besides the repo's files, have changed.
    pub has_moved: bool,
    /// The results that do not stand.
    pub fallen: Vec<Fallen>,
    /// The graph that the results were of, if another has taken its place.
    pub retired: Option<Graph>,
}

pub(super) struct Fallen {
    pub was_replayed: bool,
    pub has_same_key: bool,
}

impl View {
    pub fn open(request: &Request, events: Events) -> Result<Self, Error> {
        let mut view = Self::unkeyed(request, events)?;
        view.take_keys(events);
        Ok(view)
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.workspace.world.snapshot
    }

    pub fn close(self, events: Events) {
        self.workspace.cache.close(&self.workspace.world.snapshot, events);
    }

    /// Opens the repo as a run would, trusting no event, and holds those of `results` that stand.
    pub fn renew(
        self,
        results: &[Option<CheckReport>],
        request: &Request,
        events: Events,
    ) -> Result<(Self, Survey), Error> {
        let Workspace { graph: old, world, cache, .. } = self.workspace;
        cache.close(&world.snapshot, events);
        let mut view = Self::unkeyed(request, events)?;
        let old_plan = old.plan.clone();
        let is_same_plan = is_same(&old, &view.workspace.graph) && self.selected == view.selected;
        // `--changed` narrows the commands in the graph that it is opened with.
        let retired = if is_same_plan && !request.changed && self.database_age < DATABASE_LIFE {
            let Workspace { graph, world, cache, .. } = &mut view.workspace;
            discard(mem::replace(graph, old));
            cache.recall_outputs(graph, &world.snapshot);
            view.database_age = self.database_age + 1;
            None
        } else {
            Some(old)
        };
        view.take_keys(events);

        let around = |key: &Option<Key>| key.map(|key| key.surroundings);
        let is_same_baseline = self.baseline == view.baseline;
        let has_moved = !is_same_plan
            || !is_same_baseline
            || !self.keys.iter().map(around).eq(view.keys.iter().map(around));
        let results = results.iter().enumerate().filter(|_| is_same_baseline);
        let results = results.filter_map(|(step, it)| Some((old_plan.check(step), it.as_ref()?)));
        let fallen = view.hold(results.filter(|(_, report)| !report.entry.skipped));
        Ok((view, Survey { has_moved, fallen, retired }))
    }

    /// Looks again at `paths` alone.
    pub fn glance<'a>(&mut self, paths: impl Iterator<Item = &'a RelPath>) -> Result<(), Error> {
        self.workspace.world.snapshot = refreshed(self.snapshot(), paths)?;
        Ok(())
    }

    /// Lets go of the results that `changes` reach, if the checks can start on the plan as it is.
    /// Returns whether they can. It is a guess, which the survey after them tests.
    pub fn start_early(&mut self, changes: &[Change], request: &Request) -> Result<bool, Error> {
        let graph = &self.workspace.graph;
        let is_plain_edit = |change: &Change| {
            change.kind == ChangeKind::Edited && !graph.settings.gate_files.contains(&change.path)
        };
        // Under `--static-only`, a stale plan could run a config that has just become code.
        if request.changed || request.static_only || !changes.iter().all(is_plain_edit) {
            return Ok(false);
        }
        let (mut outputs, mut changes) = (Vec::new(), ChangeList::of(changes));
        for (step, held) in self.held.iter_mut().enumerate() {
            let (check, scope) = (graph.plan.check(step), graph.scope(step));
            let own = check.inputs.writes_ignored.then(|| Region::all(check.root.clone()));
            let is_reached = |own: &Region| changes.all().iter().any(|it| own.is_reached_by(it));
            if held.is_none() || own.iter().any(is_reached) || changes.reaches_any(scope.parts()) {
                *held = None;
                outputs.extend(scope.outputs.iter().map(|it| it.region.base().clone()));
                outputs.extend(own.iter().map(|region| region.base().clone()));
            }
        }
        // A replay puts outputs back, so it must not go by an old sight of them.
        self.glance(outputs.iter())?;
        Ok(true)
    }

    fn unkeyed(request: &Request, events: Events) -> Result<Self, Error> {
        let baseline = Stored::in_repo(&request.cwd);
        let workspace = Workspace::open(request, Access::ReadWrite, events)?;
        let steps = workspace.graph.plan.steps.len();
        let selected = (0..steps).map(|step| workspace.is_selected(step)).collect();
        let (held, keys) = (vec![None; steps], vec![None; steps]);
        Ok(Self { workspace, held, keys, selected, baseline, database_age: 0 })
    }

    fn take_keys(&mut self, events: Events) {
        let Workspace { graph, world, cache, .. } = &mut self.workspace;
        let runs = |step: &usize| {
            let action = &graph.plan.check(*step).action;
            self.selected[*step] && matches!(action, Action::Spawn(_) | Action::Builtin(_))
        };
        let steps: Vec<_> = (0..self.keys.len()).filter(runs).collect();
        for (step, key) in cache.keys(&steps, graph, world, events) {
            self.keys[step] = key.ok();
        }
    }

    fn hold<'a>(
        &mut self,
        results: impl Iterator<Item = (&'a Check, &'a CheckReport)>,
    ) -> Vec<Fallen> {
        let Workspace { graph, world, cache, .. } = &mut self.workspace;
        let plan = graph.plan.clone();
        let steps: HashMap<_, _> =
            (0..self.keys.len()).map(|it| (&plan.check(it).name, it)).collect();
        let mut fallen = Vec::new();
        for (check, report) in results {
            let entry = &report.entry;
            let step = steps.get(&check.name).copied().filter(|step| plan.check(*step) == check);
            let had = entry.cache.as_ref().and_then(|cache| cache.key.as_deref());
            let is_same = |digest: Digest| Some(&*digest.to_string()) == had;
            let key = step.and_then(|step| self.keys[step]).filter(|key| is_same(key.digest));
            let stands = |(step, key): &(usize, Key)| {
                match cache.look_up(*step, &Ok(*key), graph, &world.snapshot) {
                    Lookup::Hit(hit) => !hit.restores() && entry.exit_code != Some(-1),
                    // The store keeps no failed test. Held, it can only keep the verdict red.
                    Lookup::Miss(_) => is_plain_failure(check, entry),
                }
            };
            match step.zip(key).filter(stands) {
                Some((step, _)) => self.held[step] = Some(as_replayed(report)),
                None => {
                    fallen.push(Fallen { was_replayed: entry.cached, has_same_key: key.is_some() })
                }
            }
        }
        fallen
    }

    /// Lets go of the failures that may have seen a file as it no longer is.
    pub fn release_failures(&mut self, writes: &[Change]) {
        let (graph, mut writes) = (&self.workspace.graph, ChangeList::of(writes));
        for (step, held) in self.held.iter_mut().enumerate() {
            let mut is_reached = || writes.reaches_any(graph.scope(step).reads.iter());
            held.take_if(|report| !report.entry.ok && is_reached());
        }
    }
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
    (&a.gate_files, &a.seal, &a.ignore_env, &a.exclude)
        == (&b.gate_files, &b.seal, &b.ignore_env, &b.exclude)
        && one.plan.project == other.plan.project
}

fn is_plain_failure(check: &Check, entry: &Entry) -> bool {
    !entry.ok && entry.exit_code != Some(-1) && check.command().is_some()
}

fn as_replayed(report: &CheckReport) -> CheckReport {
    let mut held = report.clone();
    (held.entry.cached, held.entry.duration_ms) = (true, 0);
    held.entry.cache = held.entry.cache.map(|cache| summary::Cache { reason: None, ..cache });
    held
}
