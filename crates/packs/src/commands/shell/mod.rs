//! Shell scripts, read along the path that they take when each program succeeds.

mod assertions;
mod builtins;
mod conditions;
mod flow;
mod parse;
mod simple;
mod words;

use std::collections::BTreeMap;
use std::rc::Rc;

use brush_parser::ast;

pub(super) use self::assertions::{Assertions, can_fail, is_a_steps_output};
pub(super) use self::parse::Programs;
pub(super) use self::words::matching_paths;
use super::reader::Reader;
use super::scope::Scope;
use super::step::{Link, Source};
use super::text::{among, is_known, program};

/// Generated launchers, whose insides say nothing of the repo's checks.
const LAUNCHERS: &str = "configure gradlew mvnw";

#[derive(Clone, Copy, Default)]
pub(super) struct Options {
    pub errexit: bool,
    pub pipefail: bool,
}

/// The state of one shell process.
#[derive(Clone, Default)]
struct Shell {
    scope: Scope,
    options: Options,
    /// `$0`
    name: String,
    args: Vec<String>,
    functions: Rc<BTreeMap<String, Rc<ast::CompoundCommand>>>,
    /// Where `popd` returns to. `None` is a directory that is not known.
    pushed_dirs: Vec<Option<String>>,
    /// Where `cd -` returns to.
    last_dir: Option<String>,
    /// Whether the script uses `$?`, and so may pass on any failure.
    reads_status: bool,
    /// A test of the repo's files that has led to `exit 0`, so that a later `exit 1` is its failure.
    passes_if: Option<String>,
    /// Set until what it leaves has been left.
    jump: Option<Jump>,
}

#[derive(Clone, Copy, PartialEq)]
enum Jump {
    Exit,
    Return,
    Break,
    Continue,
}

/// How a command ends.
#[derive(Clone, Copy, PartialEq)]
enum Status {
    True,
    False,
    /// A program ran. We follow its success.
    Ran,
    /// A test that cannot be decided.
    Unknown,
}

pub(super) fn is_shell(name: &str) -> bool {
    among("sh bash dash zsh ksh ash", name)
}

pub(super) fn read(reader: &mut Reader<'_>, scope: &Scope, text: &str, options: Options) {
    read_with(reader, scope, text, options, &[]);
}

pub(super) fn read_with(
    reader: &mut Reader<'_>,
    scope: &Scope,
    text: &str,
    options: Options,
    args: &[String],
) {
    Shell { args: args.to_vec(), ..Shell::new(scope, options) }.script(reader, text);
}

/// What a script prints, if that is known without running it, or the mark for the files that it lists.
pub(super) fn output(reader: &mut Reader<'_>, scope: &Scope, text: &str) -> Option<String> {
    let first = reader.steps.len();
    let output = if checkride_findings::pattern!(r"^\s*(find|git ls-files)\b").is_match(text) {
        read(reader, scope, text, Options::default());
        let listing = reader.listing_of(text, first);
        listing.map(|it| reader.unknown_files(&format!("$({})", text.trim()), Some(it)))
    } else {
        Shell::new(scope, Options::default()).known_output(reader, text)
    };
    reader.steps.truncate(first);
    output
}

/// The words of one simple command. `None` if the text is anything else.
pub(super) fn words(reader: &mut Reader<'_>, scope: &Scope, text: &str) -> Option<Vec<String>> {
    let program = parse::program(reader, &format!(": {text}")).ok()?;
    let [list] = &program.complete_commands[..] else { return None };
    let command = simple::only_command(list)?;
    Some(Shell::new(scope, Options::default()).argv(reader, command).split_off(1))
}

/// Reads `sh ARGS`. False if its script cannot be found.
pub(super) fn call(reader: &mut Reader<'_>, scope: &Scope, args: &[String]) -> bool {
    let mut options = Options::default();
    let (flags, operands) = args.split_at(options.take(args));
    let has = |letter| {
        flags.iter().any(|it| !it.starts_with("--") && it.starts_with('-') && it.contains(letter))
    };
    match operands {
        _ if has('n') => false,
        [text, rest @ ..] if has('c') => {
            let name = rest.first().cloned().unwrap_or_default();
            // An unknown word may be many, of which only the first is `$0`.
            let args = rest.get(usize::from(is_known(&name))..).unwrap_or_default().to_vec();
            let mut shell = Shell { name, args, ..Shell::new(scope, options) };
            reader.nested(scope, |reader| shell.script(reader, text));
            true
        }
        [path, rest @ ..] => read_file(reader, scope, path, rest, |_| Some(options)),
        [] => false,
    }
}

/// Reads a program that is run by its path. False unless it is a shell script of the repo's.
pub(super) fn call_file(
    reader: &mut Reader<'_>,
    scope: &Scope,
    path: &str,
    args: &[String],
) -> bool {
    read_file(reader, scope, path, args, |text| match text.strip_prefix("#!") {
        Some(rest) => Options::of_command(rest.lines().next().unwrap_or_default()),
        None => path.ends_with(".sh").then(Options::default),
    })
}

fn read_file(
    reader: &mut Reader<'_>,
    scope: &Scope,
    path: &str,
    args: &[String],
    options: impl FnOnce(&str) -> Option<Options>,
) -> bool {
    let Some((file, text)) = own_file(reader, scope, path) else { return false };
    let Some(options) = options(&text) else { return false };
    reader.enter(scope, Link::new(Source::Shell, &file, ""), |reader, scope| {
        let name = super::text::absolute(&file);
        Shell { name, args: args.to_vec(), ..Shell::new(&scope, options) }.script(reader, &text);
    });
    true
}

/// A file of the repo's own, which an installed tool's launcher is not.
pub(super) fn own_file(
    reader: &mut Reader<'_>,
    scope: &Scope,
    path: &str,
) -> Option<(checkride_model::RelPath, String)> {
    let is_installed = path.split('/').any(|it| among("node_modules .venv venv .yarn", it));
    let file = scope.locate(path).filter(|_| !is_installed && !among(LAUNCHERS, program(path)))?;
    (reader.sources.is_file(&file) && !reader.sources.is_ignored(&file)).then_some(())?;
    let text = match path.ends_with(".sh") {
        true => reader.text(&file),
        // It may well be a binary.
        false => reader.sources.text(&file).ok(),
    };
    Some((file, text?))
}

impl Options {
    pub const STRICT: Self = Self { errexit: true, pipefail: true };

    /// Those of a command line such as `/usr/bin/env bash -eu`. `None` if it starts no shell.
    pub fn of_command(line: &str) -> Option<Self> {
        let mut words = line.split_whitespace();
        words.find(|word| is_shell(program(word)))?;
        let mut options = Self::default();
        options.take(&Vec::from_iter(words.map(str::to_owned)));
        Some(options)
    }

    /// Applies the leading flags, and counts them.
    fn take(&mut self, words: &[String]) -> usize {
        let mut at = 0;
        while let Some(flag) = words.get(at).filter(|it| it.starts_with(['-', '+']) && *it != "--")
        {
            let (is_on, is_short) = (flag.starts_with('-'), !flag.starts_with("--"));
            let name = words.get(at + 1).filter(|_| is_short && flag.contains('o'));
            if is_short && flag.contains('e') || name.is_some_and(|it| it == "errexit") {
                self.errexit = is_on;
            }
            if name.is_some_and(|it| it == "pipefail") {
                self.pipefail = is_on;
            }
            at += 1 + usize::from(name.is_some());
        }
        at
    }
}

impl Shell {
    fn new(scope: &Scope, options: Options) -> Self {
        Self { scope: scope.inherited(), options, ..Self::default() }
    }

    fn script(&mut self, reader: &mut Reader<'_>, text: &str) -> Status {
        self.reads_status |= text.contains("$?") || text.contains("PIPESTATUS");
        match parse::program(reader, text) {
            Ok(program) => {
                self.items(reader, program.complete_commands.iter().flat_map(|it| &it.0))
            }
            Err(why) => {
                reader.cannot_read_in(&self.scope, &why);
                // A package script with a step can still be run as it is.
                if self.scope.origin.chain.last().is_some_and(|link| link.kind == Source::Script) {
                    let text = reader.unknown(text);
                    reader.push(&self.scope, &["sh".to_owned(), "-c".to_owned(), text]);
                }
                Status::Ran
            }
        }
    }
}

impl From<Option<bool>> for Status {
    fn from(truth: Option<bool>) -> Self {
        truth.map_or(Self::Unknown, |it| if it { Self::True } else { Self::False })
    }
}
