//! Rust.

use super::Spec;
use crate::pins::Source;
use crate::tools::{cargo, cargo_deny, cargo_machete, cargo_mutants, clippy, nextest, rustfmt};

pub(super) static PACK: Spec = Spec {
    markers: &["Cargo.toml"],
    is_weak_marker: None,
    pinned_by: &["Cargo.lock", "rust-toolchain.toml", "rust-toolchain"],
    env: &[("RUSTUP_AUTO_INSTALL", "0")],
    offline: &[("CARGO_NET_OFFLINE", "true")],
    chain: &[Source::RustToolchain, Source::Mise, Source::Path],
    toolchain: &["cargo"],
    executables: &[
        cargo::EXECUTABLE,
        clippy::EXECUTABLE,
        rustfmt::EXECUTABLE,
        cargo_machete::EXECUTABLE,
        nextest::EXECUTABLE,
        cargo_deny::EXECUTABLE,
        cargo_mutants::EXECUTABLE,
    ],
    adapters: &[
        &cargo::CHECK,
        &rustfmt::ADAPTER,
        &clippy::ADAPTER,
        &cargo::DOC,
        &cargo_machete::ADAPTER,
        &nextest::ADAPTER,
        &cargo::TEST,
        &cargo::DOCTEST,
        &cargo_deny::ADAPTER,
        &cargo_mutants::ADAPTER,
    ],
    linters: &[],
};
