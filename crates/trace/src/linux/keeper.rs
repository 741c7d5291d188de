//! A process that answers the calls of a daemon that a command has left, until the daemon ends.
//!
//! A filter cannot be removed, and with nobody listening every call that it holds back would fail.
//! The keeper is a fork of a process with threads, so nothing that it runs may allocate.

use std::io;
use std::os::fd::AsFd;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{self, Pid, WaitOptions};

use super::registers::Restarter;
use super::sys::{self, Listener, Request};
use super::{Tid, signals};

/// When this returns, the keeper holds no descriptor or directory of ours, and is not our child.
#[allow(unsafe_code)]
pub fn start(listener: &Listener) -> io::Result<()> {
    let owner = process::getpid();
    // SAFETY: neither child allocates, locks or uses any descriptor but the listener.
    let child = unsafe {
        sys::fork(|| {
            sys::disown_all_but(listener.as_fd());
            let _ = (process::setsid(), process::chdir(c"/"));
            sys::fork(|| keep(listener, owner)).is_err().into()
        })
    }?;
    match wait_for(child)?.exit_status() {
        Some(0) => Ok(()),
        _ => Err(io::ErrorKind::OutOfMemory.into()),
    }
}

pub fn wait_for(child: Tid) -> io::Result<process::WaitStatus> {
    let wait = || process::waitpid(Pid::from_raw(child), WaitOptions::empty());
    Ok(rustix::io::retry_on_intr(wait)?.ok_or(Errno::CHILD)?.1)
}

fn keep(listener: &Listener, owner: Pid) -> i32 {
    let _ = rustix::thread::set_name(c"checkride-keep");
    let Ok(stops) = sys::child_signals() else { return 1 };
    let mut restarter = Restarter::default();
    let mut tried = [0; 256];
    loop {
        let mut ready = [PollFd::new(listener, PollFlags::IN), PollFd::new(&stops, PollFlags::IN)];
        if poll(&mut ready, None).is_err() {
            continue;
        }
        if ready[1].revents().contains(PollFlags::IN) {
            let _ = rustix::io::read(&stops, &mut [0; size_of::<libc::signalfd_siginfo>()]);
            while let Some((tid, status)) = sys::wait(libc::WNOHANG) {
                signals::resume(&mut restarter, tid, status, |_| true);
            }
        }
        if ready[0].revents().contains(PollFlags::HUP) {
            return 0;
        }
        if ready[0].revents().contains(PollFlags::IN)
            && let Ok(notification) = listener.receive()
        {
            // Its signals need a tracer too. Our owner is that until it exits, and Yama may forbid us.
            let (tid, slot) = (notification.tid, notification.tid as usize % tried.len());
            if tried[slot] != tid && !is_traced_by(tid, owner) {
                tried[slot] = tid;
                let _ = sys::request(tid, Request::Seize);
            }
            let _ = listener.allow(&notification);
        }
    }
}

fn is_traced_by(tid: Tid, owner: Pid) -> bool {
    let tracer = signals::status_field(tid, "TracerPid:");
    tracer.and_then(|it| signals::status_field(it, "Tgid:")) == Some(owner.as_raw_nonzero().get())
}
