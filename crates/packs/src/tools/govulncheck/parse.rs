//! govulncheck's text.

use checkride_findings::{Context, Observation, Output, captured, pattern};
use checkride_model::Finding;

/// One finding for each vulnerability that the code calls, at its first example.
pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let heading = pattern!(r"^Vulnerability #\d+: (\S+)");
    let trace = pattern!(r"^\s+#1: (?<file>.+?):(?<line>\d+):(?<column>\d+): ");
    let closing = pattern!(r"^(No vulnerabilities found|Your code (is|may be) affected by)");
    let mut findings: Vec<Finding> = Vec::new();
    let (mut gates, mut in_title, mut ended) = (true, false, false);
    for line in output.stdout() {
        ended |= closing.is_match(&line);
        in_title &= line.starts_with("    ");
        if line.starts_with("=== ") {
            gates = line.contains("Symbol") || cx.has_flag("-scan");
        } else if let Some(found) = heading.captures(&line) {
            findings.push(Finding { rule: found[1].to_owned(), gates, ..Finding::default() });
            in_title = true;
        } else if let Some(last) = findings.last_mut() {
            if in_title {
                last.message = format!("{} {}", last.message, line.trim()).trim().to_owned();
            } else if let Some(found) = trace.captures(&line).filter(|_| last.file.is_empty()) {
                let Finding { file, line, column, .. } = captured(&found, cx);
                (last.file, last.line, last.column) = (file, line, column);
            }
        }
    }
    (ended || !findings.is_empty()).then(|| Observation::of(findings, ended))
}
