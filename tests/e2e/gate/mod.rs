//! `checkride`, a file for each topic.

mod builtins;
mod cargo_cache;
mod changed;
mod config;
mod contract;
mod delta;
mod environment;
mod explanations;
mod flags;
mod git_layouts;
mod job_control;
mod limits;
mod manifests;
mod needless_misses;
mod order;
mod outputs;
mod permissions;
mod processes;
mod properties;
mod rust;
mod scopes;
mod sequence;
mod shortcuts;
mod stale_hits;
mod store;
pub mod support;
mod waves;
