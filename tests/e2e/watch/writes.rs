//! A check's own writes start no round, and an edit is never taken for one.

use serde_json::{Value, json};

use super::Watch;
use crate::gate::support::{Gate, HOLD, cached, logging, plus, wait_until};
use crate::packs::overwrites::building;

/// Asserts what the first round runs, and that the next is the one for an edit.
#[track_caller]
fn settles(check: Value, exit_code: u8, first: &str) -> Value {
    let gate = Gate::with(json!({ "probe": check })).by_scope();
    gate.write(".gitignore", ".check/\n*.log\nscratch.*\n.ruff_cache/\n");
    gate.write("src.txt", "");
    gate.write("same.txt", "same\n");
    let mut watch = Watch::start(&gate, "--html report.html");
    watch.concludes(exit_code, first);
    watch.save("src.txt", "edited");
    assert_eq!(watch.until("changed")["paths"], json!(["src.txt"]));
    watch.concludes(exit_code, if exit_code == 0 { "probe" } else { first })
}

#[test]
fn outputs_and_caches_are_known_at_once() {
    let script = "mkdir -p gen .ruff_cache; echo $$ >gen/id; echo $$ >.ruff_cache/id";
    settles(plus(cached("probe", script), json!({ "outputs": ["gen"] })), 0, "probe");
}

#[test]
fn ignored_files_and_unchanged_bytes_are_known_after_one_rerun() {
    for script in ["echo $$ >run.log", "rm -f *.log; : >$$.log", "echo same >~/x; mv ~/x same.txt"]
    {
        settles(cached("probe", script), 0, "probe probe");
    }
}

#[test]
fn what_a_build_writes_is_put_back_in_each_round_and_starts_none() {
    let script = "cp src/a.js web/a.js; : >web/chunk-$$.js";
    for gate in [building(script), building(script).by_scope()] {
        gate.write("web/a.js", "mine\n");
        let mut watch = Watch::start(&gate, "");
        for (source, exit_code) in [("new, again\n", 0), ("broken\n", 0), ("new\n", 1)] {
            watch.concludes(exit_code, "");
            assert_eq!(gate.sh("cat web/a.js; ls web"), "mine\na.js\nb.js");
            watch.save("src/a.js", source);
            assert_eq!(watch.until("changed")["paths"], json!(["src/a.js"]));
        }
        watch.concludes(0, "");
    }
}

#[test]
fn a_source_that_never_holds_still_is_no_green_and_no_loop() {
    let verdict = settles(logging("probe", "echo $$ >>history.txt"), 2, "probe probe probe");
    assert!(
        verdict["error"].as_str().unwrap().contains("history.txt changes whenever"),
        "{verdict}"
    );
}

/// The check passes on what it read first, and no event could stop it.
#[test]
fn a_file_that_comes_while_a_check_runs_is_checked_before_any_verdict() {
    for name in ["new.txt", "ignored.log"] {
        let gate = Gate::probing(&format!("test ! -e {name} || exit 1; {HOLD}"));
        gate.write(".gitignore", ".check/\n*.log\n");
        gate.write(gate.home.join("hold"), "");
        let mut watch = Watch::start(&gate, "");
        wait_until("the check is held", || gate.has(gate.home.join("held")));
        gate.write(name, "");
        gate.remove(gate.home.join("hold"));
        watch.concludes(1, "probe probe");
    }
}

#[test]
fn a_save_in_every_pass_is_an_edit_each_time() {
    let script = r#"n=$(cat src.txt); : >"$HOME/read-$n"; [ "$n" != 6 ] && sleep 600"#;
    let gate = Gate::probing(script);
    gate.write("src.txt", "0");
    gate.commit();
    let mut watch = Watch::start(&gate, "");
    for count in 0..6 {
        wait_until("it is read", || gate.has(gate.home.join(format!("read-{count}"))));
        watch.save("src.txt", &(count + 1).to_string());
    }
    watch.concludes(1, &["probe"; 7].join(" "));
}

#[test]
fn the_fresh_mtime_that_makes_cargo_look_again_is_no_edit() {
    let gate = Gate::with(json!({ "lint": false, "test": false }));
    gate.write("Cargo.toml", "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2024'\n");
    gate.write("src/lib.rs", "");
    gate.sh(
        "cargo generate-lockfile --offline -q; echo broken >~/old; touch -t 200001010000 ~/old",
    );
    let mut watch = Watch::start(&gate, "");
    watch.concludes(0, "");
    gate.sh("mv ~/old src/lib.rs");
    watch.concludes(1, "");
    let passes = watch.seen.iter().filter(|event| event["event"] == "changed").count();
    assert_eq!(passes, 2, "{}", watch.transcript());
}

#[test]
fn an_edit_to_an_output_after_its_check_has_ended_is_checked() {
    let maker =
        plus(cached("maker", "echo made >gen.txt"), json!({ "outputs": ["gen.txt"], "order": 1 }));
    let reader = cached("reader", &format!("grep -q made gen.txt || exit 1; {HOLD}"));
    let gate = Gate::with(json!({ "maker": maker, "reader": reader }));
    gate.write("gen.txt", "made\n");
    gate.commit();
    gate.write(gate.home.join("hold"), "");
    let mut watch = Watch::start(&gate, "");
    wait_until("the reader is held", || gate.has(gate.home.join("held")));
    // A file's time can lag the clock by a tick.
    std::thread::sleep(std::time::Duration::from_millis(20));
    watch.save("gen.txt", "edited\n");
    gate.remove(gate.home.join("hold"));
    watch.until("changed");
    watch.until("verdict");
    let passes = Vec::from_iter(watch.seen.iter().filter(|event| event["event"] == "changed"));
    assert_eq!(passes[1]["paths"], json!(["gen.txt"]), "{}", watch.transcript());
}

#[test]
fn a_checks_logs_do_not_hide_another_ignored_file_that_comes_beside_them() {
    let gate =
        Gate::probing(&format!(": >$$.log; test ! -e local.env || exit 1; {HOLD}")).by_scope();
    gate.write(".gitignore", ".check/\n*.log\n*.env\n");
    gate.write("src.txt", "");
    let mut watch = Watch::start(&gate, "");
    watch.concludes(0, "probe probe");
    assert!(watch.stderr().contains(".log was written each time"), "{}", watch.transcript());
    gate.remove(gate.home.join("held"));
    gate.write(gate.home.join("hold"), "");
    watch.save("src.txt", "edited");
    wait_until("the check is held", || gate.has(gate.home.join("held")));
    gate.write("local.env", "");
    gate.remove(gate.home.join("hold"));
    watch.concludes(1, "probe probe");
}

#[test]
fn ignored_names_that_share_no_extension_are_known_after_two_reruns() {
    settles(cached("probe", ": >scratch.$$"), 0, "probe probe probe");
}
