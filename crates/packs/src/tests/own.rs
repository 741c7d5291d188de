//! The repo's own commands, as the gate's checks.

use checkride_model::{Fate, Order, Project, Reads};
use serde_json::{Value, json};

use super::{PACKAGE, Repo, argv, command, variable};
use crate::{Consumer, Context};

const TOOLS: [&str; 7] = ["eslint", "oxlint", "prettier", "tsc", "vitest", "turbo", "nx"];

/// With npm, and each of `TOOLS` installed.
fn package(manifest: Value, files: &[(&str, &str)]) -> Repo {
    let repo = Repo::new(files);
    repo.write("package.json", manifest.to_string());
    repo.write("package-lock.json", "{}");
    repo.install(&["../bin/npm", "../bin/npx"]);
    TOOLS.iter().for_each(|tool| repo.install(&[&format!("node_modules/.bin/{tool}")]));
    repo
}

fn scripts(scripts: Value) -> Repo {
    package(json!({"scripts": scripts}), &[("src/a.js", ""), ("eslint.config.js", "")])
}

fn with_ci(repo: Repo, jobs: &[&[&str]]) -> Repo {
    let job = |steps: &&[&str]| {
        let steps = Vec::from_iter(steps.iter().map(|run| json!({"run": run})));
        json!({"runs-on": "ubuntu-latest", "steps": steps})
    };
    let jobs = jobs.iter().zip('a'..).map(|(steps, name)| (name.to_string(), job(steps)));
    let workflow = json!({"on": "pull_request", "jobs": Value::from_iter(jobs)});
    repo.write(".github/workflows/ci.yml", workflow.to_string());
    repo
}

fn workspace(root: Value, turbo: Option<Value>, members: &[(&str, Value)]) -> Repo {
    let repo = package(json!({"workspaces": ["packages/*"], "scripts": root}), &[]);
    turbo.inspect(|tasks| repo.write("turbo.json", json!({"tasks": tasks}).to_string()));
    for (name, scripts) in members {
        let manifest = json!({"name": format!("@x/{name}"), "scripts": scripts});
        repo.write(&format!("packages/{name}/package.json"), manifest.to_string());
    }
    repo
}

fn without_config(repo: &Repo, consumer: &Consumer) -> Project {
    let out = repo.root.join(".check");
    let cx = Context { files: repo, env: &repo.env, out: &out, out_given: false };
    crate::resolve_as(consumer, &Default::default(), &cx).unwrap()
}

/// Each check that a default run starts, as its name and adapter.
fn started(project: &Project) -> Vec<String> {
    let on = project.checks.iter().filter(|it| !it.opt_in && it.command().is_some());
    on.map(|it| format!("{} {}", it.name, it.adapter.as_ref().unwrap())).collect()
}

fn plan(repo: &Repo) -> Vec<String> {
    started(&without_config(repo, &Consumer::default()))
}

fn fate(project: &Project, line: &str) -> Fate {
    project.commands.iter().find(|it| it.line == line).expect(line).fate.clone()
}

#[test]
fn a_script_gives_its_tool_its_flags_and_variables() {
    let repo =
        scripts(json!({"lint": "cross-env A=1 FORCE_COLOR=1 eslint src/*.js --fix -c x.js"}));
    let check = repo.check("{}", "lint");
    assert!(argv(&check).contains("eslint --format json src/a.js -c x.js --ignore"), "{check:?}");
    assert_eq!([variable(&check, "A"), variable(&check, "FORCE_COLOR")], [Some("1"), None]);
    assert_eq!(check.detected_by.as_deref(), Some("package.json: lint"));
}

#[test]
fn a_slots_further_checks_have_names_and_files_of_their_own() {
    let repo = scripts(json!({
        "lint": "oxlint && eslint src && eslint src --cache && npm run lint:tests",
        "lint:tests": "eslint tests",
        "test": "vitest --project a && vitest --project b",
    }));
    let expected = [
        "lint eslint",
        "lint.oxlint oxlint",
        "lint.eslint-tests eslint",
        "test vitest",
        "test.vitest-2 vitest",
    ];
    assert_eq!(plan(&repo), expected);
    assert_eq!(repo.check("{}", "lint.oxlint").output_file.unwrap(), "lint.oxlint.json");
    let second = repo.check("{}", "test.vitest-2");
    assert_eq!(command(&second).reports, ["test.vitest-2.json"]);
    assert_eq!(command(&second).lock, command(&repo.check("{}", "test")).lock);
}

#[test]
fn every_linter_that_is_set_up_runs_and_the_first_keeps_its_name() {
    let repo = package(json!({}), &[("eslint.config.js", ""), (".oxlintrc.json", "{}")]);
    assert_eq!(plan(&repo), ["lint oxlint", "lint.eslint eslint"]);
    repo.write("package.json", r#"{"scripts": {"lint": "eslint ."}}"#);
    assert_eq!(plan(&repo), ["lint oxlint", "lint.eslint eslint"]);
}

#[test]
fn the_config_outranks_the_commands() {
    let repo = scripts(json!({"lint": "oxlint && eslint --quiet"}));
    let under = |checks: &str| started(&repo.resolve(&format!(r#"{{"checks": {checks}}}"#)));
    assert_eq!(under(r#"{"lint": false}"#), [""; 0]);
    assert_eq!(under(r#"{"lint": {"command": "x"}}"#), ["lint custom:lint"]);
    assert_eq!(under(r#"{"lint": "oxlint"}"#), ["lint oxlint"]);
    assert_eq!(under(r#"{"lint.oxlint": false}"#), ["lint eslint"]);
    assert_eq!(under(r#"{"lint.eslint": false}"#), ["lint.oxlint oxlint"]);
    assert_eq!(under(r#"{"lint.oxlint": {"optIn": true}}"#), ["lint eslint"]);

    let picked = r#"{"checks": {"lint": "eslint"}}"#;
    assert!(argv(&repo.check(picked, "lint")).contains("--quiet"));
    assert!(matches!(fate(&repo.resolve(picked), "oxlint"), Fate::Lacking(_)));
    assert!(!argv(&repo.check(r#"{"repoCommands": false}"#, "lint")).contains("--quiet"));
}

#[test]
fn a_formatter_is_asked_for_by_a_check_and_not_by_a_fixer() {
    let writes = package(json!({"scripts": {"format": "prettier --write ."}}), &[]);
    assert_eq!(plan(&writes), [""; 0]);
    assert_eq!(plan(&with_ci(writes, &[&["npm run format"]])), ["format prettier"]);
    let both = json!({"format": "prettier -w .", "format:check": "prettier -c src"});
    assert_eq!(plan(&package(json!({"scripts": both}), &[])), ["format prettier"]);
}

#[test]
fn a_closed_tool_stays_closed_only_under_arguments_that_we_know() {
    let reads = |args: &str| {
        let repo = scripts(json!({"format:check": format!("prettier --check {args}")}));
        repo.check("{}", "format").inputs.reads.clone()
    };
    for args in [".", "src/a.js -u", "'src/**/*.js'"] {
        assert_ne!(reads(args), Reads::Open, "{args}");
    }
    for args in ["--plugin x .", "--config=a.js .", "../other", "--ignore-path x ."] {
        assert_eq!(reads(args), Reads::Open, "{args}");
    }
}

#[test]
fn a_script_that_we_cannot_read_runs_as_it_is() {
    for test in [
        "ava",
        "echo no && exit 1",
        "[ -f built ]",
        "node make.js && vitest",
        "tsc && vitest dist",
        "vitest | tee log",
    ] {
        let repo = package(json!({"scripts": {"test": test}}), &[("vitest.config.js", "")]);
        assert_eq!(plan(&repo), ["test script"], "{test}");
        let check = repo.check("{}", "test");
        assert_eq!((&*argv(&check), check.cached_by_default), ("npm run test", true));
    }
    let repo = scripts(
        json!({"test": "npm run lint && npm run test:x", "lint": "eslint", "test:x": "ava"}),
    );
    assert_eq!(plan(&repo), ["lint eslint", "test script"]);
    assert_eq!(argv(&repo.check("{}", "test")), "npm run test:x");
    assert_eq!(plan(&scripts(json!({"lint": "eslint . && textlint ."}))), ["lint script"]);
}

#[test]
fn some_scripts_are_never_run() {
    for test in [
        r#"echo "Error: no test specified" && exit 1"#,
        "echo none && exit 0",
        "checkride",
        "node make.js && npx checkride --strict",
        "ava --watch",
        "pnpm dlx ava",
        "npx ava@latest",
    ] {
        assert_eq!(plan(&package(json!({"scripts": {"test": test}}), &[])), [""; 0], "{test}");
    }
    let fixer = package(json!({"scripts": {"lint": "standard --fix"}}), &[]);
    assert!(matches!(fate(&fixer.resolve("{}"), "standard --fix"), Fate::Lacking(_)));

    let mut inside = package(json!({"scripts": {"test": "node gate.js"}}), &[]);
    inside.env.0.insert("CHECKRIDE_IN_SCRIPT".into(), inside.root.clone().into());
    assert_eq!(plan(&inside), [""; 0]);
}

#[test]
fn static_only_reads_no_command() {
    let repo = scripts(json!({"test": "ava", "format:check": "prettier --plugin ./a.js -c ."}));
    let project = without_config(&repo, &Consumer { static_only: true, ..Consumer::default() });
    assert_eq!((started(&project), project.commands), (vec![], vec![]));
}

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
fn each_runners_tasks_become_its_packages_checks() {
    let members =
        [("a", json!({"test": "vitest"})), ("b", json!({"test": "ava"})), ("c", json!({}))];
    let both = ["a:test vitest", "b:test script"];
    for (runner, expected) in [
        ("turbo run test --concurrency 2", &both[..]),
        ("turbo test --filter=@x/a", &both[..1]),
        ("turbo run test --filter !./packages/a", &both[1..]),
        ("nx affected -t lint test --parallel 3", &both),
        ("nx run-many --target=test --exclude @x/b", &both[..1]),
        ("lerna run test --stream --scope @x/b", &both[1..]),
        ("pnpm -r --if-present run test", &both),
        ("pnpm --filter './packages/*' test", &both),
        ("npm test --workspaces --if-present", &both),
        ("npm run test -w packages/b", &both[1..]),
        ("yarn workspaces foreach -Ap run test", &both),
        ("yarn workspace @x/a test", &both[..1]),
        ("bun run --filter '*' test", &both),
    ] {
        let repo = workspace(json!({"test": runner}), None, &members);
        let project = without_config(&repo, &Consumer::default());
        let Fate::Checks(names) = &project.commands[0].fate else { panic!("{runner}") };
        let names_of = expected.iter().map(|it| it.split(' ').next().unwrap());
        assert!(names.iter().eq(names_of), "{runner}: {names:?}");
        assert!(expected.iter().all(|it| started(&project).contains(&it.to_string())), "{runner}");
    }
}

#[test]
fn with_no_config_a_package_is_checked_for_what_its_workspaces_root_lacks() {
    let repo = workspace(json!({}), None, &[("a", json!({})), ("b", json!({}))]);
    for file in ["eslint.config.js", "packages/a/eslint.config.js", "packages/b/eslint.config.js"] {
        repo.write(file, "");
    }
    repo.write("packages/a/vitest.config.js", "");
    assert_eq!(plan(&repo), ["lint eslint", "a:test vitest"]);
}

#[test]
fn nx_runs_the_targets_that_are_no_scripts() {
    let nx = r#"{"targetDefaults": {"test": {"cache": true}}}"#;
    let files = [("nx.json", nx), ("libs/a/project.json", "{}")];
    let repo = package(json!({"devDependencies": {"nx": "*"}}), &files);
    assert_eq!(argv(&repo.check("{}", "test")), "npx --no-install nx run-many -t test");
}

#[test]
fn turbos_config_gives_needs_and_outputs() {
    let tasks = json!({
        "build": {"dependsOn": ["^build"], "outputs": ["ignored/**", "!ignored/cache/**", "src/**"]},
        "transit": {"dependsOn": ["^build"]},
        "test": {"dependsOn": ["transit"]},
        "@x/b#test": {"dependsOn": ["build"]},
    });
    let scripts = json!({"test": "vitest", "build": "rollup"});
    let repo = workspace(json!({}), Some(tasks), &[("a", scripts.clone()), ("b", scripts)]);
    let uses_a = json!({"dependencies": {"@x/a": "*"}, "scripts": {"build": "next build"}});
    repo.write("packages/app/package.json", uses_a.to_string());
    let project = without_config(&repo, &Consumer::default());
    assert_eq!(started(&project), ["a:test vitest", "b:test vitest"]);
    let tuning = |name: &str| &project.checks.iter().find(|it| it.name == name).unwrap().tuning;
    assert_eq!(tuning("a:test").needs.as_ref().unwrap(), &["^build"]);
    assert_eq!(tuning("b:test").needs.as_ref().unwrap(), &["b:build", "^build"]);
    assert_eq!(tuning("a:build").outputs.as_ref().unwrap(), &["ignored/**"]);
}

#[test]
fn a_task_brings_the_checks_that_it_depends_on() {
    let both = ["a:lint eslint", "lint oxlint"];
    for (line, root_task, expected) in [
        ("turbo run lint", "check-root", &both[..]),
        ("turbo run ci", "check-root", &both),
        ("turbo ci", "check-root", &both),
        ("turbo run check", "check-root", &both),
        // Only Turborepo knows what that one is for.
        ("turbo run ci", "codegen", &["lint script"]),
    ] {
        let tasks = json!({
            "lint": {"dependsOn": [format!("//#{root_task}")]},
            "ci": {"dependsOn": ["lint"]},
            "check": {"dependsOn": ["lint"]},
            format!("//#{root_task}"): {},
        });
        let root = json!({root_task: if root_task == "codegen" { "node a.js" } else { "oxlint" }});
        let repo = workspace(root, Some(tasks), &[("a", json!({"lint": "eslint ."}))]);
        let mut plan = plan(&with_ci(repo, &[&[&format!("npx {line}")]]));
        plan.sort();
        assert_eq!(plan, expected, "{line}");
    }
}

#[test]
fn a_root_task_brings_the_checks_of_packages_that_it_depends_on() {
    for task in ["lint", "ci"] {
        let tasks = json!({format!("//#{task}"): {"dependsOn": ["@x/a#lint:js"]}});
        let repo = workspace(json!({}), Some(tasks), &[("a", json!({"lint:js": "eslint ."}))]);
        let line = format!("npx turbo run {task}");
        let project = without_config(&with_ci(repo, &[&[&line]]), &Consumer::default());
        assert_eq!(fate(&project, &line), Fate::Checks(vec!["a:lint".to_owned()]));
    }
}

#[test]
fn a_build_does_not_stand_for_the_task_that_needs_it() {
    let tasks = json!({"e2e": {"dependsOn": ["build"]}});
    let repo = workspace(json!({}), Some(tasks), &[("a", json!({"build": "tsup"}))]);
    let project = without_config(&with_ci(repo, &[&["npx turbo run e2e"]]), &Consumer::default());
    assert!(matches!(fate(&project, "npx turbo run e2e"), Fate::Lacking(_)));
}

#[test]
fn a_tool_behind_a_launcher_is_run_or_else_named() {
    let repo = |line: &str| with_ci(package(json!({}), &[("web/a.js", "")]), &[&[line]]);
    for launcher in ["mise exec --", "mise x --", "asdf exec", "npx nx-cloud record --"] {
        let check = repo(&format!("{launcher} eslint --quiet")).check("{}", "lint");
        assert!(argv(&check).contains(" --quiet"), "{launcher}: {}", argv(&check));
    }
    for launcher in
        ["poetry -C web run", "uv run --frozen --no-sync --directory=web", "uv --directory web run"]
    {
        assert_eq!(repo(&format!("{launcher} eslint")).check("{}", "lint").root.to_string(), "web");
    }
    for line in ["pdm run -p . ruff check", "mise exec node@20 -- eslint", "nx e2e app"] {
        let project = without_config(&repo(line), &Consumer::default());
        assert!(matches!(fate(&project, line), Fate::Lacking(_)), "{line}");
    }
}

#[test]
fn a_runner_runs_as_it_is_where_we_cannot_take_it_apart() {
    let root = json!({"test": "turbo run test --filter=...[main]"});
    let tasks = json!({"test": {"dependsOn": ["codegen"]}});
    let members = [("a", json!({"test": "vitest", "codegen": "node a.js"}))];
    let repo = workspace(root.clone(), Some(tasks), &members);
    assert!(plan(&repo).contains(&"test script".to_owned()));

    // This config declares no targets.
    let check = workspace(root, Some(json!({})), &members).check("{}", "test");
    assert_eq!(argv(&check), "npx --no-install turbo run test");
    assert_eq!(variable(&check, "TURBO_FORCE"), Some("true"));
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
fn turbo_may_have_its_config_elsewhere() {
    let members = [("a", json!({"test": "vitest run", "build": "tsup"}))];
    let repo =
        workspace(json!({"test": "turbo --root-turbo-json c/turbo.json run test"}), None, &members);
    repo.write("c/turbo.json", json!({"tasks": {"test": {"dependsOn": ["build"]}}}).to_string());
    let project = without_config(&repo, &Consumer::default());
    let test = project.checks.iter().find(|it| it.name == "a:test").unwrap();
    assert_eq!(test.adapter.as_deref(), Some("vitest"));
    assert!(!test.tuning.needs.clone().unwrap_or_default().is_empty());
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
fn a_hook_that_no_job_runs_is_named_if_it_is_local_or_has_no_runner() {
    let hooks = "repos:
      - {repo: r, rev: v1, hooks: [{id: end-of-file-fixer}, {id: no-commit-to-branch}]}
      - {repo: local, hooks: [{id: mine, entry: mine, language: system}]}";
    let repo = Repo::new(&[(".pre-commit-config.yaml", hooks)]);
    let project = without_config(&repo, &Consumer::default());
    let lacks = |line, why| matches!(fate(&project, line), Fate::Lacking(it) if it.contains(why));
    assert!(lacks("end-of-file-fixer", "pre-commit is not installed"));
    assert!(lacks("mine", "`ci`"));
    assert_eq!(fate(&project, "no-commit-to-branch"), Fate::NoCheck);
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
fn a_hook_goes_to_its_runner_only_if_that_is_installed() {
    let hooks = "repos: [{repo: x, rev: v1, hooks: [{id: ruff}, {id: tidy}]}]";
    let files =
        [("pyproject.toml", "[tool.ruff]"), ("a.py", ""), (".pre-commit-config.yaml", hooks)];
    let repo = with_ci(Repo::new(&files), &[&["pre-commit run -a"]]);
    let advice = "pre-commit is not installed. To install it, run: uv tool install pre-commit";
    let project = without_config(&repo, &Consumer::default());
    assert_eq!(fate(&project, "tidy"), Fate::Lacking(advice.to_owned()));

    repo.install(&["../bin/prek"]);
    assert_eq!(plan(&repo), ["lint prek"]);
    assert_eq!(variable(&repo.check("{}", "lint"), "SKIP").unwrap(), "");
    repo.install(&["../bin/pre-commit", "../bin/ruff"]);
    assert_eq!(plan(&repo), ["lint pre-commit"]);

    let hooks = hooks.replace("id: ruff", "id: ruff, language: system");
    let repo = Repo::new(&[files[0], files[1], (files[2].0, &hooks)]);
    let repo = with_ci(repo, &[&["pre-commit run -a"]]);
    repo.install(&["../bin/pre-commit", "../bin/ruff"]);
    assert_eq!(plan(&repo), ["lint ruff", "lint.pre-commit pre-commit"]);
    assert_eq!(variable(&repo.check("{}", "lint.pre-commit"), "SKIP").unwrap(), "ruff");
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

fn lacking(repo: &Repo) -> Vec<String> {
    let commands = without_config(repo, &Consumer::default()).commands.into_iter();
    let line = |it: checkride_model::RepoCommand| match it.fate {
        Fate::Lacking(cause) => Some(format!("{}: {cause}", it.line)),
        _ => None,
    };
    commands.filter_map(line).collect()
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
fn what_a_runner_runs_as_it_is_does_not_run_again_in_its_packages() {
    let scripts = json!({"test:eslint": "eslint src", "test:types": "tsc"});
    let repo = workspace(json!({}), None, &[("a", scripts)]);
    for file in ["project.json", "tsconfig.json", "eslint.config.js"] {
        repo.write(&format!("packages/a/{file}"), "{}");
    }
    let repo = with_ci(repo, &[&["npx nx affected -t test:eslint,test:types"]]);
    assert_eq!(plan(&repo), ["types script", "test script"]);
    assert_eq!(lacking(&repo), [""; 0]);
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
fn biome_1_is_given_what_lies_beside_our_directory() {
    let files = [("biome.json", "{}"), ("src/a.js", ""), (".check/summary.json", "{}")];
    let line = |version: &str, script: &str| {
        let repo = package(json!({"scripts": {"lint": script}}), &files);
        repo.install(&["node_modules/.bin/biome"]);
        let manifest = json!({"version": version}).to_string();
        repo.write("node_modules/@biomejs/biome/package.json", manifest);
        argv(&repo.check("{}", "lint")).split_once("=json").unwrap().1.trim().to_owned()
    };
    let beside = "./biome.json ./checkride.config.json ./package-lock.json ./package.json ./src";
    assert_eq!([line("1.9.4", "biome ci ."), line("1.9.4", "biome ci")], [beside, beside]);
    assert_eq!([line("1.9.4", "biome ci src"), line("2.0.0", "biome ci .")], ["src", "."]);
}

#[test]
fn a_linter_with_no_parser_loses_its_fixes_and_its_cache() {
    let repo =
        scripts(json!({"lint": "stylelint a.css --fix --cache -o out", "test:types": "tsd"}));
    repo.install(&["node_modules/.bin/stylelint", "node_modules/.bin/tsd"]);
    assert_eq!(plan(&repo), ["types script", "lint eslint", "lint.stylelint stylelint"]);
    assert!(argv(&repo.check("{}", "lint.stylelint")).ends_with("stylelint --no-cache a.css"));
}

#[test]
fn a_command_gets_the_files_that_git_or_find_would_list() {
    let make = "F := $(shell find . -name '*.js' | grep -v /gen/)\nlint:\n\tnpx eslint $(F)\n";
    let files = [
        ("a.js", ""),
        ("src/b.js", ""),
        ("src/c.ts", ""),
        ("src/gen/d.js", ""),
        ("Makefile", make),
    ];
    for (line, listed) in [
        ("npx eslint $(git ls-files '*.js')", "a.js src/b.js src/gen/d.js"),
        ("F=`git ls-files src ':!src/gen'`; npx eslint $F --quiet", "src/b.js src/c.ts"),
        ("git ls-files -z '*.ts' | xargs -0 npx eslint", "src/c.ts"),
        ("find . -name '*.js' -not -path '*/src/*' -exec npx eslint {} +", "a.js"),
        ("cd src; npx eslint $(find gen -type f -name '*.js')", "gen/d.js"),
        ("npx eslint $(find . -name '*.ts' -not -path 'src/*')", "src/c.ts"),
        ("npx eslint $(find src -name '*.js' -not -path 'src/gen/*')", "src/b.js"),
        ("git ls-files '*.ts' | xargs -n1 npx eslint", ""),
        ("git ls-files | grep 'b\\.js$' | sort | xargs npx eslint", "src/b.js"),
        ("npx eslint $(find . -name '*.js' | grep -vE '^./(a|src/gen)')", "src/b.js"),
        ("npx eslint $(find . -path ./src/gen -prune -o -name '*.js' -print)", "a.js src/b.js"),
        ("find . -name gen -prune -o -iname '*.JS' -exec npx eslint {} +", "a.js src/b.js"),
        ("npx eslint $(find ./src \\( -name 'b*' -o -name '*.ts' \\))", "src/b.js src/c.ts"),
        ("make lint", "a.js src/b.js"),
        ("npx eslint $(find src -type d -name '[bg]*' -prune -o -name '*.js' -print)", "src/b.js"),
        ("npx eslint $(find . -maxdepth 2 -name '*.js')", "a.js src/b.js"),
        ("npx eslint $(find src -maxdepth 1 -name '*.js')", "src/b.js"),
        ("npx eslint $(find src -type d -name gen -prune -o -name '*.js' -print)", "src/b.js"),
        ("git ls-files '*.ts' | xargs sh -c 'npx eslint \"$@\"' _", "src/c.ts"),
        ("npx eslint $(find . -name gen -prune -o -name '*.js')", ""),
        ("npx eslint $(find . -name gen -prune -o -print)", ""),
        ("npx eslint $(find . -name '*.js' -o -name '*.ts')", ""),
        ("npx eslint $(git ls-files || sort)", ""),
        ("git ls-files | grep 'a\\|b' | xargs npx eslint", ""),
        ("git ls-files | head | xargs npx eslint", ""),
        ("F=$(git ls-files); cd src; npx eslint $F", ""),
        ("npx eslint $(git ls-files --modified)", ""),
    ] {
        let check = with_ci(package(json!({}), &files), &[&[line]]).check("{}", "lint");
        let given = check
            .command()
            .iter()
            .flat_map(|it| &it.files)
            .map(|it| it.to_string_lossy())
            .collect::<Vec<_>>();
        assert_eq!(given.join(" "), listed, "{line}");
    }
}

#[test]
fn a_command_that_cannot_be_read_brings_no_second_run_of_another_tool() {
    let repo = with_ci(scripts(json!({})), &[&["npx eslint .", "npx oxlint $(cat files)"]]);
    assert_eq!(plan(&repo), ["lint eslint"]);
}

#[test]
fn an_empty_list_leaves_the_named_files_and_a_linter_can_take_its_list_one_by_one() {
    let check = |line: &str| {
        let repo = with_ci(package(json!({}), &[("a.js", ""), ("a.css", "")]), &[&[line]]);
        repo.install(&["node_modules/.bin/stylelint"]);
        repo.check("{}", "lint")
    };
    assert!(argv(&check("npx eslint a.js $(git ls-files '*.ts')")).contains("json a.js"));
    assert!(check("git ls-files '*.ts' | xargs -r npx eslint").command().is_none());
    for rest in [
        "-n 1 npx stylelint",
        "-I{} npx stylelint {}",
        "-I % sh -c 'echo %; npx stylelint %'",
        "-n1 sh -c 'npx stylelint \"$0\"'",
    ] {
        let check = check(&format!("git ls-files '*.css' | xargs {rest}"));
        assert!(command(&check).one_by_one && command(&check).files == ["a.css"], "{rest}");
        assert!(argv(&check).ends_with("stylelint --no-cache"), "{rest}");
    }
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
