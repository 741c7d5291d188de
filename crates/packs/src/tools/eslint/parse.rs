//! `eslint --format json`, which lists clean files too.

use checkride_findings::{Context, Extent, Failure, Observation, Output, Stage};
use checkride_model::Finding;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    file_path: String,
    messages: Vec<Message>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    rule_id: Option<String>,
    severity: u8,
    message: String,
    line: Option<u32>,
    column: Option<u32>,
    #[serde(default)]
    fatal: bool,
}

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let files: Vec<File> = output.json()?;
    let max_warnings = cx.flag_value("--max-warnings");
    let warnings_gate = max_warnings.is_some() || cx.is_wrapped(&["eslint"]);
    let mut seen = Observation { complete: true, ..Observation::default() };
    for File { file_path, messages } in files {
        let file = cx.file(&file_path);
        for message in messages {
            let is_error = message.severity == 2;
            let finding = Finding {
                file: file.clone(),
                line: message.line,
                column: message.column,
                rule: message.rule_id.unwrap_or_default(),
                message: message.message,
                severity: Some(if is_error { "error" } else { "warning" }.to_owned()),
                gates: is_error || warnings_gate,
            };
            let stage = if message.fatal { Stage::Syntax } else { Stage::Lints };
            seen.failures.push(Failure { is_error, ..Failure::diagnostic(finding, &file, stage) });
        }
        seen.coverage.units.insert(file, Extent::Whole);
    }
    let warnings = seen.failures.iter().filter(|failure| !failure.is_error).count();
    seen.explained =
        max_warnings.and_then(|max| max.parse().ok()).is_none_or(|max| warnings <= max);
    Some(seen)
}
