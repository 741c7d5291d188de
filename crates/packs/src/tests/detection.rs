//! What shows that a directory uses a tool, and what only seems to.

use super::{PACKAGE, Repo, argv, command};

type Files<'a> = &'a [(&'a str, &'a str)];

const PYTHON: (&str, &str) = ("setup.py", "");
const PY_TEST: &str = "def test_a(): pass\n";

#[track_caller]
fn assert_detects(files: Files<'_>, slot: &str, adapter: Option<&str>) {
    let check = Repo::new(files).check("{}", slot);
    assert_eq!(check.adapter.as_deref(), adapter, "{files:?}");
}

fn listing(package: &str) -> String {
    format!(r#"{{"devDependencies": {{"{package}": "*"}}}}"#)
}

#[test]
fn a_config_counts_under_each_name_that_its_tool_reads() {
    for (marker, slot, adapter, names) in [
        ("package.json", "lint", "biome", ".biome.json .biome.jsonc"),
        ("package.json", "lint", "oxlint", ".oxlintrc.jsonc oxlint.config.ts oxlint.config.mts"),
        ("package.json", "dead", "fallow", ".fallow.toml .fallowrc.json .fallowrc.jsonc"),
        ("package.json", "dead", "knip", ".knip.jsonc"),
        ("package.json", "mutation", "stryker", "stryker.conf.cjs .stryker.config.js"),
        ("package.json", "prose", "vale", "vale.ini .vale _vale"),
        ("Cargo.toml", "security", "cargo-deny", ".deny.toml .cargo/deny.toml"),
        ("go.mod", "docs", "rumdl", ".config/rumdl.toml"),
        ("main.tf", "lint", "tflint", ".tflint.json"),
    ] {
        let marker = (marker, if marker == "package.json" { "{}" } else { "" });
        assert_detects(&[marker], slot, None);
        names
            .split(' ')
            .for_each(|name| assert_detects(&[marker, (name, "")], slot, Some(adapter)));
    }
    assert_detects(&[(".vale/styles/a.yml", "")], "prose", None);
}

#[test]
fn a_shared_file_counts_only_with_the_tools_own_part() {
    for (file, text, slot, adapter) in [
        ("package.json", r#"{"jest": {}}"#, "test", "jest"),
        ("package.json", r#"{"knip": {}}"#, "dead", "knip"),
        ("package.json", r#"{"prettier": {}}"#, "format", "prettier"),
        ("package.json", r#"{"cspell": {"files": ["**"]}}"#, "spell", "cspell"),
        ("setup.cfg", "\u{feff}[tool:pytest] # ours\r\n", "test", "pytest"),
        ("tox.ini", "[tox]\n[pytest]\n", "test", "pytest"),
        ("package.yaml", "prettier:\r\n  semi: false\r\n", "format", "prettier"),
        ("setup.cfg", "[mypy]\n", "types", "mypy"),
        ("pyproject.toml", "[tool.typos.default]\n", "spell", "typos"),
        ("pyproject.toml", "[tool.rumdl]\n", "docs", "rumdl"),
        ("Cargo.toml", "[workspace.metadata.typos.files]\n", "spell", "typos"),
        ("Cargo.toml", "[package.metadata.typos.files]\n", "spell", "typos"),
    ] {
        assert_detects(&[(file, text)], slot, Some(adapter));
        let other = if file == "package.json" { "{}" } else { "[other]\n# [mypy] [pytest]\n" };
        assert_detects(&[(file, other)], slot, None);
    }
}

#[test]
fn a_config_that_its_tool_could_not_use_is_no_signal() {
    let eslint = listing("eslint");
    let eslint = ("package.json", eslint.as_str());
    assert_detects(&[eslint, (".eslintrc.yml", "")], "lint", Some("eslint"));
    assert_detects(&[eslint], "lint", None);
    assert_detects(&[("package.json", r#"{"eslintConfig": {}}"#), (".eslintrc", "")], "lint", None);
    for (version, adapter) in [("8.57.0", Some("eslint")), ("9.0.0", None)] {
        let manifest = r#"{"eslintConfig": {}, "devDependencies": {"eslint": "*"}}"#;
        let installed = format!(r#"{{"version": "{version}"}}"#);
        let files = [("package.json", manifest), ("node_modules/eslint/package.json", &installed)];
        assert_detects(&files, "lint", adapter);
    }
    assert_detects(&[("package.json", "{}"), (".markdownlint.json", "{}")], "docs", None);
    assert_detects(&[("package.json", "{}"), ("knip.js", "")], "dead", None);
    assert_detects(&[(".vscode/cspell.json", r#"{"words": ["files"]}"#)], "spell", None);
    assert_detects(&[(".config/cspell.config.yml", "files:\n- '**'\n")], "spell", Some("cspell"));
}

#[test]
fn a_listed_jest_needs_a_test_that_it_can_run() {
    let jest = listing("jest");
    let jest = ("package.json", jest.as_str());
    for test in ["a.test.js", "src/a.spec.tsx", "src/__tests__/deep/a.ts", "lib/test.js.spec.cjs"] {
        assert_detects(&[jest, (test, "")], "test", Some("jest"));
        assert_detects(&[("package.json", "{}"), (test, "")], "test", None);
    }
    for other in ["latest.js", "a.test.md", "ignored/a.test.js", "vendor/a.test.js"] {
        assert_detects(&[jest, (other, "")], "test", None);
    }
    assert_detects(&[jest, ("p/jest.config.js", ""), ("p/a.test.ts", "")], "test", None);
    let wrapped = r#"{"jest": {}, "dependencies": {"react-scripts": "*"}}"#;
    assert_detects(&[("package.json", wrapped), ("a.test.js", "")], "test", None);
    assert_detects(&[jest, ("a.test.js", ""), ("vitest.config.ts", "")], "test", Some("vitest"));
}

#[test]
fn a_members_vite_config_shows_the_vitest_that_its_root_lists() {
    let config = r#"{"targets": {"web": {"lang": "ts", "root": "web"}}}"#;
    let repo = Repo::new(&[("package.json", &listing("vitest")), ("web/package.json", "{}")]);
    repo.write("web/a.test.ts", "");
    for (text, adapter) in [("{ latest: 1 }", None), ("{ test : {} }", Some("vitest"))] {
        repo.write("web/vite.config.mts", text);
        assert_eq!(repo.check(config, "web:test").adapter.as_deref(), adapter);
    }
}

#[test]
fn pytest_needs_no_config_where_it_would_collect_a_test() {
    for test in ["test_a.py", "tests/unit/test_a.py", "src/a_test.py"] {
        assert_detects(&[PYTHON, (test, PY_TEST)], "test", Some("pytest"));
        assert_detects(&[PYTHON, (test, "def helper(): pass\n")], "test", None);
    }
    for other in ["tests.py", ".tox/test_a.py", "build/test_a.py", "ignored/test_a.py"] {
        assert_detects(&[PYTHON, (other, PY_TEST)], "test", None);
    }
    assert_detects(&[PYTHON, ("demo/setup.py", ""), ("demo/test_a.py", PY_TEST)], "test", None);
    let (django, listed) = (("manage.py", "import django"), ("requirements.txt", "pytest\n"));
    assert_detects(&[django, ("test_a.py", PY_TEST)], "test", Some("django-test"));
    assert_detects(&[django, listed, ("test_a.py", PY_TEST)], "test", Some("pytest"));
    assert_detects(&[listed], "test", None);
}

#[test]
fn a_python_tool_is_listed_wherever_an_installer_reads() {
    for (file, text) in [
        ("pyproject.toml", "project.dependencies = ['NAME>=1']"),
        ("pyproject.toml", "project.optional-dependencies.dev = ['NAME[x] ; os_name == \"a\"']"),
        ("pyproject.toml", "dependency-groups.dev = [{ include-group = 'a' }, 'NAME']"),
        ("pyproject.toml", "tool.pdm.dev-dependencies.lint = ['NAME~=1.0']"),
        ("pyproject.toml", "tool.poetry.dev-dependencies.NAME = '*'"),
        ("pyproject.toml", "tool.poetry.group.lint.dependencies.NAME = { version = '*' }"),
        ("Pipfile", "[dev-packages]\nNAME = '*'"),
        ("setup.cfg", "[options.extras_require]\ndev =\n    a\n    NAME>=1\n"),
        ("requirements-dev.txt", "\u{feff}NAME == 1 # types\r\n"),
        ("dev-requirements.in", "-r base.in\nNAME\n"),
        (
            "requirements/lint.txt",
            "NAME==1 \\\n    --hash=sha256:0\n    # via\n    #   -r lint.in\n",
        ),
    ] {
        for (name, adapter) in [("MyPy", Some("mypy")), ("mypy-extensions", None)] {
            assert_detects(&[PYTHON, (file, &text.replace("NAME", name))], "types", adapter);
        }
    }
    for (file, text) in [
        ("requirements.txt", "# mypy\n"),
        ("requirements.txt", "mypy==1\n    # via sqlalchemy\n"),
        ("pyproject.toml", "dependency-groups.dev = [{ include-group = 'mypy' }]"),
        ("setup.cfg", "[metadata]\nkeywords =\n    mypy\n"),
    ] {
        assert_detects(&[PYTHON, (file, text)], "types", None);
    }
    let both = [("requirements.txt", "mypy\n"), ("pyrightconfig.json", "{}")];
    assert_detects(&both, "types", Some("basedpyright"));
}

#[test]
fn a_weak_marker_yields_to_any_other_and_claims_nothing() {
    let listed = ("requirements.txt", "ruff\n");
    assert_detects(&[listed], "lint", Some("ruff"));
    assert_detects(&[listed, ("main.tf", "")], "lint", None);
    let repo = Repo::new(&[("go.mod", ""), ("docs/requirements.txt", "mkdocs\n")]);
    let check = repo.check(r#"{"targets": {"app": {"lang": "go", "root": "."}}}"#, "unclaimed");
    assert!(format!("{:?}", check.action).contains("count: 0"), "{:?}", check.action);
}

#[test]
fn a_config_above_counts_unless_a_target_there_runs_the_tool() {
    let repo = Repo::new(&[("ruff.toml", ""), ("a/b/setup.py", "")]);
    let inner = r#""b": {"lang": "python", "root": "a/b"}"#;
    let alone = repo.check(&format!(r#"{{"targets": {{{inner}}}}}"#), "b:lint");
    assert_eq!(alone.detected_by.as_deref(), Some("../../ruff.toml"));
    let both = format!(r#"{{"targets": {{{inner}, "top": {{"lang": "python", "root": "."}}}}}}"#);
    repo.write("pyproject.toml", "[tool.uv.workspace]\nmembers = ['a/b']\n");
    assert_eq!(repo.check(&both, "b:lint").adapter, None);
}

#[test]
fn doctests_follow_nextest_where_cargo_test_would_run_them() {
    for (lib, has_source, is_on) in [
        ("", true, true),
        ("", false, false),
        ("[lib]\npath = 'a.rs'", false, true),
        ("[lib]\ndoctest = false", true, false),
        ("[lib]\ncrate-type = ['cdylib']", true, false),
        ("[lib]\ncrate-type = ['cdylib', 'rlib']", true, true),
    ] {
        let source = if has_source { "src/lib.rs" } else { "src/main.rs" };
        let repo = Repo::with_cargo(&[("Cargo.toml", &format!("{PACKAGE}{lib}")), (source, "")]);
        assert!(repo.check("{}", "snippets").opt_in);
        repo.write(".config/nextest.toml", "");
        assert_eq!(repo.check("{}", "snippets").opt_in, !is_on, "{lib}");
        assert!(repo.check(r#"{"checks": {"test": false}}"#, "snippets").opt_in);
    }
}

#[test]
fn an_older_go_gets_flags_that_it_has() {
    let repo = Repo::new(&[("go.mod", "module a\ngo 1.22\n")]);
    repo.install(&["../bin/go"]);
    assert_eq!(argv(&repo.check("{}", "types")), "go build -o /dev/null ./...");
    for (release, has_json) in [("go1.23.12\n", false), ("go1.24.0\n", true)] {
        repo.write("../VERSION", release);
        assert_eq!(argv(&repo.check("{}", "types")).contains("-json"), has_json);
    }
}

#[test]
fn golangci_lints_config_tells_its_release() {
    for (name, text, is_first) in [
        (".golangci.yml", "# version: \"2\"\nrun:\n  go-version: 1.21\n", true),
        (".golangci.yml", "linters: {}\r\nversion: '2'\r\n", false),
        (".golangci.toml", "version = \"2\"\n", false),
        (".golangci.json", r#"{"run": {}, "version":"2"}"#, false),
    ] {
        let repo = Repo::new(&[("go.mod", ""), (name, text)]);
        repo.install(&["../bin/golangci-lint"]);
        let lint = repo.check("{}", "lint");
        assert_eq!(argv(&lint).contains("--out-format=json"), is_first, "{text}");
        assert_eq!(argv(&lint).contains("--output.json.path"), !is_first, "{text}");
        assert_eq!(command(&lint).precondition.is_some(), is_first, "{text}");
    }
}

#[test]
fn a_tool_with_only_hints_yields_to_the_slots_older_tools() {
    for (marker, slot, adapter, names) in [
        ("package.json", "test", "mocha", ".mocharc.cjs .mocharc.yml .mocharc.jsonc"),
        ("package.json", "format", "oxfmt", ".oxfmtrc.json .oxfmtrc.jsonc oxfmt.config.ts"),
        ("setup.py", "types", "ty", "ty.toml"),
        ("setup.py", "lint", "flake8", ".flake8"),
        ("setup.py", "spell", "codespell", ".codespellrc"),
    ] {
        for name in names.split(' ') {
            assert_detects(&[(marker, "{}"), (name, "")], slot, Some(adapter));
        }
    }
    for (file, text, slot, adapter) in [
        ("package.json", r#"{"mocha": {}}"#, "test", "mocha"),
        ("bunfig.toml", "[test]\n", "test", "bun-test"),
        ("pyproject.toml", "[tool.ty.rules]\n", "types", "ty"),
        ("pyproject.toml", "[tool.black]\n", "format", "black"),
        ("pyproject.toml", "[tool.codespell]\n", "spell", "codespell"),
        ("setup.cfg", "[codespell]\n", "spell", "codespell"),
        ("setup.cfg", "[flake8]\n", "lint", "flake8"),
        ("tox.ini", "[flake8]\n", "lint", "flake8"),
    ] {
        assert_detects(&[(file, text)], slot, Some(adapter));
    }
    let listed = ("requirements.txt", "flake8\nruff\nty\nmypy\nblack\n");
    for (slot, adapter) in [("lint", "ruff"), ("types", "mypy"), ("format", "ruff-format")] {
        assert_detects(&[listed, (".flake8", ""), ("ty.toml", "")], slot, Some(adapter));
    }
    assert_detects(&[("go.mod", "")], "lint", None);
    assert_detects(&[("Cargo.toml", "")], "lint", Some("clippy"));
}

#[test]
fn pyright_is_told_from_its_fork_by_what_is_listed() {
    let config = ("pyrightconfig.json", "{}");
    for (listed, adapter) in [
        ("pyright[nodejs]\nmypy", "pyright"),
        ("pyright\nbasedpyright", "basedpyright"),
        ("other", "basedpyright"),
    ] {
        assert_detects(&[("requirements.txt", listed), config], "types", Some(adapter));
    }
    assert_detects(&[("requirements.txt", "pyright")], "types", Some("pyright"));
    assert_detects(&[("requirements.txt", "pyright\nmypy")], "types", Some("mypy"));
    let fork = ("pyproject.toml", "[tool.basedpyright]\n");
    assert_detects(&[("requirements.txt", "pyright"), fork], "types", Some("basedpyright"));
}

#[test]
fn a_project_with_components_gets_their_checker() {
    let config = ("tsconfig.json", "{}");
    for (package, file, adapter) in [
        ("vue", "src/App.vue", "vue-tsc"),
        ("nuxt", "app.vue", "vue-tsc"),
        ("vue-tsc", "docs/.vitepress/Theme.vue", "vue-tsc"),
        ("vue", "docs/.vitepress/Theme.vue", "tsc"),
        ("vue", "src/use.ts", "tsc"),
        ("other", "test/Sample.vue", "tsc"),
        ("svelte", "src/App.svelte", "svelte-check"),
        ("svelte-check", "src/main.ts", "tsc"),
    ] {
        let files = [("package.json", &*listing(package)), config, (file, "")];
        assert_detects(&files, "types", Some(adapter));
    }
    assert_detects(&[("package.json", &listing("vue")), ("A.vue", "")], "types", None);
}

#[test]
fn a_built_in_runner_shows_in_a_test_that_imports_it() {
    let (package, node) = (("package.json", "{}"), "import { test } from 'node:test';");
    for file in ["a.test.mjs", "src/a_test.ts", "test-a.js", "test/deep/a.cjs"] {
        assert_detects(&[package, (file, node)], "test", Some("node-test"));
        assert_detects(&[package, (file, "test('a', () => {});")], "test", None);
    }
    assert_detects(&[package, ("a.spec.js", node)], "test", None);
    assert_detects(&[package, ("p/package.json", "{}"), ("p/a.test.js", node)], "test", None);
    let bun = ("a.spec.tsx", "const { test } = require(\"bun:test\");");
    assert_detects(&[package, ("bun.lock", ""), bun], "test", Some("bun-test"));
    let mocha = listing("mocha");
    assert_detects(&[("package.json", &mocha), ("test/a.js", "")], "test", Some("mocha"));
    assert_detects(&[("package.json", &mocha)], "test", None);
}

#[test]
fn python_tests_get_the_runner_that_runs_them_all() {
    let case = "class A(unittest.TestCase):\n    def test_a(self): pass\n";
    let django = ("manage.py", "from django.core.management import x");
    let own = ("tests/test_a.py", case);
    assert_detects(&[PYTHON, own], "test", Some("unittest"));
    assert_detects(&[PYTHON, ("tests.py", case)], "test", Some("unittest"));
    assert_detects(&[django, ("app/tests.py", case)], "test", Some("django-test"));
    assert_detects(&[django, ("app/tests.py", "from django.test import TestCase\n")], "test", None);
    for other in [
        ("requirements.txt", "pytest"),
        ("test_b.py", PY_TEST),
        ("test_b.py", "class TestB:\n    def test_b(self): pass\n"),
        ("b_test.py", case),
    ] {
        assert_detects(&[PYTHON, own, other], "test", Some("pytest"));
    }
}

#[test]
fn a_line_of_the_repos_becomes_its_tools_check() {
    let tap = "--test-reporter-destination=stdout --test-reporter=tap --test-reporter-destination=";
    for (line, adapter, runs) in [
        ("mocha -R dot --exit 'a/*.js'", "mocha", "test.json --exit a/*.js$"),
        ("node --import tsx --test --test-reporter spec a.ts", "node-test", tap),
        ("node --import tsx --test a.ts", "node-test", "test.tap --import tsx a.ts$"),
        ("bun test -u --timeout 9", "bun-test", "preload.js --no-install --timeout 9$"),
        ("npx vue-tsc --noEmit", "vue-tsc", "vue-tsc --noEmit --incremental"),
        (
            "svelte-check --output human --tsconfig a.json",
            "svelte-check",
            "verbose --tsconfig a.json$",
        ),
        ("oxfmt --list-different", "oxfmt", "oxfmt --check . !"),
        ("isort -c --diff --profile black src", "isort", "isort --check-only --profile black src$"),
        ("black --check --diff -l 99 src", "black", "black --check -l 99 src$"),
        ("flake8 --count --extend-exclude old src", "flake8", "src --extend-exclude=old,.check,"),
        ("uv run pyright --warnings src", "pyright", "pyright --outputjson --warnings src$"),
        ("ty check --output-format github", "ty", "ty check --output-format=concise$"),
        ("codespell -w -L ba docs", "codespell", "--disable-colors -L ba docs --skip=.check,"),
        ("python -m unittest", "unittest", "python3 -m unittest discover -v$"),
        ("python -m unittest discover -v -s t", "unittest", "unittest discover -v -s t$"),
        ("coverage run -m unittest a.b", "unittest", "python3 -m unittest -v a.b$"),
        (
            "./manage.py test -v 3 shop",
            "django-test",
            "python3 manage.py test --noinput --verbosity=2 shop$",
        ),
        (
            "coverage run manage.py test",
            "django-test",
            "python3 manage.py test --noinput --verbosity=2$",
        ),
        (
            "python src/manage.py test a",
            "django-test",
            "python3 src/manage.py test --noinput --verbosity=2 a$",
        ),
        ("go vet -tags a ./...", "go-vet", "go vet -tags a ./...$"),
        (
            "cargo doc --all-features",
            "cargo-doc",
            "doc --offline --message-format=json --all-features$",
        ),
    ] {
        let marker = match adapter {
            "go-vet" => ("go.mod", ""),
            "cargo-doc" => ("Cargo.toml", PACKAGE),
            "mocha" | "node-test" | "bun-test" | "vue-tsc" | "svelte-check" | "oxfmt" => {
                ("package.json", "{}")
            }
            _ => PYTHON,
        };
        let job = serde_json::json!({"runs-on": "ubuntu-latest", "steps": [{"run": line}]});
        let workflow = serde_json::json!({"on": "pull_request", "jobs": {"a": job}}).to_string();
        let repo = Repo::new(
            &[marker, ("tsconfig.json", "{}"), (".github/workflows/ci.yml", &workflow)][..],
        );
        if marker.0 != "package.json" {
            std::fs::remove_file(repo.root.join("tsconfig.json")).unwrap();
        }
        for program in ["pnpm", "node", "bun", "python3", "go", "cargo", adapter] {
            repo.install(&[&format!("../bin/{program}")]);
        }
        let project = repo.resolve("{}");
        let check = project.checks.iter().find(|it| it.adapter.as_deref() == Some(adapter));
        let argv = argv(check.expect(line)) + "$";
        assert!(argv.contains(runs), "{line}: {argv}");
    }
}
