//! What the tracer hands back.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt;
use std::net::SocketAddr;
use std::ops::{BitAnd, BitOr, BitOrAssign};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

#[derive(Debug, Default)]
pub struct Trace {
    /// Each path once, in any order.
    pub paths: Vec<Access>,
    /// What each process ran, as the kernel resolved it (for a script, the script).
    pub programs: Vec<PathBuf>,
    /// The party of each of `programs`. A program that several parties ran is there once for each.
    pub parties: Vec<Party>,
    /// A runner or a worker, with a path that it used after the command had made it. For a path
    /// that no call wrote, it is the nearest directory that one did.
    pub reuses: Vec<(Party, PathBuf)>,
    /// Each program with each that listened at a socket which it talked to.
    pub own_contacts: Vec<(usize, usize)>,
    /// The programs that asked for a port or a socket name of their own choosing.
    pub binders: Vec<usize>,
    /// Each program with each that it started, as indices into `programs`.
    pub starts: Vec<(usize, usize)>,
    /// What it talked to that it did not start, such as `127.0.0.1:5432` or `/run/docker.sock`.
    /// Each once for each program.
    pub contacts: Vec<(String, usize)>,
    /// The local TCP addresses at which it found nobody listening, and did not listen itself.
    pub refused: Vec<SocketAddr>,
    /// The ports that it asked for by number, each with whether another process had it.
    pub bound: Vec<(Port, bool)>,
    /// Why tracing may have changed the command or missed a read, as a clause: "it starts a debugger".
    /// Neither the trace nor the command's result can then be trusted.
    pub obstacle: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Port {
    pub address: SocketAddr,
    pub is_udp: bool,
}

/// A test runner's helper looks up a name in this directory to say who it works for.
///
/// | Name | From now on |
/// |---|---|
/// | `set-up`, `runner`, `worker/ID` | The process works for that [`Party`] |
/// | `worker` | The same, with its own id |
/// | `thread/ID` | The thread alone, with all that it starts, works for that worker |
/// | `share`, `vouch` | The thread alone works for the set-up, or for the runner, until `resume` |
pub const MARKS: &str = "/proc/checkride/";

/// Who a process works for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Party {
    /// Any process that does not come of a runner, and a runner before its [mark](MARKS).
    #[default]
    SetUp,
    Runner,
    /// The process with this id, which a runner started, or one that is marked with it, with all that it starts.
    Worker(u32),
}

impl Trace {
    /// For each program, whether `is_root` accepts it or one that led to its start.
    pub fn are_below(&self, is_root: impl Fn(&Path) -> bool) -> Vec<bool> {
        let mut is_below = Vec::from_iter(self.programs.iter().map(|it| is_root(it)));
        while let Some((_, child)) = self.starts.iter().find(|it| is_below[it.0] && !is_below[it.1])
        {
            is_below[*child] = true;
        }
        is_below
    }

    /// The part that those programs had in it.
    pub fn below(&self, is_root: impl Fn(&Path) -> bool) -> Self {
        let is_below = self.are_below(is_root);
        let paths = self.paths.iter().filter(|it| it.uses.iter().any(|it| is_below[it.0]));
        Self {
            paths: paths.cloned().collect(),
            programs: self.programs.clone(),
            refused: self.refused.clone(),
            binders: self.binders.iter().copied().filter(|it| is_below[*it]).collect(),
            ..Self::default()
        }
    }

    /// The parties that talk to an address that `is_foreign`, and the workers that talk to another
    /// party or that another may talk to.
    pub fn talkers(&self, is_foreign: impl Fn(&str) -> bool) -> BTreeSet<Party> {
        let contacts = self.contacts.iter().filter(|(to, _)| is_foreign(to));
        let talks =
            self.own_contacts.iter().map(|(from, to)| [*from, *to].map(|it| self.parties[it]));
        let talkers = talks.filter(|[from, to]| from != to).flatten();
        // Two that want one port clash only if both run.
        let binders = self.binders.iter().map(|it| self.parties[*it]);
        let workers = talkers.chain(binders).filter(|party| matches!(party, Party::Worker(_)));
        contacts.map(|(_, program)| self.parties[*program]).chain(workers).collect()
    }

    /// Of a command that could not be traced at all.
    pub fn prevented(reason: &str) -> Self {
        Self { obstacle: Some(reason.to_owned()), ..Self::default() }
    }
}

#[derive(Clone, Debug)]
pub struct Access {
    /// Absolute, with no `.`, `..` or link in its directory part. Each link on the way is an
    /// access of its own, and a look-up that fails ends at the first name that is missing or is no
    /// directory. A directory that is only passed through has none, unless `..` leaves it again.
    /// Nothing under `/proc`, `/sys` or `/dev` is listed, except `/dev/shm`.
    pub path: PathBuf,
    /// What each program (an index into `programs`) did with the path before it was replaced, and
    /// its writes.
    pub uses: Vec<(usize, Uses)>,
    /// Taken when it was first touched, before the call went on. `None` if it was absent.
    pub before: Option<Stat>,
    /// Its entries when it was first listed, sorted by name.
    pub listing: Option<Vec<(OsString, Kind)>>,
    /// When a call last named it to change it. Writes through a descriptor come later, unseen.
    pub written_at: Option<SystemTime>,
}

impl Access {
    pub fn all_uses(&self) -> Uses {
        self.uses.iter().fold(Uses::default(), |all, (_, uses)| all | *uses)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Dir,
    Link,
    Other,
}

impl From<std::fs::FileType> for Kind {
    fn from(kind: std::fs::FileType) -> Self {
        match kind {
            _ if kind.is_file() => Self::File,
            _ if kind.is_dir() => Self::Dir,
            _ if kind.is_symlink() => Self::Link,
            _ => Self::Other,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stat {
    pub mode: u32,
    pub inode: u64,
    pub size: u64,
    pub mtime_ns: i128,
    pub ctime_ns: i128,
}

impl Stat {
    /// Of a link itself, not of its target.
    pub fn of(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().as_ref().map(Self::from)
    }

    pub fn kind(&self) -> Kind {
        match self.mode & 0o170_000 {
            0o100_000 => Kind::File,
            0o040_000 => Kind::Dir,
            0o120_000 => Kind::Link,
            _ => Kind::Other,
        }
    }
}

impl From<&std::fs::Metadata> for Stat {
    fn from(it: &std::fs::Metadata) -> Self {
        let nanos = |seconds, nanos| i128::from(seconds) * 1_000_000_000 + i128::from(nanos);
        Self {
            mode: it.mode(),
            inode: it.ino(),
            size: it.size(),
            mtime_ns: nanos(it.mtime(), it.mtime_nsec()),
            ctime_ns: nanos(it.ctime(), it.ctime_nsec()),
        }
    }
}

/// A set of things done to a path.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Uses(u16);

impl Uses {
    /// Only its kind, permissions or link text was asked for: a link on the way, `readlink`,
    /// `access`, `chdir`, the opening of a directory, or any failed look-up.
    pub const LOOKED_UP: Self = Self(1);
    /// Or it is a file opened with `O_PATH`, for which `fstat` works.
    pub const STATTED: Self = Self(1 << 1);
    /// Opened for reading, or the source of a rename or a hard link. All that is in a renamed
    /// directory is read or listed too.
    pub const READ: Self = Self(1 << 2);
    /// By `execve`, or as an interpreter that the kernel opens for it.
    pub const EXECUTED: Self = Self(1 << 3);
    pub const LISTED: Self = Self(1 << 4);
    /// It may have changed: opened for writing, truncated, given a mode or a time, or replaced.
    pub const WRITTEN: Self = Self(1 << 5);
    /// What was there is gone, or nothing was: created, opened with `O_TRUNC`, renamed onto or away,
    /// or removed. Later reads of it, or below it, are of the command's own work, and are left out.
    pub const REPLACED: Self = Self(1 << 6);

    /// Each stat came straight after a look-up that took the file for a directory.
    pub const PROBED: Self = Self(1 << 7);
    /// Opened with `O_APPEND`, as a log is.
    pub const APPENDED: Self = Self(1 << 8);

    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn contains(self, other: Self) -> bool {
        self & other == other
    }

    pub fn intersects(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for Uses {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Uses {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Uses {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl fmt::Debug for Uses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = [
            "looked-up",
            "statted",
            "read",
            "executed",
            "listed",
            "written",
            "replaced",
            "probed",
            "appended",
        ];
        let set = names.into_iter().enumerate().filter(|(bit, _)| self.0 & (1 << bit) != 0);
        f.write_str(&set.map(|(_, name)| name).collect::<Vec<_>>().join("+"))
    }
}
