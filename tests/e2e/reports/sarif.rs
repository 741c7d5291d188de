//! `--sarif`, as code scanning takes it: an upload replaces the alerts of each category in it.

use serde_json::{Value, json};

use super::{UNQUOTED, hostile, linted, reader};
use crate::gate::support::{Gate, NOTHING_BAD, logging, plus};

const FILE: &str = ".check/a.sarif";

/// Each run of the file, by its category. The file must validate, and keep to GitHub's limits.
#[track_caller]
pub fn runs(gate: &Gate, file: &str) -> Value {
    let schema = "npm/node_modules/@microsoft/sarif-multitool-ts/assets/sarif-2.1.0.schema.json";
    let validator = reader(gate, "py/bin/check-jsonschema");
    gate.run(&validator, &["--schemafile", &reader(gate, schema), file]).exits(0);
    let all = gate.json(file)["runs"].as_array().unwrap().clone();
    let id = |run: &Value| run["automationDetails"]["id"].as_str().unwrap().to_owned();
    let runs: Value = all.iter().map(|run| (id(run), run.clone())).collect();
    assert!((1..=20).contains(&all.len()) && runs.as_object().unwrap().len() == all.len());
    runs
}

/// How many results a run with `args` gives each category.
#[track_caller]
fn counts(gate: &Gate, args: &str) -> Value {
    let run = gate.check(&format!("{args} --sarif {FILE}"));
    assert_ne!(run.output.code, 2, "{run}");
    let count = |(id, run): (&String, &Value)| {
        (id["checkride/".len()..].to_owned(), run["results"].as_array().unwrap().len())
    };
    runs(gate, FILE).as_object().unwrap().iter().map(count).collect()
}

#[test]
fn sarif_validates_and_keeps_hostile_text_as_text() {
    let gate = hostile();
    gate.check("--sarif .check/new/dir/a.sarif").red("noisy sh:lint");
    let runs = runs(&gate, ".check/new/dir/a.sarif");
    let [finding, whole] =
        ["sh:lint", "noisy"].map(|check| &runs[&format!("checkride/{check}/")]["results"][0]);
    assert_eq!(finding["ruleId"], "shellcheck/SC2086");
    let place = json!({
        "artifactLocation": {
            "uri": "bin/%3Ci%3E%5D%5D%3E%26%22a%2Cb%3A%3Ac%2541%0A%23.sh",
            "uriBaseId": "%SRCROOT%",
        },
        "region": { "startLine": 2, "startColumn": 6 },
    });
    assert_eq!(finding["locations"][0]["physicalLocation"], place);
    let message = whole["message"]["text"].as_str().unwrap();
    assert!(message.starts_with("noisy failed: exited 3\n</script>"), "{message}");
    assert!(message.contains(r"{{0}} \[a\](1)") && !message.contains(['\x1b', '\0']), "{message}");
}

#[test]
fn a_baselined_finding_is_no_alert_fresh_or_replayed() {
    let gate = linted();
    gate.write("bin/old.sh", UNQUOTED);
    gate.check("baseline").green();
    gate.write("bin/new.sh", UNQUOTED);
    let results = |cached: Value| {
        let run = gate.check(&format!("--sarif {FILE}")).red("sh:lint");
        run.shows("sh:lint", json!({ "cached": cached }));
        runs(&gate, FILE)["checkride/sh:lint/"]["results"].take()
    };
    let fresh = results(Value::Null);
    assert_eq!(fresh, results(true.into()));
    let [result] = &fresh.as_array().unwrap()[..] else { panic!("{fresh:#}") };
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "bin/new.sh");
}

#[test]
fn a_check_that_reached_no_verdict_has_no_category() {
    let gate = hostile();
    gate.publish();
    assert_eq!(counts(&gate, ""), json!({ "": 0, "fine/": 0, "noisy/": 1, "sh:lint/": 1 }));
    assert_eq!(counts(&gate, "--only noisy"), json!({ "": 0, "noisy/": 1 }));
    assert_eq!(counts(&gate, "--changed"), json!({ "": 0 }));

    gate.tune("/checks/fine", json!({ "needs": ["noisy"] }));
    gate.tune(
        "/checks",
        json!({ "noisy": plus(logging("noisy", "sleep 60"), json!({ "timeout": 0.1 })) }),
    );
    let crash = json!({ "use": "shellcheck", "args": ["exec", "shellcheck", "--no-such-flag"] });
    gate.tune("/targets/sh/checks", json!({ "lint": crash }));
    assert_eq!(counts(&gate, ""), json!({ "": 2 }));
}

#[test]
fn many_checks_share_categories_by_slot() {
    let names = Vec::from_iter((0..20).map(|at| format!("t{at}")));
    let gate = Gate::with_targets("ts", &Vec::from_iter(names.iter().map(String::as_str)));
    gate.tune("/targets/t0/checks", json!({ "extra": logging("extra", NOTHING_BAD) }));
    gate.sh("echo BAD | tee t0/src.txt t1/src.txt");
    assert_eq!(counts(&gate, ""), json!({ "": 0, "extra/": 1, "probe/": 2 }));
    assert_eq!(counts(&gate, "--only t0"), json!({ "": 1, "extra/": 1 }));

    gate.tune("/checks", json!({ "undeclared": {} }));
    assert_eq!(counts(&gate, "--only t0,undeclared"), json!({ "": 1, "extra/": 1 }));
    gate.tune("/checks", json!({ "undeclared": false }));
    let landing =
        [("GITLAB_CI", "true"), ("CI_COMMIT_BRANCH", "main"), ("CI_DEFAULT_BRANCH", "main")];
    gate.check_with(&landing, &format!("--only t2 --sarif {FILE}")).green();
    assert_eq!(
        Vec::from_iter(runs(&gate, FILE).as_object().unwrap().keys()),
        ["checkride/partial run/"]
    );

    let slots = names.iter().map(|name| (format!("of-{name}"), logging(name, "")));
    gate.tune("/checks", slots.collect());
    assert_eq!(counts(&gate, "")["other checks/"], 2);
}

#[test]
fn a_run_keeps_to_the_results_that_code_scanning_shows() {
    let gate = Gate::with(json!({}));
    gate.write("pyproject.toml", "[tool.ruff]\n");
    gate.write("a.py", "undefined\n".repeat(5_100));
    gate.check(&format!("--sarif {FILE}")).red("lint");
    let run = &gate.json(FILE)["runs"][1];
    assert_eq!(run["results"].as_array().unwrap().len(), 5_000);
    assert!(run["properties"]["omitted"].as_u64().unwrap() >= 100);
}
