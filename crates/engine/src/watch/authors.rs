//! Who wrote a file while the checks ran. No event says, so it is told from declarations and habit.
//!
//! To take an edit for a check's own write is a false green. The other mistake costs a rerun.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use checkride_graph::Graph;
use checkride_model::{Check, Files, RelPath};
use checkride_tree::{Change, ChangeKind, Snapshot};

/// A git-ignored place that is written in this many passes in a row is a check's own.
const OWN: usize = 2;
/// Any other place is then given up on, and later if someone is likely to work there.
const RESTLESS: usize = 3;
const RESTLESS_IF_WORKED_IN: usize = 12;
/// A file's time can lag the clock by a tick.
const TICK: Duration = Duration::from_millis(10);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Place {
    File(RelPath),
    /// The files that come and go in a directory, whatever their names: ignored ones, or the rest.
    NamesIn(RelPath, bool),
    /// The ignored ones among them that have one extension.
    KindIn(RelPath, Option<OsString>),
}

/// When a pass began, and when each check that it reached ended, by name.
pub(super) struct Times {
    pub began: SystemTime,
    pub ended: HashMap<String, SystemTime>,
}

pub(super) struct Authors {
    /// What `watch` itself writes: its reports, and a file that its output is sent to.
    ours: Vec<RelPath>,
    /// The places that changed while no check ran.
    worked_in: HashSet<Place>,
    /// In how many passes in a row each place was written.
    streaks: HashMap<Place, usize>,
    owned_by_checks: HashSet<Place>,
    /// The files that checks are known to write again as they were.
    rewritten: HashSet<RelPath>,
}

/// The writes of one pass that are not known to be a check's own.
#[derive(Default)]
pub(super) struct Blame {
    /// They call for another pass.
    pub edits: Vec<RelPath>,
    /// Another pass would only write them again.
    pub restless: Vec<RelPath>,
    /// From now on, writes like these are taken for the checks' own.
    pub adopted: Vec<RelPath>,
}

impl Authors {
    pub fn new(root: &std::path::Path, ours: impl Iterator<Item = PathBuf>) -> Self {
        let ours = ours.filter_map(|file| RelPath::within(root, &file)).collect();
        let (worked_in, streaks, owned_by_checks, rewritten) = Default::default();
        Self { ours, worked_in, streaks, owned_by_checks, rewritten }
    }

    /// What was written between two snapshots that could matter to a check.
    pub fn changes(&self, before: &Snapshot, after: &Snapshot, graph: &Graph) -> Vec<Change> {
        let is_named = |change: &Change| {
            let mut regions = (0..graph.plan.steps.len()).flat_map(|it| graph.scope(it).regions());
            regions.any(|region| region.is_named() && region.is_reached_by(change))
        };
        let mut changes = after.written_since(before);
        changes.retain(|change| {
            change.kind != ChangeKind::Scratch
                && !self.ours.contains(&change.path)
                && (change.hidden_from.is_none() || is_named(change))
        });
        changes
    }

    pub fn note_edit(&mut self, path: &RelPath, snapshot: &Snapshot) {
        let dir = path.parent().map(|dir| Place::NamesIn(dir, snapshot.is_ignored(path)));
        let kind = path.parent().map(|dir| Place::KindIn(dir, extension(path)));
        for place in dir.into_iter().chain(kind).chain([Place::File(path.clone())]) {
            self.streaks.remove(&place);
            self.owned_by_checks.remove(&place);
            self.worked_in.insert(place);
        }
    }

    /// Reads the files that the last pass wrote, so that a write of the same bytes can be told.
    pub fn before_pass(&self, snapshot: &Snapshot) {
        for place in self.streaks.keys() {
            if let Place::File(file) = place {
                let _ = snapshot.file_digest(file);
            }
        }
    }

    /// Whether a change is so surely an edit that a check should be stopped for it.
    pub fn is_sure_edit(
        &self,
        change: &Change,
        [before, after]: [&Snapshot; 2],
        graph: &Graph,
    ) -> bool {
        let place = Place::File(change.path.clone());
        before.is_file(&change.path)
            && !after.is_ignored(&change.path)
            && self.streaks.get(&place).unwrap_or(&0) + 1 < self.patience(&place, after)
            && makers(change, after, graph).next().is_none()
            && !has_same_bytes(change, before, after)
    }

    /// `stopped_for` are the edits that cut the pass short, which may have been put back since.
    pub fn after_pass(
        &mut self,
        changes: &[Change],
        stopped_for: &[RelPath],
        [before, after]: [&Snapshot; 2],
        graph: &Graph,
        times: &Times,
    ) -> Blame {
        let mut blame = Blame { edits: stopped_for.to_vec(), ..Blame::default() };
        let mut streaks = HashMap::new();
        let mut extend = |old: &HashMap<Place, usize>, place: Place| {
            let streak = old.get(&place).unwrap_or(&0) + 1;
            streaks.insert(place, streak);
            streak
        };
        for path in stopped_for {
            extend(&self.streaks, Place::File(path.clone()));
        }
        let is_output = |change: &Change| {
            let mut ends = makers(change, after, graph).filter_map(|it| times.ended.get(&it.name));
            let changed = || change.path.ancestors().find_map(|it| changed_at(&it, after));
            ends.any(|end| changed().is_none_or(|time| time <= *end))
        };
        for change in changes.iter().filter(|change| !is_output(change)) {
            let path = &change.path;
            if was_changed_before(path, after, times.began - TICK) {
                self.note_edit(path, after);
                blame.edits.push(path.clone());
                continue;
            }
            let file = Place::File(path.clone());
            let of_file = extend(&self.streaks, file.clone());
            let may_be_own = after.is_ignored(path)
                && !after.is_in_install(path)
                && !self.worked_in.contains(&file);
            let (place, streak) = match change.kind {
                // The first time, it may be an edit that a check saw before it was put back.
                ChangeKind::Edited if has_same_bytes(change, before, after) => {
                    if of_file >= OWN {
                        self.rewritten.insert(path.clone());
                    }
                    blame.edits.extend((!self.rewritten.contains(path)).then(|| path.clone()));
                    continue;
                }
                ChangeKind::Edited => (file.clone(), of_file),
                _ => {
                    let lasts = |dir: &RelPath| before.is_dir(dir) && after.is_dir(dir);
                    let dir = path.ancestors().skip(1).find(lasts).unwrap_or_default();
                    let kind = Place::KindIn(dir.clone(), extension(path));
                    let of_kind = if may_be_own { extend(&self.streaks, kind.clone()) } else { 0 };
                    if self.is_own(&kind, of_kind) {
                        (kind, of_kind)
                    } else {
                        let dir = Place::NamesIn(dir, after.is_ignored(path));
                        (dir.clone(), extend(&self.streaks, dir))
                    }
                }
            };
            if may_be_own && self.is_own(&place, streak) {
                blame.adopted.extend(self.owned_by_checks.insert(place).then(|| path.clone()));
            } else if streak >= self.patience(&place, after) {
                blame.restless.push(path.clone());
            } else {
                blame.edits.push(path.clone());
            }
        }
        self.streaks = streaks;
        blame.edits.sort();
        blame.edits.dedup();
        blame
    }

    /// A whole directory is the last resort, for names that share no extension.
    fn is_own(&self, place: &Place, streak: usize) -> bool {
        let needed = if matches!(place, Place::NamesIn(..)) { RESTLESS } else { OWN };
        streak >= needed || self.owned_by_checks.contains(place)
    }

    fn patience(&self, place: &Place, snapshot: &Snapshot) -> usize {
        let is_tracked = matches!(place, Place::File(it) if snapshot.checkout().tracks_any_of(it));
        if is_tracked || self.worked_in.contains(place) { RESTLESS_IF_WORKED_IN } else { RESTLESS }
    }
}

fn extension(path: &RelPath) -> Option<OsString> {
    path.as_path().extension().map(ToOwned::to_owned)
}

/// The checks that have it among their outputs.
fn makers<'a>(
    change: &'a Change,
    snapshot: &'a Snapshot,
    graph: &'a Graph,
) -> impl Iterator<Item = &'a Check> {
    let makes = move |&step: &usize| {
        let check = graph.plan.check(step);
        let path = &change.path;
        graph.scope(step).outputs.iter().any(|part| part.region.is_reached_by(change))
            // What a build is seen to write is taken out of the scope that it was planned with.
            || check.inputs.writes_ignored
                && graph.plan.steps[step].scope.is_reached_by(change)
                && !graph.scope(step).is_reached_by(change)
                && snapshot.is_ignored(path)
    };
    (0..graph.plan.steps.len()).filter(makes).map(|step| graph.plan.check(step))
}

/// Only a digest that was taken before the write can tell.
pub(super) fn has_same_bytes(change: &Change, before: &Snapshot, after: &Snapshot) -> bool {
    let mode = |snapshot: &Snapshot| snapshot.is_executable(&change.path);
    let digest = |snapshot: &Snapshot| snapshot.file_digest(&change.path).ok().flatten();
    digest(before).is_some_and(|old| Some(old) == digest(after)) && mode(before) == mode(after)
}

/// So it is an edit whose event was lost.
fn was_changed_before(path: &RelPath, snapshot: &Snapshot, time: SystemTime) -> bool {
    // A file system that keeps whole seconds cannot tell.
    let is_exact =
        |at: SystemTime| at.duration_since(UNIX_EPOCH).is_ok_and(|it| it.subsec_nanos() > 0);
    // A directory that is moved into place brings old files with it, so all above must be old.
    path.ancestors().filter_map(|it| changed_at(&it, snapshot)).all(|at| is_exact(at) && at < time)
}

fn changed_at(path: &RelPath, snapshot: &Snapshot) -> Option<SystemTime> {
    let metadata = path.under(snapshot.root()).symlink_metadata().ok()?;
    Some(
        UNIX_EPOCH + Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec() as u32),
    )
}
