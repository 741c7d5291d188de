//! Reading a tool's reports for its verdict. `Err` says why there is none.

use std::fs::File;
use std::io::{BufRead, BufReader};

use checkride_findings::first_json;
use checkride_model::RawFiles;
use serde_json::Value;

/// Whether each report on stdout is clean: a script may run its tool more than once.
///
/// Every report holds `mark`, so a line with it that starts no report is one that went unread.
pub(crate) fn all_reports(
    tool: &str,
    mark: &str,
    raw: &RawFiles,
    mut is_clean: impl FnMut(&Value) -> Result<bool, String>,
) -> Result<bool, String> {
    let absent = || format!("{tool} printed no JSON report");
    let unreadable = || format!("{tool} printed a report that cannot be read");
    let file = File::open(raw.stdout.as_ref().ok_or_else(absent)?).map_err(|_| unreadable())?;
    let mut reader = BufReader::new(file);
    let mut verdict = None;
    while let Some(&first) = reader.fill_buf().map_err(|_| unreadable())?.first() {
        if first == b'{' {
            let report = first_json(&mut reader).and_then(Result::ok).ok_or_else(unreadable)?;
            verdict = Some(is_clean(&report)? && verdict != Some(false));
        } else {
            let mut line = Vec::new();
            reader.read_until(b'\n', &mut line).map_err(|_| unreadable())?;
            if String::from_utf8_lossy(&line).contains(mark) {
                return Err(unreadable());
            }
        }
    }
    verdict.ok_or_else(absent)
}

pub(crate) fn json_on_stdout(raw: &RawFiles) -> Option<Value> {
    first_json(BufReader::new(File::open(raw.stdout.as_ref()?).ok()?))?.ok()
}

pub(crate) fn first_line(message: &Value, otherwise: &str) -> String {
    message.as_str().and_then(|text| text.lines().next()).unwrap_or(otherwise).to_owned()
}
