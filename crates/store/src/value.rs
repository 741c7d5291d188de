//! A record's bytes, as they were read.

use std::fs::File;
use std::io;
use std::ops::Deref;
use std::path::Path;

use memmap2::{Mmap, MmapOptions};

use crate::Checksum;

/// It ends in its checksum, which is no part of what it derefs to.
pub struct Value(Held);

enum Held {
    Read(Vec<u8>),
    /// A copy of a large repo's stat cache would hold up its scan.
    Mapped(Mmap),
}

impl Value {
    pub(crate) fn inline(bytes: Vec<u8>) -> Self {
        Self(Held::Read(bytes))
    }

    #[allow(unsafe_code)]
    pub(crate) fn of_file(path: &Path) -> io::Result<Self> {
        // SAFETY: the store's files are replaced by a rename, and never written in place.
        let mapped = unsafe { MmapOptions::new().populate().map(&File::open(path)?) }?;
        Ok(Self(Held::Mapped(mapped)))
    }

    /// The content, and the checksum.
    pub(crate) fn parts(&self) -> (&[u8], &[u8]) {
        let all: &[u8] = match &self.0 {
            Held::Read(bytes) => bytes,
            Held::Mapped(mapped) => mapped,
        };
        all.split_at(all.len().saturating_sub(size_of::<Checksum>()))
    }
}

impl Deref for Value {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.parts().0
    }
}
