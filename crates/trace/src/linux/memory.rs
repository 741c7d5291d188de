//! A call's arguments, read from the memory of the thread that made it. Nothing here allocates.

use std::io;

use super::{Tid, sys};

pub const PATH_MAX: usize = libc::PATH_MAX as usize;

/// Why a call cannot be followed.
#[derive(Clone, Copy, Debug)]
pub enum Unseen {
    /// The call will fail in the same way, or its thread is gone, or it names nothing that we list.
    Harmless,
    Obstacle(&'static str),
}

impl From<io::Error> for Unseen {
    fn from(error: io::Error) -> Self {
        match error.raw_os_error() {
            Some(libc::EFAULT | libc::ESRCH | libc::ENOENT) => Self::Harmless,
            Some(libc::ENAMETOOLONG) => Self::Obstacle("it uses a path that is too long to follow"),
            Some(libc::EPERM | libc::EACCES) => {
                Self::Obstacle("it runs a program that cannot be inspected")
            }
            _ => Self::Obstacle("the tracer ran out of memory or descriptors"),
        }
    }
}

pub fn fill(tid: Tid, address: u64, buffer: &mut [u8]) -> Result<(), Unseen> {
    // arm64 ignores a pointer's top byte, but not when another process reads through it.
    let address = if cfg!(target_arch = "aarch64") { address << 8 >> 8 } else { address };
    let count = sys::read_memory(tid, address, buffer)?;
    if count == buffer.len() { Ok(()) } else { Err(Unseen::Harmless) }
}

pub fn words<const N: usize>(tid: Tid, address: u64) -> Result<[u64; N], Unseen> {
    let mut bytes = [[0; 8]; N];
    fill(tid, address, bytes.as_flattened_mut())?;
    Ok(bytes.map(u64::from_ne_bytes))
}

/// Without its terminator. A null pointer gives the empty path.
pub fn path(tid: Tid, address: u64, buffer: &mut [u8; PATH_MAX]) -> Result<&[u8], Unseen> {
    const PAGE: u64 = 4096;
    if address == 0 {
        return Ok(&[]);
    }
    let mut length = 0;
    while length < PATH_MAX {
        // Most paths are short, and the page after one may not be mapped.
        let next = address.wrapping_add(length as u64);
        let wanted = if length == 0 { 256 } else { PATH_MAX - length };
        let part = &mut buffer[length..][..wanted.min((PAGE - next % PAGE) as usize)];
        fill(tid, next, part)?;
        if let Ok(end) = std::ffi::CStr::from_bytes_until_nul(part).map(|it| it.count_bytes()) {
            return Ok(&buffer[..length + end]);
        }
        length += part.len();
    }
    Err(Unseen::Harmless)
}
