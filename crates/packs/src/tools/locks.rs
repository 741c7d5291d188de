//! The package managers' checks that a lock agrees with its manifest. Each runs where a command asks.

use super::{NO_SIGNAL, go};
use crate::adapter::{Adapter, Executable, MissingStep, Run};
use crate::command_line::Call;
use crate::usage::Usage;

pub(crate) const UV: Adapter = Adapter {
    name: "uv-lock",
    description: "The lock is current (uv lock --check)",
    run: Run::Tool("uv lock --check --offline"),
    missing_step: Some(MissingStep {
        signs: &["network was disabled", "Network connectivity is disabled"],
        advice: "uv.lock is out of date, or needs a download to be checked. Run: uv lock",
    }),
    configs: &["pyproject.toml", "uv.toml"],
    usage: &Usage {
        only_with: "--check",
        declines: "-U --upgrade -P= --upgrade-package=",
        ..USAGE
    },
    ..LOCK
};

pub(crate) const POETRY: Adapter = Adapter {
    name: "poetry-check",
    description: "The manifest and its lock (poetry check)",
    run: Run::Tool("poetry check --no-ansi"),
    configs: &["pyproject.toml", "poetry.toml"],
    usage: &USAGE,
    ..LOCK
};

pub(crate) const GO: Adapter = Adapter {
    name: "go-mod-tidy",
    slot: "lint",
    description: "The module is tidy (go mod tidy -diff)",
    detect: NO_SIGNAL,
    run: Run::Command("go mod tidy -diff"),
    // It also loads the tests of dependencies, which `go mod download` leaves out.
    missing_step: Some(MissingStep {
        signs: &["module lookup disabled by GOPROXY=off"],
        advice: "a module is not downloaded. To download it, run: go mod tidy",
    }),
    usage: &Usage { only_with: "-diff", drops: "-v -x", ..Usage::PLAIN },
    ..go::LOADER
};

pub(crate) const UV_EXECUTABLE: Executable = Executable {
    name: "uv",
    mise: &["uv", "aqua:astral-sh/uv", "pipx:uv"],
    install: "follow https://docs.astral.sh/uv/",
};

pub(crate) const POETRY_EXECUTABLE: Executable = Executable {
    name: "poetry",
    mise: &["poetry", "pipx:poetry"],
    install: "run: pipx install poetry",
};

const LOCK: Adapter = Adapter { slot: "lint", detect: NO_SIGNAL, ..Adapter::PLAIN };

const USAGE: Usage = Usage {
    drops: "-v --verbose -q --quiet --ansi --color=",
    adjust: Usage::may_be_absent,
    ..Usage::PLAIN
};

/// `--locked` is `--check` by its older name.
pub(super) fn normalise(call: &mut Call) {
    if call.is("uv", "lock") {
        call.args.iter_mut().filter(|it| *it == "--locked").for_each(|it| "--check".clone_into(it));
    }
}
