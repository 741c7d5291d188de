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

fn project(tests: &str) -> Space {
    let mut space = Space::new();
    // Cached bytecode would survive an edit of the same size within one second.
    space.set_env("PYTHONDONTWRITEBYTECODE", "1");
    space.write("pytest.ini", "[pytest]\n");
    space.write("test_demo.py", tests);
    space
}

#[test]
fn red_to_green_with_pytest() {
    let space = project(TESTS);
    first(&space, "pytest", 1, "0 passed, 3 failed").says("short test summary");
    space.edit("test_demo.py", "import pytest", "import pytest\ndef open(");
    step(&space, "pytest", 1, "1 new, 0 fixed, 3 not checked").says("SyntaxError");
    space.edit("test_demo.py", "def open(", "# A note.");
    step(&space, "pytest", 0, "0 new, 1 fixed").says("test_text[a - b::c] test_demo.py:9");
    rename(&space, "test_demo.py", "test_moved.py");
    step(&space, "pytest", 0, "nothing new");
    space.edit("test_moved.py", "1 + 1 == 3", "1 + 1 == 4");
    space.edit("test_moved.py", "def test_place", "@pytest.mark.xfail\ndef test_place");
    space.edit("test_moved.py", "def test_text", "def unused_text");
    step(&space, "pytest", 0, "0 new, 0 fixed, 1 changed, 1 skipped, 1 removed").says("== 4");
    space.write("test_moved.py", "def test_adds():\n    pass\ndef test_place():\n    pass\n");
    step(
        &space,
        "pytest",
        0,
        "2 passed, 0 failed, 0 ignored; 0 errors, 0 warnings, 0 new, 2 fixed",
    );
}

#[test]
fn tests_that_pytest_leaves_out_are_not_checked() {
    let mut space = project(TESTS);
    first(&space, "pytest", 1, "0 passed, 3 failed");
    for options in ["-x", "-k adds", "--lf"] {
        if options == "--lf" {
            space.write(".pytest_cache/v/cache/lastfailed", r#"{"test_demo.py::test_adds": true}"#);
        }
        space.set_env("PYTEST_ADDOPTS", options);
        step(
            &space,
            "pytest",
            0,
            "1 failed, 0 ignored; 0 errors, 0 warnings, nothing new, 2 not checked",
        );
    }
    space.write("conftest.py", "import missing\n");
    raw(&space, "pytest", 4).says("ModuleNotFoundError");
}

#[test]
fn a_known_failure_does_not_account_for_an_end_that_pytest_does_not_report() {
    let space = project("def test_a():\n    assert False\n");
    first(&space, "pytest", 1, "0 passed, 1 failed");
    space.write(
        "test_z.py",
        "import pytest\ndef test_z():\n    pytest.exit('boom', returncode=1)\n",
    );
    raw(&space, "pytest", 1).says("boom");
    space.remove("test_z.py");
    space.write("conftest.py", "def pytest_sessionfinish():\n    raise OSError('late')\n");
    raw(&space, "pytest", 1).says("late");
}

#[test]
fn outside_git_no_flip_is_flaky() {
    let space = project("import os\ndef test_dry():\n    assert not os.path.exists('../rain')\n");
    space.remove(".git");
    first(&space, "pytest", 0, "1 passed");
    space.write("../rain", "");
    step(&space, "pytest", 1, "1 new, 0 fixed");
}

#[test]
fn pytest_runs_from_below_its_root_with_any_traceback_style() {
    let space = project(TESTS);
    space.write("docs/.keep", "");
    let mut command = space.command("ck");
    command.args(["pytest", "--tb=native", ".."]).current_dir(space.path("docs"));
    Output::of(&mut command).exits(1);
    Output::of(&mut command).says("nothing new\n").says("test_adds test_demo.py  AssertionError");
}

#[test]
fn a_numbered_case_that_fails_for_another_reason_is_new() {
    let space = project(
        "import pytest\n@pytest.mark.parametrize('v', [[1], [0]])\ndef test_zero(v):\n    assert v == [0]\n",
    );
    first(&space, "pytest", 1, "1 passed, 1 failed");
    step(&space, "pytest", 0, "nothing new").says("test_zero[v0]").says("low confidence");
    space.edit("test_demo.py", "[[1], [0]]", "[[2], [0]]");
    step(&space, "pytest", 1, "1 new, 0 fixed");
}

#[test]
fn launchers_reach_pytest_and_its_tests_see_the_callers_environment() {
    let space = project(
        "import os\ndef test_env():\n    assert os.environ['PYTHONPATH'] == 'lib'\n    \
         assert not any('PYTEST_PLUGINS' in name or 'CK_PY' in name for name in os.environ)\n",
    );
    let python = space.tool("pytest").canonicalize().unwrap().with_file_name("python");
    first(&space, &format!("PYTHONPATH=lib {} -m pytest", python.display()), 0, "1 passed");
    first(&space, "PYTHONPATH=lib uv run --offline --no-project pytest", 0, "1 passed");
}

#[test]
fn an_interrupt_that_pytest_handles_gives_no_verdict() {
    let space = project(TESTS);
    first(&space, "pytest", 1, "0 passed, 3 failed");
    let before = baselines(&space);
    // Python can lose a signal in a finalizer, and puts off one that comes just before a sleep.
    let slow =
        "import os, time; os.open('ready', os.O_CREAT); [time.sleep(.1) for _ in range(600)]";
    space.edit("test_demo.py", "raise ValueError", &format!("{slow}; raise ValueError"));
    interrupt(&space, &["pytest"], Signal::INT).exits(130).says("KeyboardInterrupt").omits("ck: ");
    assert_eq!(baselines(&space), before);
}

#[test]
fn red_to_green_with_ruff() {
    let (space, ruff) = (Space::new(), "ruff check --no-cache --select=F");
    space.write("a.py", "import os\ndef f(): pass\ndef f(): pass\n");
    space.write("b.py", "import sys\n");
    first(&space, ruff, 1, "3 errors")
        .says("error[F401] a.py:1:8  `os` imported")
        .omits("\"code\"");
    space.edit("a.py", "import os", "import os\n\n\ndef open(");
    space.write("b.py", "");
    ck(&space, ruff).exits(1).says(" new, 1 fixed, 2 not checked\n");
    space.edit("a.py", "def open(", "");
    ck(&space, ruff).exits(0).says("2 errors, 0 warnings, 0 new").says("a.py:6:5");
    space.write("ruff.toml", "exclude = ['a.py']");
    step(&space, ruff, 0, "nothing new, 2 not checked");
    space.edit("a.py", "import os", "# A note.\nimport os");
    step(&space, ruff, 0, "nothing new, 2 not checked");
    space.remove("ruff.toml");
    space.write("a.py", "");
    step(&space, ruff, 0, "0 errors, 0 warnings, 0 new, 2 fixed");
    space.write("ruff.toml", "nonsense");
    raw(&space, ruff, 2).says("ruff.toml");
}

#[test]
fn red_to_green_with_mypy() {
    let (space, mypy) = (Space::new(), "mypy .");
    space.write("a.py", "def f() -> int:\n    return 'x'\ndef f() -> None: ...\n");
    first(&space, mypy, 1, "2 errors").says("error[return-value] a.py:2:12");
    space.write("b.py", "def open(\n");
    step(&space, mypy, 1, "1 new, 0 fixed, 2 not checked");
    space.write("b.py", "");
    space.edit("a.py", "def f", "# A note.\ndef f");
    step(&space, mypy, 0, "0 new, 1 fixed").says("already defined on line 2");
    space.write("a.py", "");
    step(&space, mypy, 0, "0 errors, 0 warnings, 0 new, 2 fixed");
    space.write("pyproject.toml", "[tool.mypy");
    raw(&space, mypy, 0).says("pyproject.toml");
}

#[test]
fn a_measure_is_new_only_when_it_worsens_and_a_finding_on_the_file_has_no_line() {
    let (space, ruff) = (Space::new(), "ruff check --no-cache --select=D100,E501,FIX002");
    let code =
        |words| format!("def one():\n    return '{}'\n\n# TODO: more\n", "word ".repeat(words));
    space.write("a.py", code(30));
    first(&space, ruff, 1, "3 errors");
    space.write("a.py", code(20));
    step(&space, ruff, 0, "nothing new");
    space.write("a.py", code(25));
    step(&space, ruff, 1, "1 new, 0 fixed").says("Line too long");
    space.write(
        "a.py",
        format!("def first(): ...\n{}", code(25).replace("# T", "def two(): ...\n# T")),
    );
    step(&space, ruff, 0, "nothing new");
}

#[test]
fn long_lines_that_are_shortened_together_are_not_new_and_another_line_is() {
    let (space, ruff) = (Space::new(), "ruff check --no-cache --select=E501");
    let line = |name: &str, words| format!("{name} = '{}'\n", "word ".repeat(words));
    space.write("a.py", ["a", "b", "c"].map(|name| line(name, 30)).concat());
    first(&space, ruff, 1, "3 errors");
    let shorter = ["a", "b", "c"].map(|name| line(name, 25)).concat();
    space.write("a.py", format!("# Shifted.\n{shorter}"));
    step(&space, ruff, 0, "nothing new");
    space.write("a.py", shorter.replace(&line("a", 25), "") + &line("d", 20));
    step(&space, ruff, 1, "1 new, 1 fixed");
}

#[test]
fn red_to_green_with_unittest_and_django() {
    let tests = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self):\n        \
                 'Adds.'\n        self.assertEqual(1, 2)\n    def test_b(self):\n        \
                 raise ValueError('b')\n";
    for line in [".venv/bin/python -m unittest", ".venv/bin/python manage.py test"] {
        let space = project(tests);
        space.run("bash", &["-ec", MAKE_VENV]).exits(0);
        DJANGO.iter().for_each(|(path, text)| space.write(path, text));
        first(&space, line, 1, "0 passed, 2 failed");
        space.edit("test_demo.py", "import unittest", "import absent, unittest");
        step(&space, line, 1, "1 new, 0 fixed, 2 not checked").says("absent");
        space.edit("test_demo.py", "absent, ", "");
        space.edit("test_demo.py", "1, 2", "2, 2");
        step(&space, line, 0, "0 new, 2 fixed").says("test_b test_demo.py:7");
    }
}

#[test]
fn red_to_green_with_each_other_checker() {
    for line in ["flake8", "ty check", "pyright", "black --check .", "codespell"] {
        let space = project("a = teh  (1)\n");
        ck(&space, line).says("baseline recorded").says("test_demo.py");
        space.write("b.py", "b  = recieve\n");
        ck(&space, line).exits(1).says("b.py").says("0 fixed");
        space.write("b.py", "");
        ck(&space, line).exits(0).says("0 new").omits("0 fixed");
    }
}
