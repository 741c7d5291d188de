//! cargo-deny, an audit of dependencies.

use crate::adapter::{Adapter, Executable, Run, Signal};

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "cargo-deny",
    slot: "security",
    description: "Dependency audit (cargo-deny)",
    detect: &[Signal::Files(CONFIGS)],
    run: Run::Tool("cargo-deny --format json check"),
    network: true,
    configs: CONFIGS,
    ..Adapter::PLAIN
};

const CONFIGS: &[&str] = &["deny.toml", ".deny.toml", ".cargo/deny.toml"];

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "cargo-deny",
    mise: &["cargo:cargo-deny", "cargo-deny", "aqua:EmbarkStudios/cargo-deny"],
    install: "run: cargo install --locked cargo-deny",
};
