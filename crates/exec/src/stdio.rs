//! Our standard streams, which wait even where a parent has made them non-blocking.
//!
//! The flag is shared with the parent, and so is not ours to clear.

use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

/// Unbuffered.
#[derive(Clone, Copy)]
pub struct StdStream(BorrowedFd<'static>);

pub fn stdin() -> StdStream {
    StdStream(rustix::stdio::stdin())
}

pub fn stdout() -> StdStream {
    StdStream(rustix::stdio::stdout())
}

pub fn stderr() -> StdStream {
    StdStream(rustix::stdio::stderr())
}

impl StdStream {
    pub fn is_terminal(self) -> bool {
        self.0.is_terminal()
    }

    fn once_ready(
        self,
        ready: PollFlags,
        mut call: impl FnMut() -> rustix::io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            match call() {
                Err(Errno::AGAIN) => match poll(&mut [PollFd::new(&self.0, ready)], None) {
                    Ok(_) | Err(Errno::INTR) => {}
                    Err(error) => return Err(error.into()),
                },
                Err(Errno::INTR) => {}
                result => return Ok(result?),
            }
        }
    }
}

impl Write for StdStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.once_ready(PollFlags::OUT, || rustix::io::write(self.0, bytes))
    }

    /// In one piece, so that a line is not split by another process's.
    fn write_fmt(&mut self, text: std::fmt::Arguments<'_>) -> io::Result<()> {
        self.write_all(text.to_string().as_bytes())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for StdStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.once_ready(PollFlags::IN, || rustix::io::read(self.0, &mut *buffer))
    }
}

impl AsFd for StdStream {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0
    }
}
