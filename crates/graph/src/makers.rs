//! What the steps so far write, found by path so that a thousand makers stay linear.

use checkride_model::RelPath;
use checkride_tree::Pattern;
use rustc_hash::FxHashMap;

use crate::scope::{Part, Scope};

#[derive(Default)]
pub(crate) struct Makers {
    written: Vec<(usize, Pattern)>,
    /// Places in `written`, rising.
    at: FxHashMap<RelPath, Vec<usize>>,
    at_or_below: FxHashMap<RelPath, Vec<usize>>,
    /// Most scopes share the part for what no target owns, and every maker lies below its base.
    answers: FxHashMap<Part, Answer>,
}

/// The steps that write in a part, among the first `asked` of `written`.
#[derive(Default)]
struct Answer {
    asked: usize,
    steps: Vec<usize>,
}

impl Makers {
    pub fn add(&mut self, step: usize, patterns: Vec<Pattern>) {
        for pattern in patterns {
            self.at.entry(pattern.base().clone()).or_default().push(self.written.len());
            for dir in pattern.base().ancestors() {
                self.at_or_below.entry(dir).or_default().push(self.written.len());
            }
            self.written.push((step, pattern));
        }
    }

    /// Two makers of one file must not overlap either, so a scope's outputs count here too.
    pub fn in_scope(&mut self, scope: &Scope) -> Vec<usize> {
        let mut found = Vec::new();
        if !self.written.is_empty() {
            scope.parts().for_each(|it| found.extend(self.in_part(it)));
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    fn in_part(&mut self, part: &Part) -> &[usize] {
        let (Answer { asked, steps }, region) =
            (self.answers.entry(part.clone()).or_default(), &part.region);
        if *asked < self.written.len() {
            let above = region.base().ancestors().skip(1).filter_map(|dir| self.at.get(&dir));
            let near = above.chain(self.at_or_below.get(region.base()));
            let new = near.flat_map(|places| &places[places.partition_point(|at| at < asked)..]);
            let met = new.map(|at| &self.written[*at]).filter(|(_, it)| region.may_meet(it));
            steps.extend(met.map(|(step, _)| *step));
            *asked = self.written.len();
        }
        steps
    }
}
