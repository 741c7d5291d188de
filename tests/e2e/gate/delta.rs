//! `--delta`, and `delta` in the summary.

use serde_json::{Value, json};

use super::rust::{self, LIB};
use super::support::{Gate, cached};

/// The summary's counts that are not 0.
#[track_caller]
fn assert_counts(gate: &Gate, expected: Value) {
    let mut counts = gate.json(".check/summary.json")["delta"].take();
    counts.as_object_mut().unwrap().retain(|_, count| count.as_u64().is_some_and(|it| it > 0));
    assert_eq!(counts, expected);
}

#[test]
fn a_new_failure_is_printed_once_and_the_gate_stays_red_while_it_lasts() {
    let gate = rust::package();
    gate.check("--delta").green().says("checkride: all 4 check(s) passed, nothing new");

    gate.edit(LIB, "one + other", "return one + other;");
    gate.check("--delta").red("lint").says("1 new, 0 fixed").says("help: remove `return`");
    assert_counts(&gate, json!({ "new": 1 }));

    let replayed = gate.check("--delta").red("lint").ran("");
    replayed.says("1 of 4 check(s) failing, nothing new").says("src/lib.rs:5").omits("help:");
    assert_counts(&gate, json!({ "still_failing": 1 }));

    gate.edit(LIB, "return one + other;", "one + other");
    gate.check("--delta").green().ran("").says("0 new, 1 fixed");
    gate.check("").green();
    assert_eq!(gate.json(".check/summary.json").get("delta"), None);
}

#[test]
fn what_a_run_did_not_check_is_never_fixed() {
    let gate = rust::package();
    gate.edit(LIB, "add(2, 2), 4", "add(2, 2), 5");
    gate.check("--only test").red("test");
    assert_counts(&gate, json!({ "new": 1 }));

    gate.check("--delta --only links").green().says("nothing new, 1 not checked");
    gate.edit(LIB, "one + other", "one + (other");
    gate.check("--delta --only test").red("test").says("1 new, 0 fixed, 1 not checked");
    gate.edit(LIB, "one + (other", "one + other");
    gate.check("--delta --only test").red("test").says("0 new, 1 fixed");
    assert_counts(&gate, json!({ "fixed": 1, "still_failing": 1 }));
}

#[test]
fn a_command_without_a_parser_is_one_failure_that_can_change() {
    let gate = Gate::with(json!({ "probe": cached("probe", "cat why.txt && exit 3 || true") }));
    gate.write("why.txt", "the disk is \u{1b}[31mfull\n");
    gate.check("--delta").red("probe").says("NEW (1)").says("the disk is").omits("\u{1b}");
    gate.check("--delta --no-cache").red("probe").says("nothing new").omits("the disk is");
    gate.write("why.txt", "the door is shut\n");
    gate.check("--delta").red("probe").says("CHANGED (1)").says("the door is shut");
    gate.remove("why.txt");
    gate.check("--delta").green().says("1 fixed");
}

#[test]
fn a_change_far_from_the_end_of_the_output_counts() {
    let gate = Gate::probing("cat why.txt; seq 200; exit 1");
    gate.write("why.txt", "the disk is full\n");
    gate.check("--delta").red("probe").says("NEW (1)");
    gate.write("why.txt", "the door is shut\n");
    gate.check("--delta").red("probe").says("CHANGED (1)");
}

#[test]
fn a_pytest_failure_that_returns_is_new_and_ruff_rewrites_nothing() {
    let gate = Gate::new();
    gate.configure(json!({ "targets": { "py": { "lang": "python", "root": "." } } }));
    gate.write("pytest.ini", "[pytest]\n");
    gate.write("ruff.toml", "fix = true\nfix-only = true\n[lint]\nselect = ['F']\n");
    let failing = "import os\ndef test_a():\n    assert False\n";
    gate.write("test_a.py", failing);
    gate.check("--only lint").exits(1);
    assert_eq!(gate.read("test_a.py"), failing);
    gate.check("--delta --only test").exits(1).says("1 new");
    gate.edit("test_a.py", "False", "True");
    gate.check("--delta --only test").green();
    // What is unchecked is ruff's finding.
    assert_counts(&gate, json!({ "fixed": 1, "unchecked": 1 }));
    gate.write("test_a.py", failing);
    gate.check("--delta --only test").exits(1).says("1 new");

    // Neither a skip nor a pass with a failed teardown fixes anything.
    let tests = "import pytest\n@pytest.fixture\ndef torn():\n    yield\n    raise OSError\n\
                 def test_a(): pytest.skip()\ndef test_b(torn): pass\ndef test_c(): pass\n";
    gate.write("test_a.py", format!("{failing}def test_b(): assert 0\ndef test_c(): assert 0\n"));
    gate.check("--delta --only test").exits(1).says("2 new");
    gate.write("test_a.py", tests);
    gate.check("--delta --only test").exits(1);
    assert_counts(&gate, json!({ "fixed": 1, "changed": 1, "unchecked": 2 }));
}

#[test]
fn each_branch_has_its_own_last_run() {
    let gate = Gate::probing("test -e ok");
    gate.commit();
    gate.check("--delta").red("probe").says("1 new");
    gate.sh("git switch -qc other; touch ok");
    gate.check("--delta").green().says("nothing new");
    gate.sh("git switch -q -; rm ok");
    gate.check("--delta").red("probe").says("nothing new");
}
