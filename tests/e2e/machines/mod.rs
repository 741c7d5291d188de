//! More than one machine: a real Remote Execution API server on loopback, and shards.

mod cache;
mod entries;
mod execution;
mod faults;
mod recipes;
mod servers;
mod shards;
mod tools;

use serde_json::{Value, json};

use crate::gate::support::{Gate, cached, plus};

/// A cached check that can be shared.
fn sealed(name: &str, script: &str) -> Value {
    plus(cached(name, script), json!({ "env": ["FLAVOUR"], "tools": ["sh"] }))
}

/// Commits any edits, and clones it to another path, with another home and an empty store.
fn clone_of(origin: &Gate) -> Gate {
    origin.sh("git add -A; git diff --cached --quiet || git commit -q -m step");
    let clone = Gate::new();
    clone.remove(".gitignore");
    clone.git(&["pull", "--quiet", origin.repo.to_str().unwrap(), "main"]);
    clone
}
