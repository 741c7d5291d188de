//! Commands that plainly check something, with a tool that has no adapter. None is ever run.

use crate::command_line::Call;
use crate::commands::{Obstacle, Step};
use crate::flags;

const TOOLS: &str = "zizmor pyflakes pycodestyle pydocstyle bandit vulture deptry rstcheck doc8 \
    pyrefly pyre stubtest slotscheck lint-imports check-jsonschema check-manifest validate-pyproject \
    gosec errcheck revive";
const SUBCOMMANDS: &str = "check lint verify validate semver-checks";
const FLAGS: &str = "--check --check-only --fail-under= --exit-code --set-exit-if-changed";

pub(super) fn is_a_check(step: &Step) -> bool {
    if step.obstacle == Some(Obstacle::UnknownAction) {
        return true;
    }
    let among = |list: &str, word: &str| list.split_whitespace().any(|it| it == word);
    Call::in_words(&step.argv).is_some_and(|call| {
        let has = |list: &str| call.args.iter().any(|it| flags::is_listed(list, it));
        let mut verbs = call.args.iter().take(2).take_while(|it| !it.starts_with('-'));
        let checks = match call.program.as_str() {
            // These check what the job has downloaded or built.
            "checkride" | "pip" | "twine" | "brew" => false,
            _ if call.program.ends_with("sum") || call.is("uv", "pip") => false,
            // A script tests what they print, unless it only lists a pull request's files.
            "git" if step.obstacle == Some(Obstacle::Captured) => {
                call.is("git", "status") || call.is("git", "diff") && !has("--name-*")
            }
            "git" => call.is("git", "diff") && has("--exit-code --quiet --check"),
            "cargo" if call.is("cargo", "update") || call.is("cargo", "metadata") => {
                has("--locked")
            }
            "sphinx-build" => true,
            "mkdir" | "cd" | "cp" | "mv" | "rm" | "ls" | "cat" | "touch" => false,
            name => {
                among(TOOLS, name)
                    || name.ends_with("lint")
                    || verbs.any(|it| among(SUBCOMMANDS, it))
                    || has(FLAGS)
            }
        };
        checks && !has("--version --help")
    })
}
