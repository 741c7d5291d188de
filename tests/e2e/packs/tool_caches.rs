//! A tool's own cache never decides a verdict, and is used where it cannot lie.

use serde_json::json;

use super::node::{amend, project};
use super::own::{scripts, workflow};
use super::{fresh, replayed, write_all};
use crate::gate::support::Gate;

/// The check is an adapter, and then a script that runs as it is.
fn as_adapter_and_as_script(tool: &str, line: &str, test: impl Fn(&Gate)) {
    test(&project(&[tool]));
    let gate = project(&[tool]);
    gate.write("run.sh", line);
    scripts(&gate, json!({ "test": "cat run.sh | sh" }));
    workflow(&gate, &["npm test"]);
    test(&gate);
    assert_eq!(
        gate.json(".check/summary.json")["checks"].to_string().matches("\"script\"").count(),
        1
    );
}

#[test]
fn jest_transforms_again_what_a_plugin_now_reads_otherwise() {
    as_adapter_and_as_script("jest", "jest", |gate| {
        amend(gate, json!({ "type": "commonjs", "jest": {} }));
        let plugin = "module.exports = () => ({ visitor: { StringLiteral({ node }) { \
                      if (node.value === '@') node.value = require('fs').readFileSync('mode', 'utf8'); } } });";
        write_all(
            gate,
            &[
                ("babel.config.js", "module.exports = { plugins: ['./plugin.js'] };"),
                ("plugin.js", plugin),
                ("mode", "live"),
                ("mode.js", "module.exports = '@';"),
                ("mode.test.js", "test('mode', () => expect(require('./mode.js')).toBe('live'));"),
            ],
        );
        gate.check("--only test").green();
        // A run on a warm cache would not read `mode`, and its witness would lack it.
        gate.sh("echo >>mode.test.js");
        gate.check("--only test").green();
        gate.check("--only test").shows("test", json!({ "cached": true }));
        gate.write("mode", "dead");
        gate.check("--only test").red("test");
    });
}

#[test]
fn vitest_sees_a_new_file_that_wins_an_import() {
    as_adapter_and_as_script("vitest", "vitest run", |gate| {
        let test = "import { expect, test } from 'vitest';\nimport { n } from './b';\n\
                    test('n', () => expect(n).toBe(1));\n";
        write_all(gate, &[("b/index.js", "export const n = 1;\n"), ("a.test.js", test)]);
        gate.check("--only test").green();
        gate.check("--only test").shows("test", json!({ "cached": true }));
        gate.write("b.js", "export const n = 0;\n");
        gate.check("--only test").red("test");
    });
}

const MODULE: (&str, &str) = ("go.mod", "module example.com/app\n\ngo 1.24\n");

#[test]
fn golangci_lint_starts_afresh_when_its_linters_change() {
    let gate = Gate::new();
    let config = "version: \"2\"\nlinters:\n  default: none\n  enable: [staticcheck]\n";
    let source = "// Package app is one.\npackage app\n\nimport \"strings\"\n\n\
                  // Name is one.\nfunc Name() string { return strings.ToUpper(\"a\") }\n";
    write_all(&gate, &[MODULE, (".golangci.yml", config), ("app.go", source)]);
    gate.check("--only lint").green();
    gate.edit(".golangci.yml", "staticcheck", "staticcheck, govet");
    gate.edit("app.go", "ToUpper", "Title");
    gate.check("--only lint").red("lint").says("SA1019");
}

#[test]
fn go_compiles_again_what_includes_a_header_of_another_directory() {
    let mut gate = Gate::new();
    gate.set_env("CGO_ENABLED", "1");
    gate.set_env("CC", "cc");
    let source = "package app\n\n// #include \"../include/n.h\"\nimport \"C\"\n\nvar N = C.N\n";
    write_all(&gate, &[MODULE, ("include/n.h", "#define N 1\n"), ("app/app.go", source)]);
    gate.check("--only types").green();
    gate.write("other.go", "package other\n");
    gate.check("--only types").green();
    gate.write("include/n.h", "#define M 1\n");
    gate.check("--only types").red("types");
}

/// A test for each of the packages `a`, `b` and `c`, which needs its data to be good.
fn go_packages() -> Gate {
    let gate = Gate::new();
    write_all(&gate, &[MODULE]);
    for (name, read) in [
        ("a", r#"os.ReadFile("data")"#),
        ("b", r#"os.ReadFile("../../outside")"#),
        ("c", r#"exec.Command("cat", "data").Output()"#),
    ] {
        gate.write(format!("{name}/data"), "good");
        gate.write(format!("{name}/code.go"), format!("package {name}\n"));
        gate.write(
            format!("{name}/code_test.go"),
            format!(
                r#"package {name}
import ("os"; "os/exec"; "testing")
var _ = os.Args
func TestData(t *testing.T) {{
	exec.Command("touch", t.TempDir()+"/x").Run()
	if text, _ := {read}; string(text) != "good" {{ t.Fail() }}
}}
"#
            ),
        );
    }
    // A bare run keeps no pass of a test that read a file written in the last two seconds.
    gate.sh("printf good >../outside; touch -d yesterday */data");
    gate
}

#[test]
fn go_test_reruns_only_the_edited_package_while_nothing_else_that_tests_read_changes() {
    let gate = go_packages();
    let after = |script: &str, code: i32| {
        gate.sh(script);
        gate.check("--only test").exits(code);
        gate.sh(r"cat .check/test.* | grep -F '(cached)' | grep -o '/[abc]\\t' | cut -c2 | sort | xargs")
    };
    let edit = |name: &str| format!("echo 'func init() {{ println() }}' >>{name}/code.go");
    assert_eq!(after("go test ./...", 0), "");
    assert_eq!(after(&edit("a"), 0), "b c");
    assert_eq!(after(&edit("b"), 0), "a c");
    for file in ["c/data", "../outside", "a/data"] {
        after(&edit("b"), 0);
        gate.backdate(file, "good", "evil");
        assert_eq!(after(":", 1), "");
        after(":", 1);
        gate.backdate(file, "evil", "good");
    }
    // Another package's test could want that name too.
    let scratch = r#"func init() { os.WriteFile("../x", nil, 0600); os.Remove("../x") }"#;
    after(&format!("echo '{scratch}' >>a/code_test.go"), 0);
    assert_eq!(after(&edit("b"), 0), "");
}

#[test]
fn an_uncached_script_gets_no_stale_pass_from_a_tool_that_it_hides() {
    let gate = go_packages();
    gate.write("check.sh", "go test ./...");
    gate.configure(json!({ "checks": { "own": { "command": "sh", "args": ["check.sh"] } } }));
    gate.sh("go test ./...");
    gate.check("--only own").green();
    gate.sh("printf evil >../outside");
    gate.check("--only own").red("own");
}

/// Gives how many files of mypy's cache the run wrote.
fn mypy(gate: &Gate, code: i32) -> usize {
    gate.sh("touch ~/before");
    gate.check("--only types").exits(code).shows("types", json!({ "cached": null }));
    let find = format!("find '{}' -name CACHEDIR.TAG -newer ~/before", gate.store().display());
    gate.sh(&find).lines().count()
}

#[test]
fn mypy_keeps_its_cache_until_an_edit_keeps_a_files_size_and_second() {
    for gate in [Gate::new(), Gate::new().by_scope()] {
        let config = ("mypy.ini", "[mypy]\nfiles = app.py\n");
        write_all(&gate, &[("setup.py", ""), config, ("app.py", "N: int = 100\n")]);
        assert_eq!(mypy(&gate, 0), 1);
        gate.write("app.py", "N: int = 1000\n");
        assert_eq!(mypy(&gate, 0), 0);
        gate.backdate("app.py", "1000", "'10'");
        assert_eq!(mypy(&gate, 1), 1);
        assert!(!gate.path(".mypy_cache").exists());
    }
}

#[test]
fn mypy_sees_such_an_edit_outside_the_repo_too() {
    let gate = Gate::new();
    write_all(
        &gate,
        &[
            ("setup.py", ""),
            ("mypy.ini", "[mypy]\nfiles = app.py\nmypy_path = ../lib\n"),
            ("app.py", "import lib\nN: int = lib.N\n"),
            ("../lib/lib.py", "N = 1000\n"),
        ],
    );
    assert_eq!(mypy(&gate, 0), 1);
    gate.backdate("../lib/lib.py", "1000", "'10'");
    assert_eq!(mypy(&gate, 1), 1);
}

#[test]
fn mypy_has_no_cache_beside_a_plugin_that_may_read_anything() {
    let gate = Gate::new();
    let plugin = "from mypy.plugin import Plugin\nimport rules\n\
                  class Own(Plugin):\n    def get_function_hook(self, name):\n        \
                  if name in rules.BANNED: return lambda it: it.api.fail('no', it.context) or it.default_return_type\n\
                  def plugin(version): return Own\n";
    write_all(
        &gate,
        &[
            ("pyproject.toml", "[tool.mypy]\nplugins = ['pydantic_like.py']\nfiles = 'app.py'\n"),
            ("pydantic_like.py", plugin),
            ("rules.py", "BANNED = []\n"),
            ("app.py", "def f() -> None: ...\nf()\n"),
        ],
    );
    assert_eq!(mypy(&gate, 0), 0);
    gate.write("rules.py", "BANNED = ['app.f']\n");
    assert_eq!(mypy(&gate, 1), 0);
}

/// Runs the check after `script`, and says whether it began with the cache that its last run left.
#[track_caller]
fn keeps_cache(gate: &Gate, check: &str, script: &str, code: i32) -> bool {
    gate.sh(script);
    gate.check(&format!("--only {check}")).exits(code).shows(check, json!({ "cached": null }));
    let dir = gate.sh(&format!("dirname $(find '{}' -type f -name cache)", gate.store().display()));
    let mark = std::path::Path::new(&dir).join("mark");
    let was_kept = mark.exists();
    gate.write(mark, "");
    was_kept
}

#[test]
fn tsc_keeps_its_record_only_across_edits_to_sources() {
    let gate = project(&["typescript"]);
    let options = r#"{"compilerOptions": {"lib": ["es5"], "types": [], "strict": false, "module": "preserve"}}"#;
    write_all(
        &gate,
        &[
            ("tsconfig.json", options),
            ("a.ts", "export const a = 100;\n"),
            ("b.ts", "export { a } from './a';\n"),
            (
                "c.ts",
                "import { a } from './b';\nimport u from 'untyped';\nexport const c: number = a + u.n, d: number = a;\n",
            ),
            ("node_modules/untyped/index.js", ""),
        ],
    );
    assert!(!keeps_cache(&gate, "types", ":", 0));
    gate.backdate("a.ts", "100", "'1'");
    assert!(keeps_cache(&gate, "types", ":", 1));
    assert!(keeps_cache(&gate, "types", "echo 'export const a = 2;' >a.ts", 0));
    assert!(!keeps_cache(&gate, "types", "rm -r node_modules/untyped", 1));
}

#[test]
fn prettier_keeps_its_cache_and_sees_backdated_edits_and_new_options() {
    let gate = project(&["prettier"]);
    write_all(&gate, &[(".prettierrc", "{}\n"), ("a.js", "f(1, 2);\n"), ("b.js", "g();\n")]);
    gate.configure(json!({ "checks": { "format": "prettier" } }));
    assert!(!keeps_cache(&gate, "format", ":", 0));
    gate.backdate("a.js", "1, 2", "1 ,2");
    assert!(keeps_cache(&gate, "format", ":", 1));
    assert!(keeps_cache(&gate, "format", "echo 'h();' >b.js", 1));
    assert!(keeps_cache(&gate, "format", "echo 'f(3);' >a.js", 0));
    keeps_cache(&gate, "format", r#"echo '{ "semi": false }' >.prettierrc"#, 1);
}

#[test]
fn a_package_that_neither_prettier_nor_the_tests_read_reruns_nothing() {
    let gate = project(&["prettier"]);
    let test = "import \"used\";\n";
    write_all(
        &gate,
        &[(".prettierrc", "{}\n"), ("a.test.mjs", test), ("node_modules/used/index.js", "")],
    );
    gate.configure(json!({ "checks": { "format": "prettier", "test": "node-test" } }));
    gate.sh("node_modules/.bin/prettier --write . >/dev/null");
    for check in ["format", "test"] {
        fresh(&gate, check).green();
    }
    gate.write("node_modules/other/index.js", "f( 1 )");
    for check in ["format", "test"] {
        replayed(&gate, check).green();
    }
    gate.write("node_modules/used/index.js", "throw 1;\n");
    fresh(&gate, "test").red("test");
}
