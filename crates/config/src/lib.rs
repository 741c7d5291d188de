//! Loads and validates checkride.config.json and its presets.
//!
//! Internal to checkride: only the root package's library is public API.
//! It knows slots and packs, never a tool.

mod types;

pub use types::*;
