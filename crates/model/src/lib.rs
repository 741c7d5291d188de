//! The names, paths, checks, findings and summary that every other crate shares.
//!
//! Internal to checkride: only the root package's library is public API.
//! Nothing here does I/O.

mod catalogue;
mod check;
mod digest;
pub mod drawing;
mod env;
mod event;
mod files;
mod finding;
mod inputs;
mod listing;
mod path;
mod place;
mod raw;
mod repo_command;
mod schema_rule;
mod suggest;
pub mod summary;
mod version;

pub use catalogue::{Order, Pack, SLOTS, Slot, SlotScope};
pub use check::{
    ARGUMENTS_VARIABLE, Action, Builtin, CacheSetting, Check, Command, CompiledModule, Helper,
    Kept, Loading, OwnPasses, Precondition, PrivateCache, Project, ScriptCache, Splitter, Target,
    TestPrograms, Verdict, Wrapper,
};
pub use digest::{Digest, Hasher};
pub use env::Env;
pub use event::{CheckReport, Event, Gauge, Judgement, Masking, NewKey, RawFiles, UnitsDone};
pub use files::{Files, Wanted};
pub use finding::Finding;
pub use inputs::{
    CachePlace, Dependency, Globs, Inputs, OwnCache, Reach, Reads, ToolCache, Tuning,
};
pub use listing::{Listing, ListingHasher};
pub use path::RelPath;
pub use place::split_at_place;
pub use raw::{raw_names, stream_names};
pub use repo_command::{Fate, RepoCommand};
pub use schema_rule::{DataFormat, SHIPPED_SCHEMAS, SchemaRule};
pub use suggest::suggest;
pub use version::is_older_than;
