//! The variables that a launcher loads from a `.env` file, or from mise's config.

use checkride_findings::pattern;
use checkride_model::RelPath;

use super::reader::Reader;
use super::scope::Scope;
use super::step::{Obstacle, Step};

const MISE_CONFIGS: [&str; 6] = [
    "mise.toml",
    ".mise.toml",
    "mise/config.toml",
    ".mise/config.toml",
    ".config/mise.toml",
    ".config/mise/config.toml",
];

/// A file that git ignores is a developer's own, which CI's checkout lacks.
pub(super) fn load(reader: &mut Reader<'_>, scope: &mut Scope, file: &RelPath, overrides: bool) {
    let file = &copied_to(reader, scope, file).unwrap_or(file.clone());
    let is_own = reader.sources.is_file(file) && !reader.sources.is_ignored(file);
    let Some(text) = is_own.then(|| reader.text(file)).flatten() else { return };
    let variables = Result::<Vec<_>, _>::from_iter(dotenvy::from_read_iter(text.as_bytes()));
    // The parser fills a reference from our own environment if it can, and that may hold a secret.
    let refers_within = |all: &Vec<(String, String)>| {
        let lines = text.lines().filter(|it| !it.trim_start().starts_with('#'));
        let mut names = lines.flat_map(|it| pattern!(r"\$\{?(\w*)").captures_iter(it));
        names.all(|name| {
            all.iter().any(|it| it.0 == name[1]) && std::env::var_os(&name[1]).is_none()
        })
    };
    match variables.ok().filter(refers_within) {
        Some(variables) => {
            let outer = scope.clone();
            let new = variables.into_iter().filter(|it| overrides || outer.get(&it.0).is_none());
            new.for_each(|(name, value)| scope.export(&name, value));
        }
        None => scope.hinder(Obstacle::Unevaluated(file.to_string())),
    }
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

/// The `[env]` of the nearest config.
pub(super) fn load_mises(reader: &mut Reader<'_>, scope: &mut Scope) {
    let Some(file) = reader.sources.nearest(&scope.dir, &MISE_CONFIGS) else { return };
    let config = reader.text(&file).and_then(|it| it.parse::<toml::Table>().ok());
    for (name, value) in config.iter().flat_map(|it| it.get("env")?.as_table()).flatten() {
        match value {
            toml::Value::String(text) if !text.contains("{{") => scope.export(name, text),
            toml::Value::Integer(number) => scope.export(name, number.to_string()),
            // Its directives mostly set up the machine, as `_.path` does.
            _ if name == "_" && value.get("file").or(value.get("source")).is_none() => {}
            _ => scope.hinder(Obstacle::Unevaluated(file.to_string())),
        }
    }
}
