//! ruff, as a linter and as a formatter.

mod parse;
mod parse_format;
mod reads;

use checkride_findings::baseline::Keying;
use checkride_model::CachePlace::Anywhere;
use checkride_model::Reach;

use crate::adapter::{Adapter, Closed, Executable, Home, Run, Signal};
use crate::ck::Form;
use crate::footprint::{Footprint, cache};
use crate::stale::StaleCache;
use crate::static_only::StaticTool;
use crate::usage::{Invocation, Usage};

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
    usage: &LINT_USAGE,
    config_words: &["ruff"],
    footprint: Footprint { in_repo: &[cache(".ruff_cache", Anywhere)], ..Footprint::NONE },
    // It trusts an mtime.
    stale_cache: Some(StaleCache::OffWith("RUFF_NO_CACHE", "true")),
    ..RUFF
};

const LINT_USAGE: Usage = Usage {
    declines: "--show-files --show-settings --add-noqa --stdin-filename --add-ignore",
    switches: "wnevqs",
    drops: "-w --watch -o= --diff --statistics --show-fixes --show-source -q --quiet -s --silent \
            -v --verbose -n --exit-non-zero-on-fix",
    fixes: "--fix-only --unsafe-fixes",
    keeps_closed: "--force-exclude --select= --extend-select= --ignore= --target-version= \
                   --line-length= --exclude= --extend-exclude=",
    adds_only: "--force-exclude",
    obeys_excludes: "--force-exclude",
    adjust: everything_by_default,
    ..Usage::PLAIN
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
    usage: &FORMAT_USAGE,
    ..RUFF
};

const FORMAT_USAGE: Usage = Usage {
    drops: "--diff --output-format= -q --quiet -s --silent -v --verbose -n \
            --exit-non-zero-on-format --exit-non-zero-on-fix",
    adjust: |it| {
        it.is_fixer = !it.has("--check --diff");
        everything_by_default(it)
    },
    ..LINT_USAGE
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
    crash_markers: &["panicked", "Ruff crashed"],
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

/// So that a line with no path and one with `.` are seen to be the same.
fn everything_by_default(it: &mut Invocation) -> Result<(), String> {
    it.checks_everything = it.args.iter().all(|word| word.starts_with('-'));
    Ok(())
}
