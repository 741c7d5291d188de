//! The variables that a launcher loads from a `.env` file, or from mise's config.

use checkride_findings::pattern;
use checkride_model::RelPath;

use super::reader::Reader;
use super::scope::Scope;
use super::step::{Obstacle, Step};
use crate::pins::MISE_CONFIGS;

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
