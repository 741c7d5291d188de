//! Opening and reading files, where a path may turn out to be a pipe or too large.

use std::io::{self, ErrorKind, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use rustix::fs::{CWD, Mode, OFlags};
use rustix::io::Errno;

const MAX_BYTES: u64 = 256 << 20;
/// The cheapest way to open a directory whose names are known.
#[cfg(target_os = "linux")]
pub(crate) const UNREAD: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
pub(crate) const UNREAD: OFlags = OFlags::RDONLY;

/// For a file that is parsed in memory. Refuses one past the limit, and reads a pipe that nothing
/// writes to as empty.
pub fn read_whole(path: &Path) -> io::Result<Vec<u8>> {
    let too_large =
        || io::Error::new(ErrorKind::FileTooLarge, "it is over 256 MiB, the most that is read");
    let file = open(path)?;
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

pub(crate) fn open(path: &Path) -> io::Result<std::fs::File> {
    open_in(CWD, path)
}

/// Opens a file without waiting, should a pipe have taken its place.
pub(crate) fn open_in(dir: BorrowedFd, path: impl rustix::path::Arg) -> io::Result<std::fs::File> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(dir, path, flags, Mode::empty())?.into())
}

pub(crate) fn open_dir(from: BorrowedFd, path: &Path, access: OFlags) -> Result<OwnedFd, Errno> {
    let flags = access | OFlags::DIRECTORY | OFlags::CLOEXEC;
    rustix::fs::openat(from, path, flags, Mode::empty())
}

pub(crate) fn sorted_names(dir: impl AsFd) -> Result<Vec<Vec<u8>>, Errno> {
    let mut names = Vec::new();
    each_name(dir, |name| names.push(name.to_vec()))?;
    names.sort_unstable();
    Ok(names)
}

/// Gives each name in a directory that was just opened.
pub(crate) fn each_name(dir: impl AsFd, mut take: impl FnMut(&[u8])) -> Result<(), Errno> {
    // `Dir` opens the directory again, and starts with room for only a few names.
    #[cfg(target_os = "linux")]
    let mut room = [std::mem::MaybeUninit::uninit(); 32 << 10];
    #[cfg(target_os = "linux")]
    let mut entries = rustix::fs::RawDir::new(dir, &mut room);
    #[cfg(not(target_os = "linux"))]
    let mut entries = rustix::fs::Dir::read_from(dir)?;
    while let Some(entry) = entries.next() {
        match entry?.file_name().to_bytes() {
            b"." | b".." => {}
            name => take(name),
        }
    }
    Ok(())
}
