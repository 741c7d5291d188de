//! Content digests.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A blake3 hash.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest(#[serde(with = "serde_bytes")] pub [u8; 32]);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        blake3::hash(bytes.as_ref()).into()
    }

    /// Holds within one build and platform. `value` must feed `Hash` all of itself, as a derive does.
    pub fn of_value(value: impl std::hash::Hash) -> Self {
        Hasher::new("value").value(value).finish()
    }

    pub fn of_reader(reader: impl std::io::Read) -> std::io::Result<Self> {
        Ok(blake3::Hasher::new().update_reader(reader)?.finalize().into())
    }
}

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Self {
        Self(*hash.as_bytes())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&blake3::Hash::from_bytes(self.0).to_hex())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:.12}")
    }
}

/// The bytes that a value feeds to `Hash`.
struct Fed<'a>(&'a mut Vec<u8>);

impl std::hash::Hasher for Fed<'_> {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("only the bytes are used")
    }
}

/// Digests a sequence of fields. Each carries its length, so no two sequences collide.
pub struct Hasher(Vec<u8>);

impl Hasher {
    /// `kind` keeps digests of different things apart.
    pub fn new(kind: &str) -> Self {
        let mut hasher = Self(Vec::with_capacity(512));
        hasher.field(kind);
        hasher
    }

    pub fn field(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        let bytes = bytes.as_ref();
        self.0.extend_from_slice(&(bytes.len() as u64).to_le_bytes());
        self.0.extend_from_slice(bytes);
        self
    }

    /// See [`Digest::of_value`].
    pub fn value(&mut self, value: impl std::hash::Hash) -> &mut Self {
        self.nested(|inner| value.hash(&mut Fed(&mut inner.0)))
    }

    /// Adds `text` so that it digests alike wherever `place` is: two checkouts then share keys.
    pub fn field_without(&mut self, text: &[u8], place: &std::path::Path) -> &mut Self {
        let pieces = crate::split_at_place(text, place.as_os_str().as_encoded_bytes());
        self.nested(|inner| _ = pieces.iter().fold(inner.field("pieces"), Self::field))
    }

    /// One field, of all that `fill` adds.
    fn nested(&mut self, fill: impl FnOnce(&mut Self)) -> &mut Self {
        let start = self.field([]).0.len();
        fill(self);
        let length = ((self.0.len() - start) as u64).to_le_bytes();
        self.0[start - length.len()..start].copy_from_slice(&length);
        self
    }

    pub fn finish(&self) -> Digest {
        Digest::of(&self.0)
    }
}
