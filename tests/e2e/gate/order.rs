//! Waves, chains, locks, `--concurrency` and `--bail`.

use serde_json::{Value, json};

use super::support::{Gate, in_wave, logging, plus};

/// Logs its start and its end, with time between them for another check to get in.
fn spanning(name: &str, order: Value) -> Value {
    let script = format!(r#"sleep 0.05; echo /{name} >>"$HOME/ran""#);
    plus(logging(name, &script), json!({ "order": order }))
}

/// Passes only while `other` runs too.
fn meeting(name: &str, other: &str, order: Value) -> Value {
    let script = format!(r#": >"$HOME/{name}"; until [ -e "$HOME/{other}" ]; do sleep 0.02; done"#);
    plus(logging(name, &script), json!({ "order": order, "timeout": 30 }))
}

#[test]
fn each_wave_ends_before_the_next_begins() {
    let gate = Gate::with(json!({
        "end": logging("end", "true"),
        "alone": spanning("alone", json!("single")),
        "ten": spanning("ten", json!(10)),
        "half": spanning("half", json!(2.5)),
        "zero": spanning("zero", json!("any")),
        "minus": spanning("minus", json!(-1)),
        "start": spanning("start", json!("first")),
    }));
    gate.check("--concurrency 4")
        .green()
        .logged("start /start minus /minus zero /zero half /half ten /ten alone /alone end");
}

#[test]
fn checks_of_one_numbered_wave_run_together() {
    let gate = Gate::with(json!({
        "one": meeting("one", "two", json!("any")),
        "two": meeting("two", "one", json!(0)),
    }));
    gate.check("--concurrency 2").green().ran("one two");
}

#[test]
fn custom_checks_at_either_end_and_single_ones_take_turns() {
    for order in ["first", "last", "single"] {
        let gate = Gate::with(json!({
            "zed": spanning("zed", json!(order)),
            "abe": spanning("abe", json!(order)),
        }));
        gate.check("--concurrency 4").green().logged("zed /zed abe /abe");
    }
}

#[test]
fn the_chains_of_two_targets_run_together() {
    let gate = Gate::with_targets("ts", &["one", "two"]);
    gate.tune("/targets/one/checks", json!({ "probe": meeting("one", "two", json!("last")) }));
    gate.tune("/targets/two/checks", json!({ "probe": meeting("two", "one", json!("last")) }));
    gate.check("--concurrency 2").green().ran("one two");
}

#[test]
fn a_barrier_spans_all_targets() {
    let gate = Gate::with_targets("ts", &["one", "two"]);
    gate.tune("/targets/two/checks", json!({ "probe": spanning("two", json!("first")) }));
    gate.check("--concurrency 4").green().logged("two /two one");
}

#[test]
fn concurrency_caps_a_wave() {
    let gate = Gate::with(json!({
        "one": spanning("one", json!(0)),
        "two": spanning("two", json!(0)),
    }));
    gate.check("--concurrency 1").green().logged("one /one two /two");
}

#[test]
fn each_step_of_the_last_runs_longest_path_goes_first() {
    let in_wave = |name, script| plus(logging(name, script), json!({ "order": 0, "timeout": 30 }));
    let waiting = r#"until [ -e "$HOME/led" ]; do sleep 0.02; done"#;
    // Long enough that no load makes another look as slow.
    let slow = r#": >"$HOME/led"; [ -e "$HOME/again" ] || sleep 4"#;
    let gate = Gate::with(json!({
        "one": in_wave("one", waiting),
        "two": in_wave("two", waiting),
        "lead": in_wave("lead", "true"),
        "slow": plus(in_wave("slow", slow), json!({ "needs": ["lead"] })),
    }));
    gate.sh(r#": >"$HOME/led""#);
    gate.check("--concurrency 2").green();
    gate.sh(r#"mv "$HOME/led" "$HOME/again""#);
    gate.check("--concurrency 2").green().ran("lead one slow two");
}

#[test]
fn cargo_commands_of_one_workspace_never_overlap_and_others_overtake_them() {
    let cargo = |name| json!({ "command": "cargo", "args": [name], "order": 0, "timeout": 30 });
    let mut gate = Gate::with(json!({
        "one": cargo("one"),
        "two": cargo("two"),
        "free": plus(logging("", r#": >"$HOME/free""#), json!({ "order": 0 })),
    }));
    let script = r#"echo $1 >>"$HOME/ran"; until [ -e "$HOME/free" ]; do sleep 0.02; done
        sleep 0.05; echo /$1 >>"$HOME/ran""#;
    let bin = gate.add_to_path("bin");
    gate.write_script(bin.join("cargo"), script);
    gate.check("--concurrency 2").green().logged("one /one two /two");
}

#[test]
fn a_red_wave_stops_later_ones_only_under_bail() {
    let at = |name, script, order| plus(logging(name, script), json!({ "order": order }));
    let gate = Gate::with(json!({
        "before": at("before", "true", 0),
        "broken": at("broken", "exit 1", 0),
        "beside": at("beside", "true", 0),
        "later": at("later", "true", 1),
    }));
    let run = gate.check("").red("broken").ran("before beside broken later");
    assert_eq!(run.summary["run"]["partial"], false);
    let run = gate.check("--bail --concurrency 4").red("broken").logged("before broken");
    assert_eq!(run.summary["run"]["partial"], true);
    run.selected("before broken");
    gate.tune("/checks", json!({ "broken": false }));
    assert_eq!(gate.check("--bail").green().summary["run"]["partial"], false);
}

#[test]
fn under_bail_what_failed_goes_first_but_not_before_a_command_that_may_write() {
    let gate = Gate::with(json!({ "links": {}, "broken": in_wave(logging("broken", "false")) }));
    gate.check("--bail").red("broken").selected("broken links");
    gate.check("--bail").red("broken").selected("broken");
    gate.tune("/checks", json!({ "test": logging("maker", "true") }));
    gate.check("--bail").red("broken").logged("maker broken");
}

#[test]
fn by_default_checks_share_the_cores() {
    let cores = std::thread::available_parallelism().unwrap().get();
    let other = if cores > 1 { ["b", "a"] } else { ["a", "b"] };
    let gate = Gate::with(json!({
        "a": meeting("a", other[0], json!(1)),
        "b": meeting("b", other[1], json!(1)),
    }));
    gate.check_with(&[("CHECKRIDE_CONCURRENCY", "")], "").green().ran("a b");
    gate.check_with(&[("CHECKRIDE_CONCURRENCY", "0")], "").exits(2).says("a whole number from 1");
}

#[test]
fn a_top_level_command_stands_for_each_targets_slot_in_needs() {
    let gate = Gate::monorepo();
    gate.tune("/checks", json!({ "build": spanning("build", json!(5)) }));
    for (target, needs) in [("core", "build"), ("web", "^build")] {
        let probe = plus(logging(target, "true"), json!({ "needs": [needs] }));
        gate.tune(&format!("/targets/{target}/checks"), json!({ "probe": probe }));
        gate.check(&format!("--only {target}")).green().logged(&format!("build /build {target}"));
    }
    gate.tune("/checks", json!({ "build": logging("build", "false") }));
    gate.check("--only build").red("build").logged("build");
}
