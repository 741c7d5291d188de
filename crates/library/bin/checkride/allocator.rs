//! A run makes millions of small allocations on several threads.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// mimalloc is built not to ask for huge pages. They cost memory, and on a virtual machine that
/// gives free memory back to its host they slow a run that follows a pause.
///
/// mimalloc then bars them for the whole process, and every check would inherit that. This leaves
/// it to the system's setting again. It lifts a caller's ban too, which by now cannot be told from
/// mimalloc's.
pub fn lift_huge_page_ban() {
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(false);
}
