//! The steps of CI jobs: which are run, and which are named.

use super::*;

#[test]
fn only_the_checks_of_a_workflow_are_taken() {
    let all = json!({"deploy": "node up.js", "test:deploy": "node up.js", "test:e2e": "ava"});
    let steps = ["npm ci", "npm run deploy", "npm run test:deploy", "npm run test:e2e -- -s"];
    let repo = with_ci(package(json!({"scripts": all}), &[]), &[&steps, &["npx tsc --noEmit"]]);
    assert_eq!(plan(&repo), ["types tsc", "test script"]);
    assert_eq!(argv(&repo.check("{}", "test")), "npm run test:e2e -- -s");
    assert_eq!(fate(&repo.resolve("{}"), "node up.js"), Fate::NoCheck);
}

#[test]
fn a_check_that_ci_runs_after_the_build_needs_it() {
    let repo = package(json!({"scripts": {"build": "rollup", "test": "vitest"}}), &[]);
    assert_eq!(plan(&repo), ["test vitest"]);
    let repo = with_ci(repo, &[&["npm run build", "npm test -- --coverage"]]);
    assert_eq!(plan(&repo), ["test vitest", "build build"]);
    assert_eq!(repo.check("{}", "test").tuning.needs, Some(vec!["build".to_owned()]));
    assert!(repo.check("{}", "build").order < Order::ANY);
}

#[test]
fn a_command_goes_to_the_target_that_holds_it_or_else_to_the_repo() {
    let repo =
        Repo::with_cargo(&[("a/Cargo.toml", PACKAGE), ("a/in/Cargo.toml", PACKAGE), ("x.py", "")]);
    repo.install(&["../bin/ruff"]);
    let steps = ["cargo test --manifest-path a/Cargo.toml -F x", "cd a/in && cargo test"];
    let repo = with_ci(repo, &[&steps, &["ruff check x.py"]]);
    let config = r#"{"targets": {"a": {"lang": "rust", "root": "a"}}}"#;
    let expected = [
        "a:types cargo-check",
        "lint ruff",
        "a:lint clippy",
        "a:test cargo-test",
        "a:test.cargo-test-in cargo-test",
    ];
    assert_eq!(started(&repo.resolve(config)), expected);
    assert!(argv(&repo.check(config, "a:test")).ends_with("--no-fail-fast -F x"));
    assert_eq!(repo.check(config, "a:test.cargo-test-in").root.to_string(), "a/in");
}

#[test]
fn the_default_stands_in_for_a_command_that_we_cannot_run() {
    let repo = Repo::with_cargo(&[("Cargo.toml", PACKAGE)]);
    let repo = with_ci(repo, &[&["cargo test --test one", "cargo test $(./flags)"]]);
    assert!(argv(&repo.check("{}", "test")).contains("--workspace"));
    assert!(argv(&repo.check("{}", "test.cargo-test-a")).ends_with("--test one"));
}

#[test]
fn a_formatter_is_asked_for_even_where_its_paths_cannot_be_read() {
    let repo = package(json!({}), &[(".prettierrc", "{}")]);
    assert_eq!(plan(&with_ci(repo, &[&["npx prettier -c $(cat files)"]])), ["format prettier"]);
}

#[test]
fn commands_that_differ_only_in_the_machine_run_once() {
    let runs = [
        "ON=ubuntu-latest PY=3.12 npx vitest",
        "PY=3.13 NODE_VERSION=22 npx vitest",
        "TZ=UTC npx vitest",
    ];
    let repo = with_ci(package(json!({}), &[]), &[&runs]);
    assert_eq!(plan(&repo), ["test vitest", "test.vitest-a vitest"]);
}

#[test]
fn a_tool_behind_a_launcher_is_run_or_else_named() {
    let repo = |line: &str| with_ci(package(json!({}), &[("web/a.js", "")]), &[&[line]]);
    for launcher in ["mise exec --", "mise x --", "asdf exec", "npx nx-cloud record --"] {
        let check = repo(&format!("{launcher} eslint --quiet")).check("{}", "lint");
        assert!(argv(&check).contains(" --quiet"), "{launcher}: {}", argv(&check));
    }
    for launcher in [
        "poetry -C web run",
        "pdm run -p web",
        "uv run --frozen --no-sync --directory=web",
        "uv --directory web run",
    ] {
        assert_eq!(repo(&format!("{launcher} eslint")).check("{}", "lint").root.to_string(), "web");
    }
    for line in ["pdm run --venv a ruff check", "mise exec node@20 -- eslint", "nx e2e app"] {
        let project = without_config(&repo(line), &Consumer::default());
        assert!(matches!(fate(&project, line), Fate::Lacking(_)), "{line}");
    }
}

#[test]
fn a_call_that_is_named_as_a_check_and_cannot_be_followed_is_lacking() {
    let checks = ["make -j2 all test", "uv run nox -s lint", "task check", "npm run test:gone"];
    let others = ["make -C test docs", "make build", "npm install test", "just test-fix"];
    let repo = with_ci(scripts(json!({})), &[&checks, &others, &["make lint || true"]]);
    let project = without_config(&repo, &Consumer::default());
    for line in checks {
        assert!(matches!(fate(&project, line), Fate::Lacking(_)), "{line}");
    }
    for line in others.into_iter().chain(["make lint"]) {
        assert_eq!(fate(&project, line), Fate::NoCheck, "{line}");
    }
}

#[test]
fn a_test_whose_report_a_later_step_judges_is_a_check() {
    let run = "go test -race -json ./... | tee out.json | tparse -follow || true";
    for (judge, is_a_check) in [("tparse -file out.json", true), ("cat out.json", false)] {
        let repo = Repo::new(&[("go.mod", "module m\n"), ("a_test.go", "")]);
        repo.install(&["../bin/go"]);
        let check = with_ci(repo, &[&[run, judge]]).check("{}", "test");
        assert_eq!(argv(&check).contains("-race"), is_a_check);
    }
}

#[test]
fn a_coverage_report_in_pytests_config_goes_to_our_directory() {
    let config =
        "[tool:pytest]\naddopts = --cov a\n  --cov-report xml --cov-report=term:skip-covered\n";
    let repo = Repo::new(&[("setup.cfg", config), ("pyproject.toml", "")]);
    repo.install(&["../bin/pytest"]);
    let check = repo.check("{}", "test");
    let line = argv(&check);
    assert!(line.ends_with("-q --cov-report=xml:.check/.pytest/coverage.xml"), "{line}");
    assert!(variable(&check, "COVERAGE_FILE").is_some());
}

#[test]
fn poetry_checks_its_lock_only_if_it_is_installed() {
    let repo = with_ci(Repo::new(&[("pyproject.toml", "")]), &[&["poetry check --lock -v"]]);
    let project = without_config(&repo, &Consumer::default());
    assert!(matches!(fate(&project, "poetry check --lock -v"), Fate::Lacking(_)));
    repo.install(&["../bin/poetry"]);
    assert_eq!(argv(&repo.check("{}", "lint")), "poetry check --no-ansi --lock");
    repo.install(&["../bin/ruff", "../bin/flake8"]);
    repo.write("ruff.toml", "");
    repo.write(".flake8", "");
    assert_eq!(plan(&repo), ["lint ruff", "lint.flake8 flake8", "lint.poetry-check poetry-check"]);
}

#[test]
fn another_platforms_job_counts_unless_it_is_there_for_the_platform() {
    let repo = scripts(json!({"check": "gen && tsc"}));
    let job = |os: &str, steps: &[&str]| json!({"runs-on": os, "steps": Vec::from_iter(steps.iter().map(|it| json!({"run": it})))});
    let jobs = json!({
        "a": job("macos-14", &["eslint src --max-warnings 0", "npm run check", "vitest --dir a"]),
        "b": job("ubuntu-latest", &["eslint .", "vitest"]),
        "c": job("windows-latest", &["vitest", "tsc -p tsconfig.win32.json"]),
    });
    repo.write(".github/workflows/a.yml", json!({"on": "pull_request", "jobs": jobs}).to_string());
    assert_eq!(plan(&repo), ["types script", "lint eslint", "lint.eslint-b eslint", "test vitest"]);
    assert!(argv(&repo.check("{}", "lint")).contains("--max-warnings 0"));
    assert_eq!(
        lacking(&repo),
        ["vitest --dir a: it runs on macOS", "tsc -p tsconfig.win32.json: it runs on Windows"]
    );
}

#[test]
fn a_check_that_needs_an_earlier_step_is_named_until_what_it_needs_is_here() {
    let jobs: &[&[&str]] = &[
        &["npm i -fg corepack", "mkdir out", "COVERAGE_FILE=out/a vitest --outputFile=out/b"],
        &["sudo mkdir -p data/locked", "LOCKED=./data/locked/a vitest"],
        &["cp src/a.js gen.js", "eslint -c gen.js"],
        &["npm install --no-save @x/oracle@2", "eslint src", "ORACLE=1 vitest"],
    ];
    let repo = with_ci(scripts(json!({})), jobs);
    assert_eq!(plan(&repo), ["lint eslint", "test vitest"]);
    assert_eq!(
        lacking(&repo),
        [
            "LOCKED=./data/locked/a vitest: its job first makes data/locked, which is not here",
            "eslint -c gen.js: its job first makes gen.js, which is not here",
            "ORACLE=1 vitest: its job first installs @x/oracle, which is not here",
        ]
    );
    for file in ["data/locked/a", "gen.js", "node_modules/@x/oracle/package.json"] {
        repo.write(file, "{}");
    }
    assert_eq!((lacking(&repo), plan(&repo).len()), (Vec::new(), 5));
}

#[test]
fn a_variable_that_names_an_empty_directory_keeps_no_check_from_running() {
    let jobs: &[&[&str]] = &[
        &["mkdir -p /no/a", "DATA=/no/a eslint src", "TEST_RESULTS=/no/a vitest --dir x"],
        &["mkdir /no/b", "tar -xf configs.tar -C /no/b", "CONFIGS=/no/b oxlint"],
        &["mkdir /no/c", "CATALOG=/no/c vitest"],
    ];
    let repo = with_ci(scripts(json!({})), jobs);
    assert_eq!(plan(&repo), ["lint eslint", "test vitest"]);
    assert!(argv(&repo.check("{}", "test")).contains("--dir x"));
    assert_eq!(
        lacking(&repo),
        [
            "CONFIGS=/no/b oxlint: its job first makes /no/b, which is not here",
            "CATALOG=/no/c vitest: its job first makes /no/c, which is not here"
        ]
    );
}

#[test]
fn the_test_script_and_cis_run_of_the_same_tests_are_one_check() {
    let repo = scripts(json!({"test": "vitest run --typecheck"}));
    let repo = with_ci(repo, &[&["npx vitest --coverage --maxWorkers 2"]]);
    assert_eq!(plan(&repo), ["lint eslint", "test vitest"]);
    assert!(argv(&repo.check("{}", "test")).contains("--maxWorkers 2 --typecheck"));
    let repo = with_ci(repo, &[&["npx vitest --project unit"]]);
    assert_eq!(plan(&repo).len(), 3);
}

#[test]
fn a_comparison_with_git_and_a_linting_action_are_named() {
    let repo = scripts(json!({}));
    let steps = json!([
        {"run": "if [ \"$(git diff dist | wc -l)\" -gt 0 ]; then exit 1; fi"},
        {"run": "echo \"$(git diff --name-only main)\""},
        {"run": "print(1)", "shell": "python"},
        {"run": "assert len(open('a').read()) < 9", "shell": "python"},
        {"run": "exit 1", "if": "steps.a.outputs.stale"},
        {"run": "[ '${{ needs.a.result }}' = success ] || exit 1"},
        {"run": "! grep -r x src", "continue-on-error": true},
        {"uses": "super-linter/super-linter@v8"},
    ]);
    let jobs = json!({"a": {"runs-on": "ubuntu-latest", "steps": steps}});
    repo.write(".github/workflows/a.yml", json!({"on": "pull_request", "jobs": jobs}).to_string());
    let in_shell = "it is written inline; a custom check can run it";
    assert_eq!(
        lacking(&repo),
        [
            &format!(r#"if [ "$(git diff dist | wc -l)" -gt 0 ]; then exit 1; fi: {in_shell}"#),
            &format!("python <test>: {in_shell}"),
            &format!("if steps.a.outputs.stale; then exit 1; fi: {in_shell}"),
            "super-linter/super-linter: only GitHub can run this action"
        ]
    );
}

#[test]
fn an_unknown_command_that_is_named_for_checking_is_lacking() {
    let checks = [
        "deno test",
        "./gradlew test",
        "npx ava",
        "npx playwright test",
        "cargo xtask test",
        "cargo xtask ci",
        "cargo run -p xtask -- tidy",
        "cargo make ci-flow",
        "cargo hack --each-feature clippy",
        "cargo llvm-cov report --fail-under-lines 80",
        "python scripts/ci.py",
        "make ci",
        "task style",
        "nox",
        "./x.py tidy",
        "git diff-index --quiet HEAD",
        "bash -n a.sh",
        "python -m doctest README.md",
        "xvfb-run -a pytest",
        "nox -s property_tests",
        "go test -run none -bench . ./...",
    ];
    let others = [
        "npx playwright install",
        "cp test/a b",
        "docker build test",
        "sudo apt-get update",
        "cargo xtask dist",
        "cargo llvm-cov clean",
        "cargo install cargo-udeps",
        "npm ci",
        "pnpm ci",
        "node ci/upload.js",
        "sqlite3 tests/fixtures/a.db",
    ];
    let all = json!({"unit": "node run.js", "docs": "node site.js"});
    let repo = with_ci(scripts(all), &[&checks, &others, &["npm run unit", "npm run docs"]]);
    let project = without_config(&repo, &Consumer::default());
    for line in checks.into_iter().chain(["node run.js"]) {
        assert!(matches!(fate(&project, line), Fate::Lacking(_)), "{line}");
    }
    for line in others.into_iter().chain(["node site.js"]) {
        assert_eq!(fate(&project, line), Fate::NoCheck, "{line}");
    }
}

#[test]
fn a_formatter_that_ci_only_rewrites_with_is_not_cis_check() {
    for (line, is_cis) in [("prettier -w .", false), ("prettier -c .", true)] {
        let repo = with_ci(scripts(json!({})), &[&[line]]);
        let project = without_config(&repo, &Consumer::default());
        assert_eq!(project.commanded().get("format"), Some(&is_cis), "{line}");
    }
}

fn cargo_ci(steps: &[&str]) -> Repo {
    let repo = Repo::with_cargo(&[("Cargo.toml", PACKAGE)]);
    repo.install(&["../bin/cargo-nextest"]);
    with_ci(repo, &[steps])
}

#[test]
fn cargo_llvm_cov_is_the_run_of_tests_that_it_measures() {
    for (line, expected) in [
        ("--all-features --lcov --output-path lcov.info", "--no-fail-fast --tests --all-features"),
        ("test -F x --doctests --html -- --ignored", "--no-fail-fast -F x -- --ignored"),
        ("--lib --features test --no-report", "--no-fail-fast --lib --features test"),
        ("--no-report nextest --all --exclude-from-test a", "--workspace --exclude a"),
    ] {
        let check = cargo_ci(&[&format!("cargo llvm-cov {line}")]).check("{}", "test");
        assert!(argv(&check).ends_with(expected), "{}", argv(&check));
        assert_eq!(check.adapter.as_deref() == Some("nextest"), line.contains("nextest"));
    }
    let tests = |repo: &Repo| plan(repo).iter().filter(|it| it.starts_with("test")).count();
    let repo = cargo_ci(&["cargo llvm-cov -F x --fail-under-lines 80", "cargo test -F x"]);
    assert!(argv(&repo.check("{}", "test")).ends_with("--no-fail-fast -F x"));
    let cause = "the tests of `cargo llvm-cov` run, but their coverage is not measured";
    assert_eq!(
        (tests(&repo), lacking(&repo)),
        (1, vec![format!("--fail-under-lines 80: {cause}")])
    );
    assert_eq!(tests(&cargo_ci(&["cargo test --lib", "cargo test --lib --tests"])), 2);
}

#[test]
fn a_cargo_alias_is_followed() {
    let repo = cargo_ci(&["cargo strict -F x", "cargo all", "cargo xtask ci", "cargo again"]);
    let aliases = "[alias]\nstrict = 'check --tests'\nall = ['test', '--all-features']\n\
                   xtask = 'run -p xtask --'\nagain = 'twice'\ntwice = 'again'";
    repo.write(".cargo/config.toml", aliases);
    assert!(argv(&repo.check("{}", "types")).ends_with("--tests -F x"));
    assert!(argv(&repo.check("{}", "test")).ends_with("--all-features"));
    assert_eq!(lacking(&repo), ["cargo xtask ci: what it runs could not be read"]);
}

#[test]
fn a_job_that_repeats_a_line_on_nightly_or_with_a_service_is_named() {
    let (repo, test) = (cargo_ci(&[]), json!({"run": "cargo test"}));
    let jobs = json!({
        "a": {"steps": [test]},
        "b": {"steps": [{"uses": "dtolnay/rust-toolchain@nightly"}, test]},
        "c": {"services": {"db": {}}, "env": {"DB": "1"}, "steps": [test]},
    });
    repo.write(".github/workflows/ci.yml", json!({"on": "pull_request", "jobs": jobs}).to_string());
    let expected = [
        "RUSTUP_TOOLCHAIN=nightly cargo test: it runs on Rust nightly",
        "DB=1 cargo test: its job needs a service (db)",
    ];
    assert_eq!(lacking(&repo), expected);
}

#[test]
fn a_compilation_that_a_matrix_repeats_on_nightly_is_listed_once() {
    for (flags, count) in [("-Zrandomize-layout", 1), ("--cfg nightly", 2)] {
        let repo = cargo_ci(&[]);
        let entries = json!([{"rust": "nightly", "flags": flags}, {"rust": "stable", "flags": ""}]);
        let steps = json!([
            {"uses": "dtolnay/rust-toolchain@master", "with": {"toolchain": "${{ matrix.rust }}"}},
            {"run": "cargo check", "env": {"RUSTFLAGS": "-Dwarnings ${{ matrix.flags }}"}},
        ]);
        let job = json!({"strategy": {"matrix": {"include": entries}}, "steps": steps});
        let workflow = json!({"on": "pull_request", "jobs": {"a": job}});
        repo.write(".github/workflows/ci.yml", workflow.to_string());
        assert_eq!(without_config(&repo, &Consumer::default()).commands.len(), count, "{flags}");
    }
}

#[test]
fn a_top_level_command_fills_its_slot_once_for_the_targets_that_pick_nothing() {
    let repo = Repo::with_cargo(&[("a/Cargo.toml", PACKAGE), ("b/Cargo.toml", PACKAGE)]);
    let repo = with_ci(repo, &[&["cd a && cargo clippy"]]);
    let config = json!({
        "checks": {"lint": {"command": "make", "args": ["lint"], "outputs": ["out"]}},
        "targets": {
            "a": {"lang": "rust", "root": "a", "checks": {"lint": {"timeout": 5}}},
            "b": {"lang": "rust", "root": "b", "checks": {"lint": "clippy"}},
        },
    });
    let (config, project) = (config.to_string(), repo.resolve(&config.to_string()));
    let linters = started(&project).into_iter().filter(|it| it.contains("lint "));
    assert_eq!(Vec::from_iter(linters), ["lint custom:lint", "b:lint clippy"]);
    assert_eq!(fate(&project, "cargo clippy"), Fate::Checks(vec!["lint".to_owned()]));
    assert!(repo.check(&config, "lint").root.is_root());
    assert_eq!(repo.check(&config, "b:lint").tuning.outputs, None);
}

#[test]
fn a_command_that_cannot_be_read_brings_no_second_run_of_another_tool() {
    let repo = with_ci(scripts(json!({})), &[&["npx eslint .", "npx oxlint $(cat files)"]]);
    assert_eq!(plan(&repo), ["lint eslint"]);
}

#[test]
fn docs_are_not_built_without_the_pages_that_their_job_generates() {
    let build = "sphinx-build -W docs out";
    let repo =
        with_ci(Repo::new(&[("pyproject.toml", "")]), &[&["sphinx-apidoc -o docs a", build]]);
    let fate = fate(&without_config(&repo, &Consumer::default()), build);
    assert!(matches!(&fate, Fate::Lacking(cause) if cause.contains("API reference")), "{fate:?}");
}

#[test]
fn a_command_with_nothing_to_check_here_is_named() {
    let steps = ["find dist -name '*.js' -exec npx eslint {} +", "pycodestyle --diff"];
    let repo = with_ci(package(json!({}), &[]), &[&steps]);
    let project = without_config(&repo, &Consumer::default());
    for line in ["npx eslint $(find)", "pycodestyle --diff"] {
        assert!(matches!(fate(&project, line), Fate::Lacking(_)), "{line}");
    }
}
