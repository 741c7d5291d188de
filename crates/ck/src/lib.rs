//! Wraps a command and reports what changed in its failures.
//!
//! Internal to checkride: only the root package's library is public API.
