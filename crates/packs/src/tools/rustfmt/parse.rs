//! `cargo fmt --check`: one finding for each hunk of its diff.

use checkride_findings::{Context, Observation, Output, captured, pattern};
use checkride_model::Finding;

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let hunk = pattern!(r"^Diff in (?<file>.+?)(:| at line )(?<line>\d+):$");
    let (mut findings, mut printed) = (Vec::new(), false);
    for line in output.stdout() {
        printed = true;
        if let Some(found) = hunk.captures(&line) {
            findings.push(Finding { message: "not formatted".to_owned(), ..captured(&found, cx) });
        }
    }
    // A file that does not parse, or a manifest that does not load, ends the run.
    let stopped = output.stderr().any(|line| pattern!(r"(?i)^error").is_match(&line));
    (!findings.is_empty() || !(printed || stopped)).then(|| Observation::of(findings, !stopped))
}
