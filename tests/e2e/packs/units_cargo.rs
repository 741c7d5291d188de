//! `cargo test`, whose units are its test binaries.

use serde_json::json;

use crate::gate::support::{Gate, Run};

struct Workspace(Gate);

impl Workspace {
    /// Two crates, each with one test binary, of which `b` has `body` as its test.
    fn new(body: &str) -> Self {
        let gate = Gate::with(json!({ "types": false, "lint": false }));
        gate.write("Cargo.toml", "[workspace]\nmembers = ['a', 'b']\nresolver = '3'\n");
        for (name, body) in [("a", ""), ("b", body)] {
            let manifest = format!("[package]\nname = '{name}'\nedition = '2024'\n");
            gate.write(format!("{name}/Cargo.toml"), manifest + "[lib]\ndoctest = false\n");
            gate.write(format!("{name}/src/lib.rs"), format!("#[test]\nfn it() {{ {body} }}\n"));
        }
        gate.sh("echo target >>.gitignore; echo good >b/data; cargo generate-lockfile --offline");
        Self(gate)
    }

    /// With every binary that can be recorded on record.
    fn warm(self) -> Self {
        self.0.sh("cargo test --offline --no-run");
        self.0.check("--only test").green();
        self
    }

    #[track_caller]
    fn after(&self, script: &str, ran: usize, total: usize) -> Run {
        self.0.sh(script);
        self.0
            .check("--only test")
            .shows("test", json!({ "units": { "ran": ran, "total": total } }))
    }
}

const EDIT_A: &str = "echo '// more' >>a/src/lib.rs";
const READS_DATA: &str = r#"assert_eq!(std::fs::read_to_string("data").unwrap(), "good\n");"#;

#[test]
fn only_the_binaries_that_a_change_reaches_run_and_the_output_is_whole() {
    let workspace = Workspace::new(READS_DATA).warm();
    workspace.after(EDIT_A, 1, 2).green();
    assert_eq!(workspace.0.read(".check/test.stdout.txt").matches("test it ... ok").count(), 2);
    workspace.after("echo evil >b/data", 1, 2).red("test").says("b/src/lib.rs");
    workspace.after(":", 1, 2).red("test");
    workspace.after("echo good >b/data; echo '// more' >>b/src/lib.rs", 1, 2).green();
    workspace
        .0
        .check_with(&[("MODE", "other")], "--only test")
        .shows("test", json!({ "units": { "ran": 2, "total": 2 } }));
}

#[test]
fn nextest_replays_single_tests_if_its_entry_asks() {
    let workspace = Workspace::new(&format!("{READS_DATA} }} #[test] fn other() {{"));
    let test = json!({ "use": "nextest", "split": true });
    workspace.0.configure(json!({ "checks": { "types": false, "lint": false, "test": test } }));
    let workspace = workspace.warm();
    workspace.after(EDIT_A, 1, 3).green();
    assert!(workspace.0.read(".check/test.stderr.txt").contains("3 tests run: 3 passed"));
    workspace.after("echo evil >b/data", 1, 3).red("test").says("b/src/lib.rs");
    workspace.after("echo good >b/data; echo '// more' >>b/src/lib.rs", 2, 3).green();
    workspace
        .after("sed -i 's/other() {/& std::process::abort()/' b/src/lib.rs", 2, 3)
        .red("test")
        .says("SIGABRT");
}

#[test]
fn the_whole_check_rests_on_what_a_replayed_binary_read_outside_the_repo() {
    let workspace = Workspace::new(
        r#"assert_eq!(std::fs::read_dir("../../far").unwrap().count(), 1);
        assert!(std::fs::read("../../far/data").unwrap().is_empty());"#,
    );
    workspace.0.write("../far/data", "");
    let workspace = workspace.warm();
    workspace.after(EDIT_A, 1, 2).green();
    workspace.after("touch ../far/more", 1, 2).red("test");
    workspace.after(&format!("rm ../far/more; {EDIT_A}"), 2, 2).green();
    workspace.after(EDIT_A, 1, 2).green();
    workspace.after("echo evil >../far/data", 1, 2).red("test");
}

#[test]
fn a_test_runs_again_if_the_build_changes_a_program_that_it_starts() {
    let workspace = Workspace::new("");
    workspace.0.write("b/src/main.rs", "fn main() { std::process::exit(0) }\n");
    let test = r#"#[test] fn it() {
        assert!(std::process::Command::new(env!("CARGO_BIN_EXE_b")).status().unwrap().success());
    }"#;
    workspace.0.write("b/tests/starts.rs", test);
    let workspace = workspace.warm();
    workspace.after(EDIT_A, 1, 4).green();
    workspace.after("sed -i s/0/1/ b/src/main.rs", 2, 4).red("test");
}

#[test]
fn a_binary_that_leaves_a_file_or_takes_a_port_always_runs() {
    let scratch =
        r#"let file = std::env::temp_dir().join("a"); std::fs::write(&file, "").unwrap();"#;
    Workspace::new(&format!("{scratch} std::fs::remove_file(file).unwrap();"))
        .warm()
        .after(EDIT_A, 1, 2);
    let socket = r#"use std::os::{linux::net::SocketAddrExt, unix::net::*};
        let at = SocketAddr::from_abstract_name(env!("CARGO_MANIFEST_DIR"));
        UnixListener::bind_addr(&at.unwrap()).unwrap();"#;
    for body in [scratch, socket] {
        Workspace::new(body).warm().after(EDIT_A, 2, 2).green();
    }
}

#[test]
fn tests_end_as_they_would_without_the_runner() {
    let workspace = Workspace::new(
        r#"assert!(std::env::vars().all(|(name, _)| !name.ends_with("_RUNNER")));
        std::process::Command::new("sleep").arg("2").spawn().unwrap();"#,
    );
    // Each doctest has a process of its own.
    let doctest = "/// ```\n/// assert!(!a::SEEN.swap(true, std::sync::atomic::Ordering::SeqCst));\n/// ```\n";
    let code = "pub static SEEN: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);";
    workspace.0.write("a/src/lib.rs", [doctest, doctest, code].concat());
    workspace.0.edit("a/Cargo.toml", "doctest = false", "");
    workspace.after(":", 2, 2).green();
    workspace.0.write("b/src/lib.rs", "#[test]\nfn it() { std::process::abort() }\n");
    workspace.0.check("--only test").red("test");
    assert!(workspace.0.read(".check/test.stderr.txt").contains("SIGABRT"));
}

#[test]
fn a_runner_of_the_repos_own_stays() {
    let Workspace(gate) = Workspace::new("");
    gate.write(".cargo/config.toml", "[target.'cfg(unix)']\nrunner = 'false'\n");
    assert!(gate.check("--only test").red("test").entry("test").get("units").is_none());
}

#[test]
fn a_file_in_the_target_directory_counts_if_only_a_test_reads_it() {
    for split in [true, false] {
        let workspace = Workspace::new(&READS_DATA.replace("data", "../target/made/data"));
        workspace.0.tune("/checks", json!({ "test": { "use": "cargo-test", "split": split } }));
        workspace.0.sh("cargo test --offline --no-run");
        workspace.0.write("target/made/data", "good\n");
        let Workspace(gate) = workspace.warm();
        gate.sh(EDIT_A);
        gate.check("--only test").green();
        gate.write("target/made/data", "evil\n");
        gate.check("--only test").red("test");
    }
}

#[test]
fn a_program_that_a_build_script_runs_through_cargo_is_no_unit() {
    let workspace = Workspace::new("");
    workspace
        .0
        .write("tool/Cargo.toml", "[package]\nname = 'tool'\nedition = '2024'\n[workspace]\n");
    workspace.0.write("tool/src/main.rs", "fn main() {}\n");
    let script = r#"fn main() {
        let mut cargo = std::process::Command::new(std::env::var("CARGO").unwrap());
        let out = std::env::var("OUT_DIR").unwrap();
        cargo.args(["run", "--offline", "--target-dir", &out]).current_dir("../tool");
        assert!(cargo.status().unwrap().success());
    }"#;
    workspace.0.write("b/build.rs", script);
    workspace.0.sh("cd tool; cargo generate-lockfile --offline");
    workspace.after(":", 2, 2).green();
}

#[test]
fn a_binary_is_not_recorded_if_it_changes_a_directory_or_one_is_swapped_under_it() {
    let sets_mode = r#"std::fs::set_permissions("src", std::fs::metadata("src").unwrap().permissions()).unwrap();"#;
    Workspace::new(sets_mode).warm().after(EDIT_A, 2, 2);

    let workspace = Workspace::new(&READS_DATA.replace("data", "../../far/data"));
    workspace.0.sh("mkdir ../far ../next; echo good >../far/data; echo evil >../next/data");
    // Binaries run in the order of their names.
    let swaps = r#"#[test] fn it() {
        let swap = "! test -d next || { mv far old; mv next far; }";
        std::process::Command::new("sh").args(["-c", swap]).current_dir("../..").status().unwrap();
    }"#;
    workspace.0.write("b/tests/later.rs", swaps);
    workspace.0.sh("cargo test --offline --no-run");
    workspace.0.check("--only test");
    workspace.0.check("--only test").red("test");
}
