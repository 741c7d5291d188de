//! Snapshots of a checkout, their digests, and what git says of them.
//!
//! Internal to checkride: only the root package's library is public API.
//! It does not know what a check is.

mod contents;
mod entries;
mod files;
mod found;
pub mod git;
mod hashing;
mod hiding;
mod ignores;
mod links;
mod mtimes;
mod name;
mod node;
mod outline;
mod outside;
mod partial;
mod pattern;
mod permissions;
mod programs;
mod read;
mod region;
mod scan;
mod snapshot;
mod stamp;
mod stat_cache;
mod writes;

pub use contents::Content;
pub use found::{Disk, EntryKind, Found, Names, Subtree};
pub use hashing::{DigestError, entry_name};
pub use hiding::Rules;
pub use ignores::newly_ignored;
pub use mtimes::{DatedFile, Mtime};
pub use outside::{Outside, Seen};
pub use pattern::{Pattern, PatternError, Patterns};
pub use permissions::{Permissions, umask};
pub use programs::Programs;
pub use read::read_whole;
pub use region::Region;
pub use snapshot::Snapshot;
pub use stamp::Stamp;
pub use stat_cache::{Saved, StatCache};
pub use writes::{Change, ChangeKind};
