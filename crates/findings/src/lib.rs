//! Reads tools' output as findings.
//!
//! Internal to checkride: only the root package's library is public API.
