//! `black --check`, which names on stderr the files that it would change or cannot parse.

use checkride_findings::{Context, Observation, Output, captured, pattern};
use checkride_model::Finding;

use crate::tools::unformatted::{unformatted, unparsable};

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let unparsed = pattern!(r"^error: cannot parse[^:]*: (?<file>.+):(?<line>\d+):\d+$");
    let failed = pattern!(r"^error: cannot format (?<file>.+?): (?<message>.*)$");
    let end = pattern!(r"^\d+ files? would |^No Python files are present");
    let (mut failures, mut finished, mut stopped, mut explained) = (Vec::new(), false, false, true);
    for line in output.stderr() {
        finished |= end.is_match(&line);
        if let Some(file) = line.strip_prefix("would reformat ") {
            failures.push(unformatted(file, cx));
        } else if line.starts_with("error: ") {
            let message = "cannot be parsed".to_owned();
            let finding =
                (unparsed.captures(&line).map(|it| Finding { message, ..captured(&it, cx) }))
                    .or_else(|| failed.captures(&line).map(|it| captured(&it, cx)));
            (stopped, explained) = (true, explained && finding.is_some());
            failures.extend(finding.map(unparsable));
        }
    }
    (finished || !failures.is_empty())
        .then(|| Observation { explained, ..Observation::of(failures, finished && !stopped) })
}
