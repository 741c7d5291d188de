//! What cannot be traced, and where.

use std::sync::mpsc;

use checkride_trace::{Tracer, can_trace};

use crate::support::{Dir, role, run_under};

#[test]
fn each_thing_that_tracing_changes_or_misses_is_named() {
    let dir =
        Dir::new("cp $subject setuid; chmod u+s setuid; cp $subject setgid; chmod g+xs setgid");
    let mut cases = vec![
        ("$subject debugs", "uses ptrace"),
        ("$subject listens", "through seccomp"),
        ("$subject mounts", "mounts"),
        ("$subject changes_root", "root directory"),
        ("$subject enters", "namespace"),
        ("$subject unknown_call", "unknown to us"),
        ("$subject too_deep", "too long"),
        ("./setuid threads", "gains privileges"),
        ("./setgid threads", "gains privileges"),
    ];
    // A kernel may lack the 32-bit ABI, which then needs no watching.
    let has_other_abi = dir.sh("ulimit -c 0; $subject other_abi").status().unwrap().success();
    if cfg!(target_arch = "x86_64") && has_other_abi {
        cases.push(("$subject other_abi", "another architecture"));
    }
    for (script, expected) in cases {
        let run = dir.run(dir.sh(script));
        assert!(run.status.success(), "{script}");
        let obstacle = run.trace.obstacle.unwrap_or_default();
        assert!(obstacle.contains(expected), "{script}: {obstacle:?}");
    }
}

#[test]
fn a_debugger_may_be_stuck() {
    let (send, stuck) = mpsc::channel();
    let (dir, tracer) = (Dir::new(""), Tracer::new(move || _ = send.send(())));
    run_under(&tracer, dir.sh("$subject mounts"));
    assert!(stuck.try_recv().is_err());
    run_under(&tracer, dir.sh("$subject debugs"));
    assert!(stuck.try_recv().is_ok());
}

#[test]
fn a_filter_of_its_own_is_no_obstacle() {
    let script = format!("$subject denying {} refuse /bin/cat a", libc::SYS_acct);
    Dir::new("").trace(&script).shows(&["a read"]);
}

#[test]
fn where_a_call_is_denied_it_says_why() {
    if let Some(expected) = role() {
        return assert_eq!(can_trace().err().unwrap_or("nothing"), expected);
    }
    let dir = Dir::new("");
    for (call, how, expected) in [
        (libc::SYS_acct, "kill", "nothing"),
        (libc::SYS_seccomp, "refuse", "seccomp's user notification is not available"),
        (libc::SYS_prctl, "refuse", "seccomp's user notification is not available"),
        (libc::SYS_ioctl, "refuse", "seccomp's user notification is not available"),
        (libc::SYS_ptrace, "refuse", "ptrace is not permitted"),
        (libc::SYS_process_vm_readv, "refuse", "reading another process's memory is not permitted"),
        (libc::SYS_seccomp, "kill", "a sandbox forbids seccomp or ptrace"),
        (libc::SYS_ptrace, "kill", "a sandbox forbids seccomp or ptrace"),
        (libc::SYS_process_vm_readv, "kill", "a sandbox forbids seccomp or ptrace"),
        (libc::SYS_acct, "listen", "another program already supervises our calls through seccomp"),
    ] {
        dir.again(&format!("$subject denying {call} {how}"), expected);
    }
}

#[test]
fn a_tracer_inside_a_tracer_cannot_trace_and_costs_the_outer_one_nothing() {
    if role().is_some() {
        return assert_eq!(can_trace(), Err("checkride is itself being traced"));
    }
    let (test, thread) = (std::env::current_exe().unwrap(), std::thread::current());
    let script =
        format!("TRACER_TEST_ROLE=inner '{}' --exact {}", test.display(), thread.name().unwrap());
    assert!(Dir::new("").trace(&script).stdout.contains("1 passed"));
}
