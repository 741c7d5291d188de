//! Observing a command does not change it.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use checkride_trace::Tracer;

use crate::support::{Dir, role};

/// Passes bare, which shows that the scenario is fair, and then traced.
#[track_caller]
fn passes(scenario: &str) {
    let script = format!("$subject {scenario}");
    Dir::new("mkfifo fifo").bare(&script);
    Dir::new("mkfifo fifo").trace(&script);
}

/// Between signals, in microseconds. A traced thread must have time to get anything done.
const PERIOD: u32 = 1000;

#[test]
fn no_signal_makes_a_call_fail_or_happen_twice() {
    passes(&format!("storm plain {PERIOD}"));
    passes(&format!("storm restart {PERIOD}"));
    passes(&format!("socket_storm {PERIOD}"));
}

#[test]
fn a_shell_finds_a_file_while_its_children_exit() {
    let tests = "[ -e a ]; ".repeat(30);
    Dir::new("").trace(&format!("for i in $(seq 500); do true & {tests} wait; done"));
}

#[test]
fn a_call_that_is_really_blocked_is_interrupted() {
    passes("blocked");
    passes("blocked_with_restart");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn an_ignored_signal_ends_no_wait() {
    passes("ignored");
}

#[test]
fn a_handler_learns_who_sent_a_signal() {
    passes("signal_info");
}

#[test]
fn a_child_can_be_reaped_once_its_pidfd_is_readable() {
    passes("pidfds");
}

#[test]
fn a_parent_stops_and_continues_its_child() {
    passes("job_control");
}

#[test]
fn the_thread_that_spawned_a_command_outlives_it() {
    passes("parent_death");
}

#[test]
fn two_ends_of_a_fifo_meet() {
    assert_eq!(
        Dir::new("mkfifo fifo").trace("echo through >fifo & cat fifo; wait").stdout,
        "through\n"
    );
}

#[test]
fn a_command_ends_as_it_would() {
    let dir = Dir::new("");
    for script in
        ["exit 0", "exit 255", "kill -TERM $$", "kill -KILL $$", "ulimit -c 0; kill -SEGV $$"]
    {
        assert_eq!(dir.run(dir.sh(script)).status, dir.sh(script).status().unwrap(), "{script}");
    }
    assert_eq!(dir.run(dir.sh("kill -KILL $$")).status.signal(), Some(9));
    assert_eq!(dir.trace("sh -c 'kill -KILL $$' 2>/dev/null || echo $?").stdout, "137\n");
    let run = dir.run(dir.sh("exec $subject first_thread_exits"));
    assert_eq!(run.shows(&["a read"]).status.code(), Some(7));
}

#[test]
fn a_command_gets_no_descriptor_or_signal_mask_of_ours() {
    let (dir, script) =
        (Dir::new(""), "ls /proc/self/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status");
    assert_eq!(dir.trace(script).stdout.as_bytes(), dir.sh(script).output().unwrap().stdout);
}

#[test]
fn a_command_that_cannot_start_fails_as_it_would() {
    let dir = Dir::new("echo '#!/missing' >orphan; chmod +x orphan");
    for (program, cwd) in [("missing", ""), ("a", ""), ("orphan", ""), ("/bin/sh", "missing")] {
        let command = || {
            let mut command = Command::new(dir.path.join(program));
            command.current_dir(dir.path.join(cwd));
            command
        };
        let tracer = Tracer::new(|| ());
        let error = tracer.spawn((&command()).into(), drop).unwrap_err();
        assert_eq!(error.kind(), command().spawn().unwrap_err().kind(), "{program}");
        assert_eq!(tracer.finish().obstacle, None);
    }
}

#[test]
fn io_uring_is_absent() {
    Dir::new("").trace("$subject ring");
}

#[test]
fn many_commands_at_once_keep_their_own_traces_and_leave_nothing() {
    if role().is_none() {
        return Dir::new("").again("", "alone");
    }
    let count = |what| std::fs::read_dir(format!("/proc/self/{what}")).unwrap().count();
    let (dir, before) = (Dir::new(""), (count("fd"), count("task")));
    std::thread::scope(|scope| {
        for thread in 0..8 {
            let dir = &dir;
            scope.spawn(move || {
                for round in 0..20 {
                    let run = dir.run(dir.sh(&format!("ls {thread}-{round} 2>&1 || exit {round}")));
                    run.shows(&[&format!("{thread}-{round} looked-up")]);
                    assert_eq!(run.status.code(), Some(round));
                }
            });
        }
    });
    crate::support::wait_until("all is closed", || (count("fd"), count("task")) == before);
    assert_eq!(std::fs::read_to_string("/proc/thread-self/children").unwrap_or_default(), "");
}

#[test]
fn it_needs_no_privilege() {
    if role().is_none() {
        return Dir::new("").again_unprivileged();
    }
    assert_eq!(checkride_trace::can_trace(), Ok(()));
    passes(&format!("storm plain {PERIOD}"));
    passes("blocked");
    let dir = Dir::new("mkdir shut fixed; echo a >fixed/a; chmod 0 shut; chmod 555 fixed");
    // What it fails to remove is not its own.
    let run = dir.trace("! cat shut/a 2>&1; ! rm -f fixed/a 2>&1; cat fixed/a");
    run.shows(&["fixed/a read+written", "shut/a looked-up"]);
    dir.bare("chmod 755 shut fixed");
    let hidden = dir.run(dir.sh("$subject hides"));
    assert!(hidden.status.success());
    assert_eq!(hidden.trace.obstacle.unwrap(), "it runs a program that cannot be inspected");
}
