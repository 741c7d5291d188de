//! `ty check --output-format=concise`: a line for each diagnostic, then their number.

use checkride_findings::{Context, Failure, Observation, Output, Stage, captured, pattern};

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let diagnostic = pattern!(
        r"^(?:(?<file>.+?)(?::cell \d+)?(?::(?<line>\d+):(?<column>\d+))?: )?(?<level>fatal|error|warning|info)\[(?<rule>[\w:-]+)\]:? (?<message>.*)$"
    );
    let (mut failures, mut count) = (Vec::new(), None);
    for line in output.stdout() {
        if let Some(found) = diagnostic.captures(&line) {
            let mut finding = captured(&found, cx);
            finding.gates = match &found["level"] {
                "warning" => !cx.has_flag("--exit-zero-on-warning"),
                level => level != "info",
            };
            let is_unread = matches!(&found["rule"], "invalid-syntax" | "io" | "panic");
            let stage = if is_unread { Stage::Syntax } else { Stage::Lints };
            failures.push(Failure::diagnostic(finding, "", stage));
        } else if let Some(found) =
            pattern!(r"^Found (\d+) diagnostic|^All checks passed").captures(&line)
        {
            count = found.get(1).map_or(Some(0), |it| it.as_str().parse().ok());
        }
    }
    let explained = count == Some(failures.len());
    (explained || !failures.is_empty())
        .then(|| Observation { explained, ..Observation::of(failures, explained) })
}
