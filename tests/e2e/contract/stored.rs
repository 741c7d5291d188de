//! Files as earlier releases wrote them, one of each format version. Every release must open them.

use serde_json::{Value, json};

use crate::gate::support::Gate;

const RUFF: [&str; 4] = ["ruff", "check", "--no-cache", "--select=F"];
/// The code that the baseline and the history were recorded on.
const DEBT: &str = "import os\n\nprint(x, x)\n";

#[test]
fn a_config() {
    let gate = Gate::new();
    gate.write("checkride.config.json", include_str!("stored/config.jsonc"));
    gate.write("preset.json", include_str!("stored/preset.json"));
    for file in ["api/go.mod", "libs/a/package.json", "scripts/a.sh"] {
        gate.write(file, if file.ends_with("json") { "{}" } else { "" });
    }
    let plan = gate.check("plan --json --all").exits(0).output;
    assert_eq!(plan.stderr, "");
    let plan: Value = serde_json::from_str(&plan.stdout).unwrap();
    let action = |name: &str| {
        let mut checks = plan["checks"].as_array().unwrap().iter();
        checks.find(|check| check["name"] == name).map(|check| check["action"].clone())
    };
    for name in ["licences", "links", "api:generate", "lib-a:size", "scripts:lint"] {
        assert_eq!(action(name), Some(json!("run")), "{name} in {plan:#}");
    }
    assert_eq!(action("spell"), Some(json!("skip")));
}

#[test]
fn a_baseline_of_version_1() {
    let gate = Gate::new();
    let stored = include_str!("stored/baseline-1.json");
    gate.write("checkride.baseline.json", stored);
    gate.write("pyproject.toml", "[tool.ruff.lint]\nselect = ['F']\n");
    gate.write("a.py", DEBT);
    gate.check("--only lint").green().shows("lint", json!({ "baselined": 3 }));
    gate.write("a.py", format!("{DEBT}print(x)\n"));
    gate.check("--only lint").red("lint").shows("lint", json!({ "new_count": 1 }));

    // While the version is 1, earlier releases must read what this one writes.
    gate.write("a.py", DEBT);
    gate.remove("checkride.baseline.json");
    gate.check("baseline --only lint").exits(0);
    let (before, now) =
        (serde_json::from_str::<Value>(stored).unwrap(), gate.json("checkride.baseline.json"));
    for section in ["schema_version", "slots", "counts"] {
        assert_eq!(now[section], before[section]);
    }
}

#[test]
fn a_summary_of_version_1() {
    let gate = Gate::new();
    let stored = include_str!("stored/summary-1.json");
    gate.write("out/summary.json", stored);
    let summary = checkride::Summary::read(gate.path("out")).unwrap();
    assert_eq!(json!(summary), serde_json::from_str::<Value>(stored).unwrap());
    let schema = concat!(env!("CARGO_MANIFEST_DIR"), "/schema/checkride.summary.schema.json");
    gate.sh(&format!(
        r#""$TOOLBOX/readers/py/bin/check-jsonschema" --schemafile '{schema}' out/summary.json"#
    ));

    gate.edit("out/summary.json", r#""schema_version": 1"#, r#""schema_version": 2"#);
    let refusal = checkride::Summary::read(gate.path("out")).unwrap_err().to_string();
    assert!(refusal.contains("schema_version 2"), "{refusal}");
}

#[test]
fn a_history_of_version_1() {
    let gate = Gate::new();
    gate.write("a.py", "");
    gate.run("ck", &RUFF).exits(0);
    // The directory's name holds the checkout's path. The file's name is part of the format.
    let dir = gate.sh("echo ~/.cache/ck/*/main");
    gate.write(
        format!("{dir}/ruff-check-bc419014aa5d78e3.json"),
        include_str!("stored/history-1.json"),
    );
    gate.write("a.py", DEBT);
    gate.run("ck", &RUFF).exits(0).says("3 errors, 0 warnings, nothing new");
    gate.write("a.py", DEBT.replace("import os", "import sys"));
    gate.run("ck", &RUFF).exits(1).says("1 new, 1 fixed");
}
