//! `audit`. The packs' tests audit each adapter.

use serde_json::{Value, json};

use crate::gate::support::{Gate, cached, plus};
use crate::sandbox::binary;

/// `app:probe` is the only check that the audits select.
fn repo(probe: Value) -> Gate {
    let gate = Gate::with_targets("ts", &["app", "core", "lib"]);
    gate.tune("/targets/app", json!({ "dependsOn": ["lib"] }));
    gate.tune("/targets/app/checks", json!({ "probe": probe }));
    gate.write(gate.home.join("settings"), "fine\n");
    gate
}

fn script(script: &str) -> Gate {
    repo(cached("app", script))
}

/// Asserts what the audit finds, and that it finds nothing once its advice is taken.
#[track_caller]
fn finds(gate: &Gate, expected: &[&str]) {
    let run = gate.check("audit --only app:probe --json").exits(i32::from(!expected.is_empty()));
    let audit = run.output.json();
    let text = |value: &Value| value.as_str().unwrap().replace(gate.home.to_str().unwrap(), "~");
    let all = |key: &str| audit["checks"][0][key].as_array().unwrap().iter();
    let found = all("uncovered").map(|it| format!("{} {}", text(&it["access"]), text(&it["path"])));
    assert_eq!(Vec::from_iter(found), expected, "{run}");
    for remedy in all("remedies") {
        let keys = remedy["at"].as_array().unwrap().iter();
        let at: String = keys.map(|key| format!("/{}", text(key))).collect();
        let line = format!("{{{}}}", remedy["line"].as_str().unwrap());
        gate.tune(&at, serde_json::from_str(&line).unwrap());
    }
    gate.check("audit --only app:probe").green();
}

/// Shows that the advice put both reads of `READS_TWO` in the key.
#[track_caller]
fn is_mended(gate: &Gate) {
    finds(gate, &["read ~/settings", "read core/src.txt"]);
    let run = || gate.check("--only app:probe").green();
    run();
    for file in [gate.path("core/src.txt"), gate.home.join("settings")] {
        run().shows("app:probe", json!({ "cached": true }));
        gate.write(file, "edited\n");
        run().shows("app:probe", json!({ "cached": null }));
    }
}

const READS_TWO: &str =
    r#"cat src.txt ../lib/src.txt ../core/src.txt "$HOME/settings" /etc/passwd"#;

#[test]
fn a_shell_script_reads_a_sibling_and_a_file_outside() {
    let gate = script(READS_TWO);
    gate.check("audit")
        .exits(1)
        .says("✘ app:probe depends on what its key does not cover:")
        .says("read  core/src.txt")
        .says(r#"In targets.app, set "dependsOn": ["lib", "core"]"#)
        .says(r#"In targets.app.checks.probe, set "inputs": ["**", "../../home/settings"]"#)
        .says("1 of 3 check(s)");
    is_mended(&gate);
}

#[test]
fn a_static_go_binary_does_the_same_from_another_thread() {
    let gate = repo(json!({ "command": "./reader", "cache": true }));
    let source = r#"package main
import "os"
func main() {
	os.Chdir("..")
	done := make(chan bool)
	for _, name := range []string{"core/src.txt", os.Getenv("HOME") + "/settings"} {
		go func() { os.ReadFile(name); done <- true }()
		<-done
	}
}"#;
    gate.write("app/reader.go", source);
    gate.sh("cd app; CGO_ENABLED=0 go build -o reader reader.go; ! ldd reader");
    is_mended(&gate);
}

#[test]
fn stats_listings_and_failed_lookups_are_reads() {
    finds(&script("test -f ../core/src.txt"), &["stat core/src.txt"]);
    finds(&script("ls ../core"), &["list core"]);
    finds(&script("cd ../core; test ! -e flag"), &["miss core/flag"]);
}

#[test]
fn prose_build_directories_and_git_state_are_found() {
    let gate = script("cat ../README.md ../shared.txt; ../target/release/tool; git ls-files");
    for file in ["README.md", "shared.txt", "Cargo.toml"] {
        gate.write(file, "");
    }
    gate.write_script("target/release/tool", "");
    gate.sh("git add README.md; echo target/ >>.gitignore");
    finds(&gate, &["read .git/index", "read README.md", "run target/release/tool"]);
}

#[test]
fn a_link_in_an_install_does_not_cover_what_it_leads_to() {
    let gate = script("cat ../node_modules/core/src.txt linked");
    gate.sh(r#"mkdir node_modules; ln -s ../core node_modules; ln -s "$HOME/settings" app/linked"#);
    finds(&gate, &["read core/src.txt"]);
}

#[test]
fn a_link_on_the_way_is_read_too() {
    let gate = script("cat ../core/way/src.txt");
    gate.sh("ln -s ../app core/way");
    finds(&gate, &["stat core/way"]);
}

#[test]
fn history_is_git_state_where_no_ref_is_read() {
    let gate = script("git cat-file -p $(cat ../.git/HEAD)");
    gate.commit();
    gate.sh("git checkout -q --detach; git for-each-ref --format='delete %(refname)' | git update-ref --stdin; rm -f .git/packed-refs");
    gate.check("audit --only app:probe").exits(1).says(".git/objects").says(r#""git": true"#);
}

#[test]
fn path_covers_neither_data_nor_a_program_that_tools_leaves_out() {
    let mut gate = repo(plus(cached("app", "helper; cat ~/bin/data"), json!({ "tools": ["cat"] })));
    let dir = gate.add_to_path("bin");
    gate.write_script(dir.join("helper"), "");
    gate.write(dir.join("data"), "");
    finds(&gate, &["read ~/bin/data", "run ~/bin/helper"]);
}

#[test]
fn a_tracked_file_is_no_cache() {
    let gate = script("cat data/rules; : >data/state");
    gate.tune("/cache", json!({ "exclude": ["app/data"] }));
    gate.write("app/data/rules", "");
    gate.sh("git add app/data/rules");
    finds(&gate, &["read app/data/rules"]);
}

#[test]
fn tests_that_did_not_compile_are_not_audited_in_full() {
    let gate = Gate::new();
    gate.write("go.mod", "module example.com/app\n\ngo 1.22\n");
    gate.write("a_test.go", "package app\n\nvar one int = missing\n");
    gate.check("audit --only test").exits(2).says("may have stopped before its last read");
}

#[test]
fn a_hostile_name_is_read_right_and_shown_as_text() {
    let gate = script("cat ../docs/a/*");
    gate.write("docs/a/\x1b[31m\") = 3\n{x}", "");
    gate.check("audit").exits(1).says(r#"docs/a/\u{1b}[31m") = 3\n{x}"#).omits("\x1b");
    finds(&gate, &["list docs/a", "read docs/a/\x1b[31m\") = 3\n{x}"]);
}

#[test]
fn its_own_scratch_files_are_no_findings_and_a_vain_lookup_outside_is_told() {
    let gate = script(r#"d=$(mktemp -d); echo 1 >"$d/a"; cat "$d/a"; rm -r "$d"; test ! -e ~/.rc"#);
    gate.check("audit --only app:probe").green().says("looked in vain for 1 path(s)").says("/.rc");
}

#[test]
fn it_runs_uncached_and_stores_nothing() {
    let gate = Gate::probing("true");
    gate.check("audit").green().ran("probe");
    gate.check("").green().ran("probe");
    gate.check("audit").green().ran("probe");
}

#[test]
fn an_incomplete_audit_is_exit_2() {
    let incomplete = |gate: Gate, cause: &str| {
        gate.check("audit --only app:probe").exits(2).says("not audited in full").says(cause);
    };
    incomplete(script("exit 1"), "may have stopped before its last read");
    incomplete(script("kill -KILL $$"), "killed by signal 9");
    incomplete(script("strace -o /dev/null true"), "it uses ptrace");
    incomplete(repo(plus(cached("app", "sleep 60"), json!({ "timeout": 0.2 }))), "timed out");
    incomplete(repo(json!({ "command": "no-such-program" })), "no-such-program");
    Gate::with(json!({})).check("audit").exits(2).says("nothing was audited");
}

#[test]
fn where_nothing_can_be_traced_it_is_exit_2() {
    let gate = Gate::probing("true");
    let under_strace = gate.run("strace", &["-o", "/dev/null", binary("checkride"), "audit"]);
    under_strace.exits(2).says("audit cannot trace here: checkride is itself being traced");
}

#[test]
fn a_check_that_leaves_a_daemon_is_audited() {
    let daemon = "while [ -e ~/hold ]; do sleep 0.1; done";
    let gate = script(&format!("cat ../core/src.txt; setsid sh -c '{daemon}' >/dev/null 2>&1 &"));
    gate.write(gate.home.join("hold"), "");
    gate.check("audit --only app:probe").exits(1).says("read  core/src.txt");
}

#[test]
fn a_scripts_interpreter_is_run_too() {
    let gate = script("./tool");
    gate.write("app/tool", "#!../core/shell\n");
    gate.sh("chmod +x app/tool; cp /bin/sh core/shell");
    finds(&gate, &["run core/shell"]);
}
