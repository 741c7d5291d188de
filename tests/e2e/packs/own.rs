//! The repo's own scripts and workflows, as the gate's checks.

use serde_json::{Value, json};

use super::{fresh, node, replayed, write_all};
use crate::gate::support::{CONFIG, Gate};

const WARNS: &str = "export default [{ rules: { 'no-debugger': 'warn', 'no-var': 'error' } }];\n";

pub fn workflow(gate: &Gate, steps: &[&str]) {
    let steps = Vec::from_iter(steps.iter().map(|run| json!({ "run": run })));
    let jobs = json!({ "ci": { "runs-on": "ubuntu-latest", "steps": steps } });
    node::write_json(
        gate,
        ".github/workflows/ci.yml",
        &json!({ "on": "pull_request", "jobs": jobs }),
    );
}

pub fn scripts(gate: &Gate, scripts: Value) {
    node::amend(gate, json!({ "scripts": scripts }));
}

#[test]
fn a_scripts_flags_decide_and_its_fixer_writes_nothing() {
    let gate = node::project(&["eslint"]);
    write_all(&gate, &[("eslint.config.js", WARNS), ("src/a.js", "debugger;\n")]);
    gate.write("old/a.js", "var a = 1;\nexport { a };\n");
    scripts(&gate, json!({ "lint": "eslint src --cache -f stylish" }));
    fresh(&gate, "lint").green();
    scripts(&gate, json!({ "lint": "eslint src --max-warnings 0" }));
    fresh(&gate, "lint").red("lint");
    scripts(&gate, json!({ "lint": "eslint --fix old" }));
    fresh(&gate, "lint").red("lint").says("old/a.js");
    gate.check("fix").green();
    assert!(gate.read("old/a.js").starts_with("let"));
}

#[test]
fn a_script_gets_only_the_variables_that_the_repos_tools_need() {
    let gate = node::project(&[]);
    gate.write("seen.sh", "env | grep -E '^(CI|TURBO_FORCE|NX_DAEMON)=' | sort >../seen\n");
    scripts(&gate, json!({ "test": "sh seen.sh", "lint": "sh seen.sh" }));
    let seen = |check| {
        fresh(&gate, check).green();
        gate.read("../seen")
    };
    assert_eq!(seen("test"), "");
    gate.write("web/package.json", r#"{ "devDependencies": { "ava": "*" } }"#);
    gate.write("web/turbo.json", "{}");
    assert_eq!(seen("test"), "CI=true\nTURBO_FORCE=true\n");
    assert_eq!(seen("lint"), "TURBO_FORCE=true\n");
}

#[test]
fn each_linter_has_its_own_baseline_entry() {
    let gate = node::project(&["eslint", "oxlint"]);
    write_all(&gate, &[("eslint.config.js", WARNS), ("a.js", "export var a = 1;\n")]);
    gate.check("--only lint").red("lint.eslint").selected("lint lint.eslint");
    gate.check("init --no-hook").green().says("the gate is red");
    gate.check("init --baseline --no-hook").green();
    assert!(gate.json("checkride.baseline.json")["slots"]["lint.eslint"].is_array());
    gate.check("--strict").green();
    gate.write("b.js", "export var b = 1;\n");
    gate.check("--strict").red("lint.eslint").says("b.js");
    gate.check("--skip lint").green();
}

#[test]
fn a_formatter_that_a_script_checks_with_stays_closed_and_sees_its_config() {
    let gate = node::project(&["prettier"]);
    write_all(&gate, &[("src/a.js", "a();\n"), ("b.js", "b( )\n"), ("conf/style.json", "{}\n")]);
    scripts(&gate, json!({ "format:check": "prettier -l --cache --config conf/style.json src" }));
    gate.check("").green().selected("format links");
    replayed(&gate, "format").green();
    gate.write("conf/style.json", "{ \"semi\": false }\n");
    fresh(&gate, "format").red("format").says("src/a.js");
}

#[test]
fn the_repos_own_run_of_prettier_passes_over_our_reports() {
    let gate = node::project(&["prettier"]);
    gate.write(".prettierrc", "useTabs: true\n");
    gate.check("--only links").green();
    gate.sh("node_modules/.bin/prettier -c --ignore-path /dev/null .check/summary.json");
}

#[test]
fn each_form_of_tsc_checks_the_project_that_it_names_and_emits_nothing() {
    let gate = node::project(&["typescript"]);
    let config = |dir: &str| json!({ "compilerOptions": { "types": [], "strict": false }, "include": [dir] });
    node::write_json(&gate, "tsconfig.json", &config("src"));
    node::write_json(&gate, "tsconfig.test.json", &config("test"));
    write_all(&gate, &[("src/a.ts", "export const f = (a) => a;\n")]);
    write_all(&gate, &[("test/a.ts", "export const a: string = 1;\n")]);
    for (args, fault) in [
        ("", None),
        ("--noEmit --pretty --watch", None),
        ("--strict --outDir lib", Some("src/a.ts")),
        ("-p tsconfig.test.json", Some("test/a.ts")),
        ("--noEmit -p tsconfig.test.json", Some("test/a.ts")),
        ("-b . tsconfig.test.json", Some("test/a.ts")),
    ] {
        scripts(&gate, json!({ "typecheck": format!("tsc {args}") }));
        match fault {
            Some(file) => fresh(&gate, "types").red("types").says(file),
            None => fresh(&gate, "types").green(),
        };
    }
}

#[test]
fn an_unknown_script_is_cached_and_never_starts_the_gate_again() {
    let mut gate = node::project(&[]);
    gate.put_on_path("checkride");
    gate.write("check.cjs", "process.exit(+require('fs').readFileSync('code', 'utf8'));\n");
    gate.write("code", "0");
    scripts(&gate, json!({ "test": "node check.cjs" }));
    fresh(&gate, "test").green().shows("test", json!({ "adapter": "script" }));
    replayed(&gate, "test").green();
    gate.write("code", "1");
    fresh(&gate, "test").red("test");
    gate.check("init --no-hook").green().says("the gate is red");

    gate.write("check.cjs", "require('child_process').execSync('checkride --out ~/inner');\n");
    gate.check("--only test").green();
}

#[test]
fn a_workflow_gives_its_checks_and_an_edit_to_it_counts_at_once() {
    let gate = Gate::new();
    let test = "//go:build slow\n\npackage a\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\n\
                func TestA(t *testing.T) {\n\tif os.Getenv(\"MODE\") == \"x\" {\n\t\tt.Fail()\n\t}\n}\n";
    write_all(
        &gate,
        &[("api/go.mod", "module a\n"), ("api/a.go", "package a\n"), ("api/a_test.go", test)],
    );
    let plain = ["touch \"$HOME/deployed\"", "cd api && go test -v -coverprofile=c.out ./..."];
    workflow(&gate, &plain);
    gate.publish();
    fresh(&gate, "api:test").green();
    workflow(&gate, &[plain[0], plain[1], "cd api && MODE=x go test ./... -tags slow"]);
    gate.check("--changed").red("api:test.go-test-ci").says("TestA");
    workflow(&gate, &["cd api && MODE=y go test ./... -tags slow"]);
    fresh(&gate, "api:test").green();
    workflow(&gate, &["cd api && MODE=x go test ./... -tags slow"]);
    fresh(&gate, "api:test").red("api:test");
    assert!(!gate.home.join("deployed").exists());
}

#[test]
fn a_build_that_a_task_needs_leaves_its_committed_output_alone() {
    let gate = Gate::new();
    let root = json!({ "workspaces": ["p/*"], "scripts": { "test": "turbo run test" } });
    let lib = json!({ "name": "lib", "scripts": { "build": "cp package.json dist/a.js" } });
    let app =
        json!({ "name": "app", "dependencies": { "lib": "*" }, "scripts": { "test": "node -v" } });
    let turbo = json!({ "tasks": { "build": {}, "test": { "dependsOn": ["^build"] } } });
    for (file, json) in [
        ("package.json", root),
        ("p/lib/package.json", lib),
        ("p/app/package.json", app),
        ("turbo.json", turbo),
    ] {
        node::write_json(&gate, file, &json);
    }
    write_all(&gate, &[("package-lock.json", "{}"), ("p/lib/dist/a.js", "mine")]);
    gate.check("").green().says("app:test");
    assert_eq!(gate.read("p/lib/dist/a.js"), "mine");
}

#[test]
fn pytest_as_a_module_imports_from_its_directory() {
    let gate = Gate::new();
    write_all(&gate, &[("pyproject.toml", ""), ("app.py", "A = 1\n")]);
    gate.write("checks/test_a.py", "import app\n\n\ndef test_a():\n    assert app.A == 1\n");
    workflow(&gate, &["python -m pytest -vv --junitxml=report.xml checks"]);
    fresh(&gate, "test").green();
    gate.write("app.py", "A = 2\n");
    fresh(&gate, "test").red("test").says("test_a");
}

#[test]
fn pythons_warning_filters_survive() {
    let gate = Gate::new();
    let test = "import warnings\ndef test_a():\n    warnings.warn('old', DeprecationWarning)\n";
    write_all(&gate, &[("pyproject.toml", ""), ("test_a.py", test)]);
    for (options, code) in [("-W error::UserWarning", 0), ("-X dev -Werror::DeprecationWarning", 1)]
    {
        workflow(&gate, &[&format!("python {options} -m pytest")]);
        gate.check("--only test").exits(code);
    }
}

#[test]
fn a_check_that_cannot_be_taken_apart_is_not_dropped() {
    let gate = Gate::new();
    let root = json!({ "workspaces": ["p/*"], "scripts": { "test:docs": "false" }, "nx": {} });
    node::write_json(&gate, "package.json", &root);
    let hooks = "repos: [{repo: 'https://example.invalid/hooks', rev: v1, hooks: [{id: odd}]}]";
    write_all(
        &gate,
        &[("nx.json", "{}"), ("p/a/package.json", "{}"), (".pre-commit-config.yaml", hooks)],
    );
    workflow(&gate, &["nx run-many -t test:docs", "pre-commit run -a"]);
    let report = gate.check("doctor --json");
    let report: Value = serde_json::from_str(&report.output.stdout).unwrap();
    let checks = &report["repoChecks"]["checks"];
    assert_eq!(checks[0]["checks"].as_array().map(Vec::len), Some(1), "{report}");
    assert!(checks[1]["command"] == "odd" && checks[1]["checks"][0] == "lint", "{report}");
}

#[test]
fn a_hook_checks_only_the_files_that_it_is_given() {
    let gate = Gate::new();
    let hooks = "repos:\n- repo: https://github.com/astral-sh/ruff-pre-commit\n  rev: v1\n  hooks:\n  \
                 - id: ruff-format\n    exclude: |\n      (?x)^(\n        old/  # kept as it came\n      )\n";
    write_all(&gate, &[("pyproject.toml", ""), (".pre-commit-config.yaml", hooks)]);
    write_all(&gate, &[("a.py", "a = 1\n"), ("old/b.py", "b=1\n")]);
    gate.check("").green().selected("format links");
    gate.write("new/c.py", "c=1\n");
    fresh(&gate, "format").red("format").says("new/c.py");
}

#[test]
fn a_hook_with_no_filter_gets_only_files_of_its_types() {
    let gate = Gate::new();
    let hooks = "repos:\n- {repo: x, rev: v1, hooks: [{id: ruff-format}]}\n";
    write_all(&gate, &[("pyproject.toml", ""), (".pre-commit-config.yaml", hooks)]);
    write_all(&gate, &[("a.py", "a = 1\n"), ("README.md", "```python\na=1\n```\n")]);
    gate.write("tool", "#!/usr/bin/env python3\na=1\n");
    fresh(&gate, "format").green();
    gate.write("NOTES.txt", "");
    replayed(&gate, "format").green();
    gate.sh("chmod +x tool");
    fresh(&gate, "format").red("format").says("tool");
}

#[test]
fn init_turns_off_a_failing_hook_unless_ci_runs_it() {
    for (ci, code) in [("", 0), ("ci: {}\n", 1)] {
        let gate = Gate::new();
        let hooks = "repos:\n- {repo: x, rev: v1, hooks: [{id: ruff-format}, {id: ruff}]}\n";
        gate.write(".pre-commit-config.yaml", format!("{ci}{hooks}"));
        write_all(&gate, &[("pyproject.toml", "[tool.ruff]\n"), ("a.py", "import os\na=1\n")]);
        gate.check("init --baseline --no-hook").green();
        gate.check("--strict").exits(code);
        gate.write("b.py", "import sys\n");
        gate.check("--only lint").red("lint");
    }
}

#[test]
fn no_spelling_of_a_flag_lets_a_tool_write() {
    let gate = Gate::new();
    write_all(&gate, &[("pyproject.toml", ""), ("a.py", concat!("# t", "eh\n"))]);
    for flags in ["-wq3", "-Hw", "--write", "--w"] {
        workflow(&gate, &[&format!("codespell {flags}")]);
        gate.check("--only spell").red("spell").says("a.py");
    }
    gate.write("test_a.py", "def test_a(tmp_path):\n    (tmp_path / 'a').touch()\n");
    let pytest = "PYTEST_ADDOPTS=--junitxml=a.xml pytest -xq --basetemp t --log-file l --debug";
    workflow(&gate, &[pytest, "mypy --junit-x b.xml --linecoverage-report r a.py"]);
    fresh(&gate, "test").green();
    fresh(&gate, "types").green();
    let config = "[tool.pytest.ini_options]\naddopts = '--junitxml out/c.xml --log-file=log'\n";
    gate.write("pyproject.toml", config);
    fresh(&gate, "test").green();
}

#[test]
fn init_turns_off_only_what_ci_does_not_run() {
    let gate = Gate::new();
    gate.write(".gitignore", ".check/\ntarget/\n");
    gate.write("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n");
    write_all(&gate, &[("src/lib.rs", "pub fn  f() {}\n"), ("benches/b.rs", "use missing::X;\n")]);
    workflow(&gate, &["cargo test", "cargo fmt -- --check"]);
    gate.check("init --baseline --no-hook").green();
    let checks = json!({ "types": false, "lint": false, "links": "links" });
    assert_eq!(gate.json(CONFIG)["checks"], checks);
    gate.check("--strict").red("format");
}

#[test]
fn init_leaves_its_own_files_as_the_repos_formatter_wants_them() {
    let gate = node::project(&["prettier"]);
    gate.write(".prettierrc", r#"{ "proseWrap": "always", "printWidth": 40, "useTabs": true }"#);
    scripts(&gate, json!({ "format:check": "prettier --check ." }));
    gate.check("fix").green();
    gate.check("init --no-hook").green().omits("the gate is red");
    gate.check("--strict").green().selected("format links");
    gate.check("init --no-hook").green().says("nothing to change");

    // Its stanza is still ours to bring up to date.
    gate.tune("/checks", json!({ "links": false }));
    gate.check("init --no-hook").green();
    assert!(!gate.read("AGENTS.md").contains("`links`"));
}

#[test]
fn a_workspaces_tasks_are_the_same_checks_before_and_after_init() {
    let gate = node::project(&[]);
    gate.write("pnpm-workspace.yaml", "packages: ['packages/*']\n");
    scripts(&gate, json!({ "test": "turbo run test" }));
    let tasks = json!({ "build": { "outputs": ["dist/**"] }, "test": { "dependsOn": ["^build"] } });
    node::write_json(&gate, "turbo.json", &json!({ "tasks": tasks }));
    let lib = json!({ "name": "lib", "scripts": { "build": "mkdir -p dist && cp value dist/" } });
    let test = json!({ "test": "grep -q good ../lib/dist/value" });
    let web = json!({ "name": "web", "scripts": test, "dependencies": { "lib": "workspace:*" } });
    node::write_json(&gate, "packages/lib/package.json", &lib);
    node::write_json(&gate, "packages/web/package.json", &web);
    gate.write("packages/lib/value", "good");
    gate.check("--skip links").green().selected("lib:build web:test");
    gate.check("init --no-hook").green();
    gate.check("--skip links,unclaimed").green().selected("lib:build undeclared web:test");
    gate.remove("packages/lib/dist");
    replayed(&gate, "web:test").green();
    gate.write("packages/lib/value", "bad");
    gate.check("").red("web:test");
}

#[test]
fn a_config_that_is_yet_to_be_generated_starts_no_further_build() {
    let gate = node::project(&["typescript"]);
    gate.write("pnpm-workspace.yaml", "packages: ['packages/*']\n");
    scripts(&gate, json!({ "build": "exit 1" }));
    let lib = json!({ "name": "lib", "scripts": { "build": "node -v" } });
    let steps = json!({ "build": "exit 1", "typecheck": "node -v" });
    let web = json!({ "name": "web", "scripts": steps, "dependencies": { "lib": "workspace:*" } });
    for (name, manifest) in [("lib", lib), ("web", web)] {
        node::write_json(&gate, &format!("packages/{name}/package.json"), &manifest);
        let config = json!({ "extends": "./.svelte-kit/tsconfig.json" });
        node::write_json(&gate, &format!("packages/{name}/tsconfig.json"), &config);
    }
    workflow(&gate, &["pnpm -F lib build", "pnpm -r typecheck"]);
    gate.check("--only web:types").green().selected("lib:build web:types");
}

#[test]
fn strict_has_no_verdict_on_code_that_no_check_reads() {
    let gate = node::project(&[]);
    gate.check("").green();
    gate.check("--strict").exits(2).says("no check reads the ts code");
    scripts(&gate, json!({ "test": "node -e 0" }));
    gate.check("--strict --only links").green();

    write_all(&gate, &[("api/go.mod", "module a\n"), ("api/a.go", "package a\n")]);
    gate.configure(json!({}));
    gate.check("--strict").exits(2).says("the go project in api");
    workflow(&gate, &["cd api && go test ./..."]);
    gate.check("--strict").green();
    gate.remove(".github");
    gate.configure(json!({ "unclaimed": { "ignore": ["api"] } }));
    gate.check("--strict").green();
}

#[test]
fn a_script_that_runs_as_it_is_passes_nothing_from_its_tools_caches() {
    let gate = node::project(&["eslint", "typescript"]);
    gate.write(".gitignore", ".check/\nnode_modules/\n*.tsbuildinfo\n.eslintcache\n.tmp\n");
    write_all(&gate, &[("eslint.config.js", WARNS), ("a.js", "export let a = 1;\n")]);
    gate.write(".tmp/notes-on-the-cache.json", "[1]\n");
    for flags in ["--cache", "--cache --cache-location .tmp/"] {
        scripts(&gate, json!({ "lint": format!("node -v && NODE_OPTIONS= eslint {flags} a.js") }));
        gate.sh("touch -t 202001010000 a.js");
        fresh(&gate, "lint").green();
        gate.sh("echo 'export var a = 1;' >a.js && touch -t 202001010000 a.js");
        fresh(&gate, "lint").red("lint");
        gate.write("a.js", "export let a = 1;\n");
    }
    assert!(gate.has(".tmp/notes-on-the-cache.json"));

    let options = json!({ "noEmit": true, "tsBuildInfoFile": "node_modules/.tmp/a.tsbuildinfo" });
    node::write_json(&gate, "tsconfig.json", &json!({ "compilerOptions": options }));
    scripts(&gate, json!({ "typecheck": "node -v && tsc -b" }));
    gate.write("b.ts", "export const b: number = 123;\n");
    fresh(&gate, "types").green();
    gate.backdate("b.ts", "123", "'a'");
    fresh(&gate, "types").red("types");
}

#[test]
fn a_script_that_starts_checkride_out_of_sight_fails_at_once() {
    let mut gate = node::project(&[]);
    gate.put_on_path("checkride");
    gate.write("t.cjs", "require('child_process').execSync('checkride', { stdio: 'inherit' });");
    scripts(&gate, json!({ "test": "node t.cjs" }));
    gate.check("").red("test");
    assert!(gate.read(".check/test.stderr.txt").contains("started checkride again"));
}
