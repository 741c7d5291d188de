//! A fault's message names its cause and the next step.

use serde_json::json;

use super::permissions::check_as_user;
use super::support::{Gate, logging};

#[test]
fn a_check_that_is_never_stored_says_so_in_each_run_and_in_why() {
    let gate = Gate::probing("seq 200000");
    gate.tune("/cache", json!({ "maxSize": "1MB" }));
    let cause = "was not stored: its output is over half of cache.maxSize; raise that limit";
    for _ in 0..2 {
        gate.check("").green().ran("probe").says(&format!("probe {cause}"));
    }
    gate.check("why probe").green().says(cause);
    gate.tune("/cache", json!({ "maxSize": "100MB" }));
    gate.warm();
}

#[test]
fn why_tells_of_an_unstored_pass_though_an_input_changed_too() {
    let gate = Gate::probing("echo $$ >stamp").by_scope();
    gate.check("").green().says("name it in that check's outputs");
    gate.check("why probe").green().says("its last result was not stored: stamp was written");
}

#[test]
fn a_cause_on_stderr_is_shown_past_a_long_stdout_and_a_stack_trace() {
    let script = "seq 30; { echo 'no database'; seq -f '    at frame %g' 20; } >&2; exit 3";
    let gate = Gate::with(json!({ "probe": logging("probe", script) }));
    for flags in ["--delta", ""] {
        gate.check(flags).red("probe").says("  no database").omits("at frame 2");
    }
    gate.check("--digest").red("probe");
    let digest = gate.read(".check/digest.md");
    for part in ["probe.stderr.txt", "\nno database\n", "probe.stdout.txt", "\n30\n"] {
        assert!(digest.contains(part), "{part} in {digest}");
    }
}

#[test]
fn an_error_is_shown_though_many_lines_follow_it() {
    let script = "echo 'error: no py.typed'; seq -f 'count %g' 30; exit 1";
    let gate = Gate::with(json!({ "probe": logging("probe", script) }));
    gate.check("").red("probe").says("error: no py.typed").says("count 30");
}

#[test]
fn a_check_that_reaches_no_verdict_names_the_remedy_and_no_empty_file() {
    for (check, remedy) in [
        (json!({ "command": "./plain" }), "make it executable"),
        (json!({ "command": "./foreign" }), "install the interpreter that it names"),
        (json!({ "command": "./absent" }), "correct the check's command"),
        (json!({ "command": "sleep", "args": ["60"], "timeout": 0.2 }), r#"raise its "timeout""#),
    ] {
        let gate = Gate::with(json!({ "probe": check }));
        gate.sh("echo true >plain; echo '#!/no/such/shell' >foreign; chmod +x foreign");
        gate.check("").red("probe").says(remedy).omits("full output");
    }
}

#[test]
fn an_unparsable_manifest_is_named_with_its_line_unless_it_may_be_a_fixture() {
    for (lang, name, text) in [
        ("ts", "package.json", "{\n\"name\": ?\n}\n"),
        ("rust", "Cargo.toml", "[package]\nname = \"app\n"),
        ("python", "pyproject.toml", "[project]\nname =\n"),
    ] {
        let gate = Gate::with_targets(lang, &["app"]);
        gate.write(format!("app/fixtures/{name}"), text);
        gate.check("--only probe").green().omits("cannot be parsed");
        gate.write(format!("app/{name}"), text);
        let warning = format!("warning: app/{name} cannot be parsed (line 2: ");
        for args in ["--only probe", "why app:probe"] {
            gate.check(args).green().says(&warning).says("Until you fix it");
        }
    }
}

#[test]
fn a_manifest_that_hides_its_checks_fails_the_run() {
    for (name, text) in [
        ("package.json", r#"{"scripts": {"#),
        ("package.json", r#"{{"scripts": {}}"#),
        ("pyproject.toml", "[project"),
    ] {
        let gate = Gate::new();
        gate.write(name, text);
        gate.check("").exits(1).says(&format!("{name} cannot be parsed (line 1")).says("Fix it");
        gate.check("--skip test").exits(1);
    }
    let gate = Gate::new();
    gate.write("template/package.json", r#"{ "name": <%= name %> }"#);
    gate.check("").green().omits("cannot be parsed");
    gate.write("web/package.json", "{ \"description\": \"{{ a tag }}\",\n\"scripts\": {");
    gate.check("").exits(1).says("web/package.json cannot be parsed (line 2");
}

#[test]
fn a_read_only_checkout_leads_to_another_output_directory() {
    let gate = Gate::probing("true");
    // With and without the output of an earlier run.
    for _ in 0..2 {
        gate.sh("chmod -R a-w .");
        check_as_user(&gate, "").exits(2).says("Permission denied").says("name another with --out");
        check_as_user(&gate, "--out ../home/out").green();
        check_as_user(&gate, "agent-setup").exits(2).says("Permission denied").omits("partial");
        gate.sh("chmod -R u+w .");
        gate.check("").green();
    }
}

#[test]
fn a_command_without_shards_neither_offers_their_flags_nor_asks_for_them() {
    let gate = Gate::probing("true");
    for command in ["watch", "audit", "fix"] {
        let refusal = format!("{command} does not take --times");
        gate.check(&format!("{command} --times f")).exits(2).says(&refusal).omits("--shard");
        gate.check(&format!("{command} --help")).green().omits("--times").omits("--shard");
    }
    gate.check("--times f").exits(2).says("--shard");
}

#[test]
fn why_says_how_to_fill_an_empty_slot() {
    Gate::probing("true").check("why lint").green().says("name a tool or a command");
}
