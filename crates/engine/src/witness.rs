//! The facts that a result rests on, and the writes that bear on them.

use std::collections::{BTreeMap, BTreeSet};

use checkride_graph::Scope;
use checkride_model::{Digest, Files, RelPath};
use checkride_tree::{Change, ChangeKind, Snapshot};

use crate::cache::{Probes, overturned_probe};
use crate::scheduler::{Effect, Place, StepId, Write};
use crate::write_log::{Content, Mark, WriteLog, is_shown};

#[derive(Clone, Default)]
pub(crate) struct Witness {
    /// Its scope is as the snapshot had it at this place in the log. `None` if no file matters.
    pub files: Option<Mark>,
    /// The writes to its inputs while it ran.
    pub during: BTreeSet<Mark>,
    /// Its tools, its configs outside the repo and git's state, if it has a key.
    pub non_file_inputs: Option<Digest>,
    /// Whether those changed while it ran.
    pub have_moved: bool,
    pub probes: Probes,
    /// The step that it needs, and that had not passed.
    pub unmet_need: Option<StepId>,
}

impl Witness {
    pub fn of_files(mark: Mark) -> Self {
        Self { files: Some(mark), ..Self::default() }
    }

    /// The writes while it ran, one for each place.
    pub fn writes_during(&self, log: &WriteLog, snapshot: &Snapshot) -> Vec<Write> {
        let is_accounted_for =
            |cause: Mark| self.during.contains(&cause) || log.at(cause).1.maker.is_some();
        let marks = self.during.iter().copied();
        let marks = marks.filter(|mark| !log.at(*mark).1.cause.is_some_and(is_accounted_for));
        let write =
            |marks: Vec<Mark>| Write { is_during: true, ..describe(&marks, true, log, snapshot) };
        let outside = self.have_moved.then(|| Write { is_during: true, ..outside() });
        by_place(marks, log).map(write).chain(outside).collect()
    }

    /// The writes since its result that left, or may have left, something else in `scope`.
    pub fn writes_after(
        &self,
        scope: &Scope,
        log: &mut WriteLog,
        snapshot: &Snapshot,
    ) -> Vec<Write> {
        let marks = self.files.map(|mark| log.reaching(scope.parts(), mark)).unwrap_or_default();
        let marks = marks.into_iter().filter(|it| log.at(*it).0.kind != ChangeKind::Scratch);
        let write = |marks: Vec<Mark>| {
            let (Change { path, .. }, first) = log.at(marks[0]);
            let is_undone = first.before.is_same(Content::of(snapshot, path));
            let never_differed =
                is_undone && marks.iter().all(|it| log.at(*it).1.before.is_same(first.before));
            (!never_differed).then(|| Write { is_undone, ..describe(&marks, false, log, snapshot) })
        };
        let probed = overturned_probe(&self.probes, snapshot).map(|(path, _)| {
            let inside = RelPath::within(snapshot.root(), &snapshot.root().join(path));
            Write { places: vec![inside.map_or(Place::Outside, Place::File)], ..outside() }
        });
        by_place(marks, log).filter_map(write).chain(probed).collect()
    }

    /// Whether a step that holds it may keep its result when its turn comes again.
    pub fn holds_in_turn(&self, scope: &Scope, log: &mut WriteLog, snapshot: &Snapshot) -> bool {
        self.writes_after(scope, log, snapshot).iter().all(|write| write.is_undone)
    }
}

/// A change to what lies outside the repo's files.
pub(crate) fn outside() -> Write {
    Write { places: vec![Place::Outside], effect: Effect::Edit, is_during: false, is_undone: false }
}

/// Groups the writes to each path, leaving out our own touches.
fn by_place(marks: impl Iterator<Item = Mark>, log: &WriteLog) -> impl Iterator<Item = Vec<Mark>> {
    let mut groups = BTreeMap::<_, Vec<Mark>>::new();
    for mark in marks.filter(|mark| !log.at(*mark).1.is_touch) {
        let Change { path, kind, .. } = log.at(mark).0;
        groups.entry((*kind == ChangeKind::Scratch, path)).or_default().push(mark);
    }
    groups.into_values()
}

/// `marks` are the writes to one path.
fn describe(marks: &[Mark], is_during: bool, log: &WriteLog, snapshot: &Snapshot) -> Write {
    let (change, first) = log.at(marks[0]);
    let Change { path, kind, .. } = change;
    // Names that a check makes up are known by a directory that outlasts them.
    let lasts = |dir: &RelPath| log.start.is_dir(dir) && snapshot.is_dir(dir);
    let dir = path.ancestors().find(lasts).unwrap_or_default();
    let is_shown = is_shown(change, snapshot);
    let mut places = vec![Place::File(path.clone())];
    if *kind == ChangeKind::Scratch {
        places = vec![Place::Scratch(dir)];
    } else if *kind != ChangeKind::Edited && !is_shown {
        let extension = path.as_path().extension().unwrap_or_default().as_encoded_bytes();
        places.extend([Place::Extension(dir.clone(), extension.to_vec()), Place::Names(dir)]);
    }
    let now = Content::of(snapshot, path);
    let is_gone = *kind == ChangeKind::Reshaped
        && now.is_same(Content::Absent)
        && Content::of(&log.start, path).is_same(Content::Absent);
    // The step saw the file whole, or made or removed it. One that also came meanwhile is scratch.
    let is_in_order =
        if is_during { marks.len() == 1 } else { !first.before.is_same(Content::Absent) };
    let is_put_back = |mark: Mark| log.put_back.contains(&log.at(mark).0.path);
    let effect = if marks.iter().all(|it| is_put_back(log.at(*it).1.cause.unwrap_or(*it))) {
        Effect::Output
    } else if is_gone && is_in_order || marks.iter().all(|it| log.replaces_an_output(*it)) {
        Effect::Cleanup
    } else if !is_shown && marks.iter().all(|mark| log.at(*mark).1.maker.is_some()) {
        Effect::Output
    } else if !is_shown || first.before.is_same(now) {
        Effect::Unseen
    } else {
        Effect::Edit
    };
    Write { places, effect, is_during, is_undone: false }
}
