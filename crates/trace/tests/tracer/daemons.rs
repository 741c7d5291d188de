//! A process that outlives its command keeps working.

use std::fs::File;
use std::path::Path;

use crate::support::{Dir, role, wait_until};

/// It waits for `go`, and then works under a hail of signals.
const DAEMON: &str = r#"setsid sh -ec 'echo $$ >pid; while [ ! -e go ]; do test -e a; sleep 0.01; done
    test -e a; $subject storm plain 1000; cat a >done' >/dev/null 2>&1 &
    while [ ! -s pid ]; do sleep 0.01; done"#;

fn finishes(dir: &Path) {
    let pid = std::fs::read_to_string(dir.join("pid")).unwrap();
    std::fs::write(dir.join("go"), "").unwrap();
    let is_gone = || std::fs::read_link(format!("/proc/{}/exe", pid.trim())).is_err();
    wait_until("the daemon ends", is_gone);
    assert_eq!(std::fs::read_to_string(dir.join("done")).unwrap(), "a\n");
}

#[test]
fn after_the_trace_is_taken() {
    let dir = Dir::new("mkfifo fifo");
    dir.trace(DAEMON);
    finishes(&dir.path);
}

#[test]
fn after_the_tracer_has_exited_with_none_of_its_files_held() {
    if role().is_some() {
        let lock = File::create("lock").unwrap();
        lock.lock().unwrap();
        let (dir, here) = (Dir::new(""), std::env::current_dir().unwrap());
        dir.trace(&format!("cd '{}'; {DAEMON}", here.display()));
        return std::mem::forget(lock);
    }
    let dir = Dir::new("mkfifo fifo");
    // This reads both of its streams to their end.
    dir.again(&format!("env MARK={}", dir.path.display()), "tracer");
    File::open(dir.path.join("lock")).unwrap().try_lock().unwrap();
    let mark = format!("MARK={}\0", dir.path.display());
    let keepers = || {
        let processes = std::fs::read_dir("/proc").unwrap().flatten().map(|it| it.path());
        let is_marked = |it: &Path| {
            std::fs::read_to_string(it.join("environ")).is_ok_and(|it| it.contains(&mark))
        };
        processes.filter(|it| is_marked(it)).count()
    };
    assert_eq!(keepers(), 1);
    finishes(&dir.path);
    wait_until("the keeper ends", || keepers() == 0);
}
