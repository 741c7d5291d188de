//! The command line, and the variables that stand for its flags.

use serde_json::json;

use super::support::{CONFIG, EVERY_TARGET, Gate, logging, plus};

fn three_checks() -> Gate {
    Gate::with(json!({
        "one": logging("one", "echo hello"),
        "two": logging("two", "true"),
        "extra": plus(logging("extra", "true"), json!({ "optIn": true })),
    }))
}

#[test]
fn help_and_version_go_to_stdout_and_run_nothing() {
    let gate = three_checks();
    for flag in ["-h", "--help"] {
        assert!(gate.check(flag).green().ran("").output.stdout.contains("--changed"));
    }
    for flag in ["-V", "--version"] {
        assert_eq!(gate.check(flag).green().output.stdout.trim(), env!("CARGO_PKG_VERSION"));
    }
    assert!(!gate.has(".check"));
}

#[test]
fn run_is_the_default_command() {
    three_checks().check("run --only two").green().ran("two");
}

#[test]
fn only_and_skip_narrow_the_run_and_mark_it_partial() {
    let gate = three_checks();
    let run = gate.check("--only one").green().ran("one").shows("two", json!({ "skipped": true }));
    assert_eq!(run.summary["run"], json!({ "partial": true, "only": ["one"] }));
    let run = gate.check("--skip one").green().ran("two");
    assert_eq!(run.summary["run"], json!({ "partial": true, "skip": ["one"] }));
    gate.check("--only one,two --skip two").green().ran("one");
    gate.finish(gate.checkride("--only").arg(" one , two ")).green().ran("one two");
}

#[test]
fn an_opt_in_check_runs_only_when_asked_for() {
    let gate = three_checks();
    let run = gate.check("").green().ran("one two");
    assert!(run.names(|entry| entry["name"] == "extra").is_empty());
    let run = gate.check("--include extra").green().ran("extra one two");
    assert_eq!(run.summary["run"], json!({ "partial": false, "include": ["extra"] }));
    let run = gate.check("--all").green().ran("extra one two");
    assert_eq!(run.summary["run"], json!({ "partial": false, "all": true }));
    gate.check("--only extra").ran("extra");
    gate.check("--only one --include extra").ran("one");
    gate.check("--all --skip extra").ran("one two");
}

#[test]
fn no_flag_revives_a_disabled_slot() {
    let gate = three_checks();
    gate.check("--all --only links").green().selected("");
    gate.check("--only links --strict").exits(2);
}

#[test]
fn a_token_names_a_check_everywhere_a_target_or_one_check() {
    let gate = Gate::monorepo();
    let extra = plus(logging("extra", "true"), json!({ "optIn": true }));
    gate.tune("/targets/app/checks", json!({ "extra": extra }));
    for (args, ran) in [
        ("--only probe", EVERY_TARGET),
        ("--only app", "app"),
        ("--only app:probe,lone", "app lone"),
        ("--only app:extra", "extra"),
        ("--skip app,web:probe", "core lone"),
        ("--include app", "app core extra lone web"),
    ] {
        gate.check(&format!("--no-cache {args}")).green().ran(ran);
    }
}

#[test]
fn a_bad_command_line_is_refused_and_writes_nothing() {
    let gate = three_checks();
    for (args, named) in [
        ("--only onne", "onne"),
        ("--only onne", "two"),
        ("--skip nope", "nope"),
        ("--include nope", "nope"),
        ("--only ,", "--only"),
        ("--only=", "--only"),
        ("--out=", "--out"),
        ("--config=", "--config"),
        ("--config absent.json", "absent.json"),
        ("--concurrency 0", "--concurrency"),
        ("--concurrency 1.5", "--concurrency"),
        ("--frobnicate", "--frobnicate"),
        ("frobnicate", "frobnicate"),
    ] {
        let run = gate.check(args).exits(2).ran("").says(named);
        assert!(run.output.stdout.is_empty() && !gate.has(".check"), "{args}: {run}");
    }
}

#[test]
fn out_moves_every_file_and_the_flag_beats_the_variable() {
    let gate = three_checks();
    gate.tune("/checks", json!({ "two": logging("two", "echo made >{out}/made.txt; exit 1") }));
    gate.check_with(&[("CHECKRIDE_OUT", "by-variable")], "--digest --out deep/by-flag").exits(1);
    assert_eq!(
        gate.sh("cd deep/by-flag; echo *"),
        "digest.md made.txt one.stdout.txt summary.json"
    );
    assert!(!gate.has(".check") && !gate.has("by-variable"));
    let summary = gate.json("deep/by-flag/summary.json");
    assert_eq!(summary["run"]["out"], json!(gate.path("deep/by-flag")));

    gate.check_with(&[("CHECKRIDE_OUT", "by-variable")], "").exits(1);
    assert!(gate.has("by-variable/summary.json") && !gate.has(".check"));
    gate.check_with(&[("CHECKRIDE_OUT", "")], "").red("two");
}

#[test]
fn an_output_directory_in_the_repo_is_no_input() {
    let gate = Gate::probing("echo hello");
    gate.check("--out reports").green().ran("probe");
    gate.check("--out reports").green().ran("");
}

#[test]
fn an_output_directory_does_not_hide_the_tracked_files_in_it() {
    for out in ["src", "."] {
        let gate = Gate::probing("grep -q fine src/file");
        gate.write("src/file", "fine");
        gate.commit();
        let args = format!("--out {out}");
        gate.check(&args);
        gate.write("src/file", "broken");
        assert_ne!(gate.check(&args).output.code, 0, "{args}");
    }
}

#[test]
fn config_replaces_the_file_and_the_flag_beats_the_variable() {
    let gate = three_checks();
    let config = |name| json!({ "checks": { "other": logging(name, "test -e .gitignore") } });
    gate.write("conf/base.json", config("by-flag").to_string());
    gate.write("conf/flag.json", r#"{ "extends": "./base.json" }"#);
    gate.write("conf/variable.json", config("by-variable").to_string());
    let vars = [("CHECKRIDE_CONFIG", "conf/variable.json")];
    gate.check_with(&vars, "").green().ran("by-variable");
    let run = gate.check_with(&vars, "--config conf/flag.json").green().ran("by-flag");
    assert_eq!(run.summary["run"]["config"], json!(gate.path("conf/flag.json")));
    gate.check_with(&[("CHECKRIDE_CONFIG", "")], "").green().ran("one two");
    gate.write(CONFIG, "{ broken");
    gate.check_with(&vars, "").green().ran("by-variable");
}

#[test]
fn an_output_directory_does_not_hide_untracked_code_either() {
    let gate = Gate::probing("grep -q fine src/code.txt");
    gate.write("src/code.txt", "fine\n");
    gate.check("--out src").exits(0);
    gate.check("--out src").exits(0);
    gate.write("src/code.txt", "broken\n");
    gate.check("--out src").exits(1);
}
