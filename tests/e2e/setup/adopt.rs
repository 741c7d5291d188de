//! `init` in a repo that has code.

use serde_json::{Value, json};

use super::{UNQUOTED_SCRIPT, printed, shows};
use crate::gate::support::{CONFIG, Gate, logging};
use crate::packs::node;

const BASELINE: &str = "checkride.baseline.json";
const STATUS: &str = "git status --porcelain --ignored";

/// Its lint and its test fail.
fn python() -> Gate {
    let gate = Gate::new();
    gate.remove(".gitignore");
    gate.write("pyproject.toml", "[tool.ruff]\n[tool.pytest.ini_options]\n");
    gate.write("test_app.py", "import os\n\n\ndef test_it():\n    assert 1 == 1\n");
    gate.commit();
    gate
}

fn roots(report: &Value) -> Vec<&str> {
    report["targets"].as_array().unwrap().iter().map(|it| it["root"].as_str().unwrap()).collect()
}

#[test]
fn a_failing_check_is_turned_off_and_a_second_run_changes_nothing() {
    let gate = python();
    gate.check("init --dry-run").green().says("turn off each that fails").says("create AGENTS.md");
    assert_eq!(gate.sh(&format!("{STATUS} --ignored")), "");

    gate.check("init").green().says("2 check(s) are green, with 1 turned off");
    let checks = json!({ "lint": false, "test": "pytest", "links": "links" });
    assert_eq!(gate.json(CONFIG), json!({ "checks": checks }));
    assert!(gate.read("AGENTS.md").contains("Active checks in this repo: `test`, `links`."));
    gate.check("--strict").green();
    gate.commit();
    gate.check("init").green().says("nothing to change");
    assert_eq!(gate.sh("git status --porcelain"), "");
}

#[test]
fn a_failing_test_or_build_stays_on() {
    let gate = python();
    gate.edit("test_app.py", "1 == 1", "1 == 2");
    gate.write("api/go.mod", "module a\n");
    gate.write("api/a.go", "package a\n\nvar A int = \"s\"\n");
    gate.check("init --baseline").green().says("left on").says("the gate is red");
    gate.check("--strict").red("api:types api:test app:test");
}

#[test]
fn a_dry_run_starts_no_check_with_or_without_a_config() {
    let gate = python();
    gate.write("conftest.py", "open('written', 'w')\n");
    gate.check("init --dry-run --baseline").green();
    gate.configure(json!({ "checks": { "test": "pytest" } }));
    assert_eq!(printed(&gate, "init --dry-run", 0)["checks"], json!([]));
    assert!(!gate.has("written"));
}

#[test]
fn a_check_that_its_new_files_would_fail_is_named() {
    let gate = python();
    let workflow = "on: pull_request\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:
      - run: check-manifest\n";
    gate.write(".github/workflows/ci.yml", workflow);
    gate.check("init --dry-run").green().says("exclude the new ones in MANIFEST.in");
}

#[test]
fn doctor_knows_our_own_action_and_a_tool_that_the_config_stands_in_with() {
    let gate = python();
    let workflow = "on: pull_request\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:
      - run: ruff check $(cat list)\n      - uses: some/checkride/.ci/github@v1\n";
    gate.write(".github/workflows/ci.yml", workflow);
    gate.configure(json!({ "checks": { "lint": "ruff" } }));
    let said = gate.run(crate::sandbox::binary("checkride"), &["doctor"]);
    said.says("lint runs that tool as the config has it").omits(".ci/github");
}

#[test]
fn a_baseline_keeps_a_linter_on_and_only_new_findings_fail() {
    let gate = python();
    gate.check("init --baseline --dry-run").green().says("findings in checkride.baseline.json");
    assert!(!gate.has(BASELINE));
    let report = printed(&gate, "init --baseline", 0);
    shows(&report, "lint", json!({ "standing": "baselined" }));
    shows(&report, "test", json!({ "standing": "passing" }));
    assert_eq!(report["green"], true);
    gate.check("--strict").green().selected("lint test links");
    gate.check("init --baseline").green().says("nothing to change");
    gate.edit("test_app.py", "import os", "import os\nimport sys");
    gate.check("--strict").red("lint");
}

#[test]
fn a_check_with_no_verdict_stays_on() {
    let gate = python();
    gate.write("test_app.py", "import not_installed\n\nnot_installed.run(\n");
    gate.check("init --baseline").green().says("stopped short").says("the gate is red");
    assert_eq!(
        gate.json(CONFIG)["checks"],
        json!({ "lint": "ruff", "test": "pytest", "links": "links" })
    );

    let gate = Gate::new();
    gate.write(
        "Cargo.toml",
        "[package]\nname = 'a'\nedition = '2024'\n[dependencies]\nitoa = '1'\n",
    );
    gate.write("src/lib.rs", "");
    let report = printed(&gate, "init", 0);
    let detail = "a dependency is not downloaded. To download it, run: cargo fetch";
    for name in ["types", "lint", "test"] {
        shows(&report, name, json!({ "standing": "no-verdict", "detail": detail }));
    }
}

#[test]
fn a_runner_without_tests_is_turned_off() {
    let gate = python();
    gate.remove("test_app.py");
    let report = printed(&gate, "init", 0);
    shows(&report, "test", json!({ "standing": "off", "detail": "it found no tests" }));
}

#[test]
fn a_refusal_comes_before_any_write() {
    let gate = python();
    for (args, cause) in [
        ("--add types,dead", "no dead for a python repo"),
        ("--add publish", "no publish for a python repo"),
        ("--lang rust", "there is one here"),
    ] {
        gate.check(&format!("init --force {args}")).exits(2).says(cause);
    }
    assert_eq!(gate.sh(STATUS), "");
    gate.write("AGENTS.md", "<!-- checkride:begin -->\nmine\n<!-- checkride:end -->\n");
    gate.check("init --add types").exits(2).says("was edited");
    assert_eq!(gate.sh(STATUS), "?? AGENTS.md");
    gate.check("init --force --no-hook").green();
    assert!(gate.has(CONFIG) && !gate.has(".claude"));
}

#[test]
fn an_existing_config_only_gains_targets_and_keeps_its_text() {
    let gate = python();
    gate.check("baseline").green();
    let custom = logging("custom", "true");
    let config = format!(
        "\u{feff}{{\r\n  \"checks\": {{\r\n    // why\r\n    \"test\": false,\r\n    \
         \"mine\": {custom}\r\n  }}\r\n}}\r\n"
    );
    gate.write(CONFIG, &config);
    gate.write(".gitignore", "\u{feff}# mine\r\n.pytest_cache");
    gate.check("init").green().ran("");
    assert_eq!(gate.read(CONFIG), config);
    assert_eq!(gate.read(".gitignore"), "\u{feff}# mine\r\n.pytest_cache\r\n.check/\r\n");

    gate.write("it's $a dir/run.sh", UNQUOTED_SCRIPT);
    gate.check("init").green().says("nothing checks the shell scripts").says("nothing to change");
    gate.write("it's $a dir/.shellcheckrc", "");
    gate.write("[odd]/package.json", "{}");
    let report = printed(&gate, "init --baseline", 0);
    assert_eq!(roots(&report), ["[odd]", ".", "it's $a dir"]);
    let text = gate.read(CONFIG);
    assert!(text.starts_with('\u{feff}') && text.contains("// why\r\n"), "{text}");
    assert!(!text.replace("\r\n", "").contains('\n'), "{text}");
    gate.check("--strict").green().selected("app:lint shell:lint links unclaimed undeclared mine");
}

#[test]
fn add_writes_the_configs_that_are_missing() {
    let gate = python();
    gate.edit("test_app.py", "test_it():", "test_it() -> None:");
    let added = gate.check("init --baseline --add lint,types,format,prose,nonsense").green();
    added
        .says("--add writes no config for lint")
        .says("nothing for nonsense")
        .says("create mypy.ini");
    assert!(!gate.has("ruff.toml"));
    assert_eq!(gate.json(CONFIG)["checks"]["format"], "ruff-format");

    let gate = node::project(&["@ast-grep/cli", "cspell", "markdownlint-cli2"]);
    gate.write("README.md", "# App\n");
    gate.check("init --add struct,docs,spell").green().omits("passed until");
    assert_eq!(gate.sh("ls rules"), "no-deep-sibling-import.yml");
    assert_eq!(gate.json("package.json")["scripts"], json!({ "check": "checkride" }));
    gate.check("--strict").green().selected("struct docs links spell");
}

#[test]
fn the_added_prose_rules_each_fire() {
    let gate = python();
    gate.write("scripts/.shellcheckrc", "");
    gate.write("scripts/a.sh", super::GOOD_SCRIPT);
    gate.check("init --add prose").green().omits("passed until");
    gate.write(
        "a.md",
        "There is currently a fully-made, seamless and obviously odd one, e.g. this.\n",
    );
    gate.check("--only prose").red("prose");
    let report = gate.read(".check/prose.json");
    for rule in ["Drift", "Latin", "LyHyphen", "Minted", "ThereIs", "Weasel"] {
        assert!(report.contains(&format!("Repo.{rule}")), "{rule} in {report}");
    }
}

#[test]
fn our_own_files_do_not_turn_the_gate_red() {
    let gate = node::project(&["@biomejs/biome", "knip"]);
    gate.write("biome.json", "{}\n");
    gate.write("knip.json", "{ \"ignoreDependencies\": [\"@biomejs/biome\"] }\n");
    gate.sh("node_modules/.bin/biome format --write .");
    gate.check("init").green().omits("passed until").says("gets no check script");
    gate.check("--strict").green().selected("lint dead links");
}

#[test]
fn the_repos_formatter_accepts_what_init_and_each_later_rewrite_leave() {
    let tabs = ("biome.json", r#"{"linter": {"enabled": false}}"#);
    let wide = ("prettier.config.js", "export default { useTabs: true, printWidth: 200 };");
    let editors =
        (".editorconfig", "[*]\nindent_size = 3\nmax_line_length = 140\nend_of_line = crlf\n");
    for (package, (config, text), check, write) in [
        ("@biomejs/biome", tabs, "biome ci .", "biome format --write ."),
        ("prettier", wide, "prettier -c .", "prettier -w ."),
        ("prettier", editors, "prettier -c . --prose-wrap always", "prettier -w ."),
        ("oxfmt", (".oxfmtrc.json", r#"{"tabWidth": 4}"#), "oxfmt --check", "oxfmt"),
    ] {
        let gate = node::project(&[package, "eslint"]);
        gate.write(config, text);
        gate.write("eslint.config.js", "export default [{ rules: { 'no-var': 'error' } }];");
        ["a.js", "b.js", "c.js"].iter().for_each(|it| gate.write(it, "export var a = 1;"));
        let steps = json!([{ "run": check }, { "run": "eslint ." }]);
        let jobs = json!({ "ci": { "runs-on": "macos-14", "steps": steps } });
        gate.write(".github/workflows/ci.yml", json!({ "on": "push", "jobs": jobs }).to_string());
        gate.sh(&format!("node_modules/.bin/{write}"));
        gate.check("init --baseline").green().omits("passed until").omits("the gate is red");
        assert!(!gate.read("checkride.config.json").contains("false"));
        gate.sh(&format!("node_modules/.bin/{check}"));
        gate.commit();
        ["a.js", "b.js"].iter().for_each(|it| gate.edit(it, "var", "let"));
        gate.check("--strict").green().says("ratcheted");
        gate.sh(&format!("node_modules/.bin/{check}"));
        gate.check("recover --pick 1").green();
        assert!(gate.read("checkride.baseline.json").contains("a.js"));
        gate.sh(&format!("node_modules/.bin/{check}"));
    }
}

#[test]
fn with_no_formatter_that_we_know_our_json_takes_the_repos_indentation() {
    let editors = "[*]\nindent_size = 2\n[*.{json,yml}]\nindent_size = 3\n";
    for (file, text, start) in [
        (".editorconfig", editors, "{\n   \"checks\": {\n      \""),
        ("package.json", "{\n\t\"name\": \"a\"\n}\n", "{\n\t\"checks\": {\n\t\t\""),
    ] {
        let gate = node::project(&[]);
        gate.write(file, text);
        gate.check("init").green();
        assert!(gate.read("checkride.config.json").starts_with(start), "{file}");
    }
}

#[test]
fn a_program_that_fallow_finds_unlisted_can_be_grandfathered() {
    let gate = node::project(&["fallow"]);
    gate.write("fallow.toml", "");
    node::amend(&gate, json!({ "scripts": { "check": "checkride" } }));
    gate.check("init --baseline").green().says("check(s) are green");
    assert!(gate.read(BASELINE).contains("dead-code:unlisted_binaries:checkride"));
}

#[test]
fn a_library_gets_the_publishing_checks_that_pass() {
    let gate = node::project(&[]);
    let build = "mkdir -p dist && echo 'export const a = 1;' >dist/index.js";
    node::amend(&gate, json!({ "exports": "./dist/index.js", "scripts": { "build": build } }));
    gate.check("init --dry-run").green().says("would run links, build, pack, smoke");
    assert!(!gate.has("dist") && !gate.has(".check"));
    // Without a README, its tarball fails.
    gate.check("init").green();
    let checks = json!({ "links": "links", "build": "build", "smoke": "smoke" });
    assert_eq!(gate.json(CONFIG)["checks"], checks);
    gate.check("init --add publint,snippets").green().says("snippets is not turned on");
    assert_eq!(gate.json(CONFIG)["checks"]["publint"], "publint");
}

/// The roots of the targets.
fn proposed(gate: &Gate) -> String {
    let run = gate.check("init --dry-run --json").green();
    roots(&run.output.json()).join(" ")
}

#[test]
fn cargo_members_become_targets_unless_a_check_would_see_less() {
    let gate = Gate::new();
    gate.write("Cargo.toml", "[workspace]\nmembers = ['crates/*']\nresolver = '3'\n");
    for name in ["a", "b"] {
        let manifest = format!("[package]\nname = '{name}'\nedition = '2024'\n");
        gate.write(format!("crates/{name}/Cargo.toml"), manifest);
        gate.write(format!("crates/{name}/src/lib.rs"), "");
    }
    assert_eq!(proposed(&gate), "crates/a crates/b");
    for (path, more) in [
        (".config/nextest.toml", ""),
        ("crates/a/Cargo.toml", "[features]\nfast = []\n"),
        ("Cargo.toml", "[package]\nname = 'top'\n"),
    ] {
        let old = gate.has(path).then(|| gate.read(path));
        gate.write(path, old.clone().unwrap_or_default() + more);
        assert_eq!(proposed(&gate), "", "with {path}");
        old.map_or_else(|| gate.remove(path), |old| gate.write(path, old));
    }
    gate.write("fuzz/Cargo.toml", "[package]\nname = 'f'\n[package.metadata]\ncargo-fuzz = true\n");
    gate.check("init").green().says("fuzz/Cargo.toml, so it is in `unclaimed.ignore`");
    gate.check("--strict").green();
    gate.write("crates/b/src/lib.rs", "//! Edited.\n");
    gate.check("").green().shows("a:test", json!({ "cached": true })).because("b:test", "lib.rs");
}

#[test]
fn a_workspace_with_code_outside_its_members_keeps_its_root() {
    let references = r#"{ "files": [], "references": [{ "path": "a" }, { "path": "b" }] }"#;
    let go = [("go.work", "go 1.22\nuse ./a\nuse ./b\n"), ("*/go.mod", "module example.com/*\n")];
    let uv = [
        ("pyproject.toml", "[tool.uv.workspace]\nmembers = ['a', 'b']\n"),
        ("*/pyproject.toml", "[project]\nname = '*'\n[tool.ruff]\n"),
    ];
    let ts = [
        ("package.json", r#"{ "workspaces": ["a", "b"] }"#),
        ("tsconfig.json", references),
        ("*/package.json", r#"{ "name": "*" }"#),
        ("*/tsconfig.json", "{}"),
    ];
    for (files, stray) in [(&go[..], "stray.go"), (&uv, "stray.py"), (&ts, "stray.ts")] {
        let gate = Gate::new();
        for (path, text) in files {
            for member in ["a", "b"] {
                gate.write(path.replace('*', member), text.replace('*', member));
            }
        }
        assert_eq!(proposed(&gate), "a b", "without {stray}");
        gate.write(stray, "");
        assert!(matches!(proposed(&gate).split(' ').next(), Some("" | ".")), "with {stray}");
    }
}

#[test]
fn a_root_config_keeps_its_target_and_members_add_only_what_it_lacks() {
    let gate = node::project(&["typescript", "oxlint"]);
    gate.write("pnpm-workspace.yaml", "packages: ['packages/*']\n");
    gate.write(".oxlintrc.json", r#"{ "rules": { "no-debugger": "error" } }"#);
    for name in ["a", "b"] {
        gate.write(format!("packages/{name}/package.json"), format!(r#"{{ "name": "{name}" }}"#));
        gate.write(format!("packages/{name}/index.ts"), "export const one = 1;\n");
    }
    assert_eq!(roots(&printed(&gate, "init --dry-run", 0)), [""; 0]);
    gate.write("packages/a/tsconfig.json", "{}");
    assert_eq!(roots(&printed(&gate, "init", 0)), [".", "packages/a"]);
    assert!(!gate.sh("git status --porcelain -uall").contains("tsbuildinfo"));
    gate.write("packages/b/index.ts", "debugger;\n");
    gate.write("packages/a/index.ts", "export const one: string = 1;\n");
    gate.check("--strict").red("app:lint a:types");
}

#[test]
fn a_run_leaves_git_status_clean_where_nothing_ignores_its_output() {
    let gate = python();
    gate.check("--only links").green();
    assert_eq!(gate.sh("git status --porcelain"), "");
    assert_eq!(gate.check("--only links").summary["git"]["dirty"], false);
}

#[test]
fn the_config_and_the_baseline_are_kept_from_being_ignored() {
    let gate = python();
    gate.write(".gitignore", "*.json\n");
    gate.check("init --baseline").green();
    let shown = gate.sh("git status --porcelain");
    assert!(shown.contains(CONFIG) && shown.contains(BASELINE), "{shown}");
}
