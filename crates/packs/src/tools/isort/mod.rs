//! isort, as a check of the order of imports.

mod parse;

use super::NO_SIGNAL;
use crate::adapter::{Adapter, Executable, Home, Nested, Run};
use crate::usage::Usage;

/// Its config often outlives a move to ruff, so only a command or an entry turns it on.
pub(crate) const ADAPTER: Adapter = Adapter {
    name: "isort",
    slot: "format",
    description: "Import order (isort)",
    detect: NO_SIGNAL,
    run: Run::Tool("isort --check-only ."),
    fix: Some(Run::Tool("isort .")),
    findings_exit: &[1],
    walks: &["**/*.py", "**/*.pyi", "**/*.pyx", "**/*.pxd"],
    configs: &[".isort.cfg", "pyproject.toml", "setup.cfg", "tox.ini", ".editorconfig"],
    home: &[Home::File(".isort.cfg")],
    nested_repos: Nested::Entered,
    parse: Some(parse::parse),
    usage: &USAGE,
    config_words: &[".isort.cfg"],
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    declines: "-V --vn --version-number --show-config --show-files -d --stdout",
    switches: "cqv",
    drops: "-c --check --df --diff --color -q --quiet -v --verbose --interactive --format-error=",
    obeys_excludes: "--filter-files",
    adjust: |it| {
        it.is_fixer = !it.has("-c --check --check-only");
        Ok(())
    },
    ..Usage::PLAIN
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "isort",
    mise: &["pipx:isort", "pypi:isort", "isort"],
    install: "run: uv add --dev isort",
};
