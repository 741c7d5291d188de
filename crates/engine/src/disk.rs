//! Hashing, touching, replacing and removing files. No reader ever sees half of one.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use checkride_exec::temp_file;
use checkride_model::Digest;
use rustix::fs::{AtFlags, CWD, Mode, OFlags, Timespec, Timestamps, UTIME_NOW};

use crate::Error;

const NOW: Timestamps = {
    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    Timestamps { last_access: now, last_modification: now }
};

/// `None` for a link, a pipe or a directory.
pub(crate) fn open_plain(file: &Path) -> Option<File> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(file, flags, Mode::empty()).ok()?);
    file.metadata().ok()?.is_file().then_some(file)
}

/// Gives a plain file a fresh mtime, and then its digest.
pub(crate) fn touch_and_hash(file: &Path) -> Option<Digest> {
    let file = open_plain(file)?;
    rustix::fs::futimens(&file, &NOW).ok()?;
    Digest::of_reader(file).ok()
}

/// Sets a file's mtime to now, which the next scan takes for a write in place.
pub(crate) fn touch(file: &Path) -> io::Result<()> {
    Ok(rustix::fs::utimensat(CWD, file, &NOW, AtFlags::empty())?)
}

pub(crate) fn remove(file: &Path) -> Result<(), Error> {
    remove_if_there(file).map_err(Error::io("remove", file))
}

pub(crate) fn remove_if_there(file: &Path) -> io::Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

pub(crate) fn write(file: &Path, bytes: &[u8]) -> Result<(), Error> {
    replace(file, |partial| partial.write_all(bytes)).map_err(Error::io("write", file))
}

/// Replaces one of the user's files, all at once. A link stays a link, and permissions stay.
pub fn rewrite(file: &Path, text: &str) -> Result<(), Error> {
    let real = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let fill = |partial: &mut File| {
        partial.write_all(text.as_bytes())?;
        if let Ok(old) = real.metadata() {
            partial.set_permissions(old.permissions())?;
        }
        partial.sync_all()
    };
    replace(&real, fill).map_err(Error::io("write", file))
}

/// Fills a file beside `file` and renames it into place.
pub(crate) fn replace(
    file: &Path,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let mut partial = temp_file(file.parent().unwrap_or(file))?;
    fill(partial.as_file_mut())?;
    partial.persist(file)?;
    Ok(())
}
