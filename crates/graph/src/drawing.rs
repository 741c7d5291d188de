//! A plan's DAG, with the targets that its checks belong to.

use checkride_model::Action;
use checkride_model::drawing::{Drawing, Edge, EdgeKind, Node, NodeKind};
use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;

use crate::plan::{self, Plan};
use crate::targets::Drawn;

impl Plan {
    /// Checks that sit out are not drawn.
    pub fn drawing(&self) -> Drawing {
        let node =
            |kind, word: &str, name: String| Node { id: format!("{word}:{name}"), kind, name };
        let target =
            |at: usize| node(NodeKind::Target, "target", self.project.targets[at].name.clone());
        let of_dag = |at: NodeIndex| match self.dag[at] {
            plan::Node::Step => Some(self.check(at.index()))
                .filter(|check| !matches!(check.action, Action::Skip(_)))
                .map(|check| node(NodeKind::Check, "check", check.name.clone())),
            plan::Node::Barrier(wave) => {
                let name = format!("{}{}", if wave.moved { "after " } else { "" }, wave.order);
                Some(node(NodeKind::Wave, "wave", name))
            }
        };
        let mut drawing = Drawing::default();
        let mut join = |from: Node, to: Node, kind| {
            drawing.edges.push(Edge { from: from.id, to: to.id, kind })
        };
        let targets = 0..self.project.targets.len();
        let mut workspaces = Vec::new();
        let end = |end: Drawn| match end {
            Drawn::Target(at) => target(at),
            Drawn::Workspace(pack, dir) => {
                node(NodeKind::Workspace, "workspace", format!("{pack} at {dir}"))
            }
        };
        for [dependent, dependency] in self.targets.edges() {
            workspaces.extend(matches!(dependent, Drawn::Workspace(..)).then(|| end(dependent)));
            join(end(dependency), end(dependent), EdgeKind::Dependency);
        }
        workspaces.dedup();
        for step in 0..self.steps.len() {
            if let Some((at, check)) = self.check(step).target.zip(of_dag(NodeIndex::new(step))) {
                join(target(at), check, EdgeKind::Check);
            }
        }
        for edge in self.dag.edge_references() {
            if let Some((from, to)) = of_dag(edge.source()).zip(of_dag(edge.target())) {
                join(from, to, *edge.weight());
            }
        }
        drawing.nodes = targets
            .map(target)
            .chain(workspaces)
            .chain(self.dag.node_indices().filter_map(of_dag))
            .collect();
        drawing
    }
}
