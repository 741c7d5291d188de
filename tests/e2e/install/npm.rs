//! The npm package, under each real package manager and with no registry.

use std::fs;
use std::os::unix::fs::symlink;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{Release, VERSION, gates, linted, platform};
use crate::gate::support::{Gate, HOLD, logging, wait_until};
use crate::sandbox::Output;

const SHOW_SLOT: &str = "import('checkride').then((it) => console.log(it.SLOTS[0].name))";

#[test]
fn npm() {
    let gate = install(linted(), &["npm", "install", "--save-dev"]);
    gates(&gate, &["npx", "--no-install", "checkride"]);
    gate.run("npx", &["--no-install", "ck", "sh", "-c", "exit 7"]).exits(7);
    assert_eq!(gate.json("node_modules/checkride/package.json")["scripts"], json!(null));
    for file in ["marketplace.json", "plugin/skills/check/SKILL.md"] {
        assert!(gate.has(format!("node_modules/checkride/.claude-plugin/{file}")), "{file}");
    }
    assert!(gate.has("node_modules/checkride/schema/checkride.config.schema.json"));
    the_api_keeps_its_promises(&gate);
    a_signal_reaches_the_binary(&gate);
    a_missing_binary_is_no_verdict(&gate);
}

#[test]
fn pnpm() {
    let gate = install(linted(), &["pnpm", "add", "--save-dev"]);
    gates(&gate, &["pnpm", "exec", "checkride"]);
    gate.run("node", &["-e", SHOW_SLOT]).exits(0).says("types");
}

#[test]
fn yarn_1() {
    let gate = install(linted(), &["yarn", "add", "--offline", "--dev"]);
    gates(&gate, &["yarn", "checkride"]);
}

#[test]
fn yarn_4() {
    let mut gate = linted();
    let dir = gate.add_to_path("bin");
    symlink(gate.tool("yarn4"), dir.join("yarn")).unwrap();
    gate.write(".yarnrc.yml", "enableNetwork: false\n");
    let gate = install(gate, &["yarn", "add", "--dev"]);
    assert!(gate.has(".pnp.cjs"));
    gates(&gate, &["yarn", "checkride"]);
    gate.run("yarn", &["node", "-e", SHOW_SLOT]).exits(0).says("types");
}

#[test]
fn bun() {
    let gate = install(linted(), &["bun", "add", "--dev"]);
    gates(&gate, &["bun", "run", "checkride"]);
    gate.run("bun", &["--bun", "run", "checkride"]).exits(1).says("SC2086");
    gate.run("bun", &["-e", SHOW_SLOT]).exits(0).says("types");
}

/// Adds both files as the manual says, and sees that the manager asks its registry for nothing.
fn install(mut gate: Gate, add: &[&str]) -> Gate {
    let release = Release::shared();
    let registry = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    registry.set_nonblocking(true).unwrap();
    let address = format!("http://{}", registry.local_addr().unwrap());
    gate.write(".npmrc", format!("registry={address}\nfetch-timeout=2000\nfetch-retries=0\n"));
    gate.set_env("YARN_NPM_REGISTRY_SERVER", address);
    gate.write("package.json", r#"{ "name": "app", "private": true }"#);
    let named = [
        ("checkride".to_owned(), release.package()),
        (format!("checkride-{}", platform()), release.archive()),
    ];
    let specs = named.map(|(name, file)| {
        let copy = gate.home.join(file.file_name().unwrap());
        fs::copy(file, &copy).unwrap();
        format!("{name}@file:{}", copy.display())
    });
    Output::of(gate.command(add[0]).args(&add[1..]).args(specs)).exits(0);
    assert!(registry.accept().is_err(), "{} asked the registry", add[0]);
    gate
}

fn the_api_keeps_its_promises(gate: &Gate) {
    gate.write("api.mts", include_str!("../contract/exports.mts"));
    let types = gate.sh(r#"echo "$TOOLBOX/node-types/node_modules/@types""#);
    let flags = ["--noEmit", "--strict", "--module", "nodenext", "--types", "node", "--typeRoots"];
    Output::of(gate.command("tsc").args(flags).args([&types, "api.mts"])).exits(0);
    let output = gate.run("node", &["api.mts"]).exits(0);
    assert_eq!((&*output.stdout, &*output.stderr), ("kept\n", ""));
}

fn a_signal_reaches_the_binary(gate: &Gate) {
    gate.tune("/checks", json!({ "slow": logging("slow", HOLD) }));
    gate.write(gate.home.join("hold"), "");
    let mut command = gate.command("node");
    command.args(["node_modules/.bin/checkride", "--only=slow", "--json"]);
    let child = command.stdout(std::process::Stdio::piped()).spawn().unwrap();
    wait_until("the check is held", || gate.home.join("held").exists());
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert!(!child.wait_with_output().unwrap().status.success());
    assert_eq!(gate.json(".check/summary.json")["ok"], false);
}

fn a_missing_binary_is_no_verdict(gate: &Gate) {
    let native = format!("node_modules/checkride-{}", platform());
    let run = || gate.run("node", &["node_modules/.bin/checkride"]).exits(2);
    gate.edit(&format!("{native}/package.json"), VERSION, "0.0.1");
    run().says("is of version 0.0.1");
    gate.remove(native);
    run().says(&format!("add checkride-{VERSION}-{}.tar.gz", platform()));
}
