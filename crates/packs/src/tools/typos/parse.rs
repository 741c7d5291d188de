//! typos' lines, one for each word.

use checkride_findings::{Context, Observation, Output, captured, pattern};

/// A typo in a file's name comes with no place.
pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let issue = pattern!(
        r"^(?:(?:\./)?(?<file>.+?):(?<line>\d+):(?<column>\d+): )?(?<level>error|warning): (?<message>.*)$"
    );
    let (mut findings, mut complete) = (Vec::new(), output.stderr().next().is_none());
    for line in output.stdout() {
        let Some(found) = issue.captures(&line) else {
            complete &= line.trim().is_empty();
            continue;
        };
        findings.push(captured(&found, cx));
    }
    Some(Observation::of(findings, complete))
}
