//! Caches that a tool keeps in a directory of ours, so that no bare run fills them unseen.
//!
//! A *record* beside the directory says what the cache was filled from. It is away while the tool
//! runs, so a run that is killed, or whose files change under it, leaves a cache that is not trusted.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use bstr::BString;
use checkride_exec::{Access, Job, Stat, Trace};
use checkride_graph::{Graph, World};
use checkride_model::{CacheSetting, Digest, Hasher, Kept, RelPath};
use checkride_tree::Snapshot;
use checkride_witness::{Broken, Witness};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::{ends_with_any, files_in_scope};
use crate::cache::Cache;
use crate::disk;

/// A cache that has not been used for this long is removed.
const UNUSED: Duration = Duration::from_secs(14 * 24 * 60 * 60);
const RECORD: &str = "record";

/// The directories that a running tool has.
#[derive(Default)]
pub(crate) struct Lent {
    temporary: Vec<TempDir>,
    /// Each record, between the file that it goes back to and the rule that it serves.
    records: Vec<(PathBuf, Record, Kept)>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Record {
    settings: Digest,
    /// For each path, size and second of mtime that the tool may have seen, the file's whole stamp.
    stamps: FxHashMap<u64, u64>,
    /// Such files outside the repo, which only a trace shows.
    outside: BTreeSet<BString>,
    /// For a cache that is trusted only across edits, what the last run read.
    reads: Option<Witness>,
}

impl Cache {
    pub fn lend_caches(
        &mut self,
        step: usize,
        graph: &Graph,
        world: &World,
        job: &mut Job,
    ) -> io::Result<Lent> {
        let (check, mut lent) = (graph.plan.check(step), Lent::default());
        for cache in check.command().iter().flat_map(|command| &command.private_caches) {
            let kept = cache.kept.as_ref().filter(|it| job.trace || it.only_edits_of.is_none());
            let dir = match kept.zip(self.store.tools_dir()) {
                Some((kept, all)) => {
                    let id =
                        Hasher::new("private").field(self.checkout.0).field(&check.name).finish();
                    let dir = all.join(format!("{id:.32}"));
                    let is_noticed = |Broken { in_repo, what, .. }: &Broken| {
                        let is_a_source = |path: &RelPath| {
                            ends_with_any(path.name(), kept.only_edits_of.unwrap_or_default())
                                && !world.snapshot.is_in_install(path)
                        };
                        *what == "changed" && in_repo.as_ref().is_some_and(is_a_source)
                    };
                    let mut is_all_noticed = |reads: &Witness| {
                        self.broken(reads, false, usize::MAX, step, graph, world)
                            .iter()
                            .all(is_noticed)
                    };
                    let now = Record::of(kept, step, graph, &world.snapshot);
                    let record = empty_if_stale(&dir, now, &mut is_all_noticed)?;
                    lent.records.push((dir.with_extension(RECORD), record, kept.clone()));
                    dir
                }
                None if matches!(cache.setting, CacheSetting::File(_)) => continue,
                None => {
                    let mut builder = tempfile::Builder::new();
                    let builder = builder.prefix(checkride_packs::PRIVATE_TEMP);
                    let dir = builder.tempdir_in(graph.settings.env.temp_dir())?;
                    lent.temporary.push_mut(dir).path().to_owned()
                }
            };
            match cache.setting {
                CacheSetting::Variable(name) => job.env.set(name, dir),
                CacheSetting::Flag(flag) => job.argv.extend([flag.into(), dir.into()]),
                CacheSetting::File(words) => {
                    job.argv.extend(words.iter().map(Into::into).chain([dir.join("cache").into()]))
                }
            }
        }
        Ok(lent)
    }

    /// For a tool that has come to a verdict on files that were at rest.
    pub fn trust_caches(
        &mut self,
        lent: &Lent,
        trace: Option<&Trace>,
        reads: Option<&Witness>,
        root: &Path,
    ) {
        for (file, record, Kept { dated, only_edits_of, .. }) in &lent.records {
            let mut record = record.clone();
            if only_edits_of.is_some() {
                let Some(reads) = reads else { continue };
                self.keep_sections(reads);
                record.reads = Some(reads.clone());
            }
            for Access { path, before, .. } in trace.iter().flat_map(|trace| &trace.paths) {
                let name = path.as_os_str().as_bytes();
                if let Some(stat) =
                    before.filter(|_| ends_with_any(name, dated) && !path.starts_with(root))
                {
                    record.outside.insert(name.into());
                    record.stamps.extend([outside_stamp(name, stat)]);
                }
            }
            // Without its record, a cache is only emptied.
            _ = disk::write(file, &postcard::to_stdvec(&record).expect("it always serialises"));
        }
    }
}

fn outside_stamp(path: &[u8], Stat { inode, size, mtime_ns, ctime_ns, .. }: Stat) -> (u64, u64) {
    let second = mtime_ns.div_euclid(1_000_000_000);
    (short(Digest::of_value((path, size, second))), short(Digest::of_value((inode, ctime_ns))))
}

fn short(digest: Digest) -> u64 {
    u64::from_le_bytes(*digest.0.first_chunk().expect("it is longer"))
}

impl Record {
    fn of(kept: &Kept, step: usize, graph: &Graph, snapshot: &Snapshot) -> Self {
        let dated = files_in_scope(step, graph, snapshot, &|it, _| ends_with_any(it, kept.dated));
        let stamps = dated.into_values().map(|file| {
            (short(Digest::of_value((&file.path, file.size, file.second))), short(file.stamp))
        });
        let mut settings = Hasher::new("settings");
        settings.field(kept.settings.0);
        // A closed check's trace leaves to its scope the files that it only stats.
        if let Some(endings) = kept.only_edits_of {
            let all = files_in_scope(step, graph, snapshot, &|_, _| true).into_values();
            for file in all.filter(|it| it.in_install || !ends_with_any(it.path.name(), endings)) {
                settings.field(file.path.as_bytes()).field(file.stamp.0);
            }
        }
        Self {
            settings: settings.finish(),
            stamps: stamps.collect(),
            outside: BTreeSet::new(),
            reads: None,
        }
    }
}

/// Empties the cache in `dir` if it could lie about `now`. Gives its record for after the run.
fn empty_if_stale(
    dir: &Path,
    now: Record,
    is_all_noticed: &mut dyn FnMut(&Witness) -> bool,
) -> io::Result<Record> {
    let file = dir.with_extension(RECORD);
    let before = fs::read(&file).ok().and_then(|it| postcard::from_bytes::<Record>(&it).ok());
    disk::remove_if_there(&file)?;
    let is_true = |before: &Record| {
        let stat =
            |it: &BString| Some(outside_stamp(it, Stat::of(OsStr::from_bytes(it).as_ref())?));
        let mut stamps = now
            .stamps
            .iter()
            .map(|(key, it)| (*key, *it))
            .chain(before.outside.iter().filter_map(stat));
        before.settings == now.settings
            && stamps.all(|(key, it)| before.stamps.get(&key).is_none_or(|was| *was == it))
            && before.reads.as_ref().is_none_or(&mut *is_all_noticed)
    };
    if let Some(mut record) = before.filter(is_true) {
        record.stamps.extend(now.stamps);
        return Ok(record);
    }
    if dir.exists() {
        fs::remove_dir_all(dir)?;
    }
    fs::create_dir_all(dir)?;
    remove_unused(dir.parent().expect("it is one of many"));
    Ok(now)
}

/// Another run may be doing the same, so a failure means nothing.
pub(super) fn remove_unused(all: &Path) {
    let is_recent = |path: &Path| {
        let age = path.metadata().and_then(|it| it.modified()).map(|it| it.elapsed());
        age.is_ok_and(|age| !age.is_ok_and(|age| age > UNUSED))
    };
    for dir in all.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        let record = dir.with_extension(RECORD);
        if dir != record && !is_recent(&dir) && !is_recent(&record) {
            _ = disk::remove_if_there(&record).and_then(|()| fs::remove_dir_all(dir));
        }
    }
}
