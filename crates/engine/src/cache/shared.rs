//! The shared cache. A result that it holds is copied into the store, and replayed from there.

use std::collections::BTreeMap;

use checkride_graph::{Graph, Machine, World};
use checkride_model::{Digest, Event};
use checkride_remote::{self as remote, Blob, Entry, Found};
use checkride_store::Kind;
use checkride_tree::Content;
use rustc_hash::{FxHashMap, FxHashSet};

use super::result::{Hit, Stored};
use super::tools::Tools;
use super::{Cache, Keyed, crossing};
use crate::Events;
use crate::remote::Server;

/// The name of the result among an entry's files. The others are named by their digests.
const RECORD: &str = "result";
const LARGEST_RECORD: u64 = 32 << 20;
/// About this many bytes travel at a time, to bound memory.
const LOAD: u64 = 64 << 20;
const LOST: &str = "a result there is evicted or damaged";

pub(crate) struct Shared {
    pub server: Server,
    writes: bool,
    /// For each step that was asked about, as it was before the step ran.
    machines: FxHashMap<usize, Result<Machine, String>>,
    /// The local key of each result to publish, by its portable one.
    outbox: BTreeMap<Digest, Digest>,
    fetched: usize,
}

/// A result on the server that holds for the tree as it is.
struct Offer {
    step: usize,
    key: Digest,
    stored: Stored,
    blobs: FxHashMap<Digest, remote::Digest>,
    size: u64,
}

impl Shared {
    pub fn new(server: Server, writes: bool) -> Self {
        let (machines, outbox, fetched) = Default::default();
        Self { server, writes, machines, outbox, fetched }
    }
}

impl Cache {
    /// Brings in the results that the store lacks for these keys.
    pub fn fetch(
        &mut self,
        keys: &[(usize, Keyed)],
        graph: &Graph,
        world: &mut World,
        events: Events,
    ) {
        if self.shared.is_none() || !self.store.is_writable() {
            return;
        }
        let offers = self.offers(keys, graph, world, events).unwrap_or_default();
        let Self { shared: Some(shared), store, .. } = self else { return };
        for load in in_loads(&offers, |offer| offer.size) {
            let wanted: Vec<_> = load.iter().flat_map(|it| it.blobs.values().copied()).collect();
            let downloaded = shared.server.client.download(&wanted);
            let Some(blobs) = shared.server.survive(downloaded, events) else { return };
            let mut keep = |blob: &Blob| match blob.place() {
                Ok(bytes) => store.put_blob_bytes(bytes),
                Err(file) => store.put_blob(file),
            };
            let kept: FxHashMap<_, _> = blobs.iter().map(|(id, blob)| (id, keep(blob))).collect();
            for offer in load {
                if offer.blobs.iter().all(|(ours, theirs)| kept.get(theirs) == Some(&Some(*ours))) {
                    store.put(Kind::Result, offer.key, &offer.stored);
                    shared.fetched += 1;
                } else {
                    shared.server.warn(&LOST, events);
                }
            }
        }
    }

    /// The steps that `fetch` would find a result for.
    pub fn foresee(
        &mut self,
        keys: &[(usize, Keyed)],
        graph: &Graph,
        world: &mut World,
        events: Events,
    ) -> FxHashSet<usize> {
        if self.shared.is_none() {
            return FxHashSet::default();
        }
        let keyed = keys.iter().filter(|(_, key)| key.is_ok());
        self.note_machines(&Vec::from_iter(keyed.map(|(step, _)| *step)), graph, world);
        let offers = self.offers(keys, graph, world, events).unwrap_or_default();
        offers.iter().map(|offer| offer.step).collect()
    }

    /// After `foresee`, what keeps a cached step from being shared.
    pub fn unshared(&self, step: usize, graph: &Graph, world: &World) -> Option<String> {
        if let Err(cause) = self.shared.as_ref()?.machines.get(&step)? {
            return Some(cause.clone());
        }
        let last = self.history.of(&graph.plan.check(step).name);
        if let Some((path, _)) = last.and_then(|last| last.written.first()) {
            return Some(crossing::undeclared(path));
        }
        let regions = graph.scope(step).reads();
        let mut files = regions.flat_map(|part| world.snapshot.contents(&part.region));
        let (path, _) =
            files.find(|it| matches!(it.1, Content::File { counts_by_stat: true, .. }))?;
        Some(format!(
            "{path} is large and ignored, so it counts by its stat. Add it to cache.exclude"
        ))
    }

    /// Notes that the result just stored under `key` is to be published.
    pub fn share(&mut self, step: usize, key: Digest, graph: &Graph) {
        let Some(shared) = self.shared.as_mut().filter(|shared| shared.writes) else { return };
        let Some(Ok(machine)) = shared.machines.get(&step) else { return };
        let stored = self.store.get::<Stored>(Kind::Result, key);
        match stored.map(|stored| stored.may_cross(step, graph)) {
            Some(Ok(())) => shared.outbox.extend(graph.portable_key(step, *machine).zip(Some(key))),
            Some(Err(cause)) => drop(shared.machines.insert(step, Err(cause))),
            None => {}
        }
    }

    /// Sends what was noted, and tells what the server did for the run.
    pub fn publish(&mut self, events: Events) {
        let Self { shared: Some(shared), store, off: None, .. } = self else { return };
        let client = shared.server.client.clone();
        let (mut published, mut load, mut size) = (0, Vec::new(), 0);
        let mut outbox = std::mem::take(&mut shared.outbox).into_iter().peekable();
        while let Some((portable, key)) = outbox.next().filter(|_| !client.is_broken()) {
            let mut files = || {
                let record = store.get_bytes(Kind::Result, key)?;
                let stored: Stored = postcard::from_bytes(&record).ok()?;
                let copy =
                    |it: Digest| Some((it.to_string(), Blob::copy_of(store.blob(it)?).ok()?));
                let record = Some((RECORD.to_owned(), Blob::new(record)));
                stored.blobs().map(copy).chain([record]).collect::<Option<BTreeMap<_, _>>>()
            };
            if let Some(files) = files() {
                size += files.values().map(|blob| blob.digest.size).sum::<u64>();
                load.push(Entry { key: portable.to_string(), files });
            }
            if size > LOAD || outbox.peek().is_none() {
                published += shared.server.survive(client.publish(&load), events).unwrap_or(0);
                (load, size) = (Vec::new(), 0);
            }
        }
        let fetched = std::mem::take(&mut shared.fetched);
        let unshared = match shared.machines.drain().filter(|(_, it)| it.is_err()).count() {
            0 => String::new(),
            count => format!("; {count} check(s) cannot be shared, and `checkride why` says why"),
        };
        let requests = client.requests();
        if requests > 0 || !unshared.is_empty() {
            events(Event::Note(&format!(
                "shared cache: {fetched} fetched, {published} published, {requests} request(s){unshared}"
            )));
        }
    }

    fn note_machines(&mut self, steps: &[usize], graph: &Graph, world: &mut World) {
        let Some(shared) = &mut self.shared else { return };
        let mut tools = Tools::new(&mut self.store);
        let machines = graph.machines(steps, world, &mut |tool| tools.content(tool));
        shared.machines.extend(steps.iter().copied().zip(machines));
    }

    fn offers(
        &mut self,
        keys: &[(usize, Keyed)],
        graph: &Graph,
        world: &mut World,
        events: Events,
    ) -> Option<Vec<Offer>> {
        let writes = self.shared.as_ref().filter(|it| !it.server.client.is_broken())?.writes;
        // A writer also asks about what it has, to publish what the server lacks.
        let keys = keys.iter().filter_map(|(step, key)| Some((*step, key.as_ref().ok()?.digest)));
        let keys = keys.map(|(step, key)| (step, key, self.store.has(Kind::Result, key)));
        let keys: Vec<_> = keys.filter(|(_, _, is_here)| writes || !is_here).collect();
        self.note_machines(&Vec::from_iter(keys.iter().map(|it| it.0)), graph, world);

        let shared = self.shared.as_mut()?;
        let portable = |(step, key, is_here): (usize, Digest, bool)| {
            let machine = *shared.machines[&step].as_ref().ok()?;
            // An older result may have come from other files than those that its tool has now.
            let portable =
                graph.portable_key(step, machine).filter(|_| !is_here || !machine.is_deep)?;
            Some((portable.to_string(), (step, key, is_here)))
        };
        let (names, keys): (Vec<_>, Vec<_>) = keys.into_iter().filter_map(portable).unzip();
        let client = Some(shared.server.client.clone()).filter(|_| !names.is_empty())?;
        let found = shared.server.survive(client.look_up(&names), events)?;
        let mut listed = Vec::new();
        for ((step, key, is_here), found) in keys.into_iter().zip(found) {
            let record = |files: &BTreeMap<String, remote::Digest>| {
                files.get(RECORD).copied().filter(|it| it.size <= LARGEST_RECORD)
            };
            match found {
                Found::Files(_) if is_here => {}
                _ if is_here => self.share(step, key, graph),
                Found::Nothing => {}
                Found::Files(files) if let Some(record) = record(&files) => {
                    listed.push((step, key, record, files));
                }
                _ => self.shared.as_mut()?.server.warn(&LOST, events),
            }
        }

        let Self { shared: Some(Shared { server, .. }), history, max_size, .. } = self else {
            return None;
        };
        let mut offers = Vec::new();
        for load in in_loads(&listed, |(_, _, record, _)| record.size) {
            let wanted: Vec<_> = load.iter().map(|(_, _, record, _)| *record).collect();
            let records = server.survive(client.download(&wanted), events)?;
            for (step, key, record, files) in load {
                match Offer::read(*step, *key, records.get(record), files, graph) {
                    Ok(offer) if offer.size > *max_size / 2 => {
                        server.warn(&"a result there is over half of cache.maxSize", events);
                    }
                    Ok(offer) => {
                        let hit = Hit::check(offer.stored, *step, graph, &world.snapshot, history);
                        offers.extend(hit.ok().map(|hit| Offer { stored: hit.stored, ..offer }));
                    }
                    Err(cause) => server.warn(&cause, events),
                }
            }
        }
        Some(offers)
    }
}

impl Offer {
    fn read(
        step: usize,
        key: Digest,
        record: Option<&Blob>,
        files: &BTreeMap<String, remote::Digest>,
        graph: &Graph,
    ) -> Result<Self, String> {
        let record = record.and_then(|blob| blob.to_vec().ok()).ok_or(LOST)?;
        let stored: Stored = postcard::from_bytes(&record).map_err(|_| LOST)?;
        let name = &graph.plan.check(step).name;
        let overreach =
            |_| format!("its result for {name} reaches beyond what that check declares");
        stored.may_cross(step, graph).map_err(overreach)?;
        let (mut blobs, mut size) = (FxHashMap::default(), 0u64);
        for ours in stored.blobs() {
            let theirs = *files.get(&ours.to_string()).ok_or(LOST)?;
            size = size.saturating_add(theirs.size);
            blobs.insert(ours, theirs);
        }
        Ok(Self { step, key, stored, blobs, size })
    }
}

/// Runs of `items`, each of which ends once it is over `LOAD`.
fn in_loads<T>(items: &[T], size_of: impl Fn(&T) -> u64) -> impl Iterator<Item = &[T]> {
    let mut size = 0;
    items.split_inclusive(move |item| {
        size += size_of(item);
        let is_full = size > LOAD;
        size = if is_full { 0 } else { size };
        is_full
    })
}
