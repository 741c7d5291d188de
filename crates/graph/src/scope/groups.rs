//! Makes each group once, after those below it.

use std::collections::BTreeSet;
use std::mem::discriminant;
use std::path::PathBuf;

use bstr::BString;
use checkride_tree::{Pattern, Region};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Part;
use super::build::{Built, Filter, Scopes, bad_glob};
use super::group::{Group, GroupData, Source};
use crate::path_index::PathIndex;
use crate::plan::PlanError;

#[derive(Default)]
pub(super) struct Groups<'a> {
    all: Vec<Group>,
    of_cycles: FxHashMap<(usize, Filter<'a>), Group>,
    /// By check.
    of_outputs: FxHashMap<usize, Group>,
    /// Each part of a group, with that group's id.
    parts: Vec<(Part, usize)>,
    bases: PathIndex,
}

impl Groups<'_> {
    pub fn of_outputs(&self, check: usize) -> Option<Group> {
        self.of_outputs.get(&check).cloned()
    }

    /// Whether any of `patterns` may hold a path of `tops`, or of a group below them.
    pub fn may_meet(&mut self, tops: &[Group], patterns: Vec<Pattern>) -> bool {
        let mut met = FxHashSet::default();
        for pattern in patterns.into_iter().filter(|_| !tops.is_empty()) {
            let meets = |at: usize, it: &Region| self.parts[at].0.region.may_meet(it.keep());
            let found = self.bases.in_part(&Part::new(Region::new(pattern), ""), 0, meets);
            met.extend(found.iter().map(|at| self.parts[*at].1));
        }
        // Its own target's group is met, but lies above these. That spares most checks the walk.
        let may_lie_below = |group: &Group, top: &Group| {
            discriminant(&group.source) == discriminant(&top.source) && group.depth <= top.depth
        };
        met.retain(|id| tops.iter().any(|top| may_lie_below(&self.all[*id], top)));
        let mut seen = FxHashSet::default();
        let reached = Group::walk(tops, |group| !met.is_empty() && seen.insert(group.id));
        reached.iter().any(|group| met.contains(&group.id))
    }

    fn add(
        &mut self,
        source: Source,
        label: BString,
        parts: Vec<Part>,
        below: Vec<Group>,
        foreign: BTreeSet<PathBuf>,
    ) -> Group {
        let id = self.all.len();
        for part in &parts {
            self.bases.push(part.region.base());
            self.parts.push((part.clone(), id));
        }
        self.all.push(Group::new(GroupData { id, source, label, parts, below, depth: 0, foreign }));
        self.all[id].clone()
    }
}

impl<'a> Scopes<'a> {
    /// Every part that a group holds.
    pub fn shared_parts(&self) -> impl Iterator<Item = &Part> {
        self.groups.parts.iter().map(|(part, _)| part)
    }

    /// For a check that another needs. The checks that it has `needed` have been given already.
    pub fn add_outputs(&mut self, check: usize, needed: &[usize]) -> Result<(), PlanError> {
        let maker = &self.project.checks[check];
        let parts = self.outputs(maker).map_err(|error| bad_glob(maker, &error))?;
        let below = Vec::from_iter(needed.iter().filter_map(|it| self.groups.of_outputs(*it)));
        if !parts.is_empty() || !below.is_empty() {
            let label = format!("needs:{}", maker.name).into();
            let group = self.groups.add(Source::Check(check), label, parts, below, BTreeSet::new());
            self.groups.of_outputs.insert(check, group);
        }
        Ok(())
    }

    pub(super) fn group_of_cycle(&mut self, top: usize, filter: Filter<'a>) -> Built<Group> {
        let (targets, mut missing, mut open) = (self.targets, BTreeSet::new(), vec![top]);
        while let Some(cycle) = open.pop() {
            if !self.groups.of_cycles.contains_key(&(cycle, filter)) && missing.insert(cycle) {
                open.extend(targets.below(cycle));
            }
        }
        for cycle in missing {
            let (mut parts, mut foreign) = (Vec::new(), BTreeSet::new());
            for place in targets.places(cycle) {
                self.add_place(place, filter, &mut parts, &mut foreign)?;
            }
            let below = targets.below(cycle).map(|it| self.groups.of_cycles[&(it, filter)].clone());
            let label =
                [&b"dependency:"[..], parts.first().map_or(&[][..], |it| &it.label[..])].concat();
            let group = self.groups.add(
                Source::Cycle(cycle),
                label.into(),
                parts,
                below.collect(),
                foreign,
            );
            self.groups.of_cycles.insert((cycle, filter), group);
        }
        Ok(self.groups.of_cycles[&(top, filter)].clone())
    }
}
