//! typos, a spell checker.

mod parse;

use checkride_findings::baseline::Keying;
use checkride_model::Reach;

use crate::adapter::{Adapter, Closed, Executable, Run, Signal};
use crate::static_only::StaticTool;
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "typos",
    slot: "spell",
    description: "Spelling (typos)",
    detect: &[Signal::Files(&["_typos.toml", "typos.toml", ".typos.toml"])],
    hints: &[
        Signal::Table("Cargo.toml", "workspace.metadata.typos"),
        Signal::Table("Cargo.toml", "package.metadata.typos"),
        Signal::Table("pyproject.toml", "tool.typos"),
    ],
    run: Run::Tool("typos --format brief"),
    fix: Some(Run::Tool("typos --write-changes")),
    findings_exit: &[2],
    closed: Some(Closed { kinds: &["**"], reach: Reach::Root, env: &["TYPOS_*"] }),
    configs: &["_typos.toml", "typos.toml", ".typos.toml", "Cargo.toml", "pyproject.toml"],
    obeys_ignore_rules: true,
    checks_gate_files: true,
    parse: Some(parse::parse),
    keying: Some(&Keying::PLAIN),
    when_static: Some(&StaticTool::PLAIN),
    usage: &USAGE,
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    declines: "--files --identifiers --words --dump-config --type-list",
    switches: "wvq",
    drops: "--color= --diff",
    fixes: "-w",
    obeys_excludes: "--force-exclude",
    keeps_closed: "--force-exclude --exclude=",
    ..Usage::PLAIN
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "typos",
    mise: &["typos", "aqua:crate-ci/typos"],
    install: "run: mise use typos",
};
