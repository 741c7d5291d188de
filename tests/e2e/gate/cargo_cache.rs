//! Cargo's own cache goes by mtime, and passes code that it never saw unless it is made to look.

use serde_json::json;

use super::rust::{LIB, package, workspace};
use super::support::{Gate, Run};

const TYPES: &str = "--only types";

/// A broken copy of the source, older than anything that cargo will build, waits beside the repo.
fn with_old_broken_copy() -> Gate {
    let gate = package();
    gate.write("../home/lib.rs.bak", gate.read(LIB).replace("one + other", "one < other"));
    gate
}

#[test]
fn a_backup_moved_into_place_is_checked() {
    for flags in ["", "--no-cache"] {
        let gate = with_old_broken_copy();
        let args = format!("{TYPES} {flags}");
        gate.check(&args).green();
        gate.sh("mv ~/lib.rs.bak src/lib.rs; cargo check --workspace --all-targets");
        gate.check(&args).red("types");
    }
}

#[test]
fn an_edit_with_its_mtime_restored_is_checked_by_every_tool() {
    let gate = package();
    gate.check("").green();
    gate.backdate(LIB, "one + other", "one < other");
    gate.check("").red("lint test types");
    gate.backdate(LIB, "one < other", "one + other");
    gate.check("").green();
}

#[test]
fn a_tool_that_sat_out_a_run_still_has_to_look_again() {
    let gate = package();
    gate.check("--only types,test").green();
    gate.backdate(LIB, "one + other", "one - other");
    gate.check(TYPES).green();
    gate.check("--only test").red("test");
}

#[test]
fn a_backdated_file_that_a_source_includes_is_checked() {
    let gate = package();
    gate.write("src/sum.in", "one + other");
    gate.edit(LIB, "one + other", "include!(\"sum.in\")");
    gate.check(TYPES).green();
    gate.backdate("src/sum.in", "+", "<");
    gate.check(TYPES).red("types");
}

#[test]
fn a_directory_moved_into_place_is_checked() {
    let gate = with_old_broken_copy();
    gate.sh("mkdir ~/src; cp ~/lib.rs.bak ~/src/lib.rs");
    gate.check(TYPES).green();
    gate.sh("rm -r src; mv ~/src src");
    gate.check(TYPES).red("types");
}

#[test]
fn a_new_clippy_config_is_obeyed() {
    for config in ["clippy.toml", "../clippy.toml"] {
        let gate = package();
        gate.check("--only lint").green();
        gate.write(config, "too-many-arguments-threshold = 1\n");
        gate.check("--only lint").red("lint").says("too_many_arguments");
    }
}

#[test]
fn what_cargo_built_before_the_first_run_is_not_trusted() {
    let gate = with_old_broken_copy();
    gate.sh("cargo check --workspace --all-targets; mv ~/lib.rs.bak src/lib.rs");
    gate.check(TYPES).red("types");
}

#[test]
fn a_bare_cargo_run_between_two_of_ours_is_not_trusted() {
    let gate = package();
    gate.edit(LIB, "one + other", "one - other");
    gate.check("--only test").red("test");
    gate.sh("mv src/lib.rs ~/kept; sed 's/one - other/one + other/' ~/kept >src/lib.rs
        cargo test --workspace; mv ~/kept src/lib.rs");
    gate.check("--only test").red("test");
}

#[test]
fn a_build_directory_shared_by_two_checkouts_is_not_trusted() {
    let mut gate = package();
    let shared = gate.home.join("shared-target");
    gate.set_env("CARGO_TARGET_DIR", shared);
    gate.commit();
    gate.sh("git worktree add -q --detach ../other");
    gate.edit(LIB, "one + other", "one - other");
    gate.check("--only test").red("test");
    gate.check_in("../other", "--only test").green();
    gate.check("--only test").red("test");
}

#[test]
fn a_backdated_dependency_is_checked_for_its_dependent() {
    let gate = workspace();
    gate.check("--only lib-app:types").green();
    gate.backdate("crates/base/src/lib.rs", "fn one", "fn uno");
    gate.check("--only lib-app:types").red("lib-app:types");
}

#[test]
fn a_custom_command_that_runs_cargo_is_covered_too() {
    let gate = package();
    gate.configure(
        json!({ "checks": { "own": { "command": "sh", "args": ["-c", "cargo check"] } } }),
    );
    gate.check("--only own").green();
    gate.backdate(LIB, "one + other", "one < other");
    gate.check("--only own").red("own");
}

#[test]
fn an_ordinary_edit_leaves_the_mtimes_of_other_files_alone() {
    let gate = workspace();
    gate.check(TYPES).green();
    let mtime = || gate.path("crates/base/src/lib.rs").metadata().unwrap().modified().unwrap();
    let before = mtime();
    gate.edit("crates/app/src/lib.rs", "+ 1", "+ 2");
    gate.check(TYPES).green().ran("check");
    assert_eq!(mtime(), before);
}

#[test]
fn a_module_that_gains_a_twin_is_red_though_no_file_that_cargo_knows_changed() {
    let gate = super::rust::package();
    gate.sh("echo 'pub mod twin;' >>src/lib.rs; touch src/twin.rs");
    gate.check("--only types").green();
    gate.sh("mkdir src/twin; touch src/twin/mod.rs");
    gate.check("--only types").red("types").says("E0761");
}

#[test]
fn a_build_that_needed_rustc_bootstrap_is_red_without_it() {
    let gate = super::rust::package();
    gate.write("src/lib.rs", "#![feature(rustc_attrs)]\n");
    gate.check_with(&[("RUSTC_BOOTSTRAP", "1")], "--only types").green();
    gate.check("--only types").red("types");
}

/// `file`, outside the repo, holds `good`. Cargo must see `bad` take its place under an old mtime.
#[track_caller]
fn is_seen_and_not_touched(gate: &Gate, file: &str, good: &str, bad: &str) {
    let mtime = || gate.path(file).metadata().unwrap().modified().unwrap();
    let before = mtime();
    gate.sh("cargo check --workspace --all-targets");
    gate.backdate(file, good, bad);
    gate.check(TYPES).red("types");
    for flags in ["", "--no-cache"] {
        let args = format!("--only types,test {flags}");
        gate.backdate(file, bad, good);
        gate.check(&args).green();
        gate.backdate(file, good, bad);
        gate.check(&args).red("test types");
    }
    assert_eq!(mtime(), before);
}

/// A crate in the home directory, whose `one` is `body`.
fn outside_crate(gate: &Gate, name: &str, dependencies: &str, body: &str) {
    let package = format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n");
    gate.write(format!("../home/{name}/Cargo.toml"), package + "[dependencies]\n" + dependencies);
    gate.write(format!("../home/{name}/src/lib.rs"), format!("pub fn one() -> u8 {{ {body} }}\n"));
}

#[test]
fn a_source_that_is_also_outside_the_repo_keeps_its_mtime() {
    for link in ["ln -s ~/src/lib.rs src", "rmdir src; ln -s ~/src .", "ln ~/src/lib.rs src"] {
        let gate = package();
        gate.sh(&format!("mkdir ~/src; mv src/lib.rs ~/src; {link}"));
        is_seen_and_not_touched(&gate, "../home/src/lib.rs", "one + other", "one < other");
    }
}

#[test]
fn a_path_dependency_outside_the_repo_keeps_its_mtime() {
    for (path, edited) in [("../home/near", "near"), ("../home/near", "far"), ("linked", "near")] {
        let gate = package();
        outside_crate(&gate, "near", "far = { path = '../far' }", "far::one() + 0");
        outside_crate(&gate, "far", "", "1 + 0");
        if path == "linked" {
            outside_crate(&gate, "near", "", "1 + 0");
            gate.sh("ln -s ~/near linked");
        }
        gate.sh(&format!("echo '[dependencies.near]\npath = \"{path}\"' >>Cargo.toml"));
        is_seen_and_not_touched(&gate, &format!("../home/{edited}/src/lib.rs"), "+ 0", "< 0");
    }
}

#[test]
fn an_unchanged_dependency_outside_the_repo_is_not_rebuilt() {
    let gate = package();
    outside_crate(&gate, "near", "", "1");
    gate.sh("echo '[dependencies.near]\npath = \"../home/near\"' >>Cargo.toml");
    gate.sh("cargo generate-lockfile --offline -q");
    gate.check(TYPES).green();
    assert!(gate.read(".check/types.stderr.txt").contains("Checking near"));
    gate.check(TYPES).green();
    assert!(!gate.read(".check/types.stderr.txt").contains("Checking near"));
}

#[track_caller]
fn types_after(gate: &Gate, script: &str) -> Run {
    gate.sh(script);
    gate.check(TYPES)
}

/// A script that tells cargo of none of its reads.
fn build_script(body: &str) -> String {
    format!("fn main() {{\n    println!(\"cargo::rerun-if-changed=build.rs\");\n    {body}\n}}\n")
}

#[test]
fn what_a_build_script_reads_untold_is_checked() {
    for (body, fault) in [
        (r#"assert_eq!(std::fs::read("data/a").unwrap(), b"ok\n");"#, "echo no >data/a"),
        (r#"assert_eq!(std::fs::read_dir("data").unwrap().count(), 1);"#, "touch data/b"),
        (r#"assert!(!std::fs::exists("absent").unwrap());"#, "touch absent"),
        (
            r#"assert!(std::process::Command::new("grep").args(["-q", "ok", "data/a"]).status().unwrap().success());"#,
            "echo no >data/a",
        ),
    ] {
        for gate in [package(), package().by_scope()] {
            gate.write("data/a", "ok\n");
            gate.write("build.rs", build_script(body));
            gate.check(TYPES).green();
            types_after(&gate, "echo '// A note.' >>src/lib.rs").green();
            types_after(&gate, fault).red("types");
        }
    }
}

#[test]
fn a_read_that_a_bare_build_first_made_is_checked() {
    let gate = package();
    gate.write("data", "ok");
    gate.write("build.rs", build_script(""));
    gate.check(TYPES).green();
    gate.write("build.rs", build_script(r#"assert_eq!(std::fs::read("data").unwrap(), b"ok");"#));
    types_after(&gate, "cargo check --workspace --all-targets").green();
    types_after(&gate, "echo no >data").red("types");
}

#[test]
fn a_variable_that_a_build_script_reads_untold_is_checked() {
    let gate = package();
    gate.write("build.rs", build_script(r#"assert!(std::env::var("BREAK").is_err());"#));
    gate.check(TYPES).green();
    gate.check_with(&[("BREAK", "1")], TYPES).red("types");
}

#[test]
fn what_a_macro_reads_untold_is_checked_and_other_data_rebuilds_nothing() {
    let gate = package();
    let manifest = gate.read("Cargo.toml");
    gate.write(
        "macros/Cargo.toml",
        manifest.replace("demo", "macros") + "[lib]\nproc-macro = true\n",
    );
    gate.write("Cargo.toml", manifest + "[dependencies]\nmacros.path = 'macros'\n");
    let read = "use proc_macro::TokenStream;\n#[proc_macro]\npub fn value(_: TokenStream) -> TokenStream {\n\
                std::fs::read_to_string(\"value.txt\").unwrap().parse().unwrap()\n}\n";
    gate.write("macros/src/lib.rs", read);
    gate.write(LIB, "pub const VALUE: u32 = macros::value!();\n");
    gate.sh("echo 1 >value.txt; cargo generate-lockfile --offline");
    gate.check(TYPES).green();
    let built = || gate.sh("stat -c '%n %y' target/debug/deps/*");
    let before = built();
    types_after(&gate, "echo other >notes.txt").green();
    assert_eq!(built(), before);
    types_after(&gate, "echo true >value.txt").red("types");
    types_after(&gate, "echo 2 >value.txt").green();
}

#[test]
fn a_file_beside_the_repo_that_a_build_reads_is_checked() {
    let include = "const _: () = assert!(include_str!(\"../../data\").len() == 3);\n";
    let script = build_script(r#"assert_eq!(std::fs::read("../data").unwrap(), b"ok\n");"#);
    for (file, text) in [(LIB, include), ("build.rs", &script)] {
        let gate = package();
        gate.sh("echo broken >../old; echo ok >../data");
        gate.write(file, text);
        gate.check(TYPES).green();
        types_after(&gate, "mv ../old ../data").red("types");
    }
}

#[test]
fn a_lockfile_that_cargo_brings_up_to_date_is_put_back() {
    let gate = package();
    gate.commit();
    types_after(&gate, "sed -i s/0.1.0/0.2.0/ Cargo.toml").green().says("put back Cargo.lock");
    assert_eq!(gate.sh("git status --porcelain Cargo.lock"), "");
}
