//! `fix` runs the selected checks' fixers, and nothing else.

use serde_json::{Value, json};

use crate::gate::support::{Gate, logging, plus};

fn fixable(name: &str, script: &str) -> Value {
    plus(logging("check", ""), json!({ "fixArgs": logging(name, script)["args"] }))
}

#[test]
fn real_fixers_run_in_their_targets_and_turn_the_gate_green() {
    let gate = Gate::new();
    gate.write("py/ruff.toml", "");
    gate.write("py/a.py", "import os\nx=1\n");
    gate.write("sh/-odd name.sh", "if true;then\necho a\nfi\n");
    gate.write("outside.py", "import os\n");
    gate.configure(json!({ "targets": {
        "py": { "lang": "python", "root": "py" },
        "sh": { "lang": "bash", "root": "sh", "checks": { "format": "shfmt" } },
    } }));
    gate.check("--include format").red("py:format py:lint sh:format");

    gate.check("fix --skip sh").green().says("✔ py:lint").omits("format");
    assert_eq!(gate.read("py/a.py"), "x=1\n");
    gate.check("fix --include format").green();
    gate.check("--include format").green();
    assert_eq!(gate.read("outside.py"), "import os\n");
}

#[test]
fn a_failure_is_exit_1_and_stops_no_other_fixer() {
    let gate = Gate::with(json!({
        "a": fixable("a", "echo said-a; exit 4"),
        "b": plus(fixable("b", "exit 7"), json!({ "skipExitCode": 7 })),
        "c": fixable("c", ""),
        "d": logging("d", ""),
    }));
    gate.check("fix --bail --changed").exits(1).logged("a b c").says("said-a").says("a  exited 4");
    gate.check("fix --skip a").green().logged("b c").says("skipped itself (exit 7)");
    gate.check("fix --only d").green().ran("").says("no selected check has a fixer");
    gate.check("fix --only nope").exits(2).ran("");
    assert!(!gate.has(".check"));

    gate.write(".oxlintrc.json", "{}");
    gate.write("package.json", r#"{ "devDependencies": { "oxlint": "1" } }"#);
    gate.check("fix --only lint").exits(1).says("oxlint, which is not installed");
}

#[test]
fn an_outsiders_flags_are_refused_and_its_variables_ignored() {
    let gate = Gate::with(json!({ "a": fixable("a", "") }));
    for flag in ["--static-only", "--discover", "--base=x", "--out=x", "--defaults=x", "--pins=x"] {
        let name = flag.trim_end_matches("=x");
        gate.check(&format!("fix {flag}")).exits(2).says(&format!("takes no {name}")).ran("");
    }
    gate.check_with(&[("CHECKRIDE_PINS", "x"), ("CHECKRIDE_DEFAULTS", "x")], "fix")
        .green()
        .ran("a");
}
