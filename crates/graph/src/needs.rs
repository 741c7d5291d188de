//! `needs`: the checks that must pass before another runs.

use std::cell::OnceCell;

use checkride_model::summary::Origin;
use checkride_model::{Action, Check, Project, Slot};
use petgraph::algo::astar;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::DfsPostOrder;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::plan::PlanError;
use crate::select::{Selection, did_you_mean};
use crate::targets::{Targets, cycle_numbers};

/// For each check, the checks that it needs, with an order in which none precedes what it needs.
pub(crate) struct Needs {
    pub of: Vec<Vec<usize>>,
    pub order: Vec<usize>,
}

struct Names<'a> {
    project: &'a Project,
    targets: &'a Targets,
    selection: &'a Selection,
    /// Made on first use: most projects need nothing.
    index: OnceCell<Index<'a>>,
}

#[derive(Default)]
struct Index<'a> {
    by_name: FxHashMap<&'a str, usize>,
    by_slot: FxHashMap<&'a str, Vec<usize>>,
    by_target: FxHashMap<(usize, &'a str), usize>,
}

impl Needs {
    pub fn new(
        project: &Project,
        targets: &Targets,
        selection: &Selection,
    ) -> Result<Self, PlanError> {
        let names = Names { project, targets, selection, index: OnceCell::new() };
        let of = project.checks.iter().map(|check| names.needed_by(check));
        let of = of.collect::<Result<Vec<_>, _>>()?;
        match needed_first(0..of.len(), of.len(), |check| &of[check]) {
            Ok(order) => Ok(Self { of, order }),
            Err(cycle) => {
                let first = cycle[0];
                let names: Vec<_> = cycle.iter().map(|at| &*project.checks[*at].name).collect();
                let cycle = names.join(" -> ");
                Err(PlanError::about(
                    &project.checks[first],
                    format!("`needs` forms a cycle: {cycle}. Remove one of these needs."),
                ))
            }
        }
    }
}

impl<'a> Names<'a> {
    fn needed_by(&self, check: &Check) -> Result<Vec<usize>, PlanError> {
        let sits_out = |check: &Check| matches!(check.action, Action::Skip(_));
        let mut needed = Vec::new();
        match (&check.tuning.needs, check.target) {
            (Some(tokens), _) => {
                for token in tokens {
                    needed
                        .extend(self.find(check, token).ok_or_else(|| self.unknown(check, token))?);
                }
            }
            (None, Some(target)) if check.slot == "build" && !sits_out(check) => {
                needed = self.in_dependencies(check, "build");
                needed.retain(|at| {
                    let other = self.project.checks[*at].target;
                    !other.is_some_and(|other| self.targets.share_a_cycle(target, other))
                });
            }
            (None, _) => {}
        }
        needed.retain(|at| !sits_out(check) && !sits_out(&self.project.checks[*at]));
        needed.sort_unstable();
        needed.dedup();
        Ok(needed)
    }

    fn find(&self, check: &Check, token: &str) -> Option<Vec<usize>> {
        if let Some(slot) = token.strip_prefix('^') {
            let is_known = self.index().by_slot.contains_key(slot) || Slot::named(slot).is_some();
            return is_known.then(|| self.in_dependencies(check, slot));
        }
        let own = check.target.and_then(|target| self.in_target(target, token));
        match own.or_else(|| self.index().by_name.get(token).copied()) {
            Some(one) => Some(vec![one]),
            // From the top level, a slot means that slot in every target.
            None if check.target.is_none() => self.index().by_slot.get(token).cloned(),
            None => None,
        }
    }

    /// Through all dependencies, so that one without such a check does not break the order. It
    /// stops at a check that needs the rest itself, or a chain would need the square of its length.
    fn in_dependencies(&self, check: &Check, slot: &str) -> Vec<usize> {
        let needs_the_rest = |target: usize| {
            let Some(other) = self.in_target(target, slot) else { return false };
            let other = &self.project.checks[other];
            let is_same = |token: &String| token.strip_prefix('^') == Some(slot);
            other.tuning.needs.as_ref().map_or(slot == "build", |all| all.iter().any(is_same))
                && !matches!(other.action, Action::Skip(_))
                && !self.selection.skips(self.project, other)
                && !self.targets.is_in_a_cycle(target)
        };
        let targets =
            check.target.map(|it| self.targets.dependencies(it, |it| !needs_the_rest(it)));
        // The config's repo-wide command stands for the check of a dependency that has none.
        let repo_wide = || {
            let at = *self.index().by_name.get(slot)?;
            (self.project.checks[at].origin == Some(Origin::Config)).then_some(at)
        };
        let checks = targets.into_iter().flatten().map(|it| self.in_target(it, slot));
        checks.filter_map(|own| own.or_else(repo_wide)).collect()
    }

    fn in_target(&self, target: usize, slot: &str) -> Option<usize> {
        self.index().by_target.get(&(target, slot)).copied()
    }

    fn index(&self) -> &Index<'a> {
        self.index.get_or_init(|| {
            let mut index = Index::default();
            for (at, check) in self.project.checks.iter().enumerate() {
                index.by_name.insert(&check.name, at);
                index.by_slot.entry(&check.slot).or_default().push(at);
                index.by_target.extend(check.target.map(|target| ((target, &*check.slot), at)));
            }
            index
        })
    }

    fn unknown(&self, check: &Check, token: &str) -> PlanError {
        let known = self.project.checks.iter().flat_map(|check| [&*check.slot, &*check.name]);
        let hint = did_you_mean(token.trim_start_matches('^'), known.filter(|name| *name != token));
        PlanError::about(
            check,
            format!("{} needs '{token}', which is no check that it can name.{hint}", check.name),
        )
    }
}

/// Adds to what each item comes `after`, which has no cycle, those `wanted` pairs of a later and an
/// earlier item that lie on none. Returns whether that is all of them.
pub(crate) fn add_unless_circular(
    after: &mut [Vec<usize>],
    mut wanted: Vec<(usize, usize)>,
) -> bool {
    let count = wanted.len();
    if count == 0 {
        return true;
    }
    let fixed = after.iter().zip(0..).flat_map(|(all, at)| all.iter().map(move |it| (at, *it)));
    // Opposed pairs go first, or one item that is opposed to all would put every pair on a cycle.
    let all = FxHashSet::from_iter(fixed.clone().chain(wanted.iter().copied()));
    wanted.retain(|&(later, earlier)| !all.contains(&(earlier, later)));
    let graph = DiGraph::<(), (), usize>::from_edges(fixed.chain(wanted.iter().copied()));
    let cycle = cycle_numbers(&graph);
    wanted.retain(|&(later, earlier)| cycle[later] != cycle[earlier]);
    wanted.iter().for_each(|(later, earlier)| after[*later].push(*earlier));
    wanted.len() == count
}

/// `items`, each as early as it can be once all that it comes `after` is placed; or a cycle,
/// which starts and ends with the same item.
pub(crate) fn needed_first<'a>(
    items: impl Iterator<Item = usize>,
    count: usize,
    after: impl Fn(usize) -> &'a [usize],
) -> Result<Vec<usize>, Vec<usize>> {
    let mut graph = DiGraph::<(), (), usize>::with_capacity(count, 0);
    (0..count).for_each(|_| _ = graph.add_node(()));
    graph.extend_with_edges((0..count).flat_map(|at| after(at).iter().map(move |it| (at, *it))));
    let (mut walk, mut order) = (DfsPostOrder::empty(&graph), Vec::new());
    for item in items {
        walk.move_to(NodeIndex::new(item));
        while let Some(item) = walk.next(&graph) {
            let is_unplaced = |it: &NodeIndex<usize>| *it == item || !walk.finished[it.index()];
            if let Some(earlier) = graph.neighbors(item).find(is_unplaced) {
                let way_back = astar(&graph, earlier, |it| it == item, |_| 1, |_| 0);
                let (_, path) = way_back.expect("the walk came from there");
                return Err(path.into_iter().chain([earlier]).map(NodeIndex::index).collect());
            }
            order.push(item.index());
        }
    }
    Ok(order)
}
