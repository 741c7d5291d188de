//! What is kept of a test program that passed.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use checkride_model::Digest;
use checkride_trace::{Kind, Stat};
use serde::{Deserialize, Serialize};

/// A pass whose trace has not been read yet has a file with this ending, named by its process.
pub(crate) const PENDING: &str = "pending";

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    /// That of its file, which goes by the program's path and arguments.
    pub name: String,
    /// The stamps of the program and the runner, its variables and its directory.
    pub given: Digest,
    /// By the file system's clock.
    pub started_ns: i128,
    pub stdout: serde_bytes::ByteBuf,
    pub stderr: serde_bytes::ByteBuf,
    pub paths: Vec<Touched>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Touched {
    pub path: OsString,
    /// Whether it was read or, for a directory, listed.
    pub is_opened: bool,
    pub stamp: Option<Digest>,
}

impl Record {
    /// A damaged one is none.
    pub fn read(file: &Path) -> Option<Self> {
        let bytes = fs::read(file).ok()?;
        let (sum, bytes) = bytes.split_first_chunk()?;
        (Digest::of(bytes).0 == *sum).then(|| postcard::from_bytes(bytes).ok())?
    }

    pub fn write(&self, file: &Path) -> io::Result<()> {
        let bytes = postcard::to_stdvec(self).map_err(io::Error::other)?;
        fs::write(file, [&Digest::of(&bytes).0[..], &bytes].concat())
    }

    /// Whether all is as the program found it. If so, it has touched each path as the program did.
    pub fn holds(&self) -> bool {
        let stamp_holds =
            |it: &Touched| stamp(Stat::of(it.path.as_ref()), it.is_opened) == it.stamp;
        let opens = |path: &Path| match Stat::of(path).map(|it| it.kind()) {
            Some(Kind::Dir) => path.read_dir().is_ok_and(|mut all| all.all(|it| it.is_ok())),
            Some(Kind::File) => File::open(path).is_ok(),
            _ => true,
        };
        let opened = self.paths.iter().filter(|it| it.is_opened);
        self.paths.iter().all(stamp_holds) && { opened }.all(|it| opens(it.path.as_ref()))
    }
}

/// A directory's times move with its entries, which count only for a program that listed it.
pub(crate) fn stamp(stat: Option<Stat>, is_opened: bool) -> Option<Digest> {
    let stat @ Stat { mode, inode, size, mtime_ns, ctime_ns } = stat?;
    Some(match stat.kind() {
        Kind::Dir if !is_opened => Digest::of_value(mode),
        _ => Digest::of_value((mode, inode, size, mtime_ns, ctime_ns)),
    })
}
