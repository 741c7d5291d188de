//! SARIF 2.1.0, as GitHub's code scanning reads it.

mod categories;

use std::collections::BTreeSet;
use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::record::{Alert, Record};
use crate::text::plain;
use categories::{Category, categories};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// Code scanning keeps this many results of a run, and refuses a run with five times as many.
const MOST_RESULTS: usize = 5_000;
const NOT_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

#[derive(Serialize)]
struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'a str,
    version: &'a str,
    runs: Vec<Run<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run<'a> {
    tool: Value,
    automation_details: Value,
    invocations: Value,
    properties: Value,
    #[serde(serialize_with = "one_at_a_time")]
    results: (&'a Record, Vec<Alert<'a>>),
}

pub fn sarif(record: &Record, out: &mut dyn Write) -> io::Result<()> {
    let runs = categories(record).iter().map(|category| run(record, category)).collect();
    serde_json::to_writer_pretty(&mut *out, &Log { schema: SCHEMA, version: "2.1.0", runs })?;
    writeln!(out)
}

/// `start` has no white space.
pub(crate) fn is_ours(start: &str) -> bool {
    start.starts_with(r#"{"$schema":"#)
        && start.contains(r#""runs":[{"tool":{"driver":{"name":"checkride""#)
}

fn run<'a>(record: &'a Record, Category { name, checks }: &Category<'a>) -> Run<'a> {
    let all = || checks.iter().flat_map(|&(entry, detail)| detail.alerts(entry));
    let failing_first = all().filter(|it| it.fails).chain(all().filter(|it| !it.fails));
    let alerts = Vec::from_iter(failing_first.take(MOST_RESULTS));
    let rules = BTreeSet::from_iter(alerts.iter().map(|alert| &alert.rule));
    let rules: Vec<_> = rules.into_iter().map(|id| json!({ "id": id })).collect();
    let summary = &record.summary;
    let all_finished = checks.iter().all(|(entry, _)| entry.exit_code != Some(-1));
    let version = env!("CARGO_PKG_VERSION");
    // All that comes before the id's last slash is the category.
    let path = ["checkride", &record.prefix, name].into_iter().filter(|part| !part.is_empty());
    Run {
        tool: json!({ "driver": { "name": "checkride", "version": version, "rules": rules } }),
        automation_details: json!({ "id": String::from_iter(path.map(|it| plain(it) + "/")) }),
        invocations: json!([{
            "executionSuccessful": all_finished && !(name.is_empty() && record.was_cut_short()),
            "endTimeUtc": summary.timestamp,
        }]),
        properties: json!({
            "ok": summary.ok,
            "checksRun": summary.checks_run,
            "partial": summary.run.partial,
            "omitted": all().count() - alerts.len(),
        }),
        results: (record, alerts),
    }
}

fn one_at_a_time<S: Serializer>(
    (record, alerts): &(&Record, Vec<Alert>),
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(alerts.iter().map(|alert| {
        json!({
            "ruleId": alert.rule,
            "level": if alert.fails { "error" } else { "warning" },
            "message": { "text": literal(&alert.words()) },
            "locations": [{ "physicalLocation": location(record, alert) }],
            "baselineState": "new",
            "properties": { "check": alert.entry.name },
        })
    }))
}

fn location(record: &Record, alert: &Alert) -> Value {
    let file = alert.file(record);
    let uri = utf8_percent_encode(&file, NOT_IN_A_PATH).to_string();
    let mut location = match file.starts_with('/') {
        true => json!({ "artifactLocation": { "uri": format!("file://{uri}") } }),
        false => json!({ "artifactLocation": { "uri": uri, "uriBaseId": "%SRCROOT%" } }),
    };
    if let Some(line) = alert.line() {
        location["region"]["startLine"] = line.into();
        if let Some(column) = alert.finding.column.filter(|column| *column > 0) {
            location["region"]["startColumn"] = column.into();
        }
    }
    location
}

/// Even a plain message has syntax: `{0}` is a placeholder, and `[a](b)` is a link.
fn literal(text: &str) -> String {
    let text = text.replace('{', "{{").replace('}', "}}");
    match text.contains("](") {
        true => text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]"),
        false => text,
    }
}
