//! Passes each signal on as if there were no tracer. Nothing here allocates.
//!
//! A signal takes a call back out of seccomp's queue, and unless its handler has `SA_RESTART` the
//! call fails with `EINTR`. No program expects that of `stat`, so we have the kernel repeat it. A
//! call that had got through and was really blocked must still fail.

use std::ffi::CStr;
use std::io::Write;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{CWD, FileType, Mode, OFlags};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::Tid;
use super::calls::{At, Call, Op, PATH_AT, SocketOp};
use super::memory::{self, PATH_MAX};
use super::registers::Restarter;
use super::sys::{self, Request};

/// Lets a thread go on from the state that `wait` reported. `was_allowed` says whether a call may be
/// the last that the thread got through.
pub fn resume(
    restarter: &mut Restarter,
    tid: Tid,
    status: i32,
    was_allowed: impl Fn(&Call) -> bool,
) {
    let (event, signal) = (status >> 16, libc::WSTOPSIG(status));
    let request = if libc::WIFSTOPPED(status) && event == 0 {
        let was_queued = |call: &Call| {
            call.op().is_some_and(|op| {
                is_held(call, op) && !(can_block(tid, call, op) && was_allowed(call))
            })
        };
        restarter.before_signal(tid, signal, was_queued);
        Request::Continue(signal)
    } else {
        restarter.at_trap(tid);
        match event {
            0 => return,
            libc::PTRACE_EVENT_STOP if stops(signal) => Request::Listen,
            _ => Request::Continue(0),
        }
    };
    // It fails only if the thread has been killed.
    let _ = sys::request(tid, request);
}

pub fn stops(signal: i32) -> bool {
    matches!(signal, libc::SIGSTOP | libc::SIGTSTP | libc::SIGTTIN | libc::SIGTTOU)
}

fn is_held(call: &Call, op: Op) -> bool {
    match op {
        Op::Socket(SocketOp::SendTo) => call.args[5] as u32 != 0,
        Op::Reap(options) => call.args[options] as i32 & libc::WNOHANG != 0,
        _ => true,
    }
}

fn can_block(tid: Tid, call: &Call, op: Op) -> bool {
    let socket = call.args[0] as i32;
    let send_waits =
        |flags: u64| flags as i32 & libc::MSG_DONTWAIT == 0 && is_blocking(tid, socket);
    match op {
        Op::Open(at, flags) => opens_fifo(tid, call, at, call.flags(flags)) == Some(true),
        Op::OpenHow => memory::words(tid, call.args[2])
            .is_ok_and(|[flags]| opens_fifo(tid, call, PATH_AT, flags as i32) == Some(true)),
        Op::Socket(SocketOp::Connect) => is_blocking(tid, socket),
        Op::Socket(SocketOp::SendTo) => send_waits(call.args[3]),
        Op::Socket(SocketOp::SendMessage) => send_waits(call.args[2]) && !has_room(tid, socket),
        Op::Socket(SocketOp::SendMessages) => send_waits(call.args[3]) && !has_room(tid, socket),
        _ => false,
    }
}

/// Whether it opens one end of a FIFO, and waits for the other.
fn opens_fifo(tid: Tid, call: &Call, at: At, flags: i32) -> Option<bool> {
    const PIPEFS: i64 = 0x5049_5045;
    if flags & (libc::O_NONBLOCK | libc::O_PATH | libc::O_RDWR) != 0 {
        return Some(false);
    }
    let (mut name, mut whole) = ([0; PATH_MAX], [0; PATH_MAX + 64]);
    let name = memory::path(tid, call.args[at.1], &mut name).ok()?;
    let (mut rest, own) = (&mut whole[..], name.strip_prefix(b"/proc/self/"));
    match call.dir(at) {
        _ if own.is_some() => write!(rest, "/proc/{tid}/"),
        _ if name.starts_with(b"/") => Ok(()),
        libc::AT_FDCWD => write!(rest, "/proc/{tid}/cwd/"),
        dir => write!(rest, "/proc/{tid}/fd/{dir}/"),
    }
    .and_then(|()| rest.write_all(own.unwrap_or(name)))
    .ok()?;
    let path = CStr::from_bytes_until_nul(&whole).ok()?;
    let is_fifo = FileType::from_raw_mode(rustix::fs::stat(path).ok()?.st_mode) == FileType::Fifo;
    // A pipe, opened as `/dev/stdout`, never waits.
    Some(is_fifo && rustix::fs::statfs(path).ok()?.f_type as i64 != PIPEFS)
}

fn is_blocking(tid: Tid, fd: i32) -> bool {
    let flags = field(format_args!("/proc/{tid}/fdinfo/{fd}"), "flags:", 8);
    flags.is_none_or(|flags| flags & libc::O_NONBLOCK == 0)
}

/// Containers often forbid taking another's descriptor. We then know of no room.
fn has_room(tid: Tid, fd: i32) -> bool {
    let room = || {
        let process = Pid::from_raw(status_field(tid, "Tgid:")?)?;
        let process = pidfd_open(process, PidfdFlags::empty()).ok()?;
        let socket = pidfd_getfd(process, fd, PidfdGetfdFlags::empty()).ok()?;
        poll(&mut [PollFd::new(&socket, PollFlags::OUT)], Some(&Timespec::default())).ok()
    };
    room() == Some(1)
}

/// One of the ids near the start of a thread's `status`.
pub fn status_field(tid: Tid, name: &str) -> Option<i32> {
    field(format_args!("/proc/{tid}/status"), name, 10)
}

pub fn field(path: std::fmt::Arguments<'_>, name: &str, radix: u32) -> Option<i32> {
    let (mut buffer, mut text) = ([0; 64], [0; 512]);
    (&mut buffer[..]).write_fmt(path).ok()?;
    let path = CStr::from_bytes_until_nul(&buffer).ok()?;
    let file = rustix::fs::openat(CWD, path, OFlags::CLOEXEC, Mode::empty()).ok()?;
    let length = rustix::io::read(file, &mut text).ok()?;
    let mut lines = text[..length].split(|byte| *byte == b'\n');
    let value = lines.find_map(|line| line.strip_prefix(name.as_bytes()))?;
    i32::from_str_radix(str::from_utf8(value).ok()?.trim(), radix).ok()
}
