//! cargo-mutants, for mutation testing.

use checkride_model::CachePlace::Beside;

use super::cargo::COMPILES;
use crate::adapter::{Adapter, Executable, Run, Signal};
use crate::footprint::{Footprint, cache};

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "cargo-mutants",
    slot: "mutation",
    description: "Mutation testing (cargo-mutants)",
    detect: &[Signal::Pin],
    run: Run::Tool("cargo-mutants --cargo-arg=--offline --output {out}"),
    reports: &["mutants.out"],
    timeout: Some(0.0),
    configs: &[".cargo/mutants.toml"],
    footprint: FOOTPRINT,
    ..COMPILES
};

const FOOTPRINT: Footprint = Footprint {
    in_repo: &[
        cache("mutants.out", Beside("Cargo.toml")),
        cache("mutants.out.old", Beside("Cargo.toml")),
    ],
    ..Footprint::NONE
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "cargo-mutants",
    mise: &["cargo:cargo-mutants", "cargo-mutants", "ubi:sourcefrog/cargo-mutants"],
    install: "run: cargo install --locked cargo-mutants",
};
