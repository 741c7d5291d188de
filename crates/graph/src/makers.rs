//! What the steps so far write.

use checkride_tree::{Pattern, Region};

use crate::path_index::PathIndex;
use crate::scope::Scope;

#[derive(Default)]
pub(crate) struct Makers {
    written: Vec<(usize, Pattern)>,
    bases: PathIndex,
}

impl Makers {
    pub fn add(&mut self, step: usize, patterns: Vec<Pattern>) {
        for pattern in patterns {
            self.bases.push(pattern.base());
            self.written.push((step, pattern));
        }
    }

    /// Two makers of one file must not overlap either, so a scope's outputs count here too.
    pub fn in_scope(&mut self, scope: &Scope) -> Vec<usize> {
        let meets = |at: usize, region: &Region| region.may_meet(&self.written[at].1);
        let mut steps = Vec::new();
        for part in scope.parts() {
            steps.extend(self.bases.in_part(part, 0, meets).iter().map(|at| self.written[*at].0));
        }
        steps.sort_unstable();
        steps.dedup();
        steps
    }
}
