//! Workspace members, cargo's configs and its build cache.

use checkride_model::{OwnCache, RelPath};

use super::{PACKAGE, Repo, always_counts, argv, command};

const MEMBERS: &str = r#"{"targets": {"c": {"lang": "rust", "root": "crates/*"}}}"#;

fn workspace() -> Repo {
    Repo::with_cargo(&[
        ("Cargo.toml", "[workspace]\nmembers = ['crates/*']\nexclude = ['crates/solo']"),
        ("crates/a/Cargo.toml", "[package]\nname = 'a'\n[dependencies]\nm = { path = 'macros' }"),
        ("crates/a/macros/Cargo.toml", "[package]\nname = 'm'"),
        ("crates/a/fixture/Cargo.toml", "[package]\nname = 'no-member'"),
        ("crates/b/Cargo.toml", "\u{feff}[package]\r\nname = 'b'\r\n"),
        ("crates/solo/Cargo.toml", "[package]\nname = 'solo'"),
    ])
}

#[test]
fn a_member_checks_its_own_packages_under_the_workspaces_lock() {
    let repo = workspace();
    assert_eq!(
        argv(&repo.check(MEMBERS, "c-a:test")),
        "cargo test --offline -p a -p m --no-fail-fast"
    );
    assert_eq!(argv(&repo.check(MEMBERS, "c-b:format")), "cargo fmt -p b --check");
    let b = repo.check(MEMBERS, "c-b:types");
    assert_eq!(command(&b).lock.as_deref(), Some("cargo:."));
    assert_eq!(command(&b).paths_from, Some(RelPath::root()));
    assert!(always_counts(&b, "**/Cargo.toml") && always_counts(&b, "Cargo.lock"));
    assert!(!always_counts(&b, "**"));
}

#[test]
fn an_excluded_package_is_its_own_workspace() {
    let solo = workspace().check(MEMBERS, "c-solo:test");
    assert_eq!(argv(&solo), "cargo test --offline --workspace --no-fail-fast");
    assert_eq!(command(&solo).lock.as_deref(), Some("cargo:crates/solo"));
}

#[test]
fn a_member_that_runs_the_whole_workspace_reads_all_of_it() {
    let repo = workspace();
    for (args, reads_all) in [
        (r#""cargo", "test", "--workspace""#, true),
        (r#""-c", "cargo test --offline -p a""#, true),
        (r#""-c", "mkdir -p x && cargo test -p b""#, false),
    ] {
        let config = format!(
            r#"{{"targets": {{"b": {{"lang": "rust", "root": "crates/b",
            "checks": {{"x": {{"command": "sh", "args": [{args}]}}}}}}}}}}"#
        );
        assert_eq!(always_counts(&repo.check(&config, "b:x"), "**"), reads_all, "{args}");
    }
    repo.write("crates/b/Cargo.toml", "[package");
    assert!(always_counts(&repo.check(MEMBERS, "c-b:test"), "**"));
}

#[test]
fn a_workspace_above_the_repo_is_a_dependency_outside_it() {
    let repo = Repo::with_cargo(&[
        ("../Cargo.toml", "[workspace]\nmembers = ['repo']"),
        ("Cargo.toml", PACKAGE),
    ]);
    assert_eq!(argv(&repo.check("{}", "test")), "cargo test --offline -p app --no-fail-fast");
    assert!(repo.resolve("{}").dependencies.iter().any(|it| it.on == Err(repo.path(".."))));
}

#[test]
fn a_build_directory_outside_the_checkout_is_shared() {
    let is_shared = |repo: &Repo| match repo.check("{}", "types").inputs.own_cache.clone() {
        Some(OwnCache::Touch { shared, .. }) => shared,
        other => panic!("{other:?}"),
    };
    let with = |path, text| Repo::with_cargo(&[("Cargo.toml", PACKAGE), (path, text)]);
    assert!(!is_shared(&with(".cargo/config.toml", "build.target-dir = 'out'")));
    assert!(is_shared(&with(".cargo/config.toml", "build.target-dir = '../out'")));
    assert!(is_shared(&with("../.cargo/config", "build.target-dir = 'out'")));
    assert!(is_shared(&with(
        "../home/.cargo/config.toml",
        "build.build-dir = '{cargo-cache-home}/b'"
    )));
    let mut repo = with("../out/x", "");
    std::os::unix::fs::symlink("../out", repo.path("target")).unwrap();
    assert!(is_shared(&repo));
    std::fs::remove_file(repo.path("target")).unwrap();
    repo.env.set("CARGO_TARGET_DIR", "../out");
    assert!(is_shared(&repo));
}

#[test]
fn any_cargo_command_counts_cargos_configs_and_distrusts_its_cache() {
    let repo = Repo::new(&[
        (".cargo/config.toml", "include = ['../../shared.toml']"),
        ("../shared.toml", "include = ['shared.toml']"),
    ]);
    let config = r#"{"checks": {"a": {"command": "cargo"}, "b": {"command": "make"}}}"#;
    let inputs = repo.check(config, "a").inputs;
    assert!(inputs.own_cache.is_some());
    assert!(
        inputs.configs.contains(&".cargo/config.toml") && inputs.configs.contains(&"clippy.toml")
    );
    assert!(inputs.outside.contains(&repo.path("../home/.cargo/config.toml")));
    assert!(inputs.outside.contains(&repo.path("../shared.toml")));
    assert_eq!(repo.check(config, "b").inputs.own_cache, None);
    repo.write("Cargo.toml", PACKAGE);
    assert!(repo.check(config, "b").inputs.own_cache.is_some());
}

#[test]
fn machete_counts_the_ignore_rules_that_hide_files_from_it() {
    let repo = Repo::with_cargo(&[
        ("Cargo.toml", PACKAGE),
        (".git/HEAD", ""),
        ("../home/.gitconfig", "[core]\n\texcludesFile = ~/mine\n"),
    ]);
    let outside =
        repo.check(r#"{"checks": {"dead": "cargo-machete"}}"#, "dead").inputs.outside.clone();
    for path in [".git/info/exclude", "../home/mine", "../home/.config/git/ignore"] {
        assert!(outside.contains(&repo.path(path)), "{path}");
    }
}
