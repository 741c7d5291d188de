//! The graph of a run, as `checkride graph` shows it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Drawing {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Node {
    /// The kind, a colon and the name.
    pub id: String,
    pub kind: NodeKind,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NodeKind {
    Target,
    /// What every member of a large workspace depends on, such as the modules of a `go.work`.
    Workspace,
    Check,
    /// The barrier at the end of a wave.
    Wave,
}

/// `to` comes after `from`, or depends on it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edge {
    pub from: String,
    pub to: String,
    pub kind: EdgeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EdgeKind {
    /// From a target to one that depends on it.
    Dependency,
    /// From a target to its check.
    Check,
    Order,
    Needs,
    /// From a check to one whose scope holds its outputs.
    Outputs,
}
