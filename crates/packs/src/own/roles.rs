//! The check that a package script's name stands for.

use crate::command_line::{Call, is_python};
use crate::commands::operands;

/// Of each list, a package's first script is a check whether or not CI calls it.
#[rustfmt::skip]
pub(super) const USUAL: [&[&str]; 4] = [
    &[
        "typecheck", "type-check", "check-types", "check:types", "types:check", "check:type",
        "tsc", "test:types", "test:typecheck", "lint:types",
    ],
    &[
        "format:check", "fmt:check", "check:format", "check-format", "format-check",
        "prettier:check", "check:prettier", "lint:format",
    ],
    &["lint"],
    &["test", "test:unit"],
];

/// These may do anything, so only the tools that we know are taken from them.
const LOOKED_INTO: &str = "check format fmt prettier knip spell spellcheck cspell";

/// A name with one of these is no check, however it starts.
const OTHER_WORK: &str = "fix write watch dev update u ui debug open staged deploy publish release \
    setup prepare install start serve server report upload clean gen generate";

#[derive(Clone, Copy)]
pub(super) struct Role {
    pub slot: &'static str,
    /// Whether the script is all that its slot means, so that no detected tool runs beside it.
    pub is_main: bool,
}

pub(super) fn of(name: &str) -> Option<Role> {
    let words = Vec::from_iter(name.split([':', '-', '_', '.']));
    let has = |list: &str| list.split(' ').any(|it| words.contains(&it));
    let checks = has("check test lint");
    let slot = match words[0] {
        _ if name == "build" => "build",
        _ if has(OTHER_WORK) => return None,
        _ if name == "tsc" || has("typecheck") || checks && has("type types tsc") => "types",
        _ if checks && has("format fmt prettier") => "format",
        "test" | "tests" => "test",
        "lint" | "check" => "lint",
        _ => return None,
    };
    Some(Role { slot, is_main: name == slot || USUAL[0][..7].contains(&name) })
}

/// Whether the words of a name or a path speak of checking, and of no other work.
pub(super) fn says_check(name: &str) -> bool {
    has_any(name, "test tests check checks lint typecheck verify unit e2e")
        && !has_any(name, OTHER_WORK)
        && !has_any(name, "build add get download sync")
}

/// The role of the target, task or script that a command calls by name.
pub(super) fn of_call(argv: &[String]) -> Option<Role> {
    let launched = Call::in_words(argv).map(|call| &argv[call.start - 1..]);
    [argv].into_iter().chain(launched).find_map(|argv| {
        let (program, args) = argv.split_first()?;
        let options = "-C --directory -f --file -d --dir --prefix --cwd -p --package --bin \
                       --manifest-path --profile";
        let (mut words, passed_on) = operands(args, options);
        words.retain(|word| !word.starts_with('+') && !word.contains('='));
        let is_xtask = || args.iter().any(|it| it.contains("xtask"));
        let (names, runs_only_tasks) = match (program.as_str(), &words[..]) {
            ("make" | "gmake" | "tox", all) => (all.to_vec(), false),
            ("just" | "task" | "mage" | "rake" | "invoke" | "nox", all) => (all.to_vec(), true),
            ("npm" | "pnpm" | "yarn" | "bun" | "pdm", ["run", name, ..])
            | ("npm" | "pnpm" | "yarn", [name, ..]) => (vec![*name], false),
            ("hatch" | "mise", ["run", name, ..])
            | ("cargo", ["xtask" | "x" | "make", name, ..])
            | ("poe", [name, ..]) => (vec![*name], true),
            ("cargo", ["run", rest @ ..]) if is_xtask() => {
                (vec![rest.first().copied().or(passed_on.first().map(String::as_str))?], true)
            }
            _ => return None,
        };
        let by_name = names.iter().filter_map(|name| of(name)).find(|role| role.slot != "build");
        // A pull request's job mostly checks, so a task is a check unless its name says otherwise.
        let may_check = runs_only_tasks && names.first().is_some_and(|it| !says_other_work(it));
        by_name.or(may_check.then_some(Role { slot: "lint", is_main: false }))
    })
}

/// Whether a call is named as the whole of CI: `scripts/ci.py`, `./gradlew qa`, `cargo ci`.
pub(super) fn runs_all_checks(call: &Call) -> bool {
    let is_so_named = |word: &str| {
        let name = word.rsplit('/').next().unwrap_or(word);
        has_any(name, "ci qa tidy precommit presubmit") && !says_other_work(name)
    };
    // To these it is an install, a config or a question.
    let is_other = matches!(&*call.program, "npm" | "bun" | "ci" | "is-ci" | "git" | "source");
    !is_other
        && (is_so_named(&call.program)
            || call.args.first().is_some_and(|first| {
                let runs_it =
                    is_python(&call.program) || has_any(&call.program, "node tsx deno ruby perl");
                (runs_it || !first.contains(['/', '.']))
                    && !first.starts_with('-')
                    && is_so_named(first)
            }))
}

fn says_other_work(name: &str) -> bool {
    let preparing = "build add get download sync deps init bootstrap dist package bundle compile \
                     bench fuzz docker image push version bump changelog info env help list";
    has_any(name, OTHER_WORK) || has_any(name, preparing)
}

fn has_any(name: &str, list: &str) -> bool {
    name.split([':', '-', '_', '.', '/']).any(|word| list.split(' ').any(|it| it == word))
}

pub(super) fn is_looked_into(name: &str) -> bool {
    LOOKED_INTO.split(' ').any(|it| it == name) || name.starts_with("lint:") && of(name).is_some()
}
