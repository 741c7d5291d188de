//! `oxfmt --check`, which lists on stdout the files that it would change, and draws errors on stderr.

use checkride_findings::{Context, Observation, Output, captured, pattern};
use checkride_model::Finding;

use crate::tools::unformatted::{unformatted, unparsable};

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let (mut failures, mut finished) = (Vec::new(), false);
    for line in output.stdout() {
        finished |= line.starts_with("Finished in ");
        let file = pattern!(r"^(.+) \(\d+ms\)$").captures(&line);
        failures.extend(file.map(|found| unformatted(&found[1], cx)));
    }
    let place = pattern!(r"^ *(?:,-|╭─)\[(?<file>.+?)(?::(?<line>\d+):(?<column>\d+))?\]$");
    let (mut error, mut explained) = (None, true);
    for line in output.stderr() {
        if let Some(found) = pattern!(r"^ +[x×] (.*)$").captures(&line) {
            explained &= error.replace(found[1].to_owned()).is_none();
        } else if let Some(found) = place.captures(&line)
            && let Some(message) = error.take()
        {
            failures.push(unparsable(Finding { message, ..captured(&found, cx) }));
        }
    }
    explained &= error.is_none();
    (finished || !failures.is_empty())
        .then(|| Observation { explained, ..Observation::of(failures, finished) })
}
