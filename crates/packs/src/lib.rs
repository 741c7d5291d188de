//! The tools that fill each slot, and how a config resolves to checks.
//!
//! Internal to checkride: only the root package's library is public API.
