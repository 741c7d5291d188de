//! Lets a test runner replay each test file whose own witness holds.
//!
//! A helper in the runner records and replays their output. We tell it which records may be
//! replayed, and its report tells us which were, and which worker ran each of the others.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use checkride_exec::{Access, Party, Trace};
use checkride_graph::{Graph, Key, World};
use checkride_model::{Digest, Hasher, Splitter, summary};
use checkride_store::Kind;
use checkride_witness::{Part, Parts, Witness};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tempfile::TempDir;

use super::private::remove_unused;
use crate::cache::Cache;

const IN_A_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.');

/// A check's units, by name.
#[derive(Default, Serialize, Deserialize)]
struct Known {
    /// What all the units of one run rest on, by its id.
    shared: BTreeMap<Digest, Witness>,
    units: BTreeMap<String, Unit>,
}

#[derive(Serialize, Deserialize)]
struct Unit {
    /// The file name of its record.
    token: String,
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
    pub report: Report,
}

#[derive(Default)]
pub(crate) struct Report {
    total: Option<usize>,
    /// Why the helper left the check whole.
    pub whole: Option<String>,
    replayed: BTreeSet<String>,
    ran: Vec<Ran>,
    pub channels: Vec<PathBuf>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Line {
    Total(usize),
    Whole(String),
    Replayed(String),
    Ran(Ran),
    Channel(PathBuf),
}

/// A unit that passed.
#[derive(Deserialize)]
struct Ran {
    name: String,
    worker: u32,
    token: String,
}

impl Cache {
    /// Adds the check's helper to `argv`. Without a place for its files, the check runs whole.
    pub fn split(
        &mut self,
        step: usize,
        key: &Key,
        graph: &Graph,
        world: &World,
        argv: &mut Vec<OsString>,
    ) -> Option<Split> {
        let check = graph.plan.check(step);
        let splitter = check.command()?.splitter.filter(|_| check.tuning.split != Some(false))?;
        let at = argv.iter().position(|word| word == splitter.before)?;
        let id = Hasher::new("units").field(self.checkout.0).field(&check.name).finish();
        let records = self.store.tools_dir()?.join(format!("{id:.32}"));
        let known = self.store.get::<(Digest, Known)>(Kind::Units, id);
        let mut held = known.filter(|it| it.0 == key.digest).map(|it| it.1).unwrap_or_default();
        let mut holds = |it: &Witness| self.broken(it, false, 1, step, graph, world).is_empty();
        held.shared.retain(|_, witness| holds(witness));
        held.units.retain(|_, unit| held.shared.contains_key(&unit.shared) && holds(&unit.own));

        let dir = set_up(splitter, &records, &held, &graph.settings.env.temp_dir()).ok()?;
        let helper = dir.path().canonicalize().ok()?.join(splitter.files[0].0);
        let url = format!("file://{}", percent_encode(helper.as_os_str().as_bytes(), IN_A_URL));
        let argument = splitter.argument.replace("{url}", &url.replace('%', "%25"));
        argv.insert(at, argument.replace("{path}", helper.to_str()?).into());
        Some(Split { id, key: key.digest, records, dir, held, report: Report::default() })
    }

    pub fn forget_units(&mut self, split: &Split) {
        self.store.put(Kind::Units, split.id, &(split.key, Known::default()));
    }

    /// Keeps the units that were replayed, and those that passed and have a witness in `parts`.
    pub fn keep_units(&mut self, split: Split, parts: Option<Parts>) {
        let Split { id, key, records, held: mut known, report, .. } = split;
        if report.total.is_some() {
            known.units.retain(|name, _| report.replayed.contains(name));
        } else if report.ran.is_empty() {
            return;
        }
        if let Some(Parts { shared, mut own }) = parts {
            let shared_id = shared.id();
            self.keep_sections(&shared);
            known.shared.insert(shared_id, shared);
            for Ran { name, worker, token } in report.ran {
                let Some(Part { witness: own, writes }) = own.remove(&worker) else { continue };
                let writes = writes.into_iter().map(Into::into).collect();
                self.keep_sections(&own);
                known.units.insert(name, Unit { token, shared: shared_id, own, writes });
            }
        }
        let in_use = BTreeSet::from_iter(known.units.values().map(|unit| unit.shared));
        known.shared.retain(|id, _| in_use.contains(id));
        self.store.put(Kind::Units, id, &(key, &known));
        let tokens = BTreeSet::from_iter(known.units.values().map(|unit| &*unit.token));
        for entry in records.read_dir().into_iter().flatten().flatten() {
            if entry.file_name().to_str().is_none_or(|name| !tokens.contains(name)) {
                // One that stays only takes room.
                _ = fs::remove_file(entry.path());
            }
        }
    }
}

fn set_up(splitter: &Splitter, records: &Path, held: &Known, temp: &Path) -> io::Result<TempDir> {
    if !records.is_dir() {
        fs::create_dir_all(records)?;
        remove_unused(records.parent().expect("it is one of many"));
    }
    let dir = tempfile::Builder::new().prefix(checkride_packs::PRIVATE_TEMP).tempdir_in(temp)?;
    let held = BTreeMap::from_iter(held.units.iter().map(|(name, unit)| (name, &unit.token)));
    let records = serde_json::to_value(records)?;
    let told = json!({ "mark": checkride_exec::RUNNER_MARK, "records": records, "held": held });
    let told = told.to_string();
    for (name, text) in splitter.files.iter().chain(&[("held.json", &*told), ("report", "")]) {
        let file = dir.path().join(name);
        fs::create_dir_all(file.parent().expect("it lies in the directory"))?;
        fs::write(file, text)?;
    }
    Ok(dir)
}

impl Split {
    /// For a runner that has ended.
    pub fn read_report(&mut self) -> io::Result<()> {
        let (text, report) = (fs::read(self.dir.path().join("report"))?, &mut self.report);
        for line in serde_json::Deserializer::from_slice(&text).into_iter() {
            match line? {
                Line::Total(total) => report.total = Some(total),
                Line::Whole(cause) => report.whole = Some(cause),
                Line::Replayed(name) => _ = report.replayed.insert(name),
                Line::Ran(ran) => report.ran.push(ran),
                Line::Channel(dir) => report.channels.push(checkride_witness::canonical(&dir)),
            }
        }
        Ok(())
    }

    pub fn count(&self) -> Option<summary::Units> {
        let total = self.report.total.filter(|total| *total > 0)?;
        Some(summary::Units { total, ran: total.saturating_sub(self.report.replayed.len()) })
    }

    pub fn workers(&self) -> Vec<u32> {
        self.report.ran.iter().map(|ran| ran.worker).collect()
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

    /// What the replayed units rest on, which this run's trace lacks.
    pub fn replayed(&self) -> impl Iterator<Item = &Witness> {
        let units = || self.replayed_units();
        let shared = BTreeSet::from_iter(units().map(|unit| &unit.shared));
        units().map(|unit| &unit.own).chain(shared.into_iter().map(|id| &self.held.shared[id]))
    }
}
