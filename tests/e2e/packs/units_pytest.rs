//! pytest, split into test files, and by the functions that each enters.

use serde_json::json;

use super::node::toolbox;
use super::write_all;
use crate::gate::support::{Gate, Run};
use crate::sandbox::Output;

const LIB: &str = "import functools

LIMIT = 1


def used():
    return 'good used'


def unused(size=1):
    \"\"\"Its words.\"\"\"
    return 'good unused'


@functools.cache
def memo():
    return 'good memo'


def at_import():
    return 'good import'


class Thing:
    kind = 'good kind'

    def method(self):
        return 'good method'


EARLY = at_import()
";

struct Suite(Gate);

impl Suite {
    /// The toolbox's first Python may be too old to tell of functions.
    fn with_any_python() -> Self {
        let gate = Gate::with(json!({ "test": { "use": "pytest", "split": true } }));
        let files = [("pyproject.toml", ""), ("lib.py", LIB), ("conftest.py", "import lib\n")];
        write_all(&gate, &files);
        gate.sh("printf '__pycache__\\n.pytest_cache\\n' >>.gitignore");
        let suite = Self(gate);
        suite.add("uses", "assert lib.used() == 'good used'");
        suite.add("idle", "pass");
        suite
    }

    fn new() -> Self {
        let mut suite = Self::with_any_python();
        let pytest = toolbox(&suite.0).with_file_name("new-python/bin/pytest");
        let dir = suite.0.add_to_path("new-python");
        std::os::unix::fs::symlink(pytest, dir.join("pytest")).unwrap();
        suite
    }

    fn add(&self, name: &str, body: &str) {
        let text = format!(
            "import inspect, os, subprocess, sys, threading, traceback\nimport pytest, lib\n\n\n\
             def test_{name}(tmp_path):\n    {}\n",
            body.replace('\n', "\n    ")
        );
        self.0.write(format!("tests/test_{name}.py"), text);
    }

    #[track_caller]
    fn runs(&self, ran: usize, total: usize) -> Run {
        let units = json!({ "units": { "ran": ran, "total": total } });
        self.0.check("--only test").shows("test", units)
    }

    /// Makes the edit to `lib.py`, checks, and takes it back.
    #[track_caller]
    fn with_edit(&self, from: &str, to: &str) -> Run {
        self.0.edit("lib.py", from, to);
        let run = self.0.check("--only test");
        self.0.write("lib.py", LIB);
        self.0.check("--only test").green();
        run
    }
}

#[test]
fn a_change_to_a_test_file_or_its_data_reruns_that_file() {
    let suite = Suite::with_any_python();
    write_all(&suite.0, &[("data.txt", "good"), ("lazy.py", "VALUE = 'good'\n")]);
    suite.add("reads", "assert open('data.txt').read() == 'good'");
    suite.add("lazy", "import lazy\nassert lazy.VALUE == 'good'");
    suite.add("optional", "with pytest.raises(ImportError):\n    import absent");
    suite.runs(5, 5).green();
    for file in ["data.txt", "lazy.py"] {
        suite.0.backdate(file, "good", "evil");
        suite.runs(1, 5).red("test");
        suite.0.backdate(file, "evil", "good");
        suite.add("idle", &format!("'{file}'"));
        suite.runs(2, 5).green();
    }
    suite.add("new", "assert False");
    suite.runs(1, 6).red("test").says("test_new");
    suite.0.sh("rm tests/test_new.py tests/test_idle.py");
    suite.runs(0, 4).green();
    suite.0.write("tests/absent.py", "");
    suite.runs(1, 4).red("test").says("test_optional");
    suite.0.sh("rm tests/absent.py; echo 'import lib; lib.used = str' >tests/conftest.py");
    suite.runs(4, 4).red("test");
    suite.0.sh("mv tests/conftest.py tests/test_patches.py");
    suite.runs(4, 4).red("test").says("test_uses");
}

#[test]
fn an_edit_to_a_body_reruns_the_files_that_enter_it() {
    let suite = Suite::new();
    suite.add("memo_1", "assert lib.memo() == 'good memo'");
    suite.add("memo_2", "assert lib.memo() == 'good memo'");
    suite.add(
        "thread",
        "seen = []\nit = threading.Thread(target=lambda: seen.append(lib.Thing().method()))\n\
         it.start()\nit.join()\nassert seen == ['good method']",
    );
    suite.runs(5, 5).green();
    suite.0.edit("lib.py", "    return 'good unused'", "    size += 1\n    return size");
    suite.runs(0, 5).green();
    suite.0.edit("lib.py", "LIMIT = 1", "# A comment.\n\nLIMIT = (1)");
    suite.runs(0, 5).green();
    suite.0.edit("lib.py", "good used", "evil");
    suite.runs(1, 5).red("test").because("test", "its tests enter used in lib.py");
    suite.0.edit("lib.py", "good memo", "evil");
    suite.runs(3, 5).red("test").says("test_memo_1").says("test_memo_2");
    suite.0.edit("lib.py", "good method", "evil");
    suite.runs(4, 5).red("test").says("test_thread");
}

#[test]
fn an_edit_that_shows_outside_a_body_reruns_each_file() {
    let suite = Suite::new();
    suite.add(
        "looks",
        "assert (lib.LIMIT, lib.Thing.kind, lib.EARLY) == (1, 'good kind', 'good import')\n\
         assert (lib.unused.__doc__, lib.unused.__defaults__) == ('Its words.', (1,))\n\
         assert not inspect.isgeneratorfunction(lib.unused) and not lib.Thing.method.__closure__",
    );
    suite.runs(3, 3).green();
    for (from, to) in [
        ("LIMIT = 1", "LIMIT = True + 1"),
        ("good kind", "evil"),
        ("good import", "evil"),
        ("Its words", "Evil"),
        ("size=1", "size=2"),
        ("return 'good unused'", "yield 'good unused'"),
        ("return 'good method'", "return super()"),
        ("return 'good unused'", "nonlocal nothing"),
        ("def unused", "@property\ndef unused"),
    ] {
        suite.with_edit(from, to).red("test");
    }
}

#[test]
fn a_file_that_can_see_more_of_a_module_than_it_enters_rests_on_all_of_it() {
    let suite = Suite::new();
    let seers = [
        ("source", "assert 'evil' not in inspect.getsource(lib.unused)"),
        ("code", "assert 'evil' not in lib.unused.__code__.co_consts"),
        ("data", "assert 'evil' not in open('lib.py').read()"),
        (
            "child",
            "subprocess.run([sys.executable, '-c', 'import lib; exit(lib.unused() == \"evil\")'], check=True)",
        ),
        (
            "fork",
            "child = os.fork() or os._exit(lib.unused() == 'evil')\nassert os.waitpid(child, 0)[1] == 0",
        ),
        (
            "tracer",
            "seen = []\nsys.setprofile(lambda *_: seen.append(lib.unused()))\nlen('')\nsys.setprofile(None)\nassert 'evil' not in seen",
        ),
    ];
    seers.iter().for_each(|(name, body)| suite.add(name, body));
    suite.runs(8, 8).green();
    suite.0.edit("lib.py", "good unused", "evil");
    suite.runs(6, 8).red("test");
    assert!(suite.0.read(".check/test.stdout.txt").contains("6 failed, 2 passed"));
}

#[test]
fn a_file_that_looks_at_a_stack_rests_on_where_its_functions_are() {
    let suite = Suite::new();
    let lib = format!("{LIB}\n\ndef throws():\n    raise KeyError\n");
    let line = lib.lines().count();
    let catch = "error = pytest.raises(KeyError, lib.throws).value.__traceback__";
    suite.0.write("lib.py", lib);
    suite.add("raw", &format!("{catch}\nassert error.tb_next.tb_lineno == {line}"));
    suite.add("text", &format!("{catch}\nassert 'line {line},' in traceback.format_tb(error)[-1]"));
    suite.runs(4, 4).green();
    suite.0.edit("lib.py", "LIMIT = 1", "\nLIMIT = 1");
    suite.runs(2, 4).red("test").says("test_raw").says("test_text");
}

#[test]
fn a_replay_gives_the_reports_of_a_whole_run_and_hides_its_helper() {
    let suite = Suite::new();
    let options = "[tool.pytest.ini_options]\naddopts = '-p no:randomly --junitxml=report.xml'\n";
    suite.0.write("pyproject.toml", options);
    suite.0.sh("echo report.xml >>.gitignore");
    suite.add("skips", "pytest.skip('not today')");
    suite.add("warns", "import warnings\nwarnings.warn('mind this')\npytest.xfail('known')");
    suite.add(
        "bare",
        "assert 'PYTHONPATH' not in os.environ and 'checkride-cache' not in str(sys.path)",
    );
    let reports = || {
        let text = suite.0.read(".check/test.stdout.txt") + &suite.0.read("report.xml");
        let times = checkride_findings::pattern!(r#" in [\d.]+s| time\w*="[^"]*""#);
        times.replace_all(&text, "").into_owned()
    };
    suite.0.check("--only test --no-cache").green();
    let whole = reports();
    assert!(whole.contains("3 passed, 1 skipped, 1 xfailed, 1 warning"), "{whole}");
    suite.runs(5, 5).green();
    assert_eq!(reports(), whole);
    suite.0.edit("lib.py", "good unused", "other");
    suite.runs(0, 5).green();
    assert_eq!(reports(), whole);
}

#[test]
fn files_that_share_a_session_fixture_are_one_unit() {
    let suite = Suite::new();
    let fixture = "import pytest\n@pytest.fixture(scope='session')\ndef log():\n    return []\n";
    suite.0.write("conftest.py", fixture);
    for name in ["one", "other"] {
        let test = "def test_it(log):\n    log.append(1)\n    assert log == [1]\n";
        suite.0.write(format!("tests/test_{name}.py"), test);
    }
    suite.runs(3, 3).red("test");
}

#[test]
fn a_test_that_ends_its_process_or_the_run_is_red() {
    let suite = Suite::new();
    for (body, text) in [("os._exit(0)", "ended with exit code 0"), ("pytest.exit('no', 7)", "no")]
    {
        suite.add("ends", body);
        suite.0.check("--only test").red("test");
        assert!(suite.0.read(".check/test.stdout.txt").contains(text));
    }
}

#[test]
fn it_runs_whole_where_the_tests_must_share_a_process_and_says_so() {
    let suite = Suite::new();
    let thread =
        "import threading\nthreading.Thread(target=threading.Event().wait, daemon=True).start()";
    for (file, text, cause) in [
        ("conftest.py", "def pytest_sessionfinish(): pass", "has a pytest_sessionfinish hook"),
        (
            "conftest.py",
            "def pytest_runtest_logreport(): pass",
            "has a pytest_runtest_logreport hook",
        ),
        ("conftest.py", "def pytest_configure(config): config.add_cleanup(str)", "a cleanup"),
        ("conftest.py", "FILE = open('lib.py')", "lib.py was opened before the tests"),
        (
            "conftest.py",
            "import subprocess\nCHILD = subprocess.Popen('true')",
            "a process was made",
        ),
        ("conftest.py", thread, "a thread was started"),
        ("pytest.ini", "[pytest]\naddopts = --cov=lib", "it measures coverage"),
    ] {
        suite.0.write(file, text);
        let run = suite.0.check("--only test").green();
        run.shows("test", json!({ "units": null })).because("test", cause);
    }
}

#[test]
fn a_fork_starts_and_ends_as_a_whole_run_does() {
    let suite = Suite::new();
    let options = "[pytest]\naddopts = -p no:randomly\nfilterwarnings = error\n";
    let conftest = "import random, pytest, lib\nrandom.seed(0)\n\n@pytest.fixture\ndef cycle():\n    \
                    it = type('It', (), {'__del__': lambda _: 1 / 0})()\n    it.own = it\n    return it\n";
    write_all(&suite.0, &[("pytest.ini", options), ("conftest.py", conftest)]);
    suite.add("a_seed", "import random\nassert random.random() == random.Random(0).random()");
    suite.0.write("lazy.py", "");
    suite.add("clears", "from unittest import mock\nwith mock.patch.dict(sys.modules, clear=True):\n    import lazy");
    let frees = "import gc, weakref\nheld = [type('It', (), {})]\n\n\ndef test_it():\n    \
                 it = weakref.ref(held.pop())\n    gc.collect()\n    assert not it()\n";
    suite.0.write("tests/test_frees.py", frees);
    suite.runs(5, 5).green();
    for test in ["cycle): pass", "request): request.config.add_cleanup(lambda: 1 / 0)"] {
        suite.0.write("tests/test_late.py", format!("def test_it({test}\n"));
        suite.0.check("--only test --no-cache").red("test");
        suite.0.check("--only test").red("test");
    }
}

#[test]
fn a_file_that_can_reach_another_test_file_rests_on_it() {
    let suite = Suite::new();
    suite.0.write("tests/test_limit.py", "LIMIT = 'good'\n\n\ndef test_it():\n    'good'\n");
    suite.0.write("tests/helper.py", "from test_limit import LIMIT\n");
    suite.add("imports", "import helper\nassert helper.LIMIT == 'good'");
    let looks = "assert all(it.obj.__doc__ != 'evil' for it in request.session.items)";
    suite.0.write("tests/test_looks.py", format!("def test_it(request):\n    {looks}\n"));
    suite.runs(5, 5).green();
    suite.0.sh("sed -i s/good/evil/ tests/test_limit.py");
    suite.runs(3, 5).red("test").says("test_imports").says("test_looks");
}

#[test]
fn init_offers_to_split_a_suite_only_if_that_gives_the_same_results() {
    for (second, is_offered) in [("pass", true), ("assert lib.LIMIT == 2", false)] {
        let suite = Suite::with_any_python();
        suite.0.remove("checkride.config.json");
        suite.add("a_first", "lib.LIMIT = 2");
        suite.add("b_second", second);
        let said = Output::of(&mut suite.0.checkride("init")).exits(0).stdout;
        assert_eq!(said.contains("split into 4 parts"), is_offered, "{said}");
    }
}

#[test]
fn a_split_pass_does_not_stand_for_a_whole_run() {
    let suite = Suite::with_any_python();
    suite.add("a_pollutes", "lib.used = str");
    suite.runs(3, 3).green();
    suite.0.configure(json!({ "checks": { "test": { "use": "pytest" } } }));
    suite.0.check("--only test").red("test");
}
