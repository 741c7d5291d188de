//! The bytes of `checkride.baseline.json`, which are those that JavaScript would write.

use std::cmp::Ordering;

use serde_json::{Map, Value, json};

use super::keys::without_position;
use super::{ANY, Baseline, Debt, Grant, Keys, Mark};

const SCHEMA_VERSION: u64 = 1;
const CONFLICT_MARKERS: [&str; 4] = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"];

/// Why a file is no baseline, with its line where there is one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Malformed(String);

impl std::fmt::Display for Malformed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl Baseline {
    /// Unknown fields and ill-typed entries are dropped, so damage grandfathers less, never more.
    pub fn parse(bytes: &[u8]) -> Result<Self, Malformed> {
        let text = encoding_rs::UTF_8.decode(bytes).0;
        let mut file: Value = serde_json::from_str(&text).map_err(|it| explain(&it, &text))?;
        let is_known = |version: &Value| version.as_f64().is_some_and(|it| it <= 1.0);
        if let Some(version) = file.get("schema_version").filter(|it| !is_known(it)) {
            return Err(Malformed(format!(
                "its schema_version is {version}, and this checkride reads {SCHEMA_VERSION}"
            )));
        }
        let Some(Value::Object(slots)) = file.get_mut("slots").map(Value::take) else {
            return Err(Malformed("it has no \"slots\" object".to_owned()));
        };
        let entry = |(check, keys): (String, Value)| {
            let Value::Array(keys) = keys else { return None };
            let debt = read_entry(&file, &check, keys);
            Some((check, debt))
        };
        Ok(Self { checks: slots.into_iter().filter_map(entry).collect() })
    }

    pub fn to_json(&self) -> String {
        let mut checks = Vec::from_iter(&self.checks);
        checks.sort_by(|one, other| check_order(one.0, other.0));
        let [mut slots, mut copies, mut counts, mut marks] = <[Map<_, _>; 4]>::default();
        for (check, debt) in checks {
            let mut keys = Vec::from_iter(&debt.keys);
            keys.sort_by(|one, other| key_order(one.0, other.0));
            slots.insert(check.clone(), keys.iter().map(|(key, _)| key.as_str()).collect());
            copies.extend(debt.captured_with.as_ref().map(|copy| (check.clone(), json!(copy))));
            if !keys.is_empty() && !debt.is_uncounted() {
                let repeated = keys.iter().filter(|(_, grant)| grant.count > 1);
                counts.insert(check.clone(), repeated.map(|(key, it)| (*key, it.count)).collect());
            }
            keys.retain(|(_, grant)| !grant.marks.is_empty());
            if !keys.is_empty() {
                let spelled = |it: &Grant| Value::from_iter(it.marks.iter().map(Mark::to_string));
                marks.insert(
                    check.clone(),
                    keys.iter().map(|(key, it)| (*key, spelled(it))).collect(),
                );
            }
        }
        let mut file = json!({ "schema_version": SCHEMA_VERSION });
        file["slots"] = slots.into();
        for (name, section) in [("captured_with", copies), ("counts", counts), ("marks", marks)] {
            if !section.is_empty() {
                file[name] = section.into();
            }
        }
        format!("{file:#}\n")
    }
}

fn read_entry(file: &Value, check: &str, keys: Vec<Value>) -> Debt {
    let counts = match file.get("counts") {
        Some(Value::Object(all)) => all.get(check),
        malformed => malformed.map(|_| &Value::Null),
    };
    let marks = &file["marks"][check];
    let counted = |key: Value| {
        let Value::String(key) = key else { return None };
        let count = counts.map_or(ANY, |counts| {
            let count = counts[&key].as_f64().filter(|it| it.fract() == 0.0);
            count.filter(|it| (1.0..1e15).contains(it)).map_or(1, |it| it as usize)
        });
        let marks = marks[&key].as_array().filter(|_| count != ANY).into_iter().flatten();
        let mut marks =
            Vec::from_iter(marks.map(|it| Mark::parse(it.as_str().unwrap_or_default())));
        marks.sort_unstable();
        Some((key, Grant { count, marks }))
    };
    let mut keys: Keys = keys.into_iter().filter_map(counted).collect();
    for (key, grant) in
        Vec::from_iter(keys.extract_if(.., |key, _| without_position(key).is_some()))
    {
        let sum = keys.entry(without_position(&key).unwrap_or(&key).to_owned()).or_default();
        sum.count = sum.count.saturating_add(grant.count);
    }
    Debt { keys, captured_with: serde_json::from_value(file["captured_with"][check].clone()).ok() }
}

fn explain(error: &serde_json::Error, text: &str) -> Malformed {
    let is_marker = |line: &str| CONFLICT_MARKERS.iter().any(|marker| line.starts_with(marker));
    Malformed(match text.lines().position(is_marker) {
        Some(at) => format!("line {} is a merge conflict marker", at + 1),
        None if error.is_eof() => format!("it is cut short at line {}", error.line().max(1)),
        None => format!("it is not JSON: {error}"),
    })
}

/// By UTF-16 code unit, which differs from byte order above U+FFFF.
pub(super) fn key_order(one: &str, other: &str) -> Ordering {
    if one.is_ascii() || other.is_ascii() {
        return one.cmp(other);
    }
    one.encode_utf16().cmp(other.encode_utf16())
}

/// A JavaScript object lists the names that are array indices first.
pub(super) fn check_order(one: &str, other: &str) -> Ordering {
    let index = |name: &str| {
        name.parse().ok().filter(|index: &u32| index.to_string() == name).unwrap_or(u32::MAX)
    };
    index(one).cmp(&index(other)).then_with(|| key_order(one, other))
}
