//! A child's stream, written to disk as it arrives.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use tokio::io::{AsyncRead, AsyncReadExt};

/// Starts the name of each file that is still being written, so that a killed run's can be swept.
pub const TEMP_PREFIX: &str = ".checkride-partial-";

/// A file in `dir`, to be renamed into place. It has the permissions of any new file.
pub fn temp_file(dir: &Path) -> io::Result<NamedTempFile> {
    std::fs::create_dir_all(dir)?;
    // `tempfile_in` would put the file's random name in its error, where it only confuses.
    let create = |path: &Path| File::options().read(true).write(true).create_new(true).open(path);
    tempfile::Builder::new().prefix(TEMP_PREFIX).make_in(dir, create)
}

pub(crate) struct Capture {
    dir: PathBuf,
    /// Made at the first byte: most green checks print nothing.
    file: io::Result<Option<NamedTempFile>>,
    is_blank: bool,
}

impl Capture {
    pub fn new(dir: &Path) -> Self {
        Self { dir: dir.to_owned(), file: Ok(None), is_blank: true }
    }

    /// Reads to the end even once the disk has failed, so that the child never blocks.
    pub async fn drain(&mut self, pipe: &mut (impl AsyncRead + Unpin)) {
        let mut buffer = Vec::with_capacity(64 << 10);
        loop {
            buffer.clear();
            match pipe.read_buf(&mut buffer).await {
                Ok(0) => return,
                Ok(_) => self.write(&buffer),
                Err(error) => return self.file = Err(error),
            }
        }
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.is_blank &= bytes.iter().all(u8::is_ascii_whitespace);
        let written = match &mut self.file {
            Ok(Some(file)) => file.write_all(bytes),
            Ok(none) => temp_file(&self.dir).and_then(|file| none.insert(file).write_all(bytes)),
            Err(_) => return,
        };
        if let Err(error) = written {
            self.file = Err(error);
        }
    }

    /// The file, unless the stream held only white space.
    pub fn finish(self) -> io::Result<Option<NamedTempFile>> {
        Ok(self.file?.filter(|_| !self.is_blank))
    }
}
