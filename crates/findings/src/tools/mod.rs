//! The parsers, by adapter name.
//!
//! A new tool is a line in `PARSERS`, a file here, and its real output under `fixtures/<adapter>/`.

mod ast_grep;
mod basedpyright;
mod biome;
mod cargo;
mod cargo_test;
mod eslint;
mod fallow;
mod formatters;
mod go;
mod go_linters;
mod go_module;
mod go_test;
mod jest;
mod knip;
mod libtest;
mod links;
mod machete;
mod markdownlint;
mod mypy;
mod nextest;
mod oxlint;
mod prettier;
mod publishing;
mod pytest;
mod ruff;
mod rumdl;
mod rustfmt;
mod schema;
mod shellcheck;
mod spelling;
mod terraform;
mod tsc;
mod unclaimed;
mod vale;

pub use cargo::line_as_text as cargo_line_as_text;
pub use go_test::line_as_text as go_test_line_as_text;
pub use pytest::PLUGIN as PYTEST_PLUGIN;
pub(crate) use schema::place_in_data;
pub use tsc::is_build_flag;

use checkride_model::Finding;

use crate::output::Output;
use crate::{Context, Observation};

/// Gives `None` for output of the wrong shape.
type Parser = fn(&Output<'_>, &Context<'_>) -> Option<Observation>;

pub(crate) const PARSERS: &[(&str, Parser)] = &[
    ("ast-grep", ast_grep::parse),
    ("attw", publishing::parse_attw),
    ("basedpyright", basedpyright::parse),
    ("biome", biome::parse_check),
    ("biome-format", biome::parse_format),
    ("cargo-check", cargo::parse_check),
    ("cargo-doctest", cargo_test::parse),
    ("cargo-machete", machete::parse),
    ("cargo-test", cargo_test::parse),
    ("clippy", cargo::parse_clippy),
    ("cspell", spelling::parse_cspell),
    ("deadcode", go_linters::parse_deadcode),
    ("eslint", eslint::parse),
    ("fallow", fallow::parse),
    ("go-build", go::parse_build),
    ("go-test", go_test::parse),
    ("go-vet", go::parse_vet),
    ("gofmt", formatters::parse_gofmt),
    ("golangci-lint", go_linters::parse_golangci),
    ("govulncheck", go_linters::parse_govulncheck),
    ("jest", jest::parse),
    ("knip", knip::parse),
    ("links", links::parse),
    ("markdownlint-cli2", markdownlint::parse),
    ("mypy", mypy::parse),
    ("nextest", nextest::parse),
    ("oxlint", oxlint::parse),
    ("pack", publishing::parse_builtin),
    ("prettier", prettier::parse),
    ("publint", publishing::parse_publint),
    ("pytest", pytest::parse),
    ("ruff", ruff::parse),
    ("ruff-format", formatters::parse_ruff),
    ("rumdl", rumdl::parse),
    ("rustfmt", rustfmt::parse),
    ("schema", schema::parse),
    ("shellcheck", shellcheck::parse),
    ("shfmt", formatters::parse_shfmt),
    ("smoke", publishing::parse_builtin),
    ("snippets", publishing::parse_snippets),
    ("snippets-dist", publishing::parse_snippets),
    ("staticcheck", go_linters::parse_staticcheck),
    ("terraform-fmt", formatters::parse_terraform),
    ("terraform-validate", terraform::parse_validate),
    ("tflint", terraform::parse_tflint),
    ("trivy-config", terraform::parse_trivy),
    ("tsc", tsc::parse),
    ("typos", spelling::parse_typos),
    ("unclaimed", unclaimed::parse),
    ("vale", vale::parse),
    ("vitest", jest::parse),
];

/// A gating finding from the groups `file`, `line`, `column`, `level`, `rule` and `message` of a
/// match. Any may be absent.
fn captured(found: &regex::Captures<'_>, cx: &Context<'_>) -> Finding {
    let text = |group| found.name(group).map(|it| it.as_str());
    let number = |group| text(group)?.parse().ok();
    Finding {
        file: cx.file(text("file").unwrap_or_default()),
        line: number("line"),
        column: number("column"),
        rule: text("rule").unwrap_or_default().to_owned(),
        message: text("message").unwrap_or_default().to_owned(),
        severity: text("level").map(str::to_owned),
        gates: true,
    }
}

/// A gating finding about a file as a whole.
fn in_file(file: &str, message: impl Into<String>, cx: &Context<'_>) -> Finding {
    Finding { file: cx.file(file), message: message.into(), gates: true, ..Finding::default() }
}

/// A gating finding at a position as Go's tools give it, in which 0 is unknown.
fn at_position(file: &str, line: u32, column: u32, cx: &Context<'_>) -> Finding {
    let known = |number| (number > 0).then_some(number);
    Finding { line: known(line), column: known(column), ..in_file(file, "", cx) }
}
