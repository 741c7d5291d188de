//! What a check writes in the repo: recorded with its result, and verified or restored on a hit.

use std::collections::{BTreeMap, HashSet};
use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use checkride_graph::Graph;
use checkride_model::{Digest, Files, Hasher, RelPath};
use checkride_tree::{Change, ChangeKind, Region, Snapshot};
use checkride_witness::Written;
use serde::{Deserialize, Serialize};

use super::Cache;
use super::history::History;
use crate::disk;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Outputs {
    pub(super) files: Vec<OutputFile>,
    /// The digest of the declared regions, which also takes in links and empty directories.
    shape: Option<Digest>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct OutputFile {
    pub path: RelPath,
    pub state: State,
    /// Whether a rerun would bring it back: this run made it, or rewrote it and git ignores it. A
    /// leftover or a fixer's input must be there as it was.
    pub written: bool,
    /// Whether it was found by watching the check, and not declared.
    pub learned: bool,
    pub blob: Option<Digest>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct State {
    pub digest: Digest,
    pub mode: u32,
}

impl Outputs {
    pub(super) fn written(&self) -> impl Iterator<Item = &OutputFile> {
        self.files.iter().filter(|file| file.written)
    }

    /// The files to put back so that the outputs are as they were. `Err` says why that cannot be done.
    pub(super) fn to_restore(
        &self,
        step: usize,
        graph: &Graph,
        snapshot: &Snapshot,
        history: &History,
    ) -> Result<Vec<OutputFile>, String> {
        let last = history.of(&graph.plan.check(step).name);
        let (learned, left) = last.map_or((&[][..], &[][..]), |last| (&last.written, &last.left));
        // Anything else may be someone's work.
        let is_disposable = |path: &RelPath, digest| {
            snapshot.is_ignored(path) && left.binary_search(&(path.clone(), digest)).is_ok()
        };
        let mut present = present(step, graph, snapshot, learned.iter().map(|(path, _)| path))?;
        let mut to_restore = Vec::new();
        for file in &self.files {
            match present.remove(&file.path) {
                Some((state, _)) if state == file.state => {}
                Some((state, _)) if !is_disposable(&file.path, state.digest) => {
                    return Err(differs(&file.path));
                }
                // It is there, and not known as this check's, so the key has counted it as an input.
                None if snapshot.is_file(&file.path) => return Err(differs(&file.path)),
                _ if file.blob.is_none() || snapshot.checkout().tracks_any_of(&file.path) => {
                    return Err(differs(&file.path));
                }
                _ => to_restore.push(file.clone()),
            }
        }
        match present.into_keys().next() {
            Some(extra) => {
                Err(format!("{extra} is among its outputs, and its last run did not leave it"))
            }
            None if to_restore.is_empty() && !self.have_shape(step, graph, snapshot) => {
                Err("its outputs are not as it left them".to_owned())
            }
            None => Ok(to_restore),
        }
    }

    pub(super) fn have_shape(&self, step: usize, graph: &Graph, snapshot: &Snapshot) -> bool {
        shape(step, graph, snapshot) == Ok(self.shape)
    }
}

impl Cache {
    /// Gives each step what its last run showed: that it cannot be traced, and the ignored files that
    /// it writes, which leave its scope. One that someone has edited since is theirs: it is an
    /// input, and is never overwritten.
    pub fn recall(&mut self, graph: &mut Graph, snapshot: &Snapshot) {
        let plan = graph.plan.clone();
        for step in 0..plan.steps.len() {
            let name = &plan.check(step).name;
            let Some(last) = self.history.of(name) else { continue };
            if last.obstacle.is_some() {
                graph.set_untraced(step);
            }
            if !learns_outputs(step, graph) {
                continue;
            }
            let is_ours = |(path, digest): &&(RelPath, Digest)| {
                snapshot.is_ignored(path)
                    && snapshot
                        .file_digest(path)
                        .is_ok_and(|now| now.is_none_or(|now| now == *digest))
            };
            let (ours, edited): (Vec<_>, Vec<_>) =
                last.written.iter().cloned().partition(|file| is_ours(&file));
            for (path, _) in edited {
                self.history.edit(name).written_once.insert(path);
            }
            self.set_written(step, ours, graph);
        }
    }

    /// The outputs of a step that has just run, given all that was written since `started`.
    pub fn outputs_of(
        &mut self,
        step: usize,
        started: &Snapshot,
        writes: &[Change],
        traced: Option<&Written>,
        graph: &mut Graph,
        snapshot: &Snapshot,
    ) -> Result<Outputs, String> {
        let plan = graph.plan.clone();
        let check = plan.check(step);
        let is_file =
            |change: &&Change| matches!(change.kind, ChangeKind::Edited | ChangeKind::Reshaped);
        let is_output = |change: &&Change| {
            let may_be_built = || check.inputs.writes_ignored && change.path.is_in(&check.root);
            traced.map_or_else(may_be_built, |written| written.holds(&change.path))
                && change.hidden_from.is_none()
                && snapshot.is_ignored(&change.path)
                && !snapshot.is_in_install(&change.path)
        };
        let last = self.history.edit(&check.name);
        // A build may leave an output alone that is up to date.
        let kept = last.written.iter().filter(|_| check.inputs.writes_ignored);
        let mut learned: HashSet<_> = kept.map(|(path, _)| path.clone()).collect();
        // Without a trace, a file that was there already may be an input that someone edited during
        // the run. It is an output once two runs in a row have written it.
        let once = std::mem::take(&mut last.written_once);
        for Change { path, .. } in writes.iter().filter(is_file).filter(is_output) {
            if traced.is_some() || !started.is_file(path) || once.contains(path) {
                learned.insert(path.clone());
            } else if !learned.contains(path) {
                last.written_once.insert(path.clone());
            }
        }
        let written: HashSet<_> = writes.iter().map(|change| &change.path).collect();
        let file = |(path, (state, learned)): (RelPath, (State, bool))| {
            let written = written.contains(&path)
                && !snapshot.is_linked(&path)
                && (snapshot.is_ignored(&path) || !started.is_file(&path));
            OutputFile { path, state, written, learned, blob: None }
        };
        let files = present(step, graph, snapshot, learned.iter())?.into_iter().map(file).collect();
        let outputs = Outputs { files, shape: shape(step, graph, snapshot)? };
        self.adopt_outputs(step, &outputs, graph);
        // Those that it removed must not count as writes to its inputs either.
        if learns_outputs(step, graph) {
            graph.set_written(step, learned.into_iter());
        }
        Ok(outputs)
    }

    pub(super) fn keep_outputs(&mut self, mut outputs: Outputs, root: &Path) -> Option<Outputs> {
        for file in outputs.files.iter_mut().filter(|file| file.written) {
            file.blob = Some(self.store.put_blob(&file.path.under(root))?);
        }
        Some(outputs)
    }

    pub(super) fn adopt_outputs(&mut self, step: usize, outputs: &Outputs, graph: &mut Graph) {
        let name = &graph.plan.check(step).name;
        let left: Vec<_> =
            outputs.files.iter().map(|it| (it.path.clone(), it.state.digest)).collect();
        if self.history.of(name).map_or(&[][..], |last| &last.left) != left {
            self.history.edit(name).left = left;
        }
        if learns_outputs(step, graph) {
            let learned = outputs.files.iter().filter(|file| file.learned);
            self.set_written(
                step,
                learned.map(|it| (it.path.clone(), it.state.digest)).collect(),
                graph,
            );
        }
    }

    pub(super) fn restore(&mut self, files: &[OutputFile], root: &Path) -> Result<(), String> {
        for file in files {
            let failed = |cause: &dyn std::fmt::Display| {
                format!("its output {} cannot be restored ({cause})", file.path)
            };
            // A link on the way could lead the write to a tracked file, or out of the repo.
            if file.path.ancestors().any(|above| !above.is_root() && above.under(root).is_symlink())
            {
                return Err(failed(&"a symlink is in its way"));
            }
            let bytes = file.blob.and_then(|blob| self.store.blob(blob));
            let mut bytes = bytes.ok_or_else(|| failed(&"its copy is damaged or gone"))?;
            disk::replace(&file.path.under(root), |copy| {
                copy.set_permissions(Permissions::from_mode(file.state.mode))?;
                io::copy(&mut bytes, copy).map(drop)
            })
            .map_err(|error| failed(&error))?;
        }
        Ok(())
    }

    fn set_written(&mut self, step: usize, files: Vec<(RelPath, Digest)>, graph: &mut Graph) {
        graph.set_written(step, files.iter().map(|(path, _)| path.clone()));
        let name = &graph.plan.check(step).name;
        if self.history.of(name).map_or(&[][..], |last| &last.written) != files {
            self.history.edit(name).written = files;
        }
    }
}

/// Whether the ignored files that `step` is seen to write are its outputs.
pub(crate) fn learns_outputs(step: usize, graph: &Graph) -> bool {
    graph.plan.check(step).inputs.writes_ignored || graph.basis(step).is_traced()
}

/// The output files that exist, and whether each is only known by having been seen written.
fn present<'a>(
    step: usize,
    graph: &Graph,
    snapshot: &Snapshot,
    learned: impl Iterator<Item = &'a RelPath>,
) -> Result<BTreeMap<RelPath, (State, bool)>, String> {
    let learned: Vec<_> = learned.cloned().map(Region::all).collect();
    let declared = graph.scope(step).outputs.iter().map(|part| (&part.region, false));
    let mut present = BTreeMap::new();
    for (region, is_learned) in learned.iter().map(|region| (region, true)).chain(declared) {
        for file in snapshot.files(region, &|_, _| true) {
            if let Some(digest) =
                snapshot.file_digest(&file.path).map_err(|cause| cause.to_string())?
            {
                present.insert(file.path, (State { digest, mode: file.permissions }, is_learned));
            }
        }
    }
    Ok(present)
}

fn shape(step: usize, graph: &Graph, snapshot: &Snapshot) -> Result<Option<Digest>, String> {
    let declared = &graph.scope(step).outputs;
    let mut hasher = Hasher::new("outputs");
    for part in declared {
        hasher.field(snapshot.digest(&part.region).map_err(|cause| cause.to_string())?.0);
    }
    Ok((!declared.is_empty()).then(|| hasher.finish()))
}

fn differs(path: &RelPath) -> String {
    format!("its output {path} is not as it left it")
}
