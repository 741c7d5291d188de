//! The spell checkers, which print a line for each word and have no rules.

use super::captured;
use crate::output::{Output, pattern};
use crate::{Context, Observation};

pub fn parse_cspell(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let issue = pattern!(r"^(?<file>.+?):(?<line>\d+):(?<column>\d+) +- (?<message>.*)$");
    let read = |line: String| Some(captured(&issue.captures(&line)?, cx));
    let findings: Vec<_> = output.stdout().filter_map(read).collect();
    let failed = output.stderr().any(|line| pattern!(r"Error\b").is_match(&line));
    Some(Observation::of(findings, !failed))
}

/// A typo in a file's name comes with no place.
pub fn parse_typos(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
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
