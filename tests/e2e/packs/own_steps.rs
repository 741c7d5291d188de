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

#[test]
fn tests_that_ci_runs_only_for_coverage_keep_their_features() {
    let gate = Gate::new();
    let manifest =
        "[package]\nname = 'a'\nversion = '0.1.0'\nedition = '2024'\n[features]\nx = []\n";
    // cargo-llvm-cov runs no doctest.
    let source = "//! ```\n//! panic!()\n//! ```\n\
                  #[cfg(feature = \"x\")]\n#[test]\nfn a() {\n    assert_eq!(1 + 1, 2);\n}\n";
    write_all(
        &gate,
        &[("Cargo.toml", manifest), (".gitignore", "target/\n"), ("src/lib.rs", source)],
    );
    gate.sh("cargo generate-lockfile --offline -q");
    let measure = "cargo llvm-cov --all-features --lcov --output-path a.info --fail-under-lines 9";
    workflow(&gate, &[measure, "! grep -r dbg src", "cargo xtask ci"]);
    let run = gate.check("").green();
    run.says("○ --fail-under-lines 9").says("○ ! grep -r dbg src").says("○ cargo xtask ci");
    gate.write("src/lib.rs", source.replace("2)", "3)"));
    gate.check("--only test").red("test");
}

#[test]
fn a_linter_with_no_parser_runs_as_ci_has_it_and_is_cached() {
    let gate = Gate::new();
    write_all(&gate, &[("pyproject.toml", PROJECT), ("a.py", "import os\n\nprint(os)\n")]);
    workflow(&gate, &["pylint --disable=all --enable=unused-import --output=report.txt a.py"]);
    gate.check("--only lint").green().says("pylint is not installed");
    gate.write("requirements-dev.txt", "pylint\n");
    gate.check("--only lint").red("lint").says("pylint is not installed");
    install(&gate, "pylint");
    gate.check("--only lint").green().shows("lint", json!({ "adapter": "pylint" }));
    gate.check("--only lint").green().ran("");
    gate.write("a.py", "import os\n");
    gate.check("--only lint").red("lint").says("unused-import");
    assert!(!gate.path("report.txt").exists());
}

#[test]
fn zizmors_action_is_a_check_only_where_it_can_fail() {
    let gate = Gate::new();
    gate.write("pyproject.toml", PROJECT);
    install(&gate, "zizmor");
    for uploads in [true, false] {
        let with = json!({ "advanced-security": uploads, "min-severity": "high" });
        let steps = json!([{ "uses": "zizmorcore/zizmor-action@main", "with": with }]);
        let jobs = json!({ "a": { "runs-on": "ubuntu-latest", "steps": steps } });
        gate.write(
            ".github/workflows/a.yml",
            json!({ "on": "pull_request", "jobs": jobs }).to_string(),
        );
        let run = gate.check("");
        _ = if uploads { run.green() } else { run.red("lint").says("unpinned-uses") };
    }
}

#[test]
fn sphinx_builds_outside_the_work_tree_unless_it_needs_the_network() {
    let gate = Gate::new();
    write_all(
        &gate,
        &[("pyproject.toml", PROJECT), ("docs/conf.py", ""), ("docs/index.rst", "A\n=\n")],
    );
    write_all(&gate, &[(".gitignore", ".check/\n_build/\n"), ("docs/_build/kept", "")]);
    install(&gate, "sphinx-build");
    workflow(&gate, &["sphinx-build -M html docs docs/_build -nW -d docs/_build/trees"]);
    fresh(&gate, "lint").green().shows("lint", json!({ "adapter": "sphinx" }));
    assert_eq!(gate.sh("ls docs/_build").trim(), "kept");
    gate.write("docs/index.rst", "A\n=\n\n:doc:`missing`\n");
    gate.check("--only lint").red("lint").says("missing");
    gate.write("docs/conf.py", "intersphinx_mapping = {}\n");
    gate.check("").green().says("intersphinx needs the network");
}

/// Gives the project an environment with a tool of the toolbox's that is not on `PATH`.
fn install(gate: &Gate, tool: &str) {
    let beside_pytest = gate.tool("pytest").canonicalize().unwrap().with_file_name(tool);
    gate.sh("python3 -m venv --without-pip .venv; echo .venv >>.gitignore");
    std::os::unix::fs::symlink(beside_pytest, gate.path(".venv/bin").join(tool)).unwrap();
}

#[test]
fn a_list_of_files_has_new_ones_and_those_in_an_install_that_git_shows() {
    let gate = Gate::new();
    write_all(&gate, &[("pyproject.toml", PROJECT), ("a.py", ""), (".gitignore", ".check/\n")]);
    workflow(&gate, &["black --check $(git ls-files '*.py')"]);
    gate.check("--only format").green();
    gate.write("data/node_modules/b.py", "b=1\n");
    gate.check("--only format").red("format").says("b.py");
}
