//! The files that gofmt lists.

use crate::tools::unformatted::{unformatted, with_syntax_errors};
use checkride_findings::{Context, Observation, Output};

/// `gofmt -l`.
pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let named = |line: String| line.ends_with(".go").then(|| unformatted(&line, cx));
    with_syntax_errors(output.stdout().map(named).collect::<Option<_>>()?, output, cx)
}
