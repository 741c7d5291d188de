//! Which targets own which files, and which depend on which. Cycles are legal here.

use std::collections::{BTreeSet, VecDeque, btree_set};
use std::path::{Path, PathBuf};

use checkride_model::{Dependency, Pack, Project, RelPath, Target};
use petgraph::graph::{DiGraph, IndexType, NodeIndex};
use rustc_hash::FxHashMap;

/// Something that a target can depend on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Target(usize),
    /// A package that is no target, or a single file.
    Path(RelPath),
    Outside(PathBuf),
}

/// An end of a dependency in a drawing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Drawn<'a> {
    Target(usize),
    Workspace(Pack, &'a RelPath),
}

/// A workspace that hands down more dependencies than this is drawn.
const MANY_MEMBERS: usize = 8;

type Places = DiGraph<Option<Place>, ()>;

pub(crate) struct Targets {
    /// An edge leads to a dependency. Target `n` is node `n`. A node that is no place stands for all
    /// that a workspace hands down, which can be every member for every member.
    graph: Places,
    /// The same without the edges that stand for "anything", if it has any. A manifest that cannot
    /// be read widens a key, but is no reason to start another target's build.
    named: Option<Places>,
    /// Its cycle numbers.
    named_cycle: Vec<usize>,
    by_root: FxHashMap<RelPath, Vec<usize>>,
    /// For each target, those whose roots lie strictly below its own.
    nested: Vec<Vec<usize>>,
    /// For each node, a number that it shares only with the others of its cycle. What it depends
    /// on has no higher one.
    cycle: Vec<usize>,
    /// By that number, the nodes, and the other cycles that they depend on.
    cycles: Vec<(Vec<NodeIndex>, Vec<usize>)>,
    /// The nodes that are no place, each with its workspace's directory.
    workspaces: FxHashMap<NodeIndex, (Pack, RelPath)>,
}

/// A target at `.` and a bash target own nothing, or shared files would leave others' scopes.
pub(crate) fn owns(target: &Target) -> bool {
    !target.root.is_root() && target.pack != Pack::Bash
}

impl Targets {
    pub fn new(project: &Project) -> Self {
        let count = project.targets.len();
        let mut targets = Self {
            graph: DiGraph::new(),
            named: None,
            named_cycle: Vec::new(),
            by_root: FxHashMap::default(),
            nested: vec![Vec::new(); count],
            cycle: Vec::new(),
            cycles: Vec::new(),
            workspaces: FxHashMap::default(),
        };
        for (index, target) in project.targets.iter().enumerate() {
            targets.graph.add_node(Some(Place::Target(index)));
            targets.by_root.entry(target.root.clone()).or_default().push(index);
        }
        targets.add_nesting(project);
        targets.add_declared(project);
        targets.add_manifests(project);
        targets.cycle = cycle_numbers(&targets.graph);
        targets.named_cycle =
            targets.named.as_ref().map_or_else(|| targets.cycle.clone(), cycle_numbers);
        let Self { graph, cycle, cycles, .. } = &mut targets;
        cycles.resize(cycle.iter().max().map_or(0, |last| last + 1), Default::default());
        for node in graph.node_indices() {
            let own = cycle[node.index()];
            let below = graph.neighbors(node).map(|next| cycle[next.index()]);
            cycles[own].0.push(node);
            cycles[own].1.extend(below.filter(|other| *other != own));
        }
        // In the order of the config, so that an edit elsewhere moves no key.
        let firsts = Vec::from_iter(cycles.iter().map(|(nodes, _)| nodes[0]));
        for (_, below) in cycles {
            below.sort_unstable_by_key(|other| firsts[*other]);
            below.dedup();
        }
        targets
    }

    pub fn cycle_of(&self, target: usize) -> usize {
        self.cycle[target]
    }

    pub fn is_in_a_cycle(&self, target: usize) -> bool {
        self.cycles[self.cycle[target]].0.len() > 1
    }

    pub fn places(&self, cycle: usize) -> impl Iterator<Item = &Place> {
        self.cycles[cycle].0.iter().filter_map(|node| self.graph[*node].as_ref())
    }

    /// The other cycles that it depends on directly.
    pub fn below(&self, cycle: usize) -> impl Iterator<Item = usize> {
        self.cycles[cycle].1.iter().copied()
    }

    /// The targets that `target` is said to depend on, directly or through those for which it `goes_on`.
    pub fn dependencies(&self, target: usize, goes_on: impl Fn(usize) -> bool) -> Vec<usize> {
        let reached =
            reach(self.named.as_ref().unwrap_or(&self.graph), NodeIndex::new(target), |it| {
                self.target_at(it).is_none_or(&goes_on)
            });
        reached.filter_map(|node| self.target_at(node)).collect()
    }

    /// Each direct dependency, as the dependent and what it depends on. A large workspace stands
    /// between its members, or each would have an edge to every other.
    pub fn edges(&self) -> Vec<[Drawn<'_>; 2]> {
        let drawn = |node: NodeIndex| match (self.target_at(node), self.workspaces.get(&node)) {
            (Some(target), _) => Some(Drawn::Target(target)),
            (_, Some((pack, dir))) if self.graph.neighbors(node).nth(MANY_MEMBERS).is_some() => {
                Some(Drawn::Workspace(*pack, dir))
            }
            _ => None,
        };
        let from = |node: NodeIndex| {
            let ends = drawn(node).map(|_| reach(&self.graph, node, |it| drawn(it).is_none()));
            ends.into_iter().flatten().filter_map(move |end| Some([drawn(node)?, drawn(end)?]))
        };
        self.graph.node_indices().flat_map(from).collect()
    }

    /// The targets on a shortest way from `target` to `dependency`, both included.
    pub fn chain(&self, target: usize, dependency: usize) -> Vec<usize> {
        let came_from = self.search(target);
        let back = std::iter::successors(Some(NodeIndex::new(dependency)), |node| {
            came_from.get(node).copied()
        });
        let mut chain: Vec<_> = back.filter_map(|node| self.target_at(node)).collect();
        chain.reverse();
        chain
    }

    pub fn share_a_cycle(&self, one: usize, other: usize) -> bool {
        self.named_cycle[one] == self.named_cycle[other]
    }

    pub fn nested_in(&self, target: usize) -> &[usize] {
        &self.nested[target]
    }

    /// The innermost targets that hold `path`.
    pub fn holding(&self, path: &RelPath) -> &[usize] {
        path.ancestors().find_map(|dir| self.by_root.get(&dir)).map_or(&[], Vec::as_slice)
    }

    /// The targets whose roots lie strictly above `root`.
    pub fn around(&self, root: &RelPath) -> impl Iterator<Item = usize> {
        root.ancestors().skip(1).filter_map(|dir| self.by_root.get(&dir)).flatten().copied()
    }

    /// Each node that `target` reaches, with the node that first led to it.
    fn search(&self, target: usize) -> FxHashMap<NodeIndex, NodeIndex> {
        let start = NodeIndex::new(target);
        let mut came_from = FxHashMap::default();
        let mut open = VecDeque::from([start]);
        while let Some(node) = open.pop_front() {
            for next in self.graph.neighbors(node).filter(|next| *next != start) {
                came_from.entry(next).or_insert_with(|| {
                    // A workspace's node is no step on the way.
                    match self.graph[next] {
                        Some(_) => open.push_back(next),
                        None => open.push_front(next),
                    }
                    node
                });
            }
        }
        came_from
    }

    fn target_at(&self, node: NodeIndex) -> Option<usize> {
        (node.index() < self.nested.len()).then_some(node.index())
    }

    fn depend(&mut self, target: usize, on: NodeIndex) {
        self.graph.add_edge(NodeIndex::new(target), on, ());
    }

    /// A workspace's root runs its members' code, and so reads what they read.
    fn add_nesting(&mut self, project: &Project) {
        for (inner, target) in project.targets.iter().enumerate() {
            for outer in Vec::from_iter(self.around(&target.root)) {
                self.nested[outer].push(inner);
                if project.targets[outer].pack == target.pack {
                    self.depend(outer, NodeIndex::new(inner));
                }
            }
        }
    }

    fn add_declared(&mut self, project: &Project) {
        let by_name: FxHashMap<_, _> = project.targets.iter().map(|it| &it.name).zip(0..).collect();
        for (index, target) in project.targets.iter().enumerate() {
            for other in target.depends_on.iter().filter_map(|name| by_name.get(name)) {
                self.depend(index, NodeIndex::new(*other));
            }
        }
    }

    fn add_manifests(&mut self, project: &Project) {
        let mut others = FxHashMap::default();
        let ends: Vec<_> = project
            .dependencies
            .iter()
            .map(|it| self.nodes_for(project, it, &mut others))
            .collect();
        let mut workspaces = FxHashMap::default();
        let is_a_guess =
            |it: &Dependency| it.inherited && it.on.as_ref().is_ok_and(RelPath::is_root);
        let mut all = Vec::from_iter(project.dependencies.iter().zip(ends));
        all.sort_by_key(|(dependency, _)| is_a_guess(dependency));
        for (dependency, ends) in all {
            if is_a_guess(dependency) {
                self.named.get_or_insert_with(|| self.graph.clone());
            }
            let package = dependency.manifest.parent().unwrap_or_default();
            let mut starts: Vec<_> = self.holders(project, &package).map(NodeIndex::new).collect();
            // A package that is no target passes on what its own manifests name.
            let paths = dependency.manifest.ancestors().filter(|path| !path.is_root());
            starts.extend(paths.filter_map(|path| others.get(&Place::Path(path))));
            if dependency.inherited {
                let workspace = workspaces.entry((dependency.pack, package));
                starts.push(
                    *workspace
                        .or_insert_with_key(|(pack, dir)| self.add_heirs(project, *pack, dir)),
                );
            }
            for (start, end) in
                starts.iter().flat_map(|start| ends.iter().map(move |end| (start, end)))
            {
                self.graph.add_edge(*start, *end, ());
            }
        }
    }

    /// A node on which each target of `pack` at or below `dir` depends.
    fn add_heirs(&mut self, project: &Project, pack: Pack, dir: &RelPath) -> NodeIndex {
        let node = self.graph.add_node(None);
        self.workspaces.insert(node, (pack, dir.clone()));
        for (index, target) in project.targets.iter().enumerate() {
            if target.pack == pack && target.root.is_in(dir) {
                self.depend(index, node);
            }
        }
        node
    }

    /// The innermost targets that hold `path`, bash targets aside.
    fn holders<'a>(&'a self, project: &'a Project, path: &RelPath) -> impl Iterator<Item = usize> {
        let at = move |dir: RelPath| {
            let here = self.by_root.get(&dir).into_iter().flatten().copied();
            Vec::from_iter(here.filter(|index| project.targets[*index].pack != Pack::Bash))
        };
        path.ancestors().map(at).find(|found| !found.is_empty()).into_iter().flatten()
    }

    fn nodes_for(
        &mut self,
        project: &Project,
        dependency: &Dependency,
        others: &mut FxHashMap<Place, NodeIndex>,
    ) -> Vec<NodeIndex> {
        let (mut holders, other) = match &dependency.on {
            Err(outside) => (Vec::new(), Some(Place::Outside(outside.clone()))),
            Ok(path) => {
                let is_meant = |at: &usize| owns(&project.targets[*at]) || path.is_root();
                let holders: Vec<_> = self.holders(project, path).filter(is_meant).collect();
                let is_unowned = holders.is_empty() || path.is_root();
                (holders, is_unowned.then(|| Place::Path(path.clone())))
            }
        };
        if holders.iter().any(|at| project.targets[*at].pack == dependency.pack) {
            holders.retain(|at| project.targets[*at].pack == dependency.pack);
        }
        let other = other.map(|place| {
            *others
                .entry(place)
                .or_insert_with_key(|place| self.graph.add_node(Some(place.clone())))
        });
        holders.into_iter().map(NodeIndex::new).chain(other).collect()
    }
}

/// The other nodes that `start` leads to, in order, through those for which it `goes_on`.
fn reach(
    graph: &Places,
    start: NodeIndex,
    goes_on: impl Fn(NodeIndex) -> bool,
) -> btree_set::IntoIter<NodeIndex> {
    let (mut seen, mut open) = (BTreeSet::from([start]), vec![start]);
    while let Some(node) = open.pop() {
        open.extend(graph.neighbors(node).filter(|next| seen.insert(*next) && goes_on(*next)));
    }
    seen.remove(&start);
    seen.into_iter()
}

/// For each node, a number that it shares only with the others of its cycle.
pub(crate) fn cycle_numbers<N, Ix: IndexType>(graph: &DiGraph<N, (), Ix>) -> Vec<usize> {
    let mut cycle = vec![0; graph.node_count()];
    for (number, nodes) in petgraph::algo::kosaraju_scc(graph).iter().enumerate() {
        nodes.iter().for_each(|node| cycle[node.index()] = number);
    }
    cycle
}

/// Every path outside the repo that a manifest names.
pub(crate) fn outside_dependencies(project: &Project) -> impl Iterator<Item = &Path> {
    project
        .dependencies
        .iter()
        .filter_map(|dependency| dependency.on.as_ref().err())
        .map(PathBuf::as_path)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each dependency is a manifest, the target that it names, and whether that is inherited.
    fn targets(count: usize, named: impl Iterator<Item = (String, usize, bool)>) -> Targets {
        let target = |it| Target {
            name: format!("p{it}"),
            key: String::new(),
            pack: Pack::Go,
            root: RelPath::new(format!("p{it}")),
            depends_on: Vec::new(),
            reads: None,
            discovered: false,
        };
        let dependency = |(manifest, on, inherited)| Dependency {
            pack: Pack::Go,
            manifest: RelPath::new(manifest),
            on: Ok(target(on).root),
            inherited,
        };
        let (targets, dependencies) =
            ((0..count).map(target).collect(), named.map(dependency).collect());
        Targets::new(&Project { targets, dependencies, ..Project::default() })
    }

    #[test]
    fn what_every_member_inherits_takes_two_edges_for_each() {
        let targets = targets(100, (0..100).map(|it| ("go.work".into(), it, true)));
        assert_eq!(targets.graph.edge_count(), 200);
        assert_eq!(targets.dependencies(0, |_| true), Vec::from_iter(1..100));
        assert_eq!((targets.edges().len(), targets.chain(0, 7)), (200, vec![0, 7]));
    }

    #[test]
    fn an_inherited_dependency_is_one_step_away() {
        let named = [("go.work", 2, true), ("p0/go.mod", 1, false), ("p1/go.mod", 2, false)];
        let targets = targets(3, named.into_iter().map(|(it, on, all)| (it.into(), on, all)));
        assert_eq!(targets.chain(0, 2), [0, 2]);
    }

    #[test]
    fn a_cycle_comes_after_those_that_it_depends_on() {
        let edges = [(0, 1), (1, 0), (1, 3), (4, 0), (3, 2)];
        let targets =
            targets(5, edges.into_iter().map(|(it, on)| (format!("p{it}/go.mod"), on, false)));
        assert_eq!(Vec::from_iter((0..5).map(|it| targets.cycle_of(it))), [2, 2, 0, 1, 3]);
        assert_eq!(Vec::from_iter(targets.below(2)), [1]);
        assert_eq!(targets.dependencies(4, |it| it != 3), [0, 1, 3]);
    }
}
