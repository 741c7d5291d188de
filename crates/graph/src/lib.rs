//! The plan of a run, what each check depends on, and its key.
//!
//! Internal to checkride: only the root package's library is public API.
//! It never spawns or prints.

mod basis;
mod change_list;
mod changed;
mod db;
mod delta;
mod drawing;
mod environment;
mod explain;
mod makers;
mod needs;
mod non_file_inputs;
mod outcome;
mod path_index;
mod plan;
mod scope;
mod select;
mod split;
mod targets;
#[cfg(test)]
mod tests;
mod undeclared;

use std::path::PathBuf;

use checkride_model::{Check, Env, Inputs, Reads, RelPath};
use checkride_tree::Pattern;
use rustc_hash::FxHashSet;

pub use basis::{Basis, Tracing};
pub use change_list::ChangeList;
pub use changed::Reached;
pub use db::{Graph, Key, Narrowing, World};
pub use delta::Ledgers;
pub use explain::{Listings, record_files};
pub use non_file_inputs::portable::{Machine, Tool};
pub use plan::{Plan, PlanError, Step, Wave};
pub use scope::{Cover, Part, Scope};
pub use select::Selection;
pub use split::Split;
pub use undeclared::Undeclared;

/// What, besides the project, shapes a plan and its keys.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub selection: Selection,
    /// The checks that go before the others of their wave, as far as none of those may write.
    pub first: FxHashSet<String>,
    /// Absolute and canonical.
    pub root: PathBuf,
    pub out: PathBuf,
    /// The caller's environment.
    pub env: Env,
    /// Our own config, presets and baseline.
    pub gate_files: Vec<RelPath>,
    /// `cache.env` and `cache.ignoreEnv`.
    pub seal: Option<Vec<String>>,
    pub ignore_env: Vec<String>,
    /// `cache.exclude`.
    pub exclude: Vec<Pattern>,
    /// What every open check depends on.
    pub open_inputs: Inputs,
    /// Names this build of checkride.
    pub build: String,
    /// Whether a check with `remote` goes to the server's workers.
    pub remote_exec: bool,
    pub tracing: Tracing,
}

impl Settings {
    /// The check's own inputs and, if it is open, those of every open check.
    pub fn inputs_of<'a>(&'a self, check: &'a Check) -> impl Iterator<Item = &'a Inputs> {
        let shared = (check.inputs.reads == Reads::Open).then_some(&self.open_inputs);
        [&*check.inputs].into_iter().chain(shared)
    }
}
