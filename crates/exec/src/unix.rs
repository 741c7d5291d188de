//! Process groups, signals and program lookup on Linux and macOS.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};

use checkride_model::Env;
use rustix::fs::Access;
use rustix::process::{self, Pid};
use tokio::signal::unix::SignalKind;

/// The program that `name` starts from `cwd`, as a shell would find it.
pub fn find_program(name: &OsStr, cwd: &Path, env: &Env) -> Option<PathBuf> {
    if name.as_encoded_bytes().contains(&b'/') {
        return Some(cwd.join(name));
    }
    let mut candidates = env.search_path().into_iter().map(|dir| cwd.join(dir).join(name));
    candidates.find(|path| rustix::fs::access(path, Access::EXEC_OK).is_ok() && path.is_file())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Group(Pid);

impl Group {
    pub fn led_by(id: u32) -> Option<Self> {
        Pid::from_raw(id.try_into().ok()?).map(Self)
    }

    pub fn terminate(self) {
        self.send(process::Signal::TERM);
        // A process that the terminal stopped acts on nothing until it is woken.
        self.send(process::Signal::CONT);
    }

    pub fn kill(self) {
        self.send(process::Signal::KILL);
    }

    pub fn has_members(self) -> bool {
        process::test_kill_process_group(self.0).is_ok()
    }

    fn send(self, signal: process::Signal) {
        // It fails only where the group is gone already.
        let _ = process::kill_process_group(self.0, signal);
    }
}

/// A signal that asks a run to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal(i32);

impl Signal {
    pub(crate) const ALL: [Self; 3] = [Self(libc::SIGINT), Self(libc::SIGTERM), Self(libc::SIGHUP)];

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

    pub(crate) fn listen(self) -> std::io::Result<tokio::signal::unix::Signal> {
        tokio::signal::unix::signal(SignalKind::from_raw(self.0))
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self.0 {
            libc::SIGINT => "SIGINT",
            libc::SIGTERM => "SIGTERM",
            _ => "SIGHUP",
        })
    }
}
