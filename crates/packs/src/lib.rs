//! The tools that fill each slot, and how a config resolves to checks.
//!
//! Internal to checkride: only the root package's library is public API.
//! Nothing here spawns a process, schedules, or reads the process's own environment.

mod adapter;
mod builtin;
mod caches;
mod cargo;
mod context;
mod dependencies;
mod globs;
mod judge;
mod managers;
mod memo;
mod packs;
mod pins;
mod resolve;
mod survey;
#[cfg(test)]
mod tests;

pub use builtin::{BuiltinRun, run_builtin};
pub use caches::CACHES;
pub use context::Context;
pub use judge::judge;
pub use managers::version_managers;
pub use resolve::resolve;
