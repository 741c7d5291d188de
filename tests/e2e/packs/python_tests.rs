//! unittest, and Django's runner.

use serde_json::json;

use super::{Case, File, fresh, write_all};
use crate::gate::support::Gate;

const SOURCE: File = ("app.py", "N = 100\n");
const BROKEN: File = ("app.py", "N = 2\n");
const TEST: &str = "import unittest\nimport app\n\n\nclass T(unittest.TestCase):\n    \
                    def test_n(self):\n        self.assertEqual(app.N, 100)\n";

pub const DJANGO: &[File] = &[
    ("settings.py", "SECRET_KEY = 'a'\n"),
    (
        "manage.py",
        "import os\nfrom django.core.management import execute_from_command_line\n\
         os.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\nexecute_from_command_line()\n",
    ),
];

/// Makes a `.venv` that finds the toolbox's packages.
pub const MAKE_VENV: &str = "own=$(dirname $(dirname $(readlink -f $(command -v pytest))))
    $own/bin/python -m venv --without-pip .venv; echo '*' >.venv/.gitignore
    cd .venv/lib/*/site-packages; ln -s $own/lib/*/site-packages/{django,asgiref,sqlparse} .";

#[test]
fn unittest_finds_tests_outside_packages_and_sees_past_stale_bytecode() {
    let gate = Gate::new();
    gate.run("bash", &["-ec", MAKE_VENV]).exits(0);
    Case {
        adapter: "unittest",
        check: "test",
        files: &[("setup.py", ""), SOURCE, ("tests/test_app.py", TEST)],
        fault: BROKEN,
        names: Some("tests/test_app.py"),
        stores_failure: false,
        ..Case::EMPTY
    }
    .prove(&gate);
    write_all(&gate, &[SOURCE, ("more/test_more.py", TEST)]);
    fresh(&gate, "test").green();
    gate.edit("more/test_more.py", "100", "101");
    fresh(&gate, "test").red("test").says("more/test_more.py");

    gate.remove("more");
    gate.sh(".venv/bin/python -m unittest discover -s tests");
    gate.backdate("app.py", "100", "200");
    fresh(&gate, "test").red("test");

    gate.remove("tests");
    gate.configure(json!({ "requirePins": true, "checks": { "test": "unittest" } }));
    gate.check("--only test").red("test");
    assert!(gate.read(".check/test.stderr.txt").contains("Ran 0 tests"));
}

#[test]
fn django_runs_in_the_projects_environment() {
    let gate = Gate::new();
    gate.run("bash", &["-ec", MAKE_VENV]).exits(0);
    write_all(&gate, DJANGO);
    Case {
        adapter: "django-test",
        check: "test",
        files: &[SOURCE, ("shop/__init__.py", ""), ("shop/tests.py", TEST)],
        fault: BROKEN,
        names: Some("shop/tests.py"),
        stores_failure: false,
        ..Case::EMPTY
    }
    .prove(&gate);
    gate.remove("shop/__init__.py");
    fresh(&gate, "test").red("test").says("no test to run");
}

#[test]
fn tests_import_the_source_and_not_a_copy_that_is_installed() {
    // pytest itself depends on a package of this name.
    for (package, is_installed) in
        [("src/iniconfig", true), ("iniconfig", true), ("src/own", false)]
    {
        let (gate, name) = (Gate::new(), package.trim_start_matches("src/"));
        gate.write("pyproject.toml", format!("[project]\nname = '{name}'\nversion = '1'\n"));
        gate.write("tests/test_it.py", format!("import {name}\n\n\ndef test_it():\n    pass\n"));
        if is_installed {
            let find =
                r#"$(dirname "$(readlink -f "$(command -v pytest)")")/../lib/*/site-packages"#;
            gate.sh(&format!("mkdir -p {package}; cp {find}/{name}/*.py {package}"));
        } else {
            gate.write(format!("{package}/__init__.py"), "");
        }
        fresh(&gate, "test").green();
        gate.sh(&format!("echo 'raise SystemError' >>{package}/__init__.py"));
        fresh(&gate, "test").red("test");
    }
}
