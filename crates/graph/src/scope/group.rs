//! What many scopes take in alike: a target with all that it depends on, or a check's outputs with
//! those of all that it needs. Each is held, and digested, once.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;

use bstr::BString;

use super::Part;

#[derive(Clone)]
pub(crate) struct Group(Arc<GroupData>);

pub(crate) struct GroupData {
    /// Above that of each group below it.
    pub id: usize,
    pub source: Source,
    /// Its name in a key.
    pub label: BString,
    pub parts: Vec<Part>,
    pub below: Vec<Group>,
    /// The length of the longest way down.
    pub depth: usize,
    /// The packages outside the repo that it, or a group below it, depends on.
    pub foreign: BTreeSet<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// The targets and packages with this cycle number.
    Cycle(usize),
    /// The outputs of this check.
    Check(usize),
}

impl Group {
    pub fn new(mut data: GroupData) -> Self {
        data.depth = data.below.iter().map(|it| it.depth + 1).max().unwrap_or(0);
        data.foreign.extend(data.below.iter().flat_map(|it| it.foreign.clone()));
        Self(Arc::new(data))
    }

    /// The groups at or below `tops` that `enters` accepts, each after those below it. Nothing is
    /// reached through one that it refuses, and it must refuse one that it has been asked before.
    pub fn walk<'a>(
        tops: impl IntoIterator<Item = &'a Self>,
        mut enters: impl FnMut(&Self) -> bool,
    ) -> Vec<&'a Self> {
        let mut found = Vec::from_iter(tops.into_iter().filter(|it| enters(it)));
        let mut done = 0;
        while let Some(&group) = found.get(done) {
            found.extend(group.below.iter().filter(|it| enters(it)));
            done += 1;
        }
        found.sort_unstable_by_key(|group| group.id);
        found
    }
}

impl Deref for Group {
    type Target = GroupData;

    fn deref(&self) -> &GroupData {
        &self.0
    }
}

/// Without recursion, since a chain of targets may be longer than the stack is deep.
impl Drop for GroupData {
    fn drop(&mut self) {
        while let Some(group) = self.below.pop() {
            self.below
                .extend(Arc::into_inner(group.0).iter_mut().flat_map(|it| it.below.drain(..)));
        }
    }
}
