//! All that is known before anything runs: the config, a snapshot, the plan and git's state.

use std::collections::BTreeSet;

use checkride_graph::{Graph, Reached, World};

use crate::cache::Cache;
use crate::git_state::GitState;
use crate::masking::Masker;
use crate::shards::Part;

pub(crate) struct Workspace {
    pub graph: Graph,
    pub world: World,
    pub cache: Cache,
    pub masker: Masker,
    pub git: GitState,
    /// Under `--changed`, why each step is selected, if it is. `None` selects all.
    pub reached: Option<Vec<Option<Reached>>>,
    /// Under `--shard` too, those of them that only a stored witness selects.
    pub selected_by_store: BTreeSet<usize>,
    /// Under `--shard`.
    pub part: Option<Part>,
    /// For the summary's field of that name.
    pub unchecked: Option<String>,
}

impl Workspace {
    /// Whether it would run what `other` does, and judge that by the same baseline.
    pub fn runs_the_same(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.graph.plan, &other.graph.plan);
        let is_same = |step: usize| {
            let (a, b) = (ours.check(step), theirs.check(step));
            (&a.name, &a.root, &a.action) == (&b.name, &b.root, &b.action)
                && (other.is_selected(step) || !self.is_selected(step))
        };
        ours.steps.len() == theirs.steps.len()
            && (0..ours.steps.len()).all(is_same)
            && self.masker.has_baseline_of(&other.masker)
            && self.unchecked == other.unchecked
    }

    /// Whether `--changed` selects `step`. Without that flag, all are selected.
    pub fn is_selected(&self, step: usize) -> bool {
        self.reached.as_ref().is_none_or(|reached| reached[step].is_some())
    }
}
