//! Verdicts that come from a tool's report. `Err` says why there is none.

use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader};

use checkride_findings::first_json;
use checkride_model::RawFiles;
use serde_json::Value;

const OLDEST_FALLOW_SCHEMA: u64 = 7;
const SEVERITIES: [&str; 5] = ["info", "low", "moderate", "high", "critical"];

/// Fallow exits 0 on duplicates and on findings that its config calls warnings.
pub(crate) fn fallow(exit_code: i32, raw: &RawFiles) -> Result<bool, String> {
    let are_clean = all_reports("fallow", "\"schema_version\"", raw, fallow_is_clean)?;
    Ok(are_clean && exit_code == 0)
}

fn fallow_is_clean(report: &Value) -> Result<bool, String> {
    if report["error"] == true {
        return Err(first_line(&report["message"], "fallow reported an error"));
    }
    if report["schema_version"].as_u64().is_none_or(|version| version < OLDEST_FALLOW_SCHEMA) {
        return Err(format!(
            "fallow's report needs a schema_version of {OLDEST_FALLOW_SCHEMA} or later; upgrade it"
        ));
    }
    let length = |key: &str| report[key].as_array().map(|list| list.len() as u64);
    let issues = match report["kind"].as_str().unwrap_or_default() {
        "dead-code" => {
            report["summary"]["total_issues"].as_u64().or(report["total_issues"].as_u64())
        }
        "dupes" => length("clone_groups"),
        "health" => length("findings"),
        other => return Err(format!("fallow's report is of the unknown kind `{other}`")),
    };
    let issues = issues.ok_or("fallow's report does not say how many issues it found")?;
    // A threshold such as a lowest score fails without listing an issue.
    let mut gates = report["gate_outcomes"].as_object().into_iter().flat_map(|all| all.values());
    let failed_a_gate = gates.any(|gate| gate["status"] == "fail" && gate["enforced"] == true);
    Ok(issues == 0 && !failed_a_gate)
}

/// With `--json`, pnpm's exit code need not follow `--audit-level`.
pub(crate) fn audit(exit_code: i32, argv: &[OsString], raw: &RawFiles) -> Result<bool, String> {
    let rank = |severity: &str| SEVERITIES.iter().position(|known| *known == severity);
    let words: Vec<_> =
        argv.iter().filter_map(|it| it.to_str()).flat_map(|it| it.split('=')).collect();
    let level = words.windows(2).rfind(|pair| pair[0] == "--audit-level");
    let level = level.and_then(|pair| rank(pair[1])).unwrap_or(1);
    let mut counted_any = false;
    let are_clean = all_reports("pnpm audit", "\"vulnerabilities\"", raw, |report| {
        let Some(totals) = report["metadata"]["vulnerabilities"].as_object() else {
            return Err(first_line(&report["error"]["message"], "pnpm audit reached no verdict"));
        };
        let counted = totals.iter().filter(|(_, count)| *count != 0);
        let counted: Vec<_> = counted.filter_map(|(name, _)| rank(name)).collect();
        counted_any |= !counted.is_empty();
        // The totals include advisories that the repo has chosen to ignore.
        let listed = report["advisories"].as_object().and_then(|advisories| {
            advisories.values().map(|it| rank(it["severity"].as_str()?)).collect::<Option<Vec<_>>>()
        });
        Ok(listed.unwrap_or(counted).iter().all(|severity| *severity < level))
    })?;
    // Only an advisory explains a failing exit code.
    Ok(are_clean && (exit_code == 0 || exit_code == 1 && counted_any))
}

/// Whether each report on stdout is clean: a script may run its tool more than once.
///
/// Every report holds `mark`, so a line with it that starts no report is one that went unread.
fn all_reports(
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

fn first_line(message: &Value, otherwise: &str) -> String {
    message.as_str().and_then(|text| text.lines().next()).unwrap_or(otherwise).to_owned()
}
