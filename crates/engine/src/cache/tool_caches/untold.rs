//! What a compiler's macros and build scripts read. Their build tool knows only what they tell it.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::BString;
use checkride_exec::{Stat, Trace, Uses};
use checkride_model::{Digest, Files, RelPath};
use checkride_packs::{Builder, builders, marks_a_cache};
use checkride_tree::{Found, Snapshot};
use checkride_witness::Places;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// Stands for a path that changed while it was being read, and so matches no later state.
const UNSURE: Digest = Digest([0; 32]);

/// Any install rewrites it, and the libraries that it leads to count themselves.
const LOADER_CACHE: &str = "/etc/ld.so.cache";

/// For one checkout, since its checks share their builds. What was read is named by its absolute path.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::cache) struct Untold {
    /// By the tool's record of a script's build, what that script last read.
    of_scripts: BTreeMap<BString, Vec<(BString, Digest)>>,
    /// Each with how often it has changed since.
    of_macros: BTreeMap<BString, (Digest, u32)>,
    /// Each source as it was last compiled under a trace.
    compiled: FxHashMap<RelPath, Digest>,
}

impl Untold {
    /// `is_at_rest` says whether the files are still as the trace found them.
    pub fn learn(&mut self, trace: &Trace, places: &Places, snapshot: &Snapshot, is_at_rest: bool) {
        let builders = builders(&trace.programs, &trace.starts);
        let state = |path: &Path| if is_at_rest { state(path, snapshot) } else { UNSURE };
        let marks = trace.paths.iter().filter(|it| marks_a_cache(name_of(&it.path)));
        let caches = Vec::from_iter(marks.filter_map(|it| it.path.parent()));
        for builder in builders.iter().flatten() {
            if let Builder::Script(record) = builder {
                self.of_scripts.insert(bytes_of(record), Vec::new());
            }
        }
        for access in &trace.paths {
            let (path, uses) = (&*access.path, access.all_uses());
            let inside = RelPath::within(snapshot.root(), path);
            let counts = match inside.as_ref().map(|it| snapshot.found(it)) {
                Some(Some(Found::Dir)) => uses.contains(Uses::LISTED),
                Some(found) => found.is_some(),
                None => {
                    uses.contains(Uses::READ)
                        && !places.is_state(path)
                        && path != LOADER_CACHE
                        && !caches.iter().any(|cache| path.starts_with(cache))
                }
            };
            if !counts || uses.contains(Uses::WRITTEN) {
                continue;
            }
            for builder in access.uses.iter().flat_map(|(program, _)| &builders[*program]) {
                match builder {
                    Builder::Script(record) => {
                        let reads = self.of_scripts.entry(bytes_of(record)).or_default();
                        reads.push((bytes_of(path), state(path)));
                    }
                    Builder::Compiler { is_source, .. } if is_source(name_of(path)) => {
                        inside.iter().for_each(|it| self.note_compiled(it, snapshot, is_at_rest));
                    }
                    Builder::Compiler { is_noticed, .. } if is_noticed(name_of(path)) => {}
                    Builder::Compiler { .. } | Builder::UnknownScript => {
                        // An earlier state may still be in another build, so it stays.
                        self.of_macros.entry(bytes_of(path)).or_insert_with(|| (state(path), 0));
                    }
                }
            }
        }
        self.of_scripts.retain(|record, reads| !reads.is_empty() && path_of(record).exists());
    }

    pub fn note_compiled(&mut self, source: &RelPath, snapshot: &Snapshot, is_at_rest: bool) {
        match is_at_rest && snapshot.is_file(source) {
            true => self.compiled.insert(source.clone(), state_inside(source, snapshot)),
            false => self.compiled.remove(source),
        };
    }

    /// Whether all that its macros read is known. A build that we did not see may have compiled it.
    pub fn was_compiled(&self, source: &RelPath, snapshot: &Snapshot) -> bool {
        self.compiled.get(source) == Some(&state_inside(source, snapshot))
    }

    /// The records of the scripts that read something else than is there now.
    pub fn stale_scripts(&self, snapshot: &Snapshot) -> impl Iterator<Item = PathBuf> {
        let has_changed =
            |(path, before): &(BString, Digest)| state(path_of(path), snapshot) != *before;
        let stale = self.of_scripts.iter().filter(move |(_, reads)| reads.iter().any(has_changed));
        stale.map(|(record, _)| path_of(record).to_owned())
    }

    /// The files that a macro read and that have changed since, each with how often.
    pub fn changes(&mut self, snapshot: &Snapshot) -> impl Iterator<Item = (&Path, u32)> {
        self.of_macros.iter_mut().filter_map(move |(path, (before, changes))| {
            let now = state(path_of(path), snapshot);
            *changes += u32::from(std::mem::replace(before, now) != now);
            (*changes > 0).then_some((path_of(path), *changes))
        })
    }
}

fn state(path: &Path, snapshot: &Snapshot) -> Digest {
    match RelPath::within(snapshot.root(), path) {
        Some(inside) => state_inside(&inside, snapshot),
        None => Digest::of_value(Stat::of(path).map(|it| (it.inode, it.ctime_ns))),
    }
}

fn state_inside(path: &RelPath, snapshot: &Snapshot) -> Digest {
    match snapshot.found(path) {
        Some(Found::File { .. }) if let Ok(Some(digest)) = snapshot.file_digest(path) => digest,
        Some(Found::Dir) => {
            Digest::of_value(Vec::from_iter(snapshot.names(path).into_iter().map(|it| it.0)))
        }
        other => Digest::of(format!("{other:?}")),
    }
}

fn path_of(bytes: &BString) -> &Path {
    std::ffi::OsStr::from_bytes(bytes).as_ref()
}

fn bytes_of(path: &Path) -> BString {
    path.as_os_str().as_bytes().into()
}

fn name_of(path: &Path) -> &[u8] {
    path.file_name().unwrap_or_default().as_bytes()
}
