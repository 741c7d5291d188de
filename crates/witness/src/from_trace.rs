//! From a trace to the facts that its result rests on.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use checkride_model::{Files, RelPath};
use checkride_packs::Probes;
use checkride_trace::{Access, Kind, Party, Port, Stat, Trace, Uses};
use checkride_tree::{EntryKind, Found, Names, Stamp};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::beyond_scope::is_within_scope;
use crate::facts::{Base, Fact, State};
use crate::hidden::Hidden;
use crate::observer::Observer;
use crate::sections::Witness;
use crate::tester::{Spot, Tester, View};
use crate::units::{Division, Parts, Units};

pub(crate) const OPENED: Uses = Uses::READ.union(Uses::EXECUTED);
/// A tool with a cache of its own only stats a file, so that counts as its content.
pub(crate) const CONTENT: Uses = OPENED.union(Uses::STATTED);
const ANY_LOOK: Uses = CONTENT.union(Uses::LOOKED_UP).union(Uses::LISTED);

/// A larger file is not searched for the checkout's path.
const SETTINGS_FILE: u64 = 64 << 10;

/// What is known of the check besides its trace.
pub struct Declared<'a> {
    /// The program that we looked for on `PATH` to start it.
    pub program: Option<&'a Path>,
    /// Whether its scope tells which of the files that it lists and stats it cares for.
    pub is_closed: bool,
    /// Whether that scope leaves installs to the trace.
    pub lacks_installs: bool,
    /// Whether its own go command stats files that it does not care for.
    pub stats_in_passing: bool,
    /// Whether its purpose may be to write files, as a build's or a script's is.
    pub may_write: bool,
    /// Whether only the repo matters, since the witness will not be stored.
    pub is_for_this_run: bool,
    /// Whether its scope holds this file, or with `true` all of this directory.
    pub scope_holds: &'a dyn Fn(&RelPath, bool) -> bool,
    pub output: &'a dyn Fn(&RelPath) -> Output,
    /// Whether a file that it wrote has the bytes that it had before.
    pub is_unchanged: &'a dyn Fn(&RelPath) -> bool,
    /// If it is a test runner whose workers each get a witness of their own.
    pub units: Option<Units<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    No,
    /// An earlier run of the check left it.
    Earlier,
    /// The check is trusted to bring it up to date, whatever it held.
    Trusted,
}

pub struct Taken {
    pub witness: Witness,
    /// With any of these, the facts are not what the result rests on.
    pub disturbances: Vec<Disturbance>,
    /// `None` if no unit's result can stand alone.
    pub parts: Option<Parts>,
}

/// A path that is not as the check found it.
pub struct Disturbance {
    /// If a snapshot has it.
    pub in_repo: Option<RelPath>,
    pub name: String,
    /// Whether the check changed it.
    pub is_own: bool,
    /// Whether a run on the tree as it is now may end otherwise.
    pub unsettles: bool,
}

struct Reading<'a> {
    tester: &'a mut Tester,
    trace: &'a Trace,
    declared: &'a Declared<'a>,
    view: View<'a>,
    /// By directory, the names that the check made or removed.
    own_names: FxHashMap<&'a Path, BTreeSet<BString>>,
    /// The directories of the repo that it listed.
    listed: FxHashSet<&'a Path>,
    path_dirs: FxHashSet<PathBuf>,
    /// By program, whether one of Go's test binaries led to it.
    is_in_a_test: Vec<bool>,
    probes: Option<Probes>,
    /// Each name that was searched for, with a program that did.
    searches: BTreeMap<(Base, RelPath), String>,
    within_scope: Vec<Fact>,
    beyond_scope: Vec<Fact>,
    disturbances: Vec<Disturbance>,
}

impl Observer {
    /// The snapshot is of a time after the check ended, at each path that it touched.
    pub fn take(&mut self, trace: &Trace, declared: &Declared, view: View) -> Taken {
        self.db.catch_up(view);
        let root = self.places.root.clone();
        let hidden = Hidden::new(trace, view.snapshot, &self.places, declared.is_closed);
        let mut own_names = FxHashMap::<_, BTreeSet<_>>::default();
        let mut counted = Vec::new();
        for access in &trace.paths {
            let inside = RelPath::within(&root, &access.path);
            if let Some((dir, name)) = access.path.parent().zip(access.path.file_name())
                && access.all_uses().contains(Uses::REPLACED)
            {
                own_names.entry(dir).or_default().insert(name.as_bytes().into());
            }
            let is_named = |it: &RelPath| (declared.scope_holds)(it, false);
            if (inside.is_some() || !declared.is_for_this_run)
                && (hidden.counts(access, inside.as_ref())
                    || inside.as_ref().is_some_and(|it| view.snapshot.is_named(it) && is_named(it)))
            {
                counted.push((access, inside));
            }
        }
        let read = counted.iter().filter(|(it, inside)| {
            inside.is_none() && it.all_uses().intersects(CONTENT) && it.before.is_some()
        });
        self.db.tester().disk.read_ahead(read.map(|(it, _)| it.path.clone()), &root);

        let path_dirs = view.search_path.iter().map(|dir| self.db.tester().real_dir(dir)).collect();
        let listed = counted.iter().filter(|(it, inside)| inside.is_some() && it.listing.is_some());
        let (searches, within_scope, beyond_scope, disturbances) = Default::default();
        let mut reading = Reading {
            tester: self.db.tester(),
            trace,
            declared,
            view,
            own_names,
            listed: listed.map(|(it, _)| &*it.path).collect(),
            path_dirs,
            is_in_a_test: trace.are_below(checkride_packs::is_a_go_test),
            probes: None,
            searches,
            within_scope,
            beyond_scope,
            disturbances,
        };
        let mut division = declared.units.map(|units| Division::new(units, trace, view.snapshot));
        for (access, inside) in &counted {
            let (within, beyond) = (reading.within_scope.len(), reading.beyond_scope.len());
            let disturbed = reading.disturbances.len();
            reading.add(access, inside.as_ref());
            if let Some(division) = &mut division {
                let facts =
                    reading.within_scope[within..].iter().chain(&reading.beyond_scope[beyond..]);
                division.add(access, inside.as_ref(), facts, &reading.disturbances[disturbed..]);
            }
        }
        let of_paths = reading.beyond_scope.len();
        let Reading { mut searches, within_scope, mut beyond_scope, disturbances, .. } = reading;
        if let Some(name) = declared.program.filter(|it| it.components().count() == 1) {
            searches
                .entry((Base::SearchPath, RelPath::new(name.as_os_str().as_bytes())))
                .or_default();
        }
        for ((base, path), program) in searches.into_iter().filter(|_| !declared.is_for_this_run) {
            let state = State::Matches(self.db.tester().matches(base, &path, view));
            beyond_scope.push(Fact::new(base, path, state, program));
        }
        let closed = trace.refused.iter().map(|&address| (Port { address, is_udp: false }, false));
        beyond_scope.extend(closed.chain(trace.bound.iter().copied()).map(|(port, is_taken)| {
            let base = if port.is_udp { Base::Udp } else { Base::Tcp };
            let path = RelPath::new(port.address.to_string());
            let state = if is_taken { State::Present } else { State::Kind(Found::Absent) };
            Fact::new(base, path, state, String::new())
        }));
        let parts = division.and_then(|it| it.finish(&beyond_scope[of_paths..], self));
        Taken { witness: self.witness_of(within_scope, beyond_scope), disturbances, parts }
    }

    pub(crate) fn witness_of(
        &mut self,
        within_scope: Vec<Fact>,
        beyond_scope: Vec<Fact>,
    ) -> Witness {
        let (witness, sections) = Witness::new(within_scope, beyond_scope);
        self.sections.extend(sections);
        witness
    }
}

impl Reading<'_> {
    fn add(&mut self, access: &Access, inside: Option<&RelPath>) {
        let uses = access.all_uses();
        let output = inside.map_or(Output::No, self.declared.output);
        if output == Output::Trusted {
            return;
        }
        let (base, path) = match inside {
            Some(path) => (Base::Repo, path.clone()),
            None => self.tester.places.absolute(&access.path),
        };
        self.add_searches(access, inside.is_some());
        let spot = self.tester.spot(base, &path, self.view.snapshot);
        let is_new = access.before.is_none() || uses.contains(Uses::REPLACED);
        let mut states = match uses.contains(Uses::WRITTEN) {
            // Tools make the way to their state, which is then as good as absent.
            _ if is_new && self.tester.places.leads_to_state(&access.path) => {
                let (names, own) = Default::default();
                let state = State::Listing { names, own, may_be_absent: true };
                self.test_listing(access, &spot, &state);
                vec![state]
            }
            true => Vec::from_iter(self.as_written(access, &spot, output)),
            false => self.as_read(access, &spot),
        };
        if inside.is_none() {
            states.extend(self.as_left_outside(access, &spot));
        }
        self.add_parent(access, inside);
        // The root's are a matter of how the checkout was made.
        let has_mode = !self.declared.is_closed && !uses.contains(Uses::WRITTEN) && !path.is_root();
        let permissions = has_mode.then(|| self.tester.permissions(&spot, self.view.snapshot));
        for state in states {
            let permissions = permissions.flatten().filter(|_| state != State::Present);
            let (program, is_opened) = (self.program_of(access), uses.intersects(OPENED));
            let is_crawled = access.path.parent().is_some_and(|dir| self.listed.contains(dir));
            let fact = Fact {
                base,
                path: path.clone(),
                state,
                permissions,
                program,
                is_opened,
                is_crawled,
            };
            match spot {
                Spot::Scanned(..)
                    if is_within_scope(&fact, self.declared.scope_holds, self.view.snapshot) =>
                {
                    self.within_scope.push(fact)
                }
                _ if inside.is_some() => self.beyond_scope.push(fact),
                _ => self.add_outside(&access.path, fact),
            }
        }
    }

    /// The directory that holds it, unless the check made that too.
    fn found_dir_of<'p>(&self, access: &'p Access) -> Option<&'p Path> {
        let is_own = |path: &Path| {
            let own = path.parent().and_then(|dir| self.own_names.get(dir));
            own.zip(path.file_name()).is_some_and(|(own, it)| own.contains(it.as_bytes().as_bstr()))
        };
        access.path.parent().filter(|dir| !dir.ancestors().any(is_own))
    }

    /// A directory's permissions decide whether an entry can be made in it.
    fn add_parent(&mut self, access: &Access, inside: Option<&RelPath>) {
        let is_made = access.all_uses().contains(Uses::REPLACED) && !self.declared.is_closed;
        let places = &self.tester.places;
        // Those that every machine has, each in a place of its own, do not count.
        let is_given = |dir: &Path| {
            places.root.starts_with(dir) || places.is_temp(dir) || places.leads_to_state(dir)
        };
        let outside = self.found_dir_of(access).filter(|_| is_made && inside.is_none());
        if let Some(dir) = outside.filter(|dir| !is_given(dir)) {
            let (base, path) = places.absolute(dir);
            let spot = self.tester.spot(base, &path, self.view.snapshot);
            if let Spot::OnDisk(_, Found::Dir) = spot {
                let permissions = self.tester.permissions(&spot, self.view.snapshot);
                let fact = Fact::new(base, path, State::Kind(Found::Dir), self.program_of(access));
                self.add_outside(dir, Fact { permissions, ..fact });
            }
        }
        let dir = inside.filter(|_| is_made).and_then(RelPath::parent);
        let is_lasting = |dir: &RelPath| self.view.snapshot.checkout().tracks_any_of(dir);
        if let Some(dir) = dir.filter(|it| !it.is_root() && is_lasting(it)) {
            let permissions = self.view.snapshot.permissions(&dir);
            let fact = Fact::new(Base::Repo, dir, State::Any, self.program_of(access));
            self.beyond_scope.push(Fact { permissions, ..fact });
        }
    }

    /// A later check may use a file that this one has made outside the repo. A log is no such file,
    /// nor is what a test leaves in the temporary directory.
    fn as_left_outside(&mut self, access: &Access, spot: &Spot) -> Option<State> {
        let is_made = access.all_uses() & (Uses::REPLACED | Uses::APPENDED) == Uses::REPLACED;
        let is_litter = !self.declared.may_write && self.tester.places.is_in_temp(&access.path);
        let is_a_file = matches!(spot, Spot::OnDisk(_, Found::File { .. }));
        if !is_made || !is_a_file || is_litter || self.declared.is_closed {
            return None;
        }
        let digest = self.tester.digest(spot, self.view.snapshot);
        digest.is_none().then(|| self.disturb(spot, true, false));
        digest.map(State::Left)
    }

    fn add_outside(&mut self, path: &Path, fact: Fact) {
        let relative = self.tester.places.relative(path);
        let is_absent = fact.state == State::Kind(Found::Absent);
        match relative {
            // The search of each directory above the repo has it.
            Some((_, name)) if is_absent && name.components().count() == 1 => {}
            Some((base, path)) if is_absent => self.beyond_scope.push(Fact { base, path, ..fact }),
            Some((base, path)) => {
                self.beyond_scope.extend([Fact { base, path, ..fact.clone() }, fact])
            }
            None => self.beyond_scope.push(fact),
        }
    }

    /// Another `PATH`, or another checkout, has other directories to find a name in.
    fn add_searches(&mut self, access: &Access, is_inside: bool) {
        let (places, uses) = (&self.tester.places, access.all_uses());
        let Some((dir, name)) = access.path.parent().zip(access.path.file_name()) else { return };
        let name = RelPath::new(name.as_bytes());
        let mut found = Vec::new();
        if self.path_dirs.contains(dir) && !uses.contains(Uses::WRITTEN) {
            found.push((Base::SearchPath, name.clone()));
        }
        if self.path_dirs.contains(&access.path) && self.is_listed_to_search(access) {
            found.push((Base::SearchPath, RelPath::root()));
        }
        let is_above =
            !is_inside && places.root.starts_with(dir) && !places.root.starts_with(&access.path);
        if is_above && uses.intersects(ANY_LOOK) && places.relative(&access.path).is_some() {
            found.push((Base::Ancestors, name));
        }
        if self.is_listed_to_resolve(access) {
            let names = checkride_packs::RESOLVED_NAMES.iter();
            found.extend(names.map(|name| (Base::Ancestors, RelPath::new(*name))));
        }
        let inside = is_inside.then(|| RelPath::within(&places.root, &access.path)).flatten();
        found.extend(
            inside.filter(|it| self.names_the_checkout(access, it)).map(|it| (Base::Checkout, it)),
        );
        for search in found {
            let program = self.program_of(access);
            self.searches.entry(search).or_insert(program);
        }
    }

    /// Whether it is such a file as `.env`, which gets copied to another checkout as it is. The digests
    /// of installed and outside files see to that themselves.
    fn names_the_checkout(&self, access: &Access, path: &RelPath) -> bool {
        let (snapshot, uses) = (self.view.snapshot, access.all_uses());
        let root = self.tester.places.root.as_os_str().as_bytes();
        uses & (Uses::READ | Uses::WRITTEN) == Uses::READ
            && access.before.is_some_and(|it| it.kind() == Kind::File && it.size < SETTINGS_FILE)
            && !snapshot.is_in_install(path)
            && !snapshot.checkout().tracks_any_of(path)
            && snapshot.found(path).is_some()
            && std::fs::read(&access.path).is_ok_and(|text| text.contains_str(root))
    }

    /// Python lists the directory of the script that it runs, and may have no eye on `PATH`.
    fn is_listed_to_search(&self, dir: &Access) -> bool {
        let is_a_script =
            |it: &Access| it.path.parent() == Some(&dir.path) && it.all_uses().contains(Uses::READ);
        let mut listers = dir.uses.iter().filter(|(_, uses)| uses.contains(Uses::LISTED));
        listers.any(|(program, _)| {
            !checkride_packs::is_python(&self.name_of(*program))
                || !self.trace.paths.iter().any(is_a_script)
        })
    }

    fn is_listed_to_resolve(&self, access: &Access) -> bool {
        let root = &self.tester.places.root;
        let mut listers = access.uses.iter().filter(|(_, uses)| uses.contains(Uses::LISTED));
        access.listing.is_some()
            && root.parent().is_some_and(|above| above.starts_with(&access.path))
            && listers.all(|(it, _)| checkride_packs::lists_to_resolve(&self.name_of(*it)))
    }

    /// The facts about a path that the check left alone.
    fn as_read(&mut self, access: &Access, spot: &Spot) -> Vec<State> {
        let (Spot::Scanned(_, found) | Spot::OnDisk(_, found)) = *spot;
        let (places, uses) = (&self.tester.places, access.all_uses());
        let is_scanned = matches!(spot, Spot::Scanned(..));
        let inside = access.path.strip_prefix(&places.root).ok();
        let is_gits = inside.is_some_and(|it| it.starts_with(".git"));
        let is_crawled = is_scanned && found != Found::Absent && !uses.intersects(OPENED);
        if self.declared.is_closed && (is_gits || is_crawled && !self.is_installed(spot)) {
            return Vec::from_iter(self.is_sought(access, spot).then_some(State::Present));
        }
        let is_on_the_way = places.root.starts_with(&access.path)
            || places.leads_to_state(&access.path) && found == Found::Dir;
        let state = match found {
            Found::Dir if access.listing.is_some() && !self.is_listed_to_resolve(access) => {
                Some(self.listing(access, spot))
            }
            _ if is_on_the_way => return Vec::new(),
            // A worktree has a file in its place.
            Found::Dir | Found::File { .. }
                if inside == Some(Path::new(".git")) && !uses.intersects(OPENED) =>
            {
                Some(State::Present)
            }
            Found::File { .. } if uses.intersects(CONTENT) && self.is_only_probed(access, spot) => {
                Some(State::Present)
            }
            Found::File { is_executable } if uses.intersects(CONTENT) => {
                let digest = self.tester.digest(spot, self.view.snapshot);
                digest.map(|digest| State::Content { is_executable, digest })
            }
            Found::Dir if access.before.is_none() && self.is_passed_over(spot) => {
                return vec![State::Kind(Found::Absent)];
            }
            _ => Some(State::Kind(found)),
        };
        // Asked last, so that the state is of what the check found.
        let is_as_found = match (access.before, self.stat_now(access, spot)) {
            (Some(before), Some(now)) if before.kind() == Kind::Dir => now.kind() == Kind::Dir,
            (Some(before), Some(now)) => before == now && found != Found::Absent,
            (None, None) => {
                !uses.intersects(OPENED) && matches!(found, Found::Absent | Found::OutOfReach)
            }
            _ => false,
        };
        if !is_as_found || state.is_none() {
            self.disturb(spot, false, true);
        }
        // Nothing vouches for what comes through a pipe.
        if found == Found::Special && uses.intersects(OPENED) {
            self.disturb(spot, false, false);
        }
        if let Some(state @ State::Listing { .. }) = &state {
            self.test_listing(access, spot, state);
        }
        Vec::from_iter(state)
    }

    /// Whether it lies in an install that the scope leaves out.
    fn is_installed(&self, spot: &Spot) -> bool {
        self.declared.lacks_installs
            && matches!(spot, Spot::Scanned(path, _) if self.view.snapshot.is_in_install(path))
    }

    /// Whether it is a file beyond the scope, such as an install's link leads to, that was asked for
    /// by name.
    fn is_sought(&self, access: &Access, spot: &Spot) -> bool {
        let Spot::Scanned(path, Found::File { .. }) = spot else { return false };
        self.declared.lacks_installs
            && !access.path.parent().is_some_and(|dir| self.listed.contains(dir))
            && !(self.declared.scope_holds)(path, false)
    }

    /// The snapshot's files have been looked at since the check ended, so they need no further call.
    fn stat_now(&self, access: &Access, spot: &Spot) -> Option<Stat> {
        if let Spot::Scanned(path, _) = spot
            && let Some(Stamp { mode, inode, size, mtime, ctime }) =
                self.view.snapshot.file_stamp(path)
        {
            let stat = Stat { mode, inode, size, mtime_ns: mtime.into(), ctime_ns: ctime.into() };
            if access.before == Some(stat) {
                return access.before;
            }
        }
        Stat::of(&access.path)
    }

    /// Whether a program that is known to stat files which it does not care for did no more.
    fn is_only_probed(&mut self, access: &Access, spot: &Spot) -> bool {
        let trace = self.trace;
        let is_our_go = |program: usize| {
            self.declared.stats_in_passing && self.is_in_a_test.get(program) == Some(&false)
        };
        let asks_its_kind = |(program, uses): &(usize, Uses)| {
            let name = access.path.file_name().unwrap_or_default().as_bytes();
            !uses.intersects(CONTENT)
                || !uses.intersects(OPENED)
                    && is_our_go(*program)
                    && checkride_packs::stats_in_passing(&self.name_of(*program), name)
                || *uses & (OPENED | Uses::PROBED) == Uses::PROBED
                    && checkride_packs::probes_to_collect(&self.name_of(*program), name)
        };
        if access.uses.iter().all(asks_its_kind) {
            return true;
        }
        let is_the_prober = |program: usize| trace.programs[program].ends_with(Probes::PROGRAM);
        let is_a_probe = |(program, uses): &(usize, Uses)| {
            !uses.intersects(CONTENT) || !uses.intersects(OPENED) && is_the_prober(*program)
        };
        let read_records = || {
            let its = trace.paths.iter().filter(|it| it.uses.iter().any(|it| is_the_prober(it.0)));
            Probes::new(its.map(|access| &*access.path))
        };
        matches!(spot, Spot::Scanned(..))
            && access.uses.iter().all(is_a_probe)
            && self.probes.get_or_insert_with(read_records).is_only_probed(&access.path)
    }

    fn is_passed_over(&self, spot: &Spot) -> bool {
        matches!(spot, Spot::Scanned(path, _) if self.view.snapshot.passes_over(path))
    }

    fn listing(&self, access: &Access, spot: &Spot) -> State {
        let own = Vec::from_iter(self.own_names.get(&*access.path).into_iter().flatten().cloned());
        let snapshot = self.view.snapshot;
        let counts = |name: &BString| match spot {
            _ if own.binary_search(name).is_ok() => false,
            Spot::Scanned(dir, _) => {
                let path = dir.join(name);
                !snapshot.passes_over(&path) && !snapshot.would_hide(&path)
            }
            Spot::OnDisk(dir, _) => self.tester.counts_on_disk(dir, name),
        };
        let entries = access.listing.iter().flatten();
        let mut names: Names =
            entries.map(|(name, it)| (name.as_bytes().into(), kind(*it))).collect();
        names.retain(|(name, _)| counts(name));
        // A name that it made up and removed again would make each witness differ.
        let was_listed =
            |name: &BString| access.listing.iter().flatten().any(|it| it.0.as_bytes() == **name);
        let lasts =
            |name: &BString| Stat::of(&RelPath::new(name.clone()).under(&access.path)).is_some();
        let mut own = own.clone();
        own.retain(|name| lasts(name) || was_listed(name));
        if let Spot::Scanned(dir, _) = spot {
            let is_output =
                |name: &BString| (self.declared.output)(&dir.join(name)) == Output::Trusted;
            own.extend(names.extract_if(.., |(name, _)| is_output(name)).map(|(name, _)| name));
            own.sort();
        }
        State::Listing { names, own, may_be_absent: false }
    }

    /// Notes the names that came or went after the check had listed the directory.
    fn test_listing(&mut self, access: &Access, spot: &Spot, state: &State) {
        let (base, path) = match spot {
            Spot::Scanned(path, _) => (Base::Repo, (*path).clone()),
            Spot::OnDisk(..) => self.tester.places.absolute(&access.path),
        };
        let fact = Fact::new(base, path, state.clone(), String::new());
        let mut broken = Vec::new();
        self.tester.test(&fact, self.view, &mut broken);
        self.disturbances.extend(broken.into_iter().map(|it| Disturbance {
            unsettles: it.unsettles,
            in_repo: it.in_repo,
            name: it.name,
            is_own: false,
        }));
    }

    /// The fact about a path that the check wrote.
    fn as_written(&mut self, access: &Access, spot: &Spot, output: Output) -> Option<State> {
        let (Spot::Scanned(_, found) | Spot::OnDisk(_, found)) = *spot;
        let (snapshot, uses) = (self.view.snapshot, access.all_uses());
        let (has_looked, has_read) = (uses.intersects(ANY_LOOK), uses.intersects(OPENED));
        let (was, is_absent) = (access.before.map(|it| it.kind()), found == Found::Absent);
        let in_repo = if let Spot::Scanned(path, _) = spot { Some(*path) } else { None };
        let is_ignored = in_repo.is_some_and(|it| {
            (snapshot.is_ignored(it) || snapshot.is_ignored_dir(it)) && !snapshot.is_in_install(it)
        });
        if was.is_none() && is_absent {
            return match in_repo {
                Some(_) => has_looked.then_some(State::Kind(Found::Absent)),
                // Whatever is left in its place may be in its way.
                None => self.found_dir_of(access).map(|_| State::AbsentAtFirst),
            };
        }
        if found == Found::Dir {
            if was == Some(Kind::Dir) && !uses.contains(Uses::REPLACED) {
                return self.as_read(access, spot).pop();
            }
            // It has made the directory, so its look-ups there say only that nothing else is in it.
            let names = self.tester.names(spot, snapshot).unwrap_or_default();
            let own = names.into_iter().map(|(name, _)| name).collect();
            return (in_repo.is_some() || has_looked).then_some(State::Listing {
                names: Vec::new(),
                own,
                may_be_absent: true,
            });
        }
        let is_unchanged = access.before == Stat::of(&access.path)
            || in_repo.is_some_and(|it| was.is_some() && (self.declared.is_unchanged)(it));
        let as_left = |this: &mut Self| match found {
            Found::File { is_executable } => {
                let digest = this.tester.digest(spot, snapshot);
                digest.is_none().then(|| this.disturb(spot, false, true));
                Some(State::Content { is_executable, digest: digest? })
            }
            _ => Some(State::Kind(found)),
        };
        let is_a_file = matches!(found, Found::File { .. });
        match in_repo {
            _ if has_read && is_unchanged => as_left(self),
            // Its outputs are verified and restored with its result.
            Some(_) if is_ignored && !has_read && is_a_file => None,
            Some(_) if is_absent && output == Output::Earlier && !has_read => None,
            Some(_) if is_unchanged || !has_looked && !is_absent => as_left(self),
            None if !has_looked => None,
            None if was.is_none() && !has_read && self.is_random_litter(access) => None,
            None if !has_read && !is_absent => {
                Some(if was.is_some() { State::Present } else { State::AbsentAtFirst })
            }
            _ => {
                let is_shown = in_repo.is_some_and(|it| !snapshot.is_ignored(it) && !is_ignored);
                self.disturb(spot, true, is_shown);
                None
            }
        }
    }

    fn is_random_litter(&self, access: &Access) -> bool {
        self.tester.places.is_in_temp(&access.path)
            && access
                .path
                .file_name()
                .is_some_and(|it| checkride_packs::is_a_random_name(it.as_bytes()))
    }

    fn disturb(&mut self, spot: &Spot, is_own: bool, unsettles: bool) {
        let (in_repo, name) = match spot {
            Spot::Scanned(path, _) => (Some((*path).clone()), path.to_string()),
            Spot::OnDisk(path, _) => (None, self.tester.places.name_of(path)),
        };
        self.disturbances.push(Disturbance { in_repo, name, is_own, unsettles });
    }

    /// The least by name, so that equal runs give equal sections.
    fn program_of(&self, access: &Access) -> String {
        let rank =
            |uses: Uses| (!uses.intersects(OPENED | Uses::LISTED), !uses.intersects(CONTENT));
        let ranked =
            access.uses.iter().map(|(program, uses)| (rank(*uses), self.name_of(*program)));
        ranked.min().map(|(_, name)| name.into_owned()).unwrap_or_default()
    }

    fn name_of(&self, program: usize) -> std::borrow::Cow<'_, str> {
        let path = self.trace.programs.get(program);
        if path.is_some_and(|it| self.tester.places.is_runner(it))
            && matches!(self.trace.parties[program], Party::Worker(_))
        {
            return "a replayed test".into();
        }
        path.and_then(|it| it.file_name()).unwrap_or_default().to_string_lossy()
    }
}

fn kind(kind: Kind) -> EntryKind {
    match kind {
        Kind::File => EntryKind::File,
        Kind::Dir => EntryKind::Dir,
        Kind::Link => EntryKind::Link,
        Kind::Other => EntryKind::Special,
    }
}
