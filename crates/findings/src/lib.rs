//! Reads tools' output as findings, and holds them against the baseline or the last run's.
//!
//! Internal to checkride: only the root package's library is public API.
//! Nothing here starts a process or prints, or knows a tool: its parser and its keys are given.

pub mod baseline;
mod blocks;
mod context;
pub mod delta;
mod functions;
mod mark;
mod neighbourhood;
mod observation;
mod output;
mod pairing;
mod places;
mod plain;
mod sites;
mod source;
mod tail;
mod wording;

use checkride_model::RawFiles;

#[doc(hidden)]
pub use regex;

pub use context::Context;
pub use observation::{Coverage, Extent, Failure, Kind, Observation, Stage, Status, TestTotals};
pub use output::{MAX_LINE_BYTES, Output, first_json, push_line, uncoloured};
pub use places::{at_position, captured, in_file};
pub use plain::{plain, short};
pub use tail::{Tail, end_of, last_lines};

/// Gives `None` for output of the wrong shape.
pub type Parser = fn(&Output<'_>, &Context<'_>) -> Option<Observation>;

/// A parser's reading of a run, with its failures in the order of their places.
pub fn observe(parser: Parser, raw: &RawFiles, cx: &Context<'_>) -> Option<Observation> {
    let output = Output::new(raw);
    let mut seen = parser(&output, cx)?;
    if output.was_cut() {
        seen = Observation { failures: seen.failures, ..Observation::default() };
    }
    seen.failures.sort_by(|a, b| a.position().cmp(&b.position()));
    Some(seen)
}
