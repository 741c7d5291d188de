//! Counts a session's blocked stops, so that a gate which cannot turn green does not loop for ever.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::text::short_hash;
use crate::{Harness, Payload};

/// Blocks in a row with the same failures on the same inputs.
const STALLED_BLOCKS: u32 = 3;
/// The same, where the harness calls each stop a turn's first. Its flag has been known to stick.
const STALLED_FIRST_BLOCKS: u32 = 7;
/// Blocks in a row, whatever changes between them.
const BLOCKS: u32 = 20;

pub(super) enum Patience {
    Block(Stop),
    Spent,
}

#[derive(Clone, Copy)]
pub(super) struct Stop {
    pub is_repeat: bool,
    /// Whether an earlier block gave the agent the digest.
    pub was_told: bool,
    /// Whether the next stop may be let through.
    pub is_last: bool,
}

pub(super) struct Record {
    file: PathBuf,
    is_repeat: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Counts {
    blocks: u32,
    stalled: u32,
    fingerprint: String,
}

impl Record {
    pub fn of(out: &Path, harness: Harness, payload: &Payload) -> Self {
        let name = format!(".gate-{}-{}.json", harness.name(), short_hash(payload.session()));
        Self { file: out.join(name), is_repeat: payload.is_repeat() }
    }

    pub fn clear(&self) {
        // Most turns have none.
        let _ = std::fs::remove_file(&self.file);
    }

    pub fn count(&self, fingerprint: &str) -> Patience {
        let last = std::fs::read(&self.file).ok().and_then(|it| serde_json::from_slice(&it).ok());
        let last: Counts = last.unwrap_or_default();
        let stalled = if last.fingerprint == fingerprint { last.stalled } else { 0 };
        let most_stalled = if self.is_repeat { STALLED_BLOCKS } else { STALLED_FIRST_BLOCKS };
        if stalled >= most_stalled || last.blocks >= BLOCKS {
            self.clear();
            return Patience::Spent;
        }
        let (blocks, stalled) = (last.blocks + 1, stalled + 1);
        let is_saved = self.save(&Counts { blocks, stalled, fingerprint: fingerprint.to_owned() });
        // With nowhere to count, only the harness's word bounds the loop.
        if is_saved.is_err() && self.is_repeat {
            return Patience::Spent;
        }
        Patience::Block(Stop {
            is_repeat: self.is_repeat || blocks > 1,
            was_told: self.is_repeat && blocks > 1,
            is_last: is_saved.is_err() || stalled == most_stalled || blocks == BLOCKS,
        })
    }

    /// Never makes the checkout's own directory, which may have been deleted.
    fn save(&self, counts: &Counts) -> std::io::Result<()> {
        self.file.parent().filter(|out| !out.is_dir()).map_or(Ok(()), std::fs::create_dir)?;
        std::fs::write(&self.file, serde_json::to_vec(counts)?)
    }
}
