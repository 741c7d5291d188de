//! Which reads count in a place that scans leave out: a cache, our output, or a nested repo.

use std::path::Path;

use checkride_model::{Files, RelPath};
use checkride_trace::{Access, Kind, Trace, Uses};
use checkride_tree::Snapshot;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::from_trace::OPENED;
use crate::places::Places;

pub(crate) struct Hidden<'a> {
    snapshot: &'a Snapshot,
    places: &'a Places,
    /// The hidden places of the repo in which the check wrote, and which are therefore its own.
    owned: FxHashSet<RelPath>,
    /// Caches outside the repo, known by what is in them.
    marked: FxHashSet<&'a Path>,
    listed: FxHashSet<&'a Path>,
    /// By program, whether it comes of one that was built in such a cache, or of our runner of those.
    is_a_guest: Vec<bool>,
    /// Whether its tool is known to read no cache but its own.
    is_closed: bool,
}

impl<'a> Hidden<'a> {
    pub fn new(
        trace: &'a Trace,
        snapshot: &'a Snapshot,
        places: &'a Places,
        is_closed: bool,
    ) -> Self {
        let (owned, marked, listed, is_a_guest) = Default::default();
        let mut hidden = Self { snapshot, places, owned, marked, listed, is_a_guest, is_closed };
        let (mut written, mut marks) = (FxHashMap::default(), FxHashSet::default());
        for access in &trace.paths {
            let (path, uses) = (&*access.path, access.all_uses());
            hidden.listed.extend(uses.contains(Uses::LISTED).then_some(path));
            let name = path.file_name().unwrap_or_default().as_encoded_bytes();
            if !path.starts_with(&places.root) {
                let cache = path.parent().filter(|_| checkride_packs::marks_a_cache(name));
                hidden.marked.extend(cache.filter(|dir| !places.root.starts_with(dir)));
            } else if uses.contains(Uses::WRITTEN) {
                let inside = RelPath::within(&places.root, path);
                let place = inside.and_then(|it| hidden.place_of(&it));
                // Others write in a cache that has a mark, but only its tool touches that.
                let is_marked = |place: &RelPath| {
                    checkride_packs::is_marked_as_a_cache(&place.under(&places.root))
                };
                written.extend(
                    place
                        .filter(|it| !written.contains_key(it))
                        .map(|it| (it.clone(), is_marked(&it))),
                );
            }
            if checkride_packs::marks_a_cache(name) {
                marks.extend(path.parent());
            }
        }
        written
            .retain(|place, is_marked| !*is_marked || marks.contains(&*place.under(&places.root)));
        hidden.owned = written.into_keys().collect();
        hidden.is_a_guest =
            trace.are_below(|it| hidden.is_in_own_cache(it) || places.is_runner(it));
        hidden
    }

    fn is_in_own_cache(&self, path: &Path) -> bool {
        match RelPath::within(&self.places.root, path) {
            Some(inside) => self.place_of(&inside).is_some_and(|it| self.owned.contains(&it)),
            None => path.ancestors().any(|it| self.marked.contains(it)),
        }
    }

    /// Whether only the programs that the tool built asked for it, as a test may for a release build.
    /// The tool then knows nothing of it.
    fn is_for_guests(&self, access: &Access) -> bool {
        !access.uses.is_empty()
            && access.uses.iter().all(|(program, uses)| {
                self.is_a_guest.get(*program) == Some(&true) && !uses.contains(Uses::WRITTEN)
            })
            && access.before.is_none_or(|it| it.kind() != Kind::Dir || access.listing.is_some())
    }

    /// Tools share an install's cache, each with a directory of its own.
    fn place_of(&self, path: &RelPath) -> Option<RelPath> {
        let place = self.snapshot.hidden_from(path)?;
        let own = path.ancestors().find(|it| it.parent().as_ref() == Some(&place));
        own.filter(|_| place.name() == b".cache").or(Some(place))
    }

    /// `inside` is its path in the repo, if it has one.
    pub fn counts(&self, access: &Access, inside: Option<&RelPath>) -> bool {
        let (path, uses) = (&*access.path, access.all_uses());
        let is_opened = uses.intersects(OPENED);
        let place = inside.and_then(|it| self.place_of(it));
        if path.starts_with(&self.places.out) && (inside.is_none() || place.is_some()) {
            // Another check's report counts if it was asked for by name.
            return !self.is_closed
                && !uses.contains(Uses::WRITTEN)
                && access.before.is_none_or(|it| it.kind() != Kind::Dir)
                && !self.listed.contains(&*self.places.out);
        }
        let Some(inside) = inside else {
            return !self.places.is_state(path)
                && (self.marked.is_empty()
                    || self.is_for_guests(access)
                    || !path.ancestors().any(|it| self.marked.contains(it)));
        };
        if inside.components().any(checkride_packs::holds_bytecode) {
            return self.snapshot.checkout().tracks_any_of(inside);
        }
        // A tool that found no cache would do the same with one.
        let Some(place) = place else { return !self.snapshot.would_hide(inside) };
        if place.name() == b".git" || self.snapshot.nested_repo_of(inside).is_some() {
            return !self.snapshot.excludes(inside);
        }
        let is_of_no_concern = self.is_closed
            || self.owned.contains(&place) && !self.is_for_guests(access)
            || self.snapshot.excludes(inside)
            || self.snapshot.is_in_install(inside)
                && (!is_opened || self.snapshot.hidden_from(inside).as_ref() == Some(inside));
        // What a crawler only passes there says nothing. It lists the place, or what holds it.
        let is_asked_for = || match access.before {
            _ if place != *inside => !self.listed.contains(&*place.under(&self.places.root)),
            Some(stat) => {
                stat.kind() == Kind::Dir
                    && path.parent().is_some_and(|it| !self.listed.contains(it))
            }
            None => true,
        };
        !is_of_no_concern && (is_opened || is_asked_for())
    }
}
