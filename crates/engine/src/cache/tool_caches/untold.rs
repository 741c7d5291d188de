//! What a compiler's macros and build scripts read. Their build tool knows only what they tell it.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use checkride_exec::{Trace, Uses};
use checkride_model::{Digest, Files, RelPath};
use checkride_packs::{Builder, builders};
use checkride_tree::{Found, Snapshot};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// Stands for a path that changed while it was being read, and so matches no later state.
const UNSURE: Digest = Digest([0; 32]);

/// For one checkout, since its checks share their builds.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::cache) struct Untold {
    /// By the tool's record of a script's build, what that script last read.
    of_scripts: BTreeMap<BString, Vec<(RelPath, Digest)>>,
    /// Each with how often it has changed since.
    of_macros: BTreeMap<RelPath, (Digest, u32)>,
    /// Each source as it was last compiled under a trace.
    compiled: FxHashMap<RelPath, Digest>,
}

impl Untold {
    /// `is_at_rest` says whether the files are still as the trace found them.
    pub fn learn(&mut self, trace: &Trace, snapshot: &Snapshot, is_at_rest: bool) {
        let builders = builders(&trace.programs, &trace.starts);
        let state = |path: &RelPath| if is_at_rest { state(path, snapshot) } else { UNSURE };
        for builder in builders.iter().flatten() {
            if let Builder::Script(record) = builder {
                self.of_scripts.insert(record.as_os_str().as_bytes().into(), Vec::new());
            }
        }
        for access in &trace.paths {
            let Some(path) = RelPath::within(snapshot.root(), &access.path) else { continue };
            let found = snapshot.found(&path);
            let uses = access.all_uses();
            let is_passed_through = found == Some(Found::Dir) && !uses.contains(Uses::LISTED);
            if found.is_none() || is_passed_through || uses.contains(Uses::WRITTEN) {
                continue;
            }
            for builder in access.uses.iter().flat_map(|(program, _)| &builders[*program]) {
                match builder {
                    Builder::Script(record) => {
                        let reads =
                            self.of_scripts.get_mut(record.as_os_str().as_bytes().as_bstr());
                        reads.expect("it was just added").push((path.clone(), state(&path)));
                    }
                    Builder::Compiler { is_source, .. } if is_source(path.name()) => {
                        self.note_compiled(&path, snapshot, is_at_rest);
                    }
                    Builder::Compiler { is_noticed, .. } if is_noticed(path.name()) => {}
                    Builder::Compiler { .. } | Builder::UnknownScript => {
                        // An earlier state may still be in another build, so it stays.
                        self.of_macros.entry(path.clone()).or_insert_with(|| (state(&path), 0));
                    }
                }
            }
        }
        self.of_scripts.retain(|record, reads| !reads.is_empty() && path_of(record).exists());
    }

    pub fn note_compiled(&mut self, source: &RelPath, snapshot: &Snapshot, is_at_rest: bool) {
        match is_at_rest && snapshot.is_file(source) {
            true => self.compiled.insert(source.clone(), state(source, snapshot)),
            false => self.compiled.remove(source),
        };
    }

    /// Whether all that its macros read is known. A build that we did not see may have compiled it.
    pub fn was_compiled(&self, source: &RelPath, snapshot: &Snapshot) -> bool {
        self.compiled.get(source) == Some(&state(source, snapshot))
    }

    /// The records of the scripts that read something else than is there now.
    pub fn stale_scripts(&self, snapshot: &Snapshot) -> impl Iterator<Item = PathBuf> {
        let has_changed = |(path, before): &(RelPath, Digest)| state(path, snapshot) != *before;
        let stale = self.of_scripts.iter().filter(move |(_, reads)| reads.iter().any(has_changed));
        stale.map(|(record, _)| path_of(record).to_owned())
    }

    /// The files that a macro read and that have changed since, each with how often.
    pub fn changes(&mut self, snapshot: &Snapshot) -> impl Iterator<Item = (&RelPath, u32)> {
        self.of_macros.iter_mut().filter_map(move |(path, (before, changes))| {
            let now = state(path, snapshot);
            *changes += u32::from(std::mem::replace(before, now) != now);
            (*changes > 0).then_some((path, *changes))
        })
    }
}

fn state(path: &RelPath, snapshot: &Snapshot) -> Digest {
    match snapshot.found(path) {
        Some(Found::File { .. }) if let Ok(Some(digest)) = snapshot.file_digest(path) => digest,
        Some(Found::Dir) => {
            Digest::of_value(Vec::from_iter(snapshot.names(path).into_iter().map(|it| it.0)))
        }
        other => Digest::of(format!("{other:?}")),
    }
}

fn path_of(record: &BString) -> &Path {
    std::ffi::OsStr::from_bytes(record).as_ref()
}
