//! Each step's result with its witness. `watch` carries them from one pass to the next.

use std::collections::BTreeSet;
use std::path::PathBuf;

use checkride_graph::{Graph, World};
use checkride_model::{CheckReport, RelPath};
use rayon::prelude::*;

use crate::Request;
use crate::out::{DIGEST, INVENTORY, SUMMARY};
use crate::request::real;
use crate::scheduler::{Authors, StepId};
use crate::witness::Witness;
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
