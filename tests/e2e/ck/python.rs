//! pytest, ruff and mypy.

use rustix::process::Signal;

use super::*;
use crate::packs::python_tests::{DJANGO, MAKE_VENV};

const TESTS: &str = "\
import pytest
def test_adds():
    assert 1 + 1 == 3
def test_place(tmp_path):
    raise ValueError(f'{object()} in {tmp_path}')
@pytest.mark.parametrize('text', ['a - b::c'])
def test_text(text):
    assert text == 'ok'
";

fn project(tests: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    // Cached bytecode would survive an edit of the same size within one second.
    sandbox.set_env("PYTHONDONTWRITEBYTECODE", "1");
    sandbox.write("pytest.ini", "[pytest]\n");
    sandbox.write("test_demo.py", tests);
    sandbox
}

#[test]
fn red_to_green_with_pytest() {
    let sandbox = project(TESTS);
    first(&sandbox, "pytest", 1, "0 passed, 3 failed").says("short test summary");
    sandbox.edit("test_demo.py", "import pytest", "import pytest\ndef open(");
    step(&sandbox, "pytest", 1, "1 new, 0 fixed, 3 not checked").says("SyntaxError");
    sandbox.edit("test_demo.py", "def open(", "# A note.");
    step(&sandbox, "pytest", 0, "0 new, 1 fixed").says("test_text[a - b::c] test_demo.py:9");
    rename(&sandbox, "test_demo.py", "test_moved.py");
    step(&sandbox, "pytest", 0, "nothing new");
    sandbox.edit("test_moved.py", "1 + 1 == 3", "1 + 1 == 4");
    sandbox.edit("test_moved.py", "def test_place", "@pytest.mark.xfail\ndef test_place");
    sandbox.edit("test_moved.py", "def test_text", "def unused_text");
    step(&sandbox, "pytest", 0, "0 new, 0 fixed, 1 changed, 1 skipped, 1 removed").says("== 4");
    sandbox.write("test_moved.py", "def test_adds():\n    pass\ndef test_place():\n    pass\n");
    step(
        &sandbox,
        "pytest",
        0,
        "2 passed, 0 failed, 0 ignored; 0 errors, 0 warnings, 0 new, 2 fixed",
    );
}

#[test]
fn tests_that_pytest_leaves_out_are_not_checked() {
    let mut sandbox = project(TESTS);
    first(&sandbox, "pytest", 1, "0 passed, 3 failed");
    for options in ["-x", "-k adds", "--lf"] {
        if options == "--lf" {
            sandbox
                .write(".pytest_cache/v/cache/lastfailed", r#"{"test_demo.py::test_adds": true}"#);
        }
        sandbox.set_env("PYTEST_ADDOPTS", options);
        step(
            &sandbox,
            "pytest",
            0,
            "1 failed, 0 ignored; 0 errors, 0 warnings, nothing new, 2 not checked",
        );
    }
    sandbox.write("conftest.py", "import missing\n");
    raw(&sandbox, "pytest", 4).says("ModuleNotFoundError");
}

#[test]
fn a_known_failure_does_not_account_for_an_end_that_pytest_does_not_report() {
    let sandbox = project("def test_a():\n    assert False\n");
    first(&sandbox, "pytest", 1, "0 passed, 1 failed");
    sandbox.write(
        "test_z.py",
        "import pytest\ndef test_z():\n    pytest.exit('boom', returncode=1)\n",
    );
    raw(&sandbox, "pytest", 1).says("boom");
    sandbox.remove("test_z.py");
    sandbox.write("conftest.py", "def pytest_sessionfinish():\n    raise OSError('late')\n");
    raw(&sandbox, "pytest", 1).says("late");
}

#[test]
fn outside_git_no_flip_is_flaky() {
    let sandbox = project("import os\ndef test_dry():\n    assert not os.path.exists('../rain')\n");
    sandbox.remove(".git");
    first(&sandbox, "pytest", 0, "1 passed");
    sandbox.write("../rain", "");
    step(&sandbox, "pytest", 1, "1 new, 0 fixed");
}

#[test]
fn pytest_runs_from_below_its_root_with_any_traceback_style() {
    let sandbox = project(TESTS);
    sandbox.write("docs/.keep", "");
    let mut command = sandbox.command("ck");
    command.args(["pytest", "--tb=native", ".."]).current_dir(sandbox.path("docs"));
    Output::of(&mut command).exits(1);
    Output::of(&mut command).says("nothing new\n").says("test_adds test_demo.py  AssertionError");
}

#[test]
fn a_numbered_case_that_fails_for_another_reason_is_new() {
    let sandbox = project(
        "import pytest\n@pytest.mark.parametrize('v', [[1], [0]])\ndef test_zero(v):\n    assert v == [0]\n",
    );
    first(&sandbox, "pytest", 1, "1 passed, 1 failed");
    step(&sandbox, "pytest", 0, "nothing new").says("test_zero[v0]").says("low confidence");
    sandbox.edit("test_demo.py", "[[1], [0]]", "[[2], [0]]");
    step(&sandbox, "pytest", 1, "1 new, 0 fixed");
}

#[test]
fn launchers_reach_pytest_and_its_tests_see_the_callers_environment() {
    let sandbox = project(
        "import os\ndef test_env():\n    assert os.environ['PYTHONPATH'] == 'lib'\n    \
         assert not any('PYTEST_PLUGINS' in name or 'CK_PY' in name for name in os.environ)\n",
    );
    let python = sandbox.tool("pytest").canonicalize().unwrap().with_file_name("python");
    first(&sandbox, &format!("PYTHONPATH=lib {} -m pytest", python.display()), 0, "1 passed");
    first(&sandbox, "PYTHONPATH=lib uv run --offline --no-project pytest", 0, "1 passed");
}

#[test]
fn an_interrupt_that_pytest_handles_gives_no_verdict() {
    let sandbox = project(TESTS);
    first(&sandbox, "pytest", 1, "0 passed, 3 failed");
    let before = baselines(&sandbox);
    // Python can lose a signal in a finalizer, and puts off one that comes just before a sleep.
    let slow =
        "import os, time; os.open('ready', os.O_CREAT); [time.sleep(.1) for _ in range(600)]";
    sandbox.edit("test_demo.py", "raise ValueError", &format!("{slow}; raise ValueError"));
    interrupt(&sandbox, &["pytest"], Signal::INT)
        .exits(130)
        .says("KeyboardInterrupt")
        .omits("ck: ");
    assert_eq!(baselines(&sandbox), before);
}

#[test]
fn red_to_green_with_ruff() {
    let (sandbox, ruff) = (Sandbox::new(), "ruff check --no-cache --select=F");
    sandbox.write("a.py", "import os\ndef f(): pass\ndef f(): pass\n");
    sandbox.write("b.py", "import sys\n");
    first(&sandbox, ruff, 1, "3 errors")
        .says("error[F401] a.py:1:8  `os` imported")
        .omits("\"code\"");
    sandbox.edit("a.py", "import os", "import os\n\n\ndef open(");
    sandbox.write("b.py", "");
    ck(&sandbox, ruff).exits(1).says(" new, 1 fixed, 2 not checked\n");
    sandbox.edit("a.py", "def open(", "");
    ck(&sandbox, ruff).exits(0).says("2 errors, 0 warnings, 0 new").says("a.py:6:5");
    sandbox.write("ruff.toml", "exclude = ['a.py']");
    step(&sandbox, ruff, 0, "nothing new, 2 not checked");
    sandbox.edit("a.py", "import os", "# A note.\nimport os");
    step(&sandbox, ruff, 0, "nothing new, 2 not checked");
    sandbox.remove("ruff.toml");
    sandbox.write("a.py", "");
    step(&sandbox, ruff, 0, "0 errors, 0 warnings, 0 new, 2 fixed");
    sandbox.write("ruff.toml", "nonsense");
    raw(&sandbox, ruff, 2).says("ruff.toml");
}

#[test]
fn red_to_green_with_mypy() {
    let (sandbox, mypy) = (Sandbox::new(), "mypy .");
    sandbox.write("a.py", "def f() -> int:\n    return 'x'\ndef f() -> None: ...\n");
    first(&sandbox, mypy, 1, "2 errors").says("error[return-value] a.py:2:12");
    sandbox.write("b.py", "def open(\n");
    step(&sandbox, mypy, 1, "1 new, 0 fixed, 2 not checked");
    sandbox.write("b.py", "");
    sandbox.edit("a.py", "def f", "# A note.\ndef f");
    step(&sandbox, mypy, 0, "0 new, 1 fixed").says("already defined on line 2");
    sandbox.write("a.py", "");
    step(&sandbox, mypy, 0, "0 errors, 0 warnings, 0 new, 2 fixed");
    sandbox.write("pyproject.toml", "[tool.mypy");
    raw(&sandbox, mypy, 0).says("pyproject.toml");
}

#[test]
fn a_measure_is_new_only_when_it_worsens_and_a_finding_on_the_file_has_no_line() {
    let (sandbox, ruff) = (Sandbox::new(), "ruff check --no-cache --select=D100,E501,FIX002");
    let code =
        |words| format!("def one():\n    return '{}'\n\n# TODO: more\n", "word ".repeat(words));
    sandbox.write("a.py", code(30));
    first(&sandbox, ruff, 1, "3 errors");
    sandbox.write("a.py", code(20));
    step(&sandbox, ruff, 0, "nothing new");
    sandbox.write("a.py", code(25));
    step(&sandbox, ruff, 1, "1 new, 0 fixed").says("Line too long");
    sandbox.write(
        "a.py",
        format!("def first(): ...\n{}", code(25).replace("# T", "def two(): ...\n# T")),
    );
    step(&sandbox, ruff, 0, "nothing new");
}

#[test]
fn long_lines_that_are_shortened_together_are_not_new_and_another_line_is() {
    let (sandbox, ruff) = (Sandbox::new(), "ruff check --no-cache --select=E501");
    let line = |name: &str, words| format!("{name} = '{}'\n", "word ".repeat(words));
    sandbox.write("a.py", ["a", "b", "c"].map(|name| line(name, 30)).concat());
    first(&sandbox, ruff, 1, "3 errors");
    let shorter = ["a", "b", "c"].map(|name| line(name, 25)).concat();
    sandbox.write("a.py", format!("# Shifted.\n{shorter}"));
    step(&sandbox, ruff, 0, "nothing new");
    sandbox.write("a.py", shorter.replace(&line("a", 25), "") + &line("d", 20));
    step(&sandbox, ruff, 1, "1 new, 1 fixed");
}

#[test]
fn red_to_green_with_unittest_and_django() {
    let tests = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self):\n        \
                 'Adds.'\n        self.assertEqual(1, 2)\n    def test_b(self):\n        \
                 raise ValueError('b')\n";
    for line in [".venv/bin/python -m unittest", ".venv/bin/python manage.py test"] {
        let sandbox = project(tests);
        sandbox.run("bash", &["-ec", MAKE_VENV]).exits(0);
        DJANGO.iter().for_each(|(path, text)| sandbox.write(path, text));
        first(&sandbox, line, 1, "0 passed, 2 failed");
        sandbox.edit("test_demo.py", "import unittest", "import absent, unittest");
        step(&sandbox, line, 1, "1 new, 0 fixed, 2 not checked").says("absent");
        sandbox.edit("test_demo.py", "absent, ", "");
        sandbox.edit("test_demo.py", "1, 2", "2, 2");
        step(&sandbox, line, 0, "0 new, 2 fixed").says("test_b test_demo.py:7");
    }
}

#[test]
fn red_to_green_with_each_other_checker() {
    for line in ["flake8", "ty check", "pyright", "black --check .", "codespell"] {
        let sandbox = project("a = teh  (1)\n");
        ck(&sandbox, line).says("baseline recorded").says("test_demo.py");
        sandbox.write("b.py", "b  = recieve\n");
        ck(&sandbox, line).exits(1).says("b.py").says("0 fixed");
        sandbox.write("b.py", "");
        ck(&sandbox, line).exits(0).says("0 new").omits("0 fixed");
    }
}
