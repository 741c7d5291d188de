//! How long each check took, in a file that `merge` writes and every shard reads.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use checkride_model::Digest;
use checkride_model::summary::Entry;
use serde::{Deserialize, Serialize};

use crate::{Error, disk};

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Times {
    /// By check.
    milliseconds: BTreeMap<String, u32>,
}

impl Times {
    /// A file that is not there yet knows no check.
    pub fn read(file: &Path) -> Result<Self, Error> {
        let bytes = match crate::read_whole(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            read => read.map_err(Error::io("read", file))?,
        };
        serde_json::from_slice(&bytes).map_err(|error| {
            Error::Usage(format!(
                "{} is no record of times ({error}); name one that `checkride merge --times` wrote",
                file.display()
            ))
        })
    }

    pub fn is_empty(&self) -> bool {
        self.milliseconds.is_empty()
    }

    pub fn digest(&self) -> Digest {
        Digest::of_value(&self.milliseconds)
    }

    /// What a check costs, at least 1. One with no record counts as the median.
    pub fn weights(&self) -> impl Fn(&str) -> u64 {
        let mut known = Vec::from_iter(self.milliseconds.values().copied());
        known.sort_unstable();
        let median = known.get(known.len() / 2).copied().unwrap_or(1);
        move |check| self.milliseconds.get(check).copied().unwrap_or(median).max(1).into()
    }

    /// Only a check that ran to a pass shows its time. Any other keeps the one that it had.
    pub fn write_with(mut self, rows: &[Entry], file: &Path) -> Result<(), Error> {
        let time = |row: &Entry| {
            let measured = (row.ok && !row.skipped && !row.cached)
                .then(|| row.duration_ms.try_into().unwrap_or(u32::MAX));
            Some((row.name.clone(), measured.or(self.milliseconds.get(&row.name).copied())?))
        };
        self.milliseconds = rows.iter().filter_map(time).collect();
        let text = serde_json::to_string_pretty(&self).expect("names and numbers serialise");
        disk::rewrite(file, &(text + "\n"))
    }
}
