//! Seeded edits and runs, against a model of what each key may allow.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{FILE, python};
use crate::gate::support::Gate;

const FILES: [&str; 2] = ["a.py", "sub/b.py"];
const NAMES: [&str; 2] = ["x", "y"];

type Counts = BTreeMap<String, u64>;

#[test]
fn no_run_grows_the_debt_and_the_cache_changes_no_verdict() {
    for seed in 0..3 {
        let mut random = fastrand::Rng::with_seed(seed);
        let gate = python(&[]);
        let mut found = Counts::new();
        for step in 0..10 {
            edit(&gate, &mut found, &mut random);
            if step % 5 == 0 {
                gate.check("baseline").green();
                gate.check("").green();
                assert_eq!(recorded(&gate), found, "seed {seed}, step {step}");
                continue;
            }
            let before = recorded(&gate);
            let has_new = found.iter().any(|(key, count)| before.get(key) < Some(count));
            let is_partial = random.bool();
            for cache in ["", "", "--no-cache"] {
                let flags = format!("{cache} {}", if is_partial { "--only lint" } else { "" });
                gate.check(&flags).exits(has_new.into());
            }
            let file = |key: &str| key.split(':').next().map(str::to_owned);
            let is_red = |key: &str| {
                found
                    .iter()
                    .any(|(new, count)| before.get(new) < Some(count) && file(new) == file(key))
            };
            let now = recorded(&gate);
            let lower = |(key, count): (&String, &u64)| {
                let least = found.get(key).map_or(0, |found| *found.min(count));
                // A red run drops a finding only if it can tell that its line is gone.
                let left = match has_new {
                    true if is_red(key) => *count,
                    true => now.get(key).map_or(0, |it| *it).clamp(least, *count),
                    false => least,
                };
                (left > 0).then(|| (key.clone(), left))
            };
            let after =
                if is_partial { before.clone() } else { before.iter().filter_map(lower).collect() };
            assert_eq!(now, after, "seed {seed}, step {step}");
        }
    }
}

/// Rewrites one file with up to two uses of each undefined name, at random lines.
fn edit(gate: &Gate, found: &mut Counts, random: &mut fastrand::Rng) {
    let file = FILES[random.usize(..FILES.len())];
    let mut lines = vec![""; random.usize(..4)];
    for name in NAMES {
        let count = random.u64(..3);
        lines.extend((0..count).map(|_| name));
        found.insert(format!("{file}:F821:Undefined name `{name}`"), count);
    }
    found.retain(|_, count| *count > 0);
    random.shuffle(&mut lines);
    gate.write(file, lines.join("\n") + "\n");
}

fn recorded(gate: &Gate) -> Counts {
    let file = gate.json(FILE);
    let keys = file["slots"]["lint"].as_array().unwrap().iter().filter_map(Value::as_str);
    keys.map(|key| (key.to_owned(), file["counts"]["lint"][key].as_u64().unwrap_or(1))).collect()
}
