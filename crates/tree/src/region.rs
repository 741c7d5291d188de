//! A part of the repo. The same few questions decide its digest and which changes reach it.

use checkride_model::RelPath;

use crate::pattern::Pattern;
use crate::writes::{Change, ChangeKind};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    keep: Pattern,
    drop: Vec<Pattern>,
    /// Sorted paths left out with all below them. There can be thousands.
    holes: Vec<RelPath>,
    /// Whether a user named it, so that it counts even inside a cache or an excluded directory.
    named: bool,
}

impl Region {
    pub fn new(keep: Pattern) -> Self {
        Self { keep, drop: Vec::new(), holes: Vec::new(), named: false }
    }

    pub fn all(base: RelPath) -> Self {
        Self::new(Pattern::all(base))
    }

    pub fn named(self) -> Self {
        Self { named: true, ..self }
    }

    /// Leaves out what `patterns` hold. Those that cannot matter are forgotten, so that checks
    /// whose scopes share a region share its digest too.
    pub fn without<'a>(mut self, patterns: impl IntoIterator<Item = &'a Pattern>) -> Self {
        for pattern in patterns {
            if !pattern.holds(self.base()) && !self.may_meet(pattern) {
                continue;
            }
            if pattern.is_all() {
                self.holes.push(pattern.base().clone());
            } else {
                self.drop.push(pattern.clone());
            }
        }
        self.holes.sort();
        self.holes.dedup();
        self
    }

    /// Whether `pattern` may hold a path of this region.
    pub fn may_meet(&self, pattern: &Pattern) -> bool {
        let base = self.base();
        if pattern.base().is_in(base) {
            let start = pattern.base();
            !self.leaves_out(start) && (self.keep.holds(start) || self.keep.may_match_below(start))
        } else {
            pattern.holds(base) || pattern.may_match_below(base)
        }
    }

    pub fn base(&self) -> &RelPath {
        self.keep.base()
    }

    pub fn keep(&self) -> &Pattern {
        &self.keep
    }

    pub fn is_named(&self) -> bool {
        self.named
    }

    pub fn holds(&self, path: &RelPath) -> bool {
        self.keep.holds(path) && !self.leaves_out(path)
    }

    /// Whether `change` can alter what a check reads here.
    pub fn is_reached_by(&self, change: &Change) -> bool {
        let path = &change.path;
        let visible = match &change.hidden_from {
            Some(hidden) => self.named && self.base().is_in(hidden),
            None => true,
        };
        visible
            && match change.kind {
                ChangeKind::Edited | ChangeKind::Reshaped => {
                    self.holds(path) || self.base().is_in(path) && !self.leaves_out(path)
                }
                ChangeKind::Subtree => self.may_hold_any_of(path),
                ChangeKind::Scratch => path.is_in(self.base()) && self.may_hold_any_of(path),
            }
    }

    /// Whether `path`, or anything below it, may be in the region.
    fn may_hold_any_of(&self, path: &RelPath) -> bool {
        self.may_keep_any_of(path) && !self.leaves_out(path)
    }

    /// `may_hold_any_of`, for a walk that has already asked about each directory above `path`.
    pub(crate) fn may_hold_any_of_next(&self, path: &RelPath) -> bool {
        self.may_keep_any_of(path) && !self.leaves_out_next(path)
    }

    fn may_keep_any_of(&self, path: &RelPath) -> bool {
        self.keep.may_match_below(path) || self.keep.holds(path)
    }

    pub fn holds_all_of(&self, dir: &RelPath) -> bool {
        self.holds(dir) && !self.may_leave_out_below(dir)
    }

    pub(crate) fn leaves_out(&self, path: &RelPath) -> bool {
        self.drop.iter().any(|pattern| pattern.holds(path))
            || !self.holes.is_empty() && path.ancestors().any(|above| self.is_hole(&above))
    }

    /// `leaves_out`, for a walk that has already asked about each directory above `path`.
    pub(crate) fn leaves_out_next(&self, path: &RelPath) -> bool {
        self.is_hole(path) || self.drop.iter().any(|pattern| pattern.holds_next(path))
    }

    pub(crate) fn may_leave_out_below(&self, dir: &RelPath) -> bool {
        first_below(&self.holes, dir).is_some()
            || self.drop.iter().any(|pattern| pattern.may_match_below(dir))
    }

    fn is_hole(&self, path: &RelPath) -> bool {
        self.holes.binary_search(path).is_ok()
    }
}

/// The first of the sorted `paths` that is `dir` or lies below it.
pub(crate) fn first_below<'a>(paths: &'a [RelPath], dir: &RelPath) -> Option<&'a RelPath> {
    // `a-b` and `a.b` sort between `a` and `a/b`.
    let is_before = |path: &RelPath| match path.as_bytes().strip_prefix(dir.as_bytes()) {
        Some(rest) => !dir.is_root() && rest < &b"/"[..],
        None => path < dir,
    };
    let start = paths.binary_search(dir).unwrap_or_else(|_| paths.partition_point(is_before));
    paths.get(start).filter(|path| path.is_in(dir))
}
