//! A command's two output streams, kept on disk with the order in which they arrived.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use checkride_model::RawFiles;
use tempfile::TempDir;

/// Where a runner is told to write its report.
pub const REPORT: &str = "report.json";
/// The two streams, then a 4-byte entry for each chunk: its stream in the low bit, and its length.
const FILES: [&str; 3] = ["stdout", "stderr", "order"];
const CHUNK_BYTES: usize = 64 << 10;
/// A longer line is handed on in pieces.
const MAX_LINE_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Stdout,
    Stderr,
}

pub struct Capture {
    dir: TempDir,
    pub recorder: Recorder,
}

/// The files while they are open, and then why they were closed early, if they were.
#[derive(Clone)]
pub struct Recorder(Arc<Mutex<Result<[File; 3], Option<io::Error>>>>);

impl Capture {
    pub fn new() -> io::Result<Self> {
        use std::os::unix::fs::PermissionsExt;
        let private = std::fs::Permissions::from_mode(0o700);
        let dir = tempfile::Builder::new().prefix("ck-").permissions(private).tempdir()?;
        let [stdout, stderr, order] = FILES.map(|name| File::create(dir.path().join(name)));
        Ok(Self { dir, recorder: Recorder(Arc::new(Mutex::new(Ok([stdout?, stderr?, order?])))) })
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// Stops recording. An error means that some output was lost.
    pub fn close(&self) -> io::Result<()> {
        let mut state = self.recorder.0.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::replace(&mut *state, Err(None)).err().flatten().map_or(Ok(()), Err)
    }

    pub fn files(&self) -> RawFiles {
        RawFiles {
            stdout: Some(self.path(FILES[0])),
            stderr: Some(self.path(FILES[1])),
            reports: vec![self.path(REPORT)],
        }
    }

    /// Hands each line to `each` with its line end, in the order in which the lines were finished.
    pub fn for_each_line(
        &self,
        each: &mut dyn FnMut(Stream, &[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let [stdout, stderr, order] = FILES.map(|name| File::open(self.path(name)));
        let mut streams = [(Stream::Stdout, stdout?, vec![]), (Stream::Stderr, stderr?, vec![])];
        let (mut order, mut entry, mut chunk) = (BufReader::new(order?), [0; 4], Vec::new());
        while order.read_exact(&mut entry).is_ok() {
            let entry = u32::from_le_bytes(entry) as usize;
            let (stream, file, line) = &mut streams[entry & 1];
            chunk.resize(entry >> 1, 0);
            file.read_exact(&mut chunk)?;
            for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
                line.extend_from_slice(piece);
                if piece.ends_with(b"\n") || line.len() >= MAX_LINE_BYTES {
                    each(*stream, line)?;
                    line.clear();
                }
            }
        }
        let mut unfinished = streams.iter().filter(|(_, _, line)| !line.is_empty());
        unfinished.try_for_each(|(stream, _, line)| each(*stream, line))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir().join(name)
    }
}

impl Recorder {
    /// Reads `pipe` to its end even if the disk is full, so that the command is never held up.
    pub fn copy(&self, stream: Stream, pipe: &mut dyn Read) {
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            let read = match pipe.read(&mut buffer) {
                Ok(0) => return,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                read => read,
            };
            let broken = read.is_err();
            let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            if let Ok(files) = &mut *state
                && let Err(error) = read.and_then(|length| write(files, stream, &buffer[..length]))
            {
                *state = Err(Some(error));
            }
            if broken {
                return;
            }
        }
    }
}

fn write(files: &mut [File; 3], stream: Stream, chunk: &[u8]) -> io::Result<()> {
    files[stream as usize].write_all(chunk)?;
    files[2].write_all(&((chunk.len() as u32) << 1 | stream as u32).to_le_bytes())
}
