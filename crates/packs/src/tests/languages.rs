//! Detection and pins in the go, python, terraform and bash packs.

use std::os::unix::fs::symlink;

use checkride_model::summary::PinSource;
use checkride_model::{Action, Reads};

use super::{Repo, argv, assert_refused, command, variable};

const SHELL: &str = r#"{"requirePins": true, "targets": {"sh": {"lang": "bash", "root": "."}}}"#;

#[test]
fn a_tool_directive_pins_a_go_tool_at_its_modules_version() {
    let manifest = "\u{feff}module app\r\ntool (\r\n\thonnef.co/go/tools/cmd/staticcheck // lint\r\n)\r\n\
                    require honnef.co/go/tools v0.6.1\r\nrequire honnef.co/go v9.0.0\r\n";
    let repo = Repo::new(&[("go.mod", manifest), ("../VERSION", "go1.25.1\ntime 2025\n")]);
    assert_refused(&repo.check("{}", "lint"), "go is not installed");
    repo.install(&["../bin/go"]);
    let lint = repo.check(r#"{"requirePins": true}"#, "lint");
    assert_eq!(argv(&lint), "go tool staticcheck -f json ./...");
    let command = command(&lint);
    assert_eq!(command.pin_source, Some(PinSource::GoModTool));
    assert_eq!(command.tool_version.as_deref(), Some("v0.6.1"));
    assert_eq!(command.toolchain_version.as_deref(), Some("1.25.1"));
}

#[test]
fn only_govulncheck_may_use_the_network() {
    let repo = Repo::new(&[("go.mod", "module app\ntool golang.org/x/vuln/cmd/govulncheck\n")]);
    repo.install(&["../bin/go"]);
    let security = repo.check("{}", "security");
    assert_eq!(argv(&security), "go tool govulncheck ./...");
    assert!(security.inputs.never_cached.is_some() && variable(&security, "GOPROXY").is_none());
    assert_eq!(variable(&repo.check("{}", "types"), "GOPROXY"), Some("off"));
}

#[test]
fn a_users_go_test_arguments_get_a_count_unless_they_have_one() {
    let repo = Repo::new(&[("go.mod", "module app\n")]);
    repo.install(&["../bin/go"]);
    for (args, expected) in [
        (r#""-race", "./...""#, "go test -count=1 -race ./..."),
        (r#""-C", "sub", ".""#, "go test -C sub -count=1 ."),
        (r#""--count=3""#, "go test --count=3"),
    ] {
        let entry = format!(r#"{{"use": "go-test", "args": ["test", {args}]}}"#);
        assert_eq!(
            argv(&repo.check(&format!(r#"{{"checks": {{"test": {entry}}}}}"#), "test")),
            expected
        );
    }
}

#[test]
fn golangci_lint_is_not_stored_where_git_decides_what_it_reports() {
    let repo = Repo::new(&[("go.mod", "module app\n")]);
    repo.install(&["../bin/golangci-lint"]);
    for (config, is_stored) in [
        ("issues:\n  new: false\n  # new-from-rev: HEAD\n", true),
        ("issues:\n  new: true\n", false),
        ("issues: {new-from-merge-base: main}\n", false),
    ] {
        repo.write(".golangci.yml", config);
        assert_eq!(repo.check("{}", "lint").inputs.never_cached.is_none(), is_stored, "{config}");
    }
}

#[test]
fn pyproject_tables_are_signals_even_in_a_broken_file() {
    for (pyproject, slot, expected) in [
        ("[tool.ruff.lint]\nselect = []\n", "lint", Some("pyproject.toml: [tool.ruff.lint]")),
        ("\u{feff}[tool]\r\nmypy.strict = true\r\n", "types", Some("pyproject.toml: [tool.mypy]")),
        ("[tool.pyright]\n", "types", Some("pyproject.toml: [tool.pyright]")),
        ("[tool.pytest.ini_options\n", "test", Some("pyproject.toml")),
        ("# [tool.ruff]\n[tool.ruffle]\n", "lint", None),
    ] {
        let check = Repo::new(&[("pyproject.toml", pyproject)]).check("{}", slot);
        assert_eq!(check.detected_by.as_deref(), expected, "{pyproject}");
    }
}

#[test]
fn mypy_checks_the_files_that_its_config_chooses() {
    let repo = Repo::new(&[]);
    repo.install(&["../bin/mypy"]);
    for (path, text, expected) in [
        ("setup.cfg", "[mypy]\r\npackages: app\r\n", "mypy --output json"),
        ("pyproject.toml", "[tool.mypy]\nstrict = true\n", "mypy --output json ."),
        ("pyproject.toml", "[tool.mypy]\nfiles = ['src']\n", "mypy --output json"),
        ("mypy.ini", "[mypy]\n# files = a\n[other]\nfiles = b\n", "mypy --output json ."),
    ] {
        repo.write(path, text);
        assert_eq!(argv(&repo.check(r#"{"checks": {"types": "mypy"}}"#, "types")), expected);
    }
}

#[test]
fn ruff_is_closed_until_a_config_leads_further() {
    for (path, text, is_open, is_stored) in [
        ("sub/ruff.toml", "[lint]\nextend-select = ['B']\n", false, true),
        ("sub/ruff.toml", "extend-include = ['*.star']\n", true, true),
        ("sub/pyproject.toml", "[tool.ruff]\nextend = '../base.toml'\n", true, true),
        ("ruff.toml", "extend = '$TEAM/ruff.toml'\n", true, false),
        ("ruff.toml", "src = ['../elsewhere']\n", false, false),
    ] {
        let repo = Repo::new(&[("pyproject.toml", "[tool.ruff]\n"), (path, text)]);
        repo.install(&["../bin/ruff"]);
        let inputs = repo.check("{}", "lint").inputs;
        let seen = (inputs.reads == Reads::Open, inputs.never_cached.is_none());
        assert_eq!(seen, (is_open, is_stored), "{text}");
    }
}

#[test]
fn the_nearest_version_file_or_else_mise_chooses_between_terraform_and_tofu() {
    let config = r#"{"targets": {"infra": {"lang": "terraform", "root": "infra"}}}"#;
    let repo = Repo::new(&[("infra/main.tf", "")]);
    repo.install(&["../bin/terraform", "../bin/tofu", "../bin/mise"]);
    for (file, text, start, version) in [
        ("README.md", "", "terraform fmt", None),
        ("mise.toml", "[tools]\nopentofu = 'system'\n", "mise exec -- tofu fmt", None),
        (".opentofu-version", "latest:^1.9\n", "tofu fmt", None),
        ("infra/.terraform-version", "\u{feff}# why\r\nv1.9.0\r\n", "terraform fmt", Some("1.9.0")),
        ("infra/.opentofu-version", "1.10.0-rc1", "tofu fmt", Some("1.10.0-rc1")),
    ] {
        repo.write(file, text);
        let check = repo.check(config, "infra:format");
        assert!(argv(&check).starts_with(start), "{file}: {}", argv(&check));
        assert_eq!(command(&check).tool_version.as_deref(), version);
        assert_eq!(command(&check).precondition.is_some(), version.is_some());
    }
}

#[test]
fn validate_needs_a_root_module_and_its_providers() {
    let repo = Repo::new(&[("main.tf", ""), (".opentofu-version", "latest")]);
    repo.install(&["../bin/tofu"]);
    let named = r#"{"checks": {"types": "terraform-validate"}}"#;
    let skipped = Action::Skip("no .terraform.lock.hcl marks a root module here".to_owned());
    assert_eq!(repo.check(named, "types").action, skipped);
    repo.write(".terraform.lock.hcl", "provider \"example.com/a/b\" {}\n");
    assert_refused(&repo.check("{}", "types"), "run: tofu init -backend=false");
    repo.write(".terraform/providers/plugin", "");
    assert_eq!(argv(&repo.check("{}", "types")), "tofu validate -json");
}

#[test]
fn a_nix_shells_tool_is_pinned_and_a_profiles_is_not() {
    let mut repo = Repo::new(&[("a.sh", ""), (".shellcheckrc", ""), ("../bin/other", "")]);
    let tool = "../store/0abc-shellcheck-0.10.0-bin/bin/shellcheck";
    repo.install(&[tool]);
    symlink(repo.path(tool), repo.path("../bin/shellcheck")).unwrap();
    repo.env.set("NIX_STORE", repo.path("../store"));
    let unpinned = "shellcheck is not pinned; pin it with: mise use shellcheck@<version>";
    repo.write("flake.nix", "");
    assert_refused(&repo.check(SHELL, "sh:lint"), unpinned);

    repo.env.set("PATH", repo.path(tool).parent().unwrap());
    let check = repo.check(SHELL, "sh:lint");
    assert_eq!(command(&check).pin_source, Some(PinSource::Nix));
    assert_eq!(command(&check).tool_version.as_deref(), Some("0.10.0"));
    std::fs::remove_file(repo.path("flake.nix")).unwrap();
    assert_refused(&repo.check(SHELL, "sh:lint"), unpinned);
}

#[test]
fn a_closed_tool_behind_a_shim_is_open() {
    let mut repo = Repo::new(&[("go.mod", "module app\n")]);
    repo.install(&["../bin/gofmt", "../shims/gofmt"]);
    assert_ne!(repo.check("{}", "format").inputs.reads, Reads::Open);
    repo.env.set("PATH", repo.path("../shims"));
    assert_eq!(repo.check("{}", "format").inputs.reads, Reads::Open);
}
