//! What tsc emits for a source that is not the project's. No option keeps it from landing beside
//! that source.

use std::collections::HashMap;

use checkride_model::{Check, Files, RawFiles, RelPath};

use super::output::{emitted_for, sources_of};

/// The files that a build could emit over, as they were before it. `None` if one could not be read.
pub struct Emitted(HashMap<RelPath, Option<Vec<u8>>>);

impl Emitted {
    /// `None` unless the check is a build of ours that emits.
    pub fn before(check: &Check, files: &dyn Files) -> Option<Self> {
        check.command().filter(|command| command.may_stray)?;
        let is_emitted = |name: &[u8]| sources_of(&String::from_utf8_lossy(name)).next().is_some();
        let twins = files.find(&RelPath::root(), &is_emitted);
        let has_source = |path: &RelPath| {
            sources_of(&path.to_string())
                .map(RelPath::new)
                .any(|it| it != *path && files.is_file(&it))
        };
        let shown = twins.into_iter().filter(|it| has_source(it) && !files.is_ignored(it));
        Some(Self(shown.map(|path| (path.clone(), files.read(&path).ok())).collect()))
    }

    /// The files that the build has put beside such sources, each with its earlier bytes, if any.
    pub fn after(mut self, raw: &RawFiles, files: &dyn Files) -> Vec<(RelPath, Option<Vec<u8>>)> {
        let said = raw.stdout.iter().flat_map(std::fs::read).next().unwrap_or_default();
        let said = String::from_utf8_lossy(&said);
        // Outside `rootDir`, and missing from a composite project's list.
        let named = said.lines().filter_map(|line| {
            let mut errors = ["TS6059: File '", "TS6307: File '"].into_iter();
            let (source, _) =
                errors.find_map(|it| line.split_once(it))?.1.split_once("' is not ")?;
            Some(source)
        });
        let emitted = named.flat_map(emitted_for);
        let mut strays =
            Vec::from_iter(emitted.filter_map(|it| RelPath::within(files.root(), it.as_ref())));
        strays.sort();
        strays.dedup();
        strays.retain(|path| !files.is_ignored(path));
        let undo = |path: RelPath| match self.0.remove(&path) {
            None => Some((path, None)),
            Some(before) if before == files.read(&path).ok() => None,
            Some(before) => Some((path, Some(before?))),
        };
        strays.into_iter().filter_map(undo).collect()
    }
}
