//! The store as a run uses it: what may be replayed, what may be kept, and why not.

mod crossing;
mod distrust;
mod history;
mod ledgers;
mod outputs;
mod result;
mod shared;
mod tool_caches;
mod tools;
mod upkeep;
mod witnesses;

use std::path::Path;
use std::sync::Arc;

use checkride_config::Config;
use checkride_graph::{Basis, Graph, Key, Listings, Part, World, record_files};
use checkride_model::{Check, Digest, Event, Files, Listing};
use checkride_packs::Parsed;
use checkride_store::{Access, DEFAULT_MAX_SIZE, Kind, Store};
use checkride_tree::git::Checkout;
use checkride_tree::{Saved, Snapshot, StatCache};
use checkride_witness::{Observer, Places, TrackedFiles};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Events, Request};
pub(crate) use crossing::is_plain;
use history::History;
pub(crate) use outputs::{Outputs, learns_outputs};
pub(crate) use result::{Hit, Probes, Ran, overturned_probe};
pub(crate) use shared::Shared;
pub(crate) use tool_caches::{Lent, Passes, Split, salt};
use upkeep::usable_location;
pub use upkeep::{CacheStatus, cache_status, clean_cache, prune_cache};
use witnesses::{SearchPaths, result_id};
pub(crate) use witnesses::{is_scope_same, view_of};

pub(crate) struct Cache {
    store: Store,
    /// Under `--remote`.
    pub shared: Option<Shared>,
    /// Under `--no-cache --delta`, the store that only known failures go in.
    ledger_store: Option<Store>,
    /// Why nothing is cached in this run.
    off: Option<&'static str>,
    /// Why there is no store, until that has been told.
    unusable: Option<String>,
    pub max_size: u64,
    /// Names the checkout, for the records that are its own.
    checkout: Digest,
    /// Whether this is CI, where the next job may have another checkout.
    is_a_job: bool,
    history: History,
    /// In a linked worktree, the main one's, once it is asked for.
    main_history: Option<Option<History>>,
    pub parsed: Arc<Parsed>,
    pub observer: Observer,
    search_paths: SearchPaths,
    tracked_files: TrackedFiles,
    /// Listings and sections known to be in the store.
    recorded: FxHashSet<Digest>,
    /// Those of files wait for a flush, so that a command starts first. They are all of one
    /// snapshot, since each holds its own copy of the directories above a change.
    unrecorded: Option<(Snapshot, FxHashMap<Digest, Part>)>,
    warned: FxHashSet<String>,
    /// The tools' shared caches that this run has already made look again.
    freshened: FxHashSet<Digest>,
}

/// A step's key, or why it has none.
pub(crate) type Keyed = Result<Key, String>;

pub(crate) enum Lookup {
    Hit(Box<Hit>),
    /// With the reason that it must run.
    Miss(String),
}

impl Cache {
    /// It needs no config yet, so that the two can load at once.
    pub fn open(request: &Request, access: Access) -> Self {
        let mut unusable = None;
        let (mut store, off) = match usable_location(request) {
            _ if request.no_cache => (Store::closed(), Some("--no-cache was given")),
            Ok(location) => (Store::open(&location, access, &request.build), None),
            Err(cause) => {
                unusable = Some(cause);
                (Store::closed(), None)
            }
        };
        let ledger_store = (request.no_cache && request.delta)
            .then(|| Some(Store::open(&usable_location(request).ok()?, access, &request.build)))
            .flatten();
        let checkout = checkout_id(&request.cwd);
        let is_a_job = crate::is_ci(&request.env);
        let history = store.get(Kind::History, checkout);
        let history = history.or_else(|| is_a_job.then(|| History::of_last_job(&mut store))?);
        let history = history.unwrap_or_default();
        let parsed = store.get(Kind::Parsed, checkout).unwrap_or_default();
        let max_size = DEFAULT_MAX_SIZE;
        let (out, runner) = (request.out_dir(), checkride_runner::binary().cloned());
        let places = Places::new(&request.cwd, &out, store.tools_dir(), runner, &request.env);
        let observer = Observer::new(places, store.get(Kind::Disk, checkout).unwrap_or_default());
        let (search_paths, tracked_files, recorded, unrecorded, warned, freshened) =
            Default::default();
        Self {
            store,
            shared: None,
            ledger_store,
            off,
            unusable,
            max_size,
            checkout,
            is_a_job,
            history,
            main_history: None,
            parsed,
            observer,
            search_paths,
            tracked_files,
            recorded,
            unrecorded,
            warned,
            freshened,
        }
    }

    pub fn configure(&mut self, config: &Config, checkout: &Checkout, events: Events) {
        self.max_size = config.cache.max_size.unwrap_or(DEFAULT_MAX_SIZE);
        let unlisted = |cause| format!("git cannot say which files it tracks: {cause}");
        let cause = self.unusable.take().or_else(|| checkout.index_error().map(unlisted));
        if let Some(cause) = cause.filter(|_| self.off.is_none()) {
            events(Event::Warning(&format!("nothing is cached: {cause}")));
            self.off = Some("there is no cache that can be used");
        }
    }

    pub fn stat_cache(&mut self) -> Option<StatCache> {
        let patch = self.store.get_bytes(Kind::StatPatch, self.checkout)?;
        StatCache::from_bytes(patch, self.store.get_bytes(Kind::StatTree, self.checkout)?)
    }

    /// Reads the results that these checks last had, since most will have them again.
    pub fn read_ahead(&mut self, graph: &Graph) {
        let checks = (0..graph.plan.steps.len()).map(|step| graph.plan.check(step));
        let cached = checks.filter(|it| it.command().is_some() && self.refuses(it).is_none());
        let last = cached.filter_map(|check| self.history.of(&check.name));
        let keys = Vec::from_iter(last.filter_map(|last| Some((last.key?, last.witness))));
        let traced = keys.iter().filter(|(_, witness)| witness.is_some());
        self.store.read_ahead(Kind::Witnesses, traced.map(|(key, _)| *key));
        self.store.read_ahead(Kind::Result, keys.iter().map(|(key, it)| result_id(*key, *it)));
    }

    /// Why `check` is not cached, whatever its inputs.
    pub fn refuses(&self, check: &Check) -> Option<String> {
        match check.tuning.cache {
            _ if self.off.is_some() => self.off.map(str::to_owned),
            _ if check.inputs.never_cached.is_some() => check.inputs.never_cached.clone(),
            Some(false) => Some("its entry says \"cache\": false".to_owned()),
            None if !check.cached_by_default => {
                Some("a command is cached only if its entry says \"cache\": true".to_owned())
            }
            _ => None,
        }
    }

    /// The key of each step, in the order given. Why one has none is warned of, once.
    pub fn keys(
        &mut self,
        steps: &[usize],
        graph: &mut Graph,
        world: &mut World,
        events: Events,
    ) -> Vec<(usize, Keyed)> {
        let plan = graph.plan.clone();
        let refusals: Vec<_> =
            steps.iter().map(|step| (*step, self.refuses(plan.check(*step)))).collect();
        let cached = refusals.iter().filter(|(_, refusal)| refusal.is_none());
        let cached = Vec::from_iter(cached.map(|(step, _)| *step));
        let mut keys =
            self.with_tool_digests(world, |world| graph.keys(&cached, world)).into_iter();
        let key_of = |(step, refusal): (usize, Option<String>)| match refusal {
            Some(refusal) => (step, Err(refusal)),
            None => {
                let key = keys.next().expect("one for each cached step");
                if let Some(cause) =
                    key.as_ref().err().filter(|it| self.warned.insert((*it).clone()))
                {
                    events(Event::Warning(&format!(
                        "{} is not cached: {cause}",
                        plan.check(step).name
                    )));
                }
                (step, key.map_err(|cause| format!("it is not cached: {cause}")))
            }
        };
        refusals.into_iter().map(key_of).collect()
    }

    /// Spares `work` from reading again the tools that an earlier run has read.
    fn with_tool_digests<T>(&mut self, world: &mut World, work: impl FnOnce(&mut World) -> T) -> T {
        let recall = || self.store.get(Kind::ToolFiles, self.checkout).unwrap_or_default();
        world.outside.tool_digests.get_or_insert_with(recall);
        let done = work(world);
        if let Some(digests) = &mut world.outside.tool_digests
            && digests.settle()
        {
            self.store.put(Kind::ToolFiles, self.checkout, digests);
        }
        done
    }

    pub fn look_up(&mut self, step: usize, key: &Keyed, graph: &Graph, world: &World) -> Lookup {
        let (key, snapshot) = match key {
            Ok(key) => (key, &world.snapshot),
            Err(reason) => return Lookup::Miss(reason.clone()),
        };
        let last = self.history.of(&graph.plan.check(step).name);
        let (before, unstored) =
            (last.and_then(|it| it.key), last.and_then(|it| it.unstored.clone()));
        let is_distrusted = last.is_some_and(|it| it.is_distrusted);
        if before != Some(key.digest) && self.store.is_writable() {
            graph.record(step, snapshot, self);
        }
        let noted = self.store.uses_noted();
        if let Some((stored, mut witness)) = self.find(step, key, graph, world) {
            if stored.ok && is_distrusted {
                return Lookup::Miss(distrust::REASON.to_owned());
            }
            // A hit seldom loads them all, but they must last as long as the result does.
            if self.store.uses_noted() > noted {
                let sections = witness.iter().flat_map(|(witness, _)| witness.sections());
                sections.for_each(|it| self.store.note_use(Kind::Section, it));
            }
            if let Some(witness) = &mut witness {
                self.renew_scope((witness, &stored), step, key, graph, world);
            }
            return Hit::check(stored, witness, step, graph, snapshot, &self.history)
                .map_or_else(Lookup::Miss, |hit| Lookup::Hit(Box::new(hit)));
        }
        Lookup::Miss(match (before, unstored) {
            (Some(before), _) if before != key.digest => {
                let of_key = graph.explain(step, before, snapshot, self);
                let of_key = of_key.unwrap_or_else(|| "its inputs changed".to_owned());
                // The key of any other check has its files.
                let is_apart = graph.basis(step) == Basis::Trace;
                let reads = is_apart.then(|| self.explain_reads(step, key, graph, world)).flatten();
                Vec::from_iter([of_key].into_iter().chain(reads)).join("; ")
            }
            _ if let Some(reads) = self.explain_reads(step, key, graph, world) => reads,
            _ if is_distrusted => distrust::REASON.to_owned(),
            (None, _) => "it has no earlier result in this checkout".to_owned(),
            (_, Some(cause)) => format!("its last result was not stored: {cause}"),
            (_, None) => "its result is no longer in the cache".to_owned(),
        })
    }

    /// Writes what was stored so far, so that a kill does not lose it.
    pub fn flush(&mut self) {
        self.record_files();
        self.store.flush();
    }

    fn record_files(&mut self) {
        let Some((snapshot, parts)) = self.unrecorded.take() else { return };
        for (digest, part) in parts {
            record_files(digest, &part, &snapshot, self);
        }
    }

    pub fn close(&mut self, snapshot: &Snapshot, events: Events) {
        self.save(snapshot).inspect(|warning| events(Event::Warning(warning)));
    }

    /// `close`, for any thread. It gives the warning, if there is one.
    pub fn save(&mut self, snapshot: &Snapshot) -> Option<String> {
        if self.store.is_writable() {
            self.record_files();
            if let Some(Saved { patch, tree }) = snapshot.to_save() {
                self.store.put_pieces(Kind::StatPatch, self.checkout, &patch);
                if let Some(tree) = tree {
                    self.store.put_pieces(Kind::StatTree, self.checkout, &tree);
                }
            }
            if self.parsed.settle(|file| snapshot.is_file(file)) {
                self.store.put(Kind::Parsed, self.checkout, &self.parsed);
            }
            if self.observer.disk().settle() {
                self.store.put(Kind::Disk, self.checkout, &*self.observer.disk());
            }
            if self.history.has_changed() {
                self.store.put(Kind::History, self.checkout, &self.history);
                if self.is_a_job {
                    self.store.put(Kind::History, history::last_job(), &self.checkout);
                }
            }
        }
        let store = std::mem::replace(&mut self.store, Store::closed());
        self.ledger_store.take().unwrap_or(store).close(self.max_size)
    }
}

fn checkout_id(root: &Path) -> Digest {
    Digest::of(root.as_os_str().as_encoded_bytes())
}

impl Listings for Cache {
    fn get(&mut self, digest: Digest) -> Option<Listing> {
        self.store.get(Kind::Listing, digest)
    }

    fn has(&mut self, digest: Digest) -> bool {
        self.recorded.contains(&digest)
            || self.store.has(Kind::Listing, digest) && self.recorded.insert(digest)
    }

    fn put(&mut self, digest: Digest, listing: &Listing) {
        self.recorded.insert(digest);
        self.store.put(Kind::Listing, digest, listing);
    }

    fn put_later(&mut self, digest: Digest, part: &Part, snapshot: &Snapshot) {
        if self.recorded.contains(&digest) {
            return;
        }
        if self.unrecorded.as_ref().is_some_and(|(held, _)| !held.is_same(snapshot)) {
            self.record_files();
        }
        let (_, parts) =
            self.unrecorded.get_or_insert_with(|| (snapshot.clone(), FxHashMap::default()));
        parts.entry(digest).or_insert_with(|| part.clone());
    }
}
