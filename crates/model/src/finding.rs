//! One thing that a tool reported.

use serde::{Deserialize, Serialize};

/// A reading of raw output, for people and for comparison. The raw output stays authoritative.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// From the repo root; absolute if outside it; empty if the tool named no file.
    pub file: String,
    /// From 1.
    pub line: Option<u32>,
    /// From 1.
    pub column: Option<u32>,
    /// Empty if the tool has no rule ids.
    pub rule: String,
    pub message: String,
    /// The tool's own word.
    pub severity: Option<String>,
    /// Whether it can fail the check.
    pub gates: bool,
}
