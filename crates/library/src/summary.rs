//! A run's report.

use std::path::Path;

use checkride_engine as engine;
use checkride_model::summary;
use serde::{Deserialize, Serialize};

use crate::{Error, SCHEMA_VERSION};

/// A run's `summary.json`. It serializes to that, with the fields that have no method here.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary(pub(crate) summary::Summary);

/// One check's result. It serializes to its row in `summary.json`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Entry<'a>(pub(crate) &'a summary::Entry);

impl Summary {
    /// Reads the summary that a run left in its output directory.
    pub fn read(out: impl AsRef<Path>) -> Result<Self, Error> {
        let file = out.as_ref().join("summary.json");
        let parse = |bytes: Vec<u8>| Ok(serde_json::from_slice::<summary::Summary>(&bytes)?);
        match std::fs::read(&file).and_then(parse) {
            Ok(summary) if summary.schema_version == SCHEMA_VERSION => Ok(Self(summary)),
            Ok(summary) => Err(Error(engine::Error::Usage(format!(
                "{} has schema_version {}; upgrade checkride to read it",
                file.display(),
                summary.schema_version
            )))),
            Err(error) => Err(Error(engine::Error::io("read", &file)(error))),
        }
    }

    /// Whether every check is ok. If none ran, nothing was verified.
    pub fn ok(&self) -> bool {
        self.0.ok
    }

    /// How many checks were not skipped, replayed ones included.
    pub fn checks_run(&self) -> usize {
        self.0.checks_run
    }

    /// Whether flags narrowed the run, so that its green says nothing of the rest.
    pub fn partial(&self) -> bool {
        self.0.run.partial
    }

    /// In scheduling order, then those that `only` or `skip` removed.
    pub fn checks(&self) -> impl Iterator<Item = Entry<'_>> {
        self.0.checks.iter().map(Entry)
    }
}

impl<'a> Entry<'a> {
    /// A slot, a custom check's key, or `<target>:<slot>`.
    pub fn name(self) -> &'a str {
        &self.0.name
    }

    /// The tool that filled it, if any did.
    pub fn adapter(self) -> Option<&'a str> {
        self.0.adapter.as_deref()
    }

    /// Its verdict, after the baseline. True if it was skipped.
    pub fn ok(self) -> bool {
        self.0.ok
    }

    /// Whether it sat the run out.
    pub fn skipped(self) -> bool {
        self.0.skipped
    }

    /// Whether its result was replayed.
    pub fn cached(self) -> bool {
        self.0.cached
    }

    /// Why it was skipped, or failed without an ordinary verdict.
    pub fn reason(self) -> Option<&'a str> {
        self.0.reason.as_deref()
    }
}
