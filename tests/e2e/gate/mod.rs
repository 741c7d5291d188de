//! `checkride`, a file for each topic.

mod builtins;
mod cargo_cache;
mod chains;
mod changed;
mod config;
mod contract;
mod delta;
mod environment;
mod explanations;
mod final_tree;
mod flags;
mod git_layouts;
mod hidden;
mod job_control;
mod limits;
mod manifests;
mod messages;
mod needless_misses;
mod non_file_inputs;
mod observed;
mod observed_properties;
mod order;
mod outputs;
mod ownership;
pub mod permissions;
mod processes;
mod properties;
mod rust;
mod schemas;
mod scopes;
mod sequence;
mod shortcuts;
mod stale_hits;
mod store;
pub mod support;
#[cfg(target_os = "linux")]
mod undeclared;
#[cfg(target_os = "linux")]
mod untraced;
mod waves;
