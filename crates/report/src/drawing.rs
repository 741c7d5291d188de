//! A run's graph in the languages of Graphviz and Mermaid.

use std::collections::HashMap;
use std::fmt::Write;

use checkride_model::drawing::{Drawing, EdgeKind, NodeKind};

pub fn dot(drawing: &Drawing) -> String {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
    let mut text = String::from("digraph checkride {\n  rankdir=LR;\n");
    for node in &drawing.nodes {
        let shape = match node.kind {
            NodeKind::Target | NodeKind::Workspace => "folder",
            NodeKind::Check => "box",
            NodeKind::Wave => "diamond",
        };
        let _ =
            writeln!(text, "  {} [label={}, shape={shape}];", quoted(&node.id), quoted(&node.name));
    }
    for edge in &drawing.edges {
        let style = label(edge.kind).map(|label| format!(" [label={label}]")).unwrap_or_default();
        let _ = writeln!(text, "  {} -> {}{style};", quoted(&edge.from), quoted(&edge.to));
    }
    text + "}\n"
}

pub fn mermaid(drawing: &Drawing) -> String {
    // A label is markup to Mermaid, so all but plain characters go as entity codes.
    let escape = |c: char| match c {
        c if c.is_alphanumeric() || " -_:.".contains(c) => c.to_string(),
        c => format!("#{};", u32::from(c)),
    };
    let mut text = String::from("flowchart LR\n");
    let mut numbers = HashMap::new();
    for (number, node) in drawing.nodes.iter().enumerate() {
        numbers.insert(&node.id, number);
        let (open, close) = match node.kind {
            NodeKind::Target | NodeKind::Workspace => ("([", "])"),
            NodeKind::Check => ("[", "]"),
            NodeKind::Wave => ("{", "}"),
        };
        let name: String = node.name.chars().map(escape).collect();
        let _ = writeln!(text, "  n{number}{open}\"{name}\"{close}");
    }
    for edge in &drawing.edges {
        let label = label(edge.kind).map(|label| format!("|{label}|")).unwrap_or_default();
        let _ = writeln!(text, "  n{} -->{label} n{}", numbers[&edge.from], numbers[&edge.to]);
    }
    text
}

fn label(kind: EdgeKind) -> Option<&'static str> {
    match kind {
        EdgeKind::Dependency => Some("dependency"),
        EdgeKind::Needs => Some("needs"),
        EdgeKind::Outputs => Some("outputs"),
        EdgeKind::Check | EdgeKind::Order => None,
    }
}
