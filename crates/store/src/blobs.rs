//! Files kept by their content: raw output, and a check's outputs. They pass in bounded memory.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek, Write};
use std::path::{Path, PathBuf};

use checkride_model::Digest;
use tempfile::NamedTempFile;

use crate::index::Row;
use crate::{FILES, Fault, INLINE_LIMIT, Store};

impl Store {
    /// Keeps a copy of the file at `path`, and gives its digest.
    pub fn put_blob(&mut self, path: &Path) -> Option<Digest> {
        let kept = self.is_writable().then(|| self.copy_in(path))?;
        self.survive(kept)
    }

    pub fn put_blob_bytes(&mut self, bytes: &[u8]) -> Option<Digest> {
        let digest = self.is_writable().then(|| Digest::of(bytes))?;
        if bytes.len() <= INLINE_LIMIT {
            self.unwritten.insert(digest, Row::Inline(bytes.to_vec()));
            return Some(digest);
        }
        let written = self.write_file(digest, bytes.len() as u64, |copy| copy.write_all(bytes));
        self.survive(written).map(|()| digest)
    }

    /// The blob's bytes, already verified.
    pub fn blob(&mut self, digest: Digest) -> Option<Box<dyn Read>> {
        let verified: Option<Box<dyn Read>> = match self.row(digest)? {
            Row::Inline(bytes) if Digest::of(&bytes) == digest => {
                Some(Box::new(Cursor::new(bytes)))
            }
            Row::Inline(_) => None,
            Row::File { .. } => File::open(self.file(digest)).ok().and_then(|mut file| {
                (Digest::of_reader(&file).ok()? == digest).then_some(())?;
                file.rewind().ok()?;
                Some(Box::new(file) as _)
            }),
        };
        verified.or_else(|| self.discard(digest))
    }

    fn copy_in(&mut self, path: &Path) -> Result<Digest, Fault> {
        let mut source = File::open(path)?;
        let size = source.metadata()?.len();
        if size <= INLINE_LIMIT as u64 {
            let mut bytes = Vec::new();
            source.read_to_end(&mut bytes)?;
            let digest = Digest::of(&bytes);
            self.unwritten.insert(digest, Row::Inline(bytes));
            return Ok(digest);
        }
        let digest = Digest::of_reader(&source)?;
        source.rewind()?;
        self.write_file(digest, size, |copy| io::copy(&mut source, copy).map(drop))?;
        Ok(digest)
    }

    pub(crate) fn write_file(
        &mut self,
        id: Digest,
        size: u64,
        write: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<(), Fault> {
        std::fs::create_dir_all(self.files_dir())?;
        let mut partial = NamedTempFile::new_in(self.files_dir())?;
        write(partial.as_file_mut())?;
        // The row comes first, so that a kill leaves no file that the size cap does not count.
        if let Some(index) = &mut self.index {
            index.write(&HashMap::from([(id, Row::File { size })]), &[])?;
        }
        self.unwritten.remove(&id);
        self.has_grown = true;
        partial.persist(self.file(id)).map_err(|failed| failed.error)?;
        Ok(())
    }

    pub(crate) fn files_dir(&self) -> PathBuf {
        self.dir.join(FILES)
    }

    pub(crate) fn file(&self, id: Digest) -> PathBuf {
        self.files_dir().join(id.to_string())
    }
}
