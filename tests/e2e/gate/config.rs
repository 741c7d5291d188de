//! The config as people write and save it, and tools that are not there.

use serde_json::json;

use super::support::{CONFIG, Gate, cached, logging, plus};

#[test]
fn a_broken_config_is_refused_with_its_file_and_line() {
    let gate = Gate::new();
    for (text, line, hint) in [
        ("", 1, "empty"),
        (" \n", 1, "empty"),
        ("{\n  \"checks\": {\n    \"links\": fal", 3, ""),
        ("{\n  \"checks\": {", 2, ""),
        ("[]", 1, "object"),
        ("{\n\"checks\": {\n\"lnit\": \"clippy\" } }", 3, "lint"),
        ("{\n\"checks\": {\n\"links\": \"linsk\" } }", 3, "links"),
        ("{\n\"checks\": { \"x\": {\n\"comand\": \"true\" } } }", 3, "command"),
        ("{\n\"timeout\": \"soon\" }", 2, "timeout"),
        ("{\n\"extends\": \"./absent.json\" }", 2, "absent.json"),
        ("{\n\"targets\": { \"a\": { \"lang\": \"rsut\", \"root\": \".\" } } }", 2, "rust"),
        ("{\n\"targets\": { \"a\": { \"lang\": \"ts\", \"root\": \"gone\" } } }", 2, "gone"),
        ("{\n\"targets\": { \"a\": { \"lang\": \"ts\", \"root\": \"no/*\" } } }", 2, "no/*"),
    ] {
        gate.write(CONFIG, text);
        let run =
            gate.check("--json").exits(2).says(CONFIG).says(&format!("line {line},")).says(hint);
        assert!(run.output.stdout.is_empty() && !gate.has(".check"), "{text}: {run}");
    }
}

#[test]
fn a_broken_config_leaves_the_last_summary_alone() {
    let gate = Gate::probing("true");
    let before = gate.check("").green().summary;
    gate.write(CONFIG, b"\xff\x00\xfe");
    assert_eq!(gate.check("").exits(2).says(CONFIG).ran("").summary, before);
}

#[test]
fn a_bad_cache_key_is_refused() {
    for (keys, named) in [
        (json!({ "needs": ["nothing"] }), "nothing"),
        (json!({ "inputs": ["src/[a"] }), "[a"),
        (json!({ "outputs": ["../../up"] }), "../../up"),
    ] {
        let gate = Gate::probing("true");
        gate.tune("/checks/probe", keys);
        gate.check("").exits(2).says(named).ran("");
        assert!(!gate.has(".check"));
    }
}

#[test]
fn a_bom_crlf_comments_and_trailing_commas_change_nothing() {
    let gate = Gate::probing("true");
    gate.tune("/checks", json!({ "broken": logging("broken", "exit 1") }));
    gate.check("").red("broken").ran("broken probe");
    let plain = gate.read(CONFIG);
    for saved in [
        format!("\u{feff}{plain}"),
        plain.replace('\n', "\r\n"),
        format!("// ours\n{}", plain.replace("{\n", "{ /* more */\n")),
        plain.replace("true\n", "true,\n").replace("]\n", "],\n"),
    ] {
        gate.write(CONFIG, saved);
        gate.check("").red("broken").ran("broken").warns(0);
    }
}

#[test]
fn an_unknown_top_level_key_warns_even_under_json() {
    let gate = Gate::probing("true");
    gate.tune("", json!({ "timeuot": 5 }));
    assert!(gate.check("--json").green().ran("probe").output.stderr.contains("timeuot"));
}

#[test]
fn presets_come_from_files_and_installed_packages() {
    let gate = Gate::with(json!({ "dropped": false }));
    let preset = |name: &str| json!({ "checks": { name: logging(name, "true") } }).to_string();
    gate.write("node_modules/@acme/gate/package.json", r#"{ "exports": "./preset.json" }"#);
    gate.write("node_modules/@acme/gate/preset.json", preset("packaged"));
    gate.write("local.json", preset("local"));
    gate.write("other.json", preset("dropped"));
    gate.tune("", json!({ "extends": ["@acme/gate", "./local.json", "./other.json"] }));
    gate.check("").green().ran("local packaged");
}

#[test]
fn a_targets_entry_beats_its_packs_which_beats_the_top_level() {
    let gate = Gate::with_targets("ts", &["own", "shared"]);
    gate.add_target("go", "other");
    gate.tune("/packs/ts/checks", json!({ "test": logging("pack", "true") }));
    gate.tune("/targets/own/checks", json!({ "test": logging("target", "true") }));
    gate.check("--only test").green().ran("pack target").selected("own:test shared:test");
}

#[test]
fn a_custom_check_runs_in_a_target_of_any_lang() {
    let langs = ["ts", "go", "rust", "python", "terraform", "bash"];
    let gate = Gate::with_targets("ts", &[]);
    for lang in langs {
        gate.add_target(lang, &format!("in-{lang}"));
    }
    gate.check("").green().ran(&langs.map(|lang| format!("in-{lang}")).join(" "));
    gate.after("echo BAD >in-go/src.txt").red("in-go:probe");
}

#[test]
fn detect_skips_a_check_until_its_file_exists() {
    let gate = Gate::probing("exit 1");
    gate.tune("/checks/probe", json!({ "detect": ["absent", "marker"] }));
    gate.check("").green().ran("").selected("");
    gate.after("touch marker").red("probe");
}

#[test]
fn a_check_can_skip_itself_with_one_exit_code() {
    let gate = Gate::probing("echo 'no database here' >&2; exit $(cat code)");
    gate.tune("/checks/probe", json!({ "skipExitCode": 77 }));
    gate.after("echo 77 >code").green().selected("").says("no database here");
    gate.check("--strict").exits(2).ran("probe");
    gate.after("echo 78 >code").red("probe");
}

#[test]
fn arguments_reach_the_command_as_text() {
    let args = json!(["%s\n", "$HOME; touch planted", "*"]);
    let gate = Gate::with(json!({ "echo": { "command": "printf", "args": args } }));
    gate.check("").green();
    assert_eq!(gate.read(".check/echo.stdout.txt"), "$HOME; touch planted\n*\n");
}

#[test]
fn a_missing_command_is_red_until_it_is_installed() {
    let mut gate = Gate::with(json!({
        "probe": plus(cached("", ""), json!({ "command": "absent-tool" })),
    }));
    let bin = gate.add_to_path("bin");
    gate.check("").red("probe").says("absent-tool").shows("probe", json!({ "exit_code": -1 }));
    gate.write_script(bin.join("absent-tool"), "true");
    gate.check("").green();
    gate.remove(bin.join("absent-tool"));
    gate.check("").red("probe");
}

#[test]
fn a_missing_adapter_tool_says_how_to_install_it() {
    let gate = Gate::with(json!({ "dead": "cargo-machete" }));
    gate.write("Cargo.toml", "[workspace]\n");
    gate.check_with(&[("PATH", "/nonexistent")], "--only types").red("types").says("rustup.rs");
    let bin = gate.home.join("bin");
    gate.write_script(bin.join("cargo"), "true");
    gate.check_with(&[("PATH", bin.to_str().unwrap())], "--only dead")
        .red("dead")
        .says("cargo install --locked cargo-machete");
}

#[test]
fn a_bad_need_or_glob_is_shown_with_its_line() {
    for keys in [json!({ "needs": ["nonesuch"] }), json!({ "inputs": ["src/[a"] })] {
        let gate = Gate::probing("true");
        gate.tune("/checks/probe", keys);
        gate.check("").exits(2).says("invalid checkride.config.json").says("line");
        assert!(!gate.has(".check"));
    }
}

#[test]
fn a_project_below_the_config_says_that_it_is_not_used() {
    let gate = Gate::probing("false");
    gate.write("src/package.json", "{}");
    gate.check_in("src", "").says("checkride.config.json is not used");
}
