//! Shows a run to people and agents.
//!
//! Internal to checkride: only the root package's library is public API.
