//! The commands that look after a repo's set-up: `init`, `doctor`, `fix`, `guard` and `target add`.
//!
//! Internal to checkride: only the root package's library is public API.
//! It opens a repo through the engine, so it sees what a run would. It never prints or exits.

pub mod doctor;
mod draft;
mod fix;
pub mod guard;
pub mod init;
mod starters;
mod target;

pub use fix::{Fixed, Fixing, Verdict, fix};
pub use target::{Addition, NewTarget, add_target};
