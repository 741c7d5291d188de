//! black, as a check of formatting.

mod parse;

use super::NO_SIGNAL;
use crate::adapter::{Adapter, Executable, Home, Nested, Run, Signal};
use crate::ck::Form;
use crate::footprint::{Footprint, user_caches};
use crate::stale::StaleCache;
use crate::usage::Usage;

const TABLE: Signal = Signal::Table("pyproject.toml", "tool.black");

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "black",
    slot: "format",
    description: "Formatting (black)",
    detect: NO_SIGNAL,
    hints: &[TABLE, Signal::Above(&[TABLE]), Signal::Requirement],
    run: Run::Tool("black --check ."),
    fix: Some(Run::Tool("black .")),
    findings_exit: &[1],
    early_exit: &[123],
    walks: &["**/*.py", "**/*.pyi", "**/*.ipynb"],
    configs: &["pyproject.toml"],
    home: &[Home::Config("black")],
    obeys_ignore_rules: true,
    // With an `exclude` in its config, it reads no `.gitignore`.
    nested_repos: Nested::Entered,
    parse: Some(parse::parse),
    ck: Some(&Form {
        recognise: |call| (call.program == "black" && call.has("--check")).then_some(None),
        declines: "--diff -q --quiet -c --code",
        ..Form::PLAIN
    }),
    usage: &USAGE,
    footprint: Footprint { state: &[user_caches(&["black"])], ..Footprint::NONE },
    // It trusts an mtime.
    stale_cache: Some(StaleCache::OffWith("BLACK_CACHE_DIR", "/dev/null")),
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    declines: "-c --code --stdin-filename",
    switches: "xSCqv",
    drops: "--diff --color --no-color -q --quiet -v --verbose",
    adjust: |it| {
        it.is_fixer = !it.has("--check");
        Ok(())
    },
    ..Usage::PLAIN
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "black",
    mise: &["pipx:black", "pypi:black", "black"],
    install: "run: uv add --dev black",
};
