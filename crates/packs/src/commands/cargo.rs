//! The aliases in a repo's `.cargo/config.toml`.

use toml::Value;

use super::call;
use super::reader::Reader;
use super::scope::Scope;
use super::text::among;

/// No alias can take the name of one of these.
const BUILT_IN: &str = "add bench build check clean doc fetch fix install metadata package publish \
    run rustc rustdoc test tree update vendor";

/// Reads `cargo ARGS`. False unless it calls an alias for another of cargo's commands.
pub(super) fn call(reader: &mut Reader<'_>, scope: &Scope, args: &[String]) -> bool {
    let at = args.iter().take_while(|word| word.starts_with(['+', '-'])).count();
    let Some(name) = args.get(at).filter(|name| !among(BUILT_IN, name)) else { return false };
    let Some(words) = alias(reader, scope, name) else { return false };
    // The name of a task says more than the line that builds its runner.
    if words.first().is_none_or(|first| first == name || among("run r", first)) {
        return false;
    }
    let argv = [&["cargo".to_owned()], &args[..at], &words, &args[at + 1..]].concat();
    reader.nested(scope, |reader| call::read(reader, scope, &argv));
    true
}

fn alias(reader: &Reader<'_>, scope: &Scope, name: &str) -> Option<Vec<String>> {
    scope.dir.ancestors().find_map(|dir| {
        // Of the two, cargo prefers the one with no extension.
        let file = reader.sources.first(&dir, &[".cargo/config", ".cargo/config.toml"])?;
        let config: toml::Table = toml::from_str(&reader.sources.text(&file).ok()?).ok()?;
        Some(match config.get("alias")?.get(name)? {
            Value::String(line) => line.split_whitespace().map(str::to_owned).collect(),
            words => words.as_array()?.iter().filter_map(Value::as_str).map(Into::into).collect(),
        })
    })
}
