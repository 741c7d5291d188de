//! Go's linters: golangci-lint, staticcheck, deadcode and govulncheck.

use checkride_model::Finding;
use serde::Deserialize;

use super::{at_position, captured};
use crate::output::{Output, pattern};
use crate::{Context, Failure, Observation, Stage};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Report {
    #[serde(deserialize_with = "Option::deserialize")]
    issues: Option<Vec<Issue>>,
    #[serde(default)]
    report: Run,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Run {
    error: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Issue {
    from_linter: String,
    #[serde(default)]
    text: String,
    #[serde(default)]
    severity: String,
    pos: Position,
}

/// A line or column of 0 is unknown.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Position {
    #[serde(alias = "Filename")]
    file: String,
    #[serde(alias = "Line")]
    line: u32,
    #[serde(alias = "Column")]
    column: u32,
}

#[derive(Deserialize)]
struct Problem {
    code: String,
    severity: Option<String>,
    #[serde(default)]
    location: Position,
    #[serde(default)]
    message: String,
}

/// A package that does not compile is reported as `typecheck`, and then nothing else is.
pub fn parse_golangci(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let Report { issues, report } = output.json()?;
    let findings = issues.into_iter().flatten().map(|issue| Finding {
        rule: issue.from_linter,
        message: issue.text,
        severity: Some(issue.severity).filter(|word| !word.is_empty()),
        ..issue.pos.finding(cx)
    });
    let seen = unless_unbuilt(findings.collect(), "typecheck");
    let explained = report.error.is_empty();
    Some(Observation { explained, ..Observation::of(seen.failures, seen.complete && explained) })
}

pub fn parse_staticcheck(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let read = |line: String| {
        let Problem { code, severity, location, message } = serde_json::from_str(&line).ok()?;
        let gates = severity.as_deref() != Some("ignored");
        Some(Finding { rule: code, message, severity, gates, ..location.finding(cx) })
    };
    let findings: Vec<_> = output.stdout().map(read).collect::<Option<_>>()?;
    let complained = output.stderr().any(|line| !line.starts_with("warning: "));
    (!findings.is_empty() || !complained).then(|| unless_unbuilt(findings, "compile"))
}

pub fn parse_deadcode(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let unreachable = pattern!(r"^(?<file>.+?):(?<line>\d+):(?<column>\d+): (?<message>.*)$");
    let read = |line: String| Some(captured(&unreachable.captures(&line)?, cx));
    let findings: Vec<_> = output.stdout().map(read).collect::<Option<_>>()?;
    let stopped = output.stderr().any(|line| line.starts_with("deadcode: "));
    (!stopped).then(|| Observation::of(findings, true))
}

/// One finding for each vulnerability that the code calls, at its first example.
pub fn parse_govulncheck(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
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

impl Position {
    fn finding(self, cx: &Context<'_>) -> Finding {
        at_position(&self.file, self.line, self.column, cx)
    }
}

/// A compile error, which has the rule `unbuilt`, hides the findings of its package and others.
fn unless_unbuilt(findings: Vec<Finding>, unbuilt: &str) -> Observation {
    let complete = findings.iter().all(|finding| finding.rule != unbuilt);
    let failures = findings.into_iter().map(|finding| {
        let stage = if finding.rule == unbuilt { Stage::Types } else { Stage::Lints };
        Failure::diagnostic(finding, "", stage)
    });
    Observation::of(failures, complete)
}
