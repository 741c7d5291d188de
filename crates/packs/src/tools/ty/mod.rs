//! ty. It is open: it follows imports into any environment.

mod parse;

use checkride_findings::baseline::Keying;

use super::{NO_SIGNAL, tsc};
use crate::adapter::{Adapter, Executable, Home, Run, Signal};
use crate::ck::Form;
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "ty",
    slot: "types",
    description: "Type checking (ty)",
    detect: NO_SIGNAL,
    hints: &[
        Signal::File("ty.toml"),
        Signal::Table("pyproject.toml", "tool.ty"),
        Signal::Requirement,
    ],
    run: Run::Tool("ty check --output-format=concise"),
    findings_exit: &[1],
    crash_markers: &["panicked"],
    walks: &["**/*.py", "**/*.pyi", "**/*.ipynb"],
    configs: &["ty.toml", "pyproject.toml"],
    home: &[Home::Config("ty/ty.toml"), Home::Under("TY_CONFIG_FILE", "")],
    obeys_ignore_rules: true,
    parse: Some(parse::parse),
    // Its messages name types, which change on edits elsewhere.
    keying: Some(&Keying { key: tsc::KEYING.key, elides_messages: true, ..Keying::PLAIN }),
    ck: Some(&CK),
    usage: &USAGE,
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    declines: "--exit-zero --add-ignore",
    switches: "vqW",
    drops: "-W --watch -q --quiet -v --verbose --color= --no-progress",
    fixes: "--update-baseline",
    adds_only: "--error-on-warning",
    ..Usage::PLAIN
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "ty",
    mise: &["ty", "aqua:astral-sh/ty", "pipx:ty", "pypi:ty"],
    install: "run: uv add --dev ty",
};

const CK: Form = Form {
    recognise: |call| call.is("ty", "check").then_some(Some(1)),
    declines: "--output-format -W --watch --fix --add-ignore --update-baseline -q --quiet --exit-zero",
    flags: |_| &["--output-format=concise"],
    ..Form::PLAIN
};
