//! What a scan finds in one directory. One in which nothing changed is not built again.

use std::sync::Arc;

use super::Listed;
use crate::entries::Entries;
use crate::node::{Dir, Entry};

pub(super) struct Found<'a> {
    /// The names whose older entries stand.
    kept: Vec<&'a [u8]>,
    fresh: Vec<Entry>,
}

impl<'a> Found<'a> {
    pub fn with_room(entries: usize) -> Self {
        Self { kept: Vec::with_capacity(entries), fresh: Vec::new() }
    }

    pub fn keep(&mut self, name: &'a [u8]) {
        self.kept.push(name);
    }

    pub fn add(&mut self, entry: Entry, before: Option<&'a Entry>) {
        match before.filter(|before| entry.is_same(before)) {
            Some(before) => self.keep(&before.name),
            None => {
                self.fresh.reserve_exact(self.kept.capacity() - self.fresh.len());
                self.fresh.push(entry);
            }
        }
    }

    pub fn into_dir(self, listing: &Listed, install: bool, old: Option<&Arc<Dir>>) -> Arc<Dir> {
        let Self { kept, fresh: mut entries } = self;
        let is_same = |old: &&Arc<Dir>| {
            (old.stamp, old.listing_holds, old.install, old.entries.len())
                == (listing.stamp, listing.holds, install, kept.len())
        };
        if let Some(old) = old.filter(|_| entries.is_empty()).filter(is_same) {
            return old.clone();
        }
        let older =
            |name| old.and_then(|old| old.entry(name)).expect("only what was there is kept");
        entries.extend(kept.into_iter().map(older).cloned());
        entries.sort_by(|one, other| one.name.cmp(&other.name));
        let (stamp, listing_holds) = (listing.stamp, listing.holds);
        let entries = Entries::new(entries, None);
        Dir { stamp, listing_holds, install, entries, ..Dir::default() }.finish()
    }
}
