//! The nodes of the Merkle tree whose root is a check's key.

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::{Digest, Hasher};

/// Named digests: a directory, an environment, the parts of a key.
///
/// A key is a digest of listings and an explanation is a comparison of the same listings,
/// so the two cannot disagree.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing(pub Vec<(BString, Digest)>);

impl Listing {
    pub fn push(&mut self, name: impl Into<BString>, digest: Digest) {
        self.0.push((name.into(), digest));
    }

    pub fn digest(&self) -> Digest {
        let mut hasher = Hasher::new("listing");
        for (name, digest) in &self.0 {
            hasher.field(name).field(digest.0);
        }
        hasher.finish()
    }
}
