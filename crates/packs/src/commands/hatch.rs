//! The scripts of Hatch's environments.

use checkride_findings::pattern;
use checkride_findings::regex::Captures;
use serde_json::Value;

use super::data::{entries, text, texts};
use super::reader::Reader;
use super::scope::Scope;
use super::shell;
use super::step::{Link, Obstacle, Source};
use super::text::{absolute, is_known, quoted};

/// Each with the place of its environments. The first that has any is taken.
const FILES: [(&str, &str); 2] = [("hatch.toml", "/envs"), ("pyproject.toml", "/tool/hatch/envs")];

/// An environment, and then each that it inherits from.
struct Environment<'a>(Vec<&'a Value>);

/// Reads `hatch ARGS`. False unless that runs a script or a command in an environment of the repo's.
pub(super) fn call(reader: &mut Reader<'_>, scope: &Scope, args: &[String]) -> bool {
    let (chosen, args) = match args {
        [flag, name, rest @ ..] if flag == "-e" || flag == "--env" => (Some(&**name), rest),
        _ => (scope.get("HATCH_ENV"), args),
    };
    let Some((_, args)) = args.split_first().filter(|(verb, _)| *verb == "run") else {
        return false;
    };
    // These choose among a matrix's entries.
    let choices = args.iter().take_while(|it| it.starts_with(['+', '-'])).count();
    let Some((first, args)) = args[choices..].split_first() else { return false };
    let (name, first) = first.split_once(':').unwrap_or((chosen.unwrap_or_default(), first));
    let read = |(name, place): (&str, &str)| {
        let file = reader.sources.nearest(&scope.locate(".")?, &[name])?;
        let config: Value = toml::from_str(&reader.text(&file)?).ok()?;
        Some((file, config.pointer(place)?.clone()))
    };
    let Some((file, all)) = FILES.into_iter().find_map(read) else { return false };
    // `test.py3.12` is an entry of the matrix of `test`.
    let names = [name, name.split('.').next().unwrap_or(name)];
    let name = if name.is_empty() {
        Some("default")
    } else {
        names.into_iter().find(|it| all.get(it).is_some())
    };
    let Some(name) = name.filter(|_| is_known(first)) else { return false };
    let environment = Environment::of(&all, name);
    // They may replace any script or variable, by the platform or by a matrix's entry.
    let changes_commands =
        |it: &&Value| pattern!(r#"(scripts|env-vars)""#).is_match(&it["overrides"].to_string());
    if environment.0.iter().any(changes_commands) {
        return false;
    }
    reader.enter(scope, Link::new(Source::Environment, &file, name), |reader, mut scope| {
        scope.move_to(file.parent().unwrap_or_default());
        for (name, value) in environment.0.iter().rev().flat_map(|it| entries(&it["env-vars"])) {
            let value = fill(reader, &scope, &text(value), "");
            scope.export(name, value);
        }
        environment.run(reader, &scope, format!("{first} {}", quoted(args)).trim_end());
    });
    true
}

impl<'a> Environment<'a> {
    fn of(all: &'a Value, name: &'a str) -> Self {
        let template = |name: &&'a str| {
            let it = &all[*name];
            let next = it["template"].as_str().unwrap_or("default");
            (next != *name && it["detached"] != true).then_some(next)
        };
        let names = std::iter::successors(Some(name), template).take(entries(all).count() + 1);
        Self(names.map(|name| &all[name]).collect())
    }

    /// A line's first word may name a script, and `-` before that ignores its failure.
    fn run(&self, reader: &mut Reader<'_>, scope: &Scope, line: &str) {
        if let Some(line) = line.strip_prefix("- ") {
            return self.run(reader, &scope.hindered(Obstacle::Ignored), line);
        }
        let (first, args) = line.split_once(' ').unwrap_or((line, ""));
        let mut scripts = self.0.iter().flat_map(|it| [&it["scripts"], &it["extra-scripts"]]);
        let Some(script) = scripts.find_map(|all| all.get(first)) else {
            return shell::read(reader, scope, line, shell::Options::default());
        };
        reader.nested(scope, |reader| {
            for line in texts(script) {
                let line = fill(reader, scope, &line, args);
                // A script may have the name of the program that it runs.
                match line.split(' ').next() == Some(first) {
                    true => shell::read(reader, scope, &line, shell::Options::default()),
                    false => self.run(reader, scope, &line),
                }
            }
        });
    }
}

/// Replaces the fields in braces.
fn fill(reader: &mut Reader<'_>, scope: &Scope, line: &str, args: &str) -> String {
    let replace = |found: &Captures<'_>| {
        let Some(field) = found.get(1) else { return found[0][..1].to_owned() };
        let (name, rest) = field.as_str().split_once(':').unwrap_or((field.as_str(), ""));
        let (variable, default) = rest.split_once(':').unwrap_or((rest, ""));
        match name {
            "args" if args.is_empty() => fill(reader, scope, rest, ""),
            "args" => args.to_owned(),
            "root" => absolute(&scope.dir),
            "env" => scope
                .get(variable)
                .map_or_else(|| fill(reader, scope, default, args), str::to_owned),
            _ => reader.unknown(&found[0]),
        }
    };
    pattern!(r"\{\{|\}\}|\{((?:[^{}]|\{[^{}]*\})*)\}").replace_all(line, replace).into_owned()
}
