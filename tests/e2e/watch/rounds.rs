//! What an edit reruns, and what a round says.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;

use serde_json::json;

use super::Watch;
use crate::gate::support::{
    CONFIG, EVERY_TARGET, Gate, HOLD, NOTHING_BAD, cached, logging, wait_until,
};

/// Starts on the monorepo, and waits for its first verdict.
#[track_caller]
pub fn watching(gate: &Gate) -> Watch<'_> {
    let mut watch = Watch::start(gate, "");
    watch.concludes(0, EVERY_TARGET);
    watch
}

#[test]
fn a_traced_check_reruns_for_what_it_read_in_the_repo_or_out() {
    let gate = Gate::probing(r#"grep -q fine read.txt && grep -q fine "$HOME/setting""#);
    gate.sh(r#"echo fine | tee read.txt unread.txt >"$HOME/setting""#);
    let mut watch = Watch::start(&gate, "");
    watch.concludes(0, "probe");
    watch.save("unread.txt", "edited");
    watch.concludes(0, "");
    watch.save("read.txt", "still fine");
    watch.concludes(0, "probe");
    gate.write("../home/setting", "broken");
    watch.concludes(1, "probe");
}

#[test]
fn an_edit_reruns_what_it_reaches_and_a_failure_elsewhere_stands() {
    let gate = Gate::monorepo().by_scope();
    let mut watch = watching(&gate);
    watch.save("lone/src.txt", "BAD");
    assert_eq!(watch.until("changed")["paths"], json!(["lone/src.txt"]));
    assert_eq!(watch.concludes(1, "lone")["delta"]["new"], 1);

    watch.save("app/src.txt", "edited");
    let verdict = watch.concludes(1, "app web");
    assert_eq!(verdict["failing"], json!(["lone:probe"]));
    assert_eq!(
        (&verdict["delta"]["new"], &verdict["delta"]["still_failing"]),
        (&json!(0), &json!(1))
    );
    assert_eq!(gate.json(".check/summary.json")["checks_run"], 4);

    watch.save("lone/src.txt", "fine\n");
    assert_eq!(watch.concludes(0, "")["delta"]["fixed"], 1);
}

#[test]
fn an_edit_that_reaches_many_checks_runs_or_replays_each_once() {
    let gate = Gate::with(json!({})).by_scope();
    let names = Vec::from_iter((10..60).map(|at| format!("c{at}")));
    for name in &names {
        let script = if name == "c59" { "! grep -q BAD src.txt" } else { "true" };
        gate.tune("/checks", json!({ name: cached(name, script) }));
    }
    gate.write("src.txt", "fine");
    let all = names.join(" ");
    for flags in ["--concurrency 1", "--concurrency 3"] {
        let mut watch = Watch::start(&gate, flags);
        watch.until("waiting");
        gate.take_log();
        watch.save("src.txt", &format!("BAD {flags}"));
        assert_eq!(watch.concludes(1, &all)["failing"], json!(["c59"]));
        watch.save("src.txt", "fine");
        assert_eq!(watch.concludes(0, "")["checks_run"], names.len());
    }
}

#[test]
fn each_round_reads_its_own_findings_and_leaves_the_baseline_alone() {
    let gate = Gate::with(json!({ "unclaimed": false }));
    gate.tune(
        "/targets/sh",
        json!({ "lang": "bash", "root": ".", "checks": { "lint": "shellcheck" } }),
    );
    gate.write("a.sh", "#!/bin/sh\necho $1\n");
    gate.check("baseline").green();
    let baseline = gate.read("checkride.baseline.json");
    let mut watch = Watch::start(&gate, "--junit report.xml");
    watch.concludes(0, "");
    watch.save("a.sh", "#!/bin/sh\ncd x\n");
    assert_eq!(watch.concludes(1, "")["delta"]["new"], 1);
    assert!(gate.read("report.xml").contains("SC2164"));
    watch.save("a.sh", "#!/bin/sh\n");
    assert_eq!(watch.concludes(0, "")["delta"]["fixed"], 1);
    assert_eq!(gate.read("checkride.baseline.json"), baseline);

    watch.save("a.sh", "#!/bin/sh\necho $1\n");
    watch.concludes(0, "");
    gate.remove("checkride.baseline.json");
    watch.concludes(1, "");
}

#[test]
fn a_check_whose_inputs_change_is_cancelled_and_another_goes_on() {
    let gate = Gate::with_targets("ts", &["one", "two"]).by_scope();
    let one =
        format!("grep -q edited src.txt || {{ : >\"$HOME/asleep\"; sleep 600; }}; {NOTHING_BAD}");
    gate.tune("/targets/one/checks", json!({ "probe": cached("one", &one) }));
    gate.tune("/targets/two/checks", json!({ "probe": cached("two", HOLD) }));
    gate.write(gate.home.join("hold"), "");
    let mut watch = Watch::start(&gate, "--concurrency 2");
    wait_until("both run", || ["asleep", "held"].iter().all(|it| gate.has(gate.home.join(it))));
    watch.save("one/src.txt", "edited, and BAD");
    assert_eq!(watch.until("cancelled")["check"], "one:probe");
    gate.remove(gate.home.join("hold"));
    assert_eq!(watch.concludes(1, "one one two")["failing"], json!(["one:probe"]));
}

#[test]
fn new_directories_and_targets_are_picked_up() {
    let gate = Gate::monorepo();
    let mut watch = watching(&gate);
    gate.sh(r#"mkdir -p ~/new/deep; : >~/new/deep/file; mv ~/new lone"#);
    watch.concludes(0, "lone");
    watch.save("lone/new/deep/file", "BAD");
    watch.concludes(1, "lone");
    let mut config = gate.json(CONFIG);
    let checks = json!({ "probe": cached("new", "true") });
    config["targets"]["new"] = json!({ "lang": "go", "root": "lone/new", "checks": checks });
    config["targets"]["lone"]["checks"]["probe"] = false.into();
    watch.save(CONFIG, &config.to_string());
    watch.concludes(0, "new");
}

#[test]
fn a_broken_config_is_shown_and_watching_goes_on() {
    let gate = Gate::probing("true");
    let config = gate.read(CONFIG);
    gate.write(CONFIG, "{");
    let mut watch = Watch::start(&gate, "--junit report.xml");
    assert!(watch.concludes(2, "")["error"].as_str().unwrap().contains(CONFIG));
    watch.save(CONFIG, &config);
    watch.concludes(0, "probe");
    watch.save(CONFIG, r#"{ "checks": { "lnit": "oxlint" } }"#);
    assert!(watch.concludes(2, "")["error"].as_str().unwrap().contains("lint"));
    assert!(!gate.has(".check/summary.json") && !gate.has("report.xml"));
    watch.save(CONFIG, &config.replace("\\ntrue", "\\nfalse"));
    watch.concludes(1, "probe");
}

#[test]
fn it_takes_a_runs_flags_and_an_uncached_command_runs_every_round() {
    let gate = Gate::monorepo().by_scope();
    gate.tune("/checks", json!({ "always": logging("always", "true") }));
    gate.publish();
    let mut watch = Watch::start(&gate, "--skip web");
    watch.concludes(0, "always app core lone");
    watch.save("core/src.txt", "edited");
    watch.concludes(0, "always app core");
    drop(watch);

    let mut watch = Watch::start(&gate, "--changed --no-cache --only probe");
    watch.concludes(0, "app core web");
    watch.save("lone/src.txt", "BAD");
    watch.concludes(1, EVERY_TARGET);
}

#[test]
fn another_run_can_come_between_rounds() {
    let gate = Gate::with_targets("ts", &["one", "two"]);
    gate.tune("/targets/one/checks", json!({ "probe": cached("one", "echo said") }));
    let mut watch = Watch::start(&gate, "");
    watch.concludes(0, "one two");
    gate.check("--only two").green();
    assert!(!gate.has(".check/one/probe.stdout.txt"));
    watch.save("two/src.txt", "edited");
    watch.concludes(0, "two");
    assert_eq!(gate.read(".check/one/probe.stdout.txt"), "said\n");
}

#[test]
fn a_signal_ends_it_and_its_checks() {
    let gate = Gate::probing(r#"echo $$ >"$HOME/id"; mv "$HOME/id" "$HOME/pid"; exec sleep 600"#);
    let mut watch = Watch::start(&gate, "");
    wait_until("the check runs", || gate.has(gate.home.join("pid")));
    assert_eq!(watch.stop().signal(), Some(15));
    gate.sh(r#"! kill -0 "$(cat "$HOME/pid")""#);
}

#[test]
fn people_are_shown_the_edit_the_checks_that_ran_and_the_delta() {
    let gate = Gate::monorepo();
    gate.warm();
    let mut child = gate.checkride("watch").spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut round = || {
        Vec::from_iter(lines.by_ref().take_while(|line| line != "Watching for changes.")).join("\n")
    };
    let first = round();
    gate.sh("echo BAD >~/draft; mv ~/draft lone/src.txt");
    let second = round();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(first, "\nChecking...\ncheckride: all 4 check(s) passed, nothing new");
    for part in ["lone/src.txt changed", "✘ lone:probe", "1 of 4 check(s) failing, 1 new"] {
        assert!(second.contains(part) && !second.contains("web"), "{second}");
    }
}
