//! YAML and TOML values, in the loose forms that CI files allow.

use checkride_model::RelPath;
use serde_json::Value;

use super::reader::Reader;

/// The last document of a YAML file, which must be a table.
pub(super) fn yaml(reader: &mut Reader<'_>, file: &RelPath) -> Option<Value> {
    let text = reader.text(file)?;
    documents(reader, file, &text).pop()
}

pub(super) fn documents(reader: &mut Reader<'_>, file: &RelPath, text: &str) -> Vec<Value> {
    match crate::tools::schema::yaml_values(text) {
        Ok(values) if values.iter().all(|it| it.is_object() || it.is_null()) => return values,
        Ok(_) => reader.cannot_read(file, "it is not a YAML mapping"),
        Err(why) => reader.cannot_read(file, why),
    }
    Vec::new()
}

/// A scalar's text. Empty for null.
pub(super) fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// A list's items, or one value as a list.
pub(super) fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

pub(super) fn texts(value: &Value) -> Vec<String> {
    items(value).iter().map(text).collect()
}

pub(super) fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// The first that is not null.
pub(super) fn first<'v>(values: impl IntoIterator<Item = &'v Value>) -> &'v Value {
    values.into_iter().find(|it| !it.is_null()).unwrap_or(&Value::Null)
}

/// Each way to pick one value for every name, up to GitHub's limit for a matrix.
pub(super) fn combinations<'v>(
    axes: impl Iterator<Item = (&'v String, &'v Value)>,
) -> Vec<serde_json::Map<String, Value>> {
    axes.fold(vec![serde_json::Map::new()], |all, (name, values)| {
        let pairs = all.iter().flat_map(|entry| items(values).iter().map(move |it| (entry, it)));
        let longer = pairs.take(256).map(|(entry, value)| {
            let mut entry = entry.clone();
            entry.insert(name.clone(), value.clone());
            entry
        });
        longer.collect()
    })
}
