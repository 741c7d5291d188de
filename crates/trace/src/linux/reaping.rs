//! A child's pidfd is readable as soon as it ends, but its parent can reap it only after its tracer
//! has. tokio panics if it finds the one without the other.

use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use super::Tid;
use super::calls::Call;
use super::signals::{field, status_field};

/// An id from another namespace may name a process that nobody is about to reap.
const PATIENCE: Duration = Duration::from_secs(1);

/// For a `wait` that does not block. Returns once the child that it names is running, or its parent's.
pub fn await_release(tid: Tid, call: &Call) {
    let Some(child) = child_of(tid, call).filter(|it| has_ended(*it) == Some(true)) else { return };
    let started = Instant::now();
    while status_field(child, "TracerPid:").is_some_and(|it| it != 0)
        && started.elapsed() < PATIENCE
    {
        std::thread::sleep(Duration::from_micros(50));
    }
}

fn child_of(tid: Tid, call: &Call) -> Option<Tid> {
    let [first, second] = [0, 1].map(|at| call.args[at] as i32);
    match first as libc::idtype_t {
        _ if call.number == libc::SYS_wait4 => Some(first),
        libc::P_PID => Some(second),
        libc::P_PIDFD => field(format_args!("/proc/{tid}/fdinfo/{second}"), "Pid:", 10),
        _ => None,
    }
    .filter(|child| *child > 0)
}

fn has_ended(process: Tid) -> Option<bool> {
    let process = pidfd_open(Pid::from_raw(process)?, PidfdFlags::empty()).ok()?;
    let ready = poll(&mut [PollFd::new(&process, PollFlags::IN)], Some(&Timespec::default()));
    Some(ready.ok()? == 1)
}
