//! The variables in mise's `[env]`.

use checkride_findings::pattern;
use checkride_findings::regex::Captures;
use checkride_model::RelPath;
use serde_json::Value;

use super::data::{entries, first, items, text};
use super::dotenv::{self, Loader};
use super::reader::Reader;
use super::scope::Scope;
use super::step::Obstacle;
use super::text::absolute;
use crate::pins::MISE_CONFIGS;

/// Those of each config, the nearest last.
pub(super) fn load(reader: &mut Reader<'_>, scope: &mut Scope) {
    let names = MISE_CONFIGS.iter().filter(|name| name.ends_with(".toml"));
    for dir in Vec::from_iter(scope.dir.ancestors()).into_iter().rev() {
        for file in names.clone().map(|name| dir.join(name)) {
            if reader.sources.is_file(&file) && !reader.sources.is_ignored(&file) {
                load_config(reader, scope, &dir, &file);
            }
        }
    }
}

fn load_config(reader: &mut Reader<'_>, scope: &mut Scope, root: &RelPath, file: &RelPath) {
    let Some(config) = reader.text(file).and_then(|it| toml::from_str::<Value>(&it).ok()) else {
        return scope.hinder(Obstacle::Unevaluated(file.to_string()));
    };
    for (name, value) in items(&config["env"]).iter().flat_map(entries) {
        match first([&value["value"], value]) {
            // Its other directives set up the machine, as `_.path` does.
            directives if name == "_" => {
                if !directives["source"].is_null() {
                    scope.hinder(Obstacle::Unevaluated(file.to_string()));
                }
                for named in items(&directives["file"]) {
                    let path = fill(reader, scope, root, &text(first([&named["path"], named])));
                    let loader = Loader { overrides: true, is_pythons: false };
                    super::text::locate(root, &path)
                        .inspect(|file| dotenv::load(reader, scope, file, loader));
                }
            }
            Value::Bool(false) => scope.unset(name),
            Value::Object(_) => {}
            value => {
                let value = fill(reader, scope, root, &text(value));
                scope.export(name, value);
            }
        }
    }
}

/// Replaces a template's fields.
fn fill(reader: &mut Reader<'_>, scope: &Scope, root: &RelPath, template: &str) -> String {
    let fields = pattern!(r"\{\{\s*(.*?)\s*\}\}|\{%.*?%\}");
    let filled = fields.replace_all(template, |found: &Captures<'_>| {
        let value = match found.get(1).map_or("", |it| it.as_str()) {
            "config_root" => Some(absolute(root)),
            "cwd" => scope.cwd(),
            field => field.strip_prefix("env.").and_then(|name| scope.expanded(name, template)),
        };
        value.unwrap_or_else(|| reader.unknown(&found[0]))
    });
    filled.into_owned()
}
