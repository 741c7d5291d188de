//! Lets a test runner replay each test file whose own witness holds.
//!
//! A helper in the runner records and replays their output. We tell it which records may be
//! replayed, and its report tells us which were, and which worker ran each of the others.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use checkride_exec::{Access, Job, Party, Trace};
use checkride_graph::{Graph, Key, World};
use checkride_model::{Digest, Hasher, Loading, UnitsDone, summary};
use checkride_store::{Kind, Store};
use checkride_witness::{Part, Parts, Units, Witness};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tempfile::TempDir;

use super::private::remove_unused;
use super::set_up::SetUpCache;
use crate::cache::Cache;
use crate::helpers;

/// The most functions that one explanation names.
const NAMED: usize = 3;

/// A check's units, by name.
#[derive(Default, Serialize, Deserialize)]
struct Known {
    /// What all the units of one run rest on, by its id.
    shared: BTreeMap<Digest, Witness>,
    units: BTreeMap<String, Unit>,
    /// What the set-up's cache rests on, if it has one.
    cached: Option<Witness>,
}

#[derive(Serialize, Deserialize)]
struct Unit {
    /// The file name of its record.
    token: String,
    /// Those of the files that its record names.
    blobs: Vec<String>,
    shared: Digest,
    own: Witness,
    writes: Vec<OsString>,
}

/// A run of a check that has a helper.
pub(crate) struct Split {
    id: Digest,
    key: Digest,
    records: PathBuf,
    /// The helper, what it is told, and its report.
    dir: TempDir,
    /// The units whose witness held when it started.
    held: Known,
    cache: SetUpCache,
    /// Whether the helper is our runner, which keeps its units itself.
    has_runner: bool,
    report: Report,
}

#[derive(Default)]
struct Report {
    total: Option<usize>,
    /// Why the helper left the check whole.
    whole: Option<String>,
    /// Why a unit that passed can never be replayed.
    always: Option<String>,
    /// The edited functions for which a unit ran again.
    entered: BTreeSet<String>,
    replayed: BTreeSet<String>,
    ended: usize,
    ran: Vec<Ran>,
    workers: Vec<u32>,
    channels: Vec<PathBuf>,
    sources: BTreeSet<PathBuf>,
    found: BTreeSet<PathBuf>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Line {
    Total(usize),
    Whole(String),
    Always(String),
    Replayed(String),
    Ran(Ran),
    /// A unit that ran is over. Whether it passed is told later.
    Ended(()),
    Channel(PathBuf),
    Source(PathBuf),
    Found(PathBuf),
    Entered(String),
}

/// A unit that passed.
#[derive(Deserialize)]
struct Ran {
    name: String,
    worker: u32,
    token: String,
    #[serde(default)]
    blobs: Vec<String>,
}

impl Cache {
    /// Adds the check's helper to `job`. Without a place for its files, the check runs whole.
    pub fn split(
        &mut self,
        step: usize,
        key: &Key,
        graph: &Graph,
        world: &World,
        job: &mut Job,
    ) -> Option<Split> {
        let check = graph.plan.check(step);
        let splitter =
            check.command()?.splitter.filter(|it| check.tuning.split.unwrap_or(!it.is_opt_in))?;
        let id = id_of(&check.name, self.checkout);
        let records = records_dir(id, &self.store)?;
        let known = self.store.get::<(Digest, Known)>(Kind::Units, id);
        let mut held = known.filter(|it| it.0 == key.digest).map(|it| it.1).unwrap_or_default();
        let mut holds = |it: &Witness| self.broken(it, false, 1, step, graph, world).is_empty();
        held.shared.retain(|_, witness| holds(witness));
        held.units.retain(|_, unit| held.shared.contains_key(&unit.shared) && holds(&unit.own));
        if !records.is_dir() {
            fs::create_dir_all(&records).ok()?;
            remove_unused(records.parent()?);
        }
        let cache = SetUpCache::take(&records, held.cached.take().filter(holds)).ok()?;

        let told = json!({
            "marks": checkride_exec::MARKS,
            "root": graph.settings.root.join("").to_str()?,
            "asked": check.tuning.split == Some(true),
            "records": records.to_str()?,
            "cache": cache.dir.to_str()?,
            "held": BTreeMap::from_iter(held.units.iter().map(|(name, unit)| (name, &unit.token))),
        });
        let more = [("held.json", &*told.to_string()), ("report", "")];
        let dir = helpers::add(&splitter.helper, &more, &graph.settings.env.temp_dir(), job)?;
        let has_runner = matches!(splitter.helper.loading, Loading::Runner(_));
        if let Loading::Runner(programs) = splitter.helper.loading {
            // Its records know nothing of the key, which is how `inputs` count.
            check.tuning.inputs.is_none().then_some(())?;
            let runner = checkride_runner::install(programs, dir.path(), &records)?;
            programs.variables.iter().for_each(|name| job.env.set(name, &runner));
        }
        let report = Report::default();
        Some(Split { id, key: key.digest, records, dir, held, cache, has_runner, report })
    }

    pub fn forget_units(&mut self, split: &Split) {
        self.store.remove(Kind::Units, split.id);
    }

    /// Keeps the units that were replayed, and those that passed and have a witness in `parts`.
    pub fn keep_units(&mut self, split: Split, parts: Option<Parts>) {
        let Split { id, key, records, held: mut known, cache, report, .. } = split;
        if report.total.is_some() {
            known.units.retain(|name, _| report.replayed.contains(name));
        } else if report.ran.is_empty() {
            return;
        }
        let mut kept_cache = None;
        if let Some(Parts { mut shared, mut own, set_up_writes }) = parts {
            shared.add(&cache.reads);
            kept_cache = if set_up_writes { None } else { cache.keep(&shared) };
            known.cached = kept_cache.is_some().then(|| shared.clone());
            let shared_id = shared.id();
            self.keep_sections(&shared);
            known.shared.insert(shared_id, shared);
            for Ran { name, worker, token, blobs } in report.ran {
                let Some(Part { witness: own, writes }) = own.remove(&worker) else { continue };
                let writes = writes.into_iter().map(Into::into).collect();
                self.keep_sections(&own);
                known.units.insert(name, Unit { token, blobs, shared: shared_id, own, writes });
            }
        }
        let in_use = BTreeSet::from_iter(known.units.values().map(|unit| unit.shared));
        known.shared.retain(|id, _| in_use.contains(id));
        self.store.put(Kind::Units, id, &(key, &known));
        let tokens = known.units.values().flat_map(|unit| unit.blobs.iter().chain([&unit.token]));
        let tokens = FxHashSet::from_iter(tokens.map(String::as_str));
        for entry in records.read_dir().into_iter().flatten().flatten() {
            let path = entry.path();
            if entry.file_name().to_str().is_none_or(|name| !tokens.contains(name))
                && kept_cache.as_ref() != Some(&path)
            {
                // One that stays only takes room.
                _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
            }
        }
    }
}

pub(super) fn forget(check: &str, checkout: Digest, store: &mut Store) {
    let id = id_of(check, checkout);
    store.remove(Kind::Units, id);
    // Our runner goes by the records alone.
    _ = records_dir(id, store).map(fs::remove_dir_all);
}

fn id_of(check: &str, checkout: Digest) -> Digest {
    Hasher::new("units").field(checkout.0).field(check).finish()
}

fn records_dir(id: Digest, store: &Store) -> Option<PathBuf> {
    Some(store.tools_dir()?.join(format!("{id:.32}")))
}

impl Split {
    /// For a runner that has ended.
    pub fn read_report(&mut self) -> io::Result<()> {
        let (text, report) = (fs::read(self.dir.path().join("report"))?, &mut self.report);
        for line in serde_json::Deserializer::from_slice(&text).into_iter() {
            match line? {
                Line::Total(total) => report.total = Some(total),
                Line::Whole(cause) => report.whole = Some(cause),
                Line::Always(cause) => report.always = Some(cause),
                Line::Replayed(name) => _ = report.replayed.insert(name),
                Line::Ran(ran) => {
                    report.workers.push(ran.worker);
                    report.ran.push(ran);
                }
                Line::Ended(()) => report.ended += 1,
                Line::Source(file) => _ = report.sources.insert(file),
                Line::Found(file) => _ = report.found.insert(file),
                Line::Entered(function) => _ = report.entered.insert(function),
                Line::Channel(dir) => report.channels.push(checkride_witness::canonical(&dir)),
            }
        }
        Ok(())
    }

    /// For a tool that has exited by itself, whose trace is therefore whole.
    pub fn keep_programs(&self, trace: &Trace) {
        if self.has_runner {
            let is_foreign = |address: &str| !checkride_packs::is_a_system_socket(address);
            checkride_runner::keep_passes(
                self.dir.path(),
                &self.report.replayed,
                trace,
                is_foreign,
            );
        }
    }

    /// Reads how far the runner has come.
    pub fn counter(&self) -> Arc<dyn Fn() -> UnitsDone + Send + Sync> {
        let file = self.dir.path().join("report");
        Arc::new(move || {
            let (text, mut done) = (fs::read(&file).unwrap_or_default(), UnitsDone::default());
            // The last line may be half written.
            for line in
                serde_json::Deserializer::from_slice(&text).into_iter().map_while(Result::ok)
            {
                match line {
                    Line::Total(total) => done.total = Some(total),
                    Line::Replayed(_) => done.replayed += 1,
                    Line::Ended(()) => done.ended += 1,
                    _ => {}
                }
            }
            done
        })
    }

    pub fn count(&self) -> Option<summary::Units> {
        let Report { total, replayed, ended, .. } = &self.report;
        let total =
            total.or(self.has_runner.then_some(replayed.len() + ended)).filter(|it| *it > 0)?;
        Some(summary::Units { total, ran: total.saturating_sub(replayed.len()) })
    }

    /// What the helper has to add to why the check ran.
    pub fn remark(&self) -> Option<String> {
        let Report { whole, always, entered, .. } = &self.report;
        let named = Vec::from_iter(entered.iter().take(NAMED).map(String::as_str)).join(", ");
        let more = if entered.len() > NAMED { ", and more" } else { "" };
        let entered = (!named.is_empty()).then(|| format!("; its tests enter {named}{more}"));
        let always = always.as_ref().map(|cause| format!("; a file runs each time if {cause}"));
        whole.as_ref().map(|cause| format!("; it ran whole: {cause}")).or(entered).or(always)
    }

    /// `None` if the helper divided nothing.
    pub fn units(&self) -> Option<Units<'_>> {
        let Report { total, workers, channels, sources, found, .. } = &self.report;
        (total.is_some() || !workers.is_empty()).then_some(Units {
            workers,
            channels,
            sources,
            found,
        })
    }

    fn replayed_units(&self) -> impl Iterator<Item = &Unit> {
        self.report.replayed.iter().filter_map(|name| self.held.units.get(name))
    }

    /// A path that a unit has used, and that a replayed one would have written beside it.
    pub fn clash<'a>(&self, trace: &'a Trace) -> Option<&'a Path> {
        let writes = self.replayed_units().flat_map(|unit| &unit.writes);
        let writes = FxHashSet::from_iter(writes.map(Path::new));
        let is_a_workers = |access: &&Access| {
            access
                .uses
                .iter()
                .any(|(program, _)| matches!(trace.parties[*program], Party::Worker(_)))
        };
        let used = trace.paths.iter().take_while(|_| !writes.is_empty()).filter(is_a_workers);
        used.flat_map(|access| access.path.ancestors()).find(|path| writes.contains(path))
    }

    /// What the replayed units and the set-up's cache rest on, which this run's trace lacks.
    pub fn replayed(&self) -> impl Iterator<Item = &Witness> {
        let units = || self.replayed_units();
        let shared = BTreeSet::from_iter(units().map(|unit| &unit.shared));
        let shared = shared.into_iter().map(|id| &self.held.shared[id]);
        units().map(|unit| &unit.own).chain(shared).chain(&self.cache.reads)
    }
}
