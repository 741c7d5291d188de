//! Timeouts, signals, pipes and limits.

use std::fs::File;
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::support::{Gate, HOLD, NOTE_MEMORY, cached, logging, wait_until};

/// Leaves a grandchild that ignores every polite signal, and lives as long as the test's home.
const STUBBORN: &str = r#"sh -c 'trap "" TERM INT HUP; echo $$ >"$HOME/pid"
    while [ -e "$HOME/pid" ]; do sleep 0.1; done' &
    until [ -s "$HOME/pid" ]; do sleep 0.02; done"#;

#[test]
fn a_timeout_is_red_and_not_stored_even_if_the_tool_exits_0() {
    let gate = Gate::probing(&format!("trap 'exit 0' TERM; echo partial; {HOLD}"));
    gate.tune("/checks/probe", json!({ "timeout": 1 }));
    gate.write(gate.home.join("hold"), "");
    gate.check("").red("probe").says("timed out").shows("probe", json!({ "exit_code": -1 }));
    assert_eq!(gate.read(".check/probe.stdout.txt"), "partial\n");
    assert!(gate.read(".check/probe.stderr.txt").contains("timed out"));
    gate.after(r#"rm "$HOME/hold""#).ran("probe");
}

#[test]
fn an_entrys_timeout_beats_the_top_level_one() {
    let gate = Gate::with(json!({
        "capped": logging("capped", "sleep 30"),
        "free": logging("free", "sleep 0.3"),
    }));
    gate.tune("", json!({ "timeout": 0.1 }));
    gate.tune("/checks/free", json!({ "timeout": 0 }));
    gate.check("").red("capped");
}

#[test]
fn a_signal_ends_the_run_red_and_nothing_is_stored_even_if_the_tool_exits_0() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let gate = Gate::probing(&format!("trap 'exit 0' TERM INT HUP; {HOLD}"));
        gate.tune("/checks", json!({ "later": cached("later", "true") }));
        stop(gate.start_held(""), signal);
        assert_eq!(gate.take_log(), ["probe"]);
        assert_eq!(gate.json(".check/summary.json")["ok"], false);
        gate.after(r#"rm "$HOME/hold""#).green().ran("later probe");
    }
}

#[test]
fn a_second_signal_leaves_no_green_summary() {
    let gate = Gate::probing(&format!("trap 'touch ~/asked' TERM; {HOLD}"));
    gate.check("--no-cache").green();
    let run = gate.start_held("");
    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    wait_until("the check is asked to stop", || gate.has("../home/asked"));
    stop(run, Signal::INT);
    assert!(!gate.has(".check/summary.json") || gate.json(".check/summary.json")["ok"] == false);
}

#[test]
#[cfg(target_os = "linux")]
fn a_signal_while_the_cache_is_saved_leaves_a_red_summary_and_a_digest() {
    let gate = Gate::probing("true");
    gate.check("").green();
    // As the store closes, SQLite removes the first of these files and then closes the second.
    let index = gate.store().join("store-v1/index.sqlite");
    let files = format!("-P '{0}-shm' -P '{0}-wal'", index.display());
    let term = "-e inject=/^unlink:signal=TERM:when=1 -e inject=close:delay_exit=1s";
    let binary = crate::sandbox::binary("checkride");
    gate.sh(&format!(": >new; ! strace -f -qq -o /dev/null {files} {term} '{binary}' --digest"));
    let summary = gate.json(".check/summary.json");
    assert_eq!((&summary["ok"], &summary["run"]["partial"]), (&json!(false), &json!(true)));
    assert_eq!(summary["digest"], gate.read(".check/digest.md"));
    assert_eq!(gate.take_log(), ["probe"]);
    gate.check("").green().ran("");
}

#[test]
#[cfg(target_os = "linux")]
fn a_check_does_not_inherit_the_allocators_ban_on_huge_pages() {
    let setting = "grep THP_enabled /proc/self/status";
    let gate = Gate::probing(setting);
    gate.check("").green();
    assert_eq!(gate.read(".check/probe.stdout.txt").trim(), gate.sh(setting).trim());
}

#[test]
fn a_tool_that_is_killed_reaches_no_verdict() {
    let gate = Gate::probing("kill -KILL $$");
    gate.check("").red("probe").shows("probe", json!({ "exit_code": -1 }));
    gate.check("").red("probe").ran("probe");
}

#[test]
fn a_grandchild_that_ignores_term_does_not_outlive_a_signal_or_a_timeout() {
    std::thread::scope(|scope| {
        for signal in [Some(Signal::INT), Some(Signal::TERM), Some(Signal::HUP), None] {
            scope.spawn(move || {
                let gate = Gate::probing(&format!("{STUBBORN}; {HOLD}"));
                gate.tune("", json!({ "timeout": if signal.is_some() { 0 } else { 3 } }));
                let mut run = gate.start_held("");
                match signal {
                    Some(signal) => stop(run, signal),
                    None => assert_eq!(run.wait().unwrap().code(), Some(1)),
                }
                wait_until("the grandchild is gone", || !is_alive(&gate));
            });
        }
    });
}

#[test]
fn a_background_process_holding_the_pipes_does_not_hold_the_run() {
    let gate = Gate::probing(r#"echo before; sleep 600 & echo $! >"$HOME/pid""#);
    let mut run = gate.checkride("").spawn().unwrap();
    wait_until("the run ends", || run.try_wait().unwrap().is_some());
    gate.run(
        "sh",
        &["-c", r#"ps -p $(cat ~/pid) -o args= | grep 'sleep 600' && kill $(cat ~/pid)"#],
    );
    assert!(run.wait().unwrap().success());
    assert_eq!(gate.read(".check/probe.stdout.txt"), "before\n");
}

#[test]
fn a_check_gets_no_stdin() {
    let gate = Gate::probing("cat");
    let mut run = gate.checkride("").stdin(Stdio::piped()).spawn().unwrap();
    wait_until("the run ends", || run.try_wait().unwrap().is_some());
    assert!(run.wait().unwrap().success());
}

#[test]
fn huge_binary_output_is_kept_byte_for_byte_in_bounded_memory() {
    const MEGABYTES: usize = 200;
    let flood = format!(r#"for _ in $(seq {MEGABYTES}); do cat "$HOME/block"; done"#);
    let gate = Gate::with(json!({
        "flood": cached("flood", &format!("({flood}) & ({flood}) >&2; wait")),
        "memory": logging("memory", NOTE_MEMORY),
    }));
    let block = b"\xfc\0a\r".repeat(1 << 18);
    gate.write(gate.home.join("block"), &block);
    gate.check("").green();
    let kilobytes = gate.kilobytes();
    assert!(kilobytes < 100_000, "the run took {kilobytes} kB");
    for stream in ["stdout", "stderr"] {
        let mut file = File::open(gate.path(format!(".check/flood.{stream}.txt"))).unwrap();
        assert_eq!(file.metadata().unwrap().len(), (MEGABYTES * block.len()) as u64);
        let mut read = vec![0; block.len()];
        for _ in 0..MEGABYTES {
            file.read_exact(&mut read).unwrap();
            assert!(read == block, "{stream} was altered");
        }
    }
}

#[test]
fn more_files_than_one_command_can_take_go_in_batches() {
    const FILES: usize = 7_000;
    let gate = Gate::with_targets("bash", &["scripts"]);
    let count = r#"echo $# >>"$HOME/ran"; case "$*" in *-0.sh*) exit 1;; esac"#;
    let probe = json!({ "args": ["-c", count, "sh", "{files}"] });
    gate.tune("/targets/scripts/checks/probe", probe);
    let long = "x".repeat(200);
    for n in 0..FILES {
        gate.write(format!("scripts/{}{long}/{long}-{n}.sh", n % 300), "");
    }
    let run = gate.check_under("ulimit -n 256").red("scripts:probe");
    assert!(run.log.len() > 1, "{run}");
    assert_eq!(run.log.iter().map(|count| count.parse::<usize>().unwrap()).sum::<usize>(), FILES);
}

/// Sends `signal`, which checkride must die by in the end.
fn stop(mut run: Child, signal: Signal) {
    kill_process(Pid::from_child(&run), signal).unwrap();
    assert_eq!(run.wait().unwrap().signal(), Some(signal.as_raw()));
}

/// A process that only waits for its parent to collect it is gone.
fn is_alive(gate: &Gate) -> bool {
    let pid = gate.read(gate.home.join("pid"));
    let state = gate.run("ps", &["-o", "stat=", "-p", pid.trim()]).stdout;
    !state.trim().is_empty() && !state.contains('Z')
}
