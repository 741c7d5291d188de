//! The system calls that we observe, and what their arguments mean.

use libc::*;

use crate::Uses;

/// The last call that we know not to take a path. A later one might.
pub const LAST_KNOWN: c_long = 471;
/// Numbers from here on are no calls, except x32's.
pub const NEVER_USED: c_long = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    pub number: c_long,
    pub args: [u64; 6],
}

/// The arguments that name a path: a directory's descriptor, if the call takes one, and a string.
#[derive(Clone, Copy)]
pub struct At(pub Option<usize>, pub usize);

/// Whether a link at the end of the path is followed.
#[derive(Clone, Copy)]
pub enum Follow {
    Always,
    Never,
    /// Unless this argument has this bit.
    Unless(usize, u32),
    If(usize, u32),
}

#[derive(Clone, Copy)]
pub enum Flags {
    None,
    #[cfg_attr(target_arch = "aarch64", allow(dead_code))]
    Fixed(c_int),
    In(usize),
}

#[derive(Clone, Copy)]
pub enum Op {
    Open(At, Flags),
    /// `openat2`, whose flags are in a struct.
    OpenHow,
    Use(At, Follow, Uses),
    Create(At),
    Remove(At, Flags),
    Rename(At, At, Flags),
    Link(At, At, Follow),
    Exec(At, Follow),
    List,
    Socket(SocketOp),
    /// A `wait`, if this argument says not to block.
    Reap(usize),
    Debug,
    /// `seccomp`, if it asks for a listener.
    Supervise,
    /// It reaches files in a way that we cannot follow.
    OtherView(&'static str),
    /// It fails as if the kernel lacked it.
    Absent,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SocketOp {
    Bind,
    Listen,
    Connect,
    /// Only with an address.
    SendTo,
    SendMessage,
    SendMessages,
}

impl Call {
    pub fn op(&self) -> Option<Op> {
        op_of(self.number)
    }

    pub fn flags(&self, flags: Flags) -> c_int {
        match flags {
            Flags::None => 0,
            Flags::Fixed(flags) => flags,
            Flags::In(arg) => self.args[arg] as c_int,
        }
    }

    pub fn follows(&self, follow: Follow) -> bool {
        match follow {
            Follow::Always => true,
            Follow::Never => false,
            Follow::Unless(arg, bit) => self.args[arg] as u32 & bit == 0,
            Follow::If(arg, bit) => self.args[arg] as u32 & bit != 0,
        }
    }

    pub fn dir(&self, At(dir, _): At) -> c_int {
        dir.map_or(AT_FDCWD, |arg| self.args[arg] as c_int)
    }
}

const PATH: At = At(None, 0);
pub const PATH_AT: At = At(Some(0), 1);
const SECOND_AT: At = At(Some(2), 3);

// These have one number on every architecture.
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const GETXATTRAT: c_long = 464;
const LISTXATTRAT: c_long = 465;
const REMOVEXATTRAT: c_long = 466;
const OPEN_TREE_ATTR: c_long = 467;
const FILE_GETATTR: c_long = 468;
const FILE_SETATTR: c_long = 469;

#[allow(non_upper_case_globals)]
pub fn op_of(number: c_long) -> Option<Op> {
    use Follow::{Always, Never};
    let by_flag = |arg| Follow::Unless(arg, AT_SYMLINK_NOFOLLOW as u32);
    let if_flag = |arg| Follow::If(arg, AT_SYMLINK_FOLLOW as u32);
    let look = |at, follow| Op::Use(at, follow, Uses::LOOKED_UP);
    let write = |at, follow| Op::Use(at, follow, Uses::WRITTEN);
    Some(match number {
        SYS_openat => Op::Open(PATH_AT, Flags::In(2)),
        SYS_openat2 => Op::OpenHow,
        SYS_newfstatat => Op::Use(PATH_AT, by_flag(3), Uses::STATTED),
        SYS_statx => Op::Use(PATH_AT, by_flag(2), Uses::STATTED),
        SYS_getdents64 => Op::List,
        SYS_execve => Op::Exec(PATH, Always),
        SYS_execveat => Op::Exec(PATH_AT, by_flag(4)),

        SYS_chdir | SYS_statfs | SYS_getxattr | SYS_listxattr => look(PATH, Always),
        SYS_lgetxattr | SYS_llistxattr => look(PATH, Never),
        SYS_faccessat => look(PATH_AT, Always),
        SYS_faccessat2 => look(PATH_AT, by_flag(3)),
        SYS_readlinkat => look(PATH_AT, Never),
        GETXATTRAT | LISTXATTRAT => look(PATH_AT, by_flag(2)),
        FILE_GETATTR => look(PATH_AT, by_flag(4)),
        SYS_name_to_handle_at => look(PATH_AT, if_flag(4)),
        SYS_inotify_add_watch => look(At(None, 1), Follow::Unless(2, IN_DONT_FOLLOW)),
        SYS_fanotify_mark => look(At(Some(3), 4), Follow::Unless(1, FAN_MARK_DONT_FOLLOW)),

        SYS_truncate | SYS_setxattr | SYS_removexattr => write(PATH, Always),
        SYS_lsetxattr | SYS_lremovexattr => write(PATH, Never),
        SYS_fchmodat => write(PATH_AT, Always),
        SETXATTRAT | REMOVEXATTRAT => write(PATH_AT, by_flag(2)),
        FCHMODAT2 | SYS_utimensat => write(PATH_AT, by_flag(3)),
        SYS_fchownat | FILE_SETATTR => write(PATH_AT, by_flag(4)),

        SYS_mkdirat | SYS_mknodat => Op::Create(PATH_AT),
        SYS_symlinkat => Op::Create(At(Some(1), 2)),
        SYS_unlinkat => Op::Remove(PATH_AT, Flags::In(2)),
        RENAMEAT => Op::Rename(PATH_AT, SECOND_AT, Flags::None),
        SYS_renameat2 => Op::Rename(PATH_AT, SECOND_AT, Flags::In(4)),
        SYS_linkat => Op::Link(PATH_AT, SECOND_AT, if_flag(4)),

        SYS_bind => Op::Socket(SocketOp::Bind),
        SYS_listen => Op::Socket(SocketOp::Listen),
        SYS_connect => Op::Socket(SocketOp::Connect),
        SYS_sendto => Op::Socket(SocketOp::SendTo),
        SYS_sendmsg => Op::Socket(SocketOp::SendMessage),
        SYS_sendmmsg => Op::Socket(SocketOp::SendMessages),

        SYS_wait4 => Op::Reap(2),
        SYS_waitid => Op::Reap(3),
        SYS_ptrace => Op::Debug,
        SYS_seccomp => Op::Supervise,
        SYS_mount | SYS_umount2 | SYS_move_mount | SYS_open_tree | OPEN_TREE_ATTR | SYS_fsmount => {
            Op::OtherView("it mounts a file system")
        }
        SYS_chroot | SYS_pivot_root => Op::OtherView("it changes its root directory"),
        SYS_setns => Op::OtherView("it enters another namespace"),
        SYS_open_by_handle_at => Op::OtherView("it opens a file by its handle"),
        // A ring opens files with no call to see.
        SYS_io_uring_setup | SYS_io_uring_enter | SYS_io_uring_register => Op::Absent,

        #[cfg(target_arch = "x86_64")]
        _ => match number {
            SYS_open => Op::Open(PATH, Flags::In(1)),
            SYS_creat => Op::Open(PATH, Flags::Fixed(O_CREAT | O_WRONLY | O_TRUNC)),
            SYS_stat => Op::Use(PATH, Always, Uses::STATTED),
            SYS_lstat => Op::Use(PATH, Never, Uses::STATTED),
            SYS_getdents => Op::List,
            SYS_access => look(PATH, Always),
            SYS_readlink => look(PATH, Never),
            SYS_chmod | SYS_chown | SYS_utime | SYS_utimes => write(PATH, Always),
            SYS_lchown => write(PATH, Never),
            SYS_futimesat => write(PATH_AT, Always),
            SYS_mkdir | SYS_mknod => Op::Create(PATH),
            SYS_symlink => Op::Create(At(None, 1)),
            SYS_unlink => Op::Remove(PATH, Flags::None),
            SYS_rmdir => Op::Remove(PATH, Flags::Fixed(AT_REMOVEDIR)),
            SYS_rename => Op::Rename(PATH, At(None, 1), Flags::None),
            SYS_link => Op::Link(PATH, At(None, 1), Never),
            _ => return None,
        },
        #[cfg(target_arch = "aarch64")]
        _ => return None,
    })
}

const RENAMEAT: c_long = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

/// As `seccomp_data` names this architecture.
pub const ARCH: u32 = if cfg!(target_arch = "x86_64") { 0xc000_003e } else { 0xc000_00b7 };
