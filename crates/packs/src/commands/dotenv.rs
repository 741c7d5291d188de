//! The variables that a launcher loads from a `.env` file.

use checkride_findings::pattern;
use checkride_findings::regex::Captures;
use checkride_model::RelPath;

use super::reader::Reader;
use super::scope::Scope;
use super::step::{Obstacle, Step};

/// Stands for the `$` of a reference while a file is parsed. dotenvy would fill one from our own
/// environment, which is not CI's and may hold a secret.
const DOLLAR: &str = "\u{E000}";

#[derive(Clone, Copy)]
pub(super) struct Loader {
    /// Whether the file wins over a variable that is already set.
    pub overrides: bool,
    /// Whether python-dotenv reads it, which has a grammar of its own.
    pub is_pythons: bool,
}

/// A file that git ignores is a developer's own, which CI's checkout lacks.
pub(super) fn load(reader: &mut Reader<'_>, scope: &mut Scope, file: &RelPath, loader: Loader) {
    let file = &copied_to(reader, scope, file).unwrap_or(file.clone());
    let is_own = reader.sources.is_file(file) && !reader.sources.is_ignored(file);
    let Some(text) = is_own.then(|| reader.text(file)).flatten() else { return };
    let variables = if loader.is_pythons { Some(parse_as_python(&text)) } else { parse(&text) };
    let Some(variables) = variables else {
        return scope.hinder(Obstacle::Unevaluated(file.to_string()));
    };
    let outer = scope.clone();
    for (name, value) in
        variables.iter().filter(|it| loader.overrides || outer.get(&it.0).is_none())
    {
        let value = fill(reader, scope, value);
        scope.export(name, value);
    }
}

fn parse(text: &str) -> Option<Vec<(String, String)>> {
    let text = pattern!(r"\\.|=[ \t]*'[^']*'|\$").replace_all(text, |found: &Captures<'_>| {
        if &found[0] == "$" { DOLLAR } else { &found[0] }.to_owned()
    });
    dotenvy::from_read_iter(text.as_bytes()).collect::<Result<_, _>>().ok()
}

/// An unquoted value is the rest of its line, and only `${NAME}` is a reference, in any quotes.
fn parse_as_python(text: &str) -> Vec<(String, String)> {
    let lines = pattern!(
        r#"(?m)^[ \t]*(?:export[ \t]+)?([^=#\s]+)[ \t]*=[ \t]*(?:'((?:\\'|[^'])*)'|"((?:\\"|[^"])*)"|(.*?)(?:[ \t]+#.*|[ \t]*)$)"#
    );
    let unescaped = |found: &Captures<'_>| match &found[1] {
        "n" => "\n".to_owned(),
        "r" => "\r".to_owned(),
        "t" => "\t".to_owned(),
        itself => itself.to_owned(),
    };
    let variable = |found: Captures<'_>| {
        let value = match (found.get(2), found.get(3)) {
            (Some(single), _) => pattern!(r"\\([\\'])").replace_all(single.as_str(), unescaped),
            (_, Some(double)) => {
                pattern!(r#"\\([\\'"nrt])"#).replace_all(double.as_str(), unescaped)
            }
            _ => found[4].into(),
        };
        (found[1].to_owned(), with_braces_marked(&value))
    };
    lines.captures_iter(text).map(variable).collect()
}

fn with_braces_marked(text: &str) -> String {
    text.replace("${", &format!("{DOLLAR}{{"))
}

/// Replaces `${NAME}` and `${NAME:-default}`, as Python's tools do.
pub(super) fn expand(reader: &mut Reader<'_>, scope: &Scope, text: &str) -> String {
    fill(reader, scope, &with_braces_marked(text))
}

/// Replaces each reference that starts with `DOLLAR`.
fn fill(reader: &mut Reader<'_>, scope: &Scope, text: &str) -> String {
    let references = pattern!(r"\x{E000}(?:\{(\w+)(?::?-([^}]*))?\}|(\w+))");
    let filled = references.replace_all(text, |found: &Captures<'_>| {
        let name = found.get(1).or(found.get(3)).map_or("", |it| it.as_str());
        let default = found.get(2).map(|it| it.as_str().to_owned());
        let value = default.filter(|_| scope.get(name).is_none()).or(scope.expanded(name, text));
        value.unwrap_or_else(|| reader.unknown(&format!("${name}")))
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
