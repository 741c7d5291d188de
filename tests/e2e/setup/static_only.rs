//! Under `--static-only`, with `--out` elsewhere, nothing is written in the checkout and none of
//! its code runs. The repo's programs here are canaries: each logs that it ran.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{UNQUOTED_SCRIPT, install_with_mise, printed, row, shows};
use crate::gate::support::{Gate, Run, logging, plus};

const FLAGS: &str = "--static-only --out ../home/out --all";
const JS_CANARY: &str = "require('fs').appendFileSync(process.env.HOME + '/ran', 'script\\n');\n";

fn stats(dir: &Path, all: &mut BTreeMap<PathBuf, [i64; 5]>) {
    let it = dir.symlink_metadata().unwrap();
    let stamps = [it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec(), it.size() as i64];
    all.insert(dir.to_owned(), stamps);
    if it.is_dir() {
        dir.read_dir().unwrap().for_each(|entry| stats(&entry.unwrap().path(), all));
    }
}

/// Runs checkride, and asserts that the checkout, `.git` included, is as it was.
#[track_caller]
fn unwritten(gate: &Gate, args: &str) -> Run {
    let (mut before, mut after) = Default::default();
    stats(&gate.repo, &mut before);
    let run = gate.check(&format!("{args} {FLAGS} --json"));
    stats(&gate.repo, &mut after);
    let differs = |path: &&PathBuf| before.get(*path) != after.get(*path);
    let written: Vec<_> = before.keys().chain(after.keys()).filter(differs).collect();
    assert!(written.is_empty(), "{written:?} changed in\n{run}");
    run
}

/// As `unwritten`, where no canary may run either. Gives what was printed.
#[track_caller]
fn harmless(gate: &Gate, args: &str, code: i32) -> Value {
    unwritten(gate, args).exits(code).ran("").output.json()
}

fn canary(gate: &Gate, path: &str) {
    gate.write_script(path, &format!("echo {path} >>\"$HOME/ran\""));
}

#[track_caller]
fn is_skipped(report: &Value, name: &str, cause: &str) {
    let reason = row(report, name)["reason"].as_str().unwrap_or_default();
    assert!(reason.starts_with("static-only: ") && reason.contains(cause), "{name}: {reason}");
}

#[test]
fn real_tools_give_verdicts_and_leave_no_trace() {
    let mut gate = Gate::new();
    for (path, text) in [
        ("web/package.json", r#"{ "scripts": { "build": "../canary" } }"#),
        ("web/.prettierrc", "semi: false\n"),
        ("web/.oxlintrc.json", "{}\n"),
        ("web/tsconfig.json", "{}\n"),
        ("web/a.js", "debugger;\n"),
        ("web/node_modules/.cache/prettier/.prettier-cache", "{}"),
        ("py/pyproject.toml", "[tool.ruff]\nfix = true\n"),
        ("py/conftest.py", "import os\nx=1\n"),
        ("go/go.mod", "module a\n"),
        ("go/a.go", "package  a\n"),
        ("tf/main.tf", "variable  \"a\" {}\n"),
        ("tf/.tflint.hcl", "plugin \"terraform\" {\n  enabled = true\n}\n"),
        ("tf/.opentofu-version", "latest\n"),
        ("sh/a.sh", UNQUOTED_SCRIPT),
        (".shellcheckrc", ""),
        (".rumdl.toml", ""),
        ("_typos.toml", ""),
        ("README.md", "# Title\n"),
        ("mise.toml", "[env]\nA = \"{{ exec(command='./canary') }}\"\n"),
    ] {
        gate.write(path, text);
    }
    gate.configure(
        json!({ "checks": { "own": plus(logging("own", ""), json!({ "cache": true })) } }),
    );
    for name in ["prettier", "oxlint", "node", "pnpm", "git", "shellcheck", "mise"] {
        canary(&gate, &format!("web/node_modules/.bin/{name}"));
    }
    canary(&gate, "canary");
    gate.add_to_path(gate.path("web/node_modules/.bin"));

    let summary = harmless(&gate, "--discover", 1);
    assert_eq!(summary["run"]["partial"], true);
    assert_eq!(summary["run"]["static_only"], true);
    for name in ["web:format", "py:lint", "py:format", "go:format", "tf:lint", "shell:lint"] {
        let exit_code = row(&summary, name)["exit_code"].as_i64();
        assert!(row(&summary, name)["ok"] == false && exit_code >= Some(0), "{name}: {summary:#}");
    }
    for name in ["web:lint", "docs", "spell", "links"] {
        shows(&summary, name, json!({ "ok": true, "exit_code": 0 }));
    }
    for name in ["web:types", "web:build", "py:test", "go:test", "own"] {
        is_skipped(&summary, name, "isn't a static check");
    }
    is_skipped(&summary, "tf:format", "no plain release");
    shows(&harmless(&gate, "--discover", 1), "py:lint", json!({ "cached": true }));
    harmless(&gate, "doctor --discover", 0);
}

#[test]
fn the_other_static_tools_leave_no_trace_either() {
    let gate = Gate::new();
    let tofu = gate.sh("tofu version | sed -n '1s/.* v//p'");
    for (path, text) in [
        ("web/biome.json", "{}\n"),
        ("web/a.js", "export  const a = 1;\n"),
        ("tf/main.tf", "variable  \"a\" {}\n"),
        ("tf/.opentofu-version", &tofu),
        ("sgconfig.yml", "ruleDirs: []\n"),
        (".markdownlint-cli2.jsonc", r#"{ "globs": ["*.md"] }"#),
        ("cspell.json", r#"{ "files": ["*.md"], "cache": { "useCache": true } }"#),
        (".vale.ini", "[*.md]\nBasedOnStyles = Vale\n"),
        ("README.md", "# Title\n"),
    ] {
        gate.write(path, text);
    }
    gate.configure(json!({ "targets": {
        "web": { "lang": "ts", "root": "web" },
        "tf": { "lang": "terraform", "root": "tf", "checks": { "security": "trivy-config" } },
    } }));
    let summary = harmless(&gate, "", 1);
    for (name, exit_code) in [("web:format", 1), ("web:lint", 1), ("tf:format", 3)] {
        shows(&summary, name, json!({ "exit_code": exit_code }));
    }
    for name in ["struct", "docs", "spell", "prose", "tf:security"] {
        shows(&summary, name, json!({ "ok": true, "exit_code": 0 }));
    }
}

#[test]
fn a_tool_from_the_checkout_is_skipped_unless_pins_name_another() {
    let mut gate = Gate::with(json!({}));
    gate.write("package.json", r#"{ "devDependencies": { "prettier": "3" } }"#);
    gate.write("uv.lock", "[[package]]\nname = \"ruff\"\n");
    gate.write("pyproject.toml", "");
    gate.write("a.sh", "");
    gate.write("_typos.toml", "");
    gate.write(
        "mise.toml",
        "[tools]\nshellcheck = \"path:.\"\nshfmt = \"3.0.0\"\n[env]\n_.source = \"bin/env\"\n",
    );
    for path in
        ["node_modules/.bin/prettier", ".venv/bin/ruff", "bin/shellcheck", "bin/env", "typos"]
    {
        canary(&gate, path);
    }
    let repo = gate.repo.clone();
    gate.set_env("MISE_TRUSTED_CONFIG_PATHS", repo);
    let linked = gate.add_to_path("linked");
    std::os::unix::fs::symlink(gate.path("typos"), linked.join("typos")).unwrap();

    let summary = harmless(&gate, "--discover", 0);
    for name in ["app:format", "python:lint", "shell:lint", "shell:format", "spell"] {
        is_skipped(&summary, name, "needs an install");
    }

    install_with_mise(&gate, "shfmt", "3.0.0");
    install_with_mise(&gate, "shellcheck", "0.9.0");
    gate.write(gate.home.join("pins.toml"), "[tools]\nshellcheck = \"0.9.0\"\n");
    unwritten(&gate, "--discover --pins ../home/pins.toml --only shell")
        .ran("shellcheck-0.9.0 shfmt-3.0.0");
}

#[test]
fn a_config_that_loads_code_or_writes_skips_its_tool() {
    let gate = Gate::new();
    gate.configure(json!({
        "checks": { "struct": "ast-grep", "docs": "markdownlint-cli2", "spell": "cspell", "prose": "vale" },
        "targets": {
            "ts": { "lang": "ts", "root": "ts", "checks": { "format": "prettier", "lint": "oxlint" } },
            "tf": { "lang": "terraform", "root": "ts", "checks": { "lint": "tflint" } },
        },
        "cache": { "exclude": ["ts/hidden"] },
    }));
    gate.write("ts/package.json", "{}");
    gate.write("ts/tagged/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55");
    let plan = || printed(&gate, &format!("plan {FLAGS}"), 0);
    for name in ["struct", "docs", "spell", "prose", "ts:format", "ts:lint", "tf:lint"] {
        shows(&plan(), name, json!({ "action": "run" }));
    }
    for (name, path, text) in [
        ("ts:format", "ts/hidden/Prettier.Config.cjs", JS_CANARY),
        ("ts:format", "ts/tagged/.prettierrc", r#"{ "\u0070lugins": ["./a.cjs"] }"#),
        ("ts:format", ".prettierrc", "./shared.cjs\n"),
        ("ts:format", "ts/a/package.json", r#"{ "prettier": "./shared.cjs" }"#),
        ("ts:lint", "ts/a/.oxlintrc.json", r#"{ "jsPlugins": ["./a.js"] }"#),
        ("docs", ".markdownlint-cli2.jsonc", r#"{ "fix": true }"#),
        ("docs", "node_modules/a/.markdownlint.cjs", JS_CANARY),
        ("spell", ".vscode/cSpell.json", r#"{ "import": ["./a.cjs"] }"#),
        ("struct", "sgconfig.yml", "customLanguages: {}\n"),
        ("prose", "styles/A/b.yml", "extends: \"\\x73cript\"\n"),
        ("prose", ".vale.ini", "StylesPath = ../styles\n"),
        ("tf:lint", "ts/a/.tflint.hcl", "plugin \"own\" {\n  enabled = true\n}\n"),
    ] {
        gate.write(path, text);
        is_skipped(&plan(), name, path);
        gate.remove(path);
    }
}

#[test]
fn an_entry_cannot_change_what_a_static_tool_does_unless_the_defaults_vouch_for_it() {
    let gate = Gate::with(json!({}));
    gate.write("pyproject.toml", "");
    gate.write("a.py", "x = 1\n");
    canary(&gate, "canary");
    let ruff = |args: &str| Vec::from_iter(args.split(' ').map(str::to_owned));
    for (keys, cause) in [
        (json!({ "command": "./canary" }), "replaces ruff-format's command"),
        (json!({ "args": ruff("exec ruff format --check --config a .") }), "adds \"--config\""),
        (json!({ "args": ruff("exec ruff format .") }), "drops `--check`"),
        (json!({ "args": ruff("exec ruff format --check . .") }), "adds \".\""),
        (json!({ "changedArgs": ["--diff"] }), "adds \"--diff\""),
    ] {
        gate.tune("/checks", json!({ "format": plus(json!({ "use": "ruff-format" }), keys) }));
        is_skipped(&harmless(&gate, "", 0), "format", cause);
    }
    let reordered = json!({ "use": "ruff-format", "args": ruff("exec ruff format . --check") });
    gate.tune("/checks", json!({ "format": reordered }));
    let vouched = |command: &str| json!({ "command": command, "static": true });
    let checks = json!({ "ours": vouched("true"), "theirs": vouched("./canary"), "plain": logging("plain", "") });
    gate.write(gate.home.join("defaults.json"), json!({ "checks": checks }).to_string());
    let summary = harmless(&gate, "--defaults ../home/defaults.json", 0);
    shows(&summary, "format", json!({ "exit_code": 0 }));
    shows(&summary, "ours", json!({ "exit_code": 0 }));
    is_skipped(&summary, "theirs", "is inside the checkout");
    is_skipped(&summary, "plain", "isn't a static check");
}

#[test]
fn git_runs_no_filter_or_monitor() {
    // Only the git program can read a sparse index.
    let sparse = "git sparse-checkout set --sparse-index docs";
    for layout in ["", sparse, "git update-index --split-index"] {
        let gate = Gate::new();
        gate.write("docs/a.md", "one\n");
        gate.write("other/a.txt", "");
        gate.write(".gitattributes", "*.md filter=own\n");
        canary(&gate, "canary");
        gate.publish();
        gate.sh(layout);
        gate.sh("git config filter.own.clean ./canary; git config core.fsmonitor ./canary");
        gate.write("docs/a.md", "[a](missing)\n");
        gate.sh("git -c core.fsmonitor=false diff --stat");
        assert!(gate.take_log().contains(&"canary".to_owned()), "git itself runs the filter");

        shows(&harmless(&gate, "--changed", 1), "links", json!({ "ok": false }));
    }
}
