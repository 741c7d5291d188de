//! The tools that fill each slot, and how a config resolves to checks.
//!
//! Internal to checkride: only the root package's library is public API.
//! Nothing here spawns a process, schedules, or reads the process's own environment.

mod adapter;
mod builtin;
mod cargo;
pub mod ck;
mod command_line;
pub mod commands;
mod consumer;
mod context;
mod dependencies;
mod facts;
mod flags;
mod footprint;
mod formatters;
mod globs;
mod json;
mod judge;
mod memo;
mod node;
mod own;
mod packs;
mod parsed;
mod pins;
mod python;
mod reading;
pub mod registry;
mod repo_info;
mod resolve;
mod stale;
mod static_only;
mod strays;
#[cfg(test)]
mod tests;
mod tools;
mod traces;
mod tsconfig;
mod unseen;
mod usage;
mod verdicts;
mod version_managers;
mod yaml;

pub use builtin::{BuiltinRun, Scratch, conclude, prepare, run_builtin};
pub use cargo::{Builder, Probes, builders, cargo_records, outside_crates};
pub use command_line::assignment;
pub use consumer::{Consumer, checkout_of, is_inside, parse_pins};
pub use context::Context;
pub use dependencies::is_manifest;
pub use facts::{Facts, Install, cargo_members, cargo_workspace, facts};
pub use footprint::{CACHES, PRIVATE_TEMP, is_tool_state_in_temp, tool_state, tool_stores};
pub use formatters::{editor_indent, formatters};
pub use judge::{judge, not_installed};
pub use own::may_hold_commands;
pub use own::variables::IN_SCRIPT;
pub use parsed::Parsed;
pub use pins::libraries::{active_libraries, libraries_in, linked_from, selected_by};
pub use reading::{Reading, is_keyed, is_parseable, key_of, keying, observe, parse};
pub use registry::{blessed_adapter, is_marked, is_tool_config, tool_of};
pub use resolve::{
    DEFAULT_TIMEOUT_SECONDS, RECURSIVE_SLOTS, SCRIPT, Written, discover, implicit_pack, resolve,
    resolve_as, resolve_fixes, root_pack, split_workspaces, unchecked, written,
};
pub use strays::Strays;
pub use tools::schema::run::{schema_rule_files, schema_rules_flaw};
pub use tools::undeclared;
pub use traces::{
    RESOLVED_NAMES, asks_a_build_daemon, holds_bytecode, is_a_go_test, is_a_random_name,
    is_a_system_socket, is_marked_as_a_cache, is_python, lists_to_resolve, marks_a_cache,
    probes_to_collect, stats_in_passing,
};
pub use version_managers::{is_a_shim, version_managers};
