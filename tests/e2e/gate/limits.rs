//! Input past a stated limit, each time under a cap on memory and on processor time.

use std::fs::File;

use serde_json::{Map, Value, json};

use super::support::{Gate, Run, cached};

const CONFIG: &str = "checkride.config.json";

#[track_caller]
fn capped(gate: &Gate) -> Run {
    // Other systems have no cap on a process's data.
    let memory = if cfg!(target_os = "linux") { "ulimit -d 3000000" } else { "true" };
    gate.check_under(&format!("{memory}; ulimit -t 60"))
}

/// A file of zeros that takes no room on the disk.
fn hollow(gate: &Gate, path: &str, bytes: u64) {
    File::create(gate.path(path)).unwrap().set_len(bytes).unwrap();
}

#[test]
fn a_config_that_is_too_large_or_has_no_end_is_refused() {
    let gate = Gate::new();
    hollow(&gate, CONFIG, (16 << 20) + 1);
    capped(&gate).exits(2).says(CONFIG).says("over 16 MiB");
    hollow(&gate, CONFIG, 8 << 30);
    capped(&gate).exits(2).says(CONFIG).says("over 256 MiB");
    gate.sh(&format!("ln -sf /dev/zero {CONFIG}"));
    capped(&gate).exits(2).says(CONFIG).says("over 256 MiB");
}

#[test]
fn a_pipe_that_nothing_writes_to_is_not_waited_for() {
    let gate = Gate::with(json!({ "probe": cached("probe", "true") }));
    gate.sh("mkfifo checkride.baseline.json preset.json");
    capped(&gate).green().says("nothing is grandfathered");
    gate.configure(json!({ "extends": "./preset.json" }));
    capped(&gate).exits(2).says("preset.json").says("empty");
}

#[test]
fn a_config_from_a_pipe_is_read_to_its_end() {
    let gate = Gate::with(json!({ "probe": cached("probe", "true") }));
    let binary = crate::sandbox::binary("checkride");
    let script = format!(r#"(sleep 0.2; cat {CONFIG}) | "$0" --config /dev/stdin"#);
    gate.finish(gate.command("sh").args(["-c", &script, binary])).green().ran("probe");
}

#[test]
fn a_config_that_nests_too_deep_is_refused() {
    let gate = Gate::new();
    for (open, close) in [("[", "]"), (r#"{"a":"#, "}")] {
        gate.write(
            CONFIG,
            format!(r#"{{"a":{}1{}}}"#, open.repeat(100_000), close.repeat(100_000)),
        );
        capped(&gate).exits(2).says(CONFIG).says("flatten it");
    }
}

#[test]
fn presets_past_either_limit_are_refused() {
    for (count, times) in [(40, 1), (20, 2)] {
        let gate = Gate::new();
        for level in 0..count {
            let extends = vec![format!("./{}.json", level + 1); times];
            gate.write(format!("{level}.json"), json!({ "extends": extends }).to_string());
        }
        gate.write(format!("{count}.json"), "{}");
        gate.configure(json!({ "extends": "./0.json" }));
        capped(&gate).exits(2).says("256 presets, 32 deep");
    }
}

#[test]
fn too_many_targets_are_refused_however_they_are_declared() {
    let gate = Gate::new();
    let roots = Vec::from_iter((0..25_001).map(|at| format!("d{at}")));
    roots.iter().for_each(|root| std::fs::create_dir(gate.path(root)).unwrap());
    let target = |root: &str| json!({ "lang": "bash", "root": root });
    let spelt_out: Map<_, _> = roots.iter().map(|root| (root.clone(), target(root))).collect();
    for targets in [Value::Object(spelt_out), json!({ "all": target("d*") })] {
        gate.configure(json!({ "targets": targets }));
        capped(&gate).exits(2).says("more than 25000 targets");
    }
}

#[test]
fn a_manifest_past_a_limit_is_one_that_may_name_any_target() {
    let list = |item: &str| [item; 9].join(",");
    let aliases = (1..14).map(|at| format!("a{at}: &a{at} [{}]\n", list(&format!("*a{}", at - 1))));
    let nested = (1..2_000).map(|at| format!("a{at}: &a{at} [*a{}]\n", at - 1));
    for (name, text) in [
        ("pnpm-workspace.yaml", format!("a0: &a0 x\n{}", String::from_iter(aliases))),
        ("pnpm-workspace.yaml", format!("a0: &a0 x\n{}", String::from_iter(nested))),
        ("pnpm-workspace.yaml", "- ".repeat(100_000)),
        ("package.json", format!(r#"{{"a":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000))),
    ] {
        let gate = Gate::with_targets("ts", &["one", "two"]).by_scope();
        gate.write(format!("one/{name}"), text);
        capped(&gate).green().ran("one two");
        gate.write("two/edited.ts", "");
        capped(&gate).green().ran("one two");
    }
}

#[test]
fn output_past_a_limit_is_kept_whole_and_masks_nothing() {
    let script = "cat /dev/null $MORE >&2; ruff check --no-cache --output-format=json .";
    let own = json!({ "name": "ruff", "command": "sh", "args": ["-c", script] });
    let mut gate = Gate::with(json!({ "own": own }));
    gate.write("a.py", "import os\n");
    gate.check("baseline").green();
    capped(&gate).green();
    for (lines, width, is_read) in
        [(1, 7_000_000, true), (1, 9_000_000, false), (40, 7_000_000, false)]
    {
        gate.write("../home/line", "x".repeat(width) + "\n");
        gate.set_env("MORE", "../home/line ".repeat(lines));
        capped(&gate).exits(if is_read { 0 } else { 1 });
        let kept = gate.path(".check/own.stderr.txt").metadata().unwrap().len();
        assert_eq!(kept as usize, lines * (width + 1));
    }
}

#[test]
fn a_baseline_or_a_page_that_is_too_large_is_not_read() {
    let gate = Gate::with(json!({ "links": "links" }));
    hollow(&gate, "checkride.baseline.json", (256 << 20) + 1);
    capped(&gate).green().says("over 256 MiB").says("nothing is grandfathered");
    gate.remove("checkride.baseline.json");
    hollow(&gate, "page.md", (256 << 20) + 1);
    capped(&gate).red("links").says("over 256 MiB");
}

#[test]
fn an_outside_input_of_too_many_files_is_a_doubt() {
    let gate = Gate::probing("true");
    gate.tune("/checks/probe", json!({ "inputs": ["**", "../home/many"] }));
    gate.sh("mkdir ~/many; cd ~/many; seq 2001 | xargs touch");
    capped(&gate).green().says("over 2000 files");
    capped(&gate).green().ran("probe");
}

#[test]
fn an_outside_input_whose_path_is_too_long_to_ask_about_is_a_doubt() {
    let gate = Gate::probing("true");
    gate.tune("/checks/probe", json!({ "inputs": ["**", "../home/deep"] }));
    let below = format!("{}/", "d".repeat(250)).repeat(20);
    gate.sh(&format!("mkdir -p ~/deep/{below}"));
    capped(&gate).green().says("too long");
    capped(&gate).green().ran("probe");
}
