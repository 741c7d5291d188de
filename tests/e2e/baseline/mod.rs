//! The baseline: masking, the ratchet and its commands.

mod caps;
mod clippy;
mod commands;
mod history;
mod holes;
mod marks;
mod masking;
mod places;
mod proof;
mod properties;
mod tools;
mod wording;

use serde_json::{Value, json};

use crate::gate::support::Gate;

const FILE: &str = "checkride.baseline.json";

/// A repo whose one check is the real ruff, with nothing recorded.
fn python(files: &[(&str, &str)]) -> Gate {
    let gate = Gate::with(json!({ "lint": "ruff", "types": false, "test": false }));
    gate.write("pyproject.toml", "[tool.ruff.lint]\nselect = ['F']\n");
    files.iter().for_each(|(path, text)| gate.write(path, text));
    gate
}

/// The same, with its findings recorded and committed.
fn adopted(files: &[(&str, &str)]) -> Gate {
    let gate = python(files);
    gate.check("baseline").green();
    gate.publish();
    gate
}

/// The key of an unused import.
fn unused(file: &str, module: &str) -> String {
    format!("{file}:F401:`{module}` imported but unused")
}

fn keys(gate: &Gate, check: &str) -> Value {
    gate.json(FILE)["slots"][check].take()
}

fn set_keys(gate: &Gate, check: &str, keys: Value) {
    let mut file = gate.json(FILE);
    file["slots"][check] = keys;
    gate.write(FILE, format!("{file:#}\n"));
}

#[track_caller]
fn printed_json(gate: &Gate, args: &str) -> Value {
    gate.check(args).green().output.json()
}
