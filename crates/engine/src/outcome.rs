//! How a run ended.

use std::path::PathBuf;

use checkride_exec::Signal;
use checkride_model::summary::Summary;

#[derive(Clone, Debug)]
pub struct Outcome {
    pub summary: Summary,
    /// The absolute path of the output directory.
    pub out: PathBuf,
    pub exit_code: u8,
    /// The signal that cut the run short.
    pub signal: Option<Signal>,
}

/// Under `--strict`, a run that checked nothing, or has code that no check reads, has no verdict.
pub(crate) fn exit_code(summary: &Summary, is_strict: bool) -> u8 {
    match summary.ok {
        false => 1,
        true if is_strict && (summary.checks_run == 0 || summary.unchecked.is_some()) => 2,
        true => 0,
    }
}
