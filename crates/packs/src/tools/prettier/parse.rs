//! `prettier --check`, which names on stderr the files that it would change or cannot parse.

use checkride_findings::{Context, Observation, Output, captured, in_file, pattern};

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let broken = pattern!(
        r"^\[error\] (?<file>.+?): (?<message>\w*Error: .*) \((?<line>\d+):(?<column>\d+)\)$"
    );
    let mut finished = output.stdout().any(|line| line.starts_with("All matched files use"));
    let (mut findings, mut failed) = (Vec::new(), false);
    for line in output.stderr() {
        failed |= line.starts_with("[error]");
        if line.starts_with("[warn] Code style issues found") {
            finished = true;
        } else if let Some(found) = broken.captures(&line) {
            findings.push(captured(&found, cx));
        } else if let Some(file) = line.strip_prefix("[warn] ")
            && !pattern!(r"^(Ignored unknown option|\S+ is deprecated)").is_match(file)
        {
            findings.push(in_file(file, "is not formatted", cx));
        }
    }
    Some(Observation::of(findings, finished && !failed))
}
