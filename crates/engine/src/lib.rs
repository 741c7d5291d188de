//! Drives one run from the config to the summary.
//!
//! Internal to checkride: only the root package's library is public API.
