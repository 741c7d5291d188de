//! Makes a tool that goes by mtime see the sources that were moved or backdated into place.

use std::fs::{self, DirEntry};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW};

use crate::inputs::is_cache;
use crate::notice;

const NOW: Timespec = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };

/// Touches each file below `dir` with this ending whose mtime is not the time of its last change.
/// That leaves the two equal, so it happens once.
pub fn refresh(dir: &Path, ending: &str) {
    let times = Timestamps { last_access: NOW, last_modification: NOW };
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        let path = entry.path();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            if !is_cache(&path) && !path.ends_with("node_modules") {
                refresh(&path, ending);
            }
        } else if path.as_os_str().as_encoded_bytes().ends_with(ending.as_bytes())
            && may_be_stale(&entry)
            && let Err(error) = rustix::fs::utimensat(CWD, &path, &times, AtFlags::empty())
        {
            let file = path.display();
            notice(format_args!("cannot touch {file} ({error}), so an older build may count"));
        }
    }
}

/// A link's other end may be someone else's.
fn may_be_stale(entry: &DirEntry) -> bool {
    entry.metadata().is_ok_and(|it| {
        it.is_file()
            && it.nlink() == 1
            && (it.mtime(), it.mtime_nsec()) != (it.ctime(), it.ctime_nsec())
    })
}
