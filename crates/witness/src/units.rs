//! Divides a test runner's trace among its units, each of which is one of its workers.
//!
//! What the runner itself reads once it is set up is in no unit's witness: its helper proves, by
//! asking again, that it would hand each worker the same.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use checkride_model::RelPath;
use checkride_trace::{Access, Party, Trace, Uses};
use checkride_tree::{Found, Snapshot};
use rustc_hash::FxHashMap;

use crate::facts::{Fact, State};
use crate::from_trace::{CONTENT, Disturbance, OPENED};
use crate::observer::Observer;
use crate::sections::Witness;

#[derive(Clone, Copy)]
pub struct Units<'a> {
    /// The ids of the workers that each ran one unit, which passed.
    pub workers: &'a [u32],
    /// The directories through which the runner and its workers pass what its helper accounts for.
    pub channels: &'a [PathBuf],
    /// The files that the set-up stats, and on which only the units that load them rest.
    pub sources: &'a BTreeSet<PathBuf>,
    /// Those that it stats to resolve an import, so that every unit rests on their being there.
    pub found: &'a BTreeSet<PathBuf>,
}

pub struct Parts {
    /// What every unit rests on: the runner's set-up, installs, and all outside the repo.
    pub shared: Witness,
    /// By worker, the rest. One that depends on another party, or that another may depend on, has none.
    pub own: BTreeMap<u32, Part>,
    /// Whether the set-up left a file in the repo, and so must do all its work again in each run.
    pub set_up_writes: bool,
}

pub struct Part {
    pub witness: Witness,
    /// What it wrote, less what lies in a directory among these. Another unit that uses one may clash with it.
    pub writes: Vec<PathBuf>,
}

pub(crate) struct Division<'a> {
    units: Units<'a>,
    trace: &'a Trace,
    snapshot: &'a Snapshot,
    reusers: FxHashMap<&'a Path, Vec<Party>>,
    shared: Vec<Fact>,
    own: BTreeMap<u32, Vec<Fact>>,
    writes: BTreeMap<Party, BTreeSet<PathBuf>>,
    /// The parties whose facts are not all that they rest on, or whose work is more than a verdict.
    entangled: BTreeSet<Party>,
    set_up_writes: bool,
}

impl<'a> Division<'a> {
    pub fn new(units: Units<'a>, trace: &'a Trace, snapshot: &'a Snapshot) -> Self {
        let mut reusers = FxHashMap::<_, Vec<_>>::default();
        trace
            .reuses
            .iter()
            .for_each(|(party, path)| reusers.entry(&**path).or_default().push(*party));
        let entangled = trace.talkers(|to| !checkride_packs::is_a_system_socket(to));
        let own = units.workers.iter().map(|id| (*id, Vec::new())).collect();
        Self {
            units,
            trace,
            snapshot,
            reusers,
            shared: Vec::new(),
            own,
            writes: BTreeMap::new(),
            entangled,
            set_up_writes: false,
        }
    }

    /// Takes what one access has added to the check's own witness.
    pub fn add<'f>(
        &mut self,
        access: &Access,
        inside: Option<&RelPath>,
        facts: impl Iterator<Item = &'f Fact> + Clone,
        disturbances: &[Disturbance],
    ) {
        if self.is_a_channel(access) {
            return;
        }
        let parties = BTreeSet::from_iter(self.parties(access, |_| true));
        if disturbances.iter().any(|it| it.unsettles) {
            self.entangled.insert(Party::SetUp);
        } else if !disturbances.is_empty() {
            self.entangled.extend(parties.iter().filter(|it| **it != Party::Runner));
        }
        self.add_writes(access, inside, &parties);
        let workers = Vec::from_iter(parties.iter().filter_map(|party| match party {
            Party::Worker(id) if self.own.contains_key(id) => Some(*id),
            _ => None,
        }));
        let is_common = inside.is_none_or(|path| self.snapshot.is_in_install(path));
        let is_written = access.all_uses().contains(Uses::WRITTEN);
        let uses_of = |is_its: &dyn Fn(Party) -> bool| {
            let uses = access.uses.iter().filter(|it| is_its(self.trace.parties[it.0]));
            uses.fold(Uses::default(), |all, it| all | it.1)
        };
        // Every worker passes through the directories that the runner lists, and finds the files that it reads.
        let seen = |uses: Uses| {
            facts.clone().cloned().map(move |fact| match fact.state {
                _ if is_written => fact,
                State::Listing { may_be_absent: false, .. } if !uses.contains(Uses::LISTED) => {
                    Fact { state: State::Kind(Found::Dir), ..fact }
                }
                State::Content { is_executable, .. } if !uses.intersects(CONTENT) => {
                    Fact { state: State::Kind(Found::File { is_executable }), ..fact }
                }
                _ => fact,
            })
        };
        let of_set_up = uses_of(&|party| party == Party::SetUp);
        let is_only_statted = !of_set_up.intersects(OPENED);
        let is_among = |files: &BTreeSet<PathBuf>| is_only_statted && files.contains(&access.path);
        if parties.contains(&Party::SetUp) {
            if is_among(self.units.found) {
                self.shared.extend(seen(Uses::LOOKED_UP));
            } else if !is_among(self.units.sources) {
                self.shared.extend(seen(of_set_up));
            }
        }
        if is_common && !workers.is_empty() {
            return self.shared.extend(seen(uses_of(&|party| matches!(party, Party::Worker(_)))));
        }
        for id in workers {
            let uses = uses_of(&|party| party == Party::Worker(id));
            self.own.entry(id).or_default().extend(seen(uses));
        }
    }

    fn add_writes(&mut self, access: &Access, inside: Option<&RelPath>, parties: &BTreeSet<Party>) {
        let lasts =
            |path: &RelPath| self.snapshot.found(path).is_some_and(|it| it != Found::Absent);
        let mut writers =
            BTreeSet::from_iter(self.parties(access, |it| it.contains(Uses::WRITTEN)));
        // The set-up does the same in each run, and is never left out.
        self.set_up_writes |= writers.remove(&Party::SetUp) && inside.is_some_and(lasts);
        if writers.is_empty() {
            return;
        }
        writers
            .iter()
            .for_each(|it| _ = self.writes.entry(*it).or_default().insert(access.path.clone()));
        let mut users = parties.clone();
        users.extend(self.reusers.get(&*access.path).into_iter().flatten());
        if users.len() > 1 || inside.is_some_and(lasts) {
            self.entangled.extend(users.iter().filter(|it| matches!(it, Party::Worker(_))));
        }
    }

    fn is_a_channel(&self, access: &Access) -> bool {
        self.units.channels.iter().any(|dir| access.path.starts_with(dir))
    }

    fn parties(&self, access: &Access, did: impl Fn(Uses) -> bool) -> impl Iterator<Item = Party> {
        access.uses.iter().filter(move |it| did(it.1)).map(|it| self.trace.parties[it.0])
    }

    /// `searches` are the check's facts that are about no one path.
    pub fn finish(mut self, searches: &[Fact], observer: &mut Observer) -> Option<Parts> {
        if [Party::SetUp, Party::Runner].iter().any(|it| self.entangled.contains(it)) {
            return None;
        }
        self.shared.extend_from_slice(searches);
        self.own.retain(|id, _| !self.entangled.contains(&Party::Worker(*id)));
        let mut witness = |facts| observer.witness_of(Vec::new(), facts);
        let part = |(id, facts)| {
            let mut writes =
                Vec::from_iter(self.writes.remove(&Party::Worker(id)).unwrap_or_default());
            writes.dedup_by(|path, dir| path.starts_with(dir));
            (id, Part { witness: witness(facts), writes })
        };
        let own = self.own.into_iter().map(part).collect();
        Some(Parts { shared: witness(self.shared), own, set_up_writes: self.set_up_writes })
    }
}
