//! What a traced check wrote.

use std::path::Path;

use checkride_model::RelPath;
use checkride_trace::{Trace, Uses};
use rustc_hash::FxHashMap;

/// The paths below one directory.
#[derive(Clone, Default)]
pub struct Written {
    /// Each with whether the check put all that is there in its place.
    paths: FxHashMap<RelPath, bool>,
}

impl Written {
    pub fn below(dir: &Path, trace: &Trace) -> Self {
        let written = trace.paths.iter().filter(|it| it.all_uses().contains(Uses::WRITTEN));
        let paths = written.filter_map(|it| {
            Some((RelPath::within(dir, &it.path)?, it.all_uses().contains(Uses::REPLACED)))
        });
        Self { paths: paths.collect() }
    }

    /// A directory that was renamed into place brings files that no call names.
    pub fn holds(&self, path: &RelPath) -> bool {
        self.paths.contains_key(path)
            || !self.paths.is_empty()
                && path.ancestors().any(|it| self.paths.get(&it) == Some(&true))
    }

    pub fn paths(&self) -> impl Iterator<Item = &RelPath> {
        self.paths.keys()
    }
}
