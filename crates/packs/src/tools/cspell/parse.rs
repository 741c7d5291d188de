//! cspell's lines, one for each word.

use checkride_findings::{Context, Observation, Output, captured, pattern};

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let issue = pattern!(r"^(?<file>.+?):(?<line>\d+):(?<column>\d+) +- (?<message>.*)$");
    let read = |line: String| Some(captured(&issue.captures(&line)?, cx));
    let findings: Vec<_> = output.stdout().filter_map(read).collect();
    let failed = output.stderr().any(|line| pattern!(r"Error\b").is_match(&line));
    Some(Observation::of(findings, !failed))
}
