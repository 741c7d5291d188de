//! The shared cache. A result that it holds is copied into the store, and replayed from there.

use std::collections::BTreeMap;

use checkride_graph::{Graph, Key, Machine, World};
use checkride_model::{Digest, Event, Reads};
use checkride_remote::{self as remote, Blob, Entry, Found};
use checkride_store::Kind;
use checkride_tree::Content;
use checkride_witness::Witness;
use rustc_hash::{FxHashMap, FxHashSet};

use super::result::{Hit, Stored};
use super::tools::Tools;
use super::witnesses::InStore;
use super::witnesses::result_id;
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
    /// The id and witness of each result to publish, by its portable key.
    outbox: BTreeMap<Digest, (Digest, Option<Witness>)>,
    fetched: usize,
}

/// A result on the server that holds for the tree as it is.
struct Offer {
    step: usize,
    key: Key,
    stored: Stored,
    witness: Option<Witness>,
    /// What the server calls each section of the witness.
    sections: Vec<remote::Digest>,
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
        for load in in_loads(&offers, |offer| offer.size) {
            let Self { shared: Some(shared), store, .. } = self else { return };
            let wanted: Vec<_> = load.iter().flat_map(|it| it.blobs.values().copied()).collect();
            let downloaded = shared.server.client.download(&wanted);
            let Some(blobs) = shared.server.survive(downloaded, events) else { return };
            let mut keep = |blob: &Blob| match blob.place() {
                Ok(bytes) => store.put_blob_bytes(bytes),
                Err(file) => store.put_blob(file),
            };
            let kept: FxHashMap<_, _> = blobs.iter().map(|(id, blob)| (id, keep(blob))).collect();
            let is_whole = |offer: &&Offer| {
                offer.blobs.iter().all(|(ours, theirs)| kept.get(theirs) == Some(&Some(*ours)))
            };
            let whole = Vec::from_iter(load.iter().filter(is_whole));
            shared.fetched += whole.len();
            if whole.len() < load.len() {
                shared.server.warn(&LOST, events);
            }
            for offer in whole {
                self.put_result(offer.key.digest, offer.witness.as_ref(), &offer.stored);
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

    /// Notes that the stored result with this `id` is to be published.
    pub fn share(&mut self, step: usize, id: Digest, witness: Option<&Witness>, graph: &Graph) {
        let Some(shared) = self.shared.as_mut().filter(|shared| shared.writes) else { return };
        let Some(Ok(machine)) = shared.machines.get(&step) else { return };
        let stored = self.store.get::<Stored>(Kind::Result, id);
        match stored.map(|stored| stored.may_cross(step, graph)) {
            Some(Ok(())) => {
                let key = graph.portable_key(step, *machine);
                // A closed check's key has its tool by content, wherever that is installed.
                let is_closed = graph.plan.check(step).inputs.reads != Reads::Open;
                let (observer, store) = (&mut self.observer, &mut InStore(&mut self.store));
                let witness = witness.map(|it| {
                    // No key has a package that is linked in from elsewhere.
                    let is_linked =
                        graph.scope(step).lacks_installs && observer.links_out(it, store);
                    if is_closed && !is_linked { observer.in_repo(it, store) } else { it.clone() }
                });
                shared.outbox.extend(key.map(|key| (key, (id, witness))));
            }
            Some(Err(cause)) => drop(shared.machines.insert(step, Err(cause))),
            None => {}
        }
    }

    /// Sends what was noted, and tells what the server did for the run.
    pub fn publish(&mut self, events: Events) {
        let Self { shared: Some(shared), store, observer, off: None, .. } = self else { return };
        let client = shared.server.client.clone();
        let (mut published, mut load, mut size) = (0, Vec::new(), 0);
        let mut outbox = std::mem::take(&mut shared.outbox).into_iter().peekable();
        while let Some((portable, (id, witness))) = outbox.next().filter(|_| !client.is_broken()) {
            let mut files = || {
                let stored: Stored = store.get(Kind::Result, id)?;
                let record = postcard::to_stdvec(&(&stored, &witness)).ok()?;
                let mut files = BTreeMap::from([(RECORD.to_owned(), Blob::new(record))]);
                for blob in stored.blobs() {
                    files.insert(blob.to_string(), Blob::copy_of(store.blob(blob)?).ok()?);
                }
                for section in witness.iter().flat_map(Witness::sections) {
                    let bytes = observer.section(section, &mut InStore(store))?;
                    files.insert(section.to_string(), Blob::new(bytes.to_vec()));
                }
                Some(files)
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
        let keys = keys.iter().filter_map(|(step, key)| Some((*step, *key.as_ref().ok()?)));
        let keys = keys.map(|(step, key)| {
            let found = self.find(step, &key, graph, world).map(|(_, witness)| witness.unzip());
            (step, key, found.map(|(witness, id)| (result_id(key.digest, id), witness)))
        });
        let keys: Vec<_> = keys.filter(|(_, _, here)| writes || here.is_none()).collect();
        self.note_machines(&Vec::from_iter(keys.iter().map(|it| it.0)), graph, world);

        let shared = self.shared.as_mut()?;
        let portable = |(step, key, here): (usize, Key, Option<(Digest, Option<Witness>)>)| {
            let machine = *shared.machines[&step].as_ref().ok()?;
            // An older result may have come from other files than those that its tool has now.
            let portable =
                graph.portable_key(step, machine).filter(|_| here.is_none() || !machine.is_deep)?;
            Some((portable.to_string(), (step, key, here)))
        };
        let (names, keys): (Vec<_>, Vec<_>) = keys.into_iter().filter_map(portable).unzip();
        let client = Some(shared.server.client.clone()).filter(|_| !names.is_empty())?;
        let found = shared.server.survive(client.look_up(&names), events)?;
        let mut listed = Vec::new();
        for ((step, key, here), found) in keys.into_iter().zip(found) {
            let record = |files: &BTreeMap<String, remote::Digest>| {
                files.get(RECORD).copied().filter(|it| it.size <= LARGEST_RECORD)
            };
            match found {
                Found::Files(_) if here.is_some() => {}
                _ if let Some((id, witness)) = &here => {
                    self.share(step, *id, witness.as_ref(), graph)
                }
                Found::Nothing => {}
                Found::Files(files) if let Some(record) = record(&files) => {
                    listed.push((step, key, record, files));
                }
                _ => self.shared.as_mut()?.server.warn(&LOST, events),
            }
        }

        let Self { shared: Some(Shared { server, .. }), max_size, .. } = self else {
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
                    Ok(offer) => offers.push(offer),
                    Err(cause) => server.warn(&cause, events),
                }
            }
        }
        self.admit_sections(&offers, events)?;
        let holding = |offer: Offer| {
            let Offer { step, key, stored, witness, .. } = offer;
            witness.iter().all(|it| self.holds(it, step, &key, graph, world)).then_some(())?;
            let hit = Hit::check(stored, None, step, graph, &world.snapshot, &self.history).ok()?;
            Some(Offer { stored: hit.stored, witness, ..offer })
        };
        Some(offers.into_iter().filter_map(holding).collect())
    }

    /// One that is missing or malformed stays unknown, so that its witness does not hold.
    fn admit_sections(&mut self, offers: &[Offer], events: Events) -> Option<()> {
        let server = &mut self.shared.as_mut()?.server;
        let wanted = FxHashSet::from_iter(offers.iter().flat_map(|it| it.sections.iter().copied()));
        for load in in_loads(&Vec::from_iter(wanted), |section| section.size) {
            let blobs = server.survive(server.client.download(load), events)?;
            for bytes in blobs.values().filter_map(|blob| blob.to_vec().ok()) {
                self.observer.admit(bytes);
            }
        }
        Some(())
    }
}

impl Offer {
    fn read(
        step: usize,
        key: Key,
        record: Option<&Blob>,
        files: &BTreeMap<String, remote::Digest>,
        graph: &Graph,
    ) -> Result<Self, String> {
        let record = record.and_then(|blob| blob.to_vec().ok()).ok_or(LOST)?;
        let (mut stored, witness): (Stored, Option<Witness>) =
            postcard::from_bytes(&record).map_err(|_| LOST)?;
        let is_closed = graph.plan.check(step).inputs.reads != Reads::Open;
        stored.install = (is_closed && witness.is_some()).then_some(key.outside_stamps);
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
        let theirs =
            |it: Digest| files.get(&it.to_string()).copied().filter(|it| it.size <= LARGEST_RECORD);
        let sections: Vec<_> = witness
            .iter()
            .flat_map(Witness::sections)
            .map(theirs)
            .collect::<Option<_>>()
            .ok_or(LOST)?;
        size = sections.iter().fold(size, |size, it| size.saturating_add(it.size));
        if witness.as_ref().map(Witness::is_well_formed)
            != graph.basis(step).is_traced().then_some(true)
        {
            return Err(LOST.to_owned());
        }
        Ok(Self { step, key, stored, witness, sections, blobs, size })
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
