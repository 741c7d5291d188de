//! Remote execution. This server's runner makes the input tree the root file system, so each
//! repo holds the machine's own shell, with its libraries.

use std::os::unix::process::ExitStatusExt;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::servers::Server;
use crate::gate::support::{Gate, plus, wait_until};

/// Never ends on a worker, and ends at once here.
const STUCK: &str = "[ -e /etc/passwd ] || /bin/sleep 600";

/// It logs `name` only if it runs on this machine.
fn remote(name: &str, script: &str) -> Value {
    let script = format!("if [ -e /etc/passwd ]; then echo {name} >>\"$HOME/ran\"; fi\n{script}");
    let remote = json!({ "platform": { "OSFamily": "linux" } });
    json!({ "command": "/bin/sh", "args": ["-c", script, "sh", "{out}/extra.txt"], "remote": remote })
}

fn repo(url: &str, checks: Value) -> Gate {
    let mut gate = Gate::with(checks);
    gate.sh("tools='/bin/sh /bin/sleep /bin/mkdir /bin/chmod /bin/rm /bin/ln'
        cp --parents -L $tools $(ldd $tools | grep -o '/[^ :]* ' | sort -u) .");
    gate.connect(url);
    gate
}

#[test]
fn a_pass_on_a_worker_has_the_same_raw_output_and_a_failure_is_confirmed_here() {
    let server = Server::with_workers();
    let script = r#"read word <link; echo "{\"$word\": \"$FLAVOUR$SECRET\"}"; echo aside >&2
        echo more >"$1"; [ -L link ] && [ -d empty ] && [ "$word" = fine ] || exit 3"#;
    let probe = plus(remote("probe", script), json!({ "env": ["FLAVOUR"] }));
    let mut gate = repo(&server.url(), json!({ "probe": probe }));
    gate.set_env("FLAVOUR", "mint");
    gate.set_env("SECRET", "kept");
    gate.sh("mkdir empty; ln -s data/word link");
    let raw = || {
        ["probe.json", "probe.stderr.txt", "extra.txt"].map(|it| gate.read(format!(".check/{it}")))
    };
    for (word, exit, exit_code, ran, place) in [
        ("fine", 0, 0, "", "it ran on a worker"),
        ("wrong", 1, 3, "probe", "did not pass on a worker: aside"),
    ] {
        gate.write("data/word", format!("{word}\n"));
        let fields = json!({ "exit_code": exit_code, "output_file": "probe.json" });
        gate.check("").exits(exit).ran("probe").shows("probe", fields.clone());
        let here = raw();
        assert_eq!(here[0], format!("{{\"{word}\": \"mint\"}}\n"));
        gate.remove(".check");
        let run = gate.check("--remote-exec").exits(exit).ran(ran).warns(0);
        run.shows("probe", fields).because("probe", place);
        assert_eq!(raw(), here);
    }
}

#[test]
fn a_worker_that_lacks_a_tool_or_a_variable_decides_nothing() {
    let server = Server::with_workers();
    let with =
        |keys: Value| repo(&server.url(), json!({ "probe": plus(remote("probe", ""), keys) }));
    for check in [
        json!({ "command": "true" }),
        remote("probe", "ls || exit 1"),
        remote("probe", r#"[ -d "$TMPDIR" ]"#),
        plus(remote("probe", "ls || exit 77"), json!({ "skipExitCode": 77 })),
    ] {
        let run = with(check).check("--remote-exec").green().selected("probe").warns(1);
        run.says("may lack a tool or a variable").because("probe", "it ran here");
    }
    let sits_out = plus(remote("probe", "ls || exit 77; exit 1"), json!({ "skipExitCode": 77 }));
    with(sits_out).check("--remote-exec").red("probe");
}

#[test]
fn a_worker_has_a_path_and_a_home_and_gets_ours_only_by_name() {
    let server = Server::with_workers();
    let script = r#"/bin/sh -c 'echo "$PATH $HOME"'"#;
    let probe = plus(remote("probe", script), json!({ "cache": true }));
    let mut gate = repo(&server.url(), json!({ "probe": probe }));
    let seen = |gate: &Gate| {
        gate.check("--remote-exec").green().ran("").warns(0);
        gate.read(".check/probe.stdout.txt")
    };
    gate.add_to_path("first");
    let own = seen(&gate);
    assert!(own.contains("/bin") && !own.contains("first") && own.ends_with(" /tmp\n"), "{own}");
    gate.tune("/checks/probe", json!({ "env": ["PATH"] }));
    assert!(seen(&gate).contains("first"));
    gate.add_to_path("second");
    assert!(seen(&gate).contains("second"));
}

#[test]
fn an_operation_that_the_server_has_lost_is_started_again() {
    let server = Server::with_workers();
    let proxy = server.behind(json!({ "cut": "Execute", "at": "WaitExecution", "fault": 5 }));
    let gate = repo(&proxy.url(), json!({ "probe": remote("probe", "/bin/sleep 1") }));
    gate.check("--remote-exec").green().ran("").warns(0);
    assert_eq!([proxy.calls("Execute"), proxy.calls("WaitExecution")], [2, 1]);
}

#[test]
fn an_operations_error_is_quoted() {
    // `done`, and an `error` with code 8 and a message.
    let operation = [&[0x18, 1, 0x22, 12, 0x08, 8, 0x12, 8][..], b"no quota"].concat();
    let server = Server::with_workers();
    let proxy = server.behind(json!({ "at": "Execute", "answer": operation }));
    let gate = repo(&proxy.url(), json!({ "probe": remote("probe", "") }));
    gate.check("--remote-exec").green().ran("probe").says("ResourceExhausted: no quota");
}

#[test]
fn every_request_names_its_digest_function() {
    let server = Server::with_workers();
    let proxy = server.behind(json!({}));
    let probe = plus(remote("probe", "echo said"), json!({ "cache": true }));
    let gate = repo(&proxy.url(), json!({ "probe": probe }));
    gate.check("--remote-exec --remote-write").green();
    gate.check_clone(&proxy.url(), "--remote-exec").green();
    for (method, field) in [
        ("FindMissingBlobs", 3),
        ("BatchReadBlobs", 4),
        ("BatchUpdateBlobs", 5),
        ("UpdateActionResult", 5),
        ("GetActionResult", 6),
        ("Execute", 9),
    ] {
        let naming =
            proxy.request_ends().matches(&format!("{method} {:02x}01", field << 3)).count();
        assert!(naming > 0 && naming == proxy.calls(method), "{method}");
    }
}

#[test]
fn only_what_is_missing_is_uploaded() {
    let server = Server::with_workers();
    let proxy = server.behind(json!({}));
    let gate = repo(&proxy.url(), json!({ "probe": remote("probe", "") }));
    gate.check("--remote-exec").green().ran("");
    let uploads = || (proxy.calls("Write"), proxy.calls("BatchUpdateBlobs"));
    let first = uploads();
    assert!(first.0 > 0 && first.1 > 0);
    gate.check("--remote-exec").green().ran("");
    assert_eq!((uploads(), proxy.calls("Execute")), (first, 2));
    gate.write("new.txt", "new");
    gate.check("--remote-exec").green().ran("");
    assert_eq!(uploads(), (first.0, first.1 + 1));
}

#[test]
fn declared_outputs_come_back_and_nothing_else() {
    let server = Server::with_workers();
    let script = "/bin/rm -rf dist; /bin/mkdir -p gen dist/deep; echo made >dist/deep/tool
        /bin/chmod +x dist/deep/tool; echo 1 >gen/a.gen; echo 1 >gen/stray; echo 1 >stray";
    let maker =
        plus(remote("maker", script), json!({ "outputs": ["dist", "gen/*.gen"], "cache": true }));
    let gate = repo(&server.url(), json!({ "maker": maker }));
    gate.write(".gitignore", ".check/\ndist/\n*.gen\n");
    gate.write("dist/old", "");
    gate.check("--remote-exec --remote-write").green().ran("").warns(0).says("1 published");
    gate.sh(
        "test -x dist/deep/tool -a -e gen/a.gen -a ! -e gen/stray -a ! -e dist/old -a ! -e stray",
    );
    assert_eq!(gate.read("dist/deep/tool"), "made\n");
    gate.check_clone(&server.url(), "--remote-exec").shows("maker", json!({ "cached": true }));

    gate.tune("/checks/maker", json!({ "outputs": ["**/*.gen"] }));
    gate.check("--remote-exec")
        .green()
        .ran("maker maker")
        .says("does not start with a name in its root");
}

#[test]
fn a_targets_check_runs_in_its_root() {
    let server = Server::with_workers();
    let gate = repo(&server.url(), json!({ "unclaimed": false }));
    let script =
        r#"read word <src.txt; [ ! -e ../other/src.txt ] && echo $word >out.txt && echo 1 >"$1""#;
    let probe = plus(remote("probe", script), json!({ "outputs": ["out.txt"] }));
    gate.add_target("ts", "web");
    gate.add_target("ts", "other");
    gate.tune("/targets/web/checks", json!({ "probe": probe }));
    gate.check("--only web:probe --remote-exec").green().ran("").warns(0);
    assert_eq!([gate.read("web/out.txt"), gate.read(".check/web/extra.txt")], ["fine\n", "1\n"]);
}

#[test]
fn a_workers_pass_never_stands_for_this_machine() {
    let server = Server::with_workers();
    let probe = plus(remote("probe", "[ ! -e /etc/passwd ]"), json!({ "cache": true }));
    let gate = repo(&server.url(), json!({ "probe": probe }));
    gate.check("--remote-exec").green();
    gate.check("--remote-exec").green().shows("probe", json!({ "cached": true }));
    gate.check("").red("probe");
}

#[test]
fn a_timeout_on_a_worker_is_no_verdict_either() {
    let server = Server::with_workers();
    let probe = plus(remote("probe", STUCK), json!({ "timeout": 1 }));
    let run = repo(&server.url(), json!({ "probe": probe })).check("--remote-exec");
    run.green().ran("probe").because("probe", "it did not pass on a worker: timed out after 1s");
}

#[test]
fn an_interrupt_cancels_the_action() {
    let server = Server::with_workers();
    let proxy = server.behind(json!({}));
    let gate = repo(&proxy.url(), json!({ "probe": remote("probe", STUCK) }));
    let child = gate.checkride("--remote-exec").spawn().unwrap();
    wait_until("the action is sent", || proxy.calls("Execute") == 1);
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait_with_output().unwrap().status.signal(), Some(Signal::TERM.as_raw()));
    assert!(gate.read(".check/probe.stderr.txt").contains("interrupted by SIGTERM"));
    wait_until("the action is cancelled", || proxy.calls("CancelOperation") == 1);
    assert!(gate.take_log().is_empty());
}

#[test]
fn what_the_workers_cannot_finish_runs_here_and_is_not_stored_as_theirs() {
    let (server, no_workers) = (Server::with_workers(), Server::cache());
    let probe = plus(remote("probe", "echo said"), json!({ "cache": true, "outputs": [] }));
    let mut gate =
        repo(&no_workers.url(), json!({ "probe": probe, "red": remote("red", "exit 1") }));
    gate.check("--remote-exec")
        .red("red")
        .ran("probe red")
        .warns(1)
        .says("does not offer execution");
    for fault in [
        json!({ "at": "Execute", "fault": "die" }),
        json!({ "at": "Execute", "fault": 7 }),
        json!({ "at": "Execute", "fault": 9 }),
        json!({ "at": "Execute", "fault": 4 }),
    ] {
        let proxy = server.behind(fault);
        gate.connect(&proxy.url());
        gate.check("--remote-exec").red("red").ran("probe red").warns(1);
    }
}

#[test]
fn a_server_that_freezes_during_an_action_is_left() {
    let server = Server::with_workers();
    let proxy = server.behind(json!({}));
    let mut gate = repo(&proxy.url(), json!({ "probe": remote("probe", STUCK) }));
    gate.set_env("CHECKRIDE_REMOTE_TIMEOUT", "6");
    let child = gate.checkride("--remote-exec").spawn().unwrap();
    wait_until("the action is sent", || proxy.calls("Execute") == 1);
    server.signal(Signal::STOP);
    gate.write(gate.home.join("hold"), "");
    gate.release(child).green().ran("probe").warns(1).says("silent");
}

#[test]
fn a_worker_cannot_write_outside_the_outputs() {
    let server = Server::with_workers();
    let outputs =
        |script| plus(remote("maker", script), json!({ "outputs": ["dist", "dist/aa/bb/c"] }));
    let proxy = server.behind(json!({ "at": "Execute", "swap": ["dist/aa/bb/c", "dist/../../c"] }));
    let gate = repo(
        &proxy.url(),
        json!({ "maker": outputs("/bin/mkdir -p dist/aa/bb; echo >dist/aa/bb/c") }),
    );
    gate.check("--remote-exec").green().ran("maker").says("a path that it must not write");
    assert!(!gate.has("../c"));

    let gate = repo(
        &server.url(),
        json!({ "maker": outputs("/bin/mkdir -p dist; /bin/ln -s x dist/link") }),
    );
    gate.check("--remote-exec").green().ran("maker").says("a symlink is among its outputs");
}

#[test]
fn a_check_whose_undeclared_writes_a_later_one_could_read_runs_here() {
    let server = Server::with_workers();
    let clean = json!({ "command": "test", "args": ["!", "-e", "stray"] });
    let gate =
        repo(&server.url(), json!({ "writer": remote("writer", ": >stray"), "zero": clean }));
    gate.check("--remote-exec").red("zero").ran("writer writer").says("even as []");
    gate.remove("stray");
    gate.tune("/checks/writer", json!({ "outputs": [] }));
    gate.check("--remote-exec").green().ran("").warns(0);
}
