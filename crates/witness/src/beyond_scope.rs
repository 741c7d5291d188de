//! Questions about the part of the repo that a check read without declaring it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use checkride_model::{Digest, RelPath};
use checkride_tree::{Change, ChangeKind, Found, Snapshot};
use rustc_hash::FxHashMap;

use crate::facts::{Base, Fact, State};
use crate::observer::Observer;
use crate::sections::{Sections, Witness};

/// Changes that git reports, and which sections they reach.
pub struct Diff<'a> {
    kinds: BTreeMap<&'a RelPath, ChangeKind>,
    reached: FxHashMap<Digest, Option<(RelPath, String)>>,
}

/// For each section that was asked about, its facts on the files that git tracks.
#[derive(Default)]
pub struct TrackedFiles(FxHashMap<Digest, Arc<[Fact]>>);

impl<'a> Diff<'a> {
    pub fn new(changes: &'a [Change]) -> Self {
        let kinds = changes.iter().map(|change| (&change.path, change.kind)).collect();
        Self { kinds, reached: FxHashMap::default() }
    }

    /// A changed path that bears on one of `facts`, and the program that went by it.
    fn reaching(&self, facts: &[Fact]) -> Option<(RelPath, String)> {
        let mut in_repo = facts.iter().filter(|fact| fact.base == Base::Repo);
        in_repo.find_map(|fact| Some((self.bearing_on(fact)?.clone(), fact.program.clone())))
    }

    fn bearing_on(&self, Fact { path, state, .. }: &Fact) -> Option<&'a RelPath> {
        let at_or_above = path.ancestors().find_map(|it| self.kinds.get_key_value(&it));
        let at_or_above = at_or_above
            .filter(|(_, kind)| **kind != ChangeKind::Edited || *state != State::Present);
        let alike = self.kinds.range::<RelPath, _>(path..);
        let alike = alike.take_while(|(it, _)| it.as_bytes().starts_with(path.as_bytes()));
        let mut below = alike.filter(|(it, kind)| it.is_in(path) && **kind != ChangeKind::Edited);
        let sees_below = matches!(state, State::Listing { .. } | State::Kind(Found::Absent));
        at_or_above.or_else(|| sees_below.then(|| below.next())?).map(|(path, _)| *path)
    }
}

/// Whether the digest of the scope vouches for the fact, and git would report its change. `holds`
/// says whether the scope has a file, or with `true` all of a directory.
pub(crate) fn is_within_scope(
    Fact { path, state, .. }: &Fact,
    holds: &dyn Fn(&RelPath, bool) -> bool,
    snapshot: &Snapshot,
) -> bool {
    match state {
        _ if !snapshot.checkout().tracks_any_of(path) => false,
        State::Content { .. } | State::Kind(Found::File { .. } | Found::Link(_)) => {
            holds(path, false)
        }
        State::Kind(Found::Dir) | State::Listing { may_be_absent: false, .. } => {
            holds(path, true) && !snapshot.is_in_install(path)
        }
        // What is absent may come as a cache, which no digest takes in.
        _ => false,
    }
}

impl Observer {
    /// Whether another scope vouches for all that the witness's own did.
    pub fn fits_scope(
        &mut self,
        witness: &Witness,
        holds: &dyn Fn(&RelPath, bool) -> bool,
        snapshot: &Snapshot,
        store: &mut dyn Sections,
    ) -> bool {
        let fits = |it: &Fact| it.base == Base::Repo && is_within_scope(it, holds, snapshot);
        let mut sections = witness.within_scope.iter().map(|it| self.decode(*it, store));
        sections.all(|facts| facts.is_some_and(|all| all.iter().all(fits)))
    }

    /// The paths in the repo that these witnesses name beyond their scopes.
    pub fn paths_beyond_scope(
        &mut self,
        all: &[Witness],
        store: &mut dyn Sections,
    ) -> Vec<RelPath> {
        let sections = BTreeSet::from_iter(all.iter().flat_map(|it| &it.beyond_scope));
        let facts = sections.into_iter().filter_map(|it| self.decode(*it, store)).flatten();
        let facts = facts.chain(all.iter().flat_map(|it| it.inline.iter().cloned()));
        facts.filter(|it| it.base == Base::Repo).map(|it| it.path).collect()
    }

    /// A path of `diff` beyond the scope that the check went by, and the program that did.
    pub fn reached_by(
        &mut self,
        witness: &Witness,
        diff: &mut Diff,
        store: &mut dyn Sections,
    ) -> Option<(RelPath, String)> {
        diff.reaching(&witness.inline).or_else(|| {
            witness.beyond_scope.iter().find_map(|digest| {
                if !diff.reached.contains_key(digest) {
                    let reached = diff.reaching(&self.decode(*digest, store)?);
                    diff.reached.insert(*digest, reached);
                }
                diff.reached[digest].clone()
            })
        })
    }

    /// The facts on tracked files' content and on their directories' names, less those within the scope if that
    /// `is_scope_same`.
    pub fn tracked_files(
        &mut self,
        witness: &Witness,
        is_scope_same: bool,
        snapshot: &Snapshot,
        known: &mut TrackedFiles,
        store: &mut dyn Sections,
    ) -> Vec<Fact> {
        let is_wanted = |fact: &Fact| {
            fact.base == Base::Repo
                && matches!(
                    fact.state,
                    State::Content { .. } | State::Listing { may_be_absent: false, .. }
                )
                && snapshot.checkout().tracks_any_of(&fact.path)
        };
        let mut facts = Vec::from_iter(witness.inline.iter().filter(|it| is_wanted(it)).cloned());
        for digest in witness.to_test(is_scope_same) {
            let read =
                || self.decode(digest, store).into_iter().flatten().filter(is_wanted).collect();
            facts.extend_from_slice(known.0.entry(digest).or_insert_with(read));
        }
        facts
    }
}
