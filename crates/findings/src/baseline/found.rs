//! A run's findings as the baseline knows them, and which of them an entry grandfathers.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet, VecDeque};

use super::keys::{around_file, before_frame, shape};
use super::{ANY, FILE_NAME, Grant, Keys, Run, Sources};
use crate::delta::fnv;
use crate::mark::Mark;
use crate::pairing::{Member, pair, twins};
use crate::sites::{Part, Site, WIDE, shortened};
use crate::wording::{Wording, has_frame, is_worse};
use crate::{Failure, Observation};

/// All that a check found, and how that stands against one entry.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Found {
    pub(super) sightings: Vec<Sighting>,
    /// For each sighting, what grandfathers it.
    pub(super) claims: Vec<Option<Claim>>,
    /// The files that were checked, if the tool lists them.
    pub(super) checked: Option<HashSet<String>>,
}

/// One finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sighting {
    pub key: String,
    pub mark: Mark,
    /// Its index among the run's findings. One that the tool left out has that of the last like it.
    pub at: usize,
    /// Only these count against a key's count.
    pub is_reported: bool,
    pub has_frame: bool,
}

impl Sighting {
    /// How many lines of its item read as its own does.
    pub(super) fn equal_lines(&self, sources: &Sources<'_>) -> usize {
        let Site { item, text, .. } = self.mark.site;
        sources.outline(around_file(&self.key).1).count(&Part::Line { item, text })
    }
}

/// A key of the entry, and the mark under it if it has one, by index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Claim {
    pub key: usize,
    pub mark: Option<usize>,
}

impl Found {
    pub(super) fn new(run: &Run<'_>, seen: &Observation, keys: &Keys) -> Self {
        let sources = &Sources::new(run.cx.repo_root);
        let failures = seen.failures.iter().enumerate();
        let keyed = failures.filter(|(_, it)| it.finding.gates && !is_in_baseline(it));
        let mut sightings = Vec::from_iter(keyed.map(|(at, it)| sight(run, at, it, sources)));
        sightings.extend((run.keying.unreported)(run.cx, seen, &sightings, sources));
        let checked = run.keying.lists_files.then(|| seen.coverage.units.keys().cloned().collect());
        Self { claims: claims(keys, &sightings, sources), sightings, checked }
    }

    /// The same findings, against other keys.
    pub fn against(&self, keys: &Keys, sources: &Sources<'_>) -> Self {
        Self { claims: claims(keys, &self.sightings, sources), ..self.clone() }
    }

    pub fn has_news(&self) -> bool {
        self.claims.contains(&None)
    }

    /// How many of its new findings `keys` would grandfather.
    pub fn news_covered_by(&self, keys: &Keys, sources: &Sources<'_>) -> usize {
        let theirs = claims(keys, &self.sightings, sources);
        self.claims
            .iter()
            .zip(theirs)
            .filter(|(ours, theirs)| ours.is_none() && theirs.is_some())
            .count()
    }

    pub(super) fn news(&self) -> impl Iterator<Item = &Sighting> {
        let all = self.sightings.iter().zip(&self.claims);
        all.filter(|(_, claim)| claim.is_none()).map(|(sighting, _)| sighting)
    }
}

/// The keys that grandfather just these.
pub(super) fn keys_for<'a>(sightings: impl Iterator<Item = &'a Sighting>) -> Keys {
    let mut keys = Keys::new();
    for Sighting { key, mark, is_reported, .. } in sightings {
        let grant = keys.entry(key.clone()).or_default();
        grant.count += usize::from(*is_reported);
        grant.marks.push(mark.clone());
    }
    keys.retain(|_, grant| grant.count > 0);
    keys.values_mut().for_each(|grant| grant.marks.sort_unstable());
    keys
}

/// The file quotes each misspelling that it holds, and a key for that would need a key too.
pub fn is_in_baseline(failure: &Failure) -> bool {
    failure.finding.file.trim_start_matches("./") == FILE_NAME
}

fn sight(run: &Run<'_>, at: usize, failure: &Failure, sources: &Sources<'_>) -> Sighting {
    let finding = &failure.finding;
    let line = finding.line.filter(|_| (run.keying.has_own_line)(finding));
    let site = line.map(|line| sources.outline(&finding.file).site_of(finding, line));
    let said = if run.keying.message_is_key { "" } else { &finding.message };
    let said = said.replace(&format!("{}/", run.cx.repo_root.display()), "");
    let Wording { text, measures } = Wording::of(&finding.rule, &said);
    let measures = if failure.sizes.is_empty() { measures } else { failure.sizes.clone() };
    let mark = Mark::new(site.unwrap_or_default(), shortened(fnv(&*text), WIDE), measures);
    Sighting {
        key: (run.keying.key)(finding),
        mark,
        at,
        is_reported: true,
        has_frame: has_frame(&said),
    }
}

pub(super) fn claims(
    keys: &Keys,
    sightings: &[Sighting],
    sources: &Sources<'_>,
) -> Vec<Option<Claim>> {
    let grants = Vec::from_iter(keys.iter().map(|(key, grant)| (key.as_str(), grant)));
    let framed = sightings.iter().filter(|it| it.has_frame).filter_map(|it| before_frame(&it.key));
    let mut claiming = Claiming {
        frames: framed.map(|key| shape(key).0).collect(),
        claims: vec![None; sightings.len()],
        room: grants.iter().map(|(_, grant)| grant.count).collect(),
        grants,
        sightings,
    };
    claiming.by_mark(sources);
    claiming.by_key();
    claiming.claims
}

struct Claiming<'a> {
    grants: Vec<(&'a str, &'a Grant)>,
    sightings: &'a [Sighting],
    /// The shapes of the keys whose findings quote source, up to that frame.
    frames: HashSet<String>,
    claims: Vec<Option<Claim>>,
    /// How many more findings each key allows.
    room: Vec<usize>,
}

impl Claiming<'_> {
    fn by_mark(&mut self, sources: &Sources<'_>) {
        let mut free = HashMap::<_, Vec<Claim>>::with_capacity(self.grants.len());
        for (at, &(key, grant)) in self.grants.iter().enumerate() {
            for (nth, mark) in grant.marks.iter().enumerate() {
                free.entry((key, mark)).or_default().push(Claim { key: at, mark: Some(nth) });
            }
        }
        // Most findings are just as they were recorded.
        for (at, Sighting { key, mark, .. }) in self.sightings.iter().enumerate() {
            if let Some(claim) = free.get_mut(&(key, mark)).and_then(Vec::pop) {
                self.take(at, claim);
            }
        }
        let left = self.left();
        if left.is_empty() {
            return;
        }
        let mut free = Vec::from_iter(
            free.into_iter().flat_map(|(it, all)| all.into_iter().map(move |claim| (claim, it))),
        );
        free.sort_unstable_by_key(|(claim, _)| (claim.key, claim.mark));
        let spots =
            self.sightings.iter().map(|it| (&*it.key, around_file(&it.key).1, it.mark.site));
        let has_twin = twins(&Vec::from_iter(spots), sources);
        let shaped = |(key, mark), twin| (self.shape(key).0, around_file(key).1, mark, twin);
        let old = Vec::from_iter(free.iter().map(|it| shaped(it.1, false)));
        let new = left.iter().map(|at| (&self.sightings[*at], has_twin[*at]));
        let new = Vec::from_iter(new.map(|(it, twin)| shaped((&it.key, &it.mark), twin)));
        let [old, new] = [&old, &new].map(|side| {
            let members = side.iter();
            Vec::from_iter(members.map(|&(ref group, file, mark, has_twin)| Member {
                group,
                file,
                mark,
                has_twin,
            }))
        });
        for (at, was) in left.into_iter().zip(pair(&old, &new, sources)) {
            was.inspect(|was| self.take(at, free[*was].0));
        }
    }

    /// A key with fewer marks than its count, as in older files, takes any finding for the rest.
    fn by_key(&mut self) {
        if self.left().is_empty() {
            return;
        }
        for (room, (_, grant)) in self.room.iter_mut().zip(&self.grants) {
            *room = grant.unmarked().min(*room);
        }
        let open = Vec::from_iter((0..self.grants.len()).filter(|key| self.room[*key] > 0));
        let by_name =
            HashMap::<_, _>::from_iter(open.iter().map(|key| (self.grants[*key].0, *key)));
        for at in self.left() {
            if let Some(&key) = by_name.get(self.sightings[at].key.as_str()) {
                self.take(at, Claim { key, mark: None });
            }
        }

        // A key that allows any number of its own findings is found again under a new wording once.
        let unused = open.into_iter().filter(|key| self.room[*key] > 0);
        let unused =
            unused.filter(|key| self.grants[*key].1.count != ANY || self.room[*key] == ANY);
        let mut unused = Vec::from_iter(unused.map(|key| (self.shape(self.grants[key].0), key)));
        if unused.is_empty() {
            return;
        }
        unused.sort_by(|(one, _), (other, _)| other.1.cmp(&one.1));
        let mut waiting = HashMap::<_, VecDeque<_>>::new();
        for ((shape, measures), key) in unused {
            waiting.entry(shape).or_default().push_back((measures, key));
        }
        let mut left = self.left();
        left.sort_by_key(|at| Reverse(&self.sightings[*at].mark.measures));
        for at in left {
            let Sighting { key, mark, .. } = &self.sightings[at];
            if let Some(queue) = waiting.get_mut(&self.shape(key).0)
                && let Some(&(ref measures, key)) = queue.front()
                && !is_worse(&mark.measures, measures)
            {
                self.take(at, Claim { key, mark: None });
                queue.pop_front_if(|_| self.room[key] == 0 || self.grants[key].1.count == ANY);
            }
        }
    }

    fn take(&mut self, at: usize, claim: Claim) {
        let cost = usize::from(self.sightings[at].is_reported);
        if let Some(room) = self.room[claim.key].checked_sub(cost) {
            (self.room[claim.key], self.claims[at]) = (room, Some(claim));
        }
    }

    fn left(&self) -> Vec<usize> {
        (0..self.claims.len()).filter(|at| self.claims[*at].is_none()).collect()
    }

    /// A key has lost its line breaks, so only a finding can say that a part of it is a frame.
    fn shape(&self, key: &str) -> (String, Vec<i64>) {
        let cut = (!self.frames.is_empty()).then(|| before_frame(key)).flatten().map(shape);
        cut.filter(|(shape, _)| self.frames.contains(shape)).unwrap_or_else(|| shape(key))
    }
}
