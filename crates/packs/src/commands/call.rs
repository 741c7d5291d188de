//! Follows a command into the source that it calls, or else lists it as a step.

use super::listing::{self, Listing};
use super::reader::Reader;
use super::scope::Scope;
use super::step::{Obstacle, Source};
use super::text::{among, is_known, options, plain, program};
use super::{
    cargo, dotenv, hatch, just, make, mise, package, pdm, pre_commit, script_runners, shell,
    tool_runs, tox,
};
use crate::command_line::{Call, assignment};

/// Programs that only run the rest of their arguments, each with its options that take a value.
const WRAPPERS: [(&str, &str); 10] = [
    ("env", "-u --unset"),
    ("cross-env", ""),
    ("exec", "-a"),
    ("command", ""),
    ("time", "-f -o"),
    ("nice", "-n"),
    ("timeout", "-k -s --kill-after --signal"),
    ("stdbuf", ""),
    ("corepack", ""),
    ("xargs", "-n -P -I -L -d -s -a"),
];

pub(super) fn read(reader: &mut Reader<'_>, scope: &Scope, argv: &[String]) {
    if reader.search.is_some() {
        return tool_runs::read(reader, scope, argv);
    }
    if argv.is_empty() || !reader.spend(scope) || follow(reader, scope, argv) {
        return;
    }
    // `$(go env GOPATH)/bin/staticcheck`
    if let Some((dir, name)) = argv[0].rsplit_once('/')
        && !is_known(dir)
        && dir.ends_with("bin")
    {
        return read(reader, scope, &[&[name.to_owned()], &argv[1..]].concat());
    }
    // `uv run tox`, `npx run-s`
    let launched = Call::in_words(argv).map(|call| &argv[call.start - 1..]);
    let launcher = &argv[..argv.len() - launched.map_or(argv.len(), <[_]>::len)];
    let with_dotenv = loaded_by(reader, scope, launcher);
    let scope = with_dotenv.as_ref().unwrap_or(scope);
    if launched.is_some_and(|rest| rest.len() < argv.len() && follow(reader, scope, rest)) {
        return;
    }
    reader.push(scope, argv);
    if let [rustup, verb, .., name] = argv
        && rustup == "rustup"
        && among("default override", verb)
    {
        reader.choose_toolchain(name);
    }
    if starts_a_service(argv) && scope.origin.chain.first().is_some_and(|it| it.kind == Source::Job)
    {
        reader.job.service = Some(argv[0].clone());
    }
}

/// The scope of what these words launch, if they load variables for it.
fn loaded_by(reader: &mut Reader<'_>, scope: &Scope, launcher: &[String]) -> Option<Scope> {
    let is_pipenv = program(launcher.first()?) == "pipenv";
    let files = options(launcher, "--env-file").chain(is_pipenv.then_some(".env"));
    let files = Vec::from_iter(files.filter_map(|it| scope.locate(it)));
    let is_mise = program(&launcher[0]) == "mise";
    let mut scope = (is_mise || !files.is_empty()).then(|| scope.clone())?;
    is_mise.then(|| mise::load(reader, &mut scope));
    let loader = dotenv::Loader { overrides: is_pipenv, is_pythons: is_pipenv };
    files.iter().rev().for_each(|file| dotenv::load(reader, &mut scope, file, loader));
    Some(scope)
}

/// Reads a launcher's command in the directory that one of `flags` names. False if none does.
fn elsewhere(reader: &mut Reader<'_>, scope: &Scope, argv: &[String], flags: &str) -> bool {
    let mut words = argv.iter().skip(1).take_while(|it| it.starts_with('-') || *it == "run");
    let own =
        words.position(|it| among(flags, it.split('=').next().unwrap_or(it))).map(|at| at + 1);
    let Some((at, dir)) = own.zip(options(argv, flags).next()) else { return false };
    let mut scope = scope.clone();
    scope.change_dir(dir);
    let rest = [&argv[..at], &argv[at + if argv[at].contains('=') { 1 } else { 2 }..]].concat();
    reader.nested(&scope, |reader| read(reader, &scope, &rest));
    true
}

/// False if it calls nothing that can be read.
fn follow(reader: &mut Reader<'_>, scope: &Scope, argv: &[String]) -> bool {
    let (name, args) = (program(&argv[0]), &argv[1..]);
    if argv[0].contains('/') && shell::call_file(reader, scope, &argv[0], args) {
        return true;
    }
    if let Some((_, options)) = WRAPPERS.iter().find(|(wrapper, _)| *wrapper == name) {
        return unwrap(reader, scope, name, options, args);
    }
    match name {
        "npm" | "pnpm" | "yarn" | "bun" | "node" | "nr" => package::call(reader, scope, name, args),
        "run-s" | "run-p" | "npm-run-all" | "npm-run-all2" => {
            script_runners::run_all(reader, scope, args)
        }
        "concurrently" | "conc" => script_runners::concurrently(reader, scope, args),
        "cross-env-shell" => {
            let mut scope = scope.clone();
            let command = take_assignments(&mut scope, args).join(" ");
            shell::read(reader, &scope, &command, shell::Options::default());
            true
        }
        "cargo" => cargo::call(reader, scope, args),
        "make" | "gmake" => make::call(reader, scope, args),
        "hatch" => hatch::call(reader, scope, args),
        "pdm" => elsewhere(reader, scope, argv, "-p --project") || pdm::call(reader, scope, args),
        "just" => just::call(reader, scope, args),
        "tox" => tox::call(reader, scope, args),
        "pre-commit" | "pre_commit" | "prek" => pre_commit::call(reader, scope, name, args),
        "find" => find(reader, scope, args),
        "poetry" => elsewhere(reader, scope, argv, "-C --directory"),
        "uv" => elsewhere(reader, scope, argv, "--directory"),
        _ => shell::is_shell(name) && shell::call(reader, scope, args),
    }
}

fn unwrap(
    reader: &mut Reader<'_>,
    scope: &Scope,
    name: &str,
    options: &str,
    args: &[String],
) -> bool {
    let (mut scope, mut rest) = (scope.clone(), args);
    while let [flag, after @ ..] = rest
        && flag.starts_with('-')
    {
        let (value, taken) = (after.first().map_or("", String::as_str), among(options, flag));
        match (name, flag.as_str()) {
            ("env", "-u" | "--unset") => scope.unset(value),
            ("env", "--") => {}
            ("env", _) => return false,
            _ => {}
        }
        rest = after.get(usize::from(taken)..).unwrap_or_default();
    }
    let mut command = match name {
        "env" | "cross-env" => take_assignments(&mut scope, rest).to_vec(),
        "timeout" => rest.get(1..).unwrap_or_default().to_vec(),
        "corepack" if !rest.first().is_some_and(|it| among("npm pnpm yarn", program(it))) => {
            return false;
        }
        _ => rest.to_vec(),
    };
    if name == "xargs" && !command.is_empty() {
        let flags = &args[..args.len() - rest.len()];
        let listing = reader.input.take().map(|it| it.through_xargs(flags));
        let input = reader.unknown_files("$(xargs)", listing);
        match listing::placeholder(flags) {
            Some(text) => command.iter_mut().for_each(|word| *word = word.replace(text, &input)),
            None => command.push(input),
        }
    }
    if let Some(written) =
        unknown_assignment(reader, &rest[..rest.len().saturating_sub(command.len())])
    {
        scope.hinder(Obstacle::Unevaluated(written));
    }
    reader.nested(&scope, |reader| read(reader, &scope, &command));
    true
}

fn unknown_assignment(reader: &Reader<'_>, words: &[String]) -> Option<String> {
    words.iter().find(|word| !is_known(word)).map(|word| reader.unknowns.shown(word))
}

/// Exports each leading `NAME=VALUE`, and gives the words after them.
fn take_assignments<'w>(scope: &mut Scope, words: &'w [String]) -> &'w [String] {
    let count = words.iter().take_while(|word| assignment(word.as_ref()).is_some()).count();
    for (name, value) in words[..count].iter().filter_map(|word| plain(word).split_once('=')) {
        scope.export(name, value);
    }
    &words[count..]
}

fn find(reader: &mut Reader<'_>, scope: &Scope, args: &[String]) -> bool {
    let Some(at) = args.iter().position(|it| it == "-exec") else { return false };
    // Only this form passes a failure on.
    let is_batched = args.ends_with(&["{}".to_owned(), "+".to_owned()]);
    let listed = [&["find".to_owned()], &args[..at], &["-print".to_owned()]].concat();
    let mut listing = Listing::of(&scope.dir, &listed);
    listing.iter_mut().for_each(|it| it.given.needs_any = true);
    let found = reader.unknown_files("$(find)", listing.filter(|_| is_batched));
    let command = args[at + 1..].iter().take_while(|it| !among("; +", it));
    let command = Vec::from_iter(command.map(|word| word.replace("{}", &found)));
    reader.nested(scope, |reader| read(reader, scope, &command));
    true
}

fn starts_a_service(argv: &[String]) -> bool {
    let has = |words: &str| argv[1..].iter().any(|it| among(words, it));
    match argv[0].as_str() {
        "docker" | "docker-compose" | "podman" => has("up") || has("run") && has("-d --detach"),
        "sudo" => has("systemctl service") && has("start"),
        _ => false,
    }
}
