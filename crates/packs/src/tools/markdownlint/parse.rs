//! `markdownlint-cli2`: `file:line[:column] level rule/alias message` on stderr.

use checkride_findings::{Context, Observation, Output, captured, pattern};
use checkride_model::Finding;

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    // Older releases print no level.
    let issue = pattern!(
        r"^(?<file>.+?):(?<line>\d+)(?::(?<column>\d+))? (?:(?<level>error|warning) )?(?<rule>[^\s/]+)\S*(?: (?<message>.*))?$"
    );
    let (mut findings, mut has_other_text) = (Vec::new(), false);
    for line in output.stderr() {
        let Some(found) = issue.captures(&line) else {
            has_other_text |= !line.trim().is_empty();
            continue;
        };
        let level = found.name("level").map_or("error", |level| level.as_str());
        findings.push(Finding {
            severity: Some(level.to_owned()),
            gates: level == "error",
            ..captured(&found, cx)
        });
    }
    let crashed = output.stderr().any(|line| pattern!(r"^(\w*Error\b|    at )").is_match(&line));
    (!has_other_text || !findings.is_empty()).then(|| Observation::of(findings, !crashed))
}
