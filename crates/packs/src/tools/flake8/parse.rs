//! flake8's default format. A config may add each line of source, and statistics.

use checkride_findings::{Context, Failure, Observation, Output, Stage, captured, pattern};

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let violation = pattern!(
        r"^(?:\./)?(?<file>\S.*?):(?<line>\d+):(?<column>\d+): (?<rule>[A-Z]+\d+) (?<message>.*)$"
    );
    // It reports a plugin's crash on stdout, and exits as it does for findings.
    let crash = pattern!(
        r#"^There was a critical error|" failed during execution due to |^\.\.\. stopped"#
    );
    let mut explained = !output.stderr().any(|line| line.starts_with("Traceback (most recent"));
    let (mut failures, mut printed) = (Vec::new(), false);
    for line in output.stdout() {
        printed |= line != "0";
        explained &= !crash.is_match(&line);
        failures.extend(violation.captures(&line).map(|found| {
            let finding = captured(&found, cx);
            let is_unread = matches!(&found["rule"], "E902" | "E999");
            let file = finding.file.clone();
            Failure::diagnostic(finding, file, if is_unread { Stage::Syntax } else { Stage::Lints })
        }));
    }
    (!printed || !failures.is_empty())
        .then(|| Observation { explained, ..Observation::of(failures, explained) })
}
