//! The variables that a launcher loads from a `.env` file.

use checkride_model::RelPath;

use super::reader::Reader;
use super::scope::Scope;
use super::step::Obstacle;

/// A file that git ignores is a developer's own, which CI's checkout lacks.
pub(super) fn load(reader: &mut Reader<'_>, scope: &mut Scope, file: &RelPath, overrides: bool) {
    let is_own = reader.sources.is_file(file) && !reader.sources.is_ignored(file);
    let Some(text) = is_own.then(|| reader.text(file)).flatten() else { return };
    // The parser would fill a reference from our own environment.
    let refers = text.lines().any(|it| !it.trim_start().starts_with('#') && it.contains('$'));
    let lines = dotenvy::from_read_iter(text.as_bytes());
    match Result::<Vec<_>, _>::from_iter(lines.take_while(|_| !refers)) {
        Ok(variables) if !refers => {
            let outer = scope.clone();
            let new = variables.into_iter().filter(|it| overrides || outer.get(&it.0).is_none());
            new.for_each(|(name, value)| scope.export(&name, value));
        }
        _ => scope.hinder(Obstacle::Unevaluated(file.to_string())),
    }
}
