//! `svelte-check --output=machine-verbose`: a time on each line, then a diagnostic or a keyword.

use std::ffi::OsString;

use checkride_findings::{Context, Failure, Observation, Output, Stage, pattern};
use checkride_model::{Finding, RawFiles};
use serde::Deserialize;
use serde_json::Value;

use crate::tools::tsc;

#[derive(Deserialize)]
struct Diagnostic {
    #[serde(rename = "type")]
    level: String,
    filename: String,
    start: Position,
    message: String,
    /// TypeScript's number, or the name that Svelte or the CSS checker gives.
    #[serde(default)]
    code: Value,
    #[serde(default)]
    source: String,
}

/// From 0.
#[derive(Deserialize)]
struct Position {
    line: u32,
    character: u32,
}

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    // It runs once for each project.
    let (mut failures, mut started, mut completed) = (Vec::new(), 0, Vec::new());
    for line in output.stdout() {
        let Some(found) = pattern!(r"^\d+ (.*)$").captures(&line) else { continue };
        started += usize::from(found[1].starts_with("START "));
        if found[1].starts_with('{') {
            failures.push(serde_json::from_str::<Diagnostic>(&found[1]).ok()?.failure(cx));
        } else if let Some(end) = pattern!(r"^COMPLETED \d+ FILES (\d+) ERRORS").captures(&found[1])
        {
            completed.extend(end[1].parse::<usize>());
        }
    }
    let is_error = |it: &&Failure| it.finding.severity.as_deref() == Some("error");
    let explained = completed.len() == started
        && completed.iter().sum::<usize>() == failures.iter().filter(is_error).count();
    (started > 0).then(|| Observation { explained, ..Observation::of(failures, explained) })
}

/// Older releases exit 0 after a crash.
pub fn judge(code: i32, _: &[OsString], raw: &RawFiles) -> Result<bool, String> {
    let crash = Output::new(raw).stdout().find(|line| pattern!(r"^\d+ FAILURE ").is_match(line));
    crash.map_or(Ok(code == 0), Err)
}

impl Diagnostic {
    fn failure(self, cx: &Context<'_>) -> Failure {
        let is_error = self.level == "ERROR";
        let number = self.code.as_u64().and_then(|it| u32::try_from(it).ok());
        let (message, rest) = self.message.split_once('\n').unwrap_or((&self.message, ""));
        let finding = Finding {
            file: cx.file(&self.filename),
            line: Some(self.start.line.saturating_add(1)),
            column: Some(self.start.character.saturating_add(1)),
            rule: number
                .map_or_else(|| self.code.as_str().unwrap_or("").into(), |it| format!("TS{it}")),
            message: message.to_owned(),
            severity: Some(self.level.to_lowercase()),
            gates: is_error || cx.has_flag("--fail-on-warnings"),
        };
        let is_promoted = cx
            .flag_value("--compiler-warnings")
            .is_some_and(|it| !finding.rule.is_empty() && it.contains(&finding.rule));
        let stage = match number {
            _ if !is_error || is_promoted || self.source.ends_with("css") => Stage::Lints,
            Some(code) => tsc::stage(&finding, code),
            // Svelte's compiler stops at a component's first error.
            None => Stage::Syntax,
        };
        let mut failure = Failure::diagnostic(finding, "", stage);
        failure.detail.extend(rest.lines().map(|line| format!("\n{line}")));
        Failure { reason: rest.to_owned(), ..failure }
    }
}
