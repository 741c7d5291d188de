//! Snapshots of a checkout, their digests, and what git says of them.
//!
//! Internal to checkride: only the root package's library is public API.
