//! ruff, as a linter and as a formatter.

mod parse;
mod parse_format;
mod reads;

use checkride_findings::baseline::Keying;
use checkride_model::Reach;

use crate::adapter::{Adapter, Closed, Executable, Home, Run, Signal};
use crate::ck::Form;
use crate::static_only::StaticTool;

pub(crate) const LINT: Adapter = Adapter {
    name: "ruff",
    slot: "lint",
    description: "Linting (ruff)",
    run: Run::Tool("ruff check --no-cache --no-fix --no-fix-only --output-format=json ."),
    fix: Some(Run::Tool("ruff check --fix .")),
    output_file: Some("lint.json"),
    refine: Some(reads::check),
    parse: Some(parse::parse),
    keying: Some(&Keying::PLAIN),
    ck: Some(&CK),
    when_static: Some(&StaticTool {
        keeps: &["ruff check"],
        // A config can turn fixing on.
        adds: &["--no-fix", "--no-fix-only"],
        ..StaticTool::PLAIN
    }),
    ..RUFF
};

pub(crate) const FORMAT: Adapter = Adapter {
    name: "ruff-format",
    slot: "format",
    description: "Formatting (ruff format)",
    run: Run::Tool("ruff format --no-cache --check ."),
    fix: Some(Run::Tool("ruff format .")),
    refine: Some(reads::format),
    parse: Some(parse_format::parse),
    when_static: Some(&StaticTool { keeps: &["ruff format", "--check"], ..StaticTool::PLAIN }),
    ..RUFF
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "ruff",
    mise: &["ruff", "aqua:astral-sh/ruff", "pipx:ruff", "pypi:ruff"],
    install: "run: uv add --dev ruff",
};

const OWN_CONFIG: Signal = Signal::Files(&["ruff.toml", ".ruff.toml"]);
const TABLE: Signal = Signal::Table("pyproject.toml", "tool.ruff");

const RUFF: Adapter = Adapter {
    detect: &[OWN_CONFIG, TABLE, Signal::Pin],
    hints: &[Signal::Above(&[OWN_CONFIG, TABLE]), Signal::Requirement],
    findings_exit: &[1],
    mishaps: &["panicked", "Ruff crashed"],
    omissions: &["Failed to lint "],
    closed: Some(Closed {
        kinds: &[
            "**/*.py",
            "**/*.pyi",
            "**/*.pyw",
            "**/*.ipynb",
            "**/*.md",
            "**/pyproject.toml",
            "**/ruff.toml",
            "**/.ruff.toml",
            "**/.gitignore",
            "**/.ignore",
        ],
        reach: Reach::Root,
        env: &["RUFF_*"],
    }),
    configs: &["ruff.toml", ".ruff.toml", "pyproject.toml", "__init__.py"],
    home: &[
        Home::Config("ruff/ruff.toml"),
        Home::Config("ruff/.ruff.toml"),
        Home::Config("ruff/pyproject.toml"),
    ],
    obeys_ignore_rules: true,
    starters: &[("ruff.toml", "[lint]\nextend-select = [\"B\", \"I\", \"UP\"]\n")],
    ..Adapter::PLAIN
};

const CK: Form = Form {
    recognise: |call| call.is("ruff", "check").then_some(Some(1)),
    declines: "--output-format -o --output-file -w --watch --diff --statistics --show-files \
               --show-settings --add-noqa --fix --fix-only -s --silent",
    flags: |_| &["--output-format=json"],
    prints_only_data: true,
    ..Form::PLAIN
};
