//! Where a package's manifest leads an import, under any condition.

use serde_json::Value;

/// Each subpath of a package, from `.`, with the files that it may lead to.
pub(super) fn entry_points(manifest: &Value) -> Vec<(&str, Vec<&str>)> {
    fn targets(value: &Value) -> Vec<&str> {
        match value {
            Value::Object(conditions) => conditions.values().flat_map(targets).collect(),
            Value::Array(fallbacks) => fallbacks.iter().flat_map(targets).collect(),
            other => other.as_str().into_iter().collect(),
        }
    }
    match manifest.get("exports") {
        Some(Value::Object(table)) if table.keys().all(|key| key.starts_with('.')) => {
            table.iter().map(|(subpath, value)| (subpath.as_str(), targets(value))).collect()
        }
        Some(main) => vec![(".", targets(main))],
        None => vec![(".", ["types", "typings", "main"].map(|it| targets(&manifest[it])).concat())],
    }
}

/// The files that one subpath may lead to.
pub(super) fn exported(manifest: &Value, subpath: &str) -> Vec<String> {
    let fitting = entry_points(manifest).into_iter().filter_map(|(pattern, targets)| {
        let filled = match pattern.split_once('*') {
            Some((start, end)) => subpath.strip_prefix(start)?.strip_suffix(end)?,
            None => (pattern == subpath).then_some("")?,
        };
        Some(targets.into_iter().map(move |target| target.replace('*', filled)))
    });
    fitting.flatten().collect()
}
