//! Each keyed tool, for real: capture, shift every line, add a finding, fix one.

use serde_json::json;

use super::{FILE, keys};
use crate::gate::support::Gate;
use crate::packs::node::{amend, project};
use crate::packs::ts_components;

const GO_MODULE: (&str, &str) = ("go.mod", "module example.invalid/app\n\ngo 1.24\n");

/// Two files with one finding each: `old` is captured, and `new` comes later.
struct Case<'a> {
    check: &'a str,
    configs: &'a [(&'a str, &'a str)],
    old: (&'a str, &'a str),
    /// What moves the lines of `old` down.
    padding: &'a str,
    /// The key that `old` gives.
    key: &'a str,
    new: (&'a str, &'a str),
    fixed: &'a str,
}

impl Case<'_> {
    #[track_caller]
    fn prove(&self, gate: &Gate) {
        let Self { check, old, new, .. } = *self;
        self.configs.iter().chain([&old]).for_each(|(path, text)| gate.write(path, text));
        self.turn_others_off(gate);
        // Keys for the cache would take longer than the tools do.
        let run = || gate.check("--no-cache");
        gate.check("baseline --no-cache").green().warns(0);
        assert_eq!(keys(gate, check), json!([self.key]));

        gate.write(old.0, format!("{}{}", self.padding, old.1));
        run().green().shows(check, json!({ "baselined": 1 }));

        gate.write(new.0, new.1);
        let red = run().red(check).shows(check, json!({ "baselined": 1, "new_count": 1 }));
        let named = red.entry(check)["new"][0].as_str().unwrap().to_owned();
        assert!(named.contains(new.0), "{red}");
        red.says(&named);

        gate.remove(new.0);
        gate.write(old.0, self.fixed);
        run().green().says("ratcheted checkride.baseline.json to 0");
        assert_eq!(keys(gate, check), json!([]));
    }

    /// Only a full run ratchets.
    fn turn_others_off(&self, gate: &Gate) {
        if !gate.has("checkride.config.json") {
            gate.configure(json!({}));
        }
        let slots =
            ["types", "lint", "dead", "test", "links", "security", "docs", "spell", "struct"];
        let others = slots.iter().filter(|slot| !self.check.ends_with(*slot));
        gate.tune("/checks", others.map(|slot| (*slot, false)).collect());
    }
}

fn on_path() -> Gate {
    let gate = Gate::new();
    gate.write(GO_MODULE.0, GO_MODULE.1);
    gate
}

const SCRIPT: Case = Case {
    check: "lint",
    configs: &[],
    old: ("src/a.js", "debugger;\n"),
    padding: "// Shifted.\n",
    key: "",
    new: ("src/b.js", "debugger;\n"),
    fixed: "console.log(1);\n",
};

#[test]
fn oxlint_and_recording_its_version() {
    let gate = project(&["oxlint"]);
    let configs = &[(".oxlintrc.json", r#"{"rules": {"no-debugger": "error"}}"#)];
    let key = "src/a.js:eslint(no-debugger):`debugger` statement is not allowed";
    Case { configs, key, ..SCRIPT }.prove(&gate);

    let pinned = gate.json(FILE);
    let older = json!({ "lint": { "pin_source": "js-lockfile", "tool_version": "0.1.0" } });
    let drifted = json!({ "slots": { "lint": ["a.js:old:wording"] }, "captured_with": older });
    gate.write(FILE, drifted.to_string());
    gate.write(SCRIPT.new.0, SCRIPT.new.1);
    gate.check("baseline --versions").green().says("it has new findings");
    gate.remove(SCRIPT.new.0);
    gate.check("").green().says("captured with 0.1.0 from js-lockfile");
    assert_eq!(gate.json(FILE), drifted);
    gate.check("baseline --versions").green();
    assert_eq!(gate.json(FILE), pinned);
}

#[test]
fn eslint() {
    let configs = &[("eslint.config.js", "export default [{ rules: { 'no-debugger': 2 } }];\n")];
    let key = "src/a.js:no-debugger:Unexpected 'debugger' statement.";
    Case { configs, key, ..SCRIPT }.prove(&project(&["eslint"]));
}

#[test]
fn biome() {
    let configs = &[("biome.json", r#"{"formatter": {"enabled": false}}"#)];
    let key =
        "src/a.js:lint/suspicious/noDebugger:This is an unexpected use of the debugger statement.";
    Case { configs, key, ..SCRIPT }.prove(&project(&["@biomejs/biome"]));
}

#[test]
fn ast_grep_with_a_rule_that_has_no_message() {
    let rule = "id: no-stop\nlanguage: js\nseverity: error\nrule: {kind: debugger_statement}\n";
    let configs = &[("sgconfig.yml", "ruleDirs: [rules]\n"), ("rules/no-stop.yml", rule)];
    Case { check: "struct", configs, key: "src/a.js:no-stop:", ..SCRIPT }
        .prove(&project(&["@ast-grep/cli"]));
}

#[test]
fn tsc_and_its_syntax_errors() {
    let gate = project(&["typescript"]);
    let wrong = "export const n: number = 'one';\n";
    Case {
        check: "types",
        configs: &[("tsconfig.json", r#"{"compilerOptions": {"lib": ["es5"], "noEmit": true}}"#)],
        old: ("src/a.ts", wrong),
        key: "src/a.ts:TS2322:Type '…' is not assignable to type '…'.",
        new: ("src/b.ts", wrong),
        fixed: "export const n = 1;\n",
        ..SCRIPT
    }
    .prove(&gate);
    gate.write("src/a.ts", wrong);
    gate.check("").says("src/a.ts(1,14): error TS2322: Type 'string' is not assignable");
    gate.write("src/b.ts", "const = ;\n");
    gate.check("baseline").green().says("types is not recorded: tsc stopped short");
}

#[test]
fn tsc_that_emits_nothing_for_an_error_is_not_masked() {
    let gate = project(&["typescript"]);
    let configure = |withholds: bool| {
        let options = json!({
            "composite": true, "outDir": "dist", "lib": ["es5"], "noEmitOnError": withholds,
        });
        let app = json!({ "compilerOptions": options, "references": [{ "path": "../base" }] });
        gate.write("base/tsconfig.json", json!({ "compilerOptions": options }).to_string());
        gate.write("app/tsconfig.json", app.to_string());
    };
    gate.write("tsconfig.json", r#"{"files": [], "references": [{"path": "app"}]}"#);
    gate.write("base/old.ts", "export const n: number = 'one';\n");
    gate.write("base/size.ts", "export const size = 1;\n");
    gate.write(
        "app/a.ts",
        "import { size } from '../base/size';\nexport const n: number = size;\n",
    );
    configure(false);
    gate.check("baseline --no-cache").green().warns(0);
    gate.write("base/size.ts", "export const size = 'big';\n");
    configure(true);
    gate.check("--no-cache").red("types").says("under noEmitOnError");
    configure(false);
    gate.check("--no-cache").red("types").shows("types", json!({ "baselined": 1, "new_count": 1 }));
}

#[test]
fn prettier_leaves_the_file_out() {
    let gate = project(&["prettier"]);
    gate.configure(json!({ "checks": { "format": "prettier" } }));
    gate.write(".prettierignore", "package.json\ncheckride.config.json\n");
    let written = format!("{:#}\n", json!({ "slots": { "lint": ["a:b:c"] } }));
    gate.write(FILE, &written);
    gate.check("--no-cache --only format").green();
    gate.write("a.json", &written);
    gate.check("--no-cache --only format").red("format").says("a.json");
}

#[test]
fn fallow() {
    let gate = project(&["fallow"]);
    amend(&gate, json!({ "scripts": { "dead": "fallow" } }));
    Case {
        check: "dead",
        configs: &[
            ("fallow.toml", "entry = ['src/main.ts']\n"),
            ("src/main.ts", "import { used } from './a';\nused();\n"),
        ],
        old: ("src/a.ts", "export function used() {}\nexport const spare = 1;\n"),
        key: "dead-code:unused_exports:src/a.ts:spare",
        new: ("src/b.ts", "export const lost = 1;\n"),
        fixed: "export function used() {}\n",
        ..SCRIPT
    }
    .prove(&gate);
}

const PAGE: Case = Case {
    check: "docs",
    configs: &[],
    old: ("a.md", "Text\n\n## Title!\n"),
    padding: "Shifted\n\n",
    key: "",
    new: ("b.md", "## Other!\n"),
    fixed: "# Title\n",
};

#[test]
fn markdownlint() {
    let config = r#"{"globs": ["*.md"], "config": {"MD041": false}}"#;
    let key = "a.md:MD026:Trailing punctuation in heading [Punctuation: '!']";
    Case { configs: &[(".markdownlint-cli2.jsonc", config)], key, ..PAGE }
        .prove(&project(&["markdownlint-cli2"]));
}

#[test]
fn rumdl() {
    let configs = &[(".rumdl.toml", "[global]\nenable = ['MD026']\n")];
    Case { configs, key: "a.md:MD026:Heading 'Title!' ends with punctuation '!'", ..PAGE }
        .prove(&on_path());
}

const TYPO: &str = concat!("t", "eh");

/// The baseline quotes the misspelling, and both of these tools read it.
#[test]
fn typos() {
    let key = &format!("a.md::`{TYPO}` should be `the`");
    let (old, new) = (("a.md", TYPO), ("b.md", TYPO));
    Case { check: "spell", configs: &[("_typos.toml", "")], old, new, key, ..PAGE }
        .prove(&on_path());
}

#[test]
fn cspell() {
    let word = concat!("zork", "kle");
    let configs = &[("cspell.json", r#"{"files": ["*.md", "*.baseline.json"]}"#)];
    let key = &format!("a.md::Unknown word ({word})");
    Case { check: "spell", configs, old: ("a.md", word), new: ("b.md", word), key, ..PAGE }
        .prove(&project(&["cspell"]));
}

#[test]
fn vale() {
    let gate = on_path();
    gate.configure(json!({ "checks": { "prose": "vale" } }));
    Case {
        check: "prose",
        configs: &[(".vale.ini", "[*.md]\nBasedOnStyles = Vale\n")],
        old: ("a.md", "It is is here.\n"),
        key: "a.md:Vale.Repetition:'is' is repeated!",
        new: ("b.md", "It is is there.\n"),
        ..PAGE
    }
    .prove(&gate);
}

const GO: Case = Case {
    check: "lint",
    configs: &[],
    old: ("a.go", "package app\n\nfunc old() {}\n"),
    padding: "// Package app is shifted.\n",
    key: "",
    new: ("b.go", "package app\n\nfunc recent() {}\n"),
    fixed: "package app\n",
};

#[test]
fn golangci_lint_and_its_caps() {
    let gate = on_path();
    let configs =
        &[(".golangci.yml", "version: '2'\nlinters: {default: none, enable: [unused]}\n")];
    Case { configs, key: "a.go:unused:func old is unused", ..GO }.prove(&gate);

    gate.write("a.go", "package app\n\nfunc one() {}\nfunc two() {}\n");
    let args = ["run", "--output.json.path=stdout", "--max-issues-per-linter=1"];
    let own = json!({ "name": "golangci-lint", "command": "golangci-lint", "args": args });
    gate.tune("/checks", json!({ "own": own }));
    gate.check("baseline --only own").says("own is not recorded").says("may be capped");
}

#[test]
fn staticcheck() {
    let gate = on_path();
    gate.configure(json!({ "checks": { "lint": "staticcheck" } }));
    Case { key: "a.go:U1000:func old is unused", ..GO }.prove(&gate);
}

#[test]
fn ruff() {
    Case {
        configs: &[("pyproject.toml", "[tool.ruff.lint]\nselect = ['F']\n")],
        old: ("a.py", "import os\n"),
        padding: "# Shifted.\n",
        key: "a.py:F401:`os` imported but unused",
        new: ("b.py", "import os\n"),
        fixed: "",
        ..SCRIPT
    }
    .prove(&Gate::new());
}

#[test]
fn shellcheck_in_a_target() {
    let gate = Gate::new();
    let target = json!({ "lang": "bash", "root": "bin", "checks": { "lint": "shellcheck" } });
    gate.configure(json!({ "targets": { "sh": target } }));
    Case {
        check: "sh:lint",
        configs: &[("bin/.shellcheckrc", "shell=sh\n")],
        old: ("bin/a.sh", "echo $1\n"),
        padding: "# Shifted.\n",
        key: "bin/a.sh:SC2086:Double quote to prevent globbing and word splitting.",
        new: ("bin/b.sh", "echo $1\n"),
        fixed: "true\n",
    }
    .prove(&gate);

    // It reads no further than any of these.
    for (line, code) in [("&& x", "SC1070"), ("x=1 (y)", "SC1088"), ("fi", "SC1089")] {
        gate.write("bin/a.sh", format!("true\n{line}\necho $1\n"));
        gate.check("baseline").green().says("sh:lint is not recorded").says(code);
        gate.check("").red("sh:lint");
    }
}

#[test]
fn tflint() {
    let terraform = "terraform {\n  required_version = \">= 1.0\"\n}\n";
    Case {
        configs: &[(".tflint.hcl", ""), ("main.tf", terraform)],
        old: ("a.tf", "locals {\n  old = 1\n}\n"),
        key: "a.tf:terraform_unused_declarations:local.old is declared but not used",
        new: ("b.tf", "locals {\n  recent = 1\n}\n"),
        fixed: "",
        ..SCRIPT
    }
    .prove(&Gate::new());
}

#[test]
fn flake8() {
    Case {
        check: "lint",
        configs: &[(
            "setup.cfg",
            "[flake8]\nshow-source = true\nstatistics = true\ncount = true\n",
        )],
        old: ("a.py", "import os\n"),
        padding: "# A note.\n",
        key: "a.py:F401:'os' imported but unused",
        new: ("b.py", "import os\n"),
        fixed: "",
    }
    .prove(&Gate::new());
}

#[test]
fn codespell() {
    Case {
        check: "spell",
        configs: &[("setup.cfg", "[codespell]\n")],
        old: ("a.txt", "teh\n"),
        padding: "A note.\n",
        key: "a.txt::teh ==> the",
        new: ("b.txt", "teh\n"),
        fixed: "",
    }
    .prove(&Gate::new());
}

#[test]
fn ty_and_pyright() {
    for (tool, key) in [
        ("ty", "a.py:unresolved-reference:Name `…` used when not defined"),
        ("pyright", "a.py:reportUndefinedVariable:\"…\" is not defined"),
    ] {
        let (old, new) = (("a.py", "a = one\n"), ("b.py", "b = two\n"));
        let configs = &[("requirements.txt", tool)];
        Case { check: "types", configs, old, padding: "# A note.\n", key, new, fixed: "" }
            .prove(&Gate::new());
    }
}

#[test]
fn vue_tsc_and_svelte_check() {
    let text = "<script setup lang='ts'>const n: string = 1</script>\n";
    for (framework, checker) in [("vue", "vue-tsc"), ("svelte", "svelte-check")] {
        let text = if framework == "vue" { text } else { &text.replace(" setup", "") };
        let [old, new] = ["A", "B"].map(|name| format!("src/{name}.{framework}"));
        Case {
            check: "types",
            configs: &[ts_components::PROJECT],
            old: (&old, text),
            padding: "<!-- A note. -->\n",
            key: &format!("{old}:TS2322:Type '…' is not assignable to type '…'."),
            new: (&new, text),
            fixed: &text.replace("string", "number"),
        }
        .prove(&ts_components::with(framework, checker));
    }
}

/// The new finding is in a package that imports the one with the old.
#[test]
fn go_vet() {
    Case {
        check: "lint",
        configs: &[GO_MODULE],
        old: ("a/a.go", "package a\n\nfunc Same(a int) { a = a }\n"),
        padding: "// A note.\n",
        key: "a/a.go::self-assignment of a",
        new: (
            "b/b.go",
            "package b\n\nimport _ \"example.invalid/app/a\"\n\nfunc Same(b int) { b = b }\n",
        ),
        fixed: "package a\n",
    }
    .prove(&Gate::with(json!({ "lint": "go-vet" })));
}
