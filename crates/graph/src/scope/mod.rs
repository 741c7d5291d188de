//! The files that each check depends on. Keys, `--changed` and explanations all read this.

mod build;
mod cover;
mod group;
mod groups;

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;

use bstr::BString;
use checkride_tree::{Change, Pattern, Region};
use rustc_hash::FxHashSet;

pub(crate) use build::Scopes;
pub use cover::Cover;
pub(crate) use group::{Group, Source};

#[derive(Clone, Default)]
pub struct Scope {
    /// What it reads besides its `groups`.
    pub(crate) own: Vec<Part>,
    pub(crate) groups: Vec<Group>,
    /// What it is declared to write. It is left out of what it reads.
    pub outputs: Vec<Part>,
    /// How long a chain of other targets and packages it takes in.
    pub(crate) depth: usize,
    /// Its target's cycle number, if it takes in every file of all that its target depends on.
    pub(crate) takes_in_all_below: Option<usize>,
    /// Each `inputs` pattern with its region, which must not be empty.
    pub(crate) named: Vec<(String, Part)>,
    /// Paths outside the repo that `inputs` or `reads` names.
    pub(crate) outside: Vec<PathBuf>,
    /// Packages outside the repo that a manifest names. We cannot see what they depend on in turn.
    pub(crate) foreign: Vec<PathBuf>,
    is_widened: bool,
    /// Whether lockfiles and installs are left to a trace.
    pub lacks_installs: bool,
}

/// A region that checks share. It compares by identity, so its digest is taken once.
#[derive(Clone, Debug)]
pub struct Part(Arc<PartData>);

#[derive(Debug)]
pub struct PartData {
    pub region: Region,
    /// Its name in a key: the same in every checkout, whatever is left out of it.
    pub(crate) label: BString,
}

impl Part {
    pub(crate) fn new(region: Region, role: &str) -> Self {
        let globs = region.keep().globs().join(",");
        let label = [role.as_bytes(), b":", region.base().as_bytes(), b":", globs.as_bytes()];
        Self(Arc::new(PartData { label: label.concat().into(), region }))
    }

    /// Itself, unless `patterns` may hold some of it.
    fn without(&self, patterns: &[Pattern]) -> Self {
        if !patterns.iter().any(|pattern| self.region.may_meet(pattern)) {
            return self.clone();
        }
        let region = self.region.clone().without(patterns);
        Self(Arc::new(PartData { region, label: self.label.clone() }))
    }
}

impl Deref for Part {
    type Target = PartData;

    fn deref(&self) -> &PartData {
        &self.0
    }
}

impl PartialEq for Part {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Part {}

impl Hash for Part {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl Scope {
    /// A group that its check may write in has been taken into `own`.
    pub(crate) fn without(&self, patterns: &[Pattern]) -> Self {
        Self { own: self.own.iter().map(|part| part.without(patterns)).collect(), ..self.clone() }
    }

    /// Whether it stands in for a trace: it holds the whole repo, and what the environment leads to.
    pub fn is_widened(&self) -> bool {
        self.is_widened
    }

    pub fn is_reached_by(&self, change: &Change) -> bool {
        self.reads().any(|part| part.region.is_reached_by(change))
    }

    /// A part may come twice.
    pub fn reads(&self) -> impl Iterator<Item = &Part> {
        let in_groups = std::iter::once(()).flat_map(|()| {
            let mut seen = FxHashSet::default();
            Group::walk(&self.groups, |group| seen.insert(group.id))
        });
        self.own.iter().chain(in_groups.flat_map(|group| &group.parts))
    }

    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.reads().chain(&self.outputs)
    }

    pub fn regions(&self) -> impl Iterator<Item = &Region> {
        self.parts().map(|part| &part.region)
    }

    /// Whether it is made of the same areas. What is left out of them cannot turn a verdict.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        fn labels(scope: &Scope) -> BTreeSet<&BString> {
            scope.parts().map(|part| &part.label).collect()
        }
        labels(self) == labels(other)
            && (&self.outside, &self.foreign) == (&other.outside, &other.foreign)
    }
}
