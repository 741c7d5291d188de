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
