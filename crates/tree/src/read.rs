//! Reading a file that is parsed in memory: a config, a manifest, a baseline.

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use rustix::fs::OFlags;

const MAX_BYTES: u64 = 256 << 20;

/// Refuses a file past the limit, and reads a pipe that nothing writes to as empty.
pub fn read_whole(path: &Path) -> io::Result<Vec<u8>> {
    let too_large =
        || io::Error::new(ErrorKind::FileTooLarge, "it is over 256 MiB, the most that is read");
    let file = crate::hashing::open(path)?;
    let metadata = file.metadata()?;
    if metadata.len() > MAX_BYTES {
        return Err(too_large());
    }
    if !metadata.is_file() {
        rustix::fs::fcntl_setfl(&file, OFlags::empty())?;
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    file.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES { Err(too_large()) } else { Ok(bytes) }
}
