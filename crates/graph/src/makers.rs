//! Which checks write what a scope holds.

use checkride_tree::{Pattern, Region};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::path_index::PathIndex;
use crate::scope::{Group, Part, Scope, Source};

#[derive(Default)]
pub(crate) struct Makers {
    written: Vec<(usize, Pattern)>,
    bases: PathIndex,
    /// The makers in each group and below it, by its id.
    in_groups: FxHashMap<usize, Vec<usize>>,
}

impl Makers {
    pub fn add(&mut self, maker: usize, patterns: Vec<Pattern>) {
        for pattern in patterns {
            self.bases.push(pattern.base());
            self.written.push((maker, pattern));
            self.in_groups.clear();
        }
    }

    /// Two makers of one file must not overlap either, so a scope's outputs count here too.
    pub fn in_scope(&mut self, scope: &Scope) -> Vec<usize> {
        self.nearest_in_scope(scope, &|_, _| false)
    }

    /// Leaves out those below a group that one of its own makers `waits_for_all_below`. That must
    /// be the same test in every call.
    pub fn nearest_in_scope(
        &mut self,
        scope: &Scope,
        waits_for_all_below: &dyn Fn(usize, Source) -> bool,
    ) -> Vec<usize> {
        if self.written.is_empty() {
            return Vec::new();
        }
        let mut seen = FxHashSet::default();
        let is_new =
            |group: &Group| !self.in_groups.contains_key(&group.id) && seen.insert(group.id);
        for group in Group::walk(&scope.groups, is_new) {
            let own = self.in_parts(&group.parts);
            let is_covered = own.iter().any(|maker| waits_for_all_below(*maker, group.source));
            let all = self.with_groups(own, if is_covered { &[] } else { &group.below });
            self.in_groups.insert(group.id, all);
        }
        let own = self.in_parts(scope.own.iter().chain(&scope.outputs));
        self.with_groups(own, &scope.groups)
    }

    fn in_parts<'a>(&mut self, parts: impl IntoIterator<Item = &'a Part>) -> Vec<usize> {
        let meets = |at: usize, region: &Region| region.may_meet(&self.written[at].1);
        let mut makers = Vec::new();
        for part in parts {
            makers.extend(self.bases.in_part(part, 0, meets).iter().map(|at| self.written[*at].0));
        }
        makers
    }

    fn with_groups(&self, mut makers: Vec<usize>, groups: &[Group]) -> Vec<usize> {
        makers.extend(groups.iter().flat_map(|group| &self.in_groups[&group.id]));
        makers.sort_unstable();
        makers.dedup();
        makers
    }
}
