//! `--html`, in headless Chromium.

use serde_json::{Value, json};

use super::{failing_at_length, hostile};
use crate::gate::support::{Gate, logging, plus};

const PAGE: &str = ".check/report.html";

/// What the page shows when it has loaded, and after each step. It must fetch and log nothing.
#[track_caller]
fn views(gate: &Gate, steps: &[&str]) -> Vec<Value> {
    let driver = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/reports/page.mjs");
    let chromium = gate.tool("chromium");
    let args = [&[driver, chromium.to_str().unwrap(), PAGE], steps].concat();
    let mut seen = gate.run("node", &args).exits(0).json();
    assert_eq!(seen["troubles"], json!([]));
    serde_json::from_value(seen["views"].take()).unwrap()
}

#[track_caller]
fn assert_shows(view: &Value, texts: &[&str]) {
    let shown = view["text"].as_str().unwrap();
    texts.iter().for_each(|text| assert!(shown.contains(text), "expected {text:?} in\n{shown}"));
}

#[test]
fn hostile_text_stays_text_and_each_check_says_why_it_ran() {
    let gate = hostile();
    gate.tune("/checks/fine", json!({ "inputs": ["noise"] }));
    gate.check("").exits(1);
    gate.write("bin/more.sh", "#!/bin/sh\n");
    gate.check(&format!("--html {PAGE}")).exits(1);
    let views = views(&gate, &["search=sc2086", "search=", "click=#filters :text('Replayed')"]);
    assert_eq!(views[0]["verdict"], "2 of 3 checks failed");
    assert_eq!(views[0]["injected"], 0);
    let markup =
        ["</script><img src=x onerror=alert(1)> ]]>", r#"bin/<i>]]>&"a,b::c%41\n#.sh:2:6"#];
    assert_shows(&views[0], &markup);
    assert_shows(&views[0], &["bin/more.sh was added", "fine\tReplayed"]);
    assert_eq!(views[1]["rows"], json!(["sh:lint"]));
    assert_eq!(views[3]["rows"], json!(["fine"]));
}

#[test]
fn a_failure_is_shown_in_full() {
    let gate = failing_at_length();
    gate.check(&format!("--html {PAGE}")).red("talker test");
    let views = views(&gate, &["search=<b>said"]);
    assert_shows(&views[0], &["def test_a():", "\n<b>said</b>", "line 1."]);
    assert_eq!(views[1]["rows"], json!(["test"]));
}

#[test]
fn a_split_check_says_how_many_of_its_files_ran() {
    let gate = Gate::new();
    gate.write("package.json", r#"{ "scripts": { "test": "node --test" } }"#);
    gate.write("package-lock.json", "{}");
    for name in ["a", "b", "c"] {
        gate.write(format!("test/{name}.test.js"), "require('node:test')('passes', () => {});\n");
    }
    gate.check("--only test").green();
    gate.edit("test/b.test.js", "{}", "{ throw new Error('broken'); }");
    gate.check(&format!("--only test --html {PAGE}")).red("test");
    assert_shows(&views(&gate, &[])[0], &["(ran 1 of 3 files)", "broken"]);
}

#[test]
fn the_critical_path_follows_needs_and_waves() {
    let step = |name, order: Value, needs: &[&str]| {
        plus(logging(name, "true"), json!({ "order": order, "needs": needs }))
    };
    let gate = Gate::with(json!({
        "one": step("one", "first".into(), &[]),
        "two": step("two", 50.into(), &[]),
        "three": step("three", 50.into(), &["two"]),
    }));
    gate.check(&format!("--html {PAGE}")).green();
    let views = views(&gate, &["click=#timeline p button"]);
    assert_eq!(views[0]["critical"], json!(["one", "two", "three"]));
    let counts = ["bars", "outlined", "nodes", "edges"].map(|name| views[0][name].clone());
    assert_eq!(counts, [3, 3, 3, 1]);
    assert_eq!(views[1]["rows"], json!(["one"]));
}

#[test]
fn two_thousand_checks_fit_a_few_screens_and_each_can_be_found() {
    let gate = Gate::with_targets("bash", &[]);
    let target = |at: usize| {
        gate.write(format!("p{at}/src.txt"), "");
        let checks = json!({
            "one": { "command": if at == 777 { "false" } else { "true" } },
            "two": { "command": "true" },
        });
        let depends_on = Vec::from_iter((at > 0).then(|| format!("p{}", at / 3)));
        let target = json!({
            "lang": "bash", "root": format!("p{at}"), "dependsOn": depends_on, "checks": checks,
        });
        (format!("p{at}"), target)
    };
    gate.tune("/targets", (0..1000).map(target).collect());
    gate.check(&format!("--only one,two --html {PAGE}")).red("p777:one");
    let views = views(&gate, &["click=#more", "search=p999:two", "hover=#graph rect"]);
    assert_eq!(views[0]["verdict"], "1 of 2000 checks failed");
    assert_eq!(views[0]["rows"][0], "p777:one");
    assert_eq!((&views[0]["bars"], &views[0]["nodes"]), (&json!(2000), &json!(3000)));
    assert!(views[0]["height"].as_u64().unwrap() < 3000, "{}", views[0]["height"]);
    assert_eq!(views[1]["rows"].as_array().unwrap().len(), 212);
    assert_eq!(views[2]["rows"], json!(["p999:two"]));
    assert_eq!((&views[0]["edges"], &views[3]["edges"]), (&json!(0), &json!(1)));
}
