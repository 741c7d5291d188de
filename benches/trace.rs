//! What tracing costs a command: `cargo bench --bench trace -- [--runs N] [--in DIR] COMMAND…`
//!
//! Bare and traced runs take turns, as jobs of the pool that runs checks. CPU time is of this
//! process and its children together.

use std::ffi::OsString;
use std::time::Instant;

use checkride_exec::{End, Interrupts, Job, Pool, can_trace};

/// As much as a large run holds, since a fork would have to copy its page tables.
const BALLAST: usize = 100 << 20;

fn main() {
    can_trace().expect("this machine can trace");
    let mut args = Vec::from_iter(std::env::args_os().skip(1));
    args.pop_if(|last| last == "--bench");
    let mut option =
        |name: &str| args.first().is_some_and(|it| it == name).then(|| args.drain(..2).next_back());
    let runs =
        option("--runs").flatten().map_or(5, |it| it.to_string_lossy().parse().expect("a count"));
    let cwd = option("--in").flatten().map_or(std::env::current_dir().unwrap(), Into::into);
    let argv = if args.is_empty() {
        ["sh", "-c", "cat Cargo.toml"].map(OsString::from).to_vec()
    } else {
        args
    };

    let _ballast = std::hint::black_box(vec![1_u8; BALLAST]);
    let spool = tempfile::tempdir().unwrap();
    // cargo sets it, and each program would then look for its libraries in vain all along it.
    let env = std::env::vars_os().filter(|(name, _)| name != "LD_LIBRARY_PATH").collect();
    let job = Job { argv, cwd, env, spool: spool.path().to_owned(), ..Job::default() };
    let mut pool = Pool::new(Interrupts::Catch).unwrap();
    let mut paths = 0;
    let mut run = |trace| {
        let (start, cpu_before) = (Instant::now(), cpu());
        pool.start(0, Job { trace, ..job.clone() });
        let (_, finished) = pool.wait();
        assert!(matches!(finished.end, End::Exited(0)), "{:?}", finished.end);
        if let Some(trace) = finished.trace {
            assert_eq!(trace.obstacle, None);
            paths = trace.paths.len();
        }
        [start.elapsed().as_secs_f64(), cpu() - cpu_before]
    };
    // Fills the tool's caches, and the kernel's.
    run(false);
    let pairs = Vec::from_iter((0..runs).map(|_| [run(false), run(true)]));
    println!("{runs} runs each, {paths} paths");
    for (at, name) in ["wall", "CPU"].into_iter().enumerate() {
        let mean =
            |side: usize| pairs.iter().map(|it| it[side][at]).sum::<f64>() * 1e3 / f64::from(runs);
        let (bare, traced) = (mean(0), mean(1));
        println!(
            "{name:<4}  bare {bare:9.2} ms  traced {traced:9.2} ms  ratio {:.2}",
            traced / bare
        );
    }
}

/// In seconds. It moves in ticks, so only a sum over many quick runs means anything.
fn cpu() -> f64 {
    const TICKS_A_SECOND: f64 = 100.0;
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
    let times = stat.rsplit_once(')').unwrap().1.split_whitespace().skip(11).take(4);
    times.map(|it| it.parse::<f64>().unwrap()).sum::<f64>() / TICKS_A_SECOND
}
