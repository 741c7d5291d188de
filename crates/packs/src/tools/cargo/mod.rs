//! cargo's own checks. Each is open, since a build runs the repo's code.

pub(super) mod benches;
pub(super) mod ck;
mod doctests;
pub(super) mod libtest;
pub(crate) mod llvm_cov;
pub(super) mod parse;
mod parse_test;
pub(super) mod units;
pub(crate) mod usage;

use checkride_model::CachePlace::{Beside, Holding};
use checkride_model::ToolCache;

use crate::adapter::{Adapter, Completes, Executable, MissingStep, Run, Signal};
use crate::footprint::{Footprint, Outside, cache};

pub(crate) const CHECK: Adapter = Adapter {
    name: "cargo-check",
    slot: "types",
    description: "Type checking (cargo check)",
    detect: MARKER,
    run: Run::Command("cargo check --offline --workspace --all-targets --message-format=json"),
    output_file: Some("types.jsonl"),
    findings_exit: &[101],
    crash_markers: BUILD_CRASH_MARKERS,
    refine: Some(benches::leave_out),
    parse: Some(parse::parse_check),
    ck: Some(&ck::BUILD),
    usage: &usage::CHECK,
    shows_breakage: true,
    footprint: FOOTPRINT,
    ..COMPILES
};

const FOOTPRINT: Footprint = Footprint {
    in_repo: &[
        cache("target", Beside("Cargo.toml")),
        ToolCache { holds: BUILDS, ..cache("target", Holding(&["CACHEDIR.TAG"])) },
        ToolCache { holds: BUILDS, ..cache("*", Holding(&[".rustc_info.json"])) },
    ],
    state: &[Outside::Below(
        "CARGO_HOME",
        ".cargo",
        &[
            ".global-cache",
            ".global-cache-journal",
            ".global-cache-wal",
            ".package-cache",
            ".package-cache-mutate",
        ],
    )],
    downloads: &[
        Outside::Below("CARGO_HOME", ".cargo", &["registry", "git"]),
        Outside::Below("RUSTUP_HOME", ".rustup", &["toolchains"]),
        Outside::MovedBy("CARGO_TARGET_DIR"),
    ],
    ..Footprint::NONE
};

pub(crate) const DOC: Adapter = Adapter {
    name: "cargo-doc",
    slot: "lint",
    description: "Documentation (cargo doc)",
    detect: super::NO_SIGNAL,
    run: Run::Command("cargo doc --offline --workspace --no-deps --message-format=json"),
    output_file: Some("lint.jsonl"),
    ck: Some(&ck::DOC),
    usage: &usage::DOC,
    shows_breakage: false,
    ..CHECK
};

pub(crate) const TEST: Adapter = Adapter {
    name: "cargo-test",
    slot: "test",
    description: "Tests (cargo test)",
    detect: MARKER,
    run: Run::Command("cargo test --offline --workspace --no-fail-fast"),
    findings_exit: &[101],
    is_repeatable: false,
    refine: Some(units::refine),
    parse: Some(parse_test::parse),
    ck: Some(&ck::TEST),
    usage: &usage::TEST,
    ..COMPILES
};

pub(crate) const DOCTEST: Adapter = Adapter {
    name: "cargo-doctest",
    slot: "snippets",
    description: "Documentation examples (cargo test --doc)",
    detect: MARKER,
    run: Run::Command("cargo test --offline --doc --workspace"),
    completes: Some(Completes {
        adapter: &super::nextest::ADAPTER,
        is_due: doctests::are_due,
        shares: "--all-features --features= -F=",
    }),
    refine: Some(doctests::refine),
    parse: Some(parse_test::parse),
    usage: &usage::DOCTEST,
    shows_breakage: true,
    ..COMPILES
};

pub(crate) const EXECUTABLE: Executable =
    Executable { name: "cargo", mise: RUST, install: "follow https://rustup.rs" };

pub(super) const RUST: &[&str] = &["rust", "core:rust"];

pub(super) const MARKER: &[Signal] = &[Signal::File("Cargo.toml")];

/// Cargo exits 101 for these as it does for a compiler's findings.
pub(super) const BUILD_CRASH_MARKERS: &[&str] = &[
    "failed to run custom build command",
    "failed to download",
    "(signal: ",
    "panicked",
    "No space left on device",
];

pub(super) const COMPILES: Adapter = Adapter {
    compiles: true,
    usage: &usage::COMPILES,
    missing_step: Some(MissingStep {
        signs: &["you're using offline mode", "but --offline was specified"],
        advice: "a dependency is not downloaded. To download it, run: cargo fetch",
    }),
    ..Adapter::PLAIN
};

/// What it makes in its target directory.
const BUILDS: &[&str] = &[
    ".future-incompat-report.json",
    ".rustc_info.json",
    ".rustdoc_fingerprint.json",
    "CACHEDIR.TAG",
    "debug",
    "doc",
    "nextest",
    "release",
    "tmp",
];
