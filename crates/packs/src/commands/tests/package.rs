use serde_json::json;

use super::{lines, script};

#[track_caller]
fn check(text: &str, expected: &[&str]) {
    let scripts = json!({
        "check": text, "lint": "eslint .", "lint:css": "stylelint", "lint:fix": "eslint --fix",
        "lint:md:all": "mdl", "pretest": "tsc", "test": "jest", "posttest": "c8 report", "audit": "no",
    });
    let web = ("web/package.json", r#"{"scripts": {"lint": "oxlint"}}"#);
    assert_eq!(lines(&script(scripts, &[web]).steps), expected, "{text}");
}

#[test]
fn each_manager_passes_its_arguments_to_the_script() {
    for call in [
        "npm run lint -- --max-warnings 0",
        "npm run -s lint --loglevel warn -- --max-warnings 0",
        "pnpm lint --max-warnings 0",
        "pnpm --silent run lint --max-warnings 0",
        "yarn lint -- --max-warnings 0",
        "corepack yarn run lint --max-warnings 0",
        "bun run lint --max-warnings 0",
        "node --run lint -- --max-warnings 0",
        "run-s 'lint -- --max-warnings 0'",
        "run-s 'lint -- {@}' -- --max-warnings 0",
    ] {
        check(call, &["eslint . --max-warnings 0"]);
    }
}

#[test]
fn pre_and_post_scripts_run_where_the_manager_runs_them() {
    check("npm t -- --ci", &["tsc", "jest --ci", "c8 report"]);
    check("npm test --ignore-scripts", &["jest"]);
    check("node --run test", &["jest"]);
    let scripts = json!({"check": "jest", "precheck": "tsc"});
    assert_eq!(lines(&script(scripts, &[(".yarnrc.yml", "")]).steps), ["jest"]);
}

#[test]
fn a_call_in_another_directory_reads_that_package() {
    for call in [
        "npm run lint --prefix web",
        "pnpm -C web lint",
        "yarn --cwd=web lint",
        "cd web/src && npm run lint",
    ] {
        check(call, &["web$ oxlint"]);
    }
    check("pnpm --dir web exec tsc", &["web$ pnpm exec tsc"]);
}

#[test]
fn workspace_runners_and_the_managers_own_commands_stay_as_steps() {
    for call in [
        "pnpm -r lint",
        "pnpm run --filter web lint",
        "npm run lint --workspaces",
        "npm test -w web",
        "yarn workspaces foreach run lint",
        "turbo run lint",
        "pnpm audit",
        "bun test",
        "npm ci",
        "pnpm eslint .",
        "npm run missing",
    ] {
        check(call, &[call]);
    }
    check("npm run missing --if-present", &[]);
}

#[test]
fn patterns_choose_scripts_by_each_runners_rule() {
    check("run-p -l lint:*", &["stylelint", "eslint --fix"]);
    check(
        "npx npm-run-all --max-parallel 2 lint -p 'lint:**'",
        &["eslint .", "stylelint", "eslint --fix", "mdl"],
    );
    check("concurrently -c auto 'npm:lint:*(!fix)' 'tsc -b'", &["stylelint", "mdl", "tsc -b"]);
    check("pnpm run '/^lint:(css|md)/'", &["stylelint", "mdl"]);
}

#[test]
fn variables_reach_the_scripts_that_are_called() {
    check("cross-env TZ=UTC npm run lint && tsc", &["TZ=UTC eslint .", "tsc"]);
    check("env -u X A='b c' timeout 5 tsc", &["A=b c tsc"]);
}

#[test]
fn a_script_is_whole_only_if_its_steps_say_all_that_it_does() {
    let is_whole = |text: &str| script(json!({"check": text}), &[]).is_whole;
    for text in ["a && b", "cd . && X=1 a '*.js' 2>&1", "echo hi && (a)"] {
        assert!(is_whole(text), "{text}");
    }
    for text in [
        "a; b",
        "a || b",
        "a | b",
        "a > f",
        "a < f",
        "a $X",
        "a ${X:-y}",
        "a $(b)",
        "a & b",
        "! a",
        "echo no && exit 1",
        "if a; then b; fi",
        "[ -f x ] && a",
        "a 'b",
        "npm run check",
        "false",
        "cd .. && a",
        ". ./env && a",
    ] {
        assert!(!is_whole(text), "{text}");
    }
}

#[test]
fn a_script_that_does_not_parse_is_one_step() {
    check("a 'b", &["sh -c 'a 'b' # Unevaluated(a 'b)"]);
}

#[test]
fn a_step_knows_its_chain_and_its_patterns() {
    let steps =
        script(json!({"check": "npm run lint -- b/*", "lint": "eslint a/*.js 'c/*'"}), &[]).steps;
    assert_eq!(steps[0].origin.to_string(), "package.json: check > package.json: lint");
    assert_eq!(steps[0].argv, ["eslint", "a/*.js", "c/*", "b/*"]);
    assert_eq!(steps[0].globs, [1, 3]);
}
