use serde_json::json;

use super::Repo;

/// How many runs of eslint the script has, or why they cannot be told apart.
fn runs(script: &str) -> Result<usize, String> {
    let scripts = json!({"scripts": {"own": script, "lint": "eslint .", "two": "eslint .", "posttwo": "tsc"}});
    let repo = Repo::new(&[
        ("package.json", &scripts.to_string()),
        ("lint.sh", "#!/bin/sh -e\nmkdir -p out\neslint \"$@\"\n"),
        ("lint.py", "#!/usr/bin/env python\n"),
        ("a/x", ""),
    ]);
    let argv = ["npm", "run", "-s", "own"].map(Into::into);
    crate::commands::tool_runs("eslint", &[], &argv, &repo.root).map(|calls| calls.len())
}

#[test]
fn the_tool_is_found_behind_launchers_shells_and_scripts() {
    for script in [
        "tsc && eslint .",
        "dotenv -- npm run lint",
        "mise exec -- ./lint.sh .",
        "bash -c 'cd a && npx eslint bash'",
        "pnpm eslint $FILES; rm -f out",
        "node node_modules/eslint/bin/eslint.js",
        "eslint $(git ls-files)",
    ] {
        assert_eq!(runs(script), Ok(1), "{script}");
    }
    assert_eq!(runs("eslint a; eslint b"), Ok(2));
}

#[test]
fn a_script_whose_exit_code_says_more_is_refused() {
    for (script, cause) in [
        ("eslint a && eslint b", "skips a later `eslint`"),
        ("set -e; eslint a; tsc", "skips a later `tsc`"),
        ("eslint a || exit 1; tsc", "skips a later `tsc`"),
        ("if eslint a; then tsc; fi", "skips a later `tsc`"),
        ("set -e; for d in $DIRS; do eslint $d; done", "skips a later `eslint`"),
        ("while read d; do eslint $d || break; done", "skips a later `eslint`"),
        ("npm run two", "skips a later `tsc`"),
        ("eslint .; stylelint .", "shares its exit code with a later `stylelint`"),
        ("make lint", "`make` may stop"),
        ("pnpm -r lint", "`pnpm -r lint` may stop"),
        ("cd $D && pnpm lint", "`pnpm lint` may stop"),
        ("./lint.py", "`./lint.py` may stop"),
        ("out=$(eslint .)", "`$(…)` may stop"),
        ("npm run own", "may stop"),
        ("eslint 'a", "may stop"),
    ] {
        let refusal = runs(script).expect_err(script);
        assert!(refusal.contains(cause), "{script}: {refusal}");
    }
}
