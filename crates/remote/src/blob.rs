//! Bytes, and the SHA-256 digests by which the server knows them.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest as _, Sha256};
use tempfile::{NamedTempFile, TempPath};

use crate::api;

/// A larger blob is kept in a file, and streamed.
pub(crate) const SMALL: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Digest {
    hash: [u8; 32],
    pub size: u64,
}

pub struct Blob {
    pub digest: Digest,
    content: Content,
}

enum Content {
    Memory(Vec<u8>),
    Spooled(TempPath),
    File(PathBuf),
}

/// Makes a blob of what is written to it.
#[derive(Default)]
pub(crate) struct Spool {
    hasher: Sha256,
    pub size: u64,
    memory: Vec<u8>,
    file: Option<NamedTempFile>,
}

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self { hash: Sha256::digest(bytes).into(), size: bytes.len() as u64 }
    }

    pub fn of_file(path: &Path) -> io::Result<Self> {
        let (mut file, mut hasher, mut size) = (File::open(path)?, Sha256::new(), 0);
        let mut buffer = vec![0; 64 << 10];
        loop {
            match file.read(&mut buffer)? {
                0 => return Ok(Self { hash: hasher.finalize().into(), size }),
                read => {
                    hasher.update(&buffer[..read]);
                    size += read as u64;
                }
            }
        }
    }

    /// `None` if it is missing, or is no SHA-256 digest.
    pub(crate) fn from_api(digest: Option<&api::Digest>) -> Option<Self> {
        let api::Digest { hash: hex, size_bytes } = digest.filter(|it| it.hash.len() == 64)?;
        let mut hash = [0; 32];
        for (byte, pair) in hash.iter_mut().zip(hex.as_bytes().chunks(2)) {
            let digit = |at: usize| char::from(pair[at]).to_digit(16);
            *byte = (digit(0)? << 4 | digit(1)?) as u8;
        }
        Some(Self { hash, size: (*size_bytes).try_into().ok()? })
    }

    pub(crate) fn to_api(self) -> api::Digest {
        api::Digest { hash: self.hex(), size_bytes: self.size as i64 }
    }

    fn hex(&self) -> String {
        let digits = self.hash.iter().flat_map(|byte| [byte >> 4, byte & 15]);
        digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect()
    }
}

/// As it stands in a resource's name.
impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.hex(), self.size)
    }
}

impl Blob {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { digest: Digest::of(&bytes), content: Content::Memory(bytes) }
    }

    /// A copy of all that `reader` gives, in bounded memory.
    pub fn copy_of(mut reader: impl Read) -> io::Result<Self> {
        let mut spool = Spool::default();
        io::copy(&mut reader, &mut spool)?;
        Ok(spool.finish())
    }

    /// A file that is read only if the server lacks it.
    pub fn file(path: PathBuf, digest: Digest) -> Self {
        Self { digest, content: Content::File(path) }
    }

    pub(crate) fn message(message: &impl prost::Message) -> Self {
        Self::new(message.encode_to_vec())
    }

    pub fn reader(&self) -> io::Result<Box<dyn Read + Send + '_>> {
        Ok(match self.place() {
            Ok(bytes) => Box::new(bytes),
            Err(path) => Box::new(File::open(path)?),
        })
    }

    pub fn to_vec(&self) -> io::Result<Vec<u8>> {
        self.place().map_or_else(std::fs::read, |bytes| Ok(bytes.to_vec()))
    }

    /// Its bytes, or else the file that holds them.
    pub fn place(&self) -> Result<&[u8], &Path> {
        match &self.content {
            Content::Memory(bytes) => Ok(bytes),
            Content::Spooled(path) => Err(path),
            Content::File(path) => Err(path),
        }
    }
}

impl Spool {
    pub fn finish(self) -> Blob {
        let content = match self.file {
            Some(file) => Content::Spooled(file.into_temp_path()),
            None => Content::Memory(self.memory),
        };
        Blob { digest: Digest { hash: self.hasher.finalize().into(), size: self.size }, content }
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.hasher.update(bytes);
        self.size += bytes.len() as u64;
        if self.size > SMALL && self.file.is_none() {
            let start = std::mem::take(&mut self.memory);
            self.file.insert(NamedTempFile::new()?).write_all(&start)?;
        }
        match &mut self.file {
            Some(file) => file.write_all(bytes)?,
            None => self.memory.extend_from_slice(bytes),
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_well_formed_digest_is_taken() {
        let empty = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
        let read = |hash: &str, size_bytes| {
            Digest::from_api(Some(&api::Digest { hash: hash.to_owned(), size_bytes }))
        };
        assert_eq!(read(empty, 0), Some(Digest::of(b"")));
        assert_eq!(read(empty, -1), None);
        for hash in [&empty[1..], &"é".repeat(32), &"../.".repeat(16), &"+1".repeat(32)] {
            assert_eq!(read(hash, 0), None);
        }
    }

    #[test]
    fn a_large_copy_goes_to_a_file() {
        let bytes = vec![7; SMALL as usize + 1];
        let blob = Blob::copy_of(&bytes[..]).unwrap();
        assert_eq!(Digest::of_file(blob.place().unwrap_err()).unwrap(), Digest::of(&bytes));
        assert_eq!(blob.digest, Digest::of(&bytes));
    }
}
