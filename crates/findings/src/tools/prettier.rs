//! `prettier --check`, which names on stderr the files that it would change or cannot parse.

use checkride_model::Finding;

use super::place;
use crate::output::{Output, pattern};
use crate::{Context, Observation};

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
            findings.push(Finding { message: found["message"].to_owned(), ..place(&found, cx) });
        } else if let Some(file) = line.strip_prefix("[warn] ")
            && !pattern!(r"^(Ignored unknown option|\S+ is deprecated)").is_match(file)
        {
            let message = "is not formatted".to_owned();
            findings.push(Finding {
                file: cx.file(file),
                message,
                gates: true,
                ..Finding::default()
            });
        }
    }
    Some(Observation::of(findings, finished && !failed))
}
