//! A config as plain JSON, for callers of the library.

use std::path::Path;

use serde_json::Value as Json;

use crate::extends::Merged;
use crate::node::{Node, Value};
use crate::{ConfigError, Read};

/// The config at `path`, which `load` accepts, with its presets merged in.
pub fn merged_json(root: &Path, path: &Path, read: Read<'_>) -> Result<Json, ConfigError> {
    let unreadable = |error| ConfigError::of_file(root, path, &format!("cannot read it: {error}"));
    let bytes = read(path).map_err(unreadable)?;
    Ok(json(&Merged::load(root, path, &bytes, read)?.node))
}

fn json(node: &Node) -> Json {
    match &node.value {
        Value::Null => Json::Null,
        Value::Bool(flag) => Json::from(*flag),
        Value::Number(number) if *number == (*number as i64) as f64 => Json::from(*number as i64),
        Value::Number(number) => Json::from(*number),
        Value::String(text) => Json::from(text.as_str()),
        Value::Array(items) => items.iter().map(json).collect(),
        Value::Object(members) => {
            members.iter().map(|(name, member)| (name.clone(), json(&member.node))).collect()
        }
    }
}
