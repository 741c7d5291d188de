//! Verdicts that come from a tool's report. `Err` says why there is none.

use std::ffi::OsString;
use std::fs::File;
use std::io::BufReader;

use checkride_findings::first_json;
use checkride_model::RawFiles;
use serde_json::Value;

const OLDEST_FALLOW_SCHEMA: u64 = 7;
const SEVERITIES: [&str; 5] = ["info", "low", "moderate", "high", "critical"];

/// Fallow exits 0 on duplicates and on findings that its config calls warnings.
pub(crate) fn fallow(exit_code: i32, raw: &RawFiles) -> Result<bool, String> {
    let report = json_on_stdout(raw).ok_or("fallow printed no JSON report")?;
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
    Ok(issues == 0 && !failed_a_gate && exit_code <= 1)
}

/// With `--json`, pnpm's exit code need not follow `--audit-level`.
pub(crate) fn audit(argv: &[OsString], raw: &RawFiles) -> Result<bool, String> {
    let report = json_on_stdout(raw).ok_or("pnpm audit printed no report")?;
    let Some(totals) = report["metadata"]["vulnerabilities"].as_object() else {
        return Err(first_line(&report["error"]["message"], "pnpm audit reached no verdict"));
    };
    let rank = |severity: &str| SEVERITIES.iter().position(|known| *known == severity);
    let words: Vec<_> =
        argv.iter().filter_map(|it| it.to_str()).flat_map(|it| it.split('=')).collect();
    let level = words.windows(2).rfind(|pair| pair[0] == "--audit-level");
    let level = level.and_then(|pair| rank(pair[1])).unwrap_or(1);
    // The totals include advisories that the repo has chosen to ignore.
    let listed = report["advisories"].as_object().and_then(|advisories| {
        advisories.values().map(|it| rank(it["severity"].as_str()?)).collect::<Option<Vec<_>>>()
    });
    let found = listed.unwrap_or_else(|| {
        totals.iter().filter(|(_, count)| *count != 0).filter_map(|(name, _)| rank(name)).collect()
    });
    Ok(found.iter().all(|severity| *severity < level))
}

pub(crate) fn json_on_stdout(raw: &RawFiles) -> Option<Value> {
    first_json(BufReader::new(File::open(raw.stdout.as_ref()?).ok()?))?.ok()
}

fn first_line(message: &Value, otherwise: &str) -> String {
    message.as_str().and_then(|text| text.lines().next()).unwrap_or(otherwise).to_owned()
}
