//! The entries of a job's matrix, and the platform of each.

use serde_json::{Map, Value, json};

use super::expression::Contexts;
use crate::commands::data::{combinations, entries, items, text};
use crate::commands::reader::Reader;
use crate::commands::scope::Scope;

/// The entries that run on Linux. With none, the first, and the name of its platform.
pub(super) fn runs(
    reader: &mut Reader<'_>,
    job: &Value,
    contexts: &Contexts,
) -> Vec<(Contexts, Option<String>)> {
    let scope = Scope::default();
    let matrix = contexts.evaluate(reader, &scope, &job["strategy"]["matrix"]);
    let all = match &matrix {
        // One that an earlier job works out is a mark of the unknown, and so is each of its values.
        Value::String(_) => vec![matrix],
        _ if matrix["include"].is_string() && entries(&matrix).count() == 1 => {
            vec![matrix["include"].clone()]
        }
        _ => expand(&matrix).into_iter().map(Value::from).collect(),
    };
    let mut runs = Vec::new();
    for entry in all {
        let contexts = contexts.with("matrix", entry);
        let labels = text(&contexts.evaluate(reader, &scope, &job["runs-on"])).to_lowercase();
        let other = [("windows", "Windows"), ("macos", "macOS")]
            .into_iter()
            .find(|it| labels.contains(it.0));
        let os = other.map_or("Linux", |it| it.1);
        let contexts = contexts.with("runner", json!({"os": os, "arch": "X64"}));
        runs.push((contexts, other.map(|it| it.1.to_owned())));
    }
    match runs.iter().any(|(_, platform)| platform.is_none()) {
        true => runs.retain(|(_, platform)| platform.is_none()),
        false => runs.truncate(1),
    }
    runs
}

fn expand(matrix: &Value) -> Vec<Map<String, Value>> {
    let is_axis = |name: &str| name != "include" && name != "exclude" && matrix.get(name).is_some();
    let mut all = combinations(entries(matrix).filter(|(name, _)| is_axis(name)));
    let excludes = || items(&matrix["exclude"]).iter().filter(|it| it.is_object());
    all.retain(|entry| {
        !excludes().any(|it| {
            entries(it).all(|(name, value)| entry.get(name).is_some_and(|own| holds(own, value)))
        })
    });
    let includes =
        Vec::from_iter(items(&matrix["include"]).iter().filter_map(Value::as_object).take(256));
    if !includes.is_empty() {
        all.retain(|entry| !entry.is_empty());
    }
    let original = all.len();
    for include in includes {
        let fits = |entry: &&mut Map<String, Value>| {
            include.iter().all(|(name, value)| !is_axis(name) || entry.get(name) == Some(value))
        };
        let extended = all[..original].iter_mut().filter(fits).map(|it| it.extend(include.clone()));
        if extended.count() == 0 {
            all.push(include.clone());
        }
    }
    all
}

/// An exclusion may name only part of a value.
fn holds(value: &Value, part: &Value) -> bool {
    match part {
        Value::Object(_) => entries(part).all(|(name, it)| holds(&value[name], it)),
        _ => text(value) == text(part),
    }
}
