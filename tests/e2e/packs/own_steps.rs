//! CI's steps that check a lock, a coverage threshold or the docs.

use serde_json::json;

use super::own::workflow;
use super::{fresh, replayed, write_all};
use crate::gate::support::Gate;

const PROJECT: &str = "[project]\nname = 'a'\nversion = '1'\nrequires-python = '>=3.9'\n";

#[test]
fn a_stale_lock_is_red_and_stays_as_it_is() {
    for flag in ["--check", "--locked"] {
        let gate = Gate::new();
        gate.write("pyproject.toml", PROJECT);
        gate.sh("uv lock --offline");
        let lock = gate.read("uv.lock");
        workflow(&gate, &["uv lock", &format!("uv lock {flag}")]);
        fresh(&gate, "lint").green().shows("lint", json!({ "adapter": "uv-lock" }));
        gate.write("pyproject.toml", PROJECT.replace("'1'", "'2'"));
        fresh(&gate, "lint").red("lint");
        assert_eq!(gate.read("uv.lock"), lock);
    }
}

#[test]
fn an_untidy_module_is_red() {
    let gate = Gate::new();
    write_all(&gate, &[("go.mod", "module a\n\ngo 1.23\n"), ("a.go", "package a\n")]);
    workflow(&gate, &["go mod tidy -diff"]);
    fresh(&gate, "lint").green().shows("lint", json!({ "adapter": "go-mod-tidy" }));
    gate.write("go.sum", "example.com/b v1.0.0/go.mod h1:AAAA\n");
    fresh(&gate, "lint").red("lint");
}

#[test]
fn the_tests_must_reach_the_threshold_of_a_later_step() {
    for (config, steps) in [
        ("", &["coverage run --source=. -m pytest", "coverage report -m --fail-under 100"][..]),
        ("report.fail_under = 100", &["python -m coverage run -m pytest", "coverage xml -o c.xml"]),
        (
            "run.parallel = true",
            &["coverage run -m pytest", "coverage combine", "coverage html --fail-under=100"],
        ),
    ] {
        let gate = Gate::new();
        gate.write("pyproject.toml", format!("{PROJECT}[tool.coverage]\n{config}\n"));
        gate.write("a.py", "def f(a):\n    if a:\n        return 1\n    return 2\n");
        gate.write("test_a.py", "from a import f\n\ndef test_f():\n    assert f(0) > f(1)\n");
        workflow(&gate, steps);
        gate.commit();
        fresh(&gate, "test").green().shows("test", json!({ "adapter": "pytest" }));
        replayed(&gate, "test").green();
        assert_eq!(gate.sh("git status --porcelain").trim(), "");
        gate.write("test_a.py", "from a import f\n\ndef test_f():\n    assert f(0) == 2\n");
        fresh(&gate, "test").red("test").says("Coverage failure");
        gate.write("test_a.py", "def test_g():\n    assert False\n");
        fresh(&gate, "test").red("test").says("test_g");
    }
}

#[test]
fn a_check_that_cannot_run_here_is_named() {
    for (steps, reason) in [
        (&["coverage combine all", "coverage report --fail-under=90"][..], "several runs"),
        (&["make-docs", "git diff --exit-code"], "git diff --exit-code"),
        (&["pdm lock --check"], "pdm lock --check"),
    ] {
        let gate = Gate::new();
        gate.write("pyproject.toml", PROJECT);
        workflow(&gate, steps);
        gate.check("").green().says(reason).omits("make-docs");
    }
}

#[test]
fn the_docs_are_built_outside_the_work_tree() {
    let gate = Gate::new();
    write_all(&gate, &[("mkdocs.yml", "site_name: a\n"), ("docs/index.md", "# A\n")]);
    write_all(&gate, &[(".gitignore", ".check/\nout/\n"), ("out/kept", "")]);
    workflow(&gate, &["mkdocs build -sd out"]);
    fresh(&gate, "lint").green().shows("lint", json!({ "adapter": "mkdocs" }));
    assert_eq!(gate.sh("ls out").trim(), "kept");
    gate.write("docs/index.md", "[B](b.md)\n");
    fresh(&gate, "lint").red("lint").says("b.md");
}

#[test]
fn a_public_name_with_no_type_is_red() {
    let gate = Gate::new();
    write_all(&gate, &[("pyproject.toml", PROJECT), ("a/py.typed", "")]);
    gate.write("a/__init__.py", "def f(a: int) -> int:\n    return a\n");
    workflow(&gate, &["PYTHONPATH=. pyright --ignoreexternal --verifytypes a"]);
    fresh(&gate, "lint").green().shows("lint", json!({ "adapter": "pyright-verifytypes" }));
    gate.write("a/__init__.py", "def f(a):\n    return a\n");
    fresh(&gate, "lint").red("lint");
}
