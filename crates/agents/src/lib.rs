//! What coding agents meet: their set-up, the hooks, and the `triage` and `qa` reports.
//!
//! Internal to checkride: only the root package's library is public API.
//! It never prints or exits. Only a run that it started itself can be green.

mod entry;
mod gate;
mod harness;
mod installed;
mod json;
mod last_run;
mod payload;
mod protect;
mod reports;
mod root;
mod setup;
mod shell;
mod text;

pub use gate::{Answer, gate, mark_dirty};
pub use harness::{Harness, Hook};
pub use payload::Payload;
pub use protect::protect;
pub use reports::{qa, triage};
pub use setup::{Change, Changes, HookChoice, Project, losses, plan_hooks, plan_setup};
