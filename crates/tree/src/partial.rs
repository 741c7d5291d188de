//! A directory's digests for the regions that hold only a part of it. They spare a warm run the
//! matching of each name below it against globs, and go when anything below it changes.

use std::sync::Mutex;

use checkride_model::Digest;
use serde::{Deserialize, Serialize};

/// Later ones are not kept. To replace older ones could rewrite the stat cache in every run.
const MAX_KEPT: usize = 32;

/// Each under a digest of all that the walk which took it went by.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct PartialDigests(Mutex<Vec<(Digest, Digest)>>);

impl PartialDigests {
    pub fn get(&self, walk: Digest) -> Option<Digest> {
        let kept = self.0.lock().expect("not poisoned");
        kept.iter().find(|(of, _)| *of == walk).map(|(_, digest)| *digest)
    }

    /// Returns whether it was added.
    pub fn add(&self, walk: Digest, digest: Digest) -> bool {
        let mut kept = self.0.lock().expect("not poisoned");
        let is_added = kept.len() < MAX_KEPT && kept.iter().all(|(of, _)| *of != walk);
        kept.extend(is_added.then_some((walk, digest)));
        is_added
    }
}

impl Clone for PartialDigests {
    fn clone(&self) -> Self {
        Self(self.0.lock().expect("not poisoned").clone().into())
    }
}
