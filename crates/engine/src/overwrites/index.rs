//! Puts back git's index after a script's `git add`, which would lose what the user had staged.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::PathBuf;

use checkride_exec::{Stat, Trace, Uses};

pub(super) struct Index {
    path: PathBuf,
    /// Git replaces the file whole, so this goes on holding what it was.
    first: File,
    /// What it is, if only traced commands have replaced it since.
    latest: Option<Stat>,
}

impl Index {
    pub fn hold(path: PathBuf) -> Option<Self> {
        let first = File::open(&path).ok()?;
        Some(Self { latest: Some(Stat::from(&first.metadata().ok()?)), first, path })
    }

    pub fn follow(&mut self, trace: &Trace) {
        let Some(access) = trace.paths.iter().find(|it| it.path == self.path) else { return };
        if access.all_uses().contains(Uses::REPLACED) {
            let is_its_last_word = |now: &Stat| {
                let named =
                    access.written_at.and_then(|it| it.duration_since(std::time::UNIX_EPOCH).ok());
                named.is_some_and(|it| now.mtime_ns <= it.as_nanos() as i128)
            };
            self.latest = Stat::of(&self.path)
                .filter(|now| access.before == self.latest && is_its_last_word(now));
        }
    }

    /// It takes git's lock. Where that is held, someone is at work, and the index is theirs.
    pub fn put_back(mut self) -> io::Result<()> {
        let (first, lock) = (self.first.metadata()?, self.path.with_added_extension("lock"));
        let is_theirs = |it: Stat| it.inode != first.ino() && Some(it) == Stat::of(&self.path);
        if self.latest.is_some_and(is_theirs)
            && let Ok(mut copy) = File::create_new(&lock)
        {
            // Only root can give a file away, and only root's command can have taken it.
            _ = fchown(&copy, Some(first.uid()), Some(first.gid()));
            // By its mtime git tells which entries it can trust.
            let written = io::copy(&mut self.first, &mut copy)
                .and_then(|_| copy.set_permissions(first.permissions()))
                .and_then(|()| copy.set_modified(first.modified()?))
                .and_then(|()| fs::rename(&lock, &self.path));
            written.inspect_err(|_| _ = fs::remove_file(&lock))?;
        }
        Ok(())
    }
}
