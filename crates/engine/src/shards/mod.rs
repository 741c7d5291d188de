//! `--shard`: one machine's part of a run, and the record from which `merge` makes the whole.

mod merge;
mod times;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use checkride_graph::{Graph, Split};
use checkride_model::drawing::Drawing;
use checkride_model::summary::{Git, Summary};
use checkride_model::{Action, CheckReport, Digest, Event, Finding, Hasher, Masking, RelPath};
use checkride_tree::{Region, Snapshot};
use serde::{Deserialize, Serialize};

use crate::shard::{RECORD, Shard};
use crate::{Error, Events, Request, disk};
pub use merge::merge;
use times::Times;

/// This run's part of the plan.
pub(crate) struct Part {
    shard: Shard,
    split: Split,
    /// Both are taken before any check runs.
    tree: Digest,
    plan: Digest,
    /// Of the record that the split went by.
    times: Digest,
}

/// What a run is divided by.
pub(crate) struct Planned<'a> {
    pub graph: &'a Graph,
    pub snapshot: &'a Snapshot,
    pub git: Option<&'a Git>,
    pub is_selected: &'a dyn Fn(usize) -> bool,
    pub selected_by_store: &'a BTreeSet<usize>,
}

#[derive(Serialize, Deserialize)]
struct Record {
    build: String,
    shard: Shard,
    tree: String,
    plan: String,
    times: String,
    strict: bool,
    digest: bool,
    /// Whether other flags than `--shard` narrowed the run.
    partial: bool,
    interrupted: bool,
    drawing: Drawing,
    summary: Summary,
    /// For the summary's first checks, which are the plan's steps.
    steps: Vec<Step>,
}

#[derive(Default, Serialize, Deserialize)]
struct Step {
    is_own: bool,
    /// From the output directory.
    stdout: Option<PathBuf>,
    stderr: Option<PathBuf>,
    reports: Vec<PathBuf>,
    findings: Vec<Finding>,
    test_texts: BTreeMap<usize, String>,
    masking: Option<Masking>,
}

impl Part {
    pub fn of(
        shard: Shard,
        Planned { graph, snapshot, git, is_selected, selected_by_store }: Planned,
        request: &Request,
        events: Events,
    ) -> Result<Self, Error> {
        // Each shard has a store of its own, so what that selects must not move the split.
        let is_by_store = |step: &usize| selected_by_store.contains(step);
        let is_work = |step: usize| {
            !matches!(graph.plan.check(step).action, Action::Skip(_))
                && is_selected(step)
                && !is_by_store(&step)
        };
        let times = request.times.as_deref().map(Times::read).transpose()?.unwrap_or_default();
        if let Some(file) = request.times.as_ref().filter(|_| times.is_empty()) {
            let file = file.display();
            events(Event::Note(&format!("{file} has no times yet, so each check counts the same")));
        }
        let weight = times.weights();
        let cost = |step| if is_work(step) { weight(&graph.plan.check(step).name) } else { 0 };
        let more = Vec::from_iter(selected_by_store.iter().copied());
        let split = graph.plan.split(shard.index - 1, shard.count, &cost, more);
        let mut plan = Hasher::new("plan");
        let base = git.and_then(|git| git.base.as_ref()).map(|base| &base.sha);
        plan.field(format!("{:?}", (base, request.narrowing_flag_but_shard())));
        for (step, owner) in split.owner.iter().enumerate() {
            let check = graph.plan.check(step);
            let argv = check.command().map(|it| (&it.argv, &it.changed_args));
            let out = request.out_dir().display().to_string();
            let argv = format!("{argv:?}").replace(&out, ".check");
            plan.field(format!(
                "{:?}",
                (&check.name, &check.adapter, &check.tuning, owner, is_work(step))
            ));
            plan.field_without(argv.as_bytes(), &request.cwd);
        }
        for (check, reason) in &graph.plan.left_out {
            plan.field(&graph.plan.project.checks[*check].name).field(reason);
        }
        let tree = tree(snapshot, &request.out_dir()).map_err(|cause| {
            Error::Usage(format!("--shard cannot tell which tree this is: {cause}"))
        })?;
        Ok(Self { shard, split, tree, plan: plan.finish(), times: times.digest() })
    }

    /// Why this shard leaves `step` out, if it does.
    pub fn leaves_out(&self, step: usize) -> Option<String> {
        let owner = Shard { index: self.split.owner[step] + 1, ..self.shard };
        (!self.split.is_held[step]).then(|| format!("in shard {owner}"))
    }

    /// `reports` has a place for each step.
    pub fn write_record(
        &self,
        request: &Request,
        reports: Vec<Option<CheckReport>>,
        drawing: Drawing,
        summary: &Summary,
        interrupted: bool,
    ) -> Result<(), Error> {
        let dir = request.out_dir();
        let name = |file: PathBuf| file.strip_prefix(&dir).map(Path::to_owned).unwrap_or(file);
        let step = |(report, owner): (Option<CheckReport>, &usize)| {
            let CheckReport { raw, findings, test_texts, masking, .. } = report?;
            Some(Step {
                is_own: owner + 1 == self.shard.index,
                stdout: raw.stdout.map(name),
                stderr: raw.stderr.map(name),
                reports: raw.reports.into_iter().map(name).collect(),
                findings,
                test_texts,
                masking,
            })
        };
        let record = Record {
            build: request.build.clone(),
            shard: self.shard,
            tree: self.tree.to_string(),
            plan: self.plan.to_string(),
            times: self.times.to_string(),
            strict: request.strict,
            digest: request.digest.is_some(),
            partial: request.narrowing_flag_but_shard().is_some(),
            interrupted,
            drawing,
            summary: summary.clone(),
            steps: reports.into_iter().zip(&self.split.owner).filter_map(step).collect(),
        };
        let file = dir.join(RECORD);
        let write = |copy: &mut std::fs::File| copy.write_all(&serde_json::to_vec(&record)?);
        disk::replace(&file, write).map_err(Error::io("write", &file))
    }
}

/// HEAD, and each file that differs from it. What git ignores differs from machine to machine.
pub(crate) fn tree(snapshot: &Snapshot, out: &Path) -> Result<Digest, String> {
    let head = snapshot.checkout().commit("HEAD").ok().flatten();
    let mut beside = Vec::new();
    let mut paths: Vec<_> = match &head {
        Some(head) => {
            let changes = snapshot.changes_since(head).map_err(|error| error.to_string())?;
            beside = changes.outside;
            changes.inside.into_iter().map(|change| change.path).collect()
        }
        None => {
            let files = snapshot.files(&Region::all(RelPath::root()), &|_, _| true);
            files.into_iter().filter(|it| !it.in_install).map(|it| it.path).collect()
        }
    };
    // Shards that take turns in one checkout find each other's output there.
    let outs: Vec<_> = paths.iter().filter(|it| it.name() == RECORD.as_bytes()).cloned().collect();
    let outs: Vec<_> = outs.iter().filter_map(RelPath::parent).filter(|it| !it.is_root()).collect();
    paths.retain(|path| {
        !outs.iter().any(|out| path.is_in(out)) && snapshot.hidden_from(path).is_none()
            || snapshot.checkout().tracks_any_of(path)
    });
    paths.sort();
    paths.dedup();
    let mut hasher = Hasher::new("tree");
    hasher.field(head.unwrap_or_default());
    for path in paths {
        let region = Region::all(path.clone()).named();
        let content = snapshot.digest(&region).map_err(|it| it.to_string())?;
        hasher.field(path.as_bytes()).field(content.0);
    }
    beside.retain(|path| !path.ancestors().any(|dir| dir == out || dir.join(RECORD).is_file()));
    beside.sort();
    for path in beside {
        let shared = snapshot.root().ancestors().find_map(|dir| path.strip_prefix(dir).ok());
        hasher.field(shared.unwrap_or(&path).as_os_str().as_encoded_bytes());
        hasher.field(format!("{:?}", path.read_link().ok()));
        if path.is_file() {
            hasher.field(std::fs::read(&path).map_err(|it| format!("{}: {it}", path.display()))?);
        }
    }
    Ok(hasher.finish())
}
