//! `--discover`, `--defaults` and `--pins`.

use serde_json::{Value, json};

use super::{GOOD_SCRIPT, UNQUOTED_SCRIPT, install_with_mise, printed, shows};
use crate::gate::support::{CONFIG, Gate, logging, plus};

fn discovered(files: &[(&str, &str)]) -> String {
    let gate = Gate::new();
    files.iter().for_each(|(path, text)| gate.write(path, text));
    let summary = printed(&gate, "--discover --only unclaimed", 0);
    let line =
        |it: &Value| format!("{} {} {}", it["name"], it["pack"], it["root"]).replace('"', "");
    let targets = summary["targets"].as_array().into_iter().flatten();
    assert!(!gate.has(CONFIG));
    targets.map(line).collect::<Vec<_>>().join(", ")
}

#[test]
fn discovery_claims_every_marker() {
    assert_eq!(discovered(&[("go.mod", ""), ("testdata/x/Cargo.toml", "")]), "");
    let at_the_root = [("go.mod", ""), ("pyproject.toml", ""), ("scripts/ci/a.sh", "")];
    assert_eq!(discovered(&at_the_root), "app go ., python python ., shell bash scripts/ci");
    let mixed = [
        ("api/go.work", "go 1.22\n"),
        ("api/one/go.mod", ""),
        ("api/infra/.terraform.lock.hcl", ""),
        ("infra/.terraform.lock.hcl", ""),
        ("infra/modules/net/main.tf", ""),
        ("test/Cargo.toml", "[workspace]\n"),
        ("test/member/Cargo.toml", "[package]\nname = \"m\"\n"),
        ("web/package.json", "{}"),
        ("scripts/run", "#!/bin/sh\n"),
        ("vendor/x.sh", ""),
    ];
    assert_eq!(
        discovered(&mixed),
        "web ts web, api go api, test-rust rust test, infra terraform api/infra, \
         infra-terraform terraform infra, scripts bash scripts"
    );
}

#[test]
fn the_discovered_root_inherits_entries_and_declared_targets_win() {
    let gate = Gate::with(json!({ "lint": logging("lint", "") }));
    gate.write("sh/a.sh", GOOD_SCRIPT);
    gate.check("--discover").green().ran("").says("drops the entries for");
    gate.write("setup.py", "");
    let run = gate.check("--discover").green().ran("lint").selected("app:lint unclaimed");
    assert_eq!(run.summary["run"], json!({ "partial": false, "discover": true }));
    assert_eq!(run.summary["targets"][0]["discovered"], true);
    gate.check("graph --discover").green().says("app:lint");
    gate.check("why app:lint --discover").green().says("would run");

    gate.configure(json!({ "targets": { "own": { "lang": "python", "root": "." } } }));
    let run = gate.check("--discover").green().says("--discover adds none");
    assert_eq!(run.summary["targets"], json!([{ "name": "own", "pack": "python", "root": "." }]));
}

#[test]
fn defaults_fill_only_what_the_repo_leaves_open() {
    let gate = Gate::with(json!({ "theirs": false }));
    gate.write("a/x.sh", UNQUOTED_SCRIPT);
    gate.write("b/x.sh", UNQUOTED_SCRIPT);
    gate.write("c/.shellcheckrc", "disable=SC2086\n");
    gate.write("c/x.sh", UNQUOTED_SCRIPT);
    gate.tune(
        "/targets",
        json!({
            "a": { "lang": "bash", "root": "a" },
            "b": { "lang": "bash", "root": "b", "checks": { "lint": false } },
            "c": { "lang": "bash", "root": "c" },
            "py": { "lang": "python", "root": "a" },
        }),
    );
    let defaults = json!({ "checks": {
        "lint": "shellcheck",
        "format": { "use": "shfmt", "optIn": false },
        "ours": logging("ours", ""),
        "theirs": logging("theirs", ""),
    } });
    let file = gate.home.join("defaults.json");
    gate.write(&file, defaults.to_string());

    let run = gate.check_with(&[("CHECKRIDE_DEFAULTS", "../home/defaults.json")], "");
    let run = run.red("a:lint").ran("ours").selected("a:lint c:lint ours unclaimed undeclared");
    assert_eq!(run.summary["run"]["defaults"], json!(file));
    run.shows("a:lint", json!({ "origin": "defaults" }))
        .shows("ours", json!({ "origin": "defaults" }))
        .shows("c:lint", json!({ "origin": "detected" }));
    gate.check("").green();

    for (keys, cause) in [
        (json!({ "targets": {} }), "remove \"targets\""),
        (json!({ "checks": { "lint": "shelcheck" } }), "Did you mean `shellcheck`"),
    ] {
        gate.write(&file, plus(json!({}), keys).to_string());
        gate.check("--defaults ../home/defaults.json").exits(2).says(cause);
    }
    gate.check("--defaults nowhere.json").exits(2).says("check --defaults");
}

#[test]
fn an_edit_to_the_defaults_or_their_preset_is_a_change() {
    let gate = Gate::new();
    gate.write("a/x.sh", UNQUOTED_SCRIPT);
    gate.configure(json!({ "targets": { "a": { "lang": "bash", "root": "a" } } }));
    let lint = |check| json!({ "checks": { "lint": check } }).to_string();
    gate.write("ci/defaults.json", r#"{"extends": "./preset.json"}"#);
    gate.write("ci/preset.json", lint(json!(false)));
    gate.publish();
    let flags = "--changed --defaults ci/defaults.json";
    gate.check(flags).green();
    for file in ["ci/preset.json", "ci/defaults.json"] {
        gate.write(file, lint(json!("shellcheck")));
        gate.check(flags).red("a:lint").says(&format!("{file} may have changed"));
        gate.sh("git checkout -q ci");
    }
}

#[test]
fn pins_beat_the_repos_own_and_are_part_of_the_key() {
    let gate = Gate::new();
    gate.write("a.sh", GOOD_SCRIPT);
    gate.write("mise.toml", "[tools]\nshellcheck = \"0.1.0\"\n");
    gate.configure(json!({ "targets": { "sh": { "lang": "bash", "root": "." } } }));
    let file = gate.home.join("pins.toml");
    let pin = |text: &str| {
        gate.write(&file, text);
        gate.check("--pins ../home/pins.toml")
    };
    install_with_mise(&gate, "shellcheck", "0.9.0");
    install_with_mise(&gate, "shellcheck", "0.10.0");

    let run = pin("\u{feff}[tools]\r\nshellcheck = \"0.9\"\r\n").green().ran("shellcheck-0.9.0");
    assert_eq!(run.summary["run"]["pins"], json!(file));
    assert_eq!(run.entry("sh:lint")["argv"][2], "shellcheck@0.9.0");
    run.shows("sh:lint", json!({ "pin_source": "override", "tool_version": "0.9.0" }));
    pin("[tools]\nshellcheck = \"0.9.0\"\n").green().ran("");
    pin("[tools]\nshellcheck = \"0.10.0\"\n").green().ran("shellcheck-0.10.0");
    let report = printed(&gate, "doctor --pins ../home/pins.toml", 0);
    shows(&report, "sh:lint", json!({ "pinSource": "override", "toolVersion": "0.10.0" }));

    pin("[tools]\nshellcheck = \"0.8.0\"\n").red("sh:lint").says("mise install shellcheck@0.8.0");
    pin("[tools]\nshellcheck = 1\n").exits(2).says("has no version");
    pin("[env]\n").exits(2).says("it pins nothing");
    pin("[tools]\nshellcheck =\n").exits(2).says("line 2");
}
