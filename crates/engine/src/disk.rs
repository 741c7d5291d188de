//! Hashing, touching, replacing and removing files.
//!
//! We replace or remove only what we wrote. An output directory has an inventory of that, and any
//! other file must show it by its content. A file that the user asks us to edit is the exception.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use checkride_exec::temp_file;
use checkride_model::{Digest, Env, RelPath};
use checkride_tree::git::Checkout;
use rustix::fs::{AtFlags, CWD, Mode, OFlags, Timespec, Timestamps, UTIME_NOW};
use tempfile::NamedTempFile;

use crate::Error;

const NOW: Timestamps = {
    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    Timestamps { last_access: now, last_modification: now }
};

/// Older than any source, but not 0, which some tools take for no time at all.
const LONG_AGO: Timestamps = {
    let then = Timespec { tv_sec: 0, tv_nsec: 1 };
    Timestamps { last_access: then, last_modification: then }
};
/// How much of a file is read to tell whether it is ours.
const HEAD_BYTES: u64 = 2048;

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

/// Makes a tool's record of a build older than all its sources. One that is gone is as good.
pub(crate) fn expire(record: &Path) -> io::Result<()> {
    match rustix::fs::utimensat(CWD, record, &LONG_AGO, AtFlags::SYMLINK_NOFOLLOW) {
        Err(rustix::io::Errno::NOENT) => Ok(()),
        result => Ok(result?),
    }
}

/// The start of a plain file, as text.
pub fn head(file: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    open_plain(file)?.take(HEAD_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// Whether writing to `file` would lose nothing of the user's. `is_ours` is given its start.
///
/// An empty file, such as `mktemp` makes, has nothing to lose unless git tracks it.
pub fn may_overwrite(file: &Path, env: &Env, is_ours: impl Fn(&str) -> bool) -> bool {
    let Some(metadata) = file.metadata().ok().filter(|it| it.is_file()) else { return true };
    let real = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    match real.parent().zip(real.file_name()).filter(|_| metadata.len() == 0) {
        Some((dir, name)) => {
            !Checkout::new(dir, env).tracks_any_of(&RelPath::new(name.as_encoded_bytes()))
        }
        None => head(&real).is_some_and(|head| is_ours(&head)),
    }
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

/// Replaces one of the user's files, all at once.
pub fn rewrite(file: &Path, text: &str) -> Result<(), Error> {
    Replacement::of_text(file, text)?.commit()
}

/// Fills a file beside `file` and renames it into place.
pub(crate) fn replace(
    file: &Path,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    Replacement::new(file, fill)?.put_in_place()
}

/// A file's next content, waiting beside it. It has that file's owner and mode.
pub struct Replacement {
    partial: NamedTempFile,
    file: PathBuf,
    has_its_owner: bool,
}

impl Replacement {
    /// For one of the user's files. A link stays a link.
    pub fn of_text(file: &Path, text: &str) -> Result<Self, Error> {
        let real = file.canonicalize().unwrap_or_else(|_| file.to_owned());
        let fill = |partial: &mut File| partial.write_all(text.as_bytes()).and(partial.sync_all());
        Self::new(&real, fill).map_err(Error::io("write", file))
    }

    pub fn commit(self) -> Result<(), Error> {
        let file = self.file.clone();
        self.put_in_place().map_err(Error::io("write", &file))
    }

    fn new(file: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<Self> {
        let mut partial = temp_file(file.parent().unwrap_or(file))?;
        let mut has_its_owner = true;
        if let Some(old) = file.symlink_metadata().ok().filter(|it| it.is_file()) {
            let new = partial.as_file().metadata()?;
            // First, since a change of owner clears some bits of the mode.
            has_its_owner = (old.uid(), old.gid()) == (new.uid(), new.gid())
                || fchown(partial.as_file(), Some(old.uid()), Some(old.gid())).is_ok();
            if old.permissions() != new.permissions() {
                partial.as_file().set_permissions(old.permissions())?;
            }
        }
        fill(partial.as_file_mut())?;
        Ok(Self { partial, file: file.to_owned(), has_its_owner })
    }

    fn put_in_place(mut self) -> io::Result<()> {
        // Only root can give a file away, so anyone else who may write to it does that.
        let in_place = (!self.has_its_owner).then(|| File::options().write(true).open(&self.file));
        let Some(Ok(mut old)) = in_place else {
            return Ok(self.partial.persist(&self.file).map(drop)?);
        };
        self.partial.rewind()?;
        let length = io::copy(&mut self.partial, &mut old)?;
        old.set_len(length)
    }
}

/// A file higher up in the same work tree, which this run would otherwise pass over in silence.
pub(crate) fn file_above(root: &Path, name: &str) -> Option<PathBuf> {
    let depth = root.ancestors().position(|dir| dir.join(".git").exists())?;
    let above = root.ancestors().skip(1).take(depth);
    above.map(|dir| dir.join(name)).find(|file| file.is_file())
}
