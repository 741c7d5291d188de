//! Which targets own which files, and which depend on which. Cycles are legal here.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use checkride_model::{Dependency, Pack, Project, RelPath, Target};
use petgraph::graph::{DiGraph, IndexType, NodeIndex};
use petgraph::visit::Dfs;
use rustc_hash::{FxHashMap, FxHashSet};

/// Something that a target can depend on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Target(usize),
    /// A package that is no target, or a single file.
    Path(RelPath),
    Outside(PathBuf),
}

pub(crate) struct Targets {
    /// An edge leads to a dependency. Target `n` is node `n`. A node that is no place stands for all
    /// that a workspace hands down, which can be every member for every member.
    graph: DiGraph<Option<Place>, ()>,
    /// The same without the edges that stand for "anything", if it has any.
    named: Option<DiGraph<Option<Place>, ()>>,
    by_root: FxHashMap<RelPath, Vec<usize>>,
    /// For each target, those whose roots lie strictly below its own.
    nested: Vec<Vec<usize>>,
    /// For each target, a number that it shares only with the others of its cycle.
    cycle: Vec<usize>,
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
            by_root: FxHashMap::default(),
            nested: vec![Vec::new(); count],
            cycle: Vec::new(),
        };
        for (index, target) in project.targets.iter().enumerate() {
            targets.graph.add_node(Some(Place::Target(index)));
            targets.by_root.entry(target.root.clone()).or_default().push(index);
        }
        targets.add_nesting(project);
        targets.add_declared(project);
        targets.add_manifests(project);
        targets.cycle = cycle_numbers(targets.named.as_ref().unwrap_or(&targets.graph));
        targets.cycle.truncate(count);
        targets
    }

    /// `others`, and all that they or `target` depend on, directly or not, in a stable order. It
    /// holds `target` only if `others` lead to it.
    pub fn closure(
        &self,
        target: Option<usize>,
        others: impl IntoIterator<Item = usize>,
    ) -> impl Iterator<Item = &Place> {
        closure_in(&self.graph, target, others)
    }

    /// What `target` is said to depend on. A manifest that cannot be read widens a key, but is no
    /// reason to start another target's build.
    pub fn named_closure(&self, target: Option<usize>) -> impl Iterator<Item = &Place> {
        closure_in(self.named.as_ref().unwrap_or(&self.graph), target, [])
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

    pub fn direct(&self, target: usize) -> Vec<usize> {
        let mut direct = Vec::new();
        let (mut seen, mut open) = (FxHashSet::default(), vec![NodeIndex::new(target)]);
        while let Some(node) = open.pop() {
            for next in self.graph.neighbors(node).filter(|next| seen.insert(*next)) {
                match self.target_at(next) {
                    Some(other) => direct.extend(Some(other).filter(|other| *other != target)),
                    None => open.push(next),
                }
            }
        }
        direct.sort_unstable();
        direct
    }

    pub fn share_a_cycle(&self, one: usize, other: usize) -> bool {
        self.cycle[one] == self.cycle[other]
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
        (node.index() < self.cycle.len()).then_some(node.index())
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

fn closure_in(
    graph: &DiGraph<Option<Place>, ()>,
    target: Option<usize>,
    others: impl IntoIterator<Item = usize>,
) -> impl Iterator<Item = &Place> {
    let mut walk = Dfs::empty(graph);
    walk.stack.extend(others.into_iter().map(NodeIndex::new));
    while walk.next(graph).is_some() {}
    let left_out = target.filter(|target| !walk.discovered.contains(*target));
    walk.stack.extend(left_out.map(NodeIndex::new));
    while walk.next(graph).is_some() {}
    let reached = walk.discovered.into_ones().filter(move |node| Some(*node) != left_out);
    reached.filter_map(|node| graph[NodeIndex::new(node)].as_ref())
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
            pack: Pack::Go,
            root: RelPath::new(format!("p{it}")),
            depends_on: Vec::new(),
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
        assert!(targets.closure(Some(0), []).cloned().eq((1..100).map(Place::Target)));
        assert_eq!((targets.direct(0), targets.chain(0, 7)), (Vec::from_iter(1..100), vec![0, 7]));
    }

    #[test]
    fn an_inherited_dependency_is_one_step_away() {
        let named = [("go.work", 2, true), ("p0/go.mod", 1, false), ("p1/go.mod", 2, false)];
        let targets = targets(3, named.into_iter().map(|(it, on, all)| (it.into(), on, all)));
        assert_eq!(targets.chain(0, 2), [0, 2]);
    }

    #[test]
    fn a_closure_holds_its_own_target_only_if_another_start_leads_there() {
        let edges = [(0, 1), (1, 0), (2, 3), (4, 0)];
        let targets =
            targets(5, edges.into_iter().map(|(it, on)| (format!("p{it}/go.mod"), on, false)));
        let closure =
            |other: Option<usize>| Vec::from_iter(targets.closure(Some(0), other).cloned());
        assert_eq!(closure(None), [1].map(Place::Target));
        assert_eq!(closure(Some(2)), [1, 2, 3].map(Place::Target));
        assert_eq!(closure(Some(4)), [0, 1, 4].map(Place::Target));
    }
}
