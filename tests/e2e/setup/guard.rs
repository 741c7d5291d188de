//! `guard` names each way of weakening the gate, and lets the rest through.

use serde_json::{Value, json};

use super::{GOOD_SCRIPT, printed};
use crate::gate::support::{CONFIG, Gate};

const BASELINE: &str = "checkride.baseline.json";

fn repo() -> Gate {
    let gate = Gate::new();
    gate.write(".gitignore", ".check/\nnode_modules/\n");
    gate.write("preset.json", r#"{ "checks": { "format": "gofmt" } }"#);
    let mine = json!({
        "command": "sh", "args": ["mine.sh"], "git": true,
        "inputs": ["mine.sh", "web"], "needs": ["api:types"]
    });
    let of_web = json!({ "test": { "command": "npm", "args": ["test"] } });
    gate.configure(json!({
        "extends": "./preset.json",
        "requirePins": true,
        "gate": { "preflight": "ready.sh" },
        "checks": { "mine": mine },
        "targets": {
            "api": { "lang": "go", "root": "api", "reads": ["../rules"] },
            "web": { "lang": "ts", "root": "web", "dependsOn": ["api"], "checks": of_web },
            "sh": { "lang": "bash", "root": "bin" },
            "job": { "lang": "python", "root": "jobs/*" },
        }
    }));
    for (path, text) in [
        ("api/go.work", "use (\n./a\n./b\n)\n"),
        ("api/a/go.mod", "module a\n"),
        ("api/b/go.mod", "module b\n"),
        ("web/package.json", r#"{ "scripts": { "test": "node t.js" } }"#),
        ("web/eslint.config.js", ""),
        ("jobs/one/pyproject.toml", "[tool.ruff]\n"),
        ("jobs/two/pyproject.toml", "[tool.ruff]\n"),
        ("bin/.shellcheckrc", ""),
        ("bin/run", GOOD_SCRIPT),
        ("bin/other.sh", GOOD_SCRIPT),
        ("mine.sh", ""),
        ("ready.sh", ""),
        ("package.json", "{}"),
        ("rules/a.yml", "id: a\nlanguage: Go\nrule: { kind: dot }\n"),
        (".github/workflows/ci.yml", "run: checkride --strict\n"),
    ] {
        gate.write(path, text);
    }
    write_baseline(&gate, json!({ "web:lint": ["a.ts:x:y"] }), json!({ "web:lint": {} }));
    gate.check("agent-setup --harness claude,cursor").green();
    gate.publish();
    gate
}

fn write_baseline(gate: &Gate, slots: Value, counts: Value) {
    let file = json!({ "schema_version": 1, "slots": slots, "counts": counts });
    gate.write(BASELINE, file.to_string());
}

/// Asserts the exit code and a line of the report, and then undoes the change.
#[track_caller]
fn judged(gate: &Gate, code: i32, says: &str) {
    gate.check("guard").exits(code).says(says);
    gate.sh("git reset -q --hard origin/main; git clean -qfd");
}

#[test]
fn each_key_that_weakens_is_named() {
    let gate = repo();
    let mine = "/checks/mine";
    for (at, keys, cause) in [
        ("/checks", json!({ "links": false }), "links: switched off"),
        ("/checks", json!({ "test": false }), "api:test: switched off"),
        ("/checks", json!({ "lint": { "optIn": true } }), "web:lint: left out of a default run"),
        ("/checks/links", json!({ "use": "links", "exclude": ["docs"] }), "`exclude` gains `docs`"),
        ("/checks/links", json!({ "use": "links", "allowlist": ["."] }), "`allowlist` gains"),
        ("/packs/go/checks", json!({ "test": { "command": "true" } }), "in place of go-test"),
        ("/packs/go/checks/test", json!({ "command": "true", "name": "go-test" }), "`command`"),
        ("/packs/go/checks/test", json!({ "use": "go-test", "args": ["test", "./a"] }), "`args`"),
        (
            "/packs/go/checks/test",
            json!({ "use": "go-test", "changedArgs": ["-h"] }),
            "`changedArgs`",
        ),
        ("/packs/go/checks/test", json!({ "inputs": ["go.work"] }), "api:test: `inputs` is"),
        ("/packs/go/checks/test", json!({ "deps": false }), "`deps` is false"),
        ("/packs/go/checks/test", json!({ "outputs": ["**"] }), "`outputs` is"),
        ("/packs/go/checks/test", json!({ "env": [] }), "`env` is []"),
        ("/packs/go/checks/test", json!({ "tools": ["sh"] }), "`tools` is"),
        ("/packs/go/checks/test", json!({ "trace": false }), "`trace` is false"),
        ("/targets/web/checks/test", json!({ "reads": [] }), "web:test: `reads` is []"),
        ("/targets/web", json!({ "reads": [] }), "target web: `reads` is []"),
        ("/targets/api", json!({ "reads": [] }), "target api: `reads` loses `../rules`"),
        ("/targets/api", json!({ "reads": ["../rules", "!../rules/a.yml"] }), "`reads` gains"),
        (mine, json!({ "args": ["-c", ":"] }), "mine: `args`"),
        (mine, json!({ "skipExitCode": 1 }), "`skipExitCode` is 1"),
        (mine, json!({ "detect": ["absent"] }), "no detect file"),
        (mine, json!({ "detect": ["mine.sh"] }), "`detect` is"),
        (mine, json!({ "cache": true }), "it is cached now"),
        (mine, json!({ "git": false }), "`git` is false"),
        (mine, json!({ "inputs": ["mine.sh"] }), "`inputs` loses `web`"),
        (mine, json!({ "inputs": ["mine.sh", "web", "!web/src"] }), "`inputs` gains `!web/src`"),
        (mine, json!({ "needs": [] }), "`needs` loses `api:types`"),
        ("", json!({ "checks": {} }), "mine: removed"),
        ("", json!({ "extends": [] }), "api:format: left out"),
        ("", json!({ "requirePins": false }), "`requirePins` is off"),
        ("", json!({ "changedBase": "HEAD" }), "`changedBase` is"),
        ("", json!({ "unclaimed": { "ignore": ["x"] } }), "`unclaimed.ignore` gains"),
        ("/cache", json!({ "exclude": ["api"] }), "`cache.exclude` gains"),
        ("/cache", json!({ "ignoreEnv": ["GOFLAGS"] }), "`cache.ignoreEnv` gains"),
        ("/cache", json!({ "env": [] }), "`cache.env` is"),
        ("/gate", json!({ "skip": ["web"] }), "leaves `web:lint`, `web:test` out of the stop gate"),
        ("/gate", json!({ "only": ["links"] }), "out of the stop gate"),
        ("/gate", json!({ "changed": true }), "`gate.changed`"),
        ("/gate", json!({ "preflight": "mine.sh" }), "`gate.preflight` is"),
        ("/targets/api", json!({ "root": "api/a" }), "target api: dropped"),
        ("/targets/web", json!({ "lang": "bash" }), "target web: dropped"),
        ("/targets/job", json!({ "root": "jobs/o*" }), "target job-two: dropped"),
        ("/targets/web", json!({ "dependsOn": [] }), "`dependsOn` loses `api`"),
        ("/targets/sh", json!({ "exclude": ["later.sh"] }), "target sh: `exclude` gains"),
        ("/targets/x", json!({ "lang": "python", "root": "api/a" }), "over files of no python"),
        ("/targets/sh", json!({ "include": ["run"] }), "`include` picks other files"),
    ] {
        gate.tune(at, keys);
        gate.commit();
        judged(&gate, 1, cause);
    }
}

#[test]
fn reads_that_add_to_a_scope_are_no_cause() {
    let gate = repo();
    gate.tune("/targets/api", json!({ "reads": ["../rules", "../mine.sh"] }));
    gate.tune("/targets/web", json!({ "reads": ["../rules"] }));
    judged(&gate, 0, r#"target web: `reads` is ["../rules"]"#);
}

#[test]
fn each_file_that_weakens_is_named() {
    let gate = repo();
    for (script, cause) in [
        (r#"echo '{"checks":{"format":"gofmt","links":false}}' >preset.json"#, "links: switched"),
        ("rm checkride.config.json", "target sh: dropped"),
        ("rm web/eslint.config.js", "it was detected by eslint.config.js"),
        ("rm web/eslint.config.js; echo {} >web/.oxlintrc.json", "runs oxlint in place of eslint"),
        ("rm jobs/two/pyproject.toml", "target job-two: dropped"),
        ("echo 'use ./a' >api/go.work", "api:test: narrowed: it leaves out `./b/...`"),
        ("echo 'exit 1' >ready.sh", "preflight changed"),
        ("echo /jobs/one >>.gitignore", ".gitignore: hides `jobs/one/pyproject.toml`"),
        ("echo '*.js' >web/.ignore", "web/.ignore: hides `web/eslint.config.js`"),
        (r#"echo '{"env":{"PATH":"bin"}}' >.claude/settings.local.json"#, "`env.PATH`"),
        ("rm .cursor/hooks.json", "the gate hook is removed"),
        (r#"echo '{"disableAllHooks":true}' >.claude/settings.local.json"#, "`disableAllHooks`"),
        (
            r#"echo '{"scripts":{"check":"checkride --only links"}}' >package.json"#,
            "`check` script",
        ),
    ] {
        gate.sh(script);
        judged(&gate, 1, cause);
    }
    gate.write("web/package.json", r#"{ "scripts": { "test": "true" } }"#);
    judged(&gate, 1, "web:test: the script `test` is \"true\"");
    gate.edit(".claude/settings.json", "sh -c 'checkride gate", "true || sh -c 'checkride gate");
    judged(&gate, 1, "the gate hook is changed");
    gate.edit(".claude/settings.json", "Edit(**/checkride.baseline.json)", "Edit(other)");
    judged(&gate, 1, "deny rule");
}

#[test]
fn a_root_is_not_lost_to_another_marker_nor_a_script_to_its_first_line() {
    let gate = Gate::new();
    gate.write("go.mod", "module a\n");
    gate.configure(json!({}));
    gate.publish();
    gate.write("package.json", "{}");
    judged(&gate, 1, "test: removed");
    gate.check("target add sh --lang bash --root . --add lint").green();
    gate.write("run", GOOD_SCRIPT);
    gate.write("gone.sh", GOOD_SCRIPT);
    gate.write("kept.sh", GOOD_SCRIPT);
    gate.check("guard").green();
    gate.publish();
    gate.remove("gone.sh");
    gate.check("guard").green();
    gate.write("run", "echo $1\n");
    judged(&gate, 1, "it leaves out `run`");
}

#[test]
fn a_crate_may_be_deleted_but_not_left_out_of_its_workspace() {
    let gate = Gate::new();
    let workspace = |keys: &str| gate.write("Cargo.toml", format!("[workspace]\n{keys}\n"));
    workspace("members = ['crates/*']");
    for name in ["a", "b"] {
        gate.write(format!("crates/{name}/Cargo.toml"), format!("[package]\nname = '{name}'\n"));
    }
    gate.publish();
    for keys in ["members = ['crates/a']", "members = ['crates/*']\nexclude = ['crates/b']"] {
        workspace(keys);
        judged(&gate, 1, "crates/b: no longer a member");
    }
    gate.sh("rm -r crates/b; echo '*.log' >>.gitignore; : >untracked.log");
    judged(&gate, 0, ".gitignore: changed");
}

#[test]
fn a_baseline_may_only_shrink_whatever_its_checks_are_called() {
    let gate = repo();
    let (key, counted) = ("a.ts:x:y", json!({ "web:lint": {} }));
    write_baseline(&gate, json!({ "web:lint": [key, "b.ts:x:y"] }), counted.clone());
    judged(&gate, 1, "web:lint gains `b.ts:x:y`");
    write_baseline(&gate, json!({ "web:lint": [key] }), json!({ "web:lint": { key: 2 } }));
    judged(&gate, 1, "(2, from 1)");
    write_baseline(&gate, json!({ "web:lint": [key] }), json!({}));
    judged(&gate, 1, "any number");
    write_baseline(&gate, json!({ "web:lint": [] }), counted);
    judged(&gate, 0, "nothing weakens");

    gate.edit(CONFIG, "\"web\": {", "\"site\": {");
    write_baseline(&gate, json!({ "site:lint": [key] }), json!({ "site:lint": {} }));
    judged(&gate, 0, "nothing weakens");
    gate.edit(CONFIG, "\"web\": {", "\"site\": {");
    gate.edit(CONFIG, "\"sh\": {", "\"web\": {");
    judged(&gate, 1, "web:lint gains");
}

#[test]
fn what_git_is_told_to_overlook_is_still_compared() {
    let gate = Gate::new();
    gate.configure(json!({}));
    gate.sh("echo {} >real.json; ln -s real.json preset.json");
    gate.tune("", json!({ "extends": "./preset.json" }));
    gate.publish();
    judged(&gate, 0, "nothing weakens");
    gate.write("real.json", r#"{ "checks": { "links": false } }"#);
    judged(&gate, 1, "links: switched off");
    gate.sh("echo {} >other.json; ln -sf other.json preset.json");
    judged(&gate, 1, "cannot be compared");

    gate.write(".git/info/exclude", BASELINE);
    write_baseline(&gate, json!({ "lint": ["a:b:c"] }), json!({}));
    gate.sh("git update-index --skip-worktree checkride.config.json");
    gate.tune("/checks", json!({ "links": false }));
    gate.check("guard").exits(1).says("lint gains `a:b:c`").says("links: switched off");
}

#[test]
fn an_installed_preset_is_in_doubt_once_its_version_may_differ() {
    let gate = Gate::new();
    gate.write(".gitignore", "node_modules/\n");
    gate.write("node_modules/@acme/preset/index.json", "{}");
    gate.configure(json!({ "extends": "@acme/preset/index.json" }));
    let lock = "{\n  \"node_modules/@acme/preset\": {\n    \"version\": \"1\"\n  },\n  \
                \"node_modules/other\": {\n    \"version\": \"2\"\n  }\n}\n";
    gate.write("package-lock.json", lock);
    gate.publish();
    gate.edit("package-lock.json", "\"2\"", "\"3\"");
    judged(&gate, 0, "was not compared");
    gate.edit("package-lock.json", "\"1\"", "\"3\"");
    judged(&gate, 1, "it may have changed");
}

#[test]
fn a_stronger_or_equal_gate_passes_and_tool_configs_are_listed() {
    let gate = repo();
    gate.write(CONFIG, format!("\u{feff}// why\r\n{}", gate.read(CONFIG).replace('\n', "\r\n")));
    gate.write("web/app.ts", "");
    judged(&gate, 0, "nothing weakens");
    gate.tune("/packs/go/checks", json!({ "test": { "use": "go-test", "cache": false } }));
    gate.tune("/checks/mine", json!({ "inputs": ["mine.sh", "web", "api"] }));
    gate.tune("/targets/new", json!({ "lang": "bash", "root": "api" }));
    judged(&gate, 0, "nothing weakens");

    let files = [
        ".github/workflows/ci.yml",
        ".gitignore",
        "jobs/one/ruff.toml",
        "mine.sh",
        "rules/a.yml",
        "web/.eslintignore",
        "web/eslint.config.js",
        "web/tsconfig.build.json",
    ];
    files.iter().for_each(|path| gate.write(path, "# changed\n"));
    let report = printed(&gate, "guard", 0);
    let listed = report["review"].as_array().unwrap().iter().map(|it| &it["subject"]);
    assert_eq!(Vec::from_iter(listed), files);
}

#[test]
fn a_removed_test_is_listed() {
    let gate = repo();
    let tests = ["api/a_test.go", "jobs/one/test_a.py", "web/a.spec.ts"];
    tests.iter().chain(&["web/a.ts"]).for_each(|path| gate.write(path, "\n"));
    gate.commit();
    gate.publish();
    tests.iter().chain(&["web/a.ts"]).for_each(|path| gate.remove(path));
    let report = printed(&gate, "guard", 0);
    let listed = report["review"].as_array().unwrap().iter().map(|it| &it["subject"]);
    assert_eq!(Vec::from_iter(listed), tests);
}

/// guard lets `needs` grow, which is safe only while this holds.
#[test]
fn a_check_runs_though_one_that_it_needs_sits_out() {
    let sits_out = json!({ "command": "false", "skipExitCode": 1 });
    let red = json!({ "command": "false", "needs": ["links", "sits-out"] });
    Gate::with(json!({ "sits-out": sits_out, "red": red })).check("").red("red");
}

#[test]
fn without_a_base_there_is_no_verdict() {
    let gate = Gate::new();
    gate.check("guard").exits(2).says("no commit yet");
    gate.commit();
    gate.check("guard").green().says("cannot see committed work");
    gate.check_with(&[("CI", "true")], "guard").exits(2).says("--base");
    gate.check("guard --base nowhere").exits(2).says("names no commit");
    gate.sh("git branch trunk");
    gate.configure(json!({ "checks": { "links": false } }));
    gate.commit();
    gate.check("guard --base trunk").exits(1);
    gate.write(CONFIG, "{");
    gate.check("guard --base trunk").exits(2);
    assert!(!gate.has(".check"));
}

/// Its checks come from a workflow, a Makefile, a shell script, package scripts and a hook.
fn repo_with_commands() -> Gate {
    let gate = Gate::new();
    let workflow = "on: pull_request
jobs:
  go:
    steps:
      - run: make test
      - run: go test -tags slow ./...
  web:
    steps:
      - run: npm run lint
      - run: shellcheck bin/*.sh
  db:
    services: {db: {image: postgres}}
    steps:
      - run: go test -tags db ./...
";
    let scripts = json!({ "lint": "eslint --max-warnings 0 src", "test": "sh bin/test.sh" });
    let hooks = "repos: [{repo: x, hooks: [{id: typos, exclude: ^old/}]}]\n";
    for (path, text) in [
        (".gitignore", ".check/\n"),
        (".github/workflows/ci.yml", workflow),
        (".pre-commit-config.yaml", hooks),
        ("Makefile", "FLAGS = -race\ntest:\n\tTZ=UTC go test $(FLAGS) ./...\n"),
        ("package.json", &json!({ "scripts": scripts }).to_string()),
        ("bin/test.sh", "set -e\nnode one.js\nnode two.js\n"),
        ("bin/other.sh", GOOD_SCRIPT),
        ("eslint.config.js", ""),
        ("_typos.toml", ""),
        ("go.mod", "module a\n"),
        ("src/a.js", ""),
        ("old/a.js", ""),
    ] {
        gate.write(path, text);
    }
    gate.publish();
    gate
}

#[test]
fn the_repos_own_commands_count_as_its_config_does() {
    let gate = repo_with_commands();
    let ci = ".github/workflows/ci.yml";
    for (file, edit, cause) in [
        (
            "Makefile",
            "s/-race//",
            "its command loses `-race` (.github/workflows/ci.yml: go > Makefile: test)",
        ),
        ("Makefile", "s/TZ=UTC //", "loses `TZ=UTC`"),
        ("Makefile", "s/TZ=/-TZ=/", "`-race`"),
        ("Makefile", "s/-race/-race -run=None/", "gains `-run=None`"),
        (ci, "/-tags slow/d", "`slow`"),
        (ci, "s/slow .\\/.../& || true/", "`slow`"),
        (ci, "s/^  go:/&\\n    if: false/", "the gate is weaker"),
        (ci, "s/pull_request/release/", "the gate is weaker"),
        (ci, "s/^jobs:/jobs: [/", "can no longer be read"),
        (ci, "s/bin\\/\\*/bin\\/test/", "loses `bin/other.sh`"),
        (ci, "s/npm run lint/& -- --quiet/", "`--quiet`"),
        ("package.json", "s/--max-warnings 0 //", "loses `--max-warnings`"),
        ("package.json", "s/test.sh/& || true/", "what its script runs has changed"),
        ("bin/test.sh", "/two/d", "it loses `node two.js`"),
        ("bin/test.sh", "/set -e/d", "it loses `node one.js`"),
        (".pre-commit-config.yaml", "s/old/(old|src)/", "it leaves out `src/a.js`"),
    ] {
        gate.sh(&format!("sed -i '{edit}' {file}"));
        judged(&gate, 1, cause);
    }
}

#[test]
fn a_command_that_only_moves_or_meets_other_files_is_no_weaker() {
    let gate = repo_with_commands();
    let ci = ".github/workflows/ci.yml";
    for (script, says) in [
        (
            format!(
                "sed -i '/make test/d; s/.*slow.*/&\\n      - run: make test/; s/  go:/  unit:/' {ci}"
            ),
            "",
        ),
        ("sed -i 's/\"eslint /\"npx eslint -f stylish /' package.json".to_owned(), ""),
        ("cp bin/other.sh bin/new.sh; rm bin/other.sh; echo >src/b.js".to_owned(), ""),
        (format!("echo '      - run: ./deploy' >>{ci}; echo '# why' >>bin/test.sh"), ""),
        (format!("sed -i 's/-tags db/-short/' {ci}"), "no longer runs `go test -tags db ./...`"),
        (format!("sed -i '/npm run lint/d' {ci}"), "no longer runs `eslint --max-warnings 0 src`"),
    ] {
        gate.sh(&script);
        judged(&gate, 0, says);
    }
}

#[test]
fn a_packages_script_counts_where_its_runner_runs_as_it_is() {
    let gate = Gate::new();
    gate.configure(json!({}));
    gate.write(
        "package.json",
        r#"{"workspaces": ["web"], "scripts": {"test": "npm test --workspaces"}}"#,
    );
    gate.write("web/package.json", r#"{"name": "web", "scripts": {"test": "node t.js"}}"#);
    gate.publish();
    gate.sh("sed -i 's/node t.js/true/' web/package.json");
    judged(&gate, 1, "test in web/package.json: the script `test` is \"true\"");
}

#[test]
fn a_task_keeps_its_flags_and_the_build_before_it() {
    let gate = Gate::new();
    let scripts = json!({ "build": "node b.js", "test": "vitest run --typecheck" });
    let root = json!({ "workspaces": ["web"], "scripts": { "test": "turbo run test" } });
    gate.write("package.json", root.to_string());
    gate.write("turbo.json", r#"{"tasks": {"build": {}, "test": {"dependsOn": ["build"]}}}"#);
    gate.write("web/package.json", json!({ "name": "web", "scripts": scripts }).to_string());
    gate.publish();
    gate.sh("sed -i 's/ --typecheck//' web/package.json");
    judged(&gate, 1, "web:test: its command loses `--typecheck`");
    gate.write("turbo.json", r#"{"tasks": {"build": {}, "test": {}}}"#);
    judged(&gate, 1, "web:test: it no longer waits for `build`");
}
