//! Formatters that name the files they would change: one finding for each file.

use checkride_model::Finding;

use super::{captured, in_file};
use crate::output::{Output, pattern};
use crate::{Context, Failure, Observation, Stage};

/// `gofmt -l`.
pub fn parse_gofmt(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let named = |line: String| line.ends_with(".go").then(|| unformatted(&line, cx));
    with_syntax_errors(output.stdout().map(named).collect::<Option<_>>()?, output, cx)
}

/// `shfmt -d`.
pub fn parse_shfmt(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    with_syntax_errors(diffed(output, "", cx)?, output, cx)
}

/// `terraform fmt -check -diff`.
pub fn parse_terraform(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let mut failures = diffed(output, "new/", cx)?;
    let (mut error, mut stopped) = (None, false);
    for line in output.stderr() {
        if let Some(found) = pattern!(r"^\W*Error: (.*)").captures(&line) {
            (error, stopped) = (Some(found[1].to_owned()), true);
        } else if let Some(found) =
            pattern!(r"^\W*on (?<file>.+?) line (?<line>\d+)").captures(&line)
            && let Some(message) = error.take()
        {
            failures.push(unparsable(Finding { message, ..captured(&found, cx) }));
        }
    }
    (!failures.is_empty() || !stopped).then(|| Observation::of(failures, !stopped))
}

/// `ruff format --check`, which has printed both a list and whole diagnostics.
pub fn parse_ruff(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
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

/// The files of a unified diff. `None` if there is text, but no diff.
fn diffed(output: &Output<'_>, prefix: &str, cx: &Context<'_>) -> Option<Vec<Failure>> {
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
fn with_syntax_errors(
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

fn unformatted(file: &str, cx: &Context<'_>) -> Failure {
    in_file(file, "not formatted", cx).into()
}

fn unparsable(finding: Finding) -> Failure {
    Failure::diagnostic(finding, "", Stage::Syntax)
}
