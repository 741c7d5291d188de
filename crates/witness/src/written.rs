//! What a traced check wrote.

use std::path::Path;
use std::time::SystemTime;

use checkride_model::RelPath;
use checkride_trace::{Trace, Uses};
use rustc_hash::FxHashMap;

/// The paths below one directory.
#[derive(Clone, Default)]
pub struct Written {
    /// Each with whether the check put all that is there in its place, and when it last named it.
    paths: FxHashMap<RelPath, (bool, SystemTime)>,
}

impl Written {
    pub fn below(dir: &Path, trace: &Trace) -> Self {
        let written = trace.paths.iter().filter(|it| it.all_uses().contains(Uses::WRITTEN));
        let paths = written.filter_map(|it| {
            let is_replaced = it.all_uses().contains(Uses::REPLACED);
            Some((RelPath::within(dir, &it.path)?, (is_replaced, it.written_at?)))
        });
        Self { paths: paths.collect() }
    }

    pub fn holds(&self, path: &RelPath) -> bool {
        self.last_named(path).is_some()
    }

    /// When a call last named `path` to write it. A directory that was renamed into place brings
    /// files that no call names.
    pub fn last_named(&self, path: &RelPath) -> Option<SystemTime> {
        let above = path.ancestors().skip(1).take_while(|_| !self.paths.is_empty());
        let replaced = above.filter_map(|it| self.paths.get(&it)).filter(|it| it.0);
        replaced.chain(self.paths.get(path)).map(|it| it.1).max()
    }

    pub fn retain(&mut self, is_wanted: impl Fn(&RelPath) -> bool) {
        self.paths.retain(|path, _| is_wanted(path));
    }

    pub fn paths(&self) -> impl Iterator<Item = &RelPath> {
        self.paths.keys()
    }
}
