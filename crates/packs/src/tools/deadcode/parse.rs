//! deadcode's text.

use checkride_findings::{Context, Observation, Output, captured, pattern};

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let unreachable = pattern!(r"^(?<file>.+?):(?<line>\d+):(?<column>\d+): (?<message>.*)$");
    let read = |line: String| Some(captured(&unreachable.captures(&line)?, cx));
    let findings: Vec<_> = output.stdout().map(read).collect::<Option<_>>()?;
    let stopped = output.stderr().any(|line| line.starts_with("deadcode: "));
    (!stopped).then(|| Observation::of(findings, true))
}
