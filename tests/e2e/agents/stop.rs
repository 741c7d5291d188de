//! The ways in which a stop gate can hang, loop or pass unchecked.

use std::io::Write;

use serde_json::json;

use super::vendor::Vendor::{Claude, Copilot, Cursor, Gemini};
use super::vendor::{Answer, Client};
use crate::gate::support::{CONFIG, logging, plus, wait_until};

#[test]
fn it_never_waits_for_stdin_to_close() {
    let client = Client::new(Claude);
    let with_stdin_open = |payload: String| {
        let mut child = client.hook("Stop").spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        stdin.write_all(payload.as_bytes()).unwrap();
        Answer::of(Claude, child.wait_with_output().unwrap().into())
    };
    // A message that was cut in the middle of an emoji.
    let payload = client.stop_payload("", false).to_string().replace("Done", r"\ud83d");
    with_stdin_open(payload).ends("green");
    with_stdin_open(String::new()).blocks("no hook payload came");
}

#[test]
fn it_stops_the_checks_and_blocks_before_the_hooks_time_limit() {
    let client = Client::new(Gemini);
    let gate = &client.gate;
    gate.edit(client.file(), "900000", "8000");
    gate.tune("/checks/probe", logging("probe", r#"echo $$ >"$HOME/pid"; exec sleep 600"#));
    client.stop().blocks("probe did not finish within the hook's time limit");
    wait_until("the check is gone", || {
        gate.run("sh", &["-c", r#"kill -0 $(cat "$HOME/pid")"#]).code != 0
    });

    let other_run = std::fs::File::open(gate.path(".check")).unwrap();
    other_run.lock().unwrap();
    gate.edit(client.file(), "8000", "1000");
    client.stop().blocks("the run did not finish");
}

#[test]
fn a_failure_that_is_still_there_ends_the_run() {
    let client = Client::new(Gemini);
    let gate = &client.gate;
    gate.tune("/checks/slow", logging("slow", "true"));
    let has_slow_run = |text: &str, is_red: bool| {
        gate.write("src/a.txt", text);
        assert_eq!(client.stop().json["decision"] == "deny", is_red);
        assert_eq!(gate.json(".check/summary.json")["ok"], !is_red);
        gate.take_log().contains(&"slow".to_owned())
    };
    assert!(has_slow_run("BAD", true));
    assert!(!has_slow_run("still BAD", true));
    assert_eq!(gate.json(".check/summary.json")["run"]["partial"], true);
    assert!(has_slow_run("fine", false));
}

#[test]
fn edits_earn_more_tries_but_no_loop_is_endless() {
    let client = Client::new(Gemini);
    let blocks_until_it_ends = |stop: &dyn Fn(usize) -> Answer| {
        (0..40).find(|turn| stop(*turn).json["decision"] != "deny")
    };
    let editing = |turn| {
        client.gate.write("src/a.txt", format!("BAD {turn}"));
        client.stop_again()
    };
    assert_eq!(blocks_until_it_ends(&editing), Some(20));
    // Nothing tells of this check's inputs, nor of its failure.
    let silent = json!({ "command": "false" });
    client.gate.configure(json!({ "checks": { "links": false, "probe": silent } }));
    assert_eq!(blocks_until_it_ends(&editing), Some(20));
    assert_eq!(blocks_until_it_ends(&|_| client.stop_again()), Some(3));
    // The harness's flag is stuck at false.
    assert_eq!(blocks_until_it_ends(&|_| client.stop()), Some(7));

    client.gate.sh("rm -r .check; : >.check");
    client.stop().blocks("could not run");
    client.stop_again().ends("The work is not done");
}

#[test]
fn a_run_that_verifies_nothing_is_never_green() {
    let client = Client::new(Claude);
    let gate = &client.gate;
    gate.publish();
    gate.tune("/gate", json!({ "only": ["probe"], "changed": true }));
    gate.publish();
    client.stop().ends("verified nothing ⚠ (affected-only");
    gate.write("src/a.txt", "changed\n");
    client.stop().ends("; only probe; affected-only)");
    gate.tune("/gate", json!({ "only": ["porbe"] }));
    client.stop().blocks("porbe");
    gate.tune("", json!({ "gate": { "skip": ["probe"] } }));
    client.stop().blocks("no check ran");
    gate.write(CONFIG, "{ broken");
    client.stop().blocks("could not run ⚠ (invalid checkride.config.json");
    gate.check("hooks remove gate").green().says("update .claude/settings.json");
}

#[test]
fn neither_variables_nor_leaving_the_repo_point_it_elsewhere() {
    let mut client = Client::new(Claude);
    client
        .gate
        .write(client.gate.home.join("easy.json"), r#"{"checks": {"x": {"command": "true"}}}"#);
    let easy = client.gate.home.join("easy.json");
    client.gate.set_env("CHECKRIDE_CONFIG", easy);
    client.gate.write("src/a.txt", "BAD\n");
    client
        .stop_with(&client.stop_payload(&client.gate.home, false).to_string())
        .blocks("failed: probe");

    // A worktree inside the first, on a commit from before the hooks.
    client.gate.sh("git worktree add -q .claude/worktrees/w; rm -r .claude/worktrees/w/.claude");
    client
        .stop_with(&client.stop_payload(".claude/worktrees/w/src", false).to_string())
        .ends("green");
}

#[test]
fn a_turn_is_gated_once_and_an_abort_not_at_all() {
    let mut client = Client::new(Claude);
    client.gate.write("src/a.txt", "BAD\n");
    let copilots = json!({
        "hook_event_name": "Stop", "session_id": "s1", "timestamp": "2026-01-01T00:00:00Z",
        "cwd": client.gate.repo, "stop_reason": "end_turn", "stop_hook_active": false,
    });
    client.vendor = Cursor;
    let cursors = client.stop_payload("", false);
    for (guest, payload) in [(Copilot, &copilots), (Cursor, &cursors)] {
        client.vendor = Claude;
        client.stop_with(&payload.to_string()).blocks("failed: probe");
        client.gate.check(&format!("hooks add --harness {guest:?}").to_lowercase()).green();
        client.stop_with(&payload.to_string()).ends("runs instead");
        client.stop().blocks("failed: probe");
    }
    client.vendor = Cursor;
    client
        .stop_with(&plus(cursors, json!({ "status": "aborted" })).to_string())
        .ends("user stopped");
}

#[test]
fn a_check_script_can_add_to_the_gate_but_cannot_fake_it() {
    let client = Client::new(Claude);
    let gate = &client.gate;
    let with_script = |script: &str| {
        let manifest = json!({ "packageManager": "npm@10.0.0", "scripts": { "check": script } });
        gate.write("package.json", manifest.to_string());
        client.stop()
    };
    with_script("true && checkride --out .check/mine").ends("green");
    with_script("checkride; echo custom trouble; exit 1").blocks("custom trouble");
    with_script("checkride --shard 1/1").ends("green");
    with_script("echo checkride").blocks("left no summary");
    gate.write("src/a.txt", "BAD\n");
    with_script("checkride || true").blocks("failed: probe");
    with_script("true").blocks("failed: probe");
    gate.tune("/checks", json!({ "easy": { "command": "true" } }));
    gate.write("easy.json", r#"{"checks": {"easy": {"command": "true"}}}"#);
    gate.publish();
    for flags in ["--only easy", "--skip probe", "--config easy.json", "; checkride --only easy"] {
        with_script(&format!("checkride {flags}")).blocks("failed: probe");
    }
}

#[test]
fn a_baseline_capture_does_not_stand_in_for_the_gate() {
    let client = Client::new(Claude);
    let gate = &client.gate;
    let scripts = json!({ "check": "checkride baseline" });
    let manifest = json!({ "packageManager": "npm@10.0.0", "scripts": scripts });
    gate.write("package.json", manifest.to_string());
    let lint = json!({ "name": "ruff", "command": "echo", "args": ["[]"] });
    gate.tune("/checks", json!({ "lint": lint }));
    gate.write("src/a.txt", "BAD\n");
    client.stop().blocks("failed: probe");
    gate.tune("/gate", json!({ "only": ["lint", "probe"] }));
    client.stop().blocks("failed: probe");
}

#[test]
fn a_hook_finds_the_repos_own_checkride_and_node() {
    let client = Client::new(Claude);
    let gate = &client.gate;
    let manifest =
        json!({ "devDependencies": { "checkride": "1" }, "packageManager": "npm@10.0.0" });
    gate.write("package.json", manifest.to_string());
    gate.check("agent-setup").green();
    gate.sh(r#"mkdir -p node_modules/.bin; mv "$HOME/bin/checkride" node_modules/.bin"#);
    gate.write(".nvmrc", "v7 # old\n");
    for (release, code) in [("v7.9.0", 1), ("v7.10.0", 0), ("v70.0.0", 1)] {
        let node = gate.home.join(format!(".nvm/versions/node/{release}/bin/node"));
        gate.write_script(node, &format!("exit {code}"));
    }
    gate.tune(
        "/checks/probe",
        json!({ "command": "node", "args": ["missing.js"], "cache": false }),
    );
    let payload = client.stop_payload("src", false).to_string();
    let hook = || {
        let mut hook = client.hook("Stop");
        hook.current_dir(gate.path("src"));
        hook
    };
    client.answer(&mut hook(), &payload).ends("green");
    client.answer(hook().env("CHECKRIDE_NODE_BIN", "off"), &payload).blocks("failed: probe");
}

#[test]
fn a_preflight_blocks_stands_down_or_lets_the_checks_run() {
    let client = Client::new(Claude);
    client.gate.tune("/gate", json!({ "preflight": "pre flight.sh" }));
    client.stop().blocks("preflight pre flight.sh");
    client.gate.write("pre flight.sh", "echo log in first; exit 2");
    client.stop().blocks("log in first");
    client.gate.write_script("pre flight.sh", "exit 1");
    client.stop().ends("verified nothing");
    client.gate.write_script("pre flight.sh", "exit 0");
    client.stop().ends("green");
}
