//! The DAG of a run: the selected checks, in waves, with a barrier node after each wave.

use std::sync::Arc;

use checkride_model::drawing::EdgeKind;
use checkride_model::{Action, Check, Order, Project, Tuning};
use checkride_tree::Pattern;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Settings;
use crate::basis::Basis;
use crate::makers::Makers;
use crate::needs::{Needs, add_unless_circular, needed_first};
use crate::scope::{Part, Scope, Scopes, Source};
use crate::select::Choice;
use crate::targets::Targets;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct PlanError {
    message: String,
    /// The name and tuning keys of the entry at fault, by which its line can be found.
    pub entry: Option<Box<(String, Tuning)>>,
}

impl PlanError {
    pub(crate) fn new(message: String) -> Self {
        Self { message, entry: None }
    }

    pub(crate) fn about(check: &Check, message: String) -> Self {
        Self { message, entry: Some(Box::new((check.slot.clone(), Tuning::clone(&check.tuning)))) }
    }
}

pub struct Plan {
    pub project: Arc<Project>,
    /// In scheduling order. Step `n` is node `n` of the DAG.
    pub steps: Vec<Step>,
    /// The checks that flags removed, with the reason on each one's row.
    pub left_out: Vec<(usize, String)>,
    /// The parts that count even where they are hidden. Sorted by base here, while the scan runs.
    pub named: Vec<Part>,
    pub(crate) dag: DiGraph<Node, EdgeKind>,
    pub(crate) targets: Targets,
}

pub struct Step {
    /// An index into the project's checks.
    pub check: usize,
    pub wave: Wave,
    /// The declared one, which decides order, shards and `--changed`.
    pub scope: Arc<Scope>,
    /// What its result rests on where it cannot be traced. It holds all of `scope`.
    pub untraced_scope: Arc<Scope>,
    /// What it rests on beside its trace, if that is less than `scope`.
    traced_scope: Option<Arc<Scope>>,
    /// The earlier steps whose outputs its scope holds, less some that another of them has too.
    pub(crate) makers: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wave {
    pub(crate) order: Order,
    /// Whether its checks were moved to after that order's own by what they need.
    pub(crate) moved: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Node {
    Step,
    Barrier(Wave),
}

/// A plan under construction. Everything here is indexed by check.
struct Draft<'a> {
    checks: &'a [Arc<Check>],
    needs: Needs,
    waves: Vec<Wave>,
    /// Only a selected check has one.
    scopes: Vec<Option<Arc<Scope>>>,
    /// The checks that each must follow, whether or not they pass.
    follows: Vec<Vec<usize>>,
    /// The checks of its own wave or an earlier one whose outputs its scope holds.
    makers: Vec<Vec<usize>>,
}

impl Plan {
    pub(crate) fn new(project: Arc<Project>, settings: &Settings) -> Result<Self, PlanError> {
        let checks = &project.checks;
        let mut choices = settings.selection.choose(&project)?;
        let targets = Targets::new(&project);
        let needs = Needs::new(&project, &targets, &settings.selection)?;
        let mut is_needed = vec![false; checks.len()];
        for &check in needs.order.iter().rev() {
            for &needed in &needs.of[check] {
                if checks[needed].judges_reads() {
                    let name = &checks[check].name;
                    let cause = format!(
                        "{name} needs `undeclared`, which comes after every other check. Remove that need."
                    );
                    return Err(PlanError::about(&checks[check], cause));
                }
                is_needed[needed] |= choices[check] == Choice::Selected;
                if choices[check] == Choice::Selected
                    && !settings.selection.skips(&project, &checks[needed])
                {
                    choices[needed] = Choice::Selected;
                }
            }
        }
        let mut scopes = Scopes::new(&project, settings, &targets);
        for &check in needs.order.iter().filter(|check| is_needed[**check]) {
            scopes.add_outputs(check, &needs.of[check])?;
        }
        let scope_of = |check: usize| {
            let is_selected = choices[check] == Choice::Selected;
            is_selected.then(|| scopes.of(&checks[check], &needs.of[check])).transpose()
        };
        let of_checks = (0..checks.len()).map(scope_of).collect::<Result<_, _>>()?;

        let mut draft = Draft::new(checks, needs, of_checks);
        let order = draft.order(settings.selection.bail, &settings.first);
        let mut left_out: Vec<_> = (0..checks.len())
            .filter_map(|check| Some((check, choices[check].reason(&checks[check])?)))
            .collect();
        left_out.sort_by_key(|(check, _)| draft.waves[*check]);
        let traced = |check: &usize| scopes.traced(&checks[*check], &draft.needs.of[*check]);
        let traced: Vec<_> = order.iter().map(traced).collect::<Result<_, _>>()?;
        let (mut steps, dag) = draft.finish(&order, &scopes);
        steps.iter_mut().zip(traced).for_each(|(step, scope)| step.traced_scope = scope);
        let parts = steps.iter().flat_map(|step| step.scope.own.iter().chain(&step.scope.outputs));
        let parts = parts.chain(scopes.shared_parts());
        let mut named = Vec::from_iter(parts.filter(|part| part.region.is_named()).cloned());
        named.sort_by(|one, other| one.region.base().cmp(other.region.base()));
        drop(scopes);
        Ok(Self { project: project.clone(), steps, left_out, named, dag, targets })
    }

    pub fn check(&self, step: usize) -> &Check {
        &self.project.checks[self.steps[step].check]
    }

    pub(crate) fn scope_for(&self, step: usize, basis: Basis) -> &Arc<Scope> {
        let step = &self.steps[step];
        match basis {
            Basis::Untraced => &step.untraced_scope,
            Basis::Trace | Basis::TraceAndScope => {
                step.traced_scope.as_ref().unwrap_or(&step.scope)
            }
            Basis::Scope => &step.scope,
        }
    }

    /// For each step, the most that it and those which wait for it in its wave take in a row.
    pub fn longest_paths(&self, takes: impl Fn(&Check) -> u64) -> Vec<u64> {
        let mut paths = vec![0; self.steps.len()];
        for step in (0..self.steps.len()).rev() {
            let rest = self.followers(step).map(|next| paths[next]).max();
            paths[step] = takes(self.check(step)) + rest.unwrap_or(0);
        }
        paths
    }

    /// The steps of its wave that wait for `step`, once for each reason.
    pub fn followers(&self, step: usize) -> impl Iterator<Item = usize> {
        let after = self.dag.neighbors(NodeIndex::new(step)).map(NodeIndex::index);
        after.filter(move |next| {
            self.steps.get(*next).is_some_and(|it| it.wave == self.steps[step].wave)
        })
    }

    /// The steps that `step` needs.
    pub fn needs(&self, step: usize) -> impl Iterator<Item = usize> {
        use petgraph::visit::EdgeRef;
        let edges = self.dag.edges_directed(NodeIndex::new(step), petgraph::Incoming);
        edges.filter(|edge| *edge.weight() == EdgeKind::Needs).map(|edge| edge.source().index())
    }
}

/// Such checks of one target and wave run one after another.
pub(crate) fn is_chained(check: &Check) -> bool {
    check.custom && matches!(check.order, Order::First | Order::Last)
}

/// Where a check may write what others read.
pub(crate) fn writes(check: &Check, scope: &Scope) -> Vec<Pattern> {
    let runs = !matches!(check.action, Action::Skip(_));
    let anywhere = (runs && check.inputs.writes_ignored).then(|| Pattern::all(check.root.clone()));
    scope.outputs.iter().map(|part| part.region.keep().clone()).chain(anywhere).collect()
}

impl<'a> Draft<'a> {
    fn new(checks: &'a [Arc<Check>], mut needs: Needs, scopes: Vec<Option<Arc<Scope>>>) -> Self {
        let mut waves: Vec<_> = checks
            .iter()
            .map(|check| match check.judges_reads() {
                true => Wave { order: Order::Last, moved: true },
                false => Wave { order: check.order, moved: false },
            })
            .collect();
        for &check in &needs.order {
            needs.of[check].retain(|needed| scopes[*needed].is_some());
            for &needed in &needs.of[check] {
                let moved = waves[needed].moved || waves[needed].order > checks[check].order;
                waves[check] = waves[check].max(Wave { moved, ..waves[needed] });
            }
        }
        let none = vec![Vec::new(); checks.len()];
        Self { checks, needs, waves, scopes, follows: none.clone(), makers: none }
    }

    /// The selected checks in scheduling order, with `follows` filled in to agree with it.
    fn order(&mut self, one_at_a_time: bool, first: &FxHashSet<String>) -> Vec<usize> {
        let mut order = self.needs.order.clone();
        order.retain(|check| self.scopes[*check].is_some());
        order.sort_by_key(|check| self.waves[*check]);
        let mut last_custom = FxHashMap::default();
        for &index in &order {
            let (check, wave) = (&self.checks[index], self.waves[index]);
            if check.judges_reads() {
                let beside = order.iter().filter(|it| **it != index && self.waves[**it] == wave);
                self.follows[index].extend(beside);
            } else if is_chained(check) {
                let before = last_custom.insert(check.target, index);
                self.follows[index].extend(before.filter(|before| self.waves[*before] == wave));
            }
        }
        // Makers go first. Of those in each other's scopes, the one that takes in less does.
        order.sort_by_cached_key(|check| {
            let is_maker = !writes(&self.checks[*check], self.scope(*check)).is_empty();
            (self.waves[*check], if is_maker { self.reach(*check) } else { usize::MAX })
        });
        let goes_first = |check: usize| first.contains(&self.checks[check].name);
        let may_overtake = |one: &usize, other: &usize| {
            self.waves[*one] == self.waves[*other] && !self.checks[*one].may_write()
        };
        order.chunk_by_mut(may_overtake).for_each(|it| it.sort_by_key(|it| !goes_first(*it)));
        let fixed: Vec<_> =
            self.needs.of.iter().zip(&self.follows).map(|(a, b)| [&a[..], b].concat()).collect();
        let mut after = fixed.clone();
        // On a cycle a maker cannot wait for all of its own, so no reader may count on that.
        if !add_unless_circular(&mut after, self.find_makers(&order, true)) {
            after = fixed;
            add_unless_circular(&mut after, self.find_makers(&order, false));
        }
        let order = needed_first(order.into_iter(), after.len(), |check| &after[check])
            .expect("chains follow the order of needs");
        for pair in order.windows(2).filter(|pair| self.waves[pair[0]] == self.waves[pair[1]]) {
            if one_at_a_time || self.waves[pair[1]].order == Order::Single {
                self.follows[pair[1]].push(pair[0]);
            }
        }
        // They may end the run, so nothing starts beside them.
        let mut leader = None;
        for &check in &order {
            match goes_first(check) {
                true => leader = Some(check),
                false => self.follows[check]
                    .extend(leader.filter(|it| self.waves[*it] == self.waves[check])),
            }
        }
        order
    }

    /// Fills in `makers`, with `only_nearest` leaving out those that another of them waits for.
    /// Gives each check with each of those in its own wave.
    fn find_makers(&mut self, order: &[usize], only_nearest: bool) -> Vec<(usize, usize)> {
        let (mut all, mut pairs) = (vec![Vec::new(); self.checks.len()], Vec::new());
        let waits_for_all_below = |maker: usize, source| match source {
            Source::Cycle(cycle) => {
                only_nearest && self.scope(maker).takes_in_all_below == Some(cycle)
            }
            Source::Check(check) => only_nearest && check == maker,
        };
        let mut rest = order;
        for wave in order.chunk_by(|one, other| self.waves[*one] == self.waves[*other]) {
            let mut makers = Makers::default();
            wave.iter().for_each(|it| makers.add(*it, writes(&self.checks[*it], self.scope(*it))));
            for (at, &check) in rest.iter().enumerate() {
                let mut found = makers.nearest_in_scope(self.scope(check), &waits_for_all_below);
                found.retain(|maker| *maker != check);
                pairs.extend(found.iter().filter(|_| at < wave.len()).map(|maker| (check, *maker)));
                all[check].append(&mut found);
            }
            rest = &rest[wave.len()..];
        }
        self.makers = all;
        pairs
    }

    /// How far the check's scope reaches into other targets.
    fn reach(&self, check: usize) -> usize {
        self.checks[check].target.map_or(usize::MAX - 1, |_| self.scope(check).depth)
    }

    fn scope(&self, check: usize) -> &Arc<Scope> {
        self.scopes[check].as_ref().expect("each selected check has one")
    }

    fn finish(self, order: &[usize], scopes: &Scopes) -> (Vec<Step>, DiGraph<Node, EdgeKind>) {
        let mut dag = DiGraph::with_capacity(2 * order.len(), 3 * order.len());
        let mut nodes = vec![NodeIndex::end(); self.checks.len()];
        order.iter().for_each(|check| nodes[*check] = dag.add_node(Node::Step));
        let mut steps: Vec<Step> = Vec::with_capacity(order.len());
        let mut barrier_before = None;
        for wave in order.chunk_by(|one, other| self.waves[*one] == self.waves[*other]) {
            let barrier = dag.add_node(Node::Barrier(self.waves[wave[0]]));
            for &check in wave {
                let (node, wave) = (nodes[check], self.waves[check]);
                let scope = self.scope(check).clone();
                let makers = self.makers[check].iter().map(|maker| nodes[*maker].index());
                let mut read = Vec::from_iter(makers.filter(|maker| *maker < node.index()));
                read.sort_unstable();
                let waited_for = read.iter().filter(|maker| steps[**maker].wave == wave);
                let before = (barrier_before.into_iter().map(|barrier| (barrier, EdgeKind::Order)))
                    .chain(self.follows[check].iter().map(|it| (nodes[*it], EdgeKind::Order)))
                    .chain(self.needs.of[check].iter().map(|it| (nodes[*it], EdgeKind::Needs)))
                    .chain(waited_for.map(|maker| (NodeIndex::new(*maker), EdgeKind::Outputs)));
                for (earlier, kind) in before {
                    dag.add_edge(earlier, node, kind);
                }
                dag.add_edge(node, barrier, EdgeKind::Order);
                let untraced_scope = scopes.untraced(&self.checks[check], &scope);
                steps.push(Step {
                    check,
                    wave,
                    scope,
                    untraced_scope,
                    traced_scope: None,
                    makers: read,
                });
            }
            barrier_before = Some(barrier);
        }
        (steps, dag)
    }
}
