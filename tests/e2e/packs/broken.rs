//! A tool that cannot parse its own config is red, with the cause.

use serde_json::json;

use super::{fresh, write_all};
use crate::gate::support::Gate;

/// Each row is a slot, its adapter and that adapter's config.
#[track_caller]
fn are_red(lang: &str, rows: &[(&str, &str, &str)]) {
    for &(slot, adapter, config) in rows {
        let gate = Gate::new();
        let (mut own, mut shared) = (json!({}), json!({}));
        let check = if lang == "repo" { slot.to_owned() } else { format!("t:{slot}") };
        (if lang == "repo" { &mut shared } else { &mut own })[slot] = adapter.into();
        let target = json!({ "lang": lang.replace("repo", "bash"), "root": ".", "checks": own });
        gate.configure(json!({ "checks": shared, "targets": { "t": target } }));
        write_all(
            &gate,
            &[
                ("package.json", "{}\n"),
                ("go.mod", "module example.com/app\n\ngo 1.24\n"),
                ("a.go", "package app\n"),
                ("a.js", "export {};\n"),
                ("a.md", "# A\n"),
                ("a.sh", "#!/bin/sh\necho a\n"),
                ("a.tf", ""),
                ("test_a.py", "def test_a(): ...\n"),
            ],
        );
        gate.write(config, "{[ = : \"\n");
        fresh(&gate, &check).red(&check);
        let said = gate.sh("find .check -type f ! -name summary.json -exec cat {} +");
        let names =
            [config, "config", "parse error"].iter().any(|name| said.to_lowercase().contains(name));
        assert!(names, "{adapter} said:\n{said}");
    }
}

#[test]
fn of_typescript() {
    are_red(
        "ts",
        &[
            ("types", "tsc", "tsconfig.json"),
            ("format", "prettier", ".prettierrc.json"),
            ("lint", "oxlint", ".oxlintrc.json"),
            ("lint", "biome", "biome.json"),
            ("lint", "eslint", "eslint.config.js"),
            ("dead", "knip", "knip.json"),
            ("test", "vitest", "vitest.config.js"),
            ("test", "jest", "jest.config.json"),
            ("test", "mocha", ".mocharc.json"),
            ("format", "oxfmt", ".oxfmtrc.json"),
            ("types", "svelte-check", "tsconfig.json"),
        ],
    );
}

#[test]
fn of_the_other_languages() {
    are_red(
        "go",
        &[
            ("types", "go-build", "go.mod"),
            ("lint", "golangci-lint", ".golangci.yml"),
            ("lint", "staticcheck", "staticcheck.conf"),
        ],
    );
    are_red(
        "python",
        &[
            ("lint", "ruff", "ruff.toml"),
            ("test", "pytest", "pytest.ini"),
            ("lint", "flake8", ".flake8"),
            ("types", "ty", "ty.toml"),
            ("types", "pyright", "pyrightconfig.json"),
            ("format", "black", "pyproject.toml"),
        ],
    );
    are_red("terraform", &[("lint", "tflint", ".tflint.hcl")]);
    are_red("bash", &[("lint", "shellcheck", ".shellcheckrc")]);
}

#[test]
fn of_the_repo() {
    are_red(
        "repo",
        &[
            ("struct", "ast-grep", "sgconfig.yml"),
            ("docs", "markdownlint-cli2", ".markdownlint-cli2.jsonc"),
            ("docs", "rumdl", ".rumdl.toml"),
            ("spell", "cspell", "cspell.json"),
            ("spell", "typos", "typos.toml"),
            ("spell", "codespell", ".codespellrc"),
        ],
    );
}
