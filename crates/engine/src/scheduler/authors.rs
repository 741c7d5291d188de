//! Tells the checks' own writes from edits. Nothing says who wrote a file, so a place is taken for
//! theirs once it is written again when they run again.

use std::collections::BTreeSet;

use checkride_model::RelPath;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

/// Where something was written.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Place {
    File(RelPath),
    /// The git-ignored files with one extension that come or go below a directory.
    Extension(RelPath, Vec<u8>),
    /// All such files, whatever their names.
    Names(RelPath),
    /// A directory in which a file was made and removed again.
    Scratch(RelPath),
    /// A path that a check was seen to read, and that no snapshot has.
    Unscanned(String),
    /// A tool, a config outside the repo, or git's state.
    Outside,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// A file that git shows is not as it was.
    Edit,
    /// Git would show no difference: the file is ignored, is gone again, or has the same bytes.
    Unseen,
    /// A check is known to make it, and git ignores it or we have put it back.
    Output,
    /// One check made it, and a later one has removed or replaced it.
    Cleanup,
}

/// A write to something that a witness rests on.
#[derive(Clone, Debug)]
pub(crate) struct Write {
    /// The narrowest first.
    pub places: Vec<Place>,
    pub effect: Effect,
    /// Whether it came while the step itself ran. Otherwise it came after the step's result.
    pub is_during: bool,
    /// Whether a later write has made it what the step saw.
    pub is_undone: bool,
}

#[derive(Default)]
pub(crate) struct Authors {
    /// Whether an edit may come in every pass, and so is never a check's own.
    pub is_watched: bool,
    /// Whether nobody works in the checkout, so that what git does not see is a check's own at once.
    pub is_unattended: bool,
    own: FxHashSet<Place>,
    /// In how many passes in a row each place was written.
    streaks: FxHashMap<Place, usize>,
    /// The files that git shows and that the last pass wrote, and whether the one before did too.
    edited: BTreeSet<RelPath>,
    has_same_edits: bool,
    /// A write for each place that the last pass has shown to be the checks' own.
    pub adopted: Vec<Write>,
}

impl Authors {
    pub fn add_own(&mut self, places: impl IntoIterator<Item = Place>) {
        self.own.extend(places);
    }

    /// Someone has edited `path` while no check ran.
    pub fn disown(&mut self, path: &RelPath) {
        self.own.remove(&Place::File(path.clone()));
    }

    /// Takes the files that git shows and that were written in the pass that is ending.
    pub fn set_edited(&mut self, edited: BTreeSet<RelPath>) {
        self.has_same_edits = edited == self.edited;
        self.edited = edited;
    }

    /// The place by which a write in this pass is the checks' own.
    pub fn own_place<'a>(&self, write: &'a Write) -> Option<&'a Place> {
        // A generator may rewrite a source only because its own input was edited meanwhile.
        let may_adopt = write.effect != Effect::Edit || self.has_same_edits && !self.is_watched;
        let is_own = |place: &&Place| {
            let passes = if matches!(place, Place::Names(_)) { 3 } else { 2 };
            self.own.contains(place) && write.effect != Effect::Edit
                || may_adopt && self.streak(place) + 1 >= passes
        };
        write.places.iter().find(is_own)
    }

    fn streak(&self, place: &Place) -> usize {
        self.streaks.get(place).copied().unwrap_or(0)
    }

    pub fn breaks_at_exit(&self, write: &Write) -> bool {
        self.may_be_an_edit(write) && self.own_place(write).is_none()
    }

    /// Takes all that was written under the witnesses of a pass.
    pub fn end_pass<'a>(&mut self, writes: impl Iterator<Item = &'a Write>) {
        let (mut streaks, mut adopted) = (FxHashMap::default(), FxHashMap::default());
        for write in writes.filter(|write| self.may_be_an_edit(write)) {
            let own = self.own_place(write);
            if own.is_none() || write.effect == Effect::Edit {
                streaks.extend(write.places.iter().map(|it| (it.clone(), self.streak(it) + 1)));
            }
            let is_new = |place: &&Place| !self.own.contains(place);
            adopted.extend(own.filter(is_new).map(|place| (place.clone(), write.clone())));
        }
        self.streaks = streaks;
        self.own.extend(adopted.keys().cloned());
        self.adopted = adopted.into_values().collect();
    }

    /// A new round of `watch` follows an edit at rest, which says nothing of the last one's writes.
    pub fn forget_streaks(&mut self) {
        self.streaks.clear();
    }

    fn may_be_an_edit(&self, write: &Write) -> bool {
        !write.is_undone
            && (write.effect == Effect::Edit
                || write.effect == Effect::Unseen && !self.is_unattended)
    }
}

impl Write {
    pub fn path(&self) -> Option<&RelPath> {
        if let Place::File(path) = &self.places[0] { Some(path) } else { None }
    }
}

impl std::fmt::Display for Write {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.places[0] {
            Place::File(path) => write!(f, "{path} was written"),
            Place::Unscanned(name) => write!(f, "{name} changed"),
            Place::Outside => write!(f, "a tool, a config outside the repo or git's state changed"),
            Place::Scratch(dir) | Place::Names(dir) | Place::Extension(dir, _) => {
                write!(f, "a file in {dir} was made and removed")
            }
        }
    }
}
