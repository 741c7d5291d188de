//! Planning during the scan. Most edits add and remove no path, and a plan reads the files that it
//! needs from the disk, so one made on the last snapshot's paths usually stands.

use checkride_graph::{Graph, World};
use checkride_tree::{Outside, Snapshot};

use crate::Error;

/// A scan or a search recurses once for each level of directories.
const STACK: usize = 16 << 20;

pub(crate) fn start_threads() {
    let _ = rayon::ThreadPoolBuilder::new().stack_size(STACK).build_global();
}

pub(crate) fn scan_and_plan(
    last: Option<Snapshot>,
    scan: impl FnOnce() -> Result<Snapshot, Error> + Send,
    plan: impl Fn(&Snapshot) -> Result<Graph, Error> + Sync,
) -> Result<(World, Result<Graph, Error>), Error> {
    let mut outside = Outside::default();
    let guess = || {
        let last = last.as_ref()?;
        Some((last, plan(last).inspect(|graph| outside = graph.look_outside())))
    };
    // Much of a plan is serial, so it goes first, and its thread then helps with the scan.
    let (guess, snapshot) = rayon::join(guess, scan);
    let snapshot = snapshot?;
    let graph = match guess.filter(|(last, _)| last.has_same_paths(&snapshot)) {
        Some((_, guess)) => guess,
        None => plan(&snapshot),
    };
    Ok((World { snapshot, outside }, graph))
}
