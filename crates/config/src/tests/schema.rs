//! Generates `schema/` from the types, and fails when the committed files have drifted.

use std::path::Path;

use checkride_model::summary::Summary;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

const UPDATE: &str = "UPDATE_SCHEMAS";

#[test]
fn the_config_schema_is_current() {
    compare::<crate::written::File>("config", SchemaSettings::draft07().for_deserialize());
}

#[test]
fn the_summary_schema_is_current_and_allows_added_fields() {
    let schema = compare::<Summary>("summary", SchemaSettings::draft07().for_serialize());
    assert!(!schema.contains("additionalProperties"));
}

fn compare<T: JsonSchema>(name: &str, mut settings: SchemaSettings) -> String {
    settings.transforms.insert(0, Box::new(RecursiveTransform(forbid_optional_nulls)));
    // Strict validators refuse the formats that schemars gives to numbers, such as `uint`.
    let drop_format = |schema: &mut Schema| drop(schema.remove("format"));
    settings.transforms.push(Box::new(RecursiveTransform(drop_format)));
    let schema = settings.into_generator().into_root_schema_for::<T>();
    let generated = serde_json::to_string_pretty(&schema).unwrap() + "\n";
    let file = format!("../../schema/checkride.{name}.schema.json");
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    if std::env::var_os(UPDATE).is_some() {
        std::fs::write(&path, &generated).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).unwrap() == generated,
        "the {name} schema is out of date; run `{UPDATE}=1 cargo test -p checkride-config`"
    );
    generated
}

/// schemars lets any `Option` be null, but in both formats an optional key is left out instead.
fn forbid_optional_nulls(schema: &mut Schema) {
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for (key, property) in properties.into_iter().flatten() {
        if required.iter().any(|name| name == key) {
            continue;
        }
        let property = property.as_object_mut().unwrap();
        if let Some(Value::Array(types)) = property.get_mut("type") {
            property["type"] = types[0].take();
        }
        if let Some(mut choices) = property.shift_remove("anyOf") {
            property.append(choices[0].as_object_mut().unwrap());
        }
    }
}
