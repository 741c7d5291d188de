//! A client of the Bazel Remote Execution API, version 2: the action cache, the CAS and execution.
//!
//! Internal to checkride: only the root package's library is public API.
//! It does not know what a check is. It verifies every byte that it hands back, and every call is
//! bounded: after one fault of the server, all later calls fail at once.

mod api;
mod blob;
mod cas;
mod client;
mod endpoint;
mod entries;
mod execution;
mod tree;

pub use blob::{Blob, Digest};
pub use client::{Client, Fault};
pub use endpoint::Endpoint;
pub use entries::{Entry, Found};
pub use execution::{Action, Executed, Output};
pub use tree::Tree;
