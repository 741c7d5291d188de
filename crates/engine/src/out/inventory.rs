//! Which files we wrote, in an output directory that may hold the user's too.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use checkride_model::summary::Summary;
use checkride_model::{Digest, Env, RelPath, SLOTS, raw_names, stream_names};
use checkride_tree::git::Checkout;
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{DIGEST, INVENTORY, SUMMARY};
use crate::{Error, disk, shard};

/// Dropping it records what the run left.
pub(super) struct Inventory {
    dir: PathBuf,
    last: Listed,
    /// When a run began that never recorded what it left.
    unfinished: Option<SystemTime>,
    unlisted: Option<UnlistedRun>,
    /// The files that are ours, and the free names that this run may write.
    claimed: BTreeSet<PathBuf>,
    is_running: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Listed {
    running: bool,
    /// While a run is under way, the free names that its checks may write.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pending: BTreeSet<PathBuf>,
    /// Each one's digest, by its path from the directory.
    files: BTreeMap<PathBuf, String>,
}

/// What a summary that the list lacks says of the files beside it. The list is a hidden file, which
/// a copy of the directory may leave out.
struct UnlistedRun {
    ended: SystemTime,
    digest: Option<String>,
    /// Its checks' files, and whether it left each, where its rows tell.
    left: HashMap<PathBuf, Option<bool>>,
}

impl Inventory {
    pub fn open(dir: &Path) -> Self {
        let (last, written) = read::<Listed>(&dir.join(INVENTORY)).unzip();
        let last = last.unwrap_or_default();
        let unfinished = written.filter(|_| last.running);
        let listed = last.files.get(Path::new(SUMMARY));
        let is_listed = listed.is_some() && listed == digest(&dir.join(SUMMARY)).as_ref();
        let unlisted = if is_listed { None } else { UnlistedRun::read(dir) };
        let names = unlisted.iter().flat_map(|run| run.left.keys());
        let mut named = Vec::from_iter(names.map(|name| dir.join(name)));
        let (dir, claimed) = (dir.to_owned(), BTreeSet::new());
        let mut inventory = Self { dir, last, unfinished, unlisted, claimed, is_running: false };
        // That summary is about to go.
        inventory.retain_ours(&mut named);
        inventory
    }

    /// A file that a killed run may have written is the user's once git tracks it.
    pub fn less_tracked(mut self, env: &Env) -> Self {
        let checkout = Checkout::new(&self.dir, env);
        let is_tracked = |name: &PathBuf| {
            checkout.tracks_any_of(&RelPath::new(name.as_os_str().as_encoded_bytes()))
        };
        self.last.pending.retain(|name| !is_tracked(name));
        self
    }

    /// Takes `files` for this run to write, unless one is there that is not ours.
    pub fn claim(&mut self, files: Vec<PathBuf>) -> Result<(), Error> {
        let is_taken = |file: &&PathBuf| file.symlink_metadata().is_ok() && !self.holds(file);
        if let Some(file) = files.par_iter().find_first(is_taken) {
            return Err(Error::not_ours(file, "move it, or give --out a directory of its own"));
        }
        self.claimed.extend(files);
        // From here on, a run that is killed leaves word that the newer files are its own.
        if std::mem::replace(&mut self.is_running, true) { Ok(()) } else { self.save(true) }
    }

    /// Drops from `files` those that are not ours, and lists the others from now on.
    pub fn retain_ours(&mut self, files: &mut Vec<PathBuf>) {
        *files = std::mem::take(files).into_par_iter().filter(|file| self.holds(file)).collect();
        self.add(files.iter());
    }

    pub fn add<'a>(&mut self, files: impl Iterator<Item = &'a PathBuf>) {
        self.claimed.extend(files.cloned());
    }

    pub fn holds(&self, file: &Path) -> bool {
        let Ok(name) = file.strip_prefix(&self.dir) else { return false };
        let metadata = file.symlink_metadata().ok().filter(|it| it.is_file());
        let Some(written) = metadata.and_then(|it| it.modified().ok()) else { return false };
        self.claimed.contains(file)
            || self.last.files.get(name).is_some_and(|it| Some(it) == digest(file).as_ref())
            || self.last.pending.contains(name)
                && self.unfinished.is_some_and(|began| written >= began)
            || name == shard::RECORD && shard::is_record(file)
            || self.unlisted.as_ref().is_some_and(|run| run.wrote(name, file, written))
    }

    fn save(&self, running: bool) -> Result<(), Error> {
        let mut files = self.last.files.clone();
        files.retain(|name, _| self.dir.join(name).exists());
        files.par_extend(self.claimed.par_iter().filter_map(|file| {
            Some((file.strip_prefix(&self.dir).ok()?.to_str()?.into(), digest(file)?))
        }));
        let names = self.claimed.iter().filter_map(|file| file.strip_prefix(&self.dir).ok());
        // The digest comes last of all, and a user's page may well have its name.
        let names = names.filter(|name| running && name.to_str().is_some_and(|it| it != DIGEST));
        let pending = names.map(Path::to_owned).collect();
        let text =
            serde_json::to_vec(&Listed { running, pending, files }).expect("the names are UTF-8");
        disk::write(&self.dir.join(INVENTORY), &text)
    }
}

impl Drop for Inventory {
    fn drop(&mut self) {
        // If it fails, the list still says that a run began.
        let _ = (self.is_running && self.dir.is_dir()).then(|| self.save(false));
    }
}

impl UnlistedRun {
    fn read(dir: &Path) -> Option<Self> {
        let (summary, ended) = read::<Summary>(&dir.join(SUMMARY))?;
        let mut left = HashMap::from([(SUMMARY.into(), Some(true))]);
        for row in &summary.checks {
            let target = Path::new(row.target.as_deref().unwrap_or_default());
            let [json, stdout, stderr] = stream_names(row.slot.as_ref().unwrap_or(&row.name), None);
            left.extend([stdout, stderr].map(|name| (target.join(name), Some(!row.skipped))));
            left.entry(target.join(json)).or_insert(row.skipped.then_some(false));
            left.extend(row.output_file.as_ref().map(|name| (name.into(), Some(true))));
        }
        // An opt-in slot that a run does not select keeps its files, and has no row.
        for dir in summary.targets.iter().map(|target| &*target.name).chain([""]) {
            for slot in SLOTS.iter().filter(|slot| slot.opt_in) {
                for name in raw_names(slot.name, Some(&format!("{}.jsonl", slot.name))) {
                    left.entry(Path::new(dir).join(name)).or_default();
                }
            }
        }
        Some(Self { ended, digest: summary.digest, left })
    }

    /// Its rows name neither a report that a tool wrote, nor an opt-in check's earlier files.
    fn wrote(&self, name: &Path, file: &Path, written: SystemTime) -> bool {
        match name == DIGEST {
            true => self.digest.is_some() && std::fs::read_to_string(file).ok() == self.digest,
            false => self.left.get(name).copied().flatten().unwrap_or(written <= self.ended),
        }
    }
}

fn read<T: DeserializeOwned>(file: &Path) -> Option<(T, SystemTime)> {
    let file: File = disk::open_plain(file)?;
    let written = file.metadata().ok()?.modified().ok()?;
    Some((serde_json::from_reader(BufReader::new(file)).ok()?, written))
}

fn digest(file: &Path) -> Option<String> {
    Some(Digest::of_reader(disk::open_plain(file)?).ok()?.to_string())
}
