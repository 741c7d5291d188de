//! Commands that plainly check something, with a tool that has no adapter. None is ever run.

use super::roles;
use crate::command_line::Call;
use crate::commands::{Obstacle, Source, Step};
use crate::flags;
use crate::usage::Invocation;

const TOOLS: &str = "zizmor pyflakes pycodestyle pydocstyle bandit vulture deptry rstcheck doc8 \
    pyrefly pyre stubtest slotscheck lint-imports check-jsonschema check-manifest validate-pyproject \
    gosec errcheck revive ava tap tape uvu jasmine karma cypress bats rspec phpunit ctest";
/// These run the command that follows their own arguments.
const WRAPPERS: &str = "xvfb-run dbus-run-session timeout nice sudo retry valgrind";
const SUBCOMMANDS: &str = "check lint verify validate semver-checks llvm-cov tarpaulin miri";
const FLAGS: &str = "--check --check-only --fail-under= --exit-code --set-exit-if-changed";

pub(super) fn is_a_check(step: &Step) -> bool {
    if step.obstacle == Some(Obstacle::UnknownAction) {
        return true;
    }
    // The innermost target or script that it lies in. A job's name says little of each step.
    let link = step
        .origin
        .chain
        .last()
        .filter(|it| !matches!(it.kind, Source::Job | Source::Action | Source::Hook));
    let in_a_check = link.is_some_and(|it| match it.name.is_empty() {
        true => roles::says_check(&String::from_utf8_lossy(it.file.name())),
        false => roles::says_check(&it.name),
    });
    let is_wrapped = among(WRAPPERS, &step.argv[0]);
    let mut wrapped = (1..step.argv.len()).filter(|_| is_wrapped).map(|at| &step.argv[at..]);
    checks(&step.argv, step, in_a_check && !is_wrapped)
        || wrapped.any(|argv| {
            Invocation::read(argv).is_some_and(|it| !it.is_fixer) || roles::of_call(argv).is_some()
        })
}

fn among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|it| it == word)
}

fn checks(argv: &[String], step: &Step, in_a_check: bool) -> bool {
    Call::in_words(argv).is_some_and(|call| {
        let has = |list: &str| call.args.iter().any(|it| flags::is_listed(list, it));
        let verbs = call.args.iter().take(2).take_while(|it| !it.starts_with('-'));
        let verbs = Vec::from_iter(verbs.map(String::as_str));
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
            "mkdir" | "cd" | "cp" | "mv" | "rm" | "ls" | "cat" | "touch" | "chmod" | "ln"
            | "test" | "[" => false,
            "nox" if call.value("-s").is_some_and(roles::says_check) => true,
            name => {
                among(TOOLS, name)
                    || name.ends_with("lint")
                    || verbs.iter().any(|it| among(SUBCOMMANDS, it))
                    || roles::says_check(
                        &[&[name], &verbs[..], &["check"][..usize::from(in_a_check)]]
                            .concat()
                            .join("/"),
                    )
                    || has(FLAGS)
            }
        };
        checks && !has("--version --help")
    })
}
