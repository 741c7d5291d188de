//! Entry forms, precedence, detection and placeholders.

use std::time::Duration;

use checkride_model::summary::Origin;
use checkride_model::{Action, Order, Pack};

use super::{PACKAGE, Repo, always_counts, argv, command, variable};

fn rust() -> Repo {
    Repo::with_cargo(&[("Cargo.toml", PACKAGE)])
}

#[test]
fn a_rust_repo_needs_no_config() {
    let checks = rust().resolve("{}").checks;
    let runs = checks.iter().filter(|it| !it.opt_in && !matches!(it.action, Action::Skip(_)));
    let runs: Vec<_> = runs.map(|it| (&*it.name, it.adapter.as_deref().unwrap())).collect();
    assert_eq!(
        runs,
        [("types", "cargo-check"), ("lint", "clippy"), ("test", "cargo-test"), ("links", "links")]
    );
    let lint = &checks[2];
    assert_eq!(
        argv(lint),
        "cargo clippy --offline --workspace --all-targets --message-format=json -- -D warnings"
    );
    assert_eq!((lint.pack, lint.origin), (Some(Pack::Rust), Some(Origin::Detected)));
    assert_eq!(lint.detected_by.as_deref(), Some("Cargo.toml"));
    assert_eq!(variable(lint, "RUSTUP_AUTO_INSTALL"), Some("0"));
    assert!(checks.iter().all(
        |check| check.inactive == matches!(&*check.name, "unclaimed" | "schema" | "undeclared")
    ));
}

#[test]
fn a_pick_opts_in_and_tuning_does_not() {
    let opt_in =
        |entry| rust().check(&format!(r#"{{"checks": {{"format": {entry}}}}}"#), "format").opt_in;
    assert!(!opt_in(r#""rustfmt""#));
    assert!(!opt_in(r#"{"command": "x"}"#));
    assert!(!opt_in(r#"{"optIn": false}"#));
    assert!(opt_in(r#"{"use": "rustfmt", "optIn": true}"#));
    assert!(opt_in(r#"{"timeout": 5}"#));
    assert!(opt_in("false"));
}

#[test]
fn the_highest_pick_decides_and_tuning_crosses_layers() {
    let config = r#"{
        "checks": {"test": {"timeout": 9, "order": 3, "git": true}, "lint": false, "types": false},
        "packs": {"rust": {"checks": {"test": {"command": "x", "description": "low", "timeout": 7}}}},
        "targets": {"app": {"lang": "rust", "root": ".",
            "checks": {"test": {"use": "cargo-test", "cache": false}, "lint": "clippy"}}}
    }"#;
    let test = rust().check(config, "app:test");
    assert_eq!(argv(&test), "cargo test --offline --workspace --no-fail-fast");
    assert_ne!(test.description, "low");
    assert_eq!(
        (command(&test).timeout, test.order),
        (Some(Duration::from_secs(7)), Order::Wave(3.0))
    );
    assert_eq!((test.tuning.cache, test.tuning.git), (Some(false), Some(true)));
    assert_eq!(rust().check(config, "app:lint").origin, Some(Origin::Config));
    assert!(matches!(rust().check(config, "app:types").action, Action::Skip(_)));
}

#[test]
fn without_targets_the_top_level_beats_the_pack_block() {
    let config = r#"{
        "checks": {"test": {"command": "top"}, "x": {"command": "top"}, "y": false},
        "packs": {"rust": {"checks": {"test": false, "x": {"command": "low"}, "y": {"command": "low"}}}}
    }"#;
    let checks = rust().resolve(config).checks;
    let commands = checks.iter().filter(|it| it.custom || it.name == "test");
    assert_eq!(commands.map(|it| argv(it)).collect::<Vec<_>>(), ["top", "top"]);
}

#[test]
fn timeouts_come_from_the_entry_then_the_adapter_then_the_config() {
    let repo = rust();
    repo.install(&["../bin/cargo-mutants"]);
    let seconds = |config, name| command(&repo.check(config, name)).timeout.map(|it| it.as_secs());
    assert_eq!(seconds("{}", "test"), Some(600));
    assert_eq!(seconds(r#"{"timeout": 5}"#, "test"), Some(5));
    assert_eq!(seconds(r#"{"timeout": 5, "checks": {"test": {"timeout": 0}}}"#, "test"), None);
    assert_eq!(
        seconds(r#"{"timeout": 5, "checks": {"mutation": "cargo-mutants"}}"#, "mutation"),
        None
    );
}

#[test]
fn a_presets_pick_reaches_only_its_own_pack() {
    let repo = Repo::with_cargo(&[("api/Cargo.toml", PACKAGE), ("go.mod", "")]);
    repo.write("preset.json", r#"{"checks": {"format": "rustfmt"}}"#);
    let format = repo.check(r#"{"extends": "./preset.json"}"#, "format");
    assert_eq!((format.adapter.as_deref(), format.opt_in), (Some("gofmt"), true));
    let config =
        r#"{"extends": "./preset.json", "targets": {"api": {"lang": "rust", "root": "api"}}}"#;
    assert!(!repo.check(config, "api:format").opt_in);
    repo.assert_error(r#"{"checks": {"format": "rustfmt"}}"#, "`rustfmt` belongs to the rust pack");
}

#[test]
fn a_wrong_pick_is_an_error_wherever_it_stands() {
    rust().assert_error(r#"{"checks": {"lint": "clipy"}}"#, "Did you mean `clippy`?");
    rust().assert_error(r#"{"checks": {"lint": "rustfmt"}}"#, "fills the `format` slot");
    Repo::new(&[])
        .assert_error(r#"{"packs": {"rust": {"checks": {"test": "x"}}}}"#, "`nextest` or");
    rust().assert_error(r#"{"checks": {"lint": {"use": "clippy", "args": ["-q"]}}}"#, "first two");
}

#[test]
fn swapping_the_command_turns_caching_off_and_swapping_args_does_not() {
    let args = r#"{"checks": {"lint": {"use": "clippy", "args": ["exec", "cargo-clippy", "-q"]}}}"#;
    let lint = rust().check(args, "lint");
    assert_eq!((argv(&lint).as_str(), lint.cached_by_default), ("cargo clippy -q", true));
    let swapped = r#"{"checks": {"lint": {"use": "clippy", "command": "make", "args": ["x"]}}}"#;
    let lint = rust().check(swapped, "lint");
    assert_eq!((argv(&lint).as_str(), lint.cached_by_default), ("make x", false));
}

#[test]
fn custom_checks_follow_the_slots_and_get_their_packs_environment() {
    let repo = Repo::new(&[("a/go.mod", ""), ("b/go.mod", "")]);
    let checks = repo
        .resolve(
            r#"{
        "checks": {"top": {"command": "x"}},
        "packs": {"go": {"checks": {"vet": {"command": "x"}, "test": {"command": "x"}}}},
        "targets": {"a": {"lang": "go", "root": "a", "checks": {"own": {"command": "x"}}},
                    "b": {"lang": "go", "root": "b", "checks": {"vet": false}}}
    }"#,
        )
        .checks;
    let spawned: Vec<_> =
        checks.iter().filter(|it| matches!(it.action, Action::Spawn(_))).collect();
    let names: Vec<_> = spawned.iter().map(|check| &check.name).collect();
    assert_eq!(names, ["a:test", "b:test", "top", "a:vet", "a:own"]);
    assert_eq!((spawned[0].order, spawned[3].order), (Order::ANY, Order::Last));
    assert_eq!(
        (variable(spawned[2], "GOTOOLCHAIN"), variable(spawned[3], "GOTOOLCHAIN")),
        (None, Some("local"))
    );
    assert!(always_counts(spawned[2], "Cargo.lock") && !always_counts(spawned[3], "Cargo.lock"));
    assert!(always_counts(spawned[3], "a/go.sum") && always_counts(spawned[3], "go.work"));
    assert!(!checks.iter().any(|check| check.name == "a:dupes"));
}

#[test]
fn detect_gates_a_custom_check_on_any_one_path() {
    let repo = Repo::new(&[]);
    let config = r#"{"checks": {"x": {"command": "x", "detect": ["a", "b"], "skipExitCode": 77}}}"#;
    assert_eq!(repo.check(config, "x").action, Action::Skip("no detect file present".into()));
    repo.write("b", "");
    assert_eq!(command(&repo.check(config, "x")).skip_exit_code, Some(77));
}

#[test]
fn out_is_filled_and_what_follows_it_is_a_report() {
    let entry = r#"{"x": {"command": "sh", "args": ["--to={out}/a b", "y > '{out}/x.json'; z {out}/../k"]}}"#;
    let repo = Repo::new(&[]);
    let check = repo.check(&format!(r#"{{"checks": {entry}}}"#), "x");
    assert_eq!(argv(&check), "sh --to=.check/a b y > '.check/x.json'; z .check/../k");
    assert_eq!(command(&check).reports, ["a b", "x.json"]);
    assert_eq!(check.output_file, None);
    let config =
        format!(r#"{{"targets": {{"t": {{"lang": "ts", "root": ".", "checks": {entry}}}}}}}"#);
    assert!(
        argv(&repo.check(&config, "t:x")).contains(repo.path(".check/t/a b").to_str().unwrap())
    );
}

#[test]
fn the_paths_that_a_command_names_always_count() {
    let repo = Repo::new(&[("a/x", ""), ("b/[id].txt", ""), ("c/conf", ""), ("tools/run", "")]);
    let check = repo.check(
        r#"{"targets": {"a": {"lang": "ts", "root": "a", "checks": {"x": {
        "command": "../tools/run", "args": ["../b/[id].txt", "--config=../c", "missing"]}}}}}"#,
        "a:x",
    );
    assert_eq!(check.inputs.named, ["tools/run", "b/[id].txt"].map(checkride_model::RelPath::new));
    assert!(always_counts(&check, "c"));
    assert!(!always_counts(&check, "a/missing"));
}

#[test]
fn the_security_slot_keeps_the_network_and_is_never_cached() {
    let check = rust().check(r#"{"checks": {"security": {"command": "x"}}}"#, "security");
    assert!(check.inputs.never_cached.is_some());
    assert_eq!(variable(&check, "CARGO_NET_OFFLINE"), None);
}

#[test]
fn files_stands_for_a_bash_targets_scripts() {
    let repo = Repo::new(&[
        ("s/-a.sh", ""),
        ("s/run", "#!/usr/bin/env -S bash -e\r\n"),
        ("s/tool", "#!/usr/bin/python\n"),
        ("s/old/b.sh", ""),
        ("s/ignored/c.sh", ""),
    ]);
    let checks = r#""checks": {"x": {"command": "x", "args": ["{files}"]}}"#;
    let with = |keys| {
        repo.check(
            &format!(
                r#"{{"targets": {{"s": {{"lang": "bash", "root": "s", {keys}, {checks}}}}}}}"#
            ),
            "s:x",
        )
    };
    assert_eq!(command(&with(r#""exclude": ["old"]"#)).files, ["./-a.sh", "run"]);
    assert_eq!(command(&with(r#""include": ["**/b.sh", "tool"]"#)).files, ["old/b.sh", "tool"]);
    assert_eq!(with(r#""include": ["none"]"#).action, Action::Skip("no files matched".into()));
    repo.assert_error(&format!("{{{checks}}}"), "a bash target's files");
}

#[test]
fn go_packages_stands_for_each_module_of_a_workspace() {
    let repo = Repo::new(&[("go.mod", "")]);
    repo.install(&["../bin/go"]);
    let config = r#"{"checks": {"test": {"command": "go", "args": ["{go-packages}"]}}}"#;
    assert_eq!(argv(&repo.check(config, "test")), "go ./...");
    repo.write("go.work", "use (\n\t./b\n\ta\n\t.\n)\n");
    assert_eq!(argv(&repo.check(config, "test")), "go ./b/... ./a/... ./...");
}
