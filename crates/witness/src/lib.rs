//! The facts that a traced check's result rests on, and whether they still hold.
//!
//! Internal to checkride: only the root package's library is public API.
//! It never spawns or writes, and does not know what a check is.

mod beyond_scope;
mod db;
mod facts;
mod from_trace;
mod hidden;
mod observer;
mod places;
mod sections;
mod tester;
mod units;
mod written;

pub use beyond_scope::{Diff, TrackedFiles};
pub use facts::{Broken, Fact};
pub use from_trace::{Declared, Disturbance, Output, Taken};
pub use observer::Observer;
pub use places::{Places, canonical};
pub use sections::{Sections, Witness};
pub use tester::View;
pub use units::{Part, Parts, Units};
pub use written::Written;
