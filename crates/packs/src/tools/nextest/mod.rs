//! cargo-nextest.

mod parse;

use super::cargo::{COMPILES, ck, units};
use crate::adapter::{Adapter, Executable, Home, Run, Signal};
use crate::ck::Form;
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "nextest",
    slot: "test",
    description: "Tests (nextest)",
    detect: &[Signal::File(".config/nextest.toml")],
    run: Run::Tool("cargo-nextest run --offline --workspace --no-fail-fast"),
    configs: &[".config/nextest.toml"],
    home: &[Home::Config("nextest/config.toml")],
    findings_exit: &[100, 101],
    is_repeatable: false,
    refine: Some(units::refine_nextest),
    parse: Some(parse::parse),
    ck: Some(&CK),
    usage: &USAGE,
    no_tests: &["no tests to run"],
    ..COMPILES
};

const USAGE: Usage = Usage {
    names: &["cargo nextest run", "cargo nextest r"],
    drops: "-v --verbose --cargo-quiet --cargo-verbose --color= --message-format= --status-level= \
            --final-status-level= --failure-output= --success-output= --partition= --no-capture \
            --nocapture --fail-fast --hide-progress-bar --timings --extract-to= \
            --extract-overwrite",
    ..super::cargo::usage::COMPILES
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "cargo-nextest",
    mise: &["cargo:cargo-nextest", "cargo-nextest", "aqua:nextest-rs/nextest/cargo-nextest"],
    install: "run: cargo install --locked cargo-nextest",
};

const CK: Form = Form {
    recognise: |call| {
        let at = ck::subcommand(call, &["nextest"])?;
        matches!(call.args.get(at)?.as_str(), "run" | "r").then_some(Some(at + 1))
    },
    declines: "--message-format --cargo-message-format --no-run --stress-count",
    flags: |call| match call.has("--status-level") {
        true => &["--cargo-message-format=json"],
        false => &["--cargo-message-format=json", "--status-level=skip"],
    },
    ..ck::FORM
};
