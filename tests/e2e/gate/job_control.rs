//! What stops or ends us does the same to the commands, and a stream that is full loses nothing.

use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::{Value, json};

use super::support::{Gate, HOLD, logging, plus, wait_until};
use crate::sandbox::binary;

/// Starts a program as an interactive shell starts a job, whatever signals the tests ignore.
const AS_A_JOB: &str = "import os, resource, signal, sys
for it in ('INT', 'QUIT', 'TSTP', 'HUP'): signal.signal(signal.Signals['SIG' + it], signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
os.setpgid(0, 0)
os.execv(sys.argv[1], sys.argv[1:])";

/// Every way to run `./work`.
const COMMANDS: [&str; 6] = [
    "checkride",
    "checkride watch",
    "checkride fix",
    "checkride gate",
    "ck ./work",
    "checkride --only nested --include nested",
];

/// Its check and its fixer hold in a grandchild, which is deaf to Ctrl-Z.
fn working() -> Gate {
    let work = json!({ "command": "./work", "fixArgs": [] });
    let nested = json!({ "command": binary("ck"), "args": ["./work"], "optIn": true });
    let gate = Gate::with(json!({ "work": work, "nested": nested }));
    // dash starts `sleep` by vfork, and does not show as stopped while that child is.
    gate.write_script("work", &format!("bash -c 'trap \"\" TSTP; echo $$ >~/pid; {HOLD}'; true"));
    gate
}

fn start(gate: &Gate, command: &str) -> Child {
    let (program, args) = command.split_once(' ').unwrap_or((command, ""));
    gate.write("../home/hold", "");
    gate.write("../home/payload", json!({ "cwd": gate.repo }).to_string());
    let mut job = gate.command("python3");
    job.args(["-c", AS_A_JOB, binary(program)]).args(args.split_whitespace());
    job.stdin(std::fs::File::open(gate.home.join("payload")).unwrap());
    let child = job.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(&format!("{command} holds"), || gate.has("../home/held"));
    child
}

/// The first letter of what `ps` says. One that only waits to be collected has none.
fn state(gate: &Gate, pid: &str) -> Option<char> {
    let state = gate.run("ps", &["-o", "stat=", "-p", pid.trim()]).stdout;
    state.trim().chars().next().filter(|it| *it != 'Z')
}

fn worker(gate: &Gate) -> Option<char> {
    state(gate, &gate.read("../home/pid"))
}

/// Sends `signal` to the job, and waits until its first process has stopped.
fn stop(gate: &Gate, job: &Child, signal: Signal) {
    kill_process_group(Pid::from_child(job), signal).unwrap();
    wait_until("the job stops", || state(gate, &job.id().to_string()) == Some('T'));
}

#[test]
fn ctrl_z_stops_the_commands_and_fg_resumes_them() {
    for command in COMMANDS {
        let gate = working();
        let mut job = start(&gate, command);
        // `ck` may be stopped before it has followed its own SIGTSTP with a SIGSTOP.
        let is_nested = command.contains("nested");
        for _ in 0..2 {
            stop(&gate, &job, Signal::TSTP);
            wait_until(&format!("{command} stops its work"), || {
                is_nested || worker(&gate) == Some('T')
            });
            kill_process_group(Pid::from_child(&job), Signal::CONT).unwrap();
            wait_until("the work goes on", || worker(&gate).is_some_and(|it| it != 'T'));
        }
        gate.remove("../home/hold");
        if command.ends_with("watch") {
            wait_until("the round ends", || gate.has(".check/summary.json"));
            assert_eq!(gate.json(".check/summary.json")["ok"], true);
            job.kill().unwrap();
        }
        assert_eq!(job.wait().unwrap().success(), !command.ends_with("watch"), "{command}");
    }
}

#[test]
fn a_continue_that_follows_at_once_is_not_lost() {
    let gate = working();
    let mut job = start(&gate, "checkride");
    for pause in [0, 1, 20, 90, 100, 110] {
        kill_process(Pid::from_child(&job), Signal::TSTP).unwrap();
        std::thread::sleep(Duration::from_millis(pause));
        kill_process(Pid::from_child(&job), Signal::CONT).unwrap();
    }
    gate.remove("../home/hold");
    wait_until("the run ends", || job.try_wait().unwrap().is_some());
    assert!(job.wait().unwrap().success());
}

#[test]
fn the_time_that_a_run_is_stopped_does_not_count() {
    const TIMEOUT: u64 = 5;
    std::thread::scope(|scope| {
        for signal in [Signal::TSTP, Signal::STOP] {
            scope.spawn(move || {
                let gate = working();
                gate.tune("", json!({ "timeout": TIMEOUT }));
                let mut job = start(&gate, "checkride");
                stop(&gate, &job, signal);
                std::thread::sleep(Duration::from_secs(TIMEOUT));
                kill_process_group(Pid::from_child(&job), Signal::CONT).unwrap();
                gate.remove("../home/hold");
                assert!(job.wait().unwrap().success());
            });
        }
    });
}

#[test]
fn every_signal_that_ends_us_ends_the_commands() {
    let caught =
        [Signal::HUP, Signal::QUIT, Signal::USR1, Signal::USR2, Signal::ALARM, Signal::XCPU];
    let ends_each = |signal: Signal| {
        for command in COMMANDS {
            let gate = working();
            let mut job = start(&gate, command);
            if !caught.contains(&signal) {
                // The watchdog hears of a command just after its start, which a stop waits for.
                stop(&gate, &job, Signal::TSTP);
                kill_process_group(Pid::from_child(&job), Signal::CONT).unwrap();
            }
            kill_process_group(Pid::from_child(&job), signal).unwrap();
            let status = job.wait().unwrap();
            wait_until(&format!("{signal:?} ends the work of {command}"), || {
                worker(&gate).is_none()
            });
            if command == "checkride" {
                assert_eq!(status.signal(), Some(signal.as_raw()));
                assert_eq!(gate.has(".check/summary.json"), caught.contains(&signal));
            }
        }
    };
    std::thread::scope(|scope| {
        for signal in caught.into_iter().chain([Signal::KILL, Signal::ABORT, Signal::VTALARM]) {
            scope.spawn(move || ends_each(signal));
        }
    });
}

#[test]
fn a_job_that_is_killed_while_stopped_leaves_nothing() {
    let gate = working();
    let mut job = start(&gate, "checkride");
    stop(&gate, &job, Signal::TSTP);
    job.kill().unwrap();
    job.wait().unwrap();
    wait_until("the work is gone", || worker(&gate).is_none());
}

/// Gives a program two full, non-blocking pipes, and reads them only once it waits or has ended.
const FULL_PIPES: &str = "import os, subprocess, sys, threading
pipes = [os.pipe(), os.pipe()]
for _, write in pipes:
    os.set_blocking(write, False)
    try:
        while True: os.write(write, b'\\0' * 4096)
    except BlockingIOError: pass
child = subprocess.Popen(sys.argv[1:], stdout=pipes[0][1], stderr=pipes[1][1])
try: child.wait(1)
except subprocess.TimeoutExpired: pass
def copy(pipe, to):
    os.close(pipe[1])
    to.buffer.write(os.fdopen(pipe[0], 'rb').read().lstrip(b'\\0'))
threads = [threading.Thread(target=copy, args=it) for it in zip(pipes, (sys.stdout, sys.stderr))]
for thread in threads: thread.start()
for thread in threads: thread.join()
sys.exit(child.wait())";

#[test]
fn a_non_blocking_stream_gets_all_of_the_output() {
    let long = json!({ "description": "x".repeat(100_000), "fixArgs": ["-c", "seq 50000; echo done >&2"] });
    let gate = Gate::with(json!({ "probe": plus(logging("probe", "true"), long) }));
    gate.write_script("mypy", "seq 100; echo crashed >&2; exit 2");
    let through = |program, args: &str| {
        let launcher = ["-c", FULL_PIPES, binary(program)].into_iter();
        gate.run("python3", &Vec::from_iter(launcher.chain(args.split_whitespace())))
    };
    let summary: Value = through("checkride", "--json").exits(0).json();
    assert_eq!(summary, gate.json(".check/summary.json"));
    through("checkride", "--junit /dev/stdout").exits(0).says("</testsuites>").says("report: ");
    for (program, args) in [
        ("checkride", "fix"),
        ("checkride", "--help"),
        ("checkride", "--only typo"),
        ("checkride", "completions bash"),
        ("ck", "--help"),
        ("ck", "./mypy"),
    ] {
        let plain = gate.run(program, &Vec::from_iter(args.split_whitespace()));
        assert_eq!(through(program, args).to_string(), plain.to_string(), "{program} {args}");
    }
}
