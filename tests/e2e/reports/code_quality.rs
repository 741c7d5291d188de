//! `--code-quality`, as GitLab documents it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{HOSTILE_FILE, UNQUOTED, hostile, linted};
use crate::gate::support::Gate;

fn issues(gate: &Gate) -> Vec<Value> {
    gate.check("--code-quality .check/quality.json").omits("will not replace");
    serde_json::from_value(gate.json(".check/quality.json")).unwrap()
}

#[test]
fn each_issue_has_the_fields_that_gitlab_requires() {
    let [finding, whole] = &issues(&hostile())[..] else { panic!("two checks fail") };
    assert_eq!(finding["check_name"], "shellcheck/SC2086");
    assert_eq!(finding["severity"], "major");
    assert_eq!(finding["location"], json!({ "path": HOSTILE_FILE, "lines": { "begin": 2 } }));
    assert_eq!(
        whole["location"],
        json!({ "path": "checkride.config.json", "lines": { "begin": 1 } })
    );
    let words = whole["description"].as_str().unwrap();
    assert!(words.starts_with("noisy failed: exited 3\n") && !words.contains('\x1b'), "{words}");
}

#[test]
fn fingerprints_differ_and_outlast_a_move_and_the_baseline_leaves_none() {
    let gate = linted();
    let fingerprints = |text: &str| {
        gate.write("bin/a.sh", text);
        BTreeSet::from_iter(issues(&gate).iter().map(|it| it["fingerprint"].to_string()))
    };
    assert!(fingerprints("#!/bin/sh\n").is_empty());
    let twice = format!("{UNQUOTED}echo $1\n");
    let before = fingerprints(&twice);
    assert_eq!(before.len(), 2);
    assert_eq!(fingerprints(&twice.replace('\n', "\n\n")), before);
    gate.check("baseline").green();
    assert!(fingerprints(&twice).is_empty());
}
