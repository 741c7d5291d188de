//! The chain of checks that bounds a run's length, however many run at once.

use std::collections::HashMap;

use checkride_model::drawing::{EdgeKind, NodeKind};
use petgraph::graph::DiGraph;

use crate::record::Record;

/// The checks that really ran on the longest way through the graph, first to last.
pub fn critical_path(record: &Record) -> Vec<&str> {
    let nodes = &record.drawing.nodes;
    let places: HashMap<_, _> = nodes.iter().map(|node| &node.id).zip(0usize..).collect();
    let mut graph = DiGraph::<(), (), usize>::default();
    for _ in nodes {
        graph.add_node(());
    }
    for edge in &record.drawing.edges {
        let orders = matches!(edge.kind, EdgeKind::Order | EdgeKind::Needs | EdgeKind::Outputs);
        if let Some((from, to)) =
            places.get(&edge.from).zip(places.get(&edge.to)).filter(|_| orders)
        {
            graph.add_edge((*from).into(), (*to).into(), ());
        }
    }
    // A wave of skipped checks has no edge of its own.
    let waves: Vec<_> = (0..nodes.len()).filter(|at| nodes[*at].kind == NodeKind::Wave).collect();
    for pair in waves.windows(2) {
        graph.add_edge(pair[0].into(), pair[1].into(), ());
    }
    let ran = record.checks().filter(|(entry, it)| it.started_ms.is_some() && !entry.cached);
    let millis: HashMap<_, _> = ran.map(|(it, _)| (&it.name, it.duration_ms.max(1))).collect();
    let cost =
        |at: usize| millis.get(&nodes[at].name).filter(|_| nodes[at].kind == NodeKind::Check);

    // The length of the longest way to each node's end, and the node before it there.
    let mut longest = vec![(0, None); nodes.len()];
    for node in petgraph::algo::toposort(&graph, None).unwrap_or_default() {
        let earlier = graph.neighbors_directed(node, petgraph::Incoming).map(|it| it.index());
        let (at, before) = (node.index(), earlier.max_by_key(|it| longest[*it].0));
        longest[at] = (before.map_or(0, |it| longest[it].0) + cost(at).unwrap_or(&0), before);
    }
    let last = (0..nodes.len()).max_by_key(|at| longest[*at].0);
    let way = std::iter::successors(last, |at| longest[*at].1).filter(|at| cost(*at).is_some());
    let mut names: Vec<_> = way.map(|at| &*nodes[at].name).collect();
    names.reverse();
    names
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn it_goes_by_time_and_crosses_a_wave_of_skipped_checks() {
        let times = [("a", 3), ("b", 3), ("slow", 7), ("last", 1)];
        let entry = |(name, millis)| json!({ "name": name, "description": "", "ok": true, "duration_ms": millis });
        let detail = json!({ "started_ms": 0, "findings": [], "last_lines": "" });
        let node = |name, kind| json!({ "id": name, "name": name, "kind": kind });
        let checks = times.map(|(name, _)| node(name, "check"));
        let nodes = [&checks[..], &["1", "2", "3"].map(|name| node(name, "wave"))].concat();
        let edges = [("a", "b"), ("b", "1"), ("slow", "1"), ("2", "last"), ("last", "3")];
        let record = json!({
            "summary": {
                "schema_version": 1, "timestamp": "", "ok": true, "checks_run": 4,
                "total_duration_ms": 8, "run": { "partial": false }, "checks": times.map(entry),
            },
            "details": serde_json::Value::from_iter(times.map(|(name, _)| (name, detail.clone()))),
            "drawing": {
                "nodes": nodes,
                "edges": edges.map(|(from, to)| json!({ "from": from, "to": to, "kind": "order" })),
            },
            "prefix": "",
        });
        assert_eq!(critical_path(&serde_json::from_value(record).unwrap()), ["slow", "last"]);
    }
}
