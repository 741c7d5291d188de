//! The recipes of a justfile. just has no parser that others can use.

mod expression;
mod parse;

use std::collections::{BTreeMap, BTreeSet};

use checkride_findings::pattern;
use checkride_findings::regex::Captures;
use checkride_model::RelPath;

use self::expression::Values;
use self::parse::{Justfile, Recipe};
use super::dotenv;
use super::reader::Reader;
use super::scope::Scope;
use super::shell::{self, Options};
use super::step::{Link, Obstacle, Source};
use super::text::{among, is_known, option, plain};

const NAMES: [&str; 4] = ["justfile", "Justfile", ".justfile", "JUSTFILE"];
const OPTIONS: &str = "-f --justfile -d --working-directory --color --shell --dotenv-path -E \
    --dotenv-filename";
const SWITCHES: &str = "-v --verbose -q --quiet --unstable --yes --timestamp --no-dotenv --explain";

struct Just {
    file: Justfile,
    dir: RelPath,
    /// The directory that it was called in.
    called_in: RelPath,
    /// The variables that have been worked out, or given on the command line.
    values: BTreeMap<String, String>,
    done: BTreeSet<(String, Vec<String>)>,
}

/// Reads `just ARGS`. False if it runs no recipe that can be found.
pub(super) fn call(reader: &mut Reader<'_>, scope: &Scope, args: &[String]) -> bool {
    let (mut rest, mut values) = (args, BTreeMap::new());
    loop {
        rest = match rest {
            [flag, name, value, after @ ..] if flag == "--set" => {
                values.insert(name.clone(), value.clone());
                after
            }
            [flag, _, after @ ..] if among(OPTIONS, flag) => after,
            [flag, after @ ..]
                if among(SWITCHES, flag) || flag.starts_with("--") && flag.contains('=') =>
            {
                after
            }
            [flag, ..] if flag.starts_with('-') => return false,
            [word, after @ ..] if let Some((name, value)) = word.split_once('=') => {
                values.insert(name.to_owned(), value.to_owned());
                after
            }
            _ => break,
        };
    }
    let flags = &args[..args.len() - rest.len()];
    let path = match option(flags, "-f --justfile") {
        Some(path) => scope.locate(path),
        None => scope.locate(".").and_then(|dir| reader.sources.nearest(&dir, &NAMES)),
    };
    let Some(path) = path else { return false };
    let mut just = Just::new(reader, scope, &path, values);
    if let Some(dir) = option(flags, "-d --working-directory").and_then(|it| scope.locate(it)) {
        just.dir = dir;
    }
    let mut scope = scope.clone();
    just.load_dotenv(reader, &mut scope, flags);
    let is_followed = just.run_all(reader, &scope, rest);
    if !is_followed {
        reader.cannot_tell(&path, "just", args);
    }
    is_followed
}

impl Just {
    fn new(
        reader: &mut Reader<'_>,
        scope: &Scope,
        path: &RelPath,
        values: BTreeMap<String, String>,
    ) -> Self {
        let (file, dir) = (Justfile::load(reader, path), path.parent().unwrap_or_default());
        Self { file, dir, called_in: scope.dir.clone(), values, done: BTreeSet::new() }
    }

    fn load_dotenv(&mut self, reader: &mut Reader<'_>, scope: &mut Scope, flags: &[String]) {
        let mut setting = |flag: &str, name: &str| {
            let written = self.file.settings.get(name).cloned();
            let evaluated = || Some(self.evaluate(reader, scope, &Values::new(), &written?));
            option(flags, flag).map(str::to_owned).or_else(evaluated)
        };
        let path = setting("-E --dotenv-path", "dotenv-path");
        let name = setting("--dotenv-filename", "dotenv-filename");
        let overrides = self.file.is_set("dotenv-override");
        let is_on = ["dotenv-load", "dotenv-required"].iter().any(|it| self.file.is_set(it));
        let file = match (path, name) {
            (Some(path), _) => self.dir.resolve(path),
            (None, None) if !is_on && !overrides => None,
            (None, name) => {
                let name = name.as_deref().unwrap_or(".env");
                reader.sources.nearest(&self.dir, &[name]).or(self.dir.resolve(name))
            }
        };
        if let Some(file) = file.filter(|_| !flags.iter().any(|it| it == "--no-dotenv")) {
            dotenv::load(reader, scope, &file, dotenv::Loader { overrides, is_pythons: false });
        }
    }

    /// Each recipe takes as many of the words after it as it has parameters.
    fn run_all(&mut self, reader: &mut Reader<'_>, scope: &Scope, words: &[String]) -> bool {
        let default = Vec::from_iter(self.file.default.clone());
        let mut rest = if words.is_empty() { &default } else { words };
        let mut calls = Vec::new();
        while let [name, after @ ..] = rest {
            let (head, tail) =
                name.split_once("::").map_or((&**name, None), |it| (it.0, Some(it.1)));
            if let Some(path) = self.file.modules.get(head).filter(|_| calls.is_empty()) {
                let words = Vec::from_iter(
                    tail.map(str::to_owned).into_iter().chain(after.iter().cloned()),
                );
                let mut module = Self::new(reader, scope, path, BTreeMap::new());
                return reader.nested(scope, |reader| module.run_all(reader, scope, &words))
                    == Some(true);
            }
            let Some(recipe) = self.file.recipe(name).filter(|_| is_known(name)) else {
                return false;
            };
            let takes_all = recipe.parameters.last().is_some_and(|it| it.is_variadic);
            let count =
                if takes_all { after.len() } else { after.len().min(recipe.parameters.len()) };
            calls.push((name, &after[..count]));
            rest = &after[count..];
        }
        calls.iter().for_each(|(name, args)| self.run(reader, scope, name, args));
        !calls.is_empty()
    }

    fn run(&mut self, reader: &mut Reader<'_>, scope: &Scope, name: &str, args: &[String]) {
        let Some(recipe) = self.file.recipe(name) else {
            if !name.contains("::")
                || !self.run_all(reader, scope, &[&[name.to_owned()], args].concat())
            {
                reader.cannot_read_in(scope, &format!("it needs {name}, which is no recipe"));
            }
            return;
        };
        if !self.done.insert((recipe.name.clone(), args.to_vec())) {
            return;
        }
        reader.enter(
            scope,
            Link::new(Source::Just, &recipe.file, &recipe.name),
            |reader, scope| {
                let mut own = Values::new();
                for (at, parameter) in recipe.parameters.iter().enumerate() {
                    let given = args.get(at..).unwrap_or_default().iter().map(|it| plain(it));
                    let given = Vec::from_iter(given.take(if parameter.is_variadic {
                        usize::MAX
                    } else {
                        1
                    }));
                    let value = match &parameter.default {
                        Some(default) if given.is_empty() => {
                            self.evaluate(reader, &scope, &own, default)
                        }
                        _ => given.join(" "),
                    };
                    own.insert(parameter.name.clone(), value);
                }
                for stage in [&recipe.before, &recipe.after] {
                    for (name, args) in stage {
                        let args = Vec::from_iter(
                            args.iter().map(|it| self.evaluate(reader, &scope, &own, it)),
                        );
                        self.run(reader, &scope, name, &args);
                    }
                    if std::ptr::eq(stage, &recipe.before) {
                        self.body(reader, scope.clone(), &recipe, &own, args);
                    }
                }
            },
        );
    }

    fn body(
        &mut self,
        reader: &mut Reader<'_>,
        mut scope: Scope,
        recipe: &Recipe,
        own: &Values,
        args: &[String],
    ) {
        if !recipe.attributes.contains_key("no-cd") {
            scope.move_to(self.dir.clone());
            let dirs = [&self.file.settings, &recipe.attributes]
                .map(|it| it.get("working-directory").cloned());
            for dir in dirs.into_iter().flatten() {
                let dir = self.evaluate(reader, &scope, own, &dir);
                scope.change_dir(&dir);
            }
        }
        let exports_all = self.file.is_set("export");
        let names =
            self.file.variables.keys().take_while(|_| exports_all).chain(&self.file.exported);
        let parameters = recipe.parameters.iter().filter(|it| exports_all || it.is_exported);
        let outer = scope.clone();
        for name in Vec::from_iter(names.chain(parameters.map(|it| &it.name)).cloned()) {
            scope.export(&name, self.evaluate(reader, &outer, own, &name));
        }
        let body = pattern!(r"\{\{\{\{|\{\{(.*?)\}\}").replace_all(
            &recipe.body,
            |found: &Captures<'_>| {
                found
                    .get(1)
                    .map_or("{{".to_owned(), |it| self.evaluate(reader, &outer, own, it.as_str()))
            },
        );
        let is_positional = self.file.is_set("positional-arguments")
            || recipe.attributes.contains_key("positional-arguments");
        let args = if is_positional { args } else { &[] };
        let command =
            |list: &str| Options::of_command(&list.replace(['[', ']', '"', '\'', ','], " "));
        let interpreter = body.strip_prefix("#!").and_then(|it| it.lines().next());
        if let Some(line) = interpreter.or(recipe.attributes.get("script").map(String::as_str)) {
            return match command(if line.is_empty() { "sh -eu" } else { line }) {
                Some(options) => shell::read_with(reader, &scope, &body, options, args),
                None => reader.push(&scope, &[line.trim().to_owned(), "<script>".to_owned()]),
            };
        }
        let options =
            self.file.settings.get("shell").and_then(|it| command(it)).unwrap_or_default();
        for line in pattern!(r"\\\n\s*").replace_all(&body, "").lines() {
            let command = line.trim_start_matches(['@', '-']);
            let is_ignored = line[..line.len() - command.len()].contains('-');
            let scope = if is_ignored { scope.hindered(Obstacle::Ignored) } else { scope.clone() };
            shell::read_with(reader, &scope, command, options, args);
        }
    }
}
