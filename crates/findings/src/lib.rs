//! Reads tools' output as findings, and holds them against the baseline or the last run's.
//!
//! Internal to checkride: only the root package's library is public API.
//! Nothing here starts a process or prints.

pub mod baseline;
mod context;
pub mod delta;
mod observation;
mod output;
mod sites;
mod source;
mod tools;
mod wording;

use checkride_model::{Finding, RawFiles};

pub use context::Context;
pub use observation::{Coverage, Extent, Failure, Kind, Observation, Stage, TestTotals};
pub use output::{first_json, uncoloured};
pub use tools::{PYTEST_PLUGIN, cargo_line_as_text, go_test_line_as_text, is_build_flag};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parsed {
    /// By file, line and column.
    pub findings: Vec<Finding>,
    /// Whether the tool reached its end, and all of its output was read: up to 256 MiB a stream,
    /// in lines of up to 8 MiB.
    pub complete: bool,
}

pub fn is_parseable(adapter: &str) -> bool {
    tools::PARSERS.iter().any(|(name, _)| *name == adapter)
}

/// The findings in a tool's output. `None` if it has no parser, or the output has the wrong shape.
pub fn parse(adapter: &str, raw: &RawFiles, cx: &Context<'_>) -> Option<Parsed> {
    let Observation { failures, complete, .. } = observe(adapter, raw, cx)?;
    let findings = failures.into_iter().map(|failure| failure.finding).collect();
    Some(Parsed { findings, complete })
}

/// As [`parse`], with each failure's full text and the evidence that a comparison needs.
pub fn observe(adapter: &str, raw: &RawFiles, cx: &Context<'_>) -> Option<Observation> {
    let (_, parser) = tools::PARSERS.iter().find(|(name, _)| *name == adapter)?;
    let output = output::Output::new(raw);
    let mut seen = parser(&output, cx)?;
    if output.was_cut() {
        seen = Observation { failures: seen.failures, ..Observation::default() };
    }
    seen.failures.sort_by(|a, b| a.position().cmp(&b.position()));
    Some(seen)
}

#[cfg(test)]
mod tests;
