//! Linters that are judged by their exit code alone, one row each. They run where one of the repo's
//! commands or an entry asks, and no baseline can hold their findings.

use checkride_model::Pack;

use crate::adapter::{Adapter, Run, Signal};
use crate::usage::{Invocation, Usage};

/// A name, our line, the tool's configs, and then the fields of its [`Usage`].
macro_rules! linter {
    ($name:literal, $line:literal, $configs:expr $(, $field:ident: $value:expr)*) => {
        Adapter {
            name: $name,
            slot: "lint",
            description: concat!("Linting (", $name, ")"),
            // They turn nothing on. A linter that the repo lists must be installed.
            detect: &[Signal::Dependency, Signal::Requirement, Signal::Pin],
            run: Run::Tool($line),
            configs: &$configs,
            usage: &Usage { $($field: $value,)* adjust, ..Usage::PLAIN },
            ..Adapter::PLAIN
        }
    };
}

#[rustfmt::skip]
pub(crate) static PYTHON: &[Adapter] = &[
    linter!("bandit", "bandit", [".bandit"], drops: "-o? --output?"),
    linter!("deptry", "deptry .", [], drops: "-o= --json-output="),
    linter!("doc8", "doc8", ["doc8.ini", ".config/doc8.ini"]),
    linter!("import-linter", "lint-imports --no-cache", [".importlinter"]),
    linter!("interrogate", "interrogate", [],
        drops: "-o= --output= -g= --generate-badge= --badge-format= --badge-style="),
    linter!("pycodestyle", "pycodestyle .", [".pycodestyle"], declines: "--diff"),
    linter!("pydocstyle", "pydocstyle", [".pydocstyle", ".pydocstyle.ini", ".pydocstylerc"]),
    linter!("pyflakes", "pyflakes .", []),
    linter!("pylint", "pylint --persistent=n .", ["pylintrc", ".pylintrc", "pylintrc.toml", ".pylintrc.toml"],
        declines: "--generate-* --list-* --from-stdin", drops: "--output= --output-format= -f="),
    linter!("rstcheck", "rstcheck", [".rstcheck.cfg"]),
    linter!("slotscheck", "slotscheck", [], imports: true),
    linter!("sphinx-lint", "sphinx-lint", [], names: &["sphinx-lint", "sphinxlint"], declines: "--list"),
    linter!("validate-pyproject", "validate-pyproject", []),
    linter!("vulture", "vulture", [], declines: "--make-whitelist"),
];

#[rustfmt::skip]
const STYLELINT_CONFIGS: [&str; 12] = [
    ".stylelintrc", ".stylelintrc.json", ".stylelintrc.yaml", ".stylelintrc.yml", ".stylelintrc.js",
    ".stylelintrc.cjs", ".stylelintrc.mjs", "stylelint.config.js", "stylelint.config.cjs",
    "stylelint.config.mjs", "stylelint.config.ts", ".stylelintignore",
];

#[rustfmt::skip]
pub(crate) static NODE: &[Adapter] = &[
    linter!("size-limit", "size-limit", [".size-limit.json", ".size-limit.js", ".size-limit.cjs", ".size-limit.ts"],
        declines: "--why", drops: "--watch --save-bundle= --clean-dir --compare-with="),
    linter!("stylelint", "stylelint --no-cache", STYLELINT_CONFIGS,
        declines: "--print-config --stdin", drops: "--cache --cache-strategy= -o=",
        fixes: "--suppress"),
    linter!("tsd", "tsd", []),
];

#[rustfmt::skip]
pub(crate) static REPO: &[Adapter] = &[
    linter!("actionlint", "actionlint", [".github/actionlint.yaml", ".github/actionlint.yml"],
        declines: "-init-config"),
    linter!("sherif", "sherif", [], drops: "-s= --select= --no-install", fixes: "-f"),
    linter!("syncpack", "syncpack lint", [".syncpackrc", ".syncpackrc.json"]),
    linter!("yamllint", "yamllint .", [".yamllint", ".yamllint.yaml", ".yamllint.yml"],
        declines: "--list-files"),
    linter!("zizmor", "zizmor --offline .", ["zizmor.yml", ".github/zizmor.yml"],
        drops: "-o --no-online-audits --gh-token="),
];

/// A job often installs one that is not from npm by itself, so a working environment need not have it.
fn adjust(it: &mut Invocation) -> Result<(), String> {
    it.is_fetched |= it.pack != Pack::Ts;
    Ok(())
}

pub(crate) fn is_one(adapter: &Adapter) -> bool {
    [PYTHON, NODE, REPO].into_iter().flatten().any(|it| it.name == adapter.name)
}
