//! The rust pack on the real tools.

use serde_json::json;

use super::support::Gate;

pub const LIB: &str = "src/lib.rs";
const SOURCE: &str = "\
/// ```
/// assert_eq!(demo::add(1, 1), 2);
/// ```
pub fn add(one: u32, other: u32) -> u32 {
    one + other
}

#[test]
fn adds() {
    assert_eq!(add(2, 2), 4);
}
";

/// A package with no config. Each start of cargo logs its subcommand.
pub fn package() -> Gate {
    let gate = with_logging_cargo();
    gate.write("Cargo.toml", manifest("demo"));
    gate.write(LIB, SOURCE);
    lock(&gate);
    gate
}

/// `app` depends on `base`. Each member is a target.
pub fn workspace() -> Gate {
    let gate = with_logging_cargo();
    gate.write("Cargo.toml", "[workspace]\nmembers = ['crates/*']\nresolver = '3'\n");
    let uses_base = "[dependencies]\nbase = { path = '../base' }\n";
    for (name, dependencies, source) in [
        ("base", "", "pub fn one() -> u32 {\n    1\n}\n"),
        ("app", uses_base, "pub fn two() -> u32 {\n    base::one() + 1\n}\n"),
        ("lone", "", "pub fn nothing() {}\n"),
    ] {
        gate.write(format!("crates/{name}/Cargo.toml"), manifest(name) + dependencies);
        gate.write(format!("crates/{name}/{LIB}"), source);
    }
    gate.configure(json!({ "targets": { "lib": { "lang": "rust", "root": "crates/*" } } }));
    lock(&gate);
    gate
}

fn with_logging_cargo() -> Gate {
    let mut gate = Gate::new();
    gate.write(".gitignore", ".check/\ntarget/\n");
    let script = format!("echo $1 >>~/ran; exec '{}' \"$@\"", gate.tool("cargo").display());
    let bin = gate.add_to_path("bin");
    gate.write_script(bin.join("cargo"), &script);
    gate
}

fn manifest(name: &str) -> String {
    format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2024'\n")
}

fn lock(gate: &Gate) {
    gate.sh("cargo generate-lockfile --offline");
    gate.take_log();
}

/// Green, replayed, red after the edit, and a hit once it is undone. Gives what a second red run
/// started.
#[track_caller]
fn round_trip(gate: &Gate, slot: &str, tool: &str, edit: [&str; 3], finding: &str) -> Vec<String> {
    let [path, sound, faulty] = edit;
    let only = format!("--only {slot}");
    gate.check(&only).green().ran(tool);
    gate.check(&only).green().ran("").shows(slot, json!({ "cached": true }));
    gate.edit(path, sound, faulty);
    gate.check(&only).red(slot).ran(tool).says(finding);
    let again = gate.check(&only).red(slot).says(finding).log;
    gate.edit(path, faulty, sound);
    gate.check(&only).green().ran("");
    again
}

#[test]
fn a_package_needs_no_config() {
    let gate = package();
    let types = json!({
        "adapter": "cargo-check", "origin": "detected", "detected_by": "Cargo.toml",
        "pack": "rust", "output_file": "types.jsonl", "pin_source": "path",
    });
    let run = gate.check("--strict").green().ran("check clippy test").shows("types", types);
    run.selected("types lint test links");
    let run = gate.after("rm -r target").green().ran("");
    assert_eq!(run.names(|entry| entry["cached"] == true), ["types", "lint", "test", "links"]);
}

#[test]
fn a_package_with_no_lockfile_or_ignore_rules_settles_on_the_second_run() {
    let gate = package();
    gate.sh("rm Cargo.lock .gitignore");
    gate.check("--only types").green().because("types", "Cargo.lock");
    gate.check("--only types").green();
    gate.check("--only types").green().ran("");
}

#[test]
fn cargo_check_finds_a_type_error_and_replays_it() {
    let edit = [LIB, "one + other", "one == other"];
    assert!(round_trip(&package(), "types", "check", edit, "src/lib.rs:5:5").is_empty());
}

#[test]
fn clippy_finds_a_lint_and_replays_it() {
    let edit = [LIB, "one + other", "return one + other;"];
    assert!(round_trip(&package(), "lint", "clippy", edit, "needless_return").is_empty());
}

#[test]
fn rustfmt_finds_bad_layout_and_replays_it() {
    let edit = [LIB, "one + other", "one+other"];
    assert!(round_trip(&package(), "format", "fmt", edit, "src/lib.rs").is_empty());
}

#[test]
fn cargo_test_finds_a_failure_and_runs_it_again() {
    assert_eq!(round_trip(&package(), "test", "test", [LIB, "2), 4", "2), 5"], "adds"), ["test"]);
}

#[test]
fn nextest_finds_a_failure_and_runs_it_again() {
    let gate = package();
    gate.write(".config/nextest.toml", "");
    assert_eq!(round_trip(&gate, "test", "nextest", [LIB, "2), 4", "2), 5"], "adds"), ["nextest"]);
}

#[test]
fn a_doctest_finds_a_failure_and_runs_it_again() {
    let edit = [LIB, "1), 2", "1), 3"];
    assert_eq!(round_trip(&package(), "snippets", "test", edit, "src/lib.rs"), ["test"]);
}

#[test]
fn machete_finds_an_unused_dependency_and_replays_it() {
    let gate = workspace();
    gate.configure(json!({ "checks": { "dead": "cargo-machete" } }));
    let edit = ["crates/app/src/lib.rs", "base::one()", "41"];
    assert!(round_trip(&gate, "dead", "machete", edit, "base").is_empty());
}

#[test]
fn a_failed_build_script_runs_again() {
    let gate = package();
    gate.write("build.rs", "fn main() { std::fs::read(\"../home/lucky\").unwrap(); }");
    gate.check("--only types").red("types");
    gate.sh("touch ~/lucky");
    gate.check("--only types").green();
}

#[test]
fn configs_at_home_and_above_the_repo_count() {
    let gate = package();
    gate.sh("mkdir -p ~/.config/rustfmt");
    gate.check("--only format,types").green();
    for config in ["../rustfmt.toml", "../home/.config/rustfmt/rustfmt.toml"] {
        gate.write(config, "hard_tabs = true\n");
        gate.check("--only format,types")
            .red("format")
            .ran("fmt")
            .because("format", "rustfmt.toml");
        gate.remove(config);
        gate.check("--only format,types").green().ran("");
    }
    gate.write("../home/.cargo/config.toml", "build.rustflags = ['-Dmissing-docs']\n");
    gate.check("--only types").red("types").because("types", "config.toml");
}

#[test]
fn a_pass_under_lenient_flags_is_no_hit_without_them() {
    let gate = package();
    gate.edit(LIB, "one + other", "return one + other;");
    gate.check_with(&[("RUSTFLAGS", "--cap-lints=allow")], "--only lint").green();
    gate.check("--only lint").red("lint").because("lint", "RUSTFLAGS");
}

#[test]
fn a_members_source_counts_for_a_crate_that_includes_it_though_cargo_only_stats_it() {
    let gate = workspace();
    let include = "#[path = \"../../base/src/lib.rs\"]\nmod base;\npub use base::one;\n";
    gate.write("crates/lone/src/lib.rs", include);
    gate.check("--only lib-lone:types").green();
    // It runs again with cargo's cache warm, so that no compiler opens the file.
    gate.check_with(&[("ANOTHER", "1")], "--only lib-lone:types").green();
    gate.edit("crates/base/src/lib.rs", "fn one", "fn uno");
    gate.check_with(&[("ANOTHER", "1")], "--only lib-lone:types").red("lib-lone:types");
}

#[test]
fn a_members_checks_cover_it_and_what_it_depends_on() {
    let gate = workspace();
    gate.publish();
    let run = gate.check("--only types,unclaimed").green().ran("check check check");
    let argv = run.entry("lib-app:types")["argv"].to_string();
    assert!(argv.contains(r#""-p","app""#) && !argv.contains("--workspace"), "{argv}");

    gate.edit("crates/base/src/lib.rs", "fn one", "fn uno");
    gate.check("--only types")
        .red("lib-app:types")
        .ran("check check")
        .says("crates/app/src/lib.rs:2:11")
        .shows("lib-lone:types", json!({ "cached": true }));
    gate.check("--only types --changed")
        .red("lib-app:types")
        .selected("lib-app:types lib-base:types");
    gate.edit("crates/base/src/lib.rs", "fn uno", "fn one");
    gate.check("--only types").green().ran("");

    gate.edit("crates/lone/Cargo.toml", "[package]", "[package");
    gate.check("--only lib-base:types --changed").red("lib-base:types");
}

#[test]
fn a_replayed_finding_points_into_the_worktree_that_asked() {
    let gate = package();
    gate.edit(LIB, "one + other", "one == other");
    gate.commit();
    gate.sh("git worktree add -q --detach ../first");
    gate.check_in("../first", "--only types").red("types").ran("check");
    gate.check("--only types").red("types").ran("").says("src/lib.rs:5:5");
    assert!(!gate.read(".check/types.jsonl").contains("/first"));
}
