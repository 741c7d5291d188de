//! The threads that scan, plan and hash.

/// A scan or a search recurses once for each level of directories.
const STACK: usize = 16 << 20;

pub(crate) fn start() {
    let _ = rayon::ThreadPoolBuilder::new().stack_size(STACK).build_global();
}

/// Does a run on one of them, which spares it two wake-ups for each parallel step.
pub fn among_workers<T: Send>(run: impl FnOnce() -> T + Send) -> T {
    start();
    // A run blocks while its commands do, and other threads may then need a worker.
    if rayon::current_num_threads() > 1 { rayon::scope(|_| run()) } else { run() }
}

/// Frees a large value out of the caller's way. A process that is about to exit never does.
pub(crate) fn discard(value: impl Send + 'static) {
    rayon::spawn(|| drop(value));
}

pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, std::num::NonZeroUsize::get)
}
