//! Whether this process can trace.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use super::sys::{self, Listener, Request};
use super::{Tracer, keeper, session, signals};

/// Why nothing can be traced here, if so. It is decided once, by trying.
pub fn can_trace() -> Result<(), &'static str> {
    static ANSWER: LazyLock<Result<(), String>> = LazyLock::new(probe);
    ANSWER.as_ref().map(drop).map_err(String::as_str)
}

fn probe() -> Result<(), String> {
    let id = std::process::id().to_string();
    if !std::fs::read_link("/proc/self").is_ok_and(|it| it == Path::new(&id)) {
        return Err("/proc does not show this process".to_owned());
    }
    // Asked first, since to try would be an obstacle to a checkride that traces us.
    if signals::status_field(sys::current_thread(), "TracerPid:") != Some(0) {
        return Err("checkride is itself being traced".to_owned());
    }
    // Before that, a listener is not told when its last process has gone.
    if kernel_version().is_some_and(|version| version < (5, 8)) {
        return Err("tracing needs Linux 5.8 or later".to_owned());
    }
    if is_fatal_to_try() {
        return Err("a sandbox forbids seccomp or ptrace".to_owned());
    }
    // This gets as far as `execve`, and needs no program.
    let tracer = Tracer::new(|| ());
    let _ = tracer.spawn((&Command::new("/")).into(), drop);
    let trace = tracer.finish();
    match trace.obstacle {
        Some(obstacle) if obstacle.starts_with("it ") => Err(NO_MEMORY.to_owned()),
        Some(obstacle) => Err(obstacle),
        None if trace.paths.is_empty() => Err(session::NO_SECCOMP.to_owned()),
        None => Ok(()),
    }
}

const NO_MEMORY: &str = "reading another process's memory is not permitted";

fn kernel_version() -> Option<(u32, u32)> {
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").ok()?;
    let mut numbers = release.split(|it: char| !it.is_ascii_digit()).flat_map(str::parse);
    numbers.next().zip(numbers.next())
}

/// A filter that we are under, such as systemd's, may kill for a call instead of refusing it.
#[allow(unsafe_code)]
fn is_fatal_to_try() -> bool {
    let status = std::fs::read_to_string("/proc/thread-self/status").unwrap_or_default();
    if !status.contains("Seccomp:\t2") {
        return false;
    }
    // SAFETY: these calls do not allocate. Each fails, if it returns.
    let child = unsafe {
        sys::fork(|| {
            let no_core = rustix::process::DumpableBehavior::NotDumpable;
            let _ = rustix::process::set_dumpable_behavior(no_core);
            let _ = Listener::install(&[]);
            let _ = sys::request(0, Request::Seize);
            let _ = sys::read_memory(0, 0, &mut []);
            0
        })
    };
    child.and_then(keeper::wait_for).is_ok_and(|status| status.signaled())
}
