//! cargo-deny, an audit of dependencies.

use crate::adapter::{Adapter, Executable, Run, Signal};
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "cargo-deny",
    slot: "security",
    description: "Dependency audit (cargo-deny)",
    detect: &[Signal::Files(CONFIGS)],
    run: Run::Tool("cargo-deny --format json check"),
    network: true,
    configs: CONFIGS,
    usage: &USAGE,
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage { names: &["cargo deny"], ..Usage::PLAIN };

const CONFIGS: &[&str] = &["deny.toml", ".deny.toml", ".cargo/deny.toml"];

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "cargo-deny",
    mise: &["cargo:cargo-deny", "cargo-deny", "aqua:EmbarkStudios/cargo-deny"],
    install: "run: cargo install --locked cargo-deny",
};
