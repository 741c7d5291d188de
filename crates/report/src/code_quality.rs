//! GitLab's Code Quality report.

use std::collections::HashMap;
use std::io::{self, Write};

use checkride_model::Digest;
use serde_json::json;

use crate::record::Record;

pub fn code_quality(record: &Record, out: &mut dyn Write) -> io::Result<()> {
    let (mut repeats, mut separator) = (HashMap::<_, u64>::new(), "");
    out.write_all(b"[")?;
    for alert in record.checks().flat_map(|(entry, detail)| detail.alerts(entry)) {
        let (file, words) = (alert.file(record), alert.words());
        // GitLab shows one finding for each fingerprint, and compares branches by them. So one has
        // no line in it, nor the output of a check that failed as a whole.
        let message = if alert.finding.file.is_empty() { "" } else { &words };
        let identity = Digest::of_value((&alert.entry.name, &alert.rule, &file, message));
        let repeat = repeats.entry(identity).and_modify(|count| *count += 1).or_default();
        let issue = json!({
            "engine_name": "checkride",
            "check_name": alert.rule,
            "description": words,
            "fingerprint": Digest::of_value((identity, *repeat)).to_string(),
            "severity": if alert.fails { "major" } else { "minor" },
            "location": { "path": file, "lines": { "begin": alert.line().unwrap_or(1) } },
        });
        write!(out, "{separator}\n{issue}")?;
        separator = ",";
    }
    out.write_all(b"\n]\n")
}

/// `start` has no white space.
pub(crate) fn is_ours(start: &str) -> bool {
    start == "[]" || start.starts_with(r#"[{"engine_name":"checkride""#)
}
