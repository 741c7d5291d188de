//! The variables that a launcher loads from a `.env` file, or from mise's config.

use checkride_findings::pattern;
use checkride_findings::regex::Captures;
use checkride_model::RelPath;

use super::reader::Reader;
use super::scope::Scope;
use super::step::{Obstacle, Step};
use super::text::MAX_VALUE;
use crate::pins::MISE_CONFIGS;

/// Stands for `$` while a file is parsed. The parser would fill a reference from our own environment,
/// which is not CI's and may hold a secret.
const DOLLAR: &str = "\u{E000}";

#[derive(Clone, Copy)]
pub(super) struct Loader {
    /// Whether the file wins over a variable that is already set.
    pub overrides: bool,
    /// Whether `$NAME` is plain text, as it is to python-dotenv.
    pub needs_braces: bool,
}

/// A file that git ignores is a developer's own, which CI's checkout lacks.
pub(super) fn load(reader: &mut Reader<'_>, scope: &mut Scope, file: &RelPath, loader: Loader) {
    let file = &copied_to(reader, scope, file).unwrap_or(file.clone());
    let is_own = reader.sources.is_file(file) && !reader.sources.is_ignored(file);
    let Some(text) = is_own.then(|| reader.text(file)).flatten() else { return };
    let text =
        pattern!(r"\\.|=[ \t]*'[^']*'|\$\{?").replace_all(
            &text,
            |found: &Captures<'_>| match &found[0] {
                "$" if loader.needs_braces => r"\$".to_owned(),
                reference @ ("$" | "${") => reference.replace('$', DOLLAR),
                plain => plain.to_owned(),
            },
        );
    let Ok(variables) = Result::<Vec<_>, _>::from_iter(dotenvy::from_read_iter(text.as_bytes()))
    else {
        return scope.hinder(Obstacle::Unevaluated(file.to_string()));
    };
    let outer = scope.clone();
    for (name, value) in
        variables.iter().filter(|it| loader.overrides || outer.get(&it.0).is_none())
    {
        let value = fill(reader, scope, value, DOLLAR);
        scope.export(name, value);
    }
}

/// Replaces `$NAME`, `${NAME}` and `${NAME:-default}`.
pub(super) fn expand(reader: &mut Reader<'_>, scope: &Scope, text: &str) -> String {
    fill(reader, scope, text, "$")
}

fn fill(reader: &mut Reader<'_>, scope: &Scope, text: &str, sign: &str) -> String {
    let references = pattern!(r"([$\x{E000}])(?:\{(\w+)(?::?-([^}]*))?\}|(\w+))");
    let filled = references.replace_all(text, |found: &Captures<'_>| {
        let name = found.get(2).or(found.get(4)).map_or("", |it| it.as_str());
        let value = scope.get(name).map(str::to_owned).or_else(|| match name {
            "PWD" => scope.cwd(),
            _ => found.get(3).map(|it| it.as_str().to_owned()),
        });
        match value.filter(|it| it.len() * text.len() <= MAX_VALUE * 16) {
            _ if &found[1] != sign => found[0].to_owned(),
            Some(value) => value,
            None => reader.unknown(&format!("${name}")),
        }
    });
    filled.replace(DOLLAR, "$")
}

/// The template that an earlier step of the job has copied there.
fn copied_to(reader: &Reader<'_>, scope: &Scope, file: &RelPath) -> Option<RelPath> {
    let is_of_job = |step: &&Step| step.origin.chain.first() == scope.origin.chain.first();
    reader.steps.iter().rev().take_while(is_of_job).find_map(|step| match &step.argv[..] {
        [cp, .., from, to] if cp == "cp" && step.dir.resolve(to).as_ref() == Some(file) => {
            step.dir.resolve(from)
        }
        _ => None,
    })
}

/// The `[env]` of each config, the nearest last.
pub(super) fn load_mises(reader: &mut Reader<'_>, scope: &mut Scope) {
    let names = MISE_CONFIGS.iter().filter(|name| name.ends_with(".toml"));
    for dir in Vec::from_iter(scope.dir.ancestors()).into_iter().rev() {
        for file in names.clone().map(|name| dir.join(name)) {
            if reader.sources.is_file(&file) && !reader.sources.is_ignored(&file) {
                load_mise(reader, scope, &file);
            }
        }
    }
}

fn load_mise(reader: &mut Reader<'_>, scope: &mut Scope, file: &RelPath) {
    let Some(config) = reader.text(file).and_then(|it| it.parse::<toml::Table>().ok()) else {
        return scope.hinder(Obstacle::Unevaluated(file.to_string()));
    };
    for (name, value) in config.get("env").and_then(|it| it.as_table()).into_iter().flatten() {
        match value {
            toml::Value::String(text) if !text.contains("{{") => scope.export(name, text),
            toml::Value::Integer(number) => scope.export(name, number.to_string()),
            // Its directives mostly set up the machine, as `_.path` does.
            _ if name == "_" && value.get("file").or(value.get("source")).is_none() => {}
            _ => scope.hinder(Obstacle::Unevaluated(file.to_string())),
        }
    }
}
