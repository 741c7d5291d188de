//! `posix_spawn`, with one step that the standard library lacks: the child first closes the listener.
//!
//! It waits for our answer before its `execve`. Were we killed just then, its own copy of the listener
//! would keep it waiting for good, with all our descriptors open.
#![allow(unsafe_code)]

use std::ffi::{CString, OsStr, c_char, c_int};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::ptr::null_mut;

use crate::{Invocation, Spawned};

/// All that needs a path looked up is done, so it can be started from under the filter.
pub struct Prepared {
    program: CString,
    cwd: CString,
    argv: Vec<CString>,
    env: Vec<CString>,
    /// The child's standard streams.
    theirs: [OwnedFd; 3],
    ours: [OwnedFd; 2],
}

impl Prepared {
    pub fn new(Invocation { program, argv, env, cwd }: Invocation) -> io::Result<Self> {
        let text = |it: &OsStr| CString::new(it.as_bytes());
        let pair = |(name, value): &(_, _)| {
            text(&[name, value].map(std::ffi::OsString::as_os_str).join("=".as_ref()))
        };
        let ((out, their_out), (err, their_err)) = (io::pipe()?, io::pipe()?);
        Ok(Self {
            program: text(program.as_ref())?,
            cwd: text(cwd.as_ref())?,
            argv: argv.iter().map(|it| text(it)).collect::<Result<_, _>>()?,
            env: env.iter().map(pair).collect::<Result<_, _>>()?,
            theirs: [File::open("/dev/null")?.into(), their_out.into(), their_err.into()],
            ours: [out.into(), err.into()],
        })
    }

    pub fn spawn(self, listener: RawFd) -> io::Result<Spawned> {
        let pointers = |strings: &[CString]| {
            Vec::from_iter(
                strings.iter().map(|it| it.as_ptr().cast_mut()).chain([null_mut::<c_char>()]),
            )
        };
        let (argv, env, mut id) = (pointers(&self.argv), pointers(&self.env), 0);
        let checked =
            |code: c_int| if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) };
        // SAFETY: each struct is initialised before it is used, never moved after, and destroyed once.
        // The strings outlive the call, and both lists of them end in a null pointer.
        unsafe {
            let (mut actions, mut settings, mut signals) = std::mem::zeroed();
            checked(libc::posix_spawnattr_init(&mut settings))?;
            checked(libc::posix_spawn_file_actions_init(&mut actions))?;
            let mut spawn = || {
                checked(libc::posix_spawn_file_actions_addclose(&mut actions, listener))?;
                for (fd, number) in self.theirs.iter().zip(0..) {
                    checked(libc::posix_spawn_file_actions_adddup2(
                        &mut actions,
                        fd.as_raw_fd(),
                        number,
                    ))?;
                }
                checked(libc::posix_spawn_file_actions_addchdir_np(
                    &mut actions,
                    self.cwd.as_ptr(),
                ))?;
                // A Rust program ignores SIGPIPE, and its children would inherit that.
                libc::sigemptyset(&mut signals);
                libc::sigaddset(&mut signals, libc::SIGPIPE);
                checked(libc::posix_spawnattr_setsigdefault(&mut settings, &signals))?;
                let flags = libc::POSIX_SPAWN_SETSIGDEF | libc::POSIX_SPAWN_SETPGROUP;
                checked(libc::posix_spawnattr_setflags(&mut settings, flags as _))?;
                let program = self.program.as_ptr();
                checked(libc::posix_spawn(
                    &mut id,
                    program,
                    &actions,
                    &settings,
                    argv.as_ptr(),
                    env.as_ptr(),
                ))
            };
            let spawned = spawn();
            libc::posix_spawn_file_actions_destroy(&mut actions);
            libc::posix_spawnattr_destroy(&mut settings);
            spawned?;
        }
        let [stdout, stderr] = self.ours;
        Ok(Spawned { id: id as u32, stdout: stdout.into(), stderr: stderr.into() })
    }
}
