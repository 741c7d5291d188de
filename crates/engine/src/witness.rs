//! The facts that a result rests on, and the writes that bear on them.

use std::collections::{BTreeMap, BTreeSet};

use checkride_graph::Scope;
use checkride_model::{Digest, Files, RelPath};
use checkride_tree::{Change, ChangeKind, Snapshot};
use checkride_witness::{Broken, Disturbance, Taken, Written};

use crate::cache::{Probes, overturned_probe};
use crate::scheduler::{Effect, Place, StepId, Write};
use crate::write_log::{Content, Mark, WriteLog, is_shown};

#[derive(Clone, Default)]
pub(crate) struct Witness {
    /// Its scope is as the snapshot had it at this place in the log. `None` if no file matters.
    pub files: Option<Mark>,
    /// What it was seen to read.
    pub observed: Option<Box<Observed>>,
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

#[derive(Clone)]
pub(crate) struct Observed {
    pub facts: checkride_witness::Witness,
    /// Whether the scope that they were taken in is the step's, as of `Witness::files`.
    pub is_scope_same: bool,
    /// Whether a write to its scope breaks it, whatever the facts say.
    pub counts_scope: bool,
}

impl Witness {
    pub fn of_files(mark: Mark) -> Self {
        Self { files: Some(mark), ..Self::default() }
    }

    /// Goes by a trace, which tells the step's own writes since `start` from others'. Says why its
    /// result cannot be stored, if the trace shows a cause.
    pub fn observe(
        &mut self,
        Taken { witness: facts, disturbances, .. }: Taken,
        written: &Written,
        has_scope: bool,
        start: Mark,
        log: &WriteLog,
    ) -> Option<String> {
        let counts_scope = has_scope || facts.rests_on_scope;
        self.observed = Some(Box::new(Observed { facts, is_scope_same: true, counts_scope }));
        // A file that came and went is among the disturbances, if the step saw it.
        self.during.retain(|mark| {
            let Change { path, kind, .. } = log.at(*mark).0;
            counts_scope && *kind != ChangeKind::Scratch && !written.holds(path)
        });
        for disturbance in disturbances.iter().filter(|it| it.unsettles) {
            let marks = disturbance.in_repo.iter().flat_map(|path| log.marks_at(path, start));
            let marks = Vec::from_iter(marks);
            self.have_moved |= disturbance.in_repo.is_none();
            self.during.extend(marks);
        }
        let Disturbance { name, is_own, unsettles, in_repo } = disturbances.first()?;
        let remedy = match in_repo {
            Some(_) => "name that in its outputs",
            None => "have it use a temporary directory, or give its entry \"trace\": false",
        };
        Some(match is_own & !unsettles {
            true => format!(
                "it read {name} and then changed it. If it only keeps its own work there, {remedy}"
            ),
            false => format!("{name} was written during the run"),
        })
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

    /// The writes since its result that left, or may have left, something else in `scope`, and
    /// those behind its `broken` facts.
    pub fn writes_after(
        &self,
        scope: &Scope,
        broken: &[Broken],
        log: &mut WriteLog,
        snapshot: &Snapshot,
    ) -> Vec<Write> {
        let mark = self.files.unwrap_or(log.mark());
        let mut marks = match self.observed.as_ref().is_none_or(|it| it.counts_scope) {
            true => log.reaching(scope.parts(), mark),
            false => log.reaching(&scope.outputs, mark),
        };
        // Its facts hold again, but may not have at its turn.
        marks.extend(self.observed.iter().flat_map(|_| log.undone_since(mark, snapshot)));
        let mut unlogged = Vec::new();
        for broken in broken.iter().filter(|it| it.unsettles) {
            let behind = Vec::from_iter(broken.in_repo.iter().flat_map(|it| log.marks_at(it, 0)));
            marks.extend(behind.iter().filter(|it| **it >= mark));
            if !behind.iter().any(|it| *it >= mark || self.during.contains(it)) {
                let place = broken
                    .in_repo
                    .clone()
                    .map_or(Place::Unscanned(broken.name.clone()), Place::File);
                unlogged.push(Write { places: vec![place], ..outside() });
            }
        }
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
        by_place(marks, log).filter_map(write).chain(probed).chain(unlogged).collect()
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
