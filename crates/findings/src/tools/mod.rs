//! The parsers, by adapter name.
//!
//! A new tool is a line in `PARSERS`, a file here, and its real output under `fixtures/<adapter>/`.

mod cargo;
mod cargo_test;
mod eslint;
mod go;
mod go_module;
mod go_test;
mod jest;
mod libtest;
mod links;
mod machete;
mod mypy;
mod nextest;
mod pytest;
mod ruff;
mod rustfmt;
mod tsc;
mod unclaimed;

pub use cargo::line_as_text as cargo_line_as_text;
pub use go_test::line_as_text as go_test_line_as_text;
pub use pytest::PLUGIN as PYTEST_PLUGIN;

use checkride_model::Finding;

use crate::output::Output;
use crate::{Context, Observation};

/// Gives `None` for output of the wrong shape.
type Parser = fn(&Output<'_>, &Context<'_>) -> Option<Observation>;

pub(crate) const PARSERS: &[(&str, Parser)] = &[
    ("cargo-check", cargo::parse_check),
    ("cargo-doctest", cargo_test::parse),
    ("cargo-machete", machete::parse),
    ("cargo-test", cargo_test::parse),
    ("clippy", cargo::parse_clippy),
    ("eslint", eslint::parse),
    ("go-build", go::parse_build),
    ("go-test", go_test::parse),
    ("go-vet", go::parse_vet),
    ("jest", jest::parse),
    ("links", links::parse),
    ("mypy", mypy::parse),
    ("nextest", nextest::parse),
    ("pytest", pytest::parse),
    ("ruff", ruff::parse),
    ("rustfmt", rustfmt::parse),
    ("tsc", tsc::parse),
    ("unclaimed", unclaimed::parse),
    ("vitest", jest::parse),
];

/// A gating finding at the `file`, `line` and `column` groups of a match; any may be absent.
fn place(found: &regex::Captures<'_>, cx: &Context<'_>) -> Finding {
    let number = |group| found.name(group)?.as_str().parse().ok();
    Finding {
        file: found.name("file").map(|file| cx.file(file.as_str())).unwrap_or_default(),
        line: number("line"),
        column: number("column"),
        gates: true,
        ..Finding::default()
    }
}
