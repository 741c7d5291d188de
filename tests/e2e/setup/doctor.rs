//! `doctor` agrees with a run about what can start, and changes nothing.

use serde_json::json;

use super::{GOOD_SCRIPT, printed, row, shows};
use crate::gate::support::{Gate, logging};

fn shell_repo() -> Gate {
    let gate = Gate::new();
    gate.write("scripts/a.sh", GOOD_SCRIPT);
    gate.write("scripts/.shellcheckrc", "");
    gate.configure(json!({ "targets": { "sh": { "lang": "bash", "root": "scripts" } } }));
    gate
}

#[test]
fn a_repo_that_needs_no_node_is_ready_without_it() {
    let mut gate = shell_repo();
    let bin = gate.home.join("bin");
    gate.sh(r#"mkdir ~/bin; ln -s "$(command -v git)" "$(command -v shellcheck)" ~/bin"#);
    gate.tune("/checks", json!({ "probe": logging("probe", ""), "links": false }));
    gate.tune("/checks/probe", json!({ "command": "/bin/sh" }));
    gate.set_env("PATH", bin);

    let report = printed(&gate, "doctor", 0);
    assert_eq!(report["mode"], "multi-target");
    assert_eq!(report["targets"], json!([{ "name": "sh", "pack": "bash", "root": "scripts" }]));
    assert!(report["checks"].as_array().unwrap().iter().all(|row| row["name"] != "node"));
    let lint = json!({
        "status": "ok", "required": true, "adapter": "shellcheck", "enablement": "default",
        "detectedBy": ".shellcheckrc", "pinSource": "path", "target": "sh", "slot": "lint",
    });
    shows(&report, "sh:lint", lint);
    shows(&report, "links", json!({ "status": "n/a", "enablement": "disabled" }));
    shows(&report, "spell", json!({ "required": false, "enablement": "unavailable" }));
    shows(&report, "shellcheck", json!({ "category": "pin", "status": "outdated" }));
    gate.check("doctor").green().says("UNPINNED TOOLS").says("✔ ready to run").ran("");
    assert!(!gate.has(".check"));
}

#[test]
fn only_a_selected_check_that_cannot_start_fails_it() {
    let gate = shell_repo();
    gate.tune("/checks", json!({ "own": { "command": "./no\u{1b}[2Jsuch", "optIn": true } }));
    shows(&printed(&gate, "doctor", 0), "own", json!({ "status": "missing", "required": false }));
    gate.check("doctor --all").exits(1).says("✘ not ready: own").omits("\u{1b}");

    gate.tune("", json!({ "requirePins": true }));
    let report = printed(&gate, "doctor", 1);
    shows(&report, "shellcheck", json!({ "status": "missing", "required": true }));
    assert!(row(&report, "sh:lint")["hint"].as_str().unwrap().contains("mise use shellcheck@"));
    gate.check("").red("sh:lint");
}

#[test]
fn a_package_needs_its_manager_its_install_and_the_node_that_it_asks_for() {
    let gate = Gate::new();
    gate.write("package.json", r#"{ "engines": { "node": "^0.10 || <4" } }"#);
    gate.write("package-lock.json", "{}");
    gate.write(".nvmrc", "\u{feff}v4\r\n");
    let report = printed(&gate, "doctor", 1);
    assert_eq!((&report["packageManager"], &report["pack"]), (&json!("npm"), &json!("ts")));
    shows(&report, "install", json!({ "status": "missing", "hint": "Run `npm install`." }));
    shows(&report, "npm", json!({ "status": "ok", "required": true }));
    shows(&report, "node", json!({ "status": "outdated", "required": false }));
    shows(&report, "node pin", json!({ "status": "outdated", "expected": "v4" }));
    printed(&gate, "doctor --static-only", 0);

    gate.write("node_modules/.package-lock.json", "{}");
    gate.write_script("node_modules/.bin/oxlint", "");
    gate.write(".oxlintrc.json", "{}");
    gate.check("doctor").exits(1).says("✘ not ready: node\n");
    gate.edit("package.json", "<4", ">=18.0.0 <999");
    gate.check("doctor").green();
}

#[test]
fn it_names_what_no_check_covers_and_an_output_directory_that_cannot_be_made() {
    let gate = Gate::new();
    gate.write("it's/go.mod", "module a\n");
    gate.write("web/tsconfig.json", "{}");
    gate.configure(json!({}));
    let report = printed(&gate, "doctor", 0);
    assert_eq!(report["unclaimed"][0]["path"], "it's/go.mod");
    let hint = row(&report, "other languages")["hint"].as_str().unwrap();
    assert!(hint.ends_with(r"target add it-s --lang go --root='it'\''s'"), "{hint}");
    shows(&report, "unchecked ts configs", json!({ "found": "web/tsconfig.json" }));
    gate.check("doctor --out web/tsconfig.json/out").exits(1).says("Cannot write in");
}

#[test]
fn init_doctor_and_a_run_say_which_of_the_repos_checks_the_gate_runs() {
    let gate = Gate::new();
    let workflow = "on: pull_request
jobs:
  unit: {steps: [run: go mod download, run: go test -tags unit ./..., run: ./publish]}
  db: {services: {db: {image: postgres}}, steps: [run: go test -tags db ./...]}
";
    gate.write(".github/workflows/ci.yml", workflow);
    gate.write("go.mod", "module a\n\ngo 1.22\n");
    gate.write("a.go", "package a\n");
    let table = "  .github/workflows/ci.yml: unit
    ✔ test.go-test-unit  go test -tags unit ./...
  .github/workflows/ci.yml: db
    ○ not run            go test -tags db ./...: its job needs a service (db)

OTHER STEPS OF ITS CI, NEVER RUN
  .github/workflows/ci.yml: unit
    · ./publish
";
    gate.check("doctor").says(table);
    let listed = "init would run these commands:\n  types: go build";
    gate.check("init --no-hook --dry-run").says(table).says(listed);
    let lacking = "does not run:\n  ○ go test -tags db ./...: its job needs a service";
    gate.check("").green().says(lacking);

    gate.write(".github/workflows/ci.yml", workflow.split("  db:").next().unwrap());
    gate.check("").green().omits("○").omits("only").omits("does not run");
}
