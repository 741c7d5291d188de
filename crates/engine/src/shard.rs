//! Which part of a run a machine has, and the file in which it says what it did.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::disk;

pub(crate) const RECORD: &str = "summary.shard.json";
const MOST_SHARDS: usize = 1000;

/// `I/N`, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub(crate) index: usize,
    pub(crate) count: usize,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(index, count)| {
            Some(Self { index: index.trim().parse().ok()?, count: count.trim().parse().ok()? })
        });
        let advice =
            || format!("write I/N, as in 2/4, with I from 1 to N and N up to {MOST_SHARDS}");
        numbers.filter(Self::is_valid).ok_or_else(advice)
    }
}

impl Shard {
    pub(crate) fn is_valid(&self) -> bool {
        (1..=self.count).contains(&self.index) && self.count <= MOST_SHARDS
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// Whether we wrote this file, by how it starts.
pub(crate) fn is_record(file: &Path) -> bool {
    disk::head(file).is_some_and(|it| it.starts_with(r#"{"build":"#) && it.contains(r#""shard":"#))
}
