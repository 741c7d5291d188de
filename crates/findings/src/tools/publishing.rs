//! The checks of a package as it would be published. What they find is laid at its `package.json`.

use checkride_model::Finding;
use serde_json::Value;

use super::{captured, in_file};
use crate::output::{Output, pattern};
use crate::{Context, Observation};

/// Numbered lines under `Errors:`, `Warnings:` and `Suggestions:`.
pub fn parse_publint(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let mut lines = output.stdout();
    lines.find(|line| line.starts_with("Linting..."))?;
    let (mut findings, mut level) = (Vec::new(), String::new());
    for line in lines {
        if let Some(found) = pattern!(r"^\d+\. (.*)").captures(&line) {
            let (gates, severity) = (level == "error", Some(level.clone()));
            findings.push(Finding { gates, severity, ..in_manifest("", &found[1], cx) });
        } else if let Some(heading) = line.strip_suffix("s:") {
            level = heading.to_lowercase();
        }
    }
    Some(Observation::of(findings, true))
}

/// It lists the problems that a profile or its config ignores too, so the list proves nothing.
pub fn parse_attw(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let report: Value = output.json()?;
    report.get("analysis")?;
    let problems = report["problems"].as_object().into_iter().flatten();
    let findings = problems.flat_map(|(kind, all)| {
        all.as_array().into_iter().flatten().map(move |problem| {
            let keys = ["entrypoint", "typesFileName", "fileName", "resolutionKind"];
            let words: Vec<_> = keys.iter().filter_map(|key| problem[key].as_str()).collect();
            in_manifest(kind, &words.join(" "), cx)
        })
    });
    Some(Observation::of(findings, false))
}

/// The lines that `pack` and `smoke` print.
pub fn parse_builtin(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let report: Value = output.json()?;
    let read = |line: String| {
        Some(in_manifest("", &pattern!(r"^check-\w+: (.*)").captures(&line)?[1], cx))
    };
    Some(Observation::of(output.stderr().filter_map(read), report.get("error").is_none()))
}

/// The compiler's diagnostics, at their places in the docs. A syntax error hides the rest.
pub fn parse_snippets(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let passed = output.json::<Value>()?["ok"].as_bool()?;
    let diagnostic = pattern!(
        r"^(?<file>\S.*?)\((?<line>\d+),(?<column>\d+)\): error (?<rule>TS\d+): (?<message>.*)$"
    );
    let read = |line: String| Some(captured(&diagnostic.captures(&line)?, cx));
    Some(Observation::of(output.stderr().filter_map(read), passed))
}

fn in_manifest(rule: &str, message: &str, cx: &Context<'_>) -> Finding {
    Finding { rule: rule.to_owned(), ..in_file("package.json", message, cx) }
}
