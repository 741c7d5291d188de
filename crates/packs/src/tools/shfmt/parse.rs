//! shfmt's diffs and errors.

use crate::tools::unformatted::{diffed, with_syntax_errors};
use checkride_findings::{Context, Observation, Output};

/// `shfmt -d`.
pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    with_syntax_errors(diffed(output, "", cx)?, output, cx)
}
