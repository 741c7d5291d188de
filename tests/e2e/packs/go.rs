//! The go pack.

use std::path::Path;

use serde_json::json;

use super::{Case, File, fresh, write_all};
use crate::gate::support::Gate;

const MODULE: File = ("go.mod", "module example.com/app\n\ngo 1.24\n");
const SOURCE: File = ("sum.go", "package app\n\nfunc Sum(a, b int) int { return a + b }\n");
const UNUSED: File = ("un used.go", "package app\n\nfunc unused() {}\n");
const GO_ENV: File = ("~/.config/go/env", "GOFLAGS=-mod=mod\n");
const GOLANGCI: &str = "version: \"2\"\nlinters:\n  default: none\n  enable: [unused]\n";
/// Passes while the file beside its module says so.
const READING_TEST: &str = r#"package app

import (
	"os"
	"testing"
)

func TestReads(t *testing.T) {
	if text, _ := os.ReadFile("../data.txt"); string(text) != "good" {
		t.Fatal("the data is bad")
	}
}
"#;

#[test]
fn go_build() {
    let gate = Gate::new();
    Case {
        adapter: "go-build",
        check: "types",
        files: &[MODULE, SOURCE],
        configs: &[GO_ENV],
        fault: ("bad.go", "package app\n\nvar N int = \"one\"\n"),
        ..Case::EMPTY
    }
    .prove(&gate)
    .shows("types", json!({ "pin_source": "path", "toolchain_version": "1.26.3" }));

    gate.write("bad.go", "package app\n\nimport _ \"example.org/dep\"\n");
    gate.write("go.mod", format!("{}require example.org/dep v1.0.0\n", MODULE.1));
    for _ in 0..2 {
        fresh(&gate, "types").red("types").says("run: go mod download");
    }
}

#[test]
fn gofmt() {
    Case {
        adapter: "gofmt",
        check: "format",
        files: &[MODULE, SOURCE],
        unread: &[("notes.txt", "")],
        fault: ("-a b.go", "package   app\n"),
        ..Case::EMPTY
    }
    .prove(&Gate::new())
    .shows("format", json!({ "exit_code": 0 }));
}

#[test]
fn golangci_lint_names_the_files_of_the_checkout_that_it_runs_in() {
    let gate = Gate::new();
    Case {
        adapter: "golangci-lint",
        check: "lint",
        files: &[MODULE, SOURCE, (".golangci.yml", GOLANGCI)],
        configs: &[("~/.golangci.yml", GOLANGCI), ("../.golangci.toml", "version = '2'\n")],
        fault: UNUSED,
        ..Case::EMPTY
    }
    .prove(&gate);
    gate.sh("cp -R . ../copy");
    gate.check_in("../copy", "--only lint").shows("lint", json!({ "cached": true }));
    gate.check_in("../copy", "--only lint --no-cache").red("lint");
    assert_eq!(gate.json("../copy/.check/lint.json")["Issues"][0]["Pos"]["Filename"], UNUSED.0);
}

#[test]
fn golangci_lint_runs_in_two_targets_under_one_config() {
    let gate = Gate::new();
    let target =
        |root| json!({ "lang": "go", "root": root, "checks": { "lint": "golangci-lint" } });
    gate.configure(json!({ "targets": { "a": target("a"), "b": target("b") } }));
    gate.write(".golangci.yml", GOLANGCI);
    for (dir, (name, text)) in [("a", MODULE), ("a", UNUSED), ("b", MODULE), ("b", UNUSED)] {
        gate.write(format!("{dir}/{name}"), text);
    }
    let exit = json!({ "exit_code": 1 });
    let run = gate.check("--only lint").shows("a:lint", exit.clone()).shows("b:lint", exit);
    run.says(" a/un used.go").says(" b/un used.go");
}

#[test]
fn golangci_lint_fixes_nothing_whatever_its_config_says() {
    let gate = Gate::new();
    let config =
        "version: '2'\nlinters: { default: none, enable: [misspell] }\nissues: { fix: true }\n";
    let misspelt = ("a.go", concat!("package a\n\n// It is beca", "sue of this.\n"));
    write_all(&gate, &[MODULE, misspelt, (".golangci.yml", config)]);
    fresh(&gate, "lint").red("lint").says("misspell");
}

#[test]
fn a_test_sees_the_users_proxy_and_toolchain_and_not_ours() {
    let gate = Gate::new();
    let test = r#"package a

import ("os"; "testing")

func TestEnv(t *testing.T) {
	if seen := os.Getenv("GOPROXY") + os.Getenv("GOTOOLCHAIN"); seen != os.Getenv("WANTED") {
		t.Fatal(seen)
	}
}
"#;
    write_all(&gate, &[MODULE, ("a_test.go", test)]);
    let bare = || {
        let mut command = gate.checkride("--only test");
        command.env_remove("GOPROXY").env_remove("GOTOOLCHAIN");
        command
    };
    gate.finish(&mut bare()).green();
    gate.finish(bare().envs([("GOPROXY", "file:///none"), ("WANTED", "file:///none")])).green();
}

#[test]
fn staticcheck() {
    let gate = Gate::with(json!({ "lint": "staticcheck" }));
    Case {
        adapter: "staticcheck",
        check: "lint",
        files: &[MODULE, SOURCE],
        configs: &[("../staticcheck.conf", "checks = ['inherit']\n")],
        fault: UNUSED,
        ..Case::EMPTY
    }
    .prove(&gate);
}

/// The stand-in prints `dead.txt` and exits 0, as deadcode prints its findings.
#[test]
fn a_tool_directive_runs_through_go_tool_and_deadcodes_output_is_a_failure() {
    const STAND_IN: &str = r#"package main

import "os"

func main() {
	text, _ := os.ReadFile("dead.txt")
	os.Stdout.Write(text)
}
"#;
    Case {
        adapter: "deadcode",
        check: "dead",
        files: &[
            ("go.mod", "module example.com/app\n\ngo 1.24\n\ntool example.com/app/cmd/deadcode\n"),
            ("cmd/deadcode/main.go", STAND_IN),
        ],
        fault: ("dead.txt", "sum.go:3:6: unreachable func: Sum\n"),
        names: Some("unreachable func: Sum"),
        ..Case::EMPTY
    }
    .prove(&Gate::new())
    .shows("dead", json!({ "pin_source": "go-mod-tool", "exit_code": 0 }));
}

#[test]
fn go_test_sees_a_file_outside_its_module_and_a_flag_in_the_environment() {
    let gate = Gate::new();
    gate.configure(json!({ "targets": { "api": { "lang": "go", "root": "api" } } }));
    Case {
        adapter: "go-test",
        check: "api:test",
        files: &[
            ("api/go.mod", MODULE.1),
            ("api/read_test.go", READING_TEST),
            ("data.txt", "good"),
        ],
        configs: &[GO_ENV],
        fault: ("data.txt", "evil"),
        names: Some("TestReads"),
        stores_failure: false,
        ..Case::EMPTY
    }
    .prove(&gate);
    gate.check_with(&[("GOFLAGS", "-run=none")], "--only api:test").green();
    fresh(&gate, "api:test").red("api:test");
}

#[test]
fn a_cached_command_gets_no_replayed_go_test_and_keeps_the_users_flags() {
    let gate = Gate::with(json!({ "mine": { "command": "sh", "args": ["t.sh"], "cache": true } }));
    let files = [("api/go.mod", MODULE.1), ("api/read_test.go", READING_TEST)];
    write_all(&gate, &files);
    write_all(&gate, &[("t.sh", "cd api && go test ./...\n"), ("data.txt", "good")]);
    gate.sh("sh t.sh");
    gate.write("data.txt", "evil");
    assert!(gate.sh("sh t.sh").contains("(cached)"));
    fresh(&gate, "mine").red("mine").says("TestReads");

    let none = [("GOFLAGS", "-run=none")];
    gate.check_with(&none, "--only mine").green();
    gate.tune("/checks/mine", json!({ "env": ["GOCACHE"] }));
    gate.check_with(&none, "--only mine").red("mine").says("TestReads");
    write_all(&gate, &[("~/.config/go/env", "GOFLAGS=-run=none\n")]);
    fresh(&gate, "mine").green();
}

#[test]
fn under_changed_a_test_finds_a_module_that_it_reads_without_importing() {
    let gate = Gate::new();
    gate.write("go.work", "go 1.24\n\nuse (\n\t./core\n\t./app\n)\n");
    for name in ["core", "app"] {
        gate.write(Path::new(name).join("go.mod"), format!("module example.com/{name}\ngo 1.24\n"));
    }
    let test = r#"package app

import ("os"; "strings"; "testing")

func TestSource(t *testing.T) {
	if text, _ := os.ReadFile("../core/core.go"); !strings.Contains(string(text), "N = 1") {
		t.Fail()
	}
}
"#;
    write_all(&gate, &[("core/core.go", "package core\n\nconst N = 1\n"), ("app/a_test.go", test)]);
    gate.publish();
    gate.check("--only test").green();
    gate.edit("core/core.go", "1", "2");
    gate.check("--changed --only test").red("test");
}

#[test]
fn go_vet() {
    Case {
        adapter: "go-vet",
        check: "lint",
        files: &[MODULE, SOURCE],
        configs: &[GO_ENV],
        fault: ("bad.go", "package app\n\nfunc Same(a int) { a = a }\n"),
        ..Case::EMPTY
    }
    .prove(&Gate::with(json!({ "lint": "go-vet" })));
}

#[test]
fn a_commit_reruns_no_check_of_a_main_package() {
    let gate = Gate::new();
    write_all(&gate, &[MODULE, ("main.go", "package main\n\nfunc main() {}\n")]);
    gate.write(".golangci.yml", GOLANGCI);
    for linter in ["go-vet", "staticcheck", "golangci-lint"] {
        gate.configure(json!({ "checks": { "lint": linter } }));
        gate.commit();
        gate.check("--only types,lint").green();
        gate.commit();
        let run = gate.check("--only types,lint").green();
        run.shows("types", json!({ "cached": true })).shows("lint", json!({ "cached": true }));
    }
}

#[test]
fn prose_beside_a_package_counts_only_if_it_is_embedded_or_read() {
    let gate = Gate::new();
    let test = "package app\n\nimport (\n\t_ \"embed\"\n\t\"os\"\n\t\"testing\"\n)\n
//go:embed embedded.md\nvar embedded string\n
func TestIt(t *testing.T) {\n\tread, _ := os.ReadFile(\"read.txt\")
\tif embedded+string(read) != \"ab\" {\n\t\tt.Fatal()\n\t}\n}\n";
    let prose = [("README.md", ""), ("embedded.md", "a"), ("read.txt", "b")];
    write_all(&gate, &[&[MODULE, SOURCE, ("a_test.go", test)][..], &prose].concat());
    // Go indexes a directory once it is at rest.
    gate.sh("touch -d '1 minute ago' * .");
    let after = |script: &str| {
        gate.sh(script);
        gate.check("--only test")
    };
    after(":").green();
    after("echo more >README.md").green().shows("test", json!({ "cached": true }));
    after("printf x >embedded.md").red("test");
    after("printf a >embedded.md").green();
    after("printf x >read.txt").red("test");
}

#[test]
fn a_fixture_counts_though_a_users_go_test_replays_its_own_pass() {
    let script = "GOFLAGS= go test ./...; [ $? = 0 ]";
    let gate = Gate::with(json!({ "mine": { "command": "sh", "args": ["t.sh"], "cache": true } }));
    let test = "package app\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n
func TestIt(t *testing.T) {\n\tif read, _ := os.ReadFile(\"a.yaml\"); string(read) != \"a\" {
\t\tt.Fatal()\n\t}\n}\n";
    write_all(&gate, &[MODULE, SOURCE, ("a_test.go", test), ("a.yaml", "a"), ("t.sh", script)]);
    gate.sh("touch -d '1 minute ago' * .; sh t.sh");
    fresh(&gate, "mine").green();
    assert!(gate.sh("cat .check/mine*").contains("(cached)"));
    gate.write("a.yaml", "broken");
    fresh(&gate, "mine").red("mine");
}

#[test]
fn activating_a_virtual_environment_reruns_only_what_may_use_it() {
    let mut gate = Gate::with(json!({ "mine": { "command": "true", "cache": true } }));
    write_all(&gate, &[MODULE, SOURCE]);
    gate.check("--only types,mine").green();
    let venv = gate.add_to_path("venv/bin").with_file_name("");
    let active = [("VIRTUAL_ENV", venv.to_str().unwrap())];
    let run = gate.check_with(&active, "--only types,mine").green();
    run.shows("types", json!({ "cached": true })).because("mine", "VIRTUAL_ENV");
}

#[test]
fn a_failed_example_shows_what_it_printed() {
    let gate = Gate::new();
    let example =
        "package app\n\nimport \"fmt\"\n\nfunc Example() {\n\tfmt.Println(1)\n\t// Output: 2\n}\n";
    write_all(&gate, &[MODULE, ("a_test.go", example)]);
    gate.check("--only test").red("test").says(r#"got "1", want "2""#);
}
