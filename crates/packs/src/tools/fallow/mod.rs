//! fallow: dead code, duplicates and complexity, each judged by its report.

mod keying;
mod parse;

use std::ffi::OsString;

use checkride_model::CachePlace::Anywhere;
use checkride_model::{RawFiles, Verdict};
use serde_json::Value;

use crate::adapter::{Adapter, Run, Signal};
use crate::footprint::{Footprint, cache, user_config};
use crate::node::SOURCES;
use crate::usage::Usage;
use crate::verdicts::{all_reports, first_line};

pub(crate) const DEAD: Adapter = Adapter {
    slot: "dead",
    description: "Dead code and cycles (fallow)",
    run: Run::Tool("fallow dead-code --format json --quiet"),
    // Without a terminal it refuses to ask.
    fix: Some(Run::Tool("fallow fix --yes")),
    output_file: Some("dead.json"),
    footprint: FOOTPRINT,
    ..FALLOW
};

const FOOTPRINT: Footprint = Footprint {
    in_repo: &[cache(".fallow", Anywhere)],
    state: &[user_config(&["fallow/impact", "fallow/impact.json"])],
    ..Footprint::NONE
};

pub(crate) const DUPES: Adapter = Adapter {
    slot: "dupes",
    description: "Duplicated code (fallow)",
    run: Run::Tool("fallow dupes --format json --quiet"),
    output_file: Some("dupes.json"),
    ..FALLOW
};

pub(crate) const HEALTH: Adapter = Adapter {
    slot: "health",
    description: "Complexity (fallow)",
    run: Run::Tool("fallow health --format json --quiet"),
    output_file: Some("health.json"),
    git: true,
    ..FALLOW
};

const FALLOW: Adapter = Adapter {
    name: "fallow",
    detect: &[Signal::Files(CONFIGS.split_at(4).0)],
    hints: &[Signal::Dependency],
    verdict: Verdict::Own,
    judge: Some(judge),
    judges_commands: true,
    findings_exit: &[0, 1],
    walks: &[SOURCES, "**/*.{css,scss,html,mdx}"],
    configs: CONFIGS,
    obeys_ignore_rules: true,
    parse: Some(parse::parse),
    keying: Some(&keying::KEYING),
    starters: &[("fallow.toml", "# fallow's defaults apply.\n")],
    usage: &Usage {
        drops: "-o= -f= --save-baseline= --save-regression-baseline? --save-snapshot?",
        ..Usage::PLAIN
    },
    ..Adapter::PLAIN
};

/// The first four are its own.
#[rustfmt::skip]
const CONFIGS: &[&str] = &[
    "fallow.toml", ".fallow.toml", ".fallowrc.json", ".fallowrc.jsonc", "package.json",
    "tsconfig.json",
];

const OLDEST_FALLOW_SCHEMA: u64 = 7;

/// Fallow exits 0 on duplicates and on findings that its config calls warnings.
fn judge(exit_code: i32, _: &[OsString], raw: &RawFiles) -> Result<bool, String> {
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
