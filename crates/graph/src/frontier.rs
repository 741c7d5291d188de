//! Which steps of a plan are ready, as others finish.

use petgraph::graph::NodeIndex;

use crate::plan::{Node, Plan};

pub struct Frontier<'a> {
    plan: &'a Plan,
    nodes: Vec<Waiting>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Ready {
    pub step: usize,
    /// The latest time at which a step before it may have written. Its key needs a later snapshot.
    pub not_before: u64,
}

#[derive(Clone, Copy)]
struct Waiting {
    edges_left: usize,
    ready: Ready,
    /// `None` until it is done.
    passed: Option<bool>,
}

impl<'a> Frontier<'a> {
    /// The frontier, and the steps that wait for nothing.
    pub fn new(plan: &'a Plan) -> (Self, Vec<Ready>) {
        let waiting = |node: NodeIndex| Waiting {
            edges_left: plan.dag.edges_directed(node, petgraph::Incoming).count(),
            ready: Ready { step: node.index(), ..Ready::default() },
            passed: None,
        };
        let nodes: Vec<_> = plan.dag.node_indices().map(waiting).collect();
        let first =
            nodes.iter().filter(|node| node.edges_left == 0).map(|node| node.ready).collect();
        (Self { plan, nodes }, first)
    }

    /// A step that `step` needs, and that did not pass.
    pub fn unmet(&self, step: usize) -> Option<usize> {
        self.plan.needs(step).filter(|needed| self.nodes[*needed].passed == Some(false)).min()
    }

    /// Marks `step` done, having written no later than `wrote_at`, and gives what that frees. One
    /// that was done before frees nothing.
    pub fn finish(&mut self, step: usize, passed: bool, wrote_at: u64) -> Vec<Ready> {
        let mut freed = Vec::new();
        if self.nodes[step].passed.replace(passed).is_some() {
            return freed;
        }
        let mut done = vec![NodeIndex::new(step)];
        while let Some(node) = done.pop() {
            let not_before = wrote_at.max(self.nodes[node.index()].ready.not_before);
            for after in self.plan.dag.neighbors(node) {
                let next = &mut self.nodes[after.index()];
                next.edges_left -= 1;
                next.ready.not_before = next.ready.not_before.max(not_before);
                match self.plan.dag[after] {
                    _ if next.edges_left > 0 => {}
                    Node::Step => freed.push(next.ready),
                    Node::Barrier(_) => done.push(after),
                }
            }
        }
        freed
    }
}
