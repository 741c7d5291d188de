//! Drives one run from the config to the summary.
//!
//! Internal to checkride: only the root package's library is public API.
//! It joins the other crates and does the run's I/O. It never prints or exits.

mod at_base;
mod audit;
mod base;
pub mod baseline;
mod cache;
mod changed;
mod consumer;
mod disk;
mod error;
mod forecast;
mod git_state;
mod helpers;
mod host;
mod layout;
mod masking;
mod open;
mod out;
mod outcome;
mod overwrites;
mod planning;
mod private_copy;
mod processes;
mod remote;
mod repo;
mod request;
mod root;
mod run;
mod scheduler;
mod shard;
mod shards;
mod static_only;
mod threads;
mod watch;
mod witness;
mod workspace;
mod write_log;

pub use audit::{Audit, Audited, audit};
pub use cache::{CacheStatus, cache_status, clean_cache, prune_cache};
pub use checkride_exec::{Interrupts, Signal};
pub use checkride_graph::{Selection, Tracing};
pub use checkride_tree::read_whole;
pub use disk::{Replacement, head, may_overwrite, rewrite};
pub use error::Error;
pub use forecast::{Expected, Forecast, Foreseen, drawing, forecast, why};
pub use host::{is_ci, is_default_branch_push};
pub use layout::Layout;
pub use outcome::Outcome;
pub use processes::{Output, Processes};
pub use remote::Remote;
pub use repo::Repo;
pub use request::{Digester, Request};
pub use root::root_above;
pub use run::run;
pub use shard::Shard;
pub use shards::merge;
pub use threads::among_workers;
pub use watch::{Notice, watch};

/// Receives what a run has to tell.
pub type Events<'a> = &'a mut dyn FnMut(checkride_model::Event<'_>);
