//! Runs processes: groups, timeouts, signals and captured output.
//!
//! Internal to checkride: only the root package's library is public API.
//! It never names a tool. Async code stays in here.

mod capture;
mod child;
mod clock;
mod elsewhere;
mod job;
mod pool;
mod queue;
mod stdio;
mod supervisor;
mod unix;
mod watchdog;

pub use capture::{TEMP_PREFIX, temp_file};
pub use checkride_trace::{Access, Kind, MARKS, Party, Stat, Trace, Uses, can_trace};
pub use elsewhere::Halt;
pub use job::{End, Finished, Job};
pub use pool::Pool;
pub use queue::{CORE, Queue};
pub use stdio::{StdStream, stderr, stdin, stdout};
pub use supervisor::{Interrupts, Supervised, Supervisor, interrupt};
pub use unix::{Group, Signal, find_program};
