//! Reports for CI and for people, each read back by a parser that is not ours.

mod code_quality;
mod github;
mod html;
mod sarif;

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
    let gate = Gate::with(json!({ "unclaimed": false, "undeclared": false }));
    let target = json!({ "lang": "bash", "root": "bin", "checks": { "lint": "shellcheck" } });
    gate.tune("/targets/sh", target);
    gate
}

pub fn reader(gate: &Gate, path: &str) -> String {
    format!("{}/readers/{path}", gate.sh(r#"echo "$TOOLBOX""#))
}

/// A test whose failure has more to it than its first line, and a command that says much.
fn failing_at_length() -> Gate {
    let gate = Gate::with(json!({ "talker": logging("talker", "seq -f 'line %g.' 99; exit 1") }));
    gate.write("pyproject.toml", "[tool.pytest.ini_options]\n");
    gate.write("test_a.py", "def test_a():\n    print('<b>said</b>')\n    assert [1] == [2]\n");
    gate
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
fn junit_has_the_whole_text_of_a_failure_after_a_merge_too() {
    let gate = failing_at_length();
    gate.check("--shard 1/1 --out ../shard").exits(1);
    for args in ["", "merge ../shard"] {
        gate.check(&format!("{args} --junit .check/a.xml")).red("talker test");
        let report = junit(&gate, ".check/a.xml");
        for (check, text) in
            [("test", "assert [1] == [2]"), ("test", "\n<b>said</b>"), ("talker", "line 1.")]
        {
            assert!(report[check][0][2].as_str().unwrap().contains(text), "{report:#}");
        }
    }
}

#[test]
fn an_interrupted_run_is_green_in_no_report() {
    let gate = Gate::probing("kill -TERM $PPID; sleep 60");
    let flags = "--junit .check/a.xml --sarif .check/a.sarif";
    assert!(!gate.checkride(flags).output().unwrap().status.success());
    assert_eq!(junit(&gate, ".check/a.xml")["totals"][2], 1);
    assert_eq!(
        sarif::runs(&gate, ".check/a.sarif")["checkride/"]["invocations"][0]["executionSuccessful"],
        false
    );
}

#[test]
fn a_report_that_cannot_be_written_is_exit_2_and_spares_the_others() {
    let gate = Gate::probing("true");
    gate.write("file", "");
    for flag in ["--sarif", "--code-quality", "--junit", "--html"] {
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
