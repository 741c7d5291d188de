//! The system calls that have no safe wrapper. Nothing here allocates.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr::null_mut;

use libc::{c_int, c_long, c_uint, c_ulong};

use super::Tid;
use super::calls::Call;

fn checked(result: impl Into<c_long>) -> io::Result<c_long> {
    let result = result.into();
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Where the calls that a filter holds back arrive.
pub struct Listener(OwnedFd);

pub struct Notification {
    id: u64,
    pub tid: Tid,
    pub arch: u32,
    /// The address after the one that made the call.
    pub instruction: u64,
    pub call: Call,
}

impl Listener {
    /// Filters the calling thread, and all that it starts, for good.
    pub fn install(filter: &[libc::sock_filter]) -> io::Result<Self> {
        const SET_FLAGS: u32 = 0x4008_2104;
        const SYNC_WAKE_UP: c_ulong = 1;
        let program =
            libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
        // SAFETY: the kernel only reads `program`, and the instructions that it points to.
        let install = |flags: c_ulong| unsafe {
            checked(libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &program,
            ))
        };
        // Without SPEC_ALLOW, older kernels slow a filtered process down with mitigations.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // SAFETY: it takes no pointer.
        checked(unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64) })?;
        let fd = match install(flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV) {
            Err(error) if error.raw_os_error() == Some(libc::EINVAL) => install(flags),
            result => result,
        }? as c_int;
        // SAFETY: the descriptor is new. The ioctl takes no pointer; before Linux 6.6 it fails, which
        // only costs time.
        unsafe {
            libc::ioctl(fd, SET_FLAGS as _, SYNC_WAKE_UP);
            Ok(Self(OwnedFd::from_raw_fd(fd)))
        }
    }

    /// Fails with `NotFound` if a signal has taken the call back.
    pub fn receive(&self) -> io::Result<Notification> {
        const RECEIVE: u32 = 0xc050_2100;
        // SAFETY: zeroes are a valid `seccomp_notif`, which is what the ioctl fills in.
        let it = unsafe {
            let mut it: libc::seccomp_notif = std::mem::zeroed();
            checked(libc::ioctl(self.0.as_raw_fd(), RECEIVE as _, &mut it))?;
            it
        };
        let call = Call { number: it.data.nr.into(), args: it.data.args };
        let (arch, instruction) = (it.data.arch, it.data.instruction_pointer);
        Ok(Notification { id: it.id, tid: it.pid as Tid, arch, instruction, call })
    }

    /// Lets the call go on. Fails with `NotFound` if its thread no longer waits.
    pub fn allow(&self, notification: &Notification) -> io::Result<()> {
        const SEND: u32 = 0xc018_2101;
        let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
        let answer = libc::seccomp_notif_resp { id: notification.id, val: 0, error: 0, flags };
        loop {
            // SAFETY: the ioctl reads a `seccomp_notif_resp`.
            match checked(unsafe { libc::ioctl(self.0.as_raw_fd(), SEND as _, &answer) }) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => return result.map(drop),
            }
        }
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Through the C library, as a check would.
pub fn fstat(fd: c_int) -> io::Result<()> {
    let mut stat = std::mem::MaybeUninit::uninit();
    // SAFETY: it writes only to `stat`.
    checked(unsafe { libc::fstat(fd, stat.as_mut_ptr()) }).map(drop)
}

pub fn current_thread() -> Tid {
    // SAFETY: it takes no argument.
    unsafe { libc::syscall(libc::SYS_gettid) as Tid }
}

/// Reads up to the first page that is not mapped.
pub fn read_memory(tid: Tid, address: u64, buffer: &mut [u8]) -> io::Result<usize> {
    let ours = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let theirs = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
    // SAFETY: of our memory, the kernel writes only to `buffer`.
    checked(unsafe { libc::process_vm_readv(tid, &ours, 1, &theirs, 1, 0) } as c_long)
        .map(|count| count as usize)
}

/// # Safety
/// `data` must be valid for what `request` does with it.
unsafe fn ptrace(request: c_uint, tid: Tid, address: u64, data: u64) -> io::Result<()> {
    let (request, tid) = (c_long::from(request), c_long::from(tid));
    // SAFETY: the caller's promise.
    checked(unsafe { libc::syscall(libc::SYS_ptrace, request, tid, address, data) }).map(drop)
}

/// The requests that touch no memory of ours.
pub enum Request {
    /// Traces it and all that it starts, without stopping it.
    Seize,
    /// With this signal, or 0.
    Continue(c_int),
    /// Leaves it stopped until a SIGCONT.
    Listen,
    #[cfg(target_arch = "aarch64")]
    Interrupt,
    #[cfg(target_arch = "aarch64")]
    Poke { address: u64, word: u64 },
}

pub fn request(tid: Tid, request: Request) -> io::Result<()> {
    let forks = libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK | libc::PTRACE_O_TRACECLONE;
    let (request, address, data) = match request {
        Request::Seize => (libc::PTRACE_SEIZE, 0, (forks | libc::PTRACE_O_TRACEEXEC) as u64),
        Request::Continue(signal) => (libc::PTRACE_CONT, 0, signal as u64),
        Request::Listen => (libc::PTRACE_LISTEN, 0, 0),
        #[cfg(target_arch = "aarch64")]
        Request::Interrupt => (libc::PTRACE_INTERRUPT, 0, 0),
        #[cfg(target_arch = "aarch64")]
        Request::Poke { address, word } => (libc::PTRACE_POKEDATA, address, word),
    };
    // SAFETY: none of these takes `data` for a pointer.
    unsafe { ptrace(request as _, tid, address, data) }
}

/// At a fork, the new thread. At an exec, the id that the thread had before.
pub fn event_thread(tid: Tid) -> io::Result<Tid> {
    let mut message: c_ulong = 0;
    // SAFETY: the request writes one `c_ulong`.
    unsafe { ptrace(libc::PTRACE_GETEVENTMSG as _, tid, 0, &raw mut message as u64) }?;
    Ok(message as Tid)
}

pub fn registers(tid: Tid) -> io::Result<libc::user_regs_struct> {
    // SAFETY: it holds only integers.
    let mut registers = unsafe { std::mem::zeroed() };
    transfer(libc::PTRACE_GETREGSET as _, tid, &mut registers).map(|()| registers)
}

#[cfg(target_arch = "x86_64")]
pub fn set_registers(tid: Tid, mut registers: libc::user_regs_struct) -> io::Result<()> {
    transfer(libc::PTRACE_SETREGSET as _, tid, &mut registers)
}

fn transfer(request: c_uint, tid: Tid, registers: &mut libc::user_regs_struct) -> io::Result<()> {
    let iov_len = size_of_val(registers);
    let mut buffer = libc::iovec { iov_base: (&raw mut *registers).cast(), iov_len };
    // SAFETY: the kernel keeps within `iov_len`, and any bytes are valid registers.
    unsafe { ptrace(request, tid, libc::NT_PRSTATUS as u64, &raw mut buffer as u64) }
}

/// The next of this thread's tracees to stop or end, and its status. `None` if it has none, or, with
/// `WNOHANG`, if none is ready.
pub fn wait(flags: c_int) -> Option<(Tid, c_int)> {
    let mut status = 0;
    loop {
        // SAFETY: it writes one `c_int`.
        match checked(unsafe { libc::waitpid(-1, &mut status, OWN_TRACEES | flags) }) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return None,
            Ok(tid) => return Some((tid as Tid, status)),
        }
    }
}

const OWN_TRACEES: c_int = libc::__WALL | libc::__WNOTHREAD;

pub fn has_tracees() -> bool {
    let flags = OWN_TRACEES | libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: zeroes are a valid `siginfo_t`, which the call fills in.
    unsafe { libc::waitid(libc::P_ALL, 0, &mut std::mem::zeroed(), flags) == 0 }
}

/// Runs `work` in a copy of this process, and gives the copy's id.
///
/// # Safety
/// Other threads may have held locks at the fork, so `work` must not allocate, lock or panic.
pub unsafe fn fork(work: impl FnOnce() -> c_int) -> io::Result<Tid> {
    // SAFETY: the child runs only `work`, and exits without running a destructor.
    unsafe {
        match checked(libc::fork())? {
            0 => libc::_exit(work()),
            child => Ok(child as Tid),
        }
    }
}

/// Closes every descriptor but one, and drops every signal handler.
///
/// # Safety
/// Only for the child of a fork, which will use nothing that owns another descriptor.
pub unsafe fn disown_all_but(kept: BorrowedFd<'_>) {
    let kept = kept.as_raw_fd() as c_uint;
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    let limit = limit.unwrap_or(1 << 20).min(1 << 20) as c_uint;
    // SAFETY: the caller's promise. None of these takes a pointer.
    unsafe {
        for range in [0..kept, kept + 1..c_uint::MAX].into_iter().filter(|it| !it.is_empty()) {
            if libc::syscall(libc::SYS_close_range, range.start, range.end - 1, 0) != 0 {
                (range.start..range.end.min(limit)).for_each(|fd| _ = libc::close(fd as c_int));
            }
        }
        (1..=libc::SIGRTMAX()).for_each(|signal| _ = libc::signal(signal, libc::SIG_DFL));
    }
}

/// Blocks SIGCHLD, and no other signal. Gives a descriptor that is readable while it is pending.
pub fn child_signals() -> io::Result<OwnedFd> {
    // SAFETY: the set is initialised before it is read, and the descriptor is new.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, libc::SIGCHLD);
        libc::sigprocmask(libc::SIG_SETMASK, &set, null_mut());
        let fd = checked(libc::signalfd(-1, &set, libc::SFD_NONBLOCK))?;
        Ok(OwnedFd::from_raw_fd(fd as c_int))
    }
}
