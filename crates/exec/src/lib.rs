//! Runs processes: groups, timeouts, signals and captured output.
//!
//! Internal to checkride: only the root package's library is public API.
//! It never names a tool. Async code stays in here.

mod capture;
mod elsewhere;
mod job;
mod pool;
mod queue;
mod trace;
mod unix;

pub use capture::{TEMP_PREFIX, temp_file};
pub use elsewhere::Halt;
pub use job::{End, Finished, Job};
pub use pool::{Interrupts, Pool};
pub use queue::Queue;
pub use trace::{Touch, read_trace, traced};
pub use unix::{Signal, find_program};
