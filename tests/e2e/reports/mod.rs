//! Reports for CI and for people, each read back by a parser that is not ours.

mod github;
mod html;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use serde_json::{Value, json};

use crate::gate::support::{Gate, cached, logging, plus};

/// Markup, the end of a CDATA section, a workflow command, control bytes and invalid UTF-8.
const HOSTILE: &[u8] =
    b"</script><img src=x onerror=alert(1)> ]]> & {0} [a](1)\n::error::forged\n\x1b[31m\0\xff \xef\xbf\xbe 100%\n";
const HOSTILE_FILE: &str = "bin/<i>]]>&\"a,b::c%41\n#.sh";
const UNQUOTED: &str = "#!/bin/sh\necho $1\n";

/// `sh:lint` has a finding in a file with a hostile name, and `noisy` fails with hostile output.
fn hostile() -> Gate {
    let gate = linted();
    gate.write(HOSTILE_FILE, UNQUOTED);
    gate.write(OsStr::from_bytes(b"bin/\xff.txt"), "");
    gate.write("noise", HOSTILE);
    let noisy = logging("noisy", "cat noise; exit 3");
    gate.tune("/checks", json!({ "noisy": noisy, "fine": cached("fine", "true") }));
    gate
}

fn linted() -> Gate {
    let gate = Gate::with(json!({ "unclaimed": false }));
    let target = json!({ "lang": "bash", "root": "bin", "checks": { "lint": "shellcheck" } });
    gate.tune("/targets/sh", target);
    gate
}

fn reader(gate: &Gate, path: &str) -> String {
    format!("{}/readers/{path}", gate.sh(r#"echo "$TOOLBOX""#))
}

/// The one run in the file, which must validate.
#[track_caller]
fn sarif(gate: &Gate, file: &str) -> Value {
    let schema = "npm/node_modules/@microsoft/sarif-multitool-ts/assets/sarif-2.1.0.schema.json";
    let validator = reader(gate, "py/bin/check-jsonschema");
    gate.run(&validator, &["--schemafile", &reader(gate, schema), file]).exits(0);
    gate.json(file)["runs"][0].take()
}

/// The totals that the file states, and each case's results.
#[track_caller]
fn junit(gate: &Gate, file: &str) -> Value {
    let script = "
import json, sys
from junitparser import JUnitXml
xml = JUnitXml.fromfile(sys.argv[1])
results = lambda case: [[type(it).__name__, it.message, it.text] for it in case.result]
cases = {case.name: results(case) for suite in xml for case in suite}
print(json.dumps({'totals': [xml.tests, xml.failures, xml.errors, xml.skipped], **cases}))";
    gate.run(&reader(gate, "py/bin/python"), &["-c", script, file]).exits(0).json()
}

#[test]
fn sarif_validates_and_keeps_hostile_text_as_text() {
    let gate = hostile();
    gate.check("--sarif .check/new/dir/a.sarif").red("noisy sh:lint");
    let run = sarif(&gate, ".check/new/dir/a.sarif");
    let [finding, whole] = &run["results"].as_array().unwrap()[..] else { panic!("{run:#}") };
    assert_eq!(finding["ruleId"], "shellcheck/SC2086");
    let place = json!({
        "artifactLocation": {
            "uri": "bin/%3Ci%3E%5D%5D%3E%26%22a%2Cb%3A%3Ac%2541%0A%23.sh",
            "uriBaseId": "%SRCROOT%",
        },
        "region": { "startLine": 2, "startColumn": 6 },
    });
    assert_eq!(finding["locations"][0]["physicalLocation"], place);
    let message = whole["message"]["text"].as_str().unwrap();
    assert!(message.starts_with("noisy failed: exited 3\n</script>"), "{message}");
    assert!(message.contains(r"{{0}} \[a\](1)") && !message.contains(['\x1b', '\0']), "{message}");
}

#[test]
fn a_replayed_check_is_reported_like_a_fresh_one_with_its_baseline_states() {
    let gate = linted();
    gate.write("bin/old.sh", UNQUOTED);
    gate.check("baseline").green();
    gate.write("bin/new.sh", UNQUOTED);
    let results = |cached: Value| {
        gate.check("--sarif .check/a.sarif")
            .red("sh:lint")
            .shows("sh:lint", json!({ "cached": cached }));
        sarif(&gate, ".check/a.sarif")["results"].take()
    };
    let fresh = results(Value::Null);
    assert_eq!(fresh, results(true.into()));
    let state = |result: &Value| {
        let file = &result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
        json!([file, result["baselineState"], result["level"], result["suppressions"][0]["kind"]])
    };
    let states: Value = fresh.as_array().unwrap().iter().map(state).collect();
    let expected = json!([
        ["bin/new.sh", "new", "error", null],
        ["bin/old.sh", "unchanged", "note", "external"],
    ]);
    assert_eq!(states, expected);
}

#[test]
fn junit_loads_and_tells_failures_from_errors_and_skips() {
    let gate = hostile();
    let slow = plus(logging("slow", "sleep 60"), json!({ "timeout": 0.1 }));
    gate.tune("/checks", json!({ "slow": slow }));
    let run = gate.check("--junit .check/a.xml").red("noisy sh:lint slow");
    let report = junit(&gate, ".check/a.xml");
    let (all, skipped) = (run.names(|_| true).len(), run.names(|it| it["skipped"] == true).len());
    assert_eq!(report["totals"], json!([all, 2, 1, skipped]));
    assert_eq!(report["fine"], json!([]));
    assert_eq!(report["slow"][0][0], "Error");
    assert_eq!(report["links"][0][0], "Skipped");
    let text = |check: &str| report[check][0][2].as_str().unwrap().to_owned();
    assert!(text("sh:lint").starts_with(r#"bin/<i>]]>&"a,b::c%41\n#.sh:2:6"#), "{report:#}");
    assert!(text("noisy").starts_with("</script><img src=x onerror=alert(1)> ]]> &"), "{report:#}");
}

#[test]
fn an_interrupted_run_is_green_in_no_report() {
    let gate = Gate::probing("kill -TERM $PPID; sleep 60");
    let flags = "--junit .check/a.xml --sarif .check/a.sarif";
    assert!(!gate.checkride(flags).output().unwrap().status.success());
    assert_eq!(junit(&gate, ".check/a.xml")["totals"][2], 1);
    assert_eq!(sarif(&gate, ".check/a.sarif")["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn a_report_that_cannot_be_written_is_exit_2_and_spares_the_others() {
    let gate = Gate::probing("true");
    gate.write("file", "");
    for flag in ["--sarif", "--junit", "--html"] {
        gate.check(&format!("{flag} file/report")).exits(2).says("cannot write the report file/");
    }
    gate.check("--sarif file/report --html .check/a.html").exits(2);
    assert!(gate.has(".check/a.html"));
    gate.check_with(&[("GITHUB_STEP_SUMMARY", "file/x")], "--summary github").exits(2);
    gate.check("--sarif a --junit ./a").exits(2).says("give each its own file").ran("");
    gate.check("--sarif .check/summary.json").exits(2).says("is the run's summary").ran("");
    gate.check("--annotate gitlab").exits(2).says("github");
    gate.check("plan --sarif a").exits(2);
}
