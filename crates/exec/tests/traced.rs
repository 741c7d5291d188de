//! A traced job ends, and is ended, as a bare one is.
#![cfg(target_os = "linux")]

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use checkride_exec::{End, Finished, Interrupts, Job, Pool};
use checkride_model::{Env, Precondition};
use rustix::process::{Pid, Signal, kill_process};

fn job(dir: &Path, script: &str) -> Job {
    Job {
        argv: ["sh", "-c", script].map(Into::into).to_vec(),
        cwd: dir.to_owned(),
        env: Env::from_iter([("PATH", "/bin:/usr/bin")]),
        spool: dir.to_owned(),
        trace: true,
        ..Job::default()
    }
}

fn run(job: Job) -> Finished {
    let mut pool = Pool::new(Interrupts::Leave).unwrap();
    pool.start(0, job);
    pool.wait().1
}

fn wait_until(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120));
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn its_end_and_output_are_the_same() {
    let dir = tempfile::tempdir().unwrap();
    let scripts =
        ["echo $0; cat; env; echo err >&2; exit 3", "kill -KILL $$", "yes | head -1", "seq 200000"];
    let missing = Job { argv: vec!["./missing".into()], ..job(dir.path(), "") };
    for job in scripts.map(|it| job(dir.path(), it)).into_iter().chain([missing]) {
        let [bare, traced] = [false, true].map(|trace| {
            let Finished { end, stdout, stderr, trace: got, .. } =
                run(Job { trace, ..job.clone() });
            assert_eq!(got.map(|it| it.obstacle), trace.then_some(None));
            let text = [stdout, stderr]
                .map(|it| it.unwrap().map(|it| std::fs::read_to_string(it).unwrap()));
            (format!("{end:?}"), text)
        });
        assert_eq!(bare, traced);
    }
}

#[test]
fn a_timeout_ends_even_a_stopped_one() {
    let dir = tempfile::tempdir().unwrap();
    for script in ["sleep 600 & sleep 600", "kill -STOP 0", "while :; do test -e a; done"] {
        let timeout = Some(Duration::from_millis(200));
        let Finished { end, trace, .. } = run(Job { timeout, ..job(dir.path(), script) });
        assert!(matches!(end, End::TimedOut(_)), "{script}: {end:?}");
        assert_eq!(trace.unwrap().obstacle, None);
    }
}

#[test]
fn one_that_is_cancelled_can_clean_up() {
    let dir = tempfile::tempdir().unwrap();
    let mut pool = Pool::new(Interrupts::Leave).unwrap();
    pool.start(
        0,
        job(dir.path(), "trap 'rm ready; exit' TERM; : >ready; while :; do sleep 0.01; done"),
    );
    wait_until(|| dir.path().join("ready").exists());
    pool.cancel(0);
    assert!(matches!(pool.wait().1.end, End::Cancelled));
    assert!(!dir.path().join("ready").exists());
}

#[test]
fn the_trace_holds_its_precondition_and_every_batch() {
    let dir = tempfile::tempdir().unwrap();
    let argv = ["sh", "-c", "test -e first; echo fine"].map(Into::into).to_vec();
    let precondition = Some(Precondition { argv, prints: "fine".into(), otherwise: String::new() });
    let files = ["second", "third"].map(Into::into).to_vec();
    let job = Job { precondition, files, one_by_one: true, ..job(dir.path(), "test ! -e $0") };
    let paths = run(job).trace.unwrap().paths;
    assert!(
        ["first", "second", "third"]
            .iter()
            .all(|name| paths.iter().any(|it| it.path.ends_with(name)))
    );
}

#[test]
fn a_daemon_outlives_its_job_and_the_pool() {
    let dir = tempfile::tempdir().unwrap();
    let daemon = ": >ready; while [ -e ready ]; do sleep 0.01; done; mkdir done";
    let script = format!("setsid sh -c '{daemon}' & while [ ! -e ready ]; do sleep 0.01; done");
    assert!(matches!(run(job(dir.path(), &script)).end, End::Exited(0)));
    std::fs::remove_file(dir.path().join("ready")).unwrap();
    wait_until(|| dir.path().join("done").exists());
}

#[test]
fn one_that_would_wait_for_its_debugger_is_ended() {
    let dir = tempfile::tempdir().unwrap();
    let source = "#include <sys/ptrace.h>\n#include <unistd.h>\nint main() { if (ptrace(PTRACE_TRACEME, 0, 0, 0)) pause(); }";
    std::fs::write(dir.path().join("a.c"), source).unwrap();
    let Finished { end, trace, .. } = run(job(dir.path(), "cc a.c && ./a.out"));
    assert!(matches!(end, End::Killed(_)), "{end:?}");
    assert!(trace.unwrap().obstacle.unwrap().contains("ptrace"));
}

#[test]
fn ctrl_z_stops_it_with_us_and_fg_resumes_it() {
    const DIR: &str = "STOPPED_JOB_DIR";
    if let Some(dir) = std::env::var_os(DIR) {
        // It is deaf to Ctrl-Z, and a failed call would end it.
        let script = "trap '' TSTP; trap : CONT; echo $$ >pid; : >ready; while [ -e ready ]; do [ -e pid ] || exit 1; done; [ ! -e ready ]";
        let mut pool = Pool::new(Interrupts::Catch).unwrap();
        pool.start(0, job(dir.as_ref(), script));
        return assert!(matches!(pool.wait().1.end, End::Exited(0)));
    }
    let dir = tempfile::tempdir().unwrap();
    let mut us = Command::new("env");
    us.arg("--default-signal=TSTP").arg(std::env::current_exe().unwrap());
    us.args(["--exact", std::thread::current().name().unwrap()]).env(DIR, dir.path());
    let mut us = us.process_group(0).stdout(Stdio::null()).spawn().unwrap();
    wait_until(|| dir.path().join("ready").exists());
    let ids = [us.id().to_string(), std::fs::read_to_string(dir.path().join("pid")).unwrap()];
    let is_stopped = |id: &String| {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", id.trim())).unwrap();
        // One whose call we had taken when we stopped waits for our answer, in `D`.
        stat.rsplit_once(") ").unwrap().1.starts_with(['T', 't', 'D'])
    };
    for _ in 0..3 {
        kill_process(Pid::from_child(&us), Signal::TSTP).unwrap();
        wait_until(|| ids.iter().all(is_stopped));
        kill_process(Pid::from_child(&us), Signal::CONT).unwrap();
        wait_until(|| !ids.iter().any(is_stopped));
    }
    std::fs::remove_file(dir.path().join("ready")).unwrap();
    assert!(us.wait().unwrap().success());
}
