//! Package scripts, and how the config outranks them.

use super::*;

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
fn a_linter_with_no_parser_loses_its_fixes_and_its_cache() {
    let repo =
        scripts(json!({"lint": "stylelint a.css --fix --cache -o out", "test:types": "tsd"}));
    repo.install(&["node_modules/.bin/stylelint", "node_modules/.bin/tsd"]);
    assert_eq!(plan(&repo), ["types script", "lint eslint", "lint.stylelint stylelint"]);
    assert!(argv(&repo.check("{}", "lint.stylelint")).ends_with("stylelint --no-cache a.css"));
}
