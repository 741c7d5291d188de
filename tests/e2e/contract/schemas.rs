//! Config keys and summary fields, as the schemas that are generated from the code list them.
//!
//! `UPDATE_CONTRACT=1` promises whatever is new. Nothing takes a promise back.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A config stays valid while each form of each key is still accepted.
#[test]
fn config_keys() {
    keeps("config", &|schema, _| match &schema["type"] {
        Value::Array(types) => types.iter().map(Value::to_string).collect(),
        Value::Null => Vec::new(),
        one => vec![one.to_string()],
    });
}

/// A reader keeps working while each field has exactly its type, and is there if it always was.
#[test]
fn summary_fields() {
    keeps("summary", &|schema, is_required| {
        let own_type = schema.get("type").map(Value::to_string);
        own_type.into_iter().chain(is_required.then(|| "required".to_owned())).collect()
    });
}

#[test]
fn the_npm_packages_types_name_every_summary_field() {
    let types =
        fs::read_to_string(format!("{ROOT}/crates/library/npm/types/summary.d.ts")).unwrap();
    for line in facts("summary", &|_, _| vec![String::new()]) {
        let path = line.split(' ').next().unwrap();
        let field = path.rsplit('.').next().unwrap().trim_end_matches("[]");
        let is_named = [":", "?:"].iter().any(|end| types.contains(&format!(" {field}{end}")));
        assert!(field.is_empty() || is_named, "summary.d.ts lacks {path}");
    }
}

/// What is promised of one schema, given whether its field is required.
type Describe<'a> = &'a dyn Fn(&Value, bool) -> Vec<String>;

fn keeps(name: &str, describe: Describe) {
    let file = format!("{ROOT}/tests/e2e/contract/{name}.txt");
    let (text, now) = (fs::read_to_string(&file).unwrap(), facts(name, describe));
    let promised: BTreeSet<_> = text.lines().map(str::to_owned).collect();
    let broken: Vec<_> = promised.difference(&now).collect();
    assert!(broken.is_empty(), "the {name} no longer has: {broken:#?}");
    match std::env::var_os("UPDATE_CONTRACT") {
        Some(_) => fs::write(file, Vec::from_iter(now).join("\n") + "\n").unwrap(),
        None => assert!(!promised.is_empty()),
    }
}

fn facts(name: &str, describe: Describe) -> BTreeSet<String> {
    let text = fs::read_to_string(format!("{ROOT}/schema/checkride.{name}.schema.json")).unwrap();
    let top: Value = serde_json::from_str(&text).unwrap();
    let mut facts = BTreeSet::new();
    let mut pending = vec![(".".to_owned(), &top, false)];
    while let Some((path, schema, is_required)) = pending.pop() {
        let list = |key| schema[key].as_array().into_iter().flatten();
        let values = list("enum").chain(schema.get("const")).map(|value| format!("= {value}"));
        let own = describe(schema, is_required).into_iter().chain(values);
        facts.extend(own.map(|fact| format!("{path} {fact}")));

        let referent = schema["$ref"].as_str().map(|at| top.pointer(&at[1..]).unwrap());
        let forms = ["anyOf", "oneOf", "allOf"].into_iter().flat_map(list).chain(referent);
        pending.extend(forms.map(|form| (path.clone(), form, false)));
        let below = |key: &str| format!("{}.{key}", path.trim_end_matches('.'));
        for (key, field) in schema["properties"].as_object().into_iter().flatten() {
            pending.push((below(key), field, list("required").any(|it| it == key)));
        }
        let patterned =
            schema["patternProperties"].as_object().into_iter().flat_map(|it| it.values());
        let any_key = patterned.chain(schema.get("additionalProperties"));
        pending.extend(any_key.map(|value| (below("*"), value, false)));
        pending.extend(schema.get("items").map(|item| (format!("{path}[]"), item, false)));
    }
    facts
}
