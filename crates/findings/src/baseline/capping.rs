//! Clippy's lints, capped at warnings so that cargo checks every crate.

use std::ffi::OsString;

const LINT_CAP: &str = "--cap-lints=warn";

/// The argument without which a baseline cannot see all of this command's findings.
///
/// Cargo checks no crate that depends on one with a denied lint. Capped, each lint is a warning and
/// every crate is checked. That loses nothing only where every warning is denied anyway.
pub fn lint_cap(adapter: &str, argv: &[OsString]) -> Option<&'static str> {
    let is_capped = argv.iter().any(|word| word.as_encoded_bytes().starts_with(b"--cap-lints"));
    (adapter == "clippy" && denies_warnings(argv) && !is_capped).then_some(LINT_CAP)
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
