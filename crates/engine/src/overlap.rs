//! Planning during the scan. Most edits add and remove no path, and a plan reads the files that it
//! needs from the disk, so one made on the last snapshot's paths usually stands.

use checkride_graph::Graph;
use checkride_tree::Snapshot;

use crate::Error;

/// A scan or a search recurses once for each level of directories.
const STACK: usize = 16 << 20;

pub(crate) fn start_threads() {
    let _ = rayon::ThreadPoolBuilder::new().stack_size(STACK).build_global();
}

pub(crate) fn scan_and_plan(
    last: Option<Snapshot>,
    scan: impl FnOnce() -> Result<Snapshot, Error>,
    plan: impl Fn(&Snapshot) -> Result<Graph, Error> + Sync,
) -> Result<(Snapshot, Result<Graph, Error>), Error> {
    std::thread::scope(|threads| {
        let guess = last.as_ref().map(|last| (last, threads.spawn(|| apart(|| plan(last)))));
        let snapshot = scan()?;
        let graph = match guess.filter(|(last, _)| last.has_same_paths(&snapshot)) {
            Some((_, guess)) => guess.join().expect("planning does not panic"),
            None => plan(&snapshot),
        };
        Ok((snapshot, graph))
    })
}

/// Uses threads of its own: the shared ones would take up new work only once the scan was done.
fn apart<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let threads = rayon::current_num_threads().div_ceil(2);
    match rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK).build() {
        Ok(pool) => pool.install(work),
        Err(_) => work(),
    }
}
