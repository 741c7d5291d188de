//! Each step's result with its witness. `watch` carries them from one pass to the next.

use std::collections::BTreeSet;
use std::path::PathBuf;

use checkride_graph::{Graph, World};
use checkride_model::{CheckReport, RelPath};
use checkride_witness::{Broken, Fact};
use rayon::prelude::*;

use crate::Request;
use crate::out::{DIGEST, INVENTORY, SUMMARY};
use crate::request::real;
use crate::scheduler::{Authors, StepId, Write};
use crate::witness::{Observed, Witness};
use crate::workspace::Workspace;
use crate::write_log::WriteLog;

const ROWS_PER_JOB: usize = 256;

pub(crate) struct Results {
    pub reports: Vec<Option<CheckReport>>,
    pub witnesses: Vec<Option<Witness>>,
    /// The steps whose result an earlier pass of `watch` gave, and this one has not yet reported.
    pub carried: BTreeSet<StepId>,
    pub log: WriteLog,
    pub authors: Authors,
}

impl Results {
    pub fn new(request: &Request, workspace: &Workspace) -> Self {
        let steps = &workspace.graph.plan.steps;
        let mut authors = Authors::default();
        authors.is_unattended = request.env.get("CI").is_some();
        Self {
            // Megabytes in a large plan, whose page faults the cores can share.
            reports: steps.par_iter().with_min_len(ROWS_PER_JOB).map(|_| None).collect(),
            witnesses: vec![None; steps.len()],
            carried: BTreeSet::new(),
            log: new_log(request, workspace),
            authors,
        }
    }

    /// Once every witness holds for the workspace's snapshot, the writes before it can go.
    pub fn clear_log(&mut self, request: &Request, workspace: &Workspace) {
        self.log = new_log(request, workspace);
        for witness in self.witnesses.iter_mut().flatten() {
            witness.files = witness.files.and(Some(0));
            (witness.during, witness.have_moved) = Default::default();
        }
    }

    /// The writes since the result of `step` that bear on its witness.
    pub fn writes_after(&mut self, step: StepId, workspace: &mut Workspace) -> Vec<Write> {
        let broken = self.broken_facts(step, workspace);
        let Some(witness) = &self.witnesses[step] else { return Vec::new() };
        let (scope, snapshot) = (workspace.graph.whole_scope(step), &workspace.world.snapshot);
        witness.writes_after(scope, &broken, &mut self.log, snapshot)
    }

    /// The tracked files that the result of `step` rests on and that its scope may not hold. `None`
    /// if it was not traced.
    pub fn reads_of(&self, step: StepId, workspace: &mut Workspace) -> Option<Vec<Fact>> {
        let Observed { facts, is_scope_same, .. } =
            self.witnesses[step].as_ref()?.observed.as_deref()?;
        Some(workspace.cache.tracked_files(facts, *is_scope_same, &workspace.world))
    }

    pub fn broken_facts(&mut self, step: StepId, workspace: &mut Workspace) -> Vec<Broken> {
        let Workspace { graph, world, cache, .. } = workspace;
        let Some(Witness { observed: Some(observed), files: Some(mark), .. }) =
            &self.witnesses[step]
        else {
            return Vec::new();
        };
        let is_scope_same = observed.is_scope_same
            && self.log.reaching(graph.whole_scope(step).reads(), *mark).is_empty();
        cache.broken(&observed.facts, is_scope_same, usize::MAX, step, graph, world)
    }

    /// Those of `steps` whose tools, configs outside the repo or git state are not as they were.
    pub fn with_other_non_file_inputs(
        &self,
        steps: &[StepId],
        graph: &mut Graph,
        world: &mut World,
    ) -> BTreeSet<StepId> {
        let before = |step: StepId| self.witnesses[step].as_ref()?.non_file_inputs;
        let keyed = Vec::from_iter(steps.iter().copied().filter(|step| before(*step).is_some()));
        let now = keyed.iter().zip(graph.non_file_inputs(&keyed, world));
        now.filter(|(step, now)| *now != before(**step)).map(|(step, _)| *step).collect()
    }
}

fn new_log(request: &Request, workspace: &Workspace) -> WriteLog {
    let root = &request.cwd;
    let resolved = |file: &PathBuf| file.canonicalize().unwrap_or_else(|_| real(&root.join(file)));
    let verdicts = [SUMMARY, DIGEST, INVENTORY].map(|name| request.out_dir().join(name));
    let ours = request.own_files.iter().map(resolved).chain(verdicts);
    WriteLog::new(
        &workspace.world.snapshot,
        ours.filter_map(|it| RelPath::within(root, &it)).collect(),
    )
}
