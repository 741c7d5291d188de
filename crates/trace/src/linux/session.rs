//! The threads that trace one command.

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitStatus;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};

use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};
use rustix::process::{Pid, Signal, kill_process};

use super::calls::Op;
use super::recorder::Recorder;
use super::registers::Restarter;
use super::spawn::Prepared;
use super::sys::{self, Listener, Notification, Request};
use super::{Shared, Tid, filter, fstat, keeper, lock, reaping, signals};
use crate::{Invocation, Spawned};

pub const NO_SECCOMP: &str = "seccomp's user notification is not available";
const NO_RESOURCES: &str = "the tracer ran out of threads or descriptors";

type OnExit = Box<dyn FnOnce(ExitStatus) + Send>;

/// When it is dropped, a keeper takes over any process that is left.
pub struct Session {
    state: Arc<State>,
    /// Closed once the calls have been handed over, or there will be no more.
    handed_over: Receiver<()>,
}

struct State {
    shared: Arc<Shared>,
    has_processes: AtomicBool,
    /// Written to ask for a keeper.
    hand_over: OwnedFd,
}

/// What waits for the command's first process to end.
struct Root {
    on_exit: OnExit,
    /// Dropping it ends the thread that spawned the process, whose death `PR_SET_PDEATHSIG` reports.
    _parent: Sender<()>,
}

impl Session {
    pub fn start(
        shared: &Arc<Shared>,
        command: Invocation,
        on_exit: OnExit,
    ) -> io::Result<(Self, Spawned)> {
        let command = Prepared::new(command)?;
        let (session, spawned) = Self::set_up(shared, command, on_exit).map_err(|obstacle| {
            shared.record(|it| it.obstruct(obstacle));
            io::Error::other(obstacle)
        })?;
        if spawned.is_err() {
            session.state.has_processes.store(false, SeqCst);
        }
        Ok((session, spawned?))
    }

    fn set_up(
        shared: &Arc<Shared>,
        command: Prepared,
        on_exit: OnExit,
    ) -> Result<(Self, io::Result<Spawned>), &'static str> {
        // Two children that start at once would each hold the other's listener.
        static SPAWNING: Mutex<()> = Mutex::new(());
        let _one_at_a_time = lock(&SPAWNING);
        let hand_over = eventfd(0, EventfdFlags::CLOEXEC).map_err(|_| NO_RESOURCES)?;
        let state =
            Arc::new(State { shared: shared.clone(), has_processes: true.into(), hand_over });
        let (send_listener, listener) = channel();
        let (send_spawned, spawned) = channel();
        let (_parent, root_ended) = channel();
        let (handing_over, handed_over) = channel();

        // Threads inherit a filter too, so the one that answers cannot be started from under it.
        let (answering, root) = (state.clone(), Root { on_exit, _parent });
        start_thread("trace-calls", move || {
            if let Ok((listener, launcher)) = listener.recv() {
                answering.answer(&listener, launcher, root, handing_over);
            }
        })?;
        start_thread("trace-spawn", move || {
            let spawned = Listener::install(&filter::program()).map_err(refusal).map(|listener| {
                let fd = listener.as_fd().as_raw_fd();
                let _ = send_listener.send((listener, sys::current_thread()));
                fstat::demonstrate(fd);
                command.spawn(fd)
            });
            let is_running = matches!(spawned, Ok(Ok(_)));
            let _ = send_spawned.send(spawned);
            if is_running {
                let _ = root_ended.recv();
            }
        })?;
        let spawned = spawned.recv().map_err(|_| NO_RESOURCES)??;
        Ok((Self { state, handed_over }, spawned))
    }

    pub fn has_processes(&self) -> bool {
        self.state.has_processes.load(SeqCst)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.has_processes()
            && rustix::io::write(&self.state.hand_over, &1_u64.to_ne_bytes()).is_ok()
        {
            let _ = self.handed_over.recv();
        }
    }
}

fn refusal(error: io::Error) -> &'static str {
    match error.raw_os_error() {
        Some(libc::EBUSY) => "another program already supervises our calls through seccomp",
        Some(libc::EMFILE | libc::ENFILE | libc::ENOMEM) => NO_RESOURCES,
        _ => NO_SECCOMP,
    }
}

fn start_thread(name: &str, work: impl FnOnce() + Send + 'static) -> Result<(), &'static str> {
    std::thread::Builder::new().name(name.into()).spawn(work).map(drop).map_err(|_| NO_RESOURCES)
}

impl State {
    /// Until no process is left under the filter, or a keeper has taken over.
    fn answer(
        self: &Arc<Self>,
        listener: &Listener,
        launcher: Tid,
        root: Root,
        handing_over: Sender<()>,
    ) {
        let (mut root, mut handing_over) = (Some(root), Some(handing_over));
        loop {
            let mut ready =
                [PollFd::new(listener, PollFlags::IN), PollFd::new(&self.hand_over, PollFlags::IN)];
            let watched = 1 + usize::from(handing_over.is_some());
            if poll(&mut ready[..watched], None).is_err() {
                continue;
            }
            if ready[0].revents().contains(PollFlags::HUP) {
                return;
            }
            if ready[1].revents().contains(PollFlags::IN) {
                match keeper::start(listener) {
                    Ok(()) => return,
                    // Its daemons then work for as long as we run.
                    Err(_) => handing_over = None,
                }
            }
            if !ready[0].revents().contains(PollFlags::IN) {
                continue;
            }
            let answered = listener.receive().and_then(|notification| {
                if notification.tid == launcher {
                    fstat::learn(listener, &notification);
                } else {
                    root.take().into_iter().for_each(|root| self.seize(notification.tid, root));
                    self.observe(&notification);
                }
                listener.allow(&notification)
            });
            if answered
                .is_err_and(|it| !matches!(it.raw_os_error(), Some(libc::ENOENT | libc::EINTR)))
            {
                return self.record(|it| it.obstruct(NO_SECCOMP));
            }
        }
    }

    fn observe(&self, Notification { tid, arch, call, .. }: &Notification) {
        self.record(|it| it.call(*tid, *arch, call));
        // Not while the recorder is locked, which the thread that reaps needs too.
        if matches!(call.op(), Some(Op::Reap(_))) {
            reaping::await_release(*tid, call);
        }
    }

    /// A fault of ours must not leave the command waiting for good.
    fn record(&self, work: impl FnOnce(&mut Recorder)) {
        if catch_unwind(AssertUnwindSafe(|| self.shared.record(work))).is_err() {
            self.shared.record(|it| it.obstruct("the tracer failed"));
        }
    }

    /// The first process is waiting in a call before its `execve`, so it has run nothing yet.
    fn seize(self: &Arc<Self>, process: Tid, root: Root) {
        let (send, seized) = channel();
        let (send_root, get_root) = channel();
        let state = self.clone();
        let started = start_thread("trace-signals", move || {
            let _ = send.send(sys::request(process, Request::Seize).is_ok());
            if let Ok(root) = get_root.recv() {
                state.follow(process, root);
            }
        });
        let obstacle = match started.map(|()| seized.recv()) {
            Ok(Ok(true)) => return drop(send_root.send(root)),
            Ok(_) => "ptrace is not permitted",
            Err(obstacle) => obstacle,
        };
        self.record(|it| it.obstruct(obstacle));
        self.has_processes.store(false, SeqCst);
        let _ = Pid::from_raw(process).map(|it| kill_process(it, Signal::KILL));
        let _ = keeper::wait_for(process);
        (root.on_exit)(ExitStatus::from_raw(libc::SIGKILL));
    }

    /// Until no tracee is left.
    fn follow(&self, process: Tid, root: Root) {
        let mut root = Some(root);
        let mut restarter = Restarter::default();
        while let Some((tid, status)) = sys::wait(0) {
            let other = || sys::event_thread(tid).into_iter();
            let has_ended = !libc::WIFSTOPPED(status);
            match status >> 16 {
                _ if has_ended => self.record(|it| it.ended(tid)),
                libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK | libc::PTRACE_EVENT_CLONE => {
                    other().for_each(|child| self.record(|it| it.forked(tid, child)));
                }
                libc::PTRACE_EVENT_EXEC => {
                    other().for_each(|former| self.record(|it| it.executed(former, tid)));
                }
                _ => {}
            }
            signals::resume(&mut restarter, tid, status, |call| {
                self.shared.record(|it| it.was_last(tid, call)).unwrap_or(true)
            });
            if let Some(root) = root.take_if(|_| has_ended && tid == process) {
                self.has_processes.fetch_and(sys::has_tracees(), SeqCst);
                (root.on_exit)(ExitStatus::from_raw(status));
            }
        }
        self.has_processes.store(false, SeqCst);
    }
}
