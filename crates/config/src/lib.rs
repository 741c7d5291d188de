//! Loads and validates checkride.config.json and its presets.
//!
//! Internal to checkride: only the root package's library is public API.
//! It knows slots and packs, never a tool.
//!
//! Each file is parsed into nodes that remember their place (`node`), presets are merged in
//! (`extends`, `resolve`), the result is read (`de`) into the types that also generate the JSON
//! Schema (`written`, `values`), and the rules that span keys are applied (`entries`, `targets`,
//! `schemas`).

mod de;
mod defaults;
mod entries;
mod error;
mod extends;
mod json;
mod load;
mod node;
mod resolve;
mod schemas;
mod suggest;
mod targets;
#[cfg(test)]
mod tests;
mod types;
mod values;
mod written;

pub use error::{ConfigError, Location};
pub use json::merged_json;
pub use load::{FILE_NAME, load};
pub use node::JSONC;
pub use types::*;

/// Gives a file's bytes: from the disk, or from a commit.
type Read<'a> = &'a dyn Fn(&std::path::Path) -> std::io::Result<Vec<u8>>;
