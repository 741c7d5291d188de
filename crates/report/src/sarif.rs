//! SARIF 2.1.0. All checks share one run, since code scanning takes few runs in a file.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, Write};

use checkride_model::Finding;
use checkride_model::summary::Entry;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::record::{Record, Standing};
use crate::text::{plain, plain_lines};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// Code scanning refuses a result with no location, so one without a file stands here.
const CONFIG: &str = "checkride.config.json";
const CHECK_FAILED: &str = "checkride/check-failed";
const NOT_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

#[derive(Serialize)]
struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'a str,
    version: &'a str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
struct Run<'a> {
    tool: Value,
    invocations: Value,
    properties: Value,
    #[serde(serialize_with = "one_at_a_time")]
    results: &'a Record,
}

pub fn sarif(record: &Record, out: &mut dyn Write) -> io::Result<()> {
    let mut rules = BTreeSet::new();
    rules.extend(results(record).map(|(_, rule, ..)| rule));
    let rules: Vec<_> = rules.into_iter().map(|id| json!({ "id": id })).collect();
    let summary = &record.summary;
    let all_finished = summary.checks.iter().all(|entry| entry.exit_code != Some(-1));
    let version = env!("CARGO_PKG_VERSION");
    let run = Run {
        tool: json!({ "driver": { "name": "checkride", "version": version, "rules": rules } }),
        invocations: json!([{
            "executionSuccessful": all_finished && !record.was_cut_short(),
            "endTimeUtc": summary.timestamp,
        }]),
        properties: json!({
            "ok": summary.ok,
            "checksRun": summary.checks_run,
            "partial": summary.run.partial,
        }),
        results: record,
    };
    serde_json::to_writer_pretty(
        &mut *out,
        &Log { schema: SCHEMA, version: "2.1.0", runs: [run] },
    )?;
    writeln!(out)
}

/// `start` has no white space.
pub(crate) fn is_ours(start: &str) -> bool {
    start.starts_with(r#"{"$schema":"#)
        && start.contains(r#""runs":[{"tool":{"driver":{"name":"checkride""#)
}

fn one_at_a_time<S: Serializer>(record: &Record, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(
        results(record)
            .map(|(entry, rule, standing, it)| result(record, entry, rule, standing, &it)),
    )
}

/// What each result is made of: its check, its rule's id, and its finding.
fn results(record: &Record) -> impl Iterator<Item = (&Entry, String, Standing, Cow<'_, Finding>)> {
    record.checks().flat_map(|(entry, detail)| {
        let findings = detail.findings.iter();
        let findings = findings
            .map(move |(standing, it)| (entry, rule_of(entry, it), *standing, Cow::Borrowed(it)));
        let is_unexplained = entry.reason.is_some() || detail.failing().next().is_none();
        findings.chain((!entry.ok && is_unexplained).then(|| {
            let message = format!("{} failed: {}", plain(&entry.name), detail.account(entry));
            let whole = Finding { message, ..Finding::default() };
            (entry, CHECK_FAILED.into(), Standing::Failing, Cow::Owned(whole))
        }))
    })
}

fn rule_of(entry: &Entry, finding: &Finding) -> String {
    let tool = entry.adapter.as_deref().unwrap_or(&entry.name);
    plain(&if finding.rule.is_empty() { tool.into() } else { format!("{tool}/{}", finding.rule) })
}

fn result(
    record: &Record,
    entry: &Entry,
    rule: String,
    standing: Standing,
    finding: &Finding,
) -> Value {
    let words = Some(finding.message.trim()).filter(|it| !it.is_empty()).unwrap_or(&rule);
    let is_baselined = standing == Standing::Baselined;
    let suppressions = is_baselined
        .then(|| json!({ "kind": "external", "justification": "Grandfathered by the baseline" }));
    json!({
        "ruleId": rule,
        "level": match standing {
            Standing::Failing => "error",
            Standing::Advisory => "warning",
            Standing::Baselined => "note",
        },
        "message": { "text": literal(words) },
        "locations": [{ "physicalLocation": location(record, finding) }],
        "baselineState": if is_baselined { "unchanged" } else { "new" },
        "suppressions": Vec::from_iter(suppressions),
        "properties": { "check": entry.name },
    })
}

fn location(record: &Record, finding: &Finding) -> Value {
    let file = record.locate(if finding.file.is_empty() { CONFIG } else { &finding.file });
    let uri = utf8_percent_encode(&file, NOT_IN_A_PATH).to_string();
    let mut location = match file.starts_with('/') {
        true => json!({ "artifactLocation": { "uri": format!("file://{uri}") } }),
        false => json!({ "artifactLocation": { "uri": uri, "uriBaseId": "%SRCROOT%" } }),
    };
    if let Some(line) = finding.line.filter(|line| *line > 0 && !finding.file.is_empty()) {
        location["region"]["startLine"] = line.into();
        if let Some(column) = finding.column.filter(|column| *column > 0) {
            location["region"]["startColumn"] = column.into();
        }
    }
    location
}

/// Even a plain message has syntax: `{0}` is a placeholder, and `[a](b)` is a link.
fn literal(text: &str) -> String {
    let text = plain_lines(text).replace('{', "{{").replace('}', "}}");
    match text.contains("](") {
        true => text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]"),
        false => text,
    }
}
