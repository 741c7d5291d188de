//! The ts pack's test runners.

use serde_json::json;

use super::node::{amend, link, project, toolbox};
use super::{Case, File, fresh, replayed, write_all};
use crate::gate::support::{Gate, Run};

const VITEST: &[&str] = &["vitest", "@vitest/coverage-v8"];
const SOURCE: File = ("src/one.js", "export const one = 1;\n");
const TEST: File = (
    "src/one.test.js",
    "import { expect, test } from 'vitest';\nimport { one } from './one.js';\n\
     test('one', () => expect(one).toBe(1));\n",
);

const JEST_FILES: &[File] = &[
    ("jest.config.json", "{}"),
    ("one.js", "exports.one = 1;\n"),
    ("one.test.js", "test('one', () => expect(require('./one.js').one).toBe(1));\n"),
];

/// Publishes a green tree, and then has `module` throw.
fn changed_after_breaking(gate: &Gate, module: &str) -> Run {
    gate.publish();
    gate.check("--only test").green();
    gate.write(module, "throw new Error('broken');\n");
    changed(gate)
}

#[test]
fn vitest() {
    let gate = project(VITEST);
    let case = Case {
        adapter: "vitest",
        check: "test",
        files: &[SOURCE, TEST],
        configs: &[
            ("vitest.config.js", "export default {};\n"),
            ("../vite.config.js", "export default {};\n"),
        ],
        fault: ("src/one.js", "export const one = 2;\n"),
        names: Some("src/one.test.js"),
        stores_failure: false,
        ..Case::EMPTY
    };
    case.prove(&gate);
    assert_eq!(gate.json(".check/test.json")["numFailedTests"], 1);
}

#[test]
fn vitest_measures_coverage_only_with_a_provider_or_a_config_that_wants_one() {
    let gate = project(&["vitest"]);
    write_all(&gate, &[SOURCE, TEST]);
    let measures = |run: Run| run.entry("test")["argv"].to_string().contains("--coverage");
    assert!(!measures(fresh(&gate, "test").green()));
    let config = "export default { test: { coverage: { thresholds: { lines: 100 } } } };\n";
    write_all(
        &gate,
        &[
            ("vitest.config.js", config),
            ("src/one.js", "export const one = 1;\nexport function two() {\n  return 2;\n}\n"),
        ],
    );
    assert!(measures(fresh(&gate, "test").red("test")));
}

/// The stand-in does as Vite 5 does with each project's config.
#[test]
fn an_old_vitest_is_stored_at_once_though_it_copies_its_configs() {
    let gate = project(&[]);
    amend(&gate, json!({ "devDependencies": { "vitest": "1" } }));
    let installed = ("node_modules/vitest/package.json", r#"{"version": "1.6.0"}"#);
    write_all(&gate, &[installed, ("a/package.json", "{}"), ("a/vite.config.js", "")]);
    gate.write_script("node_modules/.bin/vitest", "touch c.mjs a/c.mjs; rm c.mjs a/c.mjs");
    fresh(&gate, "test").green();
    replayed(&gate, "test");
}

#[test]
fn vitest_runs_again_in_ci_where_it_refuses_a_focused_test() {
    let gate = project(VITEST);
    write_all(&gate, &[SOURCE, TEST]);
    gate.edit(TEST.0, "test('one'", "test.only('one'");
    fresh(&gate, "test").green();
    gate.check_with(&[("CI", "true")], "--only test").red("test");
}

#[test]
fn two_coverage_runs_in_one_directory_take_turns() {
    let gate = project(VITEST);
    write_all(&gate, &[SOURCE, TEST]);
    let again = json!({ "command": "pnpm", "args": ["exec", "vitest", "run", "--coverage"], "order": "any" });
    gate.configure(json!({ "checks": { "again": again } }));
    gate.check("--only test,again --concurrency 2").green().selected("test again");
}

#[test]
fn under_changed_vitest_finds_a_module_that_no_import_names() {
    for load in [
        "await import(`${import.meta.dirname}/${'own'}.js`);",
        "(await import('node:child_process')).execFileSync('node', ['src/own.js']);",
    ] {
        let gate = project(&["vitest"]);
        write_all(&gate, &[SOURCE, ("src/own.js", "")]);
        gate.write(TEST.0, format!("{}{load}\n", TEST.1));
        changed_after_breaking(&gate, "src/own.js").red("test");
    }
}

#[test]
fn vitest_writes_no_snapshot_threshold_or_report_that_git_would_show() {
    let gate = project(VITEST);
    let config =
        "export default { test: { coverage: { thresholds: { lines: 1, autoUpdate: true } } } };";
    write_all(&gate, &[SOURCE, TEST, ("vitest.config.js", config), ("coverage/own.js", "")]);
    fresh(&gate, "test").green();
    replayed(&gate, "test");
    gate.edit(TEST.0, "toBe(1)", "toMatchInlineSnapshot()");
    fresh(&gate, "test").red("test");
}

#[test]
fn an_older_vitest_writes_no_snapshot_either() {
    for lockfile in ["pnpm-lock.yaml", "package-lock.json", "yarn.lock"] {
        let gate = project(&[]);
        gate.sh(&format!("rm pnpm-lock.yaml; touch {lockfile}"));
        amend(&gate, json!({ "devDependencies": { "vitest": "*" } }));
        link(&gate, &toolbox(&gate).join("old"), "vitest");
        write_all(&gate, &[SOURCE, TEST]);
        fresh(&gate, "test").green();
        gate.edit(TEST.0, "toBe(1)", "toMatchSnapshot()");
        fresh(&gate, "test").red("test");
    }
}

#[test]
fn a_users_own_changed_args_narrow_vitest() {
    let gate = project(&["vitest"]);
    let other = "import { test } from 'vitest';\ntest('other', () => {});\n";
    write_all(&gate, &[SOURCE, TEST, ("other.test.js", other)]);
    let test = json!({ "use": "vitest", "changedArgs": ["--changed", "{base}"] });
    gate.configure(json!({ "checks": { "test": test } }));
    gate.publish();
    gate.edit(SOURCE.0, "1", "2 - 1");
    changed(&gate).green();
    assert_eq!(gate.json(".check/test.json")["numTotalTests"], 1);
}

#[test]
fn jest() {
    let case = Case {
        adapter: "jest",
        check: "test",
        files: JEST_FILES,
        configs: &[
            ("jest.config.json", r#"{"verbose": true}"#),
            ("../.browserslistrc", "node 20\n"),
        ],
        fault: ("one.js", "exports.one = 2;\n"),
        names: Some("one.test.js"),
        stores_failure: false,
        ..Case::EMPTY
    };
    case.prove(&with_jest());
}

#[test]
fn jest_writes_no_coverage_that_git_would_show() {
    let gate = with_jest();
    write_all(&gate, JEST_FILES);
    gate.write("coverage/lcov.info", "Committed.");
    for config in [
        "// coverageDirectory: 'dist',\nmodule.exports = { collectCoverage: true };",
        "module.exports = { collectCoverage: true, coverageDirectory: '<rootDir>/seen' };",
    ] {
        gate.sh("rm -f jest.config.json");
        gate.write("jest.config.js", config);
        fresh(&gate, "test").green();
    }
    gate.edit("jest.config.js", "seen", "dist");
    fresh(&gate, "test").green();
    assert!(gate.has("dist/lcov.info"));
}

#[test]
fn under_changed_jest_finds_a_module_that_no_import_names() {
    for load in [
        "require(['.', 'own.js'].join('/'));",
        "require('child_process').execFileSync('node', ['own.js']);",
    ] {
        let gate = with_jest();
        write_all(&gate, &[JEST_FILES[0], ("own.js", "")]);
        gate.write("one.test.js", format!("test('one', () => {{ {load} }});\n"));
        changed_after_breaking(&gate, "own.js").red("test");
    }
}

#[test]
fn stryker() {
    let case = Case {
        adapter: "stryker",
        check: "mutation",
        files: &[
            (
                "stryker.config.json",
                r#"{"mutate": ["src/yes.js"], "commandRunner": {"command": "node test.js"},
                    "thresholds": {"break": 100}, "concurrency": 1}"#,
            ),
            ("src/yes.js", "export const yes = true;\n"),
            ("test.js", "import { yes } from './src/yes.js';\nif (!yes) process.exit(1);\n"),
        ],
        fault: ("test.js", "import './src/yes.js';\n"),
        names: Some("mutation"),
        stores_failure: false,
        ..Case::EMPTY
    };
    let gate = project(&["@stryker-mutator/core"]);
    case.prove(&gate);
    assert!(gate.read(".check/mutation.stdout.txt").contains("src/yes.js"));
}

fn with_jest() -> Gate {
    let gate = project(&["jest"]);
    amend(&gate, json!({ "type": "commonjs" }));
    gate
}

fn changed(gate: &Gate) -> Run {
    gate.check("--only test --changed")
}

const BROKEN: File = ("src/one.js", "export const one = 2;\n");

fn test_with(import: &str) -> String {
    format!(
        "{import}\nimport {{ one }} from '../src/one.js';\nit('one', () => {{ if (one !== 1) throw new Error('not one'); }});\n"
    )
}

#[track_caller]
fn prove_runner(gate: &Gate, adapter: &'static str, import: &str, configs: &'static [File]) {
    gate.write("test/one.test.js", test_with(import));
    let names = Some("test/one.test.js");
    let case = Case {
        adapter,
        check: "test",
        files: &[SOURCE],
        configs,
        fault: BROKEN,
        names,
        ..Case::EMPTY
    };
    Case { stores_failure: false, ..case }.prove(gate);
    gate.configure(json!({ "checks": { "test": adapter } }));
}

#[test]
fn node_test() {
    let gate = project(&[]);
    prove_runner(&gate, "node-test", "import { it } from 'node:test';", &[]);
    gate.remove("test");
    fresh(&gate, "test").red("test").says("no test to run");
    gate.configure(json!({ "checks": { "test": { "use": "node-test", "args": ["--test"] } } }));
    fresh(&gate, "test").red("test").says("no test to run");
}

#[test]
fn mocha() {
    let gate = project(&["mocha"]);
    prove_runner(&gate, "mocha", "", &[("../.mocharc.yml", "reporter: dot\n")]);
    gate.write("test/one.test.js", "describe('nothing', () => {});\n");
    fresh(&gate, "test").red("test").says("no test to run");
    gate.write("test/one.test.js", "it('leaves', () => process.exit(0));\n");
    fresh(&gate, "test").red("test").says("before the end");
}

#[test]
fn bun_test() {
    let gate = project(&[]);
    gate.remove("pnpm-lock.yaml");
    gate.write("bun.lock", "");
    let lcov = &[("bunfig.toml", "[test]\ncoverage = true\ncoverageReporter = 'lcov'\n")];
    prove_runner(&gate, "bun-test", "import { it } from 'bun:test';", lcov);
    gate.write("test/one.test.js", "");
    fresh(&gate, "test").red("test").says("no test to run");
    gate.write("test/one.test.js", "test('new', () => expect(1).toMatchInlineSnapshot());\n");
    fresh(&gate, "test").red("test");
}

#[test]
fn buns_tests_see_the_callers_own_ci_variable() {
    let gate = project(&[]);
    gate.configure(json!({ "checks": { "test": "bun-test" } }));
    let test = "test('a', () => expect(process.env.CI).toBe(process.env.WANTED));\n";
    gate.write("one.test.js", test);
    fresh(&gate, "test").green();
    for value in ["false", "1", "true"] {
        gate.check_with(&[("CI", value), ("WANTED", value)], "--only test").green();
    }
    gate.write("bunfig.toml", "[test]\npreload = './ready.js'\n");
    gate.write("ready.js", "if (process.env.CI) throw 1;\n");
    fresh(&gate, "test").green();
    gate.write("two.test.js", "test('new', () => expect(1).toMatchInlineSnapshot());\n");
    fresh(&gate, "test").red("test");
}

#[test]
fn bun_writes_no_report_that_its_config_names_and_no_empty_snapshot() {
    let gate = project(&[]);
    let test = test_with("import { it } from 'bun:test';") + "if (!globalThis.ready) throw 1;\n";
    let config = "[test]\nroot = 'test'\npreload = ['./ready.js']\ncoverage = true\n\
                  coverageReporter = ['lcov']\ncoverageDir = 'cov'\nreporter.junit = 'junit.xml'\n";
    for (path, text) in [
        SOURCE,
        ("test/one.test.js", &test),
        ("outside.test.js", "throw 1;\n"),
        ("ready.js", "globalThis.ready = true;\n"),
        ("junit.xml", "kept"),
        ("bunfig.toml", config),
    ] {
        gate.write(path, text);
    }
    fresh(&gate, "test").green().shows("test", json!({ "adapter": "bun-test" }));
    gate.sh("mv bunfig.toml ci.toml");
    amend(&gate, json!({ "scripts": { "test": "bun test --config=ci.toml" } }));
    fresh(&gate, "test").green();
    for name in ["new", "old"] {
        let test = "test('a', () => expect(1).toMatchSnapshot());\n";
        gate.write(format!("test/{name}.test.js"), test);
    }
    let heading = "// Bun Snapshot v1, https://bun.sh/docs/test/snapshots\n";
    gate.write("test/__snapshots__/old.test.js.snap", heading);
    fresh(&gate, "test").red("test");
}
