//! `terraform fmt`'s diffs and errors.

use crate::tools::unformatted::{diffed, unparsable};
use checkride_findings::{Context, Observation, Output, captured, pattern};
use checkride_model::Finding;

/// `terraform fmt -check -diff`.
pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let mut failures = diffed(output, "new/", cx)?;
    let (mut error, mut stopped) = (None, false);
    for line in output.stderr() {
        if let Some(found) = pattern!(r"^\W*Error: (.*)").captures(&line) {
            (error, stopped) = (Some(found[1].to_owned()), true);
        } else if let Some(found) =
            pattern!(r"^\W*on (?<file>.+?) line (?<line>\d+)").captures(&line)
            && let Some(message) = error.take()
        {
            failures.push(unparsable(Finding { message, ..captured(&found, cx) }));
        }
    }
    (!failures.is_empty() || !stopped).then(|| Observation::of(failures, !stopped))
}
