//! Which copy of a tool runs, and what a check says when it is missing.

use checkride_model::summary::PinSource;

use super::{PACKAGE, Repo, argv, assert_refused, command, variable};

const TOOLCHAIN: &str = "../home/.rustup/toolchains/1.85.0-x86_64-unknown-linux-gnu";

fn install_rustup(repo: &Repo) {
    let proxies = ["rustup", "cargo", "cargo-clippy"].map(|it| format!("../home/.cargo/bin/{it}"));
    proxies.iter().for_each(|proxy| repo.install(&[proxy]));
    repo.install(&[&format!("{TOOLCHAIN}/bin/cargo")]);
}

#[test]
fn a_missing_tool_is_refused_with_how_to_install_it() {
    let repo = Repo::new(&[("Cargo.toml", PACKAGE), (".config/nextest.toml", "")]);
    assert_refused(&repo.check("{}", "test"), "cargo is not installed. To install it, follow");
    repo.install(&["../bin/cargo"]);
    assert_refused(&repo.check("{}", "lint"), "rustup component add clippy");
    assert_refused(&repo.check("{}", "test"), "cargo install --locked cargo-nextest");
    repo.install(&["../home/.cargo/bin/cargo-nextest"]);
    let test = repo.check("{}", "test");
    assert_eq!(argv(&test), "cargo nextest run --offline --workspace --no-fail-fast");
    assert_eq!(command(&test).pin_source, Some(PinSource::Path));
    assert!(test.inputs.tools.contains(&repo.path("../home/.cargo/bin/cargo-nextest")));
}

#[test]
fn a_proxy_with_no_component_behind_it_is_a_missing_tool() {
    let mut repo = Repo::new(&[("Cargo.toml", PACKAGE)]);
    install_rustup(&repo);
    repo.env.set("PATH", repo.path("../home/.cargo/bin"));
    assert_refused(&repo.check("{}", "lint"), "rustup component add clippy");
}

#[test]
fn a_command_for_nightly_runs_where_that_is_installed() {
    let steps = "[run: cargo +nightly clippy, run: cargo +nightly test -r, \
                 run: cargo +nightly check -Zx --target wasm32-wasip1]";
    let workflow = format!("on: push\njobs: {{j: {{steps: {steps}}}}}");
    let mut repo = Repo::new(&[
        ("Cargo.toml", PACKAGE),
        ("rust-toolchain", "1.85.0"),
        (".github/workflows/ci.yml", &workflow),
    ]);
    install_rustup(&repo);
    repo.env.set("PATH", repo.path("../home/.cargo/bin"));
    repo.install(&[&format!("{TOOLCHAIN}/bin/cargo-clippy")]);
    for (installed, chosen) in [("nightly-2020-01-01", ""), ("nightly", "nightly")] {
        repo.install(&[&format!("{}/bin/cargo-clippy", TOOLCHAIN.replace("1.85.0", installed))]);
        for (slot, chosen) in [("lint", chosen), ("test", ""), ("types", "")] {
            assert_eq!(
                variable(&repo.check("{}", slot), "RUSTUP_TOOLCHAIN"),
                Some(chosen),
                "{slot}"
            );
        }
    }
}

#[test]
fn a_toolchain_file_runs_rustups_proxy_or_nothing() {
    let repo = Repo::with_cargo(&[
        ("Cargo.toml", PACKAGE),
        ("rust-toolchain.toml", "[toolchain]\r\nchannel = '1.85.0'\r\n"),
    ]);
    assert_refused(&repo.check("{}", "types"), "rustup is not installed");
    install_rustup(&repo);
    let types = repo.check(r#"{"requirePins": true}"#, "types");
    assert_eq!(command(&types).pin_source, Some(PinSource::RustToolchain));
    assert_eq!(command(&types).tool_version.as_deref(), Some("1.85.0"));
    assert_eq!(variable(&types, "RUSTUP_TOOLCHAIN"), Some(""));
    assert!(variable(&types, "PATH").unwrap().contains("/.cargo/bin:"));
    assert!(types.inputs.tools.contains(&repo.path(TOOLCHAIN).join("bin")));
    assert!(types.inputs.outside.contains(&repo.path("../home/.rustup/settings.toml")));
    assert_refused(&repo.check("{}", "lint"), "component add --toolchain 1.85.0 clippy");
    repo.write("rust-toolchain", "1.90\n");
    assert_refused(&repo.check("{}", "types"), "rustup toolchain install 1.90");
}

#[test]
fn a_mise_pin_detects_the_tool_and_never_falls_back_to_path() {
    let repo = Repo::with_cargo(&[
        ("a/Cargo.toml", PACKAGE),
        ("a/mise.toml", "[tools]\nnode = '26'"),
        ("mise.toml", "[tools]\n'cargo:cargo-machete' = { version = '0.9' }"),
    ]);
    repo.install(&["../bin/cargo-machete"]);
    let dead = || repo.check(r#"{"targets": {"a": {"lang": "rust", "root": "a"}}}"#, "a:dead");
    assert_eq!(dead().detected_by.as_deref(), Some("mise.toml: cargo:cargo-machete"));
    assert_refused(&dead(), "mise is not installed");
    let installs = "../home/.local/share/mise/installs/cargo-cargo-machete";
    repo.install(&["../bin/mise", &format!("{installs}/0.90.0/bin/cargo-machete")]);
    assert_refused(&dead(), "run: mise install");
    repo.install(&[&format!("{installs}/0.9.1/bin/cargo-machete")]);
    assert_eq!(argv(&dead()), "mise exec -- cargo machete");
    assert_eq!(command(&dead()).tool_version.as_deref(), Some("0.9.1"));
    let pinned = dead();
    let first_on_path = variable(&pinned, "PATH").unwrap().split(':').next().unwrap();
    assert!(first_on_path.ends_with("cargo-cargo-machete/0.9.1/bin"), "{first_on_path}");
    repo.write("mise.toml", "[tools");
    assert_refused(&dead(), "mise.toml may pin this tool, but cannot be read");
}

#[test]
fn require_pins_refuses_a_tool_from_path_but_not_cargo() {
    let repo = Repo::with_cargo(&[("Cargo.toml", PACKAGE)]);
    let config = r#"{"requirePins": true}"#;
    assert_eq!(command(&repo.check(config, "types")).pin_source, Some(PinSource::Path));
    assert_refused(
        &repo.check(config, "lint"),
        "cargo-clippy is not pinned; pin it with: mise use",
    );
}
