//! The ts pack's test runners, and how they narrow under `--changed`.

use serde_json::json;

use super::node::{amend, project};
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
fn vitest_narrows_to_a_changed_module_and_not_to_a_fixture() {
    let gate = project(VITEST);
    let reader = "import { readFileSync } from 'node:fs';\nimport { expect, test } from 'vitest';\n\
                  test('data', () => expect(readFileSync('data.txt', 'utf8')).toBe('good'));\n";
    write_all(&gate, &[SOURCE, TEST, ("data.test.js", reader), ("data.txt", "good")]);
    gate.publish();
    gate.edit(SOURCE.0, "1", "2 - 1");
    assert!(was_narrowed(&changed(&gate).green()));
    assert_eq!(gate.json(".check/test.json")["numTotalTests"], 1);
    gate.write("data.txt", "bad");
    assert!(!was_narrowed(&changed(&gate).red("test")));
}

#[test]
fn vitest_runs_whole_where_its_config_names_a_module_without_an_ending() {
    let gate = project(VITEST);
    let config = "export default { test: { snapshotSerializers: ['src/own'] } };\n";
    let own = "export default { test: () => false, serialize: () => '' };\n";
    write_all(&gate, &[SOURCE, TEST, ("vitest.config.js", config), ("src/own.js", own)]);
    changed_after_breaking(&gate, "src/own.js").red("test");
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
fn jest_narrows_to_a_changed_module_and_not_to_its_config_or_setup() {
    let gate = with_jest();
    write_all(&gate, &JEST_FILES[1..]);
    write_all(&gate, &[("jest.config.js", "module.exports = {};\n"), ("start.js", "")]);
    gate.publish();
    gate.edit("one.js", "1", "2");
    assert!(was_narrowed(&changed(&gate).red("test")));

    gate.git(&["checkout", "one.js"]);
    gate.edit("jest.config.js", "{}", "{ injectGlobals: false }");
    assert!(!was_narrowed(&changed(&gate).red("test")));

    gate.edit("jest.config.js", "injectGlobals: false", "setupFiles: ['./start.js']");
    gate.publish();
    gate.write("start.js", "throw new Error('broken');\n");
    assert!(!was_narrowed(&changed(&gate).red("test")));
}

#[test]
fn jest_runs_whole_where_the_config_above_its_target_names_a_setup_file() {
    let gate = with_jest();
    amend(&gate, json!({ "jest": { "setupFiles": ["./a/start.js"] } }));
    write_all(&gate, &[("a/start.js", ""), ("a/one.test.js", "test('one', () => {});\n")]);
    let target = json!({ "lang": "ts", "root": "a", "checks": { "test": "jest" } });
    gate.configure(json!({ "targets": { "a": target } }));
    changed_after_breaking(&gate, "a/start.js").red("a:test");
}

#[test]
fn jest_runs_whole_where_an_installed_package_gives_it_settings() {
    let gate = with_jest();
    let preset = "module.exports = { setupFiles: ['<rootDir>/start.js'] };\n";
    write_all(&gate, &JEST_FILES[1..]);
    gate.write("node_modules/house-style/jest-preset.js", preset);
    for settings in ["{ preset: 'house-style' }", "require('house-style/jest-preset')"] {
        gate.write("jest.config.js", format!("module.exports = {settings};\n"));
        gate.write("start.js", "");
        changed_after_breaking(&gate, "start.js").red("test");
    }
}

#[test]
fn jest_runs_whole_where_its_config_works_out_a_path() {
    let gate = with_jest();
    write_all(&gate, &JEST_FILES[1..]);
    for path in ["require('path').join(__dirname, 'own')", "process.cwd() + '/own'"] {
        gate.write(
            "jest.config.js",
            format!("module.exports = {{ snapshotSerializers: [{path}] }};\n"),
        );
        gate.write("own.js", "exports.test = () => false;\n");
        assert!(!was_narrowed(&changed_after_breaking(&gate, "own.js").red("test")));
    }
}

#[test]
fn vitest_runs_whole_where_its_config_names_a_script_without_a_leading_dot() {
    let gate = project(VITEST);
    let config = ("vitest.config.js", "export default { test: { runner: 'src/own.js' } };\n");
    let runner = ("src/own.js", "export { TestRunner as default } from 'vitest';\n");
    write_all(&gate, &[SOURCE, TEST, config, runner]);
    assert!(!was_narrowed(&changed_after_breaking(&gate, "src/own.js").red("test")));
}

#[test]
fn jest_runs_whole_where_a_module_reaches_a_test_unseen_by_its_graph() {
    let test = |body: &str| format!("{body}\ntest('one', () => {{}});\n");
    let on_node = "const paths = [require.resolve('jest')];\n\
                   module.exports = require(require.resolve('jest-environment-node', { paths }));\n";
    let plugin = "module.exports = () => ({});\n";
    for (body, module, other) in [
        ("require('./café.js');", ("café.js", ""), None),
        (
            "jest.mock('fs'); require('fs');",
            ("own.js", ""),
            Some(("__mocks__/fs.js", "require('../own.js');")),
        ),
        ("/** @jest-environment ./own.js */", ("own.js", on_node), None),
        ("", ("own.js", plugin), Some((".babelrc", r#"{"plugins": ["./own.js"]}"#))),
    ] {
        let gate = with_jest();
        write_all(&gate, &[JEST_FILES[0], module]);
        write_all(&gate, other.as_slice());
        gate.write("one.test.js", test(body));
        changed_after_breaking(&gate, module.0).red("test");
    }
}

#[test]
fn vitest_runs_whole_where_a_module_is_required() {
    let gate = project(VITEST);
    write_all(&gate, &[SOURCE, TEST, ("src/a.cjs", "require('./b.cjs');\n"), ("src/b.cjs", "")]);
    gate.edit(TEST.0, "import { one }", "import './a.cjs';\nimport { one }");
    changed_after_breaking(&gate, "src/b.cjs").red("test");
}

#[test]
fn vitest_runs_whole_where_coverage_has_a_threshold() {
    let gate = project(VITEST);
    let coverage = "{ include: ['src/**'], thresholds: { lines: 100 } }";
    gate.write(
        "vitest.config.js",
        format!("export default {{ test: {{ coverage: {coverage} }} }};\n"),
    );
    write_all(&gate, &[SOURCE, TEST]);
    gate.publish();
    gate.check("--only test").green();
    gate.edit(TEST.0, "import { one } from './one.js'", "const one = 1");
    changed(&gate).red("test");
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

fn was_narrowed(run: &Run) -> bool {
    run.entry("test")["argv"].to_string().contains("--changed")
}
