//! `biome check --reporter=json`, and the text of `biome format`.

use checkride_findings::{Context, Observation, Output, captured, pattern};
use checkride_model::Finding;
use serde::Deserialize;

#[derive(Deserialize)]
struct Report {
    summary: Summary,
    diagnostics: Vec<Diagnostic>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    errors: usize,
    warnings: usize,
    #[serde(default)]
    diagnostics_not_printed: usize,
}

#[derive(Deserialize)]
struct Diagnostic {
    severity: String,
    message: String,
    category: Option<String>,
    #[serde(default)]
    location: Location,
}

#[derive(Default, Deserialize)]
struct Location {
    path: Option<String>,
    start: Option<Position>,
}

#[derive(Clone, Copy, Deserialize)]
struct Position {
    line: u32,
    column: u32,
}

pub fn parse_check(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let Report { summary, diagnostics } = output.json()?;
    let is_error = |severity: &str| matches!(severity, "error" | "fatal");
    let errors = diagnostics.iter().filter(|it| is_error(&it.severity)).count();
    let warnings = diagnostics.iter().filter(|it| it.severity == "warning").count();
    let complete = (errors, warnings, 0)
        == (summary.errors, summary.warnings, summary.diagnostics_not_printed)
        && diagnostics.iter().all(|it| it.category.as_deref() != Some("parse"));
    let warnings_gate = cx.has_flag("--error-on-warnings") || cx.is_wrapped(&["biome"]);
    let findings =
        diagnostics.into_iter().map(|Diagnostic { severity, message, category, location }| {
            // Line 0 stands for the whole file.
            let start = location.start.filter(|start| start.line > 0);
            Finding {
                file: cx.file(&location.path.unwrap_or_default()),
                line: start.map(|start| start.line),
                column: start.map(|start| start.column),
                rule: category.unwrap_or_default(),
                message,
                gates: is_error(&severity) || warnings_gate && severity == "warning",
                severity: Some(severity),
            }
        });
    Some(Observation::of(findings, complete))
}

/// Each diagnostic opens with `<place> <category> ━━━`, and its first marked line is its message.
pub fn parse_format(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let heading = pattern!(r"^(?<file>\S.*?)(?::(?<line>\d+):(?<column>\d+))? (?<rule>\S+) ━+$");
    let (mut findings, mut errors) = (Vec::<Finding>::new(), None);
    for line in output.stderr().chain(output.stdout()) {
        if let Some(found) = heading.captures(&line) {
            findings.push(captured(&found, cx));
        } else if let Some(found) = pattern!(r"^Found (\d+) errors?\.").captures(&line) {
            errors = found[1].parse().ok();
        } else if line.starts_with("Checked ") {
            errors.get_or_insert(0);
        } else if let Some(found) = pattern!(r"^  [×✖] (.*)").captures(&line)
            && let Some(last) = findings.last_mut().filter(|last| last.message.is_empty())
        {
            last.message = found[1].to_owned();
        }
    }
    let complete = errors == Some(findings.len()) && findings.iter().all(|it| it.rule == "format");
    Some(Observation::of(findings, complete))
}
