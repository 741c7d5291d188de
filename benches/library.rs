//! Makes one call of the Rust library in the current directory, and prints the seconds that it took.
//! `commands.py` starts it.

use std::time::Instant;

use checkride::{Error, Gate, Init};

fn main() -> Result<(), Error> {
    let (gate, started) = (Gate::new("."), Instant::now());
    let mut dry_run = Init::default();
    dry_run.dry_run = true;
    match std::env::args().nth(1).as_deref() {
        Some("run") => drop(gate.run()?),
        Some("changed") => drop(gate.changed(true).run()?),
        Some("init") => drop(gate.init(&dry_run)?),
        Some("doctor") => drop(gate.doctor()?),
        Some("fix") => drop(gate.fix()?),
        Some("resolveChecks") => drop(gate.resolve_checks()?),
        other => panic!("there is no call named {other:?}"),
    }
    println!("{}", started.elapsed().as_secs_f64());
    Ok(())
}
