//! The exit code describes the tree as the run leaves it.

use serde_json::json;

use super::support::{CONFIG, Gate, HOLD, NOTHING_BAD, cached, in_wave, logging, plus};

/// `early` has read the tree by the time that `slow` is held.
fn early_and_slow() -> Gate {
    let slow = plus(logging("slow", HOLD), json!({ "inputs": ["other"] }));
    let gate = Gate::with(json!({ "early": cached("early", NOTHING_BAD), "slow": slow }));
    gate.write(".gitignore", ".check/\n*.env\n");
    gate.sh("mkdir src; echo fine | tee src/a other local.env");
    gate.publish();
    gate
}

#[test]
fn an_edit_after_a_check_has_run_replayed_or_been_left_out_counts() {
    for edit in ["src/a", "src/new", "local.env", "new.env"] {
        for flags in ["", "--no-cache", "--concurrency 2", "--changed"] {
            for is_warm in [false, true] {
                let gate = early_and_slow();
                gate.write("other", "selects slow");
                gate.tune("/checks/early", json!({ "inputs": ["src", "*.env"] }));
                if is_warm {
                    gate.check("").green();
                }
                gate.sh(&format!("git add {CONFIG}; git commit -qm config; git branch base"));
                let run = gate.start_held(&flags.replace("--changed", "--changed --base base"));
                gate.write(edit, "BAD");
                gate.release(run).red("early");
            }
        }
    }
}

#[test]
fn an_edit_that_a_running_check_has_missed_counts_and_reruns_no_other() {
    let gate = Gate::with(json!({
        "apart": plus(logging("apart", "true"), json!({ "inputs": ["other"] })),
        "probe": cached("probe", &format!("{NOTHING_BAD} || exit 1; {HOLD}")),
    }));
    gate.sh("echo fine | tee file other");
    let run = gate.start_held("");
    gate.write("file", "BAD");
    gate.release(run).red("probe").logged("apart probe probe").says("file was written");
}

#[test]
fn a_file_that_comes_and_goes_counts_under_any_glob_and_beside_any_save() {
    for (inputs, beside) in [("src/*", ":"), ("src/*.c", "echo >src/tmp; mv src/tmp src/notes")] {
        let probe = cached("probe", &format!("{HOLD}; rm src/needed.c"));
        let gate = Gate::with(json!({ "probe": plus(probe, json!({ "inputs": [inputs] })) }));
        gate.sh("mkdir src; touch src/a.c src/notes");
        let run = gate.start_held("");
        gate.sh(&format!("touch src/needed.c; {beside}"));
        gate.release(run).red("probe");
        gate.check("").red("probe");
    }
}

#[test]
fn a_check_that_is_added_during_the_run_counts() {
    let gate = early_and_slow();
    let run = gate.start_held("");
    gate.tune("/checks", json!({ "new": logging("new", "false") }));
    gate.release(run).red("new").says("starts over");
}

#[test]
fn a_tree_that_never_holds_still_has_no_verdict() {
    let gate = Gate::probing("touch made-$$").by_scope();
    let run = gate.checkride("").output().unwrap();
    let said = String::from_utf8_lossy(&run.stderr);
    assert!(run.status.code() == Some(2) && said.contains("last made-"), "{said}");
    assert_eq!(gate.take_log(), ["probe"; 3]);
    assert!(!gate.has(".check/summary.json"));
}

#[test]
fn a_checks_own_writes_cost_one_rerun_and_those_that_git_would_not_show_only_once() {
    for (script, later) in [
        ("echo $$ >>history", "probe probe"),
        ("echo $$ >run.log", "probe"),
        ("rm -f *.log; echo >$$.log", "probe"),
        ("echo same >same", "probe"),
        ("mkdir -p logs/$$; echo >logs/$$/a.log", "probe"),
    ] {
        let gate = Gate::with(json!({ "probe": logging("probe", script) }));
        gate.sh("echo '*.log' >>.gitignore; echo same >same; mkdir logs; touch history logs/keep");
        gate.check("").green().ran("probe probe");
        gate.check("").green().ran(later);
    }
}

#[test]
fn in_ci_what_git_would_not_show_is_a_checks_own_at_once() {
    let gate = Gate::with(json!({ "probe": logging("probe", "echo $$ >run.log") }));
    gate.sh("echo '*.log' >>.gitignore");
    gate.check_with(&[("CI", "true")], "").green().ran("probe");
}

#[test]
fn the_runs_own_output_in_a_file_of_the_repo_reruns_nothing() {
    let mut gate = Gate::probing("sleep 0.05");
    gate.put_on_path("checkride");
    gate.sh("checkride >report.txt 2>&1");
    assert_eq!(gate.take_log(), ["probe"]);
}

#[test]
fn a_pipeline_that_makes_uses_and_removes_a_file_runs_once_and_whole() {
    let gate = Gate::with(json!({
        "a-make": plus(logging("make", "mkdir gen; touch gen/a"), json!({ "inputs": ["gen", "seed"] })),
        "b-use": logging("use", &format!("test -e gen/a && {NOTHING_BAD}")),
        "c-clean": logging("clean", &format!("rm -r gen; {HOLD}")),
    }));
    gate.sh("touch seed file");
    gate.check("").green().logged("make use clean");
    let run = gate.start_held("");
    gate.write("file", "edited");
    gate.release(run).green().logged("make use clean make use clean");
}

#[test]
fn a_replay_sees_a_write_of_its_wave_that_a_later_check_undoes() {
    let gate = Gate::with(json!({
        "a-writer": in_wave(logging("writer", "cmp -s ~/next file || cp ~/next file")),
        "b-reader": in_wave(cached("reader", NOTHING_BAD)),
        "c-undoer": in_wave(logging("undoer", "grep -q fine file || echo fine >file")),
    }));
    gate.after("echo fine | tee file >~/next").green();
    gate.sh("echo BAD >~/next");
    gate.check("--concurrency 1").red("b-reader");
}

#[test]
fn a_command_that_names_its_own_output_is_replayed() {
    let copy = json!({ "command": "cp", "args": ["in", "out"], "cache": true, "outputs": ["out"] });
    let gate = Gate::with(json!({ "copy": copy }));
    gate.after("echo 1 >in; echo out >>.gitignore").green();
    gate.check("").green();
    gate.check("").green().shows("copy", json!({ "cached": true }));
}
