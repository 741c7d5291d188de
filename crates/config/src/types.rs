//! A config with its presets merged in.

use std::path::PathBuf;

use checkride_model::{Order, Pack, SchemaRule, Slot, Tuning};
use indexmap::IndexMap;

use crate::Location;

#[derive(Clone, Debug, Default)]
pub struct Config {
    /// Seconds; 0 is no cap.
    pub timeout: Option<f64>,
    pub changed_base: Option<String>,
    pub require_pins: bool,
    /// Whether `repoCommands` is false.
    pub ignores_commands: bool,
    pub checks: Checks,
    pub targets: IndexMap<String, TargetConfig>,
    pub packs: IndexMap<Pack, Checks>,
    pub unclaimed_ignore: Vec<String>,
    pub schemas: Vec<SchemaRule>,
    /// With no rules, a custom check may have the name of the `schema` slot.
    pub has_custom_schema: bool,
    pub cache: CacheConfig,
    pub gate: GateConfig,
    /// The `--defaults` file, whose custom checks have joined this config's own.
    pub defaults: Option<Box<Config>>,
    /// Absolute paths of the config file and of each preset that it extends.
    pub files: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

impl Config {
    /// The slot that an entry's key names. `None` for a custom check's.
    pub fn slot(&self, key: &str) -> Option<Slot> {
        slot_named(key, self.has_custom_schema)
    }
}

pub(crate) fn slot_named(key: &str, has_custom_schema: bool) -> Option<Slot> {
    Slot::named(key).filter(|_| !has_custom_schema || key != "schema")
}

pub type Checks = IndexMap<String, CheckEntry>;

#[derive(Clone, Debug, Default)]
pub struct CacheConfig {
    pub exclude: Vec<String>,
    pub ignore_env: Vec<String>,
    pub env: Option<Vec<String>>,
    /// Bytes.
    pub max_size: Option<u64>,
}

/// What the stop gate runs. No other command reads it.
#[derive(Clone, Debug, Default)]
pub struct GateConfig {
    pub only: Vec<String>,
    pub skip: Vec<String>,
    pub changed: bool,
    /// A script's path, from the repo root.
    pub preflight: Option<String>,
}

#[derive(Clone, Debug)]
pub struct TargetConfig {
    /// Its `root`.
    pub at: Location,
    pub lang: Pack,
    /// Normalised, `.` for the repo root. It may hold `*`.
    pub root: String,
    pub include: Option<Vec<String>>,
    pub exclude: Vec<String>,
    pub depends_on: Vec<String>,
    pub reads: Option<Vec<String>>,
    pub checks: Checks,
}

/// Any form of entry. `"tool"` is `{"use": "tool"}`.
#[derive(Clone, Debug, Default)]
pub struct CheckEntry {
    /// The adapter that it picks, else its key.
    pub at: Location,
    /// Whether its `use` was written in a preset.
    pub from_preset: bool,
    /// Whether it was written in the `--defaults` file.
    pub from_defaults: bool,
    /// Whether it is `false`.
    pub disabled: bool,
    /// `use`.
    pub adapter: Option<String>,
    pub command: Option<String>,
    pub args: Option<Vec<String>>,
    pub changed_args: Option<Vec<String>>,
    pub fix_args: Option<Vec<String>>,
    /// `Some(None)` is an explicit null.
    pub output_file: Option<Option<String>>,
    pub description: Option<String>,
    /// Seconds; 0 is no cap.
    pub timeout: Option<f64>,
    pub opt_in: Option<bool>,
    pub order: Option<Order>,
    pub name: Option<String>,
    pub detect: Option<Vec<String>>,
    pub skip_exit_code: Option<u8>,
    pub is_static: bool,
    pub exclude: Vec<String>,
    pub allowlist: Vec<String>,
    pub profile: Option<String>,
    pub exemplars: Option<String>,
    pub tuning: Tuning,
}
