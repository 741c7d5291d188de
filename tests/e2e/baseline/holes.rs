//! Runs whose findings are all grandfathered, and which must stay red all the same.

use serde_json::json;

use super::{FILE, adopted, keys, python, set_keys};
use crate::gate::support::{Gate, HOLD, plus};

const RUFF: &str = "ruff check --no-cache --output-format=json .";

/// Its check `own` borrows ruff's parser, and ends with whatever `$THEN` says.
fn scripted() -> Gate {
    let gate = python(&[("a.py", "import os\nimport re\n")]);
    let script = format!(r#"{RUFF}; eval "${{THEN:-exit 1}}""#);
    let own = json!({ "name": "ruff", "command": "sh", "args": ["-c", script] });
    gate.tune("/checks", json!({ "lint": false, "own": own }));
    gate.check("baseline").green();
    gate.check("").green().shows("own", json!({ "baselined": 2 }));
    gate.write("a.py", "import os\n");
    gate
}

#[test]
fn a_crash_after_known_findings_masks_nothing_and_prunes_nothing() {
    let gate = scripted();
    let before = gate.read(FILE);
    for (then, cause) in [
        ("exit 2", "exit code 2"),
        ("echo \"thread 'main' panicked at a.rs\" >&2; exit 1", "panicked"),
        (RUFF, "its report is incomplete"),
        ("kill -9 $$", "killed by signal 9"),
    ] {
        let run = gate.check_with(&[("THEN", then)], "").red("own").says(cause);
        run.shows("own", json!({ "baselined": null }));
        gate.check_with(&[("THEN", then)], "baseline").green().says("own is not recorded");
        assert_eq!(gate.read(FILE), before, "{then}");
    }
}

#[test]
fn a_failure_without_findings_or_without_a_report_stays_red() {
    let gate = scripted();
    let before = gate.read(FILE);
    for printed in ["[]", "no report"] {
        let script = format!("echo '{printed}'; exit 1");
        gate.tune("/checks/own", json!({ "args": ["-c", script] }));
        gate.check("").red("own").shows("own", json!({ "baselined": null }));
        assert_eq!(gate.read(FILE), before, "{printed}");
    }
}

#[test]
fn a_timeout_or_an_interrupt_writes_nothing() {
    let mut gate = scripted();
    let before = gate.read(FILE);
    gate.set_env("THEN", format!("trap 'exit 0' INT TERM; {HOLD}"));
    for command in ["", "baseline"] {
        let mut child = gate.start_held(command);
        gate.sh(&format!("kill -INT {}", child.id()));
        assert!(!child.wait().unwrap().success());
    }
    let own =
        plus(gate.json("checkride.config.json")["checks"]["own"].take(), json!({ "timeout": 1 }));
    gate.tune("/checks", json!({ "own": own }));
    gate.check("").red("own").says("timed out");
    assert_eq!(gate.read(FILE), before);
}

#[test]
fn an_edit_to_the_file_during_a_run_is_not_overwritten() {
    let mut gate = scripted();
    gate.set_env("THEN", format!("{HOLD}; exit 1"));
    let child = gate.start_held("");
    set_keys(&gate, "other", json!(["a:b:c"]));
    gate.release(child).green().says("its baseline changed during the run");
    assert_eq!(keys(&gate, "other"), json!(["a:b:c"]));
}

#[test]
fn a_syntax_error_is_never_grandfathered() {
    let gate = adopted(&[("a.py", "import os\n")]);
    gate.write("a.py", "import os\ndef (\n");
    gate.check("").red("lint").says("ruff stopped short").says("a.py:2");
    let findings = gate.json(".check/lint.json");
    let key = |it: &serde_json::Value| {
        format!("a.py:{}:{}", it["code"].as_str().unwrap(), it["message"].as_str().unwrap())
    };
    let all: Vec<_> = findings.as_array().unwrap().iter().map(key).collect();
    gate.write(FILE, json!({ "slots": { "lint": all } }).to_string());
    gate.check("").red("lint");
    gate.remove(FILE);
    (1..=7).for_each(|n| gate.write(format!("b{n}.py"), "def (\n"));
    let advice = "leave it out; likewise b1.py, b2.py, b3.py, b4.py, b5.py and 2 more file(s)";
    gate.check("baseline").green().says("lint is not recorded").says(advice);
    assert_eq!(gate.json(FILE)["slots"], json!({}));
}
