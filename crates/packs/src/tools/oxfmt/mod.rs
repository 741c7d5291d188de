//! oxfmt, as a check of formatting. It is open: its config may be code, and it loads plugins.

mod parse;

use super::{NO_SIGNAL, prettier};
use crate::adapter::{Adapter, Run, Signal};
use crate::ck::Form;
use crate::formatters::Filter;
use crate::node::Refined;
use crate::resolve::Draft;
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "oxfmt",
    slot: "format",
    description: "Formatting (oxfmt)",
    detect: NO_SIGNAL,
    hints: &[Signal::Files(CONFIGS.split_at(2).1), Signal::Dependency],
    run: Run::Tool("oxfmt --check ."),
    fix: Some(Run::Tool("oxfmt --write .")),
    filter: Some(&Filter { args: &["--stdin-filepath="], keeps: "-c= --config= --ignore-path=" }),
    findings_exit: &[1],
    early_exit: &[2],
    walks: &["**"],
    configs: CONFIGS,
    obeys_ignore_rules: true,
    checks_gate_files: true,
    refine: Some(refine),
    parse: Some(parse::parse),
    ck: Some(&Form {
        recognise: |call| (call.program == "oxfmt" && call.has("--check")).then_some(None),
        reaches_scripts: true,
        ..Form::PLAIN
    }),
    usage: &USAGE,
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    declines: "--init --migrate --lsp --stdin-filepath -V",
    drops: "--list-different",
    adjust: |it| {
        it.is_fixer = !it.has("--check --list-different");
        it.checks_everything = it.args.iter().all(|word| word.starts_with('-'));
        Ok(())
    },
    ..Usage::PLAIN
};

/// The first two are shared with other tools, and so are no sign of oxfmt.
#[rustfmt::skip]
const CONFIGS: &[&str] = &[
    ".editorconfig", ".prettierignore", ".oxfmtrc.json", ".oxfmtrc.jsonc", "oxfmt.config.ts",
    "oxfmt.config.mts",
];

fn refine(draft: &mut Draft<'_>) -> Refined {
    prettier::leave_out_our_files(draft);
    Ok(())
}
