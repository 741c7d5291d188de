//! A directory's names, reused while its stamp holds.

use std::borrow::Cow;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use rustix::io::Errno;

use crate::node::Dir;
use crate::stamp::{self, Stamp};

pub(super) struct Listed<'old> {
    pub stamp: Stamp,
    /// Whether an entry made later must change the stamp.
    pub holds: bool,
    /// Sorted.
    pub names: Vec<Cow<'old, [u8]>>,
}

impl<'old> Listed<'old> {
    pub fn read(fd: &OwnedFd, stamp: Stamp, old: Option<&'old Arc<Dir>>) -> Result<Self, Errno> {
        if let Some(old) = old.filter(|old| old.lists(stamp)) {
            let names = old.entries.iter().map(|entry| (&*entry.name).into()).collect();
            return Ok(Self { stamp, holds: true, names });
        }
        let now = stamp::now();
        let mut names = Vec::new();
        for entry in rustix::fs::Dir::read_from(fd)? {
            match entry?.file_name().to_bytes() {
                b"." | b".." => {}
                name => names.push(name.to_vec().into()),
            }
        }
        names.sort();
        Ok(Self { stamp, holds: stamp.settles_at(now) <= now, names })
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.binary_search_by(|known| (**known).cmp(name.as_bytes())).is_ok()
    }
}
