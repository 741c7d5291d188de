//! `plan`, `why`, `graph` and `cache.reason`.

use serde_json::{Value, json};

use super::support::{EVERY_TARGET, Gate, cached, logging};

#[test]
fn plan_starts_and_writes_nothing() {
    let gate = Gate::monorepo();
    let run = gate.check("plan").green().ran("");
    assert!(run.output.stdout.contains("core:probe"), "{run}");
    assert!(!gate.has(".check") && !gate.store().exists());
    gate.check("").ran(EVERY_TARGET);
}

#[test]
fn plan_foretells_the_run_under_the_same_flags() {
    let gate = Gate::monorepo();
    gate.tune("/checks", json!({ "plain": logging("plain", "") }));
    gate.publish();
    gate.check("").green();
    for (round, flags) in ["", "--changed", "--only web,lone", "--no-cache"].iter().enumerate() {
        gate.write("app/src.txt", round.to_string());
        let plan = printed(&gate, &format!("plan --json {flags}"));
        let run = gate.check(flags).green();
        let planned = plan["checks"].as_array().unwrap();
        assert_eq!(planned.len(), run.names(|_| true).len(), "{plan:#}");
        for check in planned {
            let entry = run.entry(check["name"].as_str().unwrap());
            let action = match (entry["skipped"] == true, entry["cached"] == true) {
                (true, _) => "skip",
                (_, true) => "replay",
                _ => "run",
            };
            assert_eq!(check["action"], action, "{flags}: {check}");
            assert!(action == "replay" || check["reason"].is_string(), "{flags}: {check}");
        }
    }
}

#[test]
fn why_and_the_summary_name_the_same_file_variable_or_tool() {
    let mut gate = Gate::monorepo().by_scope();
    gate.add_to_path("bin");
    gate.warm();
    let explains = |gate: &Gate, cause: &str| {
        let before = gate.check("why lone:probe").green().ran("").says(cause);
        assert!(before.output.stdout.lines().count() <= 3, "{before}");
        gate.check("").green().because("lone:probe", cause);
        gate.check("why lone:probe").green().says(cause);
    };
    for (change, cause) in [
        ("echo edited >lone/src.txt", "lone/src.txt"),
        ("mkdir -p lone/a/b; touch lone/a/b/new", "lone/a"),
        ("rm lone/src.txt", "lone/src.txt"),
        ("chmod +x lone/a/b/new", "lone/a/b/new"),
        ("touch shared.txt", "shared.txt"),
        ("touch ~/bin/new-tool; chmod +x ~/bin/new-tool", "new-tool"),
    ] {
        gate.sh(change);
        explains(&gate, cause);
    }
    gate.set_env("APP_MODE", "other");
    explains(&gate, "APP_MODE");
}

#[test]
fn why_names_a_file_beside_a_variable() {
    let mut gate = Gate::probing("cat a.txt");
    gate.write("a.txt", "one");
    gate.check("").green();
    gate.write("a.txt", "two");
    gate.set_env("APP_MODE", "other");
    gate.check("why probe").green().says("APP_MODE").says("a.txt changed");
}

#[test]
fn why_follows_the_chain_of_dependencies() {
    let gate = Gate::monorepo().by_scope();
    gate.publish();
    gate.warm();
    gate.write("core/src.txt", "edited");
    gate.check("why web:probe").green().says("core/src.txt").says("app");
    gate.check("why web:probe --changed --no-cache").green().says("core/src.txt");
    gate.check("why lone:probe").green().omits("core/src.txt");
}

#[test]
fn why_refuses_a_name_that_is_no_check() {
    Gate::monorepo().check("why lone:prob").exits(2).says("lone:probe");
}

#[test]
fn a_reason_says_when_the_command_changed() {
    let gate = Gate::probing("true");
    assert!(gate.check("").entry("probe")["cache"]["reason"].is_string());
    assert!(gate.check("").entry("probe")["cache"]["reason"].is_null());
    gate.tune("/checks", json!({ "probe": cached("probe", ":") }));
    gate.check("").ran("probe").because("probe", "command");
}

#[test]
fn graph_prints_targets_and_checks_in_each_format() {
    let gate = Gate::monorepo();
    for (args, mark) in [("", "digraph"), ("--format dot", "->"), ("--format mermaid", "-->")] {
        let run = gate.check(&format!("graph {args}")).green().ran("");
        let text = &run.output.stdout;
        assert!(text.contains(mark) && text.contains("web:probe"), "{run}");
    }
    let edges =
        |gate: &Gate| printed(gate, "graph --format json")["edges"].as_array().unwrap().len();
    let before = edges(&gate);
    gate.tune("/targets/lone", json!({ "dependsOn": ["core"] }));
    assert_eq!(edges(&gate), before + 1);
    gate.check("graph --format png").exits(2).says("mermaid");
    assert!(!gate.has(".check"));
}

#[track_caller]
fn printed(gate: &Gate, args: &str) -> Value {
    gate.check(args).green().ran("").output.json()
}
