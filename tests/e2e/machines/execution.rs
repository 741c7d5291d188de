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
fn a_worker_gives_the_same_verdict_and_raw_output_green_and_red() {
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
    for (word, exit, exit_code) in [("fine", 0, 0), ("wrong", 1, 3)] {
        gate.write("data/word", format!("{word}\n"));
        let fields = json!({ "exit_code": exit_code, "output_file": "probe.json" });
        gate.check("").exits(exit).ran("probe").shows("probe", fields.clone());
        let here = raw();
        assert_eq!(here[0], format!("{{\"{word}\": \"mint\"}}\n"));
        gate.remove(".check");
        let run = gate.check("--remote-exec").exits(exit).ran("").warns(0);
        run.shows("probe", fields).because("probe", "it ran on a worker");
        assert_eq!(raw(), here);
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
fn a_timeout_is_red_as_it_is_here() {
    let server = Server::with_workers();
    let probe = plus(remote("probe", STUCK), json!({ "timeout": 1 }));
    let run = repo(&server.url(), json!({ "probe": probe })).check("--remote-exec");
    run.red("probe")
        .ran("")
        .shows("probe", json!({ "reason": "timed out after 1s", "exit_code": -1 }));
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
