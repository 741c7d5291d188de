//! Runs processes: groups, timeouts, signals and captured output.
//!
//! Internal to checkride: only the root package's library is public API.
