//! `ck`, on the real runners.

mod cargo_check;
mod cargo_test;
mod go;
mod history;
mod node;
mod process;
mod python;

use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::gate::support::wait_until;
use crate::sandbox::{Output, Sandbox};

/// Runs `ck` with the words of `line`.
#[track_caller]
fn ck(sandbox: &Sandbox, line: &str) -> Output {
    sandbox.run("ck", &line.split_whitespace().collect::<Vec<_>>())
}

/// Runs a command that has a baseline, and checks its exit code and how its summary ends.
#[track_caller]
fn step(sandbox: &Sandbox, line: &str, code: i32, summary: &str) -> Output {
    let output = ck(sandbox, line);
    let first = output.stdout.lines().next().unwrap_or_default();
    assert!(
        first.starts_with("ck: ") && first.ends_with(summary),
        "expected {summary:?}\n{output}"
    );
    output.exits(code)
}

/// Runs a command for the first time.
#[track_caller]
fn first(sandbox: &Sandbox, line: &str, code: i32, totals: &str) -> Output {
    ck(sandbox, line).says(&format!("ck: baseline recorded ({totals}")).exits(code)
}

/// Runs a command whose output `ck` must show raw, leaving every baseline as it was.
#[track_caller]
fn raw(sandbox: &Sandbox, line: &str, code: i32) -> Output {
    let before = baselines(sandbox);
    let output = ck(sandbox, line).says("baseline left as it was").exits(code);
    assert_eq!(baselines(sandbox), before);
    output
}

fn manifest(name: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n")
}

fn rust_crate(source: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("Cargo.toml", manifest("demo"));
    sandbox.write("src/lib.rs", source);
    sandbox
}

fn rename(sandbox: &Sandbox, from: &str, to: &str) {
    std::fs::rename(sandbox.path(from), sandbox.path(to)).unwrap();
}

/// Each stored baseline's path and content.
fn baselines(sandbox: &Sandbox) -> Vec<(PathBuf, Vec<u8>)> {
    let below =
        |dir: &Path| dir.read_dir().into_iter().flatten().map(|e| e.unwrap().path()).collect();
    let mut paths = vec![sandbox.home.join(".cache/ck")];
    for _ in ["tree", "branch", "command"] {
        paths = paths.iter().flat_map(|dir| -> Vec<PathBuf> { below(dir) }).collect();
    }
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths.sort();
    paths.into_iter().map(|path| (path.clone(), std::fs::read(path).unwrap())).collect()
}

fn start(sandbox: &Sandbox, args: &[&str]) -> Child {
    sandbox.command("ck").args(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Signals `ck` once its command has created the file `ready`.
fn interrupt(sandbox: &Sandbox, args: &[&str], signal: Signal) -> Output {
    let child = start(sandbox, args);
    wait_until("the command is ready", || sandbox.path("ready").exists());
    kill_process(Pid::from_child(&child), signal).unwrap();
    let output = child.wait_with_output().unwrap().into();
    sandbox.remove("ready");
    output
}
