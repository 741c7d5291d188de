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
fn a_django_app_is_tested_by_its_own_script() {
    let gate = Gate::new();
    gate.run("bash", &["-ec", MAKE_VENV]).exits(0);
    let script = DJANGO[1].1.replace("line()", "line(['', 'test', *__import__('sys').argv[1:]])");
    gate.write("runtests.py", &script);
    let test = TEST
        .replace("import unittest", "import django.test as unittest")
        .replace("TestCase", "SimpleTestCase");
    gate.write("shop/tests.py", test);
    write_all(&gate, &[DJANGO[0], SOURCE, ("setup.py", ""), ("shop/__init__.py", "")]);
    fresh(&gate, "test").green().shows("test", json!({ "adapter": "runtests" }));
    gate.edit("app.py", "100", "101");
    fresh(&gate, "test").red("test");

    gate.sh("mkdir bin; mv runtests.py settings.py app.py shop bin");
    gate.write("tox.ini", "[testenv]\ncommands = coverage run ./bin/runtests.py bin\n");
    super::own::workflow(&gate, &["python -m tox --py current"]);
    fresh(&gate, "test").red("test").says("shop/tests.py");
    gate.edit("bin/app.py", "101", "100");
    fresh(&gate, "test").green();
}

#[test]
fn tests_refuse_a_compiled_module_that_is_older_than_its_source() {
    let gate =
        with_install(&[("demo/__init__.py", ""), ("src/lib.rs", ""), ("tests/a.rs", "")], &[]);
    gate.sh("echo '*.so' >>.gitignore; touch demo/native.so conftest.py; sleep 0.1");
    gate.check("--only test").green();
    gate.write("tests/a.rs", "// No part of it.");
    gate.check("--only test").green();
    gate.write("src/lib.rs", "fn new() {}");
    gate.check("--only test").red("test").says("built before src/lib.rs changed");
    gate.sh("mkdir target; touch target/libdemo.so demo/other.so");
    gate.check("--only test").red("test");
    gate.sh("rm demo/other.so; echo again >demo/native.so; sleep 0.1; echo >>src/lib.rs");
    gate.check("--only test").red("test");
    gate.sh("echo again >demo/native.so; sleep 0.1");
    gate.check("--only test").green();
    let build = json!({ "command": "touch", "args": ["demo/native.so"], "order": "first" });
    gate.configure(json!({ "checks": { "native": build } }));
    gate.write("src/lib.rs", "");
    gate.check("--only native,test").green();
    let idle = json!({ "command": "true", "order": "first" });
    gate.configure(json!({ "checks": { "idle": idle, "test": { "needs": ["idle"] } } }));
    gate.check("--only idle,test").green();
    gate.sh("sleep 0.1; echo // >src/lib.rs");
    gate.check("--only idle,test").red("test").says("built before src/lib.rs changed");
    gate.sh(": >src/lib.rs");
    gate.check("--only idle,test").green();
}

#[test]
fn a_compiled_module_is_judged_without_a_store_too() {
    let manifest = "[package]\nname = 'demo'\nversion = '0.1.0'\nedition = '2024'\n";
    let files = [("demo/__init__.py", ""), ("src/lib.rs", ""), ("Cargo.toml", manifest)];
    let gate = with_install(&files, &[]);
    let targets =
        json!({ "rs": { "lang": "rust", "root": "." }, "py": { "lang": "python", "root": "." } });
    gate.configure(json!({ "targets": targets }));
    gate.sh(
        "printf '*.so\\ntarget\\n' >>.gitignore; cargo generate-lockfile; touch demo/native.so",
    );
    // cargo's check gives its sources a fresh mtime each time.
    for _ in 0..2 {
        gate.check("--no-cache --only rs:types,py:test").green();
    }
    gate.sh("sleep 0.1; echo // >src/lib.rs");
    for flags in ["--no-cache", "--no-cache", ""] {
        let run = gate.check(&format!("{flags} --only rs:types,py:test"));
        run.red("py:test").says("built before src/lib.rs changed");
    }
}

/// A project named `demo` with a pytest of its own, and `installed` as the files of its install.
fn with_install(source: &[File], installed: &[File]) -> Gate {
    let gate = Gate::new();
    gate.sh(r#"toolbox=$(dirname "$(readlink -f "$(command -v pytest)")")
        "$toolbox/python3" -m venv --without-pip .venv; echo .venv >>.gitignore
        echo "$toolbox"/../lib/*/site-packages >"$(echo .venv/lib/*/site-packages)/pytest.pth"
        sed "1s|.*|#!$PWD/.venv/bin/python3|" "$toolbox/pytest" >.venv/bin/pytest; chmod +x .venv/bin/pytest"#);
    let library = gate.sh("echo .venv/lib/*/site-packages").trim().to_owned();
    installed.iter().for_each(|(file, text)| gate.write(format!("{library}/{file}"), text));
    let record =
        String::from_iter(installed.iter().map(|(file, _)| format!("{file},sha256=x,1\n")));
    gate.write(format!("{library}/demo-1.dist-info/RECORD"), record);
    gate.write("pyproject.toml", "[project]\nname = 'Demo'\nversion = '1'\n");
    gate.write("tests/test_it.py", "import demo\n\n\ndef test_it():\n    pass\n");
    write_all(&gate, source);
    gate
}

#[test]
fn tests_import_the_source_and_not_a_copy_that_is_installed() {
    for (file, installed) in [
        ("src/demo/__init__.py", &[("demo/__init__.py", "")][..]),
        ("demo/__init__.py", &[("demo/__init__.py", "")]),
        ("src/demo.py", &[("demo.py", "")]),
        ("code/new/demo/__init__.py", &[("demo/__init__.py", "")]),
        ("src/demo/__init__.py", &[]),
        // As pdm-backend leaves an editable install.
        ("src/demo/__init__.py", &[("demo.pth", ""), (".gitignore", "*")]),
    ] {
        let gate = with_install(&[(file, "")], installed);
        fresh(&gate, "test").green();
        gate.write(file, "raise SystemError\n");
        fresh(&gate, "test").red("test").says("SystemError");
    }
}

#[test]
fn so_they_do_if_the_install_has_no_record_or_is_another_checkouts() {
    for install in [
        "mkdir demo demo-1-py3.egg-info; touch demo/__init__.py",
        "mkdir Demo-1.egg-info; touch demo.py; echo demo >Demo-1.egg-info/top_level.txt",
        "mkdir -p demo-1.egg/demo; touch demo-1.egg/demo/__init__.py; echo demo-1.egg >easy.pth",
        "w=$OLDPWD/w; git init -q $w; echo /w >>$w/../.gitignore; touch $w/demo.py; echo $w | tee demo.egg-link >easy.pth",
        "touch ~/demo.py; echo ~ | tee demo.egg-link >easy.pth",
        "touch ~/demo.py; echo ~ >_demo.pth; mkdir demo-1.dist-info; echo _demo.pth,, >demo-1.dist-info/RECORD",
    ] {
        let gate = with_install(&[("demo/__init__.py", "")], &[]);
        gate.sh(&format!("cd .venv/lib/*/site-packages; rm -r demo-1.dist-info; {install}"));
        fresh(&gate, "test").green();
        gate.write("demo/__init__.py", "raise SystemError\n");
        fresh(&gate, "test").red("test").says("SystemError");
    }
}

#[test]
fn of_several_sources_the_manifest_must_name_one() {
    let sources =
        [("archive/demo/__init__.py", ""), ("code/demo/__init__.py", "raise SystemError\n")];
    let gate = with_install(&sources, &[("demo/__init__.py", "")]);
    gate.check("--only test").red("test").says("has several files");
    gate.sh("printf '[tool.setuptools.packages.find]\nwhere = [\"code\"]\n' >>pyproject.toml");
    fresh(&gate, "test").red("test").says("SystemError");
}

#[test]
fn an_install_with_built_files_is_used_only_while_it_is_current() {
    let text = "open(__path__[0] + '/built.so')\n";
    let installed = [("demo/__init__.py", text), ("demo/built.so", "")];
    let gate = with_install(&[("src/demo/__init__.py", text)], &installed);
    fresh(&gate, "test").green();
    gate.write("src/demo/__init__.py", "");
    gate.check("--only test").red("test").says("whose demo/__init__.py is not the repo's");
}

#[test]
fn a_src_that_is_not_the_projects_package_hides_no_other_module() {
    let gate = with_install(&[("src/email/__init__.py", ""), ("tests/demo.py", "")], &[]);
    fresh(&gate, "test").green();
}
