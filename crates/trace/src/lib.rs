//! Observes the paths and sockets that a tree of processes touches, without changing what it does.
//!
//! Internal to checkride: only the root package's library is public API.

mod invocation;
mod trace;

std::cfg_select! {
    all(
        target_os = "linux",
        target_pointer_width = "64",
        target_endian = "little",
        any(target_arch = "x86_64", target_arch = "aarch64"),
    ) => {
        mod linux;
        pub use linux::{Tracer, can_trace};
    }
    _ => {
        mod unsupported;
        pub use unsupported::{Tracer, can_trace};
    }
}

pub use invocation::{Invocation, Spawned};
pub use trace::{Access, Kind, Stat, Trace, Uses};
