//! Why a key is not the one before it. It compares the very listings that the keys are digests of.

use std::collections::BTreeMap;

use bstr::{BStr, ByteSlice};
use checkride_model::{Digest, Listing, RelPath};
use checkride_tree::{Region, Snapshot, entry_name};
use rustc_hash::FxHashMap;

use crate::db::Graph;
use crate::non_file_inputs::part;
use crate::plan::Plan;
use crate::scope::{Group, Part};

/// The most differences that one explanation names.
const NAMED: usize = 3;

/// Where the listings of earlier keys are kept.
pub trait Listings {
    fn get(&mut self, digest: Digest) -> Option<Listing>;
    fn has(&mut self, digest: Digest) -> bool;
    fn put(&mut self, digest: Digest, listing: &Listing);
    /// Has `record_files` called with these, before any later key is explained.
    fn put_later(&mut self, digest: Digest, part: &Part, snapshot: &Snapshot);
}

/// One name whose digest differs between two listings.
struct Difference<'a> {
    name: &'a BStr,
    old: Option<Digest>,
    new: Option<Digest>,
}

struct Comparison<'a> {
    snapshot: &'a Snapshot,
    kept: &'a mut dyn Listings,
    files: ChangedFiles,
}

/// With what happened to each.
type ChangedFiles = Vec<(RelPath, &'static str)>;

/// By the old and new digests of a part or group: its changed files, and whether it has other parts.
pub(crate) type Known = FxHashMap<[Digest; 2], (ChangedFiles, bool)>;

impl Graph {
    /// Keeps what `explain` will need of the key last taken for `step`.
    pub fn record(&self, step: usize, snapshot: &Snapshot, kept: &mut dyn Listings) {
        let Some((top, files)) = self.key_listings(step) else { return };
        for (name, digest) in &top.0 {
            if name != part::FILES
                && !kept.has(*digest)
                && let Some(listing) = self.part_listing(step, *digest)
            {
                kept.put(*digest, &listing);
            }
        }
        if !kept.has(top.digest()) {
            kept.put(top.digest(), &top);
        }
        let (scope, files) = (self.scope(step), files.filter(|_| self.basis(step).has_scope()));
        let mut open = Vec::from_iter(files.map(|files| (files, &scope.own, &scope.groups)));
        while let Some((listing, parts, groups)) = open.pop() {
            if !kept.has(listing.digest()) {
                kept.put(listing.digest(), &listing);
            }
            let mut digests = listing.0.iter().map(|(_, digest)| *digest);
            parts
                .iter()
                .zip(&mut digests)
                .for_each(|(part, it)| kept.put_later(it, part, snapshot));
            for (group, digest) in groups.iter().zip(digests) {
                if !kept.has(digest)
                    && let Some(listing) = self.files_listing(&group.parts, &group.below)
                {
                    kept.put(digest, &listing);
                    open.push((listing, &group.parts, &group.below));
                }
            }
        }
    }

    /// How the key last taken for `step` differs from the key `before`.
    pub fn explain(
        &self,
        step: usize,
        before: Digest,
        snapshot: &Snapshot,
        kept: &mut dyn Listings,
    ) -> Option<String> {
        let (top, files) = self.key_listings(step)?;
        let old_top = kept.get(before)?;
        let mut causes = Vec::new();
        for difference in differences(&old_top, &top) {
            // A change of basis brings and takes whole parts, and the entry says so.
            if difference.old.is_none() != difference.new.is_none() && difference.name != part::GIT
            {
                continue;
            }
            let of_files = difference.old.filter(|_| difference.name == part::FILES);
            causes.extend(match of_files.and_then(|old| kept.get(old)).zip(files.as_ref()) {
                Some((old, files)) => self.explain_files(step, &old, files, snapshot, kept),
                None => self.explain_part(step, &difference, kept),
            });
        }
        causes.dedup();
        let more = if causes.len() > NAMED { ", and more" } else { "" };
        causes.truncate(NAMED);
        (!causes.is_empty()).then(|| causes.join("; ") + more)
    }

    fn explain_part(
        &self,
        step: usize,
        difference: &Difference,
        kept: &mut dyn Listings,
    ) -> Vec<String> {
        let Difference { name, old, new } = *difference;
        let explain = || {
            let Some(old) = old.map_or(Some(Listing::default()), |old| kept.get(old)) else {
                return vec![format!("its {name} changed")];
            };
            let new = new.and_then(|new| self.part_listing(step, new)).unwrap_or_default();
            differences(&old, &new).take(NAMED + 1).map(|it| word(name, &it)).collect()
        };
        self.causes.borrow_mut().entry([old, new]).or_insert_with(explain).clone()
    }

    fn explain_files(
        &self,
        step: usize,
        old: &Listing,
        new: &Listing,
        snapshot: &Snapshot,
        kept: &mut dyn Listings,
    ) -> Vec<String> {
        let scope = self.scope(step);
        let mut known = self.changed_files.borrow_mut();
        // The groups that differ are compared first, the lowest first, and each only once in a run.
        let (mut groups, mut open) = (BTreeMap::new(), differing(old, new, &scope.groups));
        while let Some((group, digests)) = open.pop() {
            if !known.contains_key(&digests) && !groups.contains_key(&(group.id, digests[0].0)) {
                let listings =
                    kept.get(digests[0]).zip(self.files_listing(&group.parts, &group.below));
                open.extend(
                    listings.iter().flat_map(|(old, new)| differing(old, new, &group.below)),
                );
                groups.insert((group.id, digests[0].0), (group, digests, listings));
            }
        }
        let mut compare = |old: &Listing, new: &Listing, parts: &[Part], known: &mut Known| {
            let (mut files, mut is_redrawn) = (Vec::new(), false);
            for Difference { name, old, new } in differences(old, new) {
                let part = || parts.iter().find(|part| part.label == name);
                let Some(digests) = old.zip(new).map(<[_; 2]>::from) else {
                    is_redrawn = true;
                    continue;
                };
                if files.len() <= NAMED
                    && !known.contains_key(&digests)
                    && let Some(part) = part()
                {
                    let mut comparison = Comparison { snapshot, kept, files: Vec::new() };
                    comparison.dir(&part.region, &RelPath::root(), digests[0]);
                    known.insert(digests, (comparison.files, false));
                }
                if let Some((below, is_redrawn_below)) =
                    known.get(&digests).filter(|_| files.len() <= NAMED)
                {
                    below.iter().for_each(|(path, what)| note(&mut files, path.clone(), what));
                    is_redrawn |= is_redrawn_below;
                }
            }
            (files, is_redrawn)
        };
        for (group, digests, listings) in groups.into_values() {
            let found = listings.map(|(old, new)| compare(&old, &new, &group.parts, &mut known));
            known.insert(digests, found.unwrap_or_default());
        }
        let (files, is_redrawn) = compare(old, new, &scope.own, &mut known);
        let named = files.iter().map(|(path, what)| self.plan.describe(step, path, what));
        let redrawn = (is_redrawn || files.is_empty()).then(|| "its scope changed".to_owned());
        named.chain(redrawn).collect()
    }
}

impl Plan {
    /// "`path` `what`", and the chain of dependencies that brings it into the scope of `step`.
    pub(crate) fn describe(&self, step: usize, path: &RelPath, what: &str) -> String {
        match self.chain_to(step, path) {
            Some(chain) => format!("{path} {what} ({chain})"),
            None => format!("{path} {what}"),
        }
    }

    /// "through web -> core", if dependencies bring `path` into the scope of `step`.
    pub fn chain_to(&self, step: usize, path: &RelPath) -> Option<String> {
        let holders = self.targets.holding(path);
        let own = self.check(step).target.filter(|own| !holders.contains(own))?;
        let mut chains = holders.iter().map(|other| self.targets.chain(own, *other));
        let chain = chains.find(|chain| chain.len() > 1)?;
        let names = Vec::from_iter(chain.iter().map(|at| self.project.targets[*at].name.as_str()));
        Some(format!("through {}", names.join(" -> ")))
    }
}

impl Comparison<'_> {
    fn dir(&mut self, region: &Region, path: &RelPath, old: Digest) {
        let (Some(old), Ok(new)) = (self.kept.get(old), self.snapshot.listing(region, path)) else {
            return self.note(path.clone(), "has changed files");
        };
        for difference in differences(&old, &new) {
            let (name, is_dir) = entry_name(difference.name);
            let is_in =
                |listing: &Listing| listing.0.iter().any(|(it, _)| entry_name(it).0 == name);
            let path = path.join(name);
            match (difference.old, difference.new) {
                _ if self.files.len() > NAMED => return,
                (Some(old), Some(_)) if is_dir => self.dir(region, &path, old),
                (Some(_), Some(_)) => self.note(path, "changed"),
                _ if is_in(&old) && is_in(&new) => self.note(path, "changed its mode or type"),
                (None, Some(digest)) if is_dir => {
                    let first =
                        first_in(path, digest, |path, _| self.snapshot.listing(region, path).ok());
                    self.note(first, "was added");
                }
                (Some(digest), None) if is_dir => {
                    let first = first_in(path, digest, |_, digest| self.kept.get(digest));
                    self.note(first, "was removed");
                }
                (None, _) => self.note(path, "was added"),
                (_, None) => self.note(path, "was removed"),
            }
        }
    }

    fn note(&mut self, path: RelPath, what: &'static str) {
        note(&mut self.files, path, what);
    }
}

/// Those of `groups`, which end the `new` listing, that have another digest in the `old` one.
fn differing<'a>(
    old: &Listing,
    new: &Listing,
    groups: &'a [Group],
) -> Vec<(&'a Group, [Digest; 2])> {
    let before = FxHashMap::from_iter(old.0.iter().map(|(name, digest)| (name, *digest)));
    let now = groups.iter().rev().zip(new.0.iter().rev());
    let both = now.filter_map(|(group, (name, now))| Some((group, [*before.get(name)?, *now])));
    both.filter(|(_, [old, new])| old != new).collect()
}

/// Regions overlap, so a file can be met twice.
fn note(files: &mut ChangedFiles, path: RelPath, what: &'static str) {
    if files.iter().all(|(known, _)| *known != path) {
        files.push((path, what));
    }
}

/// The first file in a directory that came or went. A region may hold little else of it.
fn first_in(
    mut path: RelPath,
    mut digest: Digest,
    mut list: impl FnMut(&RelPath, Digest) -> Option<Listing>,
) -> RelPath {
    while let Some((first, below)) = list(&path, digest).and_then(|it| it.0.into_iter().next()) {
        let (name, is_dir) = entry_name(&first);
        (path, digest) = (path.join(name), below);
        if !is_dir {
            break;
        }
    }
    path
}

/// Keeps the listings of the directories in `part`, whose digest in `snapshot` is `digest`.
pub fn record_files(digest: Digest, part: &Part, snapshot: &Snapshot, kept: &mut dyn Listings) {
    record_dir(snapshot, &part.region, &RelPath::root(), digest, kept);
}

fn record_dir(
    snapshot: &Snapshot,
    region: &Region,
    path: &RelPath,
    digest: Digest,
    kept: &mut dyn Listings,
) {
    if kept.has(digest) {
        return;
    }
    let Some(listing) = snapshot.listing(region, path).ok().filter(|it| it.digest() == digest)
    else {
        return;
    };
    for (name, below) in &listing.0 {
        if let (name, true) = entry_name(name) {
            record_dir(snapshot, region, &path.join(name), *below, kept);
        }
    }
    kept.put(digest, &listing);
}

fn differences<'a>(old: &'a Listing, new: &'a Listing) -> impl Iterator<Item = Difference<'a>> {
    let by_name = |listing: &'a Listing| -> FxHashMap<_, _> {
        listing.0.iter().map(|(name, digest)| (name.as_bstr(), *digest)).collect()
    };
    let (before, after) = (by_name(old), by_name(new));
    let gone: Vec<_> =
        old.0.iter().filter(|(name, _)| !after.contains_key(name.as_bstr())).collect();
    new.0.iter().chain(gone).filter_map(move |(name, _)| {
        let name = name.as_bstr();
        let (old, new) = (before.get(name).copied(), after.get(name).copied());
        (old != new).then_some(Difference { name, old, new })
    })
}

fn word(kind: &BStr, Difference { name, old, new }: &Difference) -> String {
    let what = |added, removed| match (old, new) {
        (None, _) => added,
        (_, None) => removed,
        _ => "changed",
    };
    let came_or_went = what("was added", "was removed");
    match kind.to_str().unwrap_or_default() {
        part::VARIABLES if *name == checkride_model::ARGUMENTS_VARIABLE => {
            "its command changed".to_owned()
        }
        part::VARIABLES => format!("the variable {name} {}", what("was set", "was unset")),
        part::TOOLS => format!("the tool {name} {came_or_went}"),
        part::PROGRAMS => format!("the program {name} on PATH {came_or_went}"),
        part::CONFIGS | part::BEYOND => format!("{name} {came_or_went}"),
        _ => format!("{name} changed"),
    }
}
