//! One folder a tool. Its `mod.rs` holds its [`Adapter`], and `fixtures/` its real output.

mod arguments;
pub(crate) mod ast_grep;
pub(crate) mod attw;
pub(crate) mod basedpyright;
pub(crate) mod biome;
pub(crate) mod black;
pub(crate) mod build;
pub(crate) mod bun_test;
pub(crate) mod cargo;
pub(crate) mod cargo_deny;
pub(crate) mod cargo_machete;
pub(crate) mod cargo_mutants;
pub(crate) mod clippy;
pub(crate) mod codespell;
mod components;
pub(crate) mod cspell;
pub(crate) mod deadcode;
pub(crate) mod eslint;
pub(crate) mod fallow;
pub(crate) mod flake8;
pub(crate) mod go;
pub(crate) mod gofmt;
pub(crate) mod golangci_lint;
pub(crate) mod govulncheck;
mod ignored;
pub(crate) mod isort;
pub(crate) mod jest;
mod js_tests;
pub(crate) mod knip;
pub(crate) mod links;
pub(crate) mod linters;
pub(crate) mod locks;
pub(crate) mod markdownlint;
pub(crate) mod mkdocs;
pub(crate) mod mocha;
pub(crate) mod mypy;
pub(crate) mod nextest;
pub(crate) mod node_test;
pub(crate) mod oxfmt;
pub(crate) mod oxlint;
pub(crate) mod pack;
pub(crate) mod pnpm_audit;
pub(crate) mod pre_commit;
pub(crate) mod prettier;
pub(crate) mod publint;
pub(crate) mod pyright;
pub(crate) mod pytest;
pub(crate) mod python_tests;
pub(crate) mod ruff;
pub(crate) mod rumdl;
pub(crate) mod rustfmt;
pub(crate) mod schema;
pub(crate) mod shellcheck;
pub(crate) mod shfmt;
pub(crate) mod smoke;
pub(crate) mod snippets;
pub(crate) mod sphinx;
pub(crate) mod staticcheck;
pub(crate) mod stryker;
pub(crate) mod svelte_check;
pub(crate) mod terraform;
mod test_runs;
#[cfg(test)]
mod tests;
pub(crate) mod tflint;
pub(crate) mod trivy;
pub(crate) mod tsc;
pub(crate) mod ty;
pub(crate) mod typos;
pub(crate) mod unclaimed;
pub mod undeclared;
mod unformatted;
pub(crate) mod unittest;
pub(crate) mod vale;
pub(crate) mod vitest;
pub(crate) mod vue_tsc;

use crate::adapter::{Adapter, Signal};
use crate::command_line::Call;
use crate::node::Refined;
use crate::packs;
use crate::resolve::Draft;

/// For an adapter that has only hints, or that runs only where a config or a command asks for it.
const NO_SIGNAL: &[Signal] = &[Signal::Own(|_| None)];

/// Every adapter. Adapters that share a name share a reading.
pub(crate) fn all() -> impl Iterator<Item = &'static Adapter> {
    packs::adapters().map(|(_, adapter)| adapter)
}

pub(crate) fn named(name: &str) -> Option<&'static Adapter> {
    all().find(|adapter| adapter.name == name)
}

/// A user's own command may run the same tools as our adapters, and clash or lie as they do.
pub(crate) fn refine_command(draft: &mut Draft<'_>) -> Refined {
    tsc::refine_command(draft);
    vitest::refine_command(draft);
    Ok(())
}

/// Gives a call the one spelling by which its adapter is found. `Err` says why it cannot run here.
pub(crate) fn normalise(call: &mut Call) -> Result<(), String> {
    go::usage::normalise(call);
    locks::normalise(call);
    unittest::scripts::normalise(call);
    cargo::usage::normalise(call)
}
