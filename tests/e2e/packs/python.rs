//! The python pack.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::{Case, File, fresh, replayed, write_all};
use crate::gate::support::Gate;

const SOURCE: File = ("app.py", "N: int = 100\n");
const RUFF: File = ("pyproject.toml", "[tool.ruff.lint]\nselect = ['F', 'I']\n");

#[test]
fn ruff_sees_an_edit_with_the_old_mtime_and_each_ignore_file() {
    let gate = Gate::new();
    Case {
        adapter: "ruff",
        check: "lint",
        files: &[RUFF, SOURCE, ("sub/more.py", "")],
        configs: &[
            ("sub/ruff.toml", "line-length = 90\n"),
            ("../ruff.toml", "line-length = 80\n"),
            ("~/.config/ruff/ruff.toml", "line-length = 70\n"),
        ],
        unread: &[("data.json", "{}")],
        fault: ("-a b.py", "import os\n"),
        ..Case::EMPTY
    }
    .prove(&gate);
    for rules in [gate.home.join(".config/git/ignore"), gate.path(".git/info/exclude")] {
        gate.write(&rules, "*b.py\n");
        fresh(&gate, "lint").green();
        gate.remove(rules);
        gate.check("--only lint").red("lint");
    }
    gate.remove("-a b.py");
    gate.run("ruff", &["check", "."]).exits(0);
    gate.backdate("app.py", "100", "one");
    fresh(&gate, "lint").red("lint");
}

#[test]
fn ruff_sees_a_directory_that_makes_an_import_first_party_and_an_extended_config() {
    let gate = Gate::new();
    gate.configure(json!({ "targets": { "py": { "lang": "python", "root": "py" } } }));
    write_all(
        &gate,
        &[
            ("py/pyproject.toml", RUFF.1),
            ("py/app.py", "import docker\nimport yaml\n\nprint(docker, yaml)\n"),
        ],
    );
    gate.publish();
    fresh(&gate, "py:lint").green();
    gate.write("py/docker/Dockerfile", "");
    fresh(&gate, "py:lint").red("py:lint").says("I001");
    gate.check("--changed --only py:lint").red("py:lint");

    write_all(&gate, &[("py/ruff.toml", "extend = '../../team.toml'\n")]);
    gate.write("../team.toml", "lint.select = ['F']\n");
    fresh(&gate, "py:lint").green();
    replayed(&gate, "py:lint");
    gate.write("../team.toml", "lint.select = ['T']\n");
    fresh(&gate, "py:lint").red("py:lint").says("T201");
}

#[test]
fn ruff_format() {
    Case {
        adapter: "ruff-format",
        check: "format",
        files: &[RUFF, SOURCE],
        configs: &[("ruff.toml", "line-length = 90\n")],
        unread: &[("data/data.json", "{}")],
        fault: ("a b.py", "x  =  1\n"),
        ..Case::EMPTY
    }
    .prove(&Gate::new());
}

#[test]
fn mypy_sees_an_edit_with_the_old_mtime_and_fails_on_a_broken_config() {
    let gate = Gate::new();
    Case {
        adapter: "mypy",
        check: "types",
        files: &[("pyproject.toml", "[tool.mypy]\nstrict = true\n"), SOURCE],
        configs: &[("~/.mypy.ini", "[mypy]\n")],
        fault: ("bad.py", "def untyped(): ...\n"),
        ..Case::EMPTY
    }
    .prove(&gate);
    gate.edit("pyproject.toml", "true", "tru");
    // The bare tool passes, and leaves its cache.
    gate.run("mypy", &["."]).exits(0);
    fresh(&gate, "types").red("types").says("pyproject.toml: Invalid value");

    gate.write("pyproject.toml", "[tool.mypy]\n");
    gate.backdate("app.py", "100", "'a'");
    gate.run("mypy", &["."]).exits(0);
    fresh(&gate, "types").red("types").says("app.py");
}

#[test]
fn basedpyright_fails_on_a_broken_config() {
    let gate = Gate::new();
    Case {
        adapter: "basedpyright",
        check: "types",
        files: &[("pyproject.toml", "[tool.basedpyright]\n"), SOURCE],
        configs: &[("pyrightconfig.json", "{}")],
        fault: ("bad.py", "N: int = 'a'\n"),
        ..Case::EMPTY
    }
    .prove(&gate);
    gate.remove("bad.py");
    gate.write("pyrightconfig.json", "{");
    fresh(&gate, "types").red("types").says("could not be parsed");
}

#[test]
fn pytest_sees_past_stale_bytecode_and_an_option_in_the_environment() {
    let gate = Gate::new();
    let test = "from app import N\n\n\ndef test_n():\n    assert N == 100\n";
    write_all(&gate, &[("pyproject.toml", "[tool.pytest.ini_options]\n"), SOURCE]);
    fresh(&gate, "test").red("test").shows("test", json!({ "exit_code": 5 }));
    gate.write("test_app.py", test);
    Case {
        adapter: "pytest",
        check: "test",
        configs: &[("../tox.ini", "")],
        fault: ("test_bad.py", "def test_bad():\n    assert False\n"),
        stores_failure: false,
        ..Case::EMPTY
    }
    .prove(&gate);
    gate.check_with(&[("PYTEST_ADDOPTS", "--collect-only")], "--only test").green();
    fresh(&gate, "test").red("test");

    gate.remove("test_bad.py");
    gate.run("pytest", &["-q"]).exits(0);
    gate.backdate("app.py", "100", "200");
    gate.run("pytest", &["-q"]).exits(0);
    fresh(&gate, "test").red("test").says("test_n");

    gate.write("t.sh", "pytest -q\n");
    let hidden = json!({ "command": "sh", "args": ["t.sh"], "cache": true });
    gate.configure(json!({ "checks": { "hidden": hidden, "named": { "command": "pytest" } } }));
    gate.check("--only hidden,named").red("hidden named");
}

/// A test that fails on any variable which a bare run would not show it.
const SEES_NONE: &str = "\
import os, sys, unittest
from app import N

class T(unittest.TestCase):
    def test_environment(self):
        ours = ('PYTHONDONT', 'PYTHONPYC', 'MYPY_', 'RUFF_', 'BLACK_', 'TURBO_', 'NX_')
        self.assertEqual([it for it in os.environ if it.startswith(ours) or it == 'CI'], [])
        self.assertFalse(sys.dont_write_bytecode)

    def test_n(self):
        self.assertEqual(N, 100)
";

#[test]
fn tests_see_none_of_our_variables_and_no_stale_bytecode() {
    let own = json!({ "command": "python3", "args": ["-m", "unittest"], "cache": true });
    for (test, ignored) in
        [(json!("pytest"), ""), (json!("unittest"), "__pycache__/"), (own, "*.py[cod]")]
    {
        let gate = Gate::new();
        write_all(&gate, &[("setup.py", ""), SOURCE, ("test_app.py", SEES_NONE)]);
        gate.write(".gitignore", format!(".check/\n{ignored}\n"));
        gate.configure(json!({ "checks": { "test": test } }));
        fresh(&gate, "test").green();
        assert_eq!(gate.path("__pycache__").exists(), !ignored.is_empty());
        super::replayed(&gate, "test").green();
        gate.run("python3", &["-m", "unittest"]).exits(0);
        gate.backdate("app.py", "100", "200");
        gate.run("python3", &["-m", "unittest"]).exits(0);
        for _ in 0..2 {
            fresh(&gate, "test").red("test").says("test_n");
        }
    }
}

#[test]
fn stale_bytecode_gives_no_pass_wherever_it_lies() {
    let test = "import unittest, lib.app\nclass T(unittest.TestCase):\n    \
                def test_n(self): assert lib.app.N == 100\n";
    let stale = |compile: &str, variables: &[(&str, &str)]| {
        let gate = Gate::new();
        write_all(&gate, &[("setup.py", ""), ("lib/app.py", SOURCE.1), ("test_app.py", test)]);
        gate.write(".gitignore", ".check/\n*.pyc\n");
        gate.sh(compile);
        gate.backdate("lib/app.py", "100", "200");
        let before = gate.sh("git diff --stat");
        gate.check_with(variables, "--only test").red("test").says("test_n");
        assert_eq!(gate.sh("git diff --stat"), before);
    };
    stale("python3 -m compileall lib --invalidation-mode unchecked-hash", &[]);
    stale("python3 -m compileall lib; git add -f lib/__pycache__", &[]);
    stale("PYTHONPYCACHEPREFIX=../pyc python3 -m unittest", &[("PYTHONPYCACHEPREFIX", "../pyc")]);
}

#[test]
fn a_mypy_plugin_sees_none_of_our_variables() {
    let gate = Gate::new();
    let plugin = "import os\nfrom mypy.plugin import Plugin\n\
                  assert 'MYPY_CACHE_DIR' not in os.environ\ndef plugin(version): return Plugin\n";
    let config = ("mypy.ini", "[mypy]\nplugins = own.py\nfiles = app.py\n");
    write_all(&gate, &[("setup.py", ""), config, ("own.py", plugin), ("app.py", "N: int = 100\n")]);
    fresh(&gate, "types").green();
    assert!(!gate.path(".mypy_cache").exists());
}

#[test]
fn a_uv_lock_owns_its_tools() {
    let gate = Gate::new();
    gate.configure(json!({ "requirePins": true }));
    write_all(&gate, &[RUFF, SOURCE]);
    gate.check("--only lint").red("lint").says("ruff is not pinned");
    gate.write("uv.lock", "version = 1\n\n[[package]]\nname = \"ruff\"\nversion = \"0.17.8\"\n");
    gate.check("--only lint").red("lint").says("run: uv sync");

    gate.run("uv", &["venv", "--offline", "--quiet"]).exits(0);
    symlink(gate.tool("ruff"), gate.path(".venv/bin/ruff")).unwrap();
    gate.sh("cd .venv/lib/python*/site-packages; mkdir ruff-0.17.8.dist-info");
    let pin = json!({ "pin_source": "uv-lock", "tool_version": "0.17.8" });
    let run = fresh(&gate, "lint").green().shows("lint", pin.clone());
    assert_eq!(run.entry("lint")["argv"][0], json!(gate.path(".venv/bin/ruff")));
    replayed(&gate, "lint").shows("lint", pin);
    gate.edit("uv.lock", "0.17.8", "0.17.9");
    gate.check("--only lint").red("lint").says("but 0.17.8 is installed");
}

#[test]
fn basedpyright_goes_by_its_own_baseline_and_leaves_it_alone() {
    let gate = Gate::new();
    gate.write("pyproject.toml", "[tool.basedpyright]\n");
    gate.write("a.py", "one: int = ''\ntwo: str = 2\n");
    gate.run("basedpyright", &["--writebaseline"]);
    gate.write("a.py", "one: int = ''\n");
    fresh(&gate, "types").green();
    gate.write("b.py", "three: str = 3\n");
    fresh(&gate, "types").red("types");
}

#[test]
fn pyright_passes_a_warning_and_needs_node() {
    let gate = Gate::new();
    Case {
        adapter: "pyright",
        check: "types",
        files: &[("requirements.txt", "pyright\n"), ("app.py", "1 == 1\n")],
        configs: &[("pyrightconfig.json", "{}")],
        fault: ("bad.py", "N: int = 'a'\n"),
        ..Case::EMPTY
    }
    .prove(&gate);
    gate.sh("mkdir ~/only; ln -s $(command -v git pyright) ~/only");
    let path = gate.home.join("only");
    gate.check_with(&[("PATH", path.to_str().unwrap())], "--only types").says("pyright needs Node");
}

#[test]
fn ty() {
    Case {
        adapter: "ty",
        check: "types",
        files: &[("pyproject.toml", "[tool.ty]\n"), SOURCE],
        configs: &[("ty.toml", ""), ("~/.config/ty/ty.toml", "")],
        fault: ("a b.py", "N: int = 'a'\n"),
        ..Case::EMPTY
    }
    .prove(&Gate::new());
}

#[test]
fn isort() {
    const WORKFLOW: &str =
        "on: pull_request\njobs:\n  lint:\n    runs-on: ubuntu-latest\n    steps:
      - run: isort --check .\n";
    Case {
        adapter: "isort",
        check: "format",
        files: &[("pyproject.toml", ""), SOURCE, (".github/workflows/ci.yml", WORKFLOW)],
        fault: ("a b.py", "import sys\nimport os\n"),
        ..Case::EMPTY
    }
    .prove(&Gate::new());
}

#[test]
fn black_sees_an_edit_with_the_old_mtime() {
    let gate = Gate::new();
    Case {
        adapter: "black",
        check: "format",
        files: &[("pyproject.toml", "[tool.black]\n"), SOURCE],
        configs: &[("~/.config/black", "")],
        fault: ("a b.py", "x  =  1\n"),
        ..Case::EMPTY
    }
    .prove(&gate);
    gate.remove("a b.py");
    gate.run("black", &["--check", "."]).exits(0);
    gate.backdate("app.py", "= 100", "=1000");
    gate.run("black", &["--check", "."]).exits(0);
    fresh(&gate, "format").red("format").says("app.py");
}

#[test]
fn flake8_leaves_out_what_git_ignores_and_what_its_config_does() {
    const UNUSED: &str = "import os\n";
    Case {
        adapter: "flake8",
        check: "lint",
        files: &[
            (
                "setup.cfg",
                "[flake8]\r\nextend_exclude =\r\n  # Old.\r\n  old,\r\n  lib/made.py\r\n",
            ),
            (".gitignore", ".check/\n.venv/\n/out, \\[1]/\n"),
            (".venv/a.py", UNUSED),
            ("out, [1]/a.py", UNUSED),
            ("lib/old/a.py", UNUSED),
            ("lib/made.py", UNUSED),
        ],
        configs: &[("../tox.ini", "")],
        fault: ("lib/out, [1]/a.py", UNUSED),
        ..Case::EMPTY
    }
    .prove(&Gate::new());
}

#[test]
fn codespell_leaves_out_what_git_ignores_and_never_writes() {
    let gate = Gate::new();
    Case {
        adapter: "codespell",
        check: "spell",
        files: &[
            ("pyproject.toml", "[tool.codespell]\nskip = 'old.txt'\ncheck-hidden = true\n"),
            (".gitignore", ".check/\n/out/\n*.log\n"),
            ("old.txt", "teh\n"),
            ("out/a.txt", "teh\n"),
            ("docs/a.log", "teh\n"),
        ],
        configs: &[(".codespellrc", "[codespell]\n")],
        fault: ("docs/out/a.txt", "teh\n"),
        ..Case::EMPTY
    }
    .prove(&gate);
    gate.write(".codespellrc", "[codespell]\nwrite-changes =\n");
    fresh(&gate, "spell").red("spell").says(".codespellrc sets write-changes");
}

#[test]
fn mypy_writes_no_report_that_git_would_show() {
    for config in [
        ("mypy.ini", "[mypy]\njunit_xml = mine.xml\nlinecount_report = counts\n"),
        ("pyproject.toml", "[tool.mypy]\njunit_xml = 'mine.xml'\nany_exprs_report = 'counts'\n"),
    ] {
        let gate = Gate::new();
        write_all(&gate, &[("pyproject.toml", ""), config, ("a.py", "a = 1\n"), ("mine.xml", "")]);
        fresh(&gate, "types").green();
    }
}
