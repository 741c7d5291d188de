//! Tools' own caches. Each is trusted only across the changes that its tool is known to notice.

mod mtimes;
mod passes;
mod private;
mod set_up;
mod units;
mod untold;

use std::collections::BTreeMap;

use checkride_graph::Graph;
use checkride_model::{Digest, Env, Hasher, OwnCache, RelPath};
use checkride_store::Store;
use checkride_tree::{DatedFile, Mtime, Snapshot};

pub(crate) use passes::Passes;
pub(crate) use private::Lent;
pub(crate) use units::Split;
pub(super) use untold::Untold;

/// A cache whose witness grows with each run starts afresh past this many sections of facts.
const MOST_SECTIONS: usize = 2_000;

/// Drops the passes of single tests that a test runner could replay for `check`.
pub(super) fn forget_passes(check: &str, checkout: Digest, store: &mut Store) {
    passes::forget(check, checkout, store);
    units::forget(check, checkout, store);
}

/// Puts a digest of the files that the tool overlooks into a variable that its cache goes by.
pub(crate) fn salt(step: usize, graph: &Graph, snapshot: &Snapshot, env: &mut Env) {
    let own_cache = &graph.plan.check(step).inputs.own_cache;
    let Some(OwnCache::Salt { overlooked, variable, start }) = own_cache else { return };
    let mut hasher = Hasher::new("salt");
    let files = files_in_scope(step, graph, snapshot, &|name, _| ends_with_any(name, overlooked));
    for DatedFile { path, stamp, .. } in files.into_values() {
        let content = snapshot.file_digest(&path).ok().flatten();
        hasher.field(path.as_bytes()).field(content.unwrap_or(stamp).0);
    }
    let mut value = start.clone();
    value.push(format!("{:.16}", hasher.finish()));
    env.set(variable, value);
}

fn ends_with_any(name: &[u8], endings: &[&str]) -> bool {
    endings.iter().any(|ending| name.ends_with(ending.as_bytes()))
}

fn files_in_scope(
    step: usize,
    graph: &Graph,
    snapshot: &Snapshot,
    wanted: &dyn Fn(&[u8], Mtime) -> bool,
) -> BTreeMap<RelPath, DatedFile> {
    let files = graph.scope(step).reads().flat_map(|part| snapshot.files(&part.region, wanted));
    files.map(|file| (file.path.clone(), file)).collect()
}
