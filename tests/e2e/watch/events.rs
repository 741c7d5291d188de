//! File events that never come, or that are lost.

use serde_json::json;

use super::Watch;
use super::rounds::watching;
use crate::gate::support::{Gate, cached, plus};

/// An edit through a hard link from outside the repo gives no event in it.
#[test]
fn an_edit_without_an_event_is_in_the_next_verdict() {
    let gate = Gate::monorepo();
    gate.sh("ln lone/src.txt ~/link");
    let mut watch = watching(&gate);
    gate.sh("echo BAD >~/link");
    watch.save("web/src.txt", "edited");
    assert_eq!(watch.until("verdict")["failing"], json!(["lone:probe"]));
}

#[test]
fn at_rest_it_finds_what_no_event_tells_of() {
    let check = cached("probe", "! grep -q BAD ~/settings");
    let gate =
        Gate::with(json!({ "probe": plus(check, json!({ "inputs": ["../home/settings"] })) }));
    gate.write(gate.home.join("settings"), "");
    let mut watch = Watch::start(&gate, "");
    watch.concludes(0, "probe");
    watch.save("../home/settings", "BAD");
    watch.concludes(1, "probe");
}

#[test]
fn a_branch_switch_is_followed() {
    let gate = Gate::monorepo();
    gate.commit();
    gate.sh("git switch -qc other; mkdir lone/sub; echo BAD >lone/sub/new; git add -A; git commit -qm bad");
    gate.sh("git switch -q main");
    let mut watch = watching(&gate);
    for (branch, exit_code) in [("other", 1), ("main", 0), ("other", 1)] {
        gate.git(&["switch", "-q", branch]);
        while watch.until("verdict")["exit_code"] != exit_code {}
    }
}

#[cfg(target_os = "linux")]
#[test]
fn after_an_overflow_it_scans_everything() {
    use rustix::process::Signal;

    let gate = Gate::monorepo();
    let mut watch = watching(&gate);
    let limit = gate.sh("cat /proc/sys/fs/inotify/max_queued_events").parse().unwrap();
    watch.signal(Signal::STOP);
    for _ in 0..limit {
        gate.write("web/scratch", "");
        gate.remove("web/scratch");
    }
    watch.save("lone/src.txt", "BAD");
    watch.signal(Signal::CONT);
    assert_eq!(watch.until("changed")["paths"], json!(["lone/src.txt"]));
    watch.concludes(1, "lone");
}

/// strace gives the kernel's answer at the limit, so that the machine's own limit is left alone.
#[cfg(target_os = "linux")]
#[test]
fn at_the_watch_limit_it_says_so_and_polls() {
    let gate = Gate::monorepo().by_scope();
    let tracer = "-D -f -qq -o /dev/null --seccomp-bpf -e trace=inotify_add_watch \
                  -e inject=inotify_add_watch:error=ENOSPC:when=3+";
    let mut command = gate.command("strace");
    command.args(tracer.split_whitespace()).args([
        crate::sandbox::binary("checkride"),
        "watch",
        "--json",
    ]);
    let mut watch = Watch::of(&gate, &mut command);
    watch.concludes(0, crate::gate::support::EVERY_TARGET);
    assert_eq!(
        watch.stderr().matches("limit on file watches is reached, so watch polls").count(),
        1
    );
    watch.save("lone/src.txt", "BAD");
    watch.concludes(1, "lone");
}
