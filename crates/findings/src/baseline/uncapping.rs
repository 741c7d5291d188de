//! The arguments that make a tool show a baseline all of its findings.

use std::ffi::OsString;
use std::path::Path;

const LINT_CAP: &str = "--cap-lints=warn";
pub(super) const GOLANGCI_CAPS: [&str; 3] =
    ["--max-issues-per-linter=0", "--max-same-issues=0", "--uniq-by-line=false"];

/// The arguments without which a baseline cannot see all of this command's findings.
pub fn uncapping_args(adapter: &str, argv: &[OsString]) -> Vec<&'static str> {
    let lacks = |arg: &&str| {
        let flag = arg.split('=').next().unwrap_or(arg).as_bytes();
        !argv.iter().any(|word| word.as_encoded_bytes().starts_with(flag))
    };
    let runs_directly = || {
        argv.windows(2).any(|it| Path::new(&it[0]).ends_with(adapter) && it[1] == "run")
            && !argv.iter().skip_while(|word| *word != "run").any(|word| word == "--")
    };
    let wanted: &[_] = match adapter {
        // Cargo checks no crate that depends on one with a denied lint. Capped, each lint is a
        // warning and every crate is checked. That loses nothing where every warning is denied.
        "clippy" if denies_warnings(argv) => &[LINT_CAP],
        "golangci-lint" if runs_directly() => &GOLANGCI_CAPS,
        _ => &[],
    };
    wanted.iter().copied().filter(lacks).collect()
}

/// Whether this command's lint warnings stand for errors.
pub(crate) fn lints_gate(argv: &[OsString]) -> bool {
    argv.iter().any(|word| word == LINT_CAP) && denies_warnings(argv)
}

fn denies_warnings(argv: &[OsString]) -> bool {
    let is_clippy = |word: &&OsString| word.as_encoded_bytes().ends_with(b"clippy");
    let from_clippy = argv.iter().skip_while(|word| !is_clippy(word));
    let flags: Vec<_> = from_clippy.skip_while(|word| *word != "--").collect();
    flags.iter().any(|word| *word == "-Dwarnings" || *word == "--deny=warnings")
        || flags.windows(2).any(|it| (it[0] == "-D" || it[0] == "--deny") && it[1] == "warnings")
}
