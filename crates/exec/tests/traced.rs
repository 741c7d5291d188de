//! A traced job ends, and is ended, as a bare one is.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::time::{Duration, Instant};

use checkride_exec::{End, Finished, Interrupts, Job, Pool};
use checkride_model::{Env, Precondition};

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
