//! What the parsers of formatters share: one finding for each file that would change.

use checkride_findings::{
    Context, Failure, Observation, Output, Stage, captured, in_file, pattern,
};
use checkride_model::Finding;

/// The files of a unified diff. `None` if there is text, but no diff.
pub(super) fn diffed(output: &Output<'_>, prefix: &str, cx: &Context<'_>) -> Option<Vec<Failure>> {
    let mut failures = Vec::new();
    let mut window: [String; 2] = Default::default();
    for line in output.stdout() {
        // A changed line can look like one line of a header, but no hunk follows it.
        if line.starts_with("@@ ") && window[0].starts_with("--- ") {
            let name = window[1].strip_prefix("+++ ").map(|name| name.trim_matches('"'));
            failures.extend(name.and_then(|it| Some(unformatted(it.strip_prefix(prefix)?, cx))));
        }
        window = [std::mem::take(&mut window[1]), line];
    }
    (!failures.is_empty() || window[1].is_empty()).then_some(failures)
}

/// Adds the errors that Go's parsers print on stderr.
pub(super) fn with_syntax_errors(
    mut failures: Vec<Failure>,
    output: &Output<'_>,
    cx: &Context<'_>,
) -> Option<Observation> {
    let error = pattern!(r"^(?<file>.+?):(?<line>\d+):(?<column>\d+): (?<message>.*)$");
    let (mut complete, mut explained) = (true, true);
    for line in output.stderr() {
        complete = false;
        let found = error.captures(&line);
        explained &= found.is_some();
        failures.extend(found.map(|it| unparsable(captured(&it, cx))));
    }
    let is_readable = explained || !failures.is_empty();
    is_readable.then(|| Observation { explained, ..Observation::of(failures, complete) })
}

pub(super) fn unformatted(file: &str, cx: &Context<'_>) -> Failure {
    in_file(file, "not formatted", cx).into()
}

pub(super) fn unparsable(finding: Finding) -> Failure {
    Failure::diagnostic(finding, "", Stage::Syntax)
}
