//! `mypy --output json`: one object a line, and a blank line when clean.

use checkride_findings::{Context, Failure, Observation, Output, Stage, pattern};
use checkride_model::Finding;
use serde::Deserialize;

#[derive(Deserialize)]
struct Message {
    file: String,
    /// -1 if unknown, as is `column`, which counts from 0.
    line: i32,
    column: i32,
    message: String,
    hint: Option<String>,
    code: Option<String>,
    severity: String,
}

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let mut failures = Vec::new();
    let mut stopped = false;
    for line in output.stdout().filter(|line| !line.trim().is_empty()) {
        let message: Message = serde_json::from_str(&line).ok()?;
        let stage = match message.code.as_deref() {
            _ if message.severity != "error" => Stage::Lints,
            None | Some("syntax") => Stage::Syntax,
            Some("name-defined" | "import" | "import-not-found" | "import-untyped") => Stage::Names,
            Some(_) => Stage::Types,
        };
        stopped |= stage == Stage::Syntax;
        let finding = Finding {
            file: cx.file(&message.file),
            line: message.line.try_into().ok(),
            column: u32::try_from(message.column).ok().map(|column| column + 1),
            rule: message.code.unwrap_or_default(),
            message: message.message,
            gates: message.severity == "error",
            severity: Some(message.severity),
        };
        let mut failure = Failure::diagnostic(finding, "", stage);
        failure.detail.extend(message.hint.map(|hint| format!("\n  note: {hint}")));
        failures.push(failure);
    }
    // With a config that it cannot read, mypy warns, drops its settings and may exit 0.
    let complaint = pattern!(r"^\S+\.(toml|ini|cfg): |INTERNAL ERROR|^Traceback|^mypy: |: error: ");
    let explained = !output.stderr().any(|line| complaint.is_match(&line));
    let mut seen = Observation { explained, ..Observation::of(failures, explained && !stopped) };
    let words = cx.argv.iter().skip(1).filter_map(|word| word.to_str());
    seen.coverage.roots = Some(words.map(|word| cx.file(word)).collect());
    Some(seen)
}
