//! `biome check --reporter=json`, and the text of `biome format`.

use checkride_findings::{Context, Observation, Output, captured, pattern};
use checkride_model::Finding;
use serde::Deserialize;
use serde_json::Value;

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
    /// Before 2.4 it is markup, and `description` holds its text.
    message: Value,
    description: Option<String>,
    category: Option<String>,
    #[serde(default)]
    location: Location,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Location {
    path: Value,
    start: Option<Position>,
    /// Before 2.4, offsets into `source_code` stand for `start`.
    span: Option<[usize; 2]>,
    source_code: Option<String>,
}

impl Location {
    fn start(&self) -> Option<Position> {
        self.start.or_else(|| {
            let before = self.source_code.as_ref()?.get(..self.span?[0])?;
            let column = before.rsplit('\n').next()?.chars().count() as u32 + 1;
            Some(Position { line: before.matches('\n').count() as u32 + 1, column })
        })
    }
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
    let findings = diagnostics.into_iter().map(
        |Diagnostic { severity, message, description, category, location }| {
            // Line 0 stands for the whole file.
            let start = location.start().filter(|start| start.line > 0);
            let path = location.path.get("file").unwrap_or(&location.path);
            Finding {
                file: cx.file(path.as_str().unwrap_or_default()),
                line: start.map(|start| start.line),
                column: start.map(|start| start.column),
                rule: category.unwrap_or_default(),
                message: message.as_str().map(str::to_owned).or(description).unwrap_or_default(),
                gates: is_error(&severity) || warnings_gate && severity == "warning",
                severity: Some(severity),
            }
        },
    );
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
