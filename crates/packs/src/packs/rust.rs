//! Rust. Every check is open: builds run the repo's code, and `#[path]` can lead rustfmt anywhere.

use super::{Spec, Tool};
use crate::adapter::{Adapter, Home, MissingStep, Run, Signal};
use crate::pins::Source;

pub(super) static PACK: Spec = Spec {
    markers: &["Cargo.toml"],
    pinned_by: &["Cargo.lock", "rust-toolchain.toml", "rust-toolchain"],
    env: &[("RUSTUP_AUTO_INSTALL", "0")],
    offline: &[("CARGO_NET_OFFLINE", "true")],
    chain: &[Source::RustToolchain, Source::Mise, Source::Path],
    toolchain: &["cargo"],
    tools: TOOLS,
    adapters: ADAPTERS,
};

const MARKER: &[Signal] = &[Signal::File("Cargo.toml")];

/// Cargo exits 101 for these as it does for a compiler's findings.
const BUILD_MISHAPS: &[&str] = &[
    "failed to run custom build command",
    "failed to download",
    "(signal: ",
    "panicked",
    "No space left on device",
];

const COMPILES: Adapter = Adapter {
    compiles: true,
    missing_step: Some(MissingStep {
        signs: &["you're using offline mode", "but --offline was specified"],
        advice: "a dependency is not downloaded. To download it, run: cargo fetch",
    }),
    ..Adapter::PLAIN
};

const ADAPTERS: &[Adapter] = &[
    Adapter {
        name: "cargo-check",
        slot: "types",
        description: "Type checking (cargo check)",
        detect: MARKER,
        run: Run::Command("cargo check --offline --workspace --all-targets --message-format=json"),
        output_file: Some("types.jsonl"),
        findings_exit: &[101],
        mishaps: BUILD_MISHAPS,
        ..COMPILES
    },
    Adapter {
        name: "rustfmt",
        slot: "format",
        description: "Formatting (rustfmt)",
        detect: MARKER,
        run: Run::Tool("cargo-fmt --all --check"),
        fix: Some(Run::Tool("cargo-fmt --all")),
        findings_exit: &[1],
        mishaps: &["panicked"],
        configs: &["rustfmt.toml", ".rustfmt.toml"],
        home: &[
            Home::File("rustfmt.toml"),
            Home::File(".rustfmt.toml"),
            Home::Config("rustfmt/rustfmt.toml"),
            Home::Config("rustfmt/.rustfmt.toml"),
        ],
        ..Adapter::PLAIN
    },
    Adapter {
        name: "clippy",
        slot: "lint",
        description: "Linting (clippy)",
        detect: MARKER,
        run: Run::Tool(
            "cargo-clippy --offline --workspace --all-targets --message-format=json -- -D warnings",
        ),
        fix: Some(Run::Tool(
            "cargo-clippy --offline --fix --allow-dirty --allow-staged --workspace --all-targets",
        )),
        output_file: Some("lint.jsonl"),
        findings_exit: &[101],
        mishaps: BUILD_MISHAPS,
        configs: &["clippy.toml", ".clippy.toml"],
        home: &[
            Home::Under("CLIPPY_CONF_DIR", "clippy.toml"),
            Home::Under("CLIPPY_CONF_DIR", ".clippy.toml"),
        ],
        ..COMPILES
    },
    Adapter {
        name: "cargo-machete",
        slot: "dead",
        description: "Unused dependencies (cargo-machete)",
        detect: &[Signal::Pin],
        run: Run::Tool("cargo-machete"),
        findings_exit: &[1],
        omissions: &["error when handling "],
        obeys_ignore_rules: true,
        ..Adapter::PLAIN
    },
    Adapter {
        name: "nextest",
        slot: "test",
        description: "Tests (nextest)",
        detect: &[Signal::File(".config/nextest.toml")],
        run: Run::Tool("cargo-nextest run --offline --workspace --no-fail-fast"),
        configs: &[".config/nextest.toml"],
        home: &[Home::Config("nextest/config.toml")],
        ..COMPILES
    },
    Adapter {
        name: "cargo-test",
        slot: "test",
        description: "Tests (cargo test)",
        detect: MARKER,
        run: Run::Command("cargo test --offline --workspace --no-fail-fast"),
        ..COMPILES
    },
    Adapter {
        name: "cargo-doctest",
        slot: "snippets",
        description: "Documentation examples (cargo test --doc)",
        detect: MARKER,
        run: Run::Command("cargo test --offline --doc --workspace"),
        ..COMPILES
    },
    Adapter {
        name: "cargo-deny",
        slot: "security",
        description: "Dependency audit (cargo-deny)",
        detect: &[Signal::File("deny.toml")],
        run: Run::Tool("cargo-deny --format json check"),
        network: true,
        configs: &["deny.toml", ".deny.toml", ".cargo/deny.toml"],
        ..Adapter::PLAIN
    },
    Adapter {
        name: "cargo-mutants",
        slot: "mutation",
        description: "Mutation testing (cargo-mutants)",
        detect: &[Signal::Pin],
        run: Run::Tool("cargo-mutants --cargo-arg=--offline --output {out}"),
        reports: &["mutants.out"],
        timeout: Some(0.0),
        configs: &[".cargo/mutants.toml"],
        ..COMPILES
    },
];

const RUST: &[&str] = &["rust", "core:rust"];

const TOOLS: &[Tool] = &[
    Tool { name: "cargo", mise: RUST, install: "follow https://rustup.rs" },
    Tool { name: "cargo-clippy", mise: RUST, install: "run: rustup component add clippy" },
    Tool { name: "cargo-fmt", mise: RUST, install: "run: rustup component add rustfmt" },
    Tool {
        name: "cargo-machete",
        mise: &[
            "cargo:cargo-machete",
            "cargo-machete",
            "ubi:bnjbvr/cargo-machete",
            "github:bnjbvr/cargo-machete",
        ],
        install: "run: cargo install --locked cargo-machete",
    },
    Tool {
        name: "cargo-nextest",
        mise: &["cargo:cargo-nextest", "cargo-nextest", "aqua:nextest-rs/nextest/cargo-nextest"],
        install: "run: cargo install --locked cargo-nextest",
    },
    Tool {
        name: "cargo-deny",
        mise: &["cargo:cargo-deny", "cargo-deny", "aqua:EmbarkStudios/cargo-deny"],
        install: "run: cargo install --locked cargo-deny",
    },
    Tool {
        name: "cargo-mutants",
        mise: &["cargo:cargo-mutants", "cargo-mutants", "ubi:sourcefrog/cargo-mutants"],
        install: "run: cargo install --locked cargo-mutants",
    },
];
