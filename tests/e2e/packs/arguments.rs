//! A test that reads its process's arguments sees the repo's own, whatever flags we add.

use serde_json::json;

use super::fresh;
use super::node::{amend, project};
use crate::gate::support::Gate;
use crate::sandbox::binary;

/// `test` asserts that the arguments are those in the variable `WANTED`.
fn sees_only_the_repos_arguments(runner: &str, file: &str) {
    let gate = project(&[runner]);
    let test = "it('sees', () => {
  const { argv, env } = process;
  const seen = [argv.slice(2).join(' '), env.NODE_OPTIONS, env.CHECKRIDE_ARGUMENTS].join('');
  if (seen !== env.WANTED) throw new Error(seen);
});\n";
    gate.write(file, test);
    amend(&gate, json!({ "type": "commonjs" }));
    for (script, wanted) in [(runner.to_owned(), ""), (format!("{runner} --color"), "--color")] {
        amend(&gate, json!({ "scripts": { "test": script } }));
        for flags in ["--only test", "--only test --no-cache"] {
            gate.check_with(&[("WANTED", wanted)], flags).green();
        }
    }
    gate.check_with(&[("WANTED", "")], "--only test").red("test");
    let said =
        gate.sh(&format!("WANTED=--bail {} node_modules/.bin/{runner} --bail 2>&1", binary("ck")));
    assert!(said.contains("1 passed"), "{said}");
    amend(&gate, json!({ "scripts": { "test": format!("NODE_OPTIONS=--no-warnings {runner}") } }));
    let said = gate.sh(&format!("WANTED=--no-warnings {} npm test 2>&1", binary("ck")));
    assert!(said.contains("1 passed"), "{said}");
}

#[test]
fn jest() {
    sees_only_the_repos_arguments("jest", "one.test.js");
}

#[test]
fn ck_leaves_jest_its_own_filter() {
    let gate = project(&["jest"]);
    let scripts = json!({ "test": "NODE_OPTIONS=--no-warnings jest" });
    let jest = json!({ "filter": "<rootDir>/keep.js" });
    amend(&gate, json!({ "type": "commonjs", "scripts": scripts, "jest": jest }));
    gate.write(
        "keep.js",
        "module.exports = (all) => ({ filtered: all.filter((it) => it.endsWith('a.test.js')) });",
    );
    let parse = "require('util').parseArgs({ args: process.argv.slice(2) })";
    gate.write("a.test.js", format!("it('passes', () => void {parse});"));
    gate.write("b.test.js", "throw 1;");
    assert!(gate.sh(&format!("{} npm test 2>&1", binary("ck"))).contains("1 passed"));
}

#[test]
fn mocha() {
    sees_only_the_repos_arguments("mocha", "test/one.js");
}

#[test]
fn pytest() {
    let gate = Gate::new();
    gate.write("pyproject.toml", "[tool.pytest.ini_options]\n");
    let test = "import argparse, os\n\n\ndef test_it():\n    argparse.ArgumentParser().parse_args()
    assert not {'PYTHONPATH', 'PYTEST_PLUGINS', 'CHECKRIDE_ARGUMENTS'} & set(os.environ)\n";
    gate.write("test_it.py", test);
    fresh(&gate, "test").green();
    gate.check_with(&[("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")], "--only test").green();
    gate.configure(json!({ "checks": { "test": { "use": "pytest", "split": true } } }));
    gate.check("--only test").green();
    gate.remove("checkride.config.json");
    let workflow = "on: pull_request\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:
      - run: pytest -v\n";
    gate.write(".github/workflows/ci.yml", workflow);
    gate.check("--only test").red("test").says("SystemExit: 2");
    // Its children do not get the directory that `-m` puts on its import path.
    gate.edit(".github/workflows/ci.yml", "pytest -v", "python -m pytest");
    gate.check("--only test").green();
    // Nor does our plugin count towards a threshold.
    let measured = "coverage run --branch -m pytest && coverage report --fail-under=100";
    gate.edit(".github/workflows/ci.yml", "python -m pytest", measured);
    gate.check("--only test").green();
    gate.write("test_it.py", format!("{test}\n\ndef unused():\n    pass\n"));
    gate.check("--only test").red("test");
}

#[test]
fn ck_loads_its_pytest_plugin_only_in_a_way_that_python_allows() {
    let gate = Gate::new();
    gate.write("test_it.py", "def test_it():\n    pass\n");
    let python = r#""$(dirname "$(readlink -f "$(command -v pytest)")")/python3""#;
    let ck = |line: &str| gate.sh(&format!("{} {line} 2>&1", binary("ck")));
    assert!(ck(&format!("{python} -Im pytest")).contains("1 passed"));
    for line in ["pytest --disable-plugin-autoload", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest"] {
        ck(line);
        assert!(ck(line).contains("nothing new"), "{line}");
    }
}

#[test]
fn cks_pytest_plugin_stays_out_of_the_coverage_data() {
    let gate = Gate::new();
    gate.write("test_it.py", "def test_it():\n    pass\n");
    for flags in ["", "--source=."] {
        let line = format!("{} coverage run {flags} -m pytest >&2; coverage report", binary("ck"));
        let report = gate.sh(&line);
        assert!(report.contains("test_it.py") && !report.contains("ck_pytest"), "{report}");
    }
}

#[test]
fn a_test_gets_the_variables_of_its_package_script_whoever_started_checkride() {
    let gate = project(&["jest"]);
    let test = "const { npm_package_name, npm_package_version, npm_lifecycle_event } = process.env;
it('sees', () => expect([npm_package_name, npm_package_version[0], npm_lifecycle_event]).toEqual(['a', '1', 'test']));";
    gate.write("one.test.js", test);
    let scripts = json!({ "test": "jest" });
    amend(
        &gate,
        json!({ "type": "commonjs", "name": "a", "version": "1.0.0", "scripts": scripts }),
    );
    gate.check("--only test").green();
    let launched = [("npm_package_name", "root"), ("npm_package_version", "2"), ("UV", "uv")];
    gate.check_with(&launched, "--only test").green().shows("test", json!({ "cached": true }));
    gate.commit();
    gate.publish();
    amend(&gate, json!({ "version": "1.1.0" }));
    gate.run(binary("checkride"), &["guard"]).exits(0);
}
