//! A cache of a split runner's set-up, such as its transforms. It is kept for as long as all holds
//! that the set-up read in the runs which filled it.
//!
//! Between runs its directory is named after that witness, so one that a killed run leaves is never found.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use checkride_witness::Witness;

use super::MOST_SECTIONS;

pub(super) struct SetUpCache {
    pub dir: PathBuf,
    /// What its contents rest on, which a run that uses them does not read again.
    pub reads: Option<Witness>,
}

impl SetUpCache {
    /// `reads` is what it was last kept with, if that still holds.
    pub fn take(records: &Path, reads: Option<Witness>) -> io::Result<Self> {
        let dir = records.join("cache");
        if dir.exists() {
            fs::remove_dir_all(&dir)?;
        }
        let reads = reads.filter(|it| {
            it.sections().count() < MOST_SECTIONS && fs::rename(kept(records, it), &dir).is_ok()
        });
        fs::create_dir_all(&dir)?;
        Ok(Self { dir, reads })
    }

    /// `reads` has those of this run too. Gives the place where it is kept, unless it is empty.
    pub fn keep(self, reads: &Witness) -> Option<PathBuf> {
        let place = kept(self.dir.parent()?, reads);
        self.dir.read_dir().ok()?.next()?.ok()?;
        fs::rename(&self.dir, &place).ok().map(|()| place)
    }
}

fn kept(records: &Path, reads: &Witness) -> PathBuf {
    records.join(format!("cache-{:.32}", reads.id()))
}
