//! checkride as a library: run a repo's checks from your own tool.
//!
//! ```
//! # let repo = tempfile::tempdir()?;
//! # let store = tempfile::tempdir()?;
//! use checkride::Gate;
//!
//! let config = r#"{ "checks": { "tidy": { "command": "test", "args": ["!", "-e", "TODO"] } } }"#;
//! std::fs::write(repo.path().join("checkride.config.json"), config)?;
//! let gate = Gate::new(repo.path()).only(["tidy"]).strict(true);
//! # let gate = gate.env("CHECKRIDE_CACHE_DIR", store.path());
//! assert_eq!(gate.run()?.exit_code, 0);
//!
//! std::fs::write(repo.path().join("TODO"), "")?;
//! let run = gate.run()?;
//! let red: Vec<_> = run.summary.checks().filter(|it| !it.ok()).map(|it| it.name()).collect();
//! assert_eq!((run.exit_code, red), (1, vec!["tidy"]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Nothing here prints, exits or handles a signal. Each call blocks until it is done, so make it
//! outside an async runtime's own threads.

#![warn(missing_docs)]

mod checks;
mod error;
pub mod findings;
mod gate;
pub mod registry;
mod setup;
mod summary;

pub use checks::Check;
pub use error::{Error, ErrorKind};
pub use gate::{Event, Gate, Run};
pub use setup::{Diagnosis, Fixer, Init, Initialized};
pub use summary::{Entry, Summary};

/// The `schema_version` of the summaries that this release writes.
pub const SCHEMA_VERSION: u32 = checkride_model::summary::SCHEMA_VERSION;

/// How long a check may run, unless its adapter or the config says otherwise.
pub const DEFAULT_TIMEOUT_SECONDS: u64 = checkride_packs::DEFAULT_TIMEOUT_SECONDS as u64;
