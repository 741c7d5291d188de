//! Tests one fact against the repo and the disk.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::BString;
use checkride_model::{Digest, Hasher, RelPath};
use checkride_trace::{Listeners, Port};
use checkride_tree::{Disk, EntryKind, Found, Names, Permissions, Snapshot};
use rustc_hash::FxHashMap;

use crate::facts::{Base, Broken, Fact, State};
use crate::places::{Places, canonical};

pub(crate) struct Tester {
    pub places: Arc<Places>,
    pub disk: Disk,
    real_dirs: FxHashMap<PathBuf, PathBuf>,
    listeners: Listeners,
}

/// What facts are taken from, or tested against.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub snapshot: &'a Snapshot,
    /// Differs whenever anything outside the snapshot may have been written.
    pub moment: u64,
    /// The check's `PATH`, with each entry absolute.
    pub search_path: &'a [PathBuf],
}

/// A path, and what answers for it.
pub(crate) enum Spot<'a> {
    Scanned(&'a RelPath, Found),
    OnDisk(PathBuf, Found),
}

impl Tester {
    pub fn new(places: Arc<Places>, disk: Disk) -> Self {
        Self { places, disk, real_dirs: FxHashMap::default(), listeners: Listeners::default() }
    }

    /// Anything outside the snapshot may have been written since it last looked.
    pub fn forget(&mut self) {
        self.real_dirs.clear();
        self.listeners = Listeners::default();
        self.disk.forget();
    }

    /// Digests, on every core, the files outside the repo that `facts` are about.
    pub fn read_ahead(&mut self, facts: &[Fact]) {
        let contents = facts.iter().filter(|it| matches!(it.state, State::Content { .. }));
        let outside = contents.filter(|it| it.base != Base::Repo);
        let files = outside.filter_map(|it| self.places.path_of(it.base, &it.path));
        self.disk.read_ahead(files, &self.places.root);
    }

    pub fn test_all(&mut self, facts: &[Fact], view: View) -> Vec<Broken> {
        let mut broken = Vec::new();
        facts.iter().for_each(|fact| self.test(fact, view, &mut broken));
        broken
    }

    pub fn test(&mut self, fact: &Fact, view: View, broken: &mut Vec<Broken>) {
        let fault = |in_repo, name, what, unsettles| Broken {
            in_repo,
            name,
            what,
            program: fact.program.clone(),
            unsettles,
        };
        if matches!(fact.base, Base::Tcp | Base::Udp) {
            let is_held =
                |address| self.listeners.hold(Port { address, is_udp: fact.base == Base::Udp });
            let was_held = fact.state == State::Present;
            if fact.path.to_string().parse().ok().and_then(is_held) != Some(was_held) {
                let what = if was_held { "is now free" } else { "now has a server" };
                broken.push(fault(None, fact.path.to_string(), what, false));
            }
            return;
        }
        if let State::Matches(before) = fact.state {
            if self.matches(fact.base, &fact.path, view) != before {
                let name = match fact.base {
                    Base::SearchPath if fact.path.is_root() => "PATH".to_owned(),
                    Base::SearchPath => format!("the program {} on PATH", fact.path),
                    Base::Checkout => format!("the checkout that {} names", fact.path),
                    _ => format!("{} above the repo", fact.path),
                };
                broken.push(fault(None, name, "changed", true));
            }
            return;
        }
        let spot = self.spot(fact.base, &fact.path, view.snapshot);
        let (Spot::Scanned(_, found) | Spot::OnDisk(_, found)) = spot;
        let mut differences = Vec::new();
        let what = match (&fact.state, found) {
            (State::Kind(before), now) if *before == now => None,
            (State::Kind(Found::Absent), Found::Dir) if matches!(spot, Spot::Scanned(path, _) if view.snapshot.passes_over(path)) => {
                None
            }
            (State::AbsentAtFirst, Found::Absent) | (State::Any, _) => None,
            (State::Left(digest), now) => {
                let is_a_file = matches!(now, Found::File { .. });
                (!is_a_file || self.digest(&spot, view.snapshot) != Some(*digest))
                    .then_some("is not as the check left it")
            }
            (State::Kind(Found::Absent) | State::AbsentAtFirst, _) => Some("was added"),
            (State::Listing { may_be_absent: true, .. }, Found::Absent) => None,
            (_, Found::Absent) => Some("was removed"),
            (State::Present, _) => None,
            (State::Content { is_executable, digest }, now)
                if now == Found::File { is_executable: *is_executable } =>
            {
                (self.digest(&spot, view.snapshot) != Some(*digest)).then_some("changed")
            }
            (State::Listing { names, own, .. }, Found::Dir) => {
                match self.names(&spot, view.snapshot) {
                    Some(now) => {
                        differences = compare(names, &now, own);
                        None
                    }
                    None => Some("cannot be listed"),
                }
            }
            (State::Kind(Found::Link(_)), Found::Link(_)) => Some("changed"),
            _ => Some("changed its mode or type"),
        };
        let what = what.or_else(|| {
            let before = fact.permissions?;
            (before != self.permissions(&spot, view.snapshot)?).then_some("changed its permissions")
        });
        let itself = what.map(|what| (BString::default(), what));
        for (name, what) in itself.into_iter().chain(differences) {
            let (in_repo, path) = match &spot {
                Spot::Scanned(path, _) => {
                    let path = if name.is_empty() { (*path).clone() } else { path.join(&name) };
                    (Some(path.clone()), path.under(&self.places.root))
                }
                Spot::OnDisk(path, _) => (None, RelPath::new(name.clone()).under(path)),
            };
            let is_its_write = matches!(fact.state, State::AbsentAtFirst | State::Left(_));
            let unsettles = in_repo.is_some() || name.is_empty() && !is_its_write;
            broken.push(fault(in_repo, self.places.name_of(&path), what, unsettles));
        }
    }

    pub fn spot<'a>(&mut self, base: Base, path: &'a RelPath, snapshot: &Snapshot) -> Spot<'a> {
        if let Some(found) = (base == Base::Repo).then(|| snapshot.found(path)).flatten() {
            return Spot::Scanned(path, found);
        }
        let Some(path) = self.places.path_of(base, path) else {
            return Spot::OnDisk(PathBuf::from("~"), Found::OutOfReach);
        };
        let found = self.disk.found(&path, &self.places.root);
        Spot::OnDisk(path, found)
    }

    pub fn digest(&mut self, spot: &Spot, snapshot: &Snapshot) -> Option<Digest> {
        match spot {
            Spot::Scanned(path, _) => snapshot.file_digest(path).ok()?,
            Spot::OnDisk(path, _) => self.disk.digest(path, &self.places.root),
        }
    }

    pub fn permissions(&mut self, spot: &Spot, snapshot: &Snapshot) -> Option<Permissions> {
        let (Spot::Scanned(_, found) | Spot::OnDisk(_, found)) = spot;
        match spot {
            _ if !matches!(found, Found::File { .. } | Found::Dir) => None,
            Spot::Scanned(path, _) => snapshot.permissions(path),
            Spot::OnDisk(path, _) => self.disk.permissions(path),
        }
    }

    pub fn names(&self, spot: &Spot, snapshot: &Snapshot) -> Option<Names> {
        match spot {
            Spot::Scanned(path, _) => Some(snapshot.names(path)),
            Spot::OnDisk(dir, _) => {
                let mut names = Disk::names(dir).ok()?;
                names.retain(|(name, _)| self.counts_on_disk(dir, name));
                Some(names)
            }
        }
    }

    /// Whether the entry is in a listing of a directory that no snapshot has.
    pub fn counts_on_disk(&self, dir: &Path, name: &[u8]) -> bool {
        let path = RelPath::new(name).under(dir);
        let holds_only_state = || {
            let is_state = |(name, _): &(BString, _)| !self.counts_on_disk(&path, name);
            self.places.leads_to_state(&path)
                && Disk::names(&path).is_ok_and(|names| names.iter().all(is_state))
        };
        !self.places.root.starts_with(&path) && !self.places.is_state(&path) && !holds_only_state()
    }

    /// What a search for `name` finds.
    pub fn matches(&mut self, base: Base, name: &RelPath, view: View) -> Digest {
        let mut hasher = Hasher::new("matches");
        let root = self.places.root.clone();
        if base == Base::Checkout {
            return hasher.value(root).finish();
        } else if base == Base::Ancestors {
            for dir in root.ancestors().skip(1) {
                match self.disk.found(&name.under(dir), &root) {
                    Found::Absent => {}
                    found => _ = hasher.field(format!("{found:?}")),
                }
            }
            return hasher.finish();
        }
        let mut seen = Vec::new();
        for dir in view.search_path {
            let dir = self.real_dir(dir);
            let path = name.under(&dir);
            if !seen.contains(&dir) && self.disk.found(&path, &root) != Found::Absent {
                hasher.value(self.places.name_of(&path));
                seen.push(dir);
            }
        }
        hasher.finish()
    }

    pub fn real_dir(&mut self, dir: &Path) -> PathBuf {
        self.real_dirs.entry(dir.to_owned()).or_insert_with(|| canonical(dir)).clone()
    }
}

/// Each name that differs, with what happened to it.
fn compare(before: &Names, now: &Names, own: &[BString]) -> Vec<(BString, &'static str)> {
    let kind = |names: &Names, name: &BString| -> Option<EntryKind> {
        Some(names[names.binary_search_by(|it| it.0.cmp(name)).ok()?].1)
    };
    if before == now {
        return Vec::new();
    }
    let came = now.iter().filter_map(|(name, is)| match kind(before, name) {
        None => Some((name.clone(), "was added")),
        Some(was) => (was != *is).then(|| (name.clone(), "changed its mode or type")),
    });
    let went = before.iter().filter(|(name, _)| kind(now, name).is_none());
    let all = came.chain(went.map(|(name, _)| (name.clone(), "was removed")));
    all.filter(|(name, _)| own.binary_search(name).is_err()).collect()
}
