//! `isort --check-only`, which names on stderr the files that it would change.

use checkride_findings::{Context, Observation, Output, pattern};

use crate::tools::unformatted::unformatted;

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let unsorted = pattern!(r"^ERROR: (.+) Imports are incorrectly sorted and/or formatted\.$");
    let (mut failures, mut explained) = (Vec::new(), true);
    for line in output.stderr().filter(|line| !line.trim().is_empty()) {
        let found = unsorted.captures(&line);
        explained &= found.is_some();
        failures.extend(found.map(|found| unformatted(&found[1], cx)));
    }
    Some(Observation { explained, ..Observation::of(failures, explained) })
}
