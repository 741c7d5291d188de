//! Finds the runs of a tool in a command of the user's, for the baseline.
//!
//! A script that stops at a failure never gets past a grandfathered finding, and one that goes on to
//! another program has one exit code for both. Neither shows in the output.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use checkride_findings::baseline::Call;
use checkride_model::{Env, Files, RelPath, Wanted};

use super::reader::Reader;
use super::scope::Scope;
use super::sources::Sources;
use super::text::{ROOT, among, program};
use super::{package, shell};
use crate::Context;
use crate::repo_info::RepoInfo;

const PACKAGE_MANAGERS: &str = "npm pnpm yarn bun";
const INTERPRETERS: &str = "node tsx ts-node zx deno python ruby perl pwsh fish";
const TASK_RUNNERS: &str = "make gmake just task mage rake tox nox poe invoke turbo nx lerna moon \
    wireit gulp grunt run-s run-p npm-run-all npm-run-all2 concurrently pre-commit lefthook xtask";
/// With `run`, each of these takes the name of a task as well as that of a program.
const RUNS_TASKS: &str = "mise hatch pdm pipenv pixi rye go cargo";
/// Programs that check nothing.
const CHORES: &str = "cat kill mkdir rm sleep tee touch";

/// What the reader notes in place of steps.
pub(super) struct Search<'a> {
    tool: &'a str,
    aliases: &'a [&'a str],
    dir: RelPath,
    events: Vec<Event>,
}

#[derive(Clone)]
enum Event {
    Tool(Call),
    /// A program that is not known to be the tool.
    Other(Call),
    /// A program that runs commands which cannot be read, by name.
    Opaque(String),
    /// A failure before this may skip what follows.
    Stop,
}

/// The runs of `tool` that `argv` makes in `dir`, or why a finding of one could hide something.
pub fn tool_runs(
    tool: &str,
    aliases: &[&str],
    argv: &[OsString],
    dir: &Path,
) -> Result<Vec<Call>, String> {
    let events = events(tool, aliases, argv, dir);
    // Where nothing is named like the tool, the first program stands in for it.
    let first = (events.iter().position(|it| matches!(it, Event::Tool(_) | Event::Opaque(_))))
        .or_else(|| events.iter().position(|it| matches!(it, Event::Other(_))));
    let (mut calls, mut may_stop) = (Vec::new(), false);
    for event in events.into_iter().skip(first.unwrap_or(usize::MAX)) {
        match event {
            Event::Stop => may_stop = true,
            Event::Opaque(name) => {
                return Err(format!(
                    "`{name}` may stop at its first failing command. Run {tool} directly, from a \
                     shell script or from a package script"
                ));
            }
            Event::Other(call) if calls.is_empty() => calls.push(call),
            Event::Tool(call) if !may_stop => calls.push(call),
            Event::Tool(call) | Event::Other(call) => {
                let program = call.argv[0].display();
                let fault = if may_stop { "skips" } else { "shares its exit code with" };
                return Err(format!(
                    "when it fails, its script {fault} a later `{program}`. Give each command a check"
                ));
            }
        }
    }
    Ok(calls)
}

fn events(tool: &str, aliases: &[&str], argv: &[OsString], dir: &Path) -> Vec<Event> {
    let cx = Context { files: &Disk, env: &Env::default(), out: dir, out_given: false };
    let info = RepoInfo::new(cx);
    let mut scope = Scope::default();
    scope.move_to(RelPath::within(Disk.root(), dir).unwrap_or_default());
    let mut reader = Reader::new(Sources::new(&info));
    reader.search = Some(Search { tool, aliases, dir: scope.dir.clone(), events: Vec::new() });
    let mut words = Vec::from_iter(argv.iter().map(|word| word.to_string_lossy().into_owned()));
    for word in words.iter_mut().filter(|word| Path::new(word).starts_with(dir)) {
        word.insert(0, ROOT);
    }
    read(&mut reader, &scope, &words);
    reader.search.map(|search| search.events).unwrap_or_default()
}

/// Launchers are many, so the first word that is known decides, wherever it stands.
pub(super) fn read(reader: &mut Reader<'_>, scope: &Scope, words: &[String]) {
    let Some(search) = &reader.search else { return };
    let is_tool =
        Vec::from_iter(words.iter().enumerate().map(|(at, it)| search.is_tool(it, at == 0)));
    let is_elsewhere = scope.lost_in.is_some() || scope.dir != search.dir;
    let call = |reader: &Reader<'_>, words: &[String]| Call {
        argv: reader.shown(&scope.dir, words).into_iter().map(Into::into).collect(),
        is_elsewhere,
    };
    if words.first().is_none_or(|first| among(CHORES, first)) {
        return;
    }
    for (at, word) in words.iter().enumerate() {
        let (name, rest) = (program(word), &words[at + 1..]);
        let operand = (at + 1..words.len()).find(|at| !words[*at].starts_with('-'));
        let is_operand = |test: &dyn Fn(&str) -> bool| operand.is_some_and(|at| test(&words[at]));
        let is_script = (at == 0 && word.contains('/') || word.starts_with("./"))
            && shell::own_file(reader, scope, word).is_some_and(|(_, text)| text.starts_with("#!"));
        let is_opaque = if is_script {
            !shell::call_file(reader, scope, word, rest)
        } else if is_tool[at] {
            return reader.note(Event::Tool(call(reader, &words[at..])));
        } else if shell::is_shell(name) {
            !shell::call(reader, scope, rest)
        } else if among(PACKAGE_MANAGERS, name) && package::call(reader, scope, name, rest) {
            false
        } else {
            let interprets =
                among(INTERPRETERS, name.trim_end_matches(|it| "0123456789.".contains(it)))
                    || name == "bun" && is_operand(&|it| it.contains('.'));
            let runs_task = among(RUNS_TASKS, name) && is_operand(&|it| it == "run");
            if among(PACKAGE_MANAGERS, name) && !launches(name, rest, scope) {
                return reader.cannot_follow(&reader.shown(&scope.dir, &words[at..]).join(" "));
            } else if among(TASK_RUNNERS, name)
                || interprets && !operand.is_some_and(|at| is_tool[at])
                || runs_task && (name == "mise" || !is_tool[at + 1..].contains(&true))
            {
                true
            } else {
                continue;
            }
        };
        if is_opaque {
            reader.cannot_follow(&reader.unknowns.shown(if is_script { word } else { name }));
        }
        return;
    }
    reader.note(Event::Other(call(reader, words)));
}

/// Whether a package manager that runs no script that we found only launches a program. A flag of
/// its own may choose other packages, of which the first to fail is the last.
fn launches(manager: &str, args: &[String], scope: &Scope) -> bool {
    let is_quiet = |word: &&str| {
        among("-s --silent -q --quiet", word)
            || word.starts_with("--config.verify-deps-before-run=")
    };
    let words = Vec::from_iter(args.iter().map(String::as_str).filter(|word| !is_quiet(word)));
    match words[..] {
        ["exec" | "x" | "dlx", ..] | [] => true,
        _ if manager == "npm" && words.iter().any(|it| it.starts_with('-')) => false,
        ["run" | "run-script", ..] if manager == "npm" => false,
        ["run", name, ..] | [name, ..] => {
            !name.starts_with('-') && !name.starts_with("workspace") && scope.lost_in.is_none()
        }
    }
}

impl Search<'_> {
    /// A program may be a variant, such as `vue-tsc` or `eslint_d`.
    fn is_tool(&self, word: &str, is_program: bool) -> bool {
        let name = program(word);
        let name = if is_program { name } else { name.trim_start_matches("vue-") };
        let tool = self.tool;
        self.aliases.contains(&name)
            || match is_program {
                true => name.contains(tool),
                false => name == tool || word.contains("node_modules/") && name.starts_with(tool),
            }
    }
}

/// These do nothing unless it is a search.
impl Reader<'_> {
    /// A failure so far may skip what follows.
    pub fn may_stop(&mut self) {
        self.note(Event::Stop);
    }

    pub fn cannot_follow(&mut self, name: &str) {
        self.note(Event::Opaque(name.to_owned()));
    }

    /// Reads the body of a loop, which runs again after whatever in it may stop.
    pub fn repeating<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let first = self.events().len();
        let value = read(self);
        let again = self.events()[first..].iter().take(100).cloned();
        Vec::from_iter(again).into_iter().for_each(|event| self.note(event));
        value
    }

    /// Reads a substitution. What a script does with the tool's output is not followed.
    pub fn capturing(&mut self, read: impl FnOnce(&mut Self)) {
        let first = self.events().len();
        read(self);
        let Some(search) = &mut self.search else { return };
        if search.events.drain(first..).any(|it| matches!(it, Event::Tool(_))) {
            self.cannot_follow("$(…)");
        }
    }

    fn events(&self) -> &[Event] {
        self.search.as_ref().map_or(&[], |search| &search.events)
    }

    fn note(&mut self, event: Event) {
        if let Some(search) = &mut self.search {
            search.events.push(event);
        }
    }
}

/// The whole disk as one repo, since a verdict is reached without a snapshot. It is never searched.
struct Disk;

impl Files for Disk {
    fn root(&self) -> &Path {
        Path::new("/")
    }

    fn is_file(&self, path: &RelPath) -> bool {
        path.under(self.root()).is_file()
    }

    fn is_dir(&self, path: &RelPath) -> bool {
        path.under(self.root()).is_dir()
    }

    fn children(&self, dir: &RelPath) -> Vec<RelPath> {
        let entries = dir.under(self.root()).read_dir().into_iter().flatten().flatten();
        let mut paths =
            Vec::from_iter(entries.map(|it| dir.join(it.file_name().as_encoded_bytes())));
        paths.sort();
        paths
    }

    fn find(&self, _: &RelPath, _: Wanted) -> Vec<RelPath> {
        Vec::new()
    }

    fn is_ignored(&self, _: &RelPath) -> bool {
        false
    }

    fn read(&self, path: &RelPath) -> io::Result<Vec<u8>> {
        std::fs::read(path.under(self.root()))
    }
}
