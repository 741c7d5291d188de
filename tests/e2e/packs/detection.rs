//! A check that a repo has runs with no config of ours, from the copy that the repo installs.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::{File, fresh, node, replayed, write_all};
use crate::gate::support::Gate;

const FAILING: File = ("tests/test_a.py", "def test_a():\n    assert False\n");

#[test]
fn jest_runs_with_its_config_in_package_json_or_with_none() {
    let gate = node::project(&["jest"]);
    node::amend(&gate, json!({ "type": "commonjs" }));
    gate.check("").green();
    gate.write("src/__tests__/a.js", "test('adds', () => expect(1).toBe(2));\n");
    gate.check("").red("test").says("adds");
    gate.sh("mv src/__tests__/a.js src/a.check.js");
    node::amend(&gate, json!({ "jest": { "testMatch": ["**/*.check.js"] } }));
    gate.check("").red("test").says("adds");
}

#[test]
fn pytest_runs_in_a_repo_with_no_manifest() {
    for marker in [
        ("requirements-dev.txt", "pytest\n"),
        ("requirements.txt", "requests\n"),
        ("Pipfile", ""),
        ("pytest.ini", ""),
        ("tox.ini", "[pytest]\n"),
    ] {
        let gate = Gate::new();
        write_all(&gate, &[marker, FAILING]);
        gate.check("").red("test").says("test_a");
    }
}

#[test]
fn a_list_of_requirements_makes_a_project_only_with_a_tool_to_run() {
    let gate = Gate::new();
    write_all(&gate, &[("requirements.txt", ""), FAILING, ("web/package.json", "{}")]);
    gate.write("tests/requirements.txt", "pytest\n");
    gate.check("--discover").red("app:test");
    gate.check("").red("test");
    gate.check_in("tests", "--only test").exits(1).says("running in");

    let gate = Gate::new();
    write_all(&gate, &[("go.mod", "module a\n"), ("a.go", "package a\n")]);
    gate.write("docs/requirements.txt", "mkdocs\n");
    gate.check("--discover --only types").green().selected("types");
}

#[test]
fn with_no_config_each_other_language_root_is_a_target() {
    let gate = node::project(&["jest"]);
    node::amend(&gate, json!({ "type": "commonjs" }));
    gate.write("a.test.js", "test('passes', () => {});\n");
    write_all(&gate, &[("api/go.mod", "module a\n"), ("api/a.go", "package a\n")]);
    write_all(&gate, &[("jobs/requirements.txt", ""), ("jobs/test_a.py", "def test_a(): pass\n")]);
    write_all(&gate, &[("testdata/go.mod", "broken"), ("docs/requirements.txt", "mkdocs\n")]);
    gate.publish();
    let only = "--only api:types,jobs:test";
    gate.check(only).green();
    gate.check("--only test --skip api").green().shows("test", json!({ "adapter": "jest" }));
    gate.check("guard").exits(0);

    gate.write("api/a.go", "package a\n\nvar A int = \"s\"\n");
    gate.check(&format!("--changed {only}")).red("api:types");
    gate.write("jobs/test_a.py", FAILING.1);
    gate.check(only).red("api:types jobs:test");
    gate.write("a.test.js", "test('fails', () => expect(1).toBe(2));\n");
    gate.check("--changed --only test --skip api,jobs").red("test");

    // A config with no targets is one project, so it drops the others.
    gate.configure(json!({}));
    gate.check("--only test").red("test");
    gate.check("guard").exits(1).says("api");
}

#[test]
fn the_doctests_follow_nextest_in_each_library_that_has_them_on() {
    let gate = Gate::new();
    let package = |name: &str| format!("[package]\nname = '{name}'\nedition = '2024'\n");
    let failing = "//! ```\n//! assert!(false);\n//! ```\n";
    write_all(&gate, &[(".gitignore", ".check/\ntarget/\n"), (".config/nextest.toml", "")]);
    gate.configure(json!({ "checks": { "types": false, "lint": false } }));
    gate.write("Cargo.toml", package("app") + "[workspace]\nmembers = ['crates/*']\n");
    gate.write("src/main.rs", "fn main() {}\n#[test]\nfn passes() {}\n");
    gate.write("crates/off/Cargo.toml", package("off") + "[lib]\ndoctest = false\n");
    gate.write("crates/off/src/lib.rs", failing);
    gate.sh("cargo generate-lockfile --offline -q");
    gate.check("").green().omits("snippets");

    gate.write("crates/on/Cargo.toml", package("on"));
    gate.write("crates/on/src/lib.rs", "");
    gate.sh("cargo generate-lockfile --offline -q");
    gate.check("").green().shows("snippets", json!({ "adapter": "cargo-doctest" }));
    gate.write("crates/on/src/lib.rs", failing);
    gate.check("").red("snippets").says("crates/on/src/lib.rs");

    // They get the features of the repo's command.
    gate.write("crates/on/Cargo.toml", package("on") + "[features]\nmore = []\n");
    gate.write(
        "crates/on/src/lib.rs",
        "//! ```\n//! on::f();\n//! ```\n#[cfg(feature = \"more\")]\npub fn f() {}\n",
    );
    let job = json!({ "steps": [{ "run": "cargo nextest run --workspace --features on/more" }] });
    gate.write(
        ".github/workflows/ci.yml",
        json!({ "on": "pull_request", "jobs": { "j": job } }).to_string(),
    );
    gate.check("").green().shows("snippets", json!({ "adapter": "cargo-doctest" }));
}

#[test]
fn a_config_above_a_target_shows_its_tool() {
    let gate = Gate::new();
    gate.configure(json!({ "targets": { "bin": { "lang": "bash", "root": "bin" } } }));
    write_all(&gate, &[("shellcheckrc", ""), ("bin/a.sh", "#!/bin/sh\necho $1\n")]);
    gate.check("--only lint").red("bin:lint").says("SC2086");
}

#[test]
fn a_projects_own_virtual_environment_provides_its_tools() {
    for (venv, lock, source) in
        [(".venv", "poetry.lock", "poetry-lock"), ("venv", "pdm.lock", "pdm-lock")]
    {
        let gate = Gate::new().by_scope();
        gate.write(".gitignore", format!(".check/\n{venv}/\n"));
        write_all(&gate, &[("pyproject.toml", ""), ("test_a.py", "def test_a():\n    pass\n")]);
        gate.run("python3", &["-m", "venv", "--without-pip", venv]).exits(0);
        fresh(&gate, "test").green().logged("");

        // The environment's copy logs its runs, and the one on `PATH` does not.
        let pytest = gate.tool("pytest");
        let script = format!(
            "basename \"$VIRTUAL_ENV\" >>\"$HOME/ran\"; exec '{}' \"$@\"",
            pytest.display()
        );
        gate.write_script(format!("{venv}/bin/pytest"), &script);
        gate.sh(&format!("cd {venv}/lib/*/site-packages && mkdir pytest-8.0.0.dist-info"));
        fresh(&gate, "test").green().logged(venv).shows("test", json!({ "pin_source": "path" }));
        replayed(&gate, "test");
        gate.sh(&format!("cd {venv}/lib/*/site-packages && touch new.py"));
        fresh(&gate, "test").logged(venv);

        gate.configure(json!({ "requirePins": true }));
        gate.write(lock, "[[package]]\nname = \"pytest\"\nversion = \"8.1.0\"\n");
        gate.check("--only test").red("test").says("not pinned");
        gate.edit(lock, "8.1.0", "8.0.0");
        let pin = json!({ "pin_source": source, "tool_version": "8.0.0" });
        fresh(&gate, "test").green().logged(venv).shows("test", pin);
    }
}

/// A bash target, and two releases of shfmt in mise's installs. Each logs its version.
fn with_two_shfmts() -> Gate {
    let mut gate = Gate::new();
    let repo = gate.repo.clone();
    gate.set_env("MISE_TRUSTED_CONFIG_PATHS", repo);
    gate.configure(json!({ "targets": { "sh": { "lang": "bash", "root": "bin" } } }));
    gate.write("bin/a.sh", "#!/bin/sh\n");
    for version in ["3.1.0", "3.2.0"] {
        let install = gate.home.join(".local/share/mise/installs/shfmt").join(version);
        gate.write_script(install.join("bin/shfmt"), &format!("echo {version} >>\"$HOME/ran\""));
        symlink("bin/shfmt", install.join("shfmt")).unwrap();
    }
    gate
}

#[test]
fn each_of_mises_configs_pins_and_beats_the_one_before() {
    let mut gate = with_two_shfmts();
    gate.set_env("MISE_ENV", "dev,ci");
    gate.write(".tool-versions", "# tools\r\nshfmt  3.2.0 3.1.0 # both\r\n");
    fresh(&gate, "sh:format").green().logged("3.2.0");
    let names = ".config/mise/conf.d/a.toml .config/mise/conf.d/b.toml .config/mise/config.toml \
                 .config/mise.toml mise/config.toml mise.toml mise.local.toml mise.dev.toml \
                 .config/mise.ci.toml";
    for (name, version) in names.split(' ').zip(["3.1.0", "3.2.0"].into_iter().cycle()) {
        gate.write(name, format!("[tools]\nshfmt = '{version}'\n"));
        let pin = json!({ "tool_version": version, "detected_by": format!("{name}: shfmt") });
        fresh(&gate, "sh:format").green().logged(version).shows("sh:format", pin);
        gate.write(name, format!("{}[env]\nSHFMT_X = '1'\n", gate.read(name)));
        fresh(&gate, "sh:format").logged(version);
        replayed(&gate, "sh:format");
    }
}

#[test]
fn a_tool_that_asdf_pins_and_mise_lacks_comes_from_path() {
    let gate = with_two_shfmts();
    gate.write(".tool-versions", "shfmt 3.3.0\n");
    let row = json!({ "pin_source": "path", "detected_by": ".tool-versions: shfmt" });
    fresh(&gate, "sh:format").green().logged("").shows("sh:format", row);
}

#[test]
fn golangci_lint_2_with_a_config_for_1_names_the_fix() {
    let gate = Gate::new();
    write_all(&gate, &[("go.mod", "module a\n"), ("a.go", "package a\n")]);
    gate.write(".golangci.yml", "linters:\n  enable: [govet]\n");
    gate.check("--only lint").red("lint").says("golangci-lint migrate");
}

#[test]
fn an_early_config_of_mises_selects_an_environment() {
    let gate = with_two_shfmts();
    gate.write("mise.toml", "[tools]\nshfmt = '3.1.0'\n");
    gate.write("mise.ci.toml", "[tools]\nshfmt = '3.2.0'\n");
    for (file, env, version) in [
        ("../.miserc.toml", "ci", "3.2.0"),
        (".config/miserc.toml", "other", "3.1.0"),
        (".miserc.toml", "ci", "3.2.0"),
    ] {
        gate.write(file, format!("env = ['{env}']\n"));
        let pin = json!({ "tool_version": version });
        fresh(&gate, "sh:format").green().logged(version).shows("sh:format", pin);
    }
}

#[test]
fn markdownlint_with_only_its_rules_checks_each_page_that_git_does_not_ignore() {
    let gate = super::node::project(&["markdownlint-cli2"]);
    gate.write(".markdownlint.yml", "MD041: false\n");
    let bad = "#Bad\n";
    for (page, text) in [("a.md", "Text.\n"), ("dist/a.md", bad), ("node_modules/a.md", bad)] {
        gate.write(page, text);
    }
    fresh(&gate, "docs").green();
    replayed(&gate, "docs");
    gate.write("docs/b.md", bad);
    fresh(&gate, "docs").red("docs").says("docs/b.md");
}
