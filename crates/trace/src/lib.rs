//! Observes the paths and sockets that a tree of processes touches, without changing what it does.
//!
//! Internal to checkride: only the root package's library is public API.

mod invocation;
mod trace;

// Not in `cfg_select!`, where rustfmt would not find the modules.
#[cfg(all(
    target_os = "linux",
    target_pointer_width = "64",
    target_endian = "little",
    any(target_arch = "x86_64", target_arch = "aarch64"),
))]
#[path = "linux/mod.rs"]
mod platform;
#[cfg(not(all(
    target_os = "linux",
    target_pointer_width = "64",
    target_endian = "little",
    any(target_arch = "x86_64", target_arch = "aarch64"),
)))]
#[path = "unsupported.rs"]
mod platform;

pub use invocation::{Invocation, Spawned};
pub use platform::{Listeners, Tracer, can_trace};
pub use trace::{Access, Kind, MARKS, Party, Port, Stat, Trace, Uses};
