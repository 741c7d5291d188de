//! cargo-machete, for unused dependencies.

mod parse;

use crate::adapter::{Adapter, Executable, Run, Signal};

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "cargo-machete",
    slot: "dead",
    description: "Unused dependencies (cargo-machete)",
    detect: &[Signal::Pin],
    run: Run::Tool("cargo-machete"),
    findings_exit: &[1],
    omissions: &["error when handling "],
    obeys_ignore_rules: true,
    parse: Some(parse::parse),
    ..Adapter::PLAIN
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "cargo-machete",
    mise: &[
        "cargo:cargo-machete",
        "cargo-machete",
        "ubi:bnjbvr/cargo-machete",
        "github:bnjbvr/cargo-machete",
    ],
    install: "run: cargo install --locked cargo-machete",
};
