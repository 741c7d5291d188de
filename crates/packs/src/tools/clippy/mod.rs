//! clippy, whose lints are capped at warnings under a baseline.

use std::ffi::OsString;

use checkride_findings::baseline::Keying;

use super::cargo::{BUILD_CRASH_MARKERS, COMPILES, MARKER, RUST};
use crate::adapter::{Adapter, Executable, Home, Run};
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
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
    crash_markers: BUILD_CRASH_MARKERS,
    configs: &["clippy.toml", ".clippy.toml"],
    home: &[
        Home::Under("CLIPPY_CONF_DIR", "clippy.toml"),
        Home::Under("CLIPPY_CONF_DIR", ".clippy.toml"),
    ],
    refine: Some(super::cargo::benches::leave_out),
    parse: Some(super::cargo::parse::parse_clippy),
    keying: Some(&KEYING),
    usage: &USAGE,
    ..COMPILES
};

const USAGE: Usage = Usage {
    fixes: "--allow-dirty --allow-staged --allow-no-vcs",
    defaults: "--workspace --all-targets -- -D warnings",
    ..super::cargo::usage::COMPILES
};

pub(crate) const EXECUTABLE: Executable =
    Executable { name: "cargo-clippy", mise: RUST, install: "run: rustup component add clippy" };

/// Cargo checks no crate that depends on one with a denied lint. Capped, each lint is a warning and
/// every crate is checked. That loses nothing where every warning is denied.
const KEYING: Keying = Keying {
    uncapping: |argv| if denies_warnings(argv) { &[LINT_CAP] } else { &[] },
    passes_with_findings: lints_gate,
    distrusts_exit: |argv| match lints_gate(argv) {
        true => Some("its lints are capped, so they are not why it failed"),
        false => Some(
            "cargo checks no crate that depends on a failing one. Run clippy directly, with \
             `-- -D warnings`",
        ),
    },
    ..Keying::PLAIN
};

const LINT_CAP: &str = "--cap-lints=warn";

/// Whether this command's lint warnings stand for errors.
pub(super) fn lints_gate(argv: &[OsString]) -> bool {
    argv.iter().any(|word| word == LINT_CAP) && denies_warnings(argv)
}

fn denies_warnings(argv: &[OsString]) -> bool {
    let is_clippy = |word: &&OsString| word.as_encoded_bytes().ends_with(b"clippy");
    let from_clippy = argv.iter().skip_while(|word| !is_clippy(word));
    let flags: Vec<_> = from_clippy.skip_while(|word| *word != "--").collect();
    flags.iter().any(|word| *word == "-Dwarnings" || *word == "--deny=warnings")
        || flags.windows(2).any(|it| (it[0] == "-D" || it[0] == "--deny") && it[1] == "warnings")
}
