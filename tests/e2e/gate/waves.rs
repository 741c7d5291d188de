//! A check that writes to the inputs of a later one in its wave, which has already replayed.

use serde_json::{Value, json};

use super::sequence;
use super::support::{Gate, NOTHING_BAD, cached, in_wave, logging, plus};

/// It writes only what differs, so that it is stored once it has nothing to do.
fn copy(from: &str, to: &str) -> String {
    format!("cmp -s {from} {to} || cp {from} {to}")
}

#[test]
fn a_replayed_check_is_looked_at_again_once_its_wave_has_written_to_its_inputs() {
    let gate = Gate::with(json!({
        "a-writer": in_wave(logging("writer", &copy("~/next", "file"))),
        "b-reader": in_wave(cached("reader", NOTHING_BAD)),
    }));
    gate.sh("echo fine | tee file >~/next");
    gate.check("").green();
    gate.check("").green().ran("writer");
    gate.after("echo BAD >~/next").red("b-reader").says("checking b-reader again");
}

#[test]
fn a_replayed_check_is_looked_at_again_once_its_wave_has_replaced_what_it_uses_outside_the_repo() {
    let install = "if [ -s next ]; then cat next >~/bin/helper; fi";
    // The second has a key of its own, which the write does not move.
    let writers =
        [logging("writer", install), plus(cached("writer", install), json!({ "tools": ["cat"] }))];
    let readers = [
        json!({ "inputs": [".gitignore"] }),
        json!({ "inputs": [".gitignore"], "tools": ["helper"] }),
        json!({ "inputs": [".gitignore", "../home/bin/helper"], "tools": ["sh"] }),
    ];
    for (writer, reader) in writers.iter().flat_map(|it| readers.iter().map(move |to| (it, to))) {
        let mut gate = Gate::with(json!({
            "a-writer": in_wave(writer.clone()),
            "b-reader": in_wave(plus(cached("reader", "helper"), reader.clone())),
        }));
        let bin = gate.add_to_path("bin");
        gate.write_script(bin.join("helper"), "exit 0");
        gate.check("").green();
        gate.after("touch next").green().ran("writer");
        gate.after("echo 'exit 1' >next").red("b-reader").says("checking b-reader again");
    }
}

#[test]
fn a_write_by_a_check_that_skips_itself_is_seen() {
    let writer = cached("writer", &format!("{}; exit 77", copy("~/next", "file")));
    let gate = Gate::with(json!({
        "a-writer": in_wave(plus(writer, json!({ "skipExitCode": 77 }))),
        "b-reader": in_wave(cached("reader", NOTHING_BAD)),
    }));
    gate.after("echo fine | tee file >~/next").green();
    gate.check("").green().ran("writer");
    gate.after("echo BAD >~/next").red("b-reader");
}

/// `types` runs `~/script`, in the wave of `links` and before it.
fn with_links_after_a_script(others: Value) -> Gate {
    let gate = Gate::with(plus(json!({ "types": logging("types", ". ~/script") }), others));
    gate.tune("/checks", json!({ "links": "links" }));
    gate.write("README.md", "[made](made.txt)\n");
    gate.write("../home/script", "");
    gate
}

#[test]
fn links_is_looked_at_again_once_its_wave_has_made_or_removed_a_links_target() {
    let gate = with_links_after_a_script(json!({}));
    gate.check("").red("links");
    gate.sh("echo 'touch made.txt' >~/script");
    gate.check("--concurrency 1").green().says("checking links again");
    gate.check("").green().shows("links", json!({ "cached": true }));
    gate.after("echo 'rm -f made.txt' >~/script").red("links");
}

#[test]
fn a_check_runs_if_what_it_needs_replayed_a_failure_and_then_passed() {
    for order in [json!("any"), json!("last")] {
        let needing = |check, needs| plus(check, json!({ "needs": [needs], "order": order }));
        let gate = with_links_after_a_script(json!({
            "second": needing(logging("second", "true"), "links"),
            "third": needing(logging("third", "false"), "second"),
        }));
        gate.check("").red("links").ran("types");
        gate.after("echo 'echo fine >README.md' >~/script")
            .red("third")
            .ran("types second third types");
    }
}

/// `b-copier` replays, and is looked at again once `~/next` has changed.
fn with_a_second_look(copier: &str, others: Value) -> Gate {
    let copier = plus(cached("copier", copier), json!({ "inputs": ["file", "copy"] }));
    let checks = json!({
        "a-writer": in_wave(logging("writer", &copy("~/next", "file"))),
        "b-copier": in_wave(copier),
    });
    let gate = Gate::with(plus(checks, others));
    gate.after("echo fine | tee file copy own >~/next").green();
    gate
}

#[test]
fn a_check_that_ran_after_a_replay_runs_again_if_that_one_then_runs_and_writes() {
    let reader = plus(logging("reader", "grep -q fine copy"), json!({ "needs": ["b-copier"] }));
    let apart = plus(logging("apart", "true"), json!({ "inputs": ["own"] }));
    let others = json!({ "c-reader": in_wave(reader), "d-apart": in_wave(apart) });
    let gate = with_a_second_look(&copy("file", "copy"), others);
    gate.after("echo BAD >~/next")
        .red("c-reader")
        .logged("writer reader apart copier reader writer copier");
}

#[test]
fn a_command_that_failed_gets_no_second_run() {
    let fixer = logging("fixer", "grep -q fine own || { echo fine >own; exit 1; }");
    let gate = with_a_second_look(&copy("file", "copy"), json!({ "c-fixer": in_wave(fixer) }));
    gate.after("echo other | tee own >~/next")
        .red("c-fixer")
        .logged("writer fixer writer copier writer copier");
}

#[test]
fn what_needs_a_check_is_skipped_if_that_fails_on_its_second_look() {
    let second = json!({ "needs": ["b-copier"], "inputs": ["own"] });
    let others = json!({
        "second": in_wave(plus(cached("second", "true"), second)),
        "third": plus(logging("third", "true"), json!({ "needs": ["second"] })),
    });
    let gate = with_a_second_look("grep -q fine file", others);
    gate.after("echo BAD >~/next").red("b-copier").selected("a-writer b-copier");
}

#[test]
fn a_run_that_is_cut_short_has_no_row_for_a_check_that_awaits_its_second_look() {
    let after = in_wave(plus(cached("after", "true"), json!({ "needs": ["b-copier"] })));
    let interrupt = "grep -q fine file || { kill -INT $PPID; exec sleep 30; }";
    let gate = with_a_second_look(interrupt, json!({ "after": after }));
    gate.sh("echo other >~/next");
    assert!(!gate.checkride("").output().unwrap().status.success());
    let summary = gate.json(".check/summary.json");
    let judged = summary["checks"].as_array().unwrap().iter().filter(|it| it["skipped"] != true);
    assert_eq!(Vec::from_iter(judged.map(|it| &it["name"])), ["a-writer", "b-copier"]);
}

#[test]
fn one_at_a_time_a_check_that_waited_keeps_its_turn() {
    for (others, flags) in [(1, ""), (1, "--no-cache"), (70, ""), (70, "--no-cache")] {
        let mut checks = json!({
            "a": in_wave(logging("a", "true")),
            "b": in_wave(plus(logging("b", "true"), json!({ "needs": ["a"] }))),
        });
        (0..others).for_each(|at| checks[format!("c{at}")] = in_wave(cached("c", "true")));
        let run = Gate::with(checks).check(&format!("--concurrency 1 {flags}")).green();
        assert_eq!(run.log[..3], ["a", "b", "c"]);
    }
}

#[test]
fn one_at_a_time_many_checks_that_waited_for_a_replay_keep_their_turns() {
    let mut checks = json!({ "a": in_wave(cached("a", "true")) });
    let waiting = in_wave(plus(logging("b", "true"), json!({ "needs": ["a"] })));
    (0..70).for_each(|at| checks[format!("b{at}")] = waiting.clone());
    checks["c"] = in_wave(logging("c", "true"));
    let gate = Gate::with(checks);
    gate.check("").green();
    gate.check("--concurrency 1").green().logged(&format!("{}c", "b ".repeat(70)));
}

#[test]
fn a_wave_whose_checks_write_to_later_ones_inputs_ends_as_an_uncached_one_does() {
    const CHECKS: usize = 6;
    sequence::for_each(10, |sequence| {
        let rng = &mut sequence.rng;
        let mut checks = json!({ "c0": in_wave(logging("c0", &copy("~/next", "f1"))) });
        for at in 1..CHECKS {
            let (from, to) = (format!("f{at}"), format!("f{}", rng.usize(at + 1..=at + 2)));
            let verdict = ["true", "! grep -q BAD"][usize::from(rng.u8(..3) == 0)];
            let script = format!("{}; cat {from}; {verdict} {from}", copy(&from, &to));
            let mut tuning = json!({ "cache": rng.u8(..4) > 0, "inputs": [from, to] });
            if at > 1 && rng.u8(..3) == 0 {
                tuning["needs"] = json!([format!("c{}", rng.usize(1..at))]);
            }
            checks[format!("c{at}")] = in_wave(plus(logging("any", &script), tuning));
        }
        sequence.note(format!("{checks:#}"));
        let gate = Gate::with(checks);
        for next in ["fine", "other", "BAD", "fine"] {
            let [truth, fast] = ["--no-cache", ""].map(|flags| {
                gate.sh(&format!("echo {next} >~/next; echo fine | tee f1 f2 f3 f4 f5 f6 f7"));
                let code = gate.check(&format!("--concurrency 1 {flags}")).output.code;
                // After a failure, a check that needs it may have run too.
                (code, (code == 0).then(|| gate.sh("cat f? .check/c?.stdout.txt")))
            });
            assert_eq!(fast, truth, "after {next}");
        }
    });
}
