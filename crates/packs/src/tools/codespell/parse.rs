//! codespell's lines, one for each word. A config may add the lines around it, and a summary.

use checkride_findings::{Context, Observation, Output, captured, pattern};

/// A typo in a file's name comes with no line.
pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let typo = pattern!(r"^(?:\./)?(?<file>.+?)(?::(?<line>\d+))?: (?<message>\S+ ==> .*)$");
    let other = pattern!(r"^([>:]( |$)|$|Used config files:|    \d+: )");
    let mut explained = !output.stderr().any(|it| pattern!(r"^(Traceback|ERROR)").is_match(&it));
    let mut findings = Vec::new();
    for line in output.stdout().take_while(|line| line != "-------8<-------") {
        if !other.is_match(&line) {
            let found = typo.captures(&line);
            explained &= found.is_some();
            findings.extend(found.map(|it| captured(&it, cx)));
        }
    }
    Some(Observation { explained, ..Observation::of(findings, explained) })
}
