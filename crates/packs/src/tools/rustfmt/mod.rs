//! rustfmt. It is open, since `#[path]` can lead it anywhere.

mod parse;

use super::cargo::{MARKER, RUST};
use crate::adapter::{Adapter, Executable, Home, Run};
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "rustfmt",
    slot: "format",
    description: "Formatting (rustfmt)",
    detect: MARKER,
    run: Run::Tool("cargo-fmt --all --check"),
    fix: Some(Run::Tool("cargo-fmt --all")),
    findings_exit: &[1],
    crash_markers: &["panicked"],
    configs: &["rustfmt.toml", ".rustfmt.toml"],
    home: &[
        Home::File("rustfmt.toml"),
        Home::File(".rustfmt.toml"),
        Home::Config("rustfmt/rustfmt.toml"),
        Home::Config("rustfmt/.rustfmt.toml"),
    ],
    parse: Some(parse::parse),
    usage: &USAGE,
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    switches: "lvq",
    drops: "-v --verbose -q --quiet --color= --message-format= --emit= -l --files-with-diff",
    defaults: "--all",
    adds_only: "--all",
    ..Usage::PLAIN
};

pub(crate) const EXECUTABLE: Executable =
    Executable { name: "cargo-fmt", mise: RUST, install: "run: rustup component add rustfmt" };
