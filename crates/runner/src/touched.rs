//! Completes the pending records from the check's trace.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use checkride_trace::{Access, Kind, Party, Stat, Trace, Uses};
use rustc_hash::FxHashMap;

use crate::Settings;
use crate::record::{PENDING, Record, Touched, stamp};

const OPENED: Uses = Uses::READ.union(Uses::EXECUTED).union(Uses::LISTED);

/// Who used one path, and how.
#[derive(Default)]
struct Users<'a> {
    access: Option<&'a Access>,
    /// `None` for a use of what the check had made, of which the trace has no details.
    uses: BTreeMap<Party, Option<Uses>>,
    writers: BTreeSet<Party>,
}

/// For a tool that has exited, with its runner in `dir`. It keeps the records of the programs that
/// were `replayed`, and of those that passed and stand alone. `is_foreign` tells a socket's address
/// from those of the system's own services.
pub fn keep_passes(
    dir: &Path,
    replayed: &BTreeSet<String>,
    trace: &Trace,
    is_foreign: fn(&str) -> bool,
) {
    let Ok(Settings { records, .. }) = Settings::read(dir) else { return };
    let (paths, talkers) = (users_by_path(trace), trace.talkers(is_foreign));
    let mut by_party = BTreeMap::<_, Vec<_>>::new();
    for (path, users) in &paths {
        users.uses.keys().for_each(|party| by_party.entry(*party).or_default().push((path, users)));
    }
    let (mut in_use, mut has_passes) = (replayed.clone(), !replayed.is_empty());
    let files = |dir: &Path| dir.read_dir().into_iter().flatten().flatten().map(|it| it.path());
    for file in files(dir).filter(|it| it.extension().is_some_and(|it| it == PENDING)) {
        let id = file.file_stem().and_then(|it| it.to_str()?.parse().ok());
        let Some((party, mut record)) = id.map(Party::Worker).zip(Record::read(&file)) else {
            continue;
        };
        has_passes = true;
        // A trace that has missed its mark would show no path at all.
        let is_alone = by_party.contains_key(&party) && !talkers.contains(&party);
        let its = by_party.get(&party).into_iter().flatten();
        let touched = its.map(|(path, users)| touched(path, users, party, record.started_ns));
        // The trace does not say who found a port closed.
        if let Some(paths) = { touched }.collect::<Option<_>>()
            && is_alone
            && trace.refused.is_empty()
        {
            record.paths = paths;
            in_use.extend(record.write(&records.join(&record.name)).is_ok().then_some(record.name));
        }
    }
    // A build that failed says nothing of which programs there are.
    for file in files(&records).filter(|_| has_passes) {
        if file.file_name().and_then(|it| it.to_str()).is_none_or(|it| !in_use.contains(it)) {
            _ = fs::remove_file(file);
        }
    }
}

/// `None` if a replay of `party` could differ from a run, because of this path.
fn touched(path: &Path, users: &Users, party: Party, started_ns: i128) -> Option<Touched> {
    let (now, before) = (Stat::of(path), users.access.and_then(|it| it.before));
    let is_dir = |stat: Option<Stat>| stat.is_some_and(|it| it.kind() == Kind::Dir);
    let uses = users.uses[&party];
    let is_opened = uses.is_none_or(|it| it.intersects(OPENED));
    let is_written_by_a_test = users.writers.iter().any(|it| *it != Party::SetUp);
    let is_sure = match now {
        // Its own scratch file, which no other party meets.
        _ if is_written_by_a_test => users.uses.len() == 1 && before.is_none() && now.is_none(),
        _ if is_dir(before) && is_dir(now) && !is_opened => true,
        None => before.is_none() && users.writers.is_empty(),
        // It may have looked anywhere below a directory that the build made.
        Some(_) if is_dir(now) && uses.is_none() => false,
        Some(now) if is_opened && now.kind() == Kind::Other => false,
        Some(now) => {
            now.ctime_ns <= started_ns && (before == Some(now) || !users.writers.is_empty())
        }
    };
    is_sure.then(|| Touched { path: path.into(), is_opened, stamp: stamp(now, is_opened) })
}

fn users_by_path(trace: &Trace) -> FxHashMap<&Path, Users<'_>> {
    let mut paths = FxHashMap::<_, Users>::default();
    for access in &trace.paths {
        let users = paths.entry(&*access.path).or_default();
        users.access = Some(access);
        for (program, uses) in &access.uses {
            let party = trace.parties[*program];
            *users.uses.entry(party).or_default().get_or_insert_default() |= *uses;
            users.writers.extend(uses.contains(Uses::WRITTEN).then_some(party));
        }
    }
    for (party, path) in &trace.reuses {
        paths.entry(path).or_default().uses.insert(*party, None);
    }
    paths
}
