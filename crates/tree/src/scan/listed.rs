//! A directory's names, reused while its stamp holds.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use rustix::io::Errno;

use crate::node::Dir;
use crate::read::each_name;
use crate::stamp::{self, Stamp};

pub(super) struct Listed<'a> {
    pub stamp: Stamp,
    /// Whether an entry made later must change the stamp.
    pub holds: bool,
    /// Sorted.
    pub names: Vec<&'a [u8]>,
}

impl<'a> Listed<'a> {
    /// Names that are read afresh are kept in `text`, which starts empty.
    pub fn read(
        fd: &OwnedFd,
        stamp: Stamp,
        old: Option<&'a Arc<Dir>>,
        text: &'a mut Vec<u8>,
    ) -> Result<Self, Errno> {
        if let Some(old) = old.filter(|old| old.lists(stamp)) {
            let mut names = Vec::with_capacity(old.entries.len());
            names.extend(old.entries.items().map(|item| item.name()));
            return Ok(Self { stamp, holds: true, names });
        }
        let now = stamp::now();
        let mut places = Vec::new();
        each_name(fd, |name| {
            places.push(text.len()..text.len() + name.len());
            text.extend_from_slice(name);
        })?;
        let mut names: Vec<_> = places.into_iter().map(|place| &text[place]).collect();
        names.sort_unstable();
        Ok(Self { stamp, holds: stamp.has_settled(now), names })
    }

    pub fn has(&self, name: &str) -> bool {
        // The first bytes seldom agree, so this is quicker than a call to `memcmp`.
        self.names.binary_search_by(|own| own.iter().cmp(name.as_bytes())).is_ok()
    }
}
