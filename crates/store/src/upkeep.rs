//! Keeping the store within its cap, and measuring and emptying it.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::time::Duration;

use checkride_model::Digest;

use crate::index::Index;
use crate::{FILES, Fault, LAYOUT, Store, TOOLS};

/// A file with no row that was written more recently may still be in another run's hands.
const ORPHAN_AGE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub entries: u64,
    pub bytes: u64,
}

pub fn status(location: &Path) -> Result<Status, Fault> {
    let dir = location.join(LAYOUT);
    if !dir.exists() {
        return Ok(Status::default());
    }
    let index = Index::open(&dir)?;
    Ok(Status { entries: index.count()?, bytes: index.size()? })
}

/// Drops the entries that no run has used for `age`, and tools' own caches, which outweigh the rest.
pub fn prune(location: &Path, age: Duration) -> Result<Status, Fault> {
    let dir = location.join(LAYOUT);
    if dir.exists() {
        let mut index = Index::open(&dir)?;
        let unused = index.unused_for(age)?;
        evict(&mut index, &dir.join(FILES), &unused)?;
        remove_dir(&dir.join(TOOLS))?;
    }
    status(location)
}

/// Removes the store, and nothing else that shares its location.
pub fn clean(location: &Path) -> io::Result<()> {
    remove_dir(&location.join(LAYOUT))
}

fn remove_dir(dir: &Path) -> io::Result<()> {
    match std::fs::remove_dir_all(dir) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

impl Store {
    /// Once over the cap, drops the least recently used entries until a fifth of it is free.
    pub(crate) fn trim(&mut self, max_size: u64) -> Result<(), Fault> {
        let files_dir = self.files_dir();
        let Some(index) = &mut self.index else { return Ok(()) };
        let mut size = index.size()?;
        let goal = if size > max_size { max_size / 5 * 4 } else { max_size };
        while size > goal {
            let evicted = index.oldest(size - goal)?;
            if evicted.is_empty() {
                break;
            }
            evict(index, &files_dir, &evicted)?;
            size = index.size()?;
        }
        let listed: HashSet<OsString> =
            index.files()?.iter().map(|id| id.to_string().into()).collect();
        for file in files_dir.read_dir().into_iter().flatten().flatten() {
            let age = || file.metadata().ok()?.modified().ok()?.elapsed().ok();
            if !listed.contains(&file.file_name()) && age().is_some_and(|age| age > ORPHAN_AGE) {
                // Another run may have been quicker.
                let _ = std::fs::remove_file(file.path());
            }
        }
        Ok(())
    }
}

fn evict(index: &mut Index, files_dir: &Path, ids: &[Digest]) -> Result<(), Fault> {
    for id in ids {
        // Most entries have no file.
        let _ = std::fs::remove_file(files_dir.join(id.to_string()));
    }
    index.remove(ids)
}
