//! The check that a package script's name stands for.

use crate::command_line::Call;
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
    let words = Vec::from_iter(name.split([':', '-', '_', '.', '/']));
    let has = |list: &str| list.split(' ').any(|it| words.contains(&it));
    has("test tests check checks lint typecheck verify unit e2e")
        && !has(OTHER_WORK)
        && !has("build add get download sync")
}

/// The role of the target, task or script that a command calls by name.
pub(super) fn of_call(argv: &[String]) -> Option<Role> {
    let launched = Call::in_words(argv).map(|call| &argv[call.start - 1..]);
    [argv].into_iter().chain(launched).find_map(|argv| {
        let (program, args) = argv.split_first()?;
        let (words, _) = operands(args, "-C --directory -f --file -d --dir --prefix --cwd");
        let names = match (program.as_str(), &words[..]) {
            (
                "make" | "gmake" | "just" | "task" | "mage" | "rake" | "invoke" | "tox" | "nox",
                all,
            ) => all,
            ("npm" | "pnpm" | "yarn" | "bun" | "pdm" | "hatch" | "mise", ["run", rest @ ..])
            | ("npm" | "pnpm" | "yarn" | "poe", rest) => rest.get(..1)?,
            _ => return None,
        };
        let names = names.iter().filter(|name| !name.contains('='));
        names.filter_map(|name| of(name)).find(|role| role.slot != "build")
    })
}

pub(super) fn is_looked_into(name: &str) -> bool {
    LOOKED_INTO.split(' ').any(|it| it == name) || name.starts_with("lint:") && of(name).is_some()
}
