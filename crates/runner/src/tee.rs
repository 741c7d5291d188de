//! Passes a child's output on, and keeps a copy.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// A program that prints more is not recorded.
const LIMIT: usize = 16 << 20;
const POLL: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
/// How long after its exit something that it started may hold its streams.
const DRAIN: Duration = Duration::from_millis(200);

struct Stream {
    from: Option<File>,
    to: File,
    copy: Vec<u8>,
}

/// Also gives all of its stdout and stderr, if they have ended and are not too long.
pub(crate) fn wait(mut child: Child) -> io::Result<(ExitStatus, Option<[Vec<u8>; 2]>)> {
    let mut streams = [
        Stream::new(child.stdout.take().map(Into::into), io::stdout())?,
        Stream::new(child.stderr.take().map(Into::into), io::stderr())?,
    ];
    let mut exited = None;
    while streams.iter().any(|it| it.from.is_some()) {
        let mut open = Vec::from_iter(streams.iter_mut().filter(|it| it.from.is_some()));
        let pipes = open.iter().flat_map(|it| &it.from);
        let mut polled = Vec::from_iter(pipes.map(|pipe| PollFd::new(pipe, PollFlags::IN)));
        rustix::io::retry_on_intr(|| poll(&mut polled, Some(&POLL)))?;
        let are_ready = Vec::from_iter(polled.iter().map(|it| !it.revents().is_empty()));
        let mut ready = open.iter_mut().zip(are_ready).filter(|(_, is_ready)| *is_ready);
        ready.try_for_each(|(stream, _)| stream.pass_on())?;
        if child.try_wait()?.is_some() && exited.get_or_insert_with(Instant::now).elapsed() > DRAIN
        {
            break;
        }
    }
    let is_whole = streams.iter().all(|it| it.from.is_none() && it.copy.len() <= LIMIT);
    for Stream { from, to, .. } in &mut streams {
        // A daemon would die of its next write to a closed pipe.
        if let Some(from) = from.take() {
            _ = Command::new("cat").stdin(from).stdout(to.try_clone()?).spawn();
        }
    }
    Ok((child.wait()?, is_whole.then(|| streams.map(|it| it.copy))))
}

impl Stream {
    fn new(from: Option<OwnedFd>, to: impl AsFd) -> io::Result<Self> {
        let to = to.as_fd().try_clone_to_owned()?.into();
        Ok(Self { from: from.map(Into::into), to, copy: Vec::new() })
    }

    fn pass_on(&mut self) -> io::Result<()> {
        let mut block = [0; 64 << 10];
        let length = self.from.as_ref().map_or(Ok(0), |mut from| from.read(&mut block))?;
        self.from.take_if(|_| length == 0);
        if self.copy.len() <= LIMIT {
            self.copy.extend_from_slice(&block[..length]);
        }
        self.to.write_all(&block[..length])
    }
}
