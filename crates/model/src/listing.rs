//! The nodes of the Merkle tree whose root is a check's key.

use std::sync::LazyLock;

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::Digest;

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
        static EMPTY: LazyLock<Digest> = LazyLock::new(|| Digest::of(ListingHasher::KIND));
        *EMPTY
    }

    pub fn digest(&self) -> Digest {
        Self::digest_of(self.0.iter().map(|(name, digest)| (name.as_slice(), *digest)))
    }

    /// The digest that a listing of these items would have.
    pub fn digest_of<'a>(items: impl Iterator<Item = (&'a [u8], Digest)>) -> Digest {
        let mut hasher = ListingHasher::with_room(items.size_hint().0);
        items.for_each(|(name, digest)| hasher.push(&[name], digest));
        hasher.finish()
    }
}

/// Digests a listing that nobody needs to hold.
pub struct ListingHasher(Vec<u8>);

impl ListingHasher {
    const KIND: &[u8] = b"listing";

    pub fn with_room(items: usize) -> Self {
        let mut bytes = Vec::with_capacity(Self::KIND.len() + 64 * items);
        bytes.extend_from_slice(Self::KIND);
        Self(bytes)
    }

    /// The item's name is its `pieces`, joined.
    pub fn push(&mut self, pieces: &[&[u8]], digest: Digest) {
        let length = pieces.iter().map(|piece| piece.len()).sum::<usize>();
        self.0.extend_from_slice(&u32::try_from(length).expect("a name is short").to_le_bytes());
        pieces.iter().for_each(|piece| self.0.extend_from_slice(piece));
        self.0.extend_from_slice(&digest.0);
    }

    pub fn finish(&self) -> Digest {
        if self.0.len() == Self::KIND.len() { Listing::empty_digest() } else { Digest::of(&self.0) }
    }
}
