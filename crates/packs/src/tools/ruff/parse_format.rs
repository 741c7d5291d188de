//! `ruff format --check`.

use crate::tools::unformatted::{unformatted, unparsable};
use checkride_findings::{Context, Observation, Output, captured, pattern};
use checkride_model::Finding;

/// `ruff format --check`, which has printed both a list and whole diagnostics.
pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let heading = pattern!(r"^([a-z-]+): (.*)$");
    let arrow = pattern!(r"^ *--> (?<file>.+?)(:cell \d+)?(:(?<line>\d+):(?<column>\d+))?$");
    let totals = pattern!(r"^\d+ files? (would be reformatted|already formatted)");
    let (mut failures, mut last) = (Vec::new(), None);
    let (mut ended, mut printed, mut stopped) = (false, false, false);
    for line in output.stdout() {
        (printed, ended) = (true, totals.is_match(&line));
        let above = last.take();
        if let Some(file) = line.strip_prefix("Would reformat: ") {
            failures.push(unformatted(file, cx));
        } else if let Some(found) = heading.captures(&line) {
            stopped |= &found[1] != "unformatted";
            last = Some((found[1].to_owned(), found[2].to_owned()));
        } else if let Some(((rule, message), found)) = above.zip(arrow.captures(&line)) {
            failures.push(match rule.as_str() {
                "unformatted" => unformatted(&found["file"], cx),
                _ => unparsable(Finding { rule, message, ..captured(&found, cx) }),
            });
        }
    }
    stopped |= output.stderr().any(|line| pattern!(r"^(error|ruff failed)").is_match(&line));
    let complete = !stopped && (ended || !printed);
    (complete || !failures.is_empty()).then(|| Observation::of(failures, complete))
}
