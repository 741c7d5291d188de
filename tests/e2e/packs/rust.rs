//! The rust pack's cases that `gate/rust.rs` leaves out.

use serde_json::json;

use super::{audited, fresh, replayed, write_all};
use crate::gate::support::Gate;

#[test]
fn a_pass_under_a_runner_that_runs_nothing_is_no_hit_without_it() {
    let gate = Gate::new();
    write_all(
        &gate,
        &[
            ("Cargo.toml", "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2024'\n"),
            (".gitignore", "target/\n"),
            (".config/nextest.toml", ""),
            ("src/lib.rs", "#[test]\nfn fails() {\n    panic!();\n}\n"),
        ],
    );
    let host = gate.sh("cargo generate-lockfile --offline -q; rustc --print host-tuple");
    let runner = format!("CARGO_TARGET_{}_RUNNER", host.trim().to_uppercase().replace('-', "_"));
    gate.check_with(&[(&runner, "true"), ("NEXTEST_NO_TESTS", "pass")], "--only test").green();
    fresh(&gate, "test").red("test").says("fails");
}

#[test]
fn each_key_covers_what_its_tool_reads() {
    let gate = Gate::new();
    let manifest = "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2024'\n";
    let source = "//! ```\n//! assert!(true);\n//! ```\n\n#[test]\nfn passes() {}\n";
    write_all(&gate, &[("Cargo.toml", manifest), ("src/lib.rs", source)]);
    gate.sh("cargo generate-lockfile --offline -q");
    gate.commit();
    let checks = json!({ "format": "rustfmt", "lint": "clippy", "dead": "cargo-machete" });
    gate.configure(json!({ "checks": checks }));
    audited(&gate, "types,format,lint,dead,test");
    gate.write(".config/nextest.toml", "");
    gate.tune("/checks", json!({ "test": "nextest", "snippets": "cargo-doctest" }));
    audited(&gate, "test,snippets");
    for (check, config, text) in [
        ("test", ".config/nextest.toml", "[profile.default]\nretries = 1\n".to_owned()),
        (
            "dead",
            "Cargo.toml",
            format!("{manifest}[package.metadata.cargo-machete]\nignored = []\n"),
        ),
    ] {
        gate.check(&format!("--only {check}")).green();
        replayed(&gate, check).green();
        gate.write(config, text);
        fresh(&gate, check).green().because(check, config);
    }
}

/// The advisories, which the shipped arguments check as well, need the network.
#[test]
fn cargo_deny_is_never_replayed() {
    let args = "exec cargo-deny --offline --format json check bans licenses sources";
    let args: Vec<_> = args.split(' ').collect();
    let gate = Gate::with(json!({ "security": { "use": "cargo-deny", "args": args } }));
    let manifest = "[package]\nname = 'app'\nversion = '0.1.0'\nlicense = 'MIT'\n";
    let allowed = "[licenses]\nallow = ['MIT']\n";
    write_all(&gate, &[("Cargo.toml", manifest), ("src/lib.rs", ""), ("deny.toml", allowed)]);
    gate.sh("cargo generate-lockfile --offline -q");
    fresh(&gate, "security").green();
    fresh(&gate, "security").because("security", "network");
    gate.edit("deny.toml", "MIT", "ISC");
    fresh(&gate, "security").red("security").says("rejected");
}

#[test]
fn machete_fails_on_a_manifest_that_it_passed_over() {
    let gate = Gate::with(json!({ "dead": "cargo-machete" }));
    write_all(
        &gate,
        &[("Cargo.toml", "[package]\nname = 'app'\nversion = '0.1.0'\n"), ("src/lib.rs", "")],
    );
    fresh(&gate, "dead").green();
    gate.write("other/Cargo.toml", "[pack");
    fresh(&gate, "dead").red("dead").says("other/Cargo.toml");
}

#[test]
fn cargo_doc_sees_an_edit_with_the_old_mtime() {
    let gate = Gate::with(json!({ "lint": "cargo-doc" }));
    let manifest = "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2024'\n";
    let source = "#![deny(rustdoc::broken_intra_doc_links)]\n//! See [one].\npub fn one() {}\n";
    write_all(
        &gate,
        &[("Cargo.toml", manifest), (".gitignore", "target/\n"), ("src/lib.rs", source)],
    );
    gate.sh("cargo generate-lockfile --offline -q");
    fresh(&gate, "lint").green();
    replayed(&gate, "lint").green();
    audited(&gate, "lint");
    gate.backdate("src/lib.rs", "[one]", "[two]");
    fresh(&gate, "lint").red("lint").says("src/lib.rs:2");
    replayed(&gate, "lint").red("lint");
}

#[test]
fn a_benchmark_that_needs_nightly_is_left_out() {
    for (source, bench) in [("src/lib.rs", "benches/a.rs"), ("src/main.rs", "benches/a/main.rs")] {
        let gate = Gate::new();
        gate.write("Cargo.toml", "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2024'\n");
        write_all(&gate, &[(".gitignore", "target/\n"), (source, "pub fn main() {}\n")]);
        gate.write(bench, "//! Slow.\n#![feature(test)]\nextern crate test;\n");
        gate.check("--only types,lint").green();
        gate.write("tests/a.rs", "const _: u8 = \"a\";\n");
        gate.check("--only types").red("types");
        write_all(&gate, &[("tests/a.rs", ""), (bench, "const _: u8 = \"a\";\n")]);
        gate.check("--only types").red("types").says(bench);
    }
}
