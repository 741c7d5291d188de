//! The plan of a run, what each check depends on, and its key.
//!
//! Internal to checkride: only the root package's library is public API.
