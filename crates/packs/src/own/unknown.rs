//! Commands that plainly check something, with a tool that has no adapter. None is ever run.

use super::roles;
use crate::command_line::Call;
use crate::commands::{Obstacle, Source, Step, operands};
use crate::flags;
use crate::usage::Invocation;

const TOOLS: &str = "pycodestyle pyrefly pyre stubtest check-jsonschema check-manifest gosec \
    errcheck revive ava tap tape uvu jasmine karma cypress bats rspec phpunit ctest syncpack \
    bundlesize tstyche";
/// Where one of these decides a check, the shell's test is named.
const CHORES: &str = "mkdir cd cp mv rm ls cat touch chmod ln test [ grep egrep fgrep rg diff cmp \
    jq sed awk tr wc sort uniq head tail cut tee find";
/// These run the command that follows their own arguments.
const WRAPPERS: &str = "xvfb-run dbus-run-session timeout nice sudo retry valgrind";
const SUBCOMMANDS: &str = "check lint verify validate";
/// Of cargo, or of a program that runs cargo's, as `cargo hack` does.
const CARGO_SUBCOMMANDS: &str = "check test clippy nextest doc semver-checks tarpaulin miri udeps \
    shear audit docs-rs msrv";
const FLAGS: &str = "--check --check-only --fail-under* --fail-uncovered* --exit-code \
    --set-exit-if-changed";

pub(super) fn is_a_check(step: &Step) -> bool {
    if matches!(step.obstacle, Some(Obstacle::UnknownAction | Obstacle::InShell)) {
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

/// Whether a tool that we know stands behind a launcher, or a launcher's flag, that we do not.
pub(super) fn launches_a_tool(argv: &[String]) -> bool {
    let words = &argv[Call::in_words(argv).map_or(0, |call| call.start)..];
    let verb = words.iter().position(|it| among("run exec x --", it));
    let is_a_tool = |at: usize| {
        Invocation::read(&words[at..]).is_some_and(|it| !it.is_fixer)
            && !words[..at].iter().any(|it| among("install add binstall", it))
    };
    verb.is_some_and(|verb| (verb + 1..words.len()).any(is_a_tool)) && argv[0] != "git"
}

fn among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|it| it == word)
}

fn names_a_chore(call: &Call) -> bool {
    let session = ["-s", "-e", "--session", "--sessions"].iter().find_map(|it| call.value(it));
    session.is_some_and(|it| among("build release publish deploy upload", it))
}

fn runs_a_check(args: &[String]) -> bool {
    let (words, _) = operands(args, "");
    let words = Vec::from_iter(words.into_iter().skip_while(|it| it.starts_with('+')));
    let is_a_chore = |first: &&str| among("install binstall add run build clean", first);
    !words.first().is_some_and(is_a_chore)
        && words.iter().any(|it| among(CARGO_SUBCOMMANDS, it))
        && !words.iter().any(|it| among("setup list archive", it))
        && !args.iter().any(|it| among("--no-run --open", it))
}

fn checks(argv: &[String], step: &Step, in_a_check: bool) -> bool {
    Call::in_words(argv).is_some_and(|call| {
        let has = |list: &str| call.args.iter().any(|it| flags::is_listed(list, it));
        let verbs = call.args.iter().take(2).take_while(|it| !it.starts_with('-'));
        let is_data = |path: &&str| path.split('/').any(|it| among("fixtures testdata", it));
        let verbs = Vec::from_iter(verbs.map(String::as_str).filter(|it| !is_data(it)));
        let checks = match call.program.as_str() {
            // These check what the job has downloaded or built.
            "checkride" | "pip" | "twine" | "brew" => false,
            _ if call.program.ends_with("sum") || call.is("uv", "pip") => false,
            // The shell's test of its answer is the check, if there is one.
            "git" if step.obstacle == Some(Obstacle::Captured) => false,
            "git" => {
                verbs.first().is_some_and(|it| it.starts_with("diff"))
                    && has("--exit-code --quiet --check")
            }
            "cargo" if call.is("cargo", "update") || call.is("cargo", "metadata") => {
                has("--locked")
            }
            "cargo" | "cross" if runs_a_check(&call.args) => true,
            "doctest" => true,
            // A session is Python, which may check anything whatever its name.
            "nox" => !has("-l --list --list-sessions --install-only") && !names_a_chore(&call),
            "sh" | "bash" if call.args.first().is_some_and(|it| it == "-n") => true,
            name if among(CHORES, name) => false,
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
                    || roles::runs_all_checks(&call)
            }
        };
        checks && !has("--version --help")
    })
}
