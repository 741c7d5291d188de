//! Dependencies between targets, as each ecosystem's manifests state them.

use super::scopes::assert_reach;
use super::support::Gate;

/// Under these files `app` depends on `core`, and `lone` on nothing.
#[track_caller]
fn assert_app_depends_on_core(lang: &str, files: &[(&str, &str)]) {
    let gate = Gate::with_targets(lang, &["core", "app", "lone"]).by_scope();
    for (path, text) in files {
        gate.write(path, text);
    }
    assert_reach(&gate, &[("core/src.txt", "app core"), ("app/src.txt", "app")]);
}

const CORE_PACKAGE: (&str, &str) = ("core/package.json", r#"{ "name": "@acme/core" }"#);

#[test]
fn npm_workspaces() {
    let app = r#"{ "name": "app", "devDependencies": { "@acme/core": "*" } }"#;
    let root = ("package.json", r#"{ "workspaces": ["*"] }"#);
    assert_app_depends_on_core("ts", &[root, CORE_PACKAGE, ("app/package.json", app)]);
}

#[test]
fn pnpm_workspaces_saved_with_a_bom_and_crlf() {
    let app = "\u{feff}{\r\n\"dependencies\": { \"alias\": \"workspace:@acme/core@*\" }\r\n}\r\n";
    let root = ("pnpm-workspace.yaml", "\u{feff}packages:\r\n  - '*'\r\n");
    assert_app_depends_on_core("ts", &[root, CORE_PACKAGE, ("app/package.json", app)]);
}

#[test]
fn a_root_manifests_dependency_reaches_every_member() {
    let gate = Gate::with_targets("ts", &["core", "app"]).by_scope();
    let root = r#"{ "workspaces": ["*"], "devDependencies": { "@acme/core": "*" } }"#;
    for (path, text) in [("package.json", root), CORE_PACKAGE, ("app/package.json", "{}")] {
        gate.write(path, text);
    }
    assert_reach(&gate, &[("core/src.txt", "app core"), ("app/src.txt", "app")]);
}

#[test]
fn tsconfig_references_paths_and_extends_with_comments() {
    for tsconfig in [
        "{ // built first\n \"references\": [{ \"path\": \"../core\" },], }",
        r#"{ "compilerOptions": { "paths": { "@core/*": ["../core/*"] } } }"#,
    ] {
        let files = [("app/tsconfig.json", tsconfig), ("core/tsconfig.json", "{}")];
        assert_app_depends_on_core("ts", &files);
    }
    let gate = Gate::with_targets("ts", &["core", "app", "lone"]).by_scope();
    gate.write("app/tsconfig.json", r#"{ "extends": "../core/base.json" }"#);
    gate.write("core/base.json", "{}");
    assert_reach(&gate, &[("core/base.json", "app core")]);
}

#[test]
fn cargo_path_dependencies_inherited_from_the_workspace() {
    let root = "[workspace]\nmembers = ['app', 'core', 'lone']\n\
                [workspace.dependencies]\ncore = { path = 'core' }\n";
    let files = [
        ("Cargo.toml", root),
        ("core/Cargo.toml", "[package]\nname = 'core'\n"),
        ("lone/Cargo.toml", "[package]\nname = 'lone'\n"),
        ("app/Cargo.toml", "[package]\nname = 'app'\n[dev-dependencies]\ncore.workspace = true\n"),
    ];
    assert_app_depends_on_core("rust", &files);
}

#[test]
fn go_replace() {
    let app = "module example.com/app\n\nreplace example.com/core => ../core\n";
    let files = [("app/go.mod", app), ("core/go.mod", "module example.com/core\n")];
    assert_app_depends_on_core("go", &files);
}

#[test]
fn go_work() {
    let gate = Gate::with_targets("go", &["core", "app"]).by_scope();
    gate.add_target("ts", "lone");
    gate.write("go.work", "go 1.22\n\nuse (\n\t./core\n\t./app\n)\n");
    for name in ["core", "app"] {
        gate.write(format!("{name}/go.mod"), format!("module example.com/{name}\n"));
    }
    assert_reach(&gate, &[("core/src.txt", "app core")]);
}

#[test]
fn uv_sources() {
    let app = "[project]\nname = 'app'\ndependencies = ['acme-core']\n\
               [tool.uv.sources]\nacme-core = { path = '../core' }\n";
    let core = ("core/pyproject.toml", "[project]\nname = 'Acme_Core'\n");
    assert_app_depends_on_core("python", &[("app/pyproject.toml", app), core]);
}

#[test]
fn terraform_local_modules() {
    let app = ("app/main.tf", "module \"core\" {\n  source = \"../core\"\n}\n");
    assert_app_depends_on_core("terraform", &[app, ("core/main.tf", "")]);
}

#[test]
fn a_dependency_leads_through_a_package_that_is_no_target() {
    let files = [
        ("app/package.json", r#"{ "dependencies": { "between": "file:../between" } }"#),
        ("between/package.json", r#"{ "dependencies": { "@acme/core": "file:../core" } }"#),
        CORE_PACKAGE,
    ];
    assert_app_depends_on_core("ts", &files);
}

#[test]
fn a_manifest_that_cannot_be_parsed_depends_on_everything() {
    assert_app_depends_on_core("ts", &[("app/package.json", r#"{ "dependencies": { "#)]);
}

#[test]
fn a_dependency_that_leaves_the_repo_is_not_trusted_to_stay_the_same() {
    let gate = Gate::with_targets("ts", &["app"]).by_scope();
    gate.write("app/package.json", r#"{ "dependencies": { "far": "file:../../home/far" } }"#);
    gate.write("../home/far/package.json", "{}");
    gate.check("").green();
    gate.after("echo edited >~/far/index.js").ran("app");
}

#[test]
fn renaming_a_package_selects_what_depended_on_the_old_name() {
    let gate = Gate::with_targets("ts", &["core", "app"]).by_scope();
    gate.write("package.json", r#"{ "workspaces": ["*"] }"#);
    gate.write(CORE_PACKAGE.0, CORE_PACKAGE.1);
    gate.write("app/package.json", r#"{ "dependencies": { "@acme/core": "*" } }"#);
    gate.publish();
    gate.warm();
    gate.edit("core/package.json", "@acme/core", "@acme/renamed");
    gate.check("--changed").ran("app core");
}

#[test]
fn the_repos_commands_are_read_again_when_anything_that_they_rest_on_changes() {
    let gate = Gate::new();
    gate.write(".github/workflows/a.yml", "on: push\njobs: {j: {steps: [run: make]}}\n");
    gate.write("Makefile", "-include *.mk\nt:\n\tgo test -tags a$(MORE) ./...\n");
    gate.write("go.mod", "module a\n\ngo 1.22\n");
    gate.write("a.go", "package a\n");
    for (change, tags) in [
        ("true", "a"),
        ("sed -i 's/tags a/tags b/' Makefile", "b"),
        ("echo 'MORE = ,c' >new.mk", "b,c"),
        ("echo '*.mk' >>.gitignore", "b"),
        ("printf 't:\\n\\tgo test -tags d ./...' >GNUmakefile", "d"),
        ("cd .github/workflows; sed 's/make/go test -tags e/' a.yml >0.yml", "e"),
    ] {
        gate.sh(change);
        // The second run has what the first one kept.
        for _ in 0..2 {
            let run = gate.check("--only test").green();
            let argv = run.entry("test")["argv"].to_string();
            assert!(argv.contains(&format!(r#""-tags","{tags}""#)), "{change}: {argv}");
        }
    }
}
