//! The per-user store of results.
//!
//! Internal to checkride: only the root package's library is public API.
