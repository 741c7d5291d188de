//! Process groups, signals and program lookup on Linux and macOS.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use checkride_model::Env;
use rustix::fs::Access;
use rustix::process::{self, Pid};

/// The program that `name` starts from `cwd`, as a shell would find it.
pub fn find_program(name: &OsStr, cwd: &Path, env: &Env) -> Option<PathBuf> {
    if name.as_encoded_bytes().contains(&b'/') {
        return Some(cwd.join(name));
    }
    let mut candidates = env.search_path().into_iter().map(|dir| cwd.join(dir).join(name));
    candidates.find(|path| rustix::fs::access(path, Access::EXEC_OK).is_ok() && path.is_file())
}

/// The CPU time of the children, and all below them, that have been reaped since the last call.
#[allow(unsafe_code)]
pub(crate) fn unclaimed_child_time() -> Duration {
    static CLAIMED: AtomicU64 = AtomicU64::new(0);
    // SAFETY: zeroes are a valid `rusage`, which the call fills in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let micros = |time: libc::timeval| time.tv_sec as u64 * 1_000_000 + time.tv_usec as u64;
    let total = micros(usage.ru_utime) + micros(usage.ru_stime);
    Duration::from_micros(total.saturating_sub(CLAIMED.fetch_max(total, Relaxed)))
}

/// The processes of one command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Group {
    leader: Pid,
    /// If not, it is in our process group, and only its first process can be told from us.
    is_own: bool,
}

impl Group {
    /// `is_own` is whether the child with this id leads a process group.
    pub fn of_child(id: u32, is_own: bool) -> Self {
        let leader = id.try_into().ok().and_then(Pid::from_raw).expect("a child's id is positive");
        Self { leader, is_own }
    }

    /// Asks it to end by `signal`.
    pub fn end_by(self, signal: Signal) {
        self.send(signal);
        // A stopped process acts on nothing until it is woken.
        self.send(Signal::CONT);
    }

    pub fn kill(self) {
        self.send(Signal(libc::SIGKILL));
    }

    pub fn has_members(self) -> bool {
        self.is_own && process::test_kill_process_group(self.leader).is_ok()
    }

    pub(crate) fn send(self, signal: Signal) {
        let kill = if self.is_own { process::kill_process_group } else { process::kill_process };
        let signal = process::Signal::from_named_raw(signal.0).expect("ours all have names");
        // It fails only where the group is gone already.
        let _ = kill(self.leader, signal);
    }

    /// How `kill` names it.
    pub(crate) fn operand(self) -> i32 {
        self.leader.as_raw_nonzero().get() * if self.is_own { -1 } else { 1 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal(i32);

impl Signal {
    pub const INT: Self = Self(libc::SIGINT);
    pub const QUIT: Self = Self(libc::SIGQUIT);
    pub(crate) const TERM: Self = Self(libc::SIGTERM);
    pub(crate) const TSTP: Self = Self(libc::SIGTSTP);
    pub(crate) const STOP: Self = Self(libc::SIGSTOP);
    pub(crate) const CONT: Self = Self(libc::SIGCONT);
    /// Those that ask a process to end. After any other that ends it, the watchdog acts.
    pub(crate) const ENDING: [Self; 8] = [
        Self::INT,
        Self::QUIT,
        Self::TERM,
        Self(libc::SIGHUP),
        Self(libc::SIGUSR1),
        Self(libc::SIGUSR2),
        Self(libc::SIGALRM),
        Self(libc::SIGXCPU),
    ];

    pub(crate) fn of(number: i32) -> Self {
        Self(number)
    }

    pub(crate) fn number(self) -> i32 {
        self.0
    }

    /// What a shell reports for a process that it ended.
    pub fn exit_code(self) -> u8 {
        128 + self.0 as u8
    }

    /// Dies by this signal, so that a calling shell or `make` stops too.
    #[allow(unsafe_code)]
    pub fn reraise(self) -> ! {
        // SAFETY: restoring a default action and raising a signal touch no memory of ours.
        unsafe {
            libc::signal(self.0, libc::SIG_DFL);
            libc::raise(self.0);
        }
        std::process::exit(self.exit_code().into())
    }

    #[allow(unsafe_code)]
    pub(crate) fn is_ignored(self) -> bool {
        // SAFETY: a zeroed `sigaction` is valid, and with no new action the call only fills it in.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(self.0, std::ptr::null(), &mut action) == 0
                && action.sa_sigaction == libc::SIG_IGN
        }
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(signal_hook::low_level::signal_name(self.0).unwrap_or("a signal"))
    }
}

/// A SIGTSTP that stops this process when it is dropped.
///
/// Until then it is pending, and the kernel discards it if a SIGCONT comes. One that we raised only
/// after that SIGCONT would stop us for good.
pub(crate) struct PendingStop {
    handler: libc::sigaction,
}

#[allow(unsafe_code)]
impl PendingStop {
    pub fn raise() -> Self {
        Self::mask(libc::SIG_BLOCK);
        // SAFETY: a zeroed `sigaction` is valid, and is the default action.
        unsafe {
            let mut handler = std::mem::zeroed();
            libc::sigaction(libc::SIGTSTP, &std::mem::zeroed(), &mut handler);
            libc::raise(libc::SIGTSTP);
            Self { handler }
        }
    }

    pub fn cancel(&self) {
        let _ = signal_hook::low_level::raise(libc::SIGCONT);
    }

    fn mask(how: i32) {
        // SAFETY: the set is initialised before it is read, and only this thread's mask changes.
        unsafe {
            let mut set = std::mem::zeroed();
            libc::sigemptyset(&mut set);
            libc::sigaddset(&mut set, libc::SIGTSTP);
            libc::pthread_sigmask(how, &set, std::ptr::null_mut());
        }
    }
}

#[allow(unsafe_code)]
impl Drop for PendingStop {
    fn drop(&mut self) {
        Self::mask(libc::SIG_UNBLOCK);
        // SAFETY: it puts back the action that `raise` found.
        unsafe { libc::sigaction(libc::SIGTSTP, &self.handler, std::ptr::null_mut()) };
    }
}
