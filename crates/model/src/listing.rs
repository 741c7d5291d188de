//! The nodes of the Merkle tree whose root is a check's key.

use std::sync::LazyLock;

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

    /// The digest of a listing of nothing.
    pub fn empty_digest() -> Digest {
        static EMPTY: LazyLock<Digest> = LazyLock::new(|| Listing::default().digest());
        *EMPTY
    }

    pub fn digest(&self) -> Digest {
        Self::digest_of(self.0.iter().map(|(name, digest)| (name.as_slice(), *digest)))
    }

    /// The digest that a listing of these items would have.
    pub fn digest_of<'a>(items: impl Iterator<Item = (&'a [u8], Digest)>) -> Digest {
        let mut hasher = Hasher::with_room("listing", 16 + 80 * items.size_hint().0);
        for (name, digest) in items {
            hasher.field(name).field(digest.0);
        }
        hasher.finish()
    }
}
