//! seccomp's user notification reports the calls. ptrace sees only signals, forks and execs.
//!
//! Each command has three threads. One installs the filter, which is per thread and inherited, and
//! spawns the command, so that our address space is never forked. One answers the calls. One is the
//! ptrace tracer.

mod calls;
mod filter;
mod fstat;
mod interpreter;
mod keeper;
mod memory;
mod paths;
mod probe;
mod reaping;
mod recorder;
mod registers;
mod session;
mod signals;
mod sockets;
mod spawn;
mod sys;

use std::io;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use probe::can_trace;
use recorder::Recorder;
use session::Session;
pub use sockets::Listeners;

use crate::{Invocation, Spawned, Trace};

/// A thread's id. The first thread of a process has the id of the process.
type Tid = i32;

/// Gathers one trace, of any number of commands.
pub struct Tracer {
    shared: Arc<Shared>,
    sessions: Mutex<Vec<Session>>,
}

struct Shared {
    /// `None` once the trace is taken.
    recorder: Mutex<Option<Recorder>>,
}

impl Shared {
    fn record<T>(&self, work: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
        lock(&self.recorder).as_mut().map(work)
    }
}

impl Tracer {
    /// `on_stuck` is called if a command may hang because it is traced. The trace then has an obstacle.
    pub fn new(on_stuck: impl Fn() + Send + Sync + 'static) -> Self {
        let recorder = Mutex::new(Some(Recorder::new(Box::new(on_stuck))));
        Self { shared: Arc::new(Shared { recorder }), sessions: Mutex::default() }
    }

    /// `on_exit` is called from another thread. If tracing cannot be set up, this fails, and the
    /// trace has an obstacle.
    pub fn spawn(
        &self,
        command: Invocation,
        on_exit: impl FnOnce(ExitStatus) + Send + 'static,
    ) -> io::Result<Spawned> {
        let (session, spawned) = Session::start(&self.shared, command, Box::new(on_exit))?;
        let mut sessions = lock(&self.sessions);
        sessions.retain(Session::has_processes);
        sessions.push(session);
        Ok(spawned)
    }

    /// Processes that are still running go on, unobserved, even after this one has exited.
    pub fn finish(self) -> Trace {
        let recorder = lock(&self.shared.recorder).take();
        recorder.expect("taken only here").finish()
    }
}

/// A panic while recording is caught, and becomes an obstacle.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
