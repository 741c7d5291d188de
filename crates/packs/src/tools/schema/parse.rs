//! The built-in `schema` check: values that their JSON Schema refuses.

use checkride_findings::{Context, Failure, Observation, Output, Stage, in_file};
use checkride_model::Finding;
use serde::Deserialize;

/// Stands before the place in the data, which ends a message.
const AT: &str = " (at #";

#[derive(Deserialize)]
struct Report {
    errors: Vec<Problem>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Problem {
    file: String,
    line: Option<u32>,
    column: Option<u32>,
    keyword: String,
    /// `None` where a file or a rule could not be checked at all.
    instance_path: Option<String>,
    param: Option<String>,
    message: String,
}

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let report: Report = output.json().or_else(|| output.report())?;
    // A rule that cannot be used leaves all of its files unchecked.
    let is_whole = report.errors.iter().all(|it| it.instance_path.is_some());
    let failures = report.errors.into_iter().map(|problem| {
        let Problem { file, line, column, keyword, instance_path, param, message } = problem;
        let param = param.map(|name| format!(":{name}")).unwrap_or_default();
        let (message, stage) = match instance_path {
            Some(path) => (format!("{message}{AT}{path}{param})"), Stage::Lints),
            None => (message, Stage::Syntax),
        };
        let finding = Finding { line, column, rule: keyword, ..in_file(&file, message, cx) };
        Failure::diagnostic(finding, file, stage)
    });
    Some(Observation::of(failures, is_whole))
}

/// The `<instancePath>[:<param>]` that a finding's message ends with.
pub(crate) fn place_in_data(message: &str) -> &str {
    message.rsplit_once(AT).and_then(|(_, place)| place.strip_suffix(')')).unwrap_or_default()
}
