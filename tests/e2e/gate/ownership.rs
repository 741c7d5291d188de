//! We replace or remove only what we wrote.

use serde_json::json;

use super::support::{Gate, HOLD, cached, logging, plus};
use crate::sandbox::binary;

const REFUSAL: &str = "will not replace";
const OUT: &str = "--out ../home/out";
const MINE: &str = "{\"mine\": true}\n";

fn plant(gate: &Gate, name: &str) {
    gate.write(format!("../home/out/{name}"), MINE);
}

#[track_caller]
fn is_kept(gate: &Gate, name: &str) {
    assert_eq!(gate.read(format!("../home/out/{name}")), MINE, "{name}");
}

#[test]
fn files_named_like_ours_are_left_alone_in_every_run() {
    let gate = Gate::probing("echo said; test ! -e broken");
    let names = ["test.json", "lint.stdout.txt", "digest.md", "summary.shard.json", "docs.json"];
    for name in names {
        plant(&gate, name);
        gate.check(OUT).green();
        gate.check(&format!("{OUT} --skip probe")).green();
        assert!(!gate.has("../home/out/probe.stdout.txt"));
    }
    names.iter().for_each(|name| is_kept(&gate, name));
}

#[test]
fn a_file_in_the_runs_way_stops_it_before_any_check() {
    for (name, flags) in [
        ("summary.json", ""),
        ("probe.json", ""),
        ("probe.stderr.txt", ""),
        ("named.json", ""),
        ("digest.md", "--digest"),
        ("summary.shard.json", "--shard 1/1"),
    ] {
        let gate = Gate::probing("echo []");
        gate.tune("/checks/probe", json!({ "outputFile": "named.json" }));
        plant(&gate, name);
        gate.check(&format!("{OUT} {flags}")).exits(2).says(REFUSAL).says(name).ran("");
        is_kept(&gate, name);
        assert_eq!(gate.sh("ls -A ~/out"), name);
    }
}

#[test]
fn a_file_of_ours_that_someone_replaced_is_theirs() {
    let gate = Gate::probing("echo []");
    gate.check(OUT).green();
    plant(&gate, "probe.json");
    gate.check(OUT).exits(2).says(REFUSAL);
    gate.check(&format!("{OUT} --skip probe")).green();
    gate.check(OUT).exits(2).says(REFUSAL);
    is_kept(&gate, "probe.json");
}

#[test]
fn a_targets_own_directory_is_no_place_for_its_files() {
    let gate = Gate::monorepo();
    gate.write("app/probe.json", MINE);
    gate.check("--out .").exits(2).says("app/probe.json").ran("");
    gate.sh("mkdir ~/out; ln -s ../../repo/app ~/out/app");
    gate.check(OUT).exits(2).says("app/probe.json").ran("");
    assert_eq!(gate.read("app/probe.json"), MINE);
}

#[test]
fn a_dropped_target_takes_only_our_files_with_it() {
    let gate = Gate::with_targets("ts", &["kept", "gone"]);
    gate.tune("/targets/gone/checks", json!({ "probe": cached("gone", "echo said") }));
    gate.check(OUT).green();
    plant(&gate, "gone/probe.json");
    let mut config = gate.json(super::support::CONFIG);
    config["targets"].as_object_mut().unwrap().remove("gone");
    gate.configure(config);
    gate.check(OUT).green();
    assert_eq!(gate.sh("ls -A ~/out/gone"), "probe.json");
}

#[test]
fn the_default_directory_is_not_all_ours_if_it_is_a_link_or_is_tracked() {
    for setup in ["mv ~/out .check; git add -f .check", "ln -s ~/out .check"] {
        let gate = Gate::probing("true");
        plant(&gate, "test.json");
        gate.sh(setup);
        gate.check("").green();
        gate.check("").green();
        assert_eq!(gate.read(".check/test.json"), MINE);
    }
}

#[test]
fn a_directory_with_no_inventory_is_known_by_its_summary() {
    let gate = Gate::probing("echo []; echo warned >&2; exit 1");
    let extra = plus(logging("extra", "echo []"), json!({ "optIn": true }));
    gate.tune("/checks", json!({ "extra": extra }));
    gate.check(&format!("{OUT} --include extra")).exits(1);
    gate.check(&format!("{OUT} --digest")).exits(1);
    gate.sh("rm ~/out/.checkride-files.json");
    plant(&gate, "test.json");
    for flags in ["--digest", "--include extra", "--only extra"] {
        gate.check(&format!("{OUT} {flags}")).omits(REFUSAL);
    }
    assert_eq!(gate.sh("cd ~/out; echo *"), "extra.json summary.json test.json");
}

#[test]
fn so_are_the_earlier_files_of_a_targets_opt_in_slot() {
    let gate = Gate::with_targets("python", &["bin"]);
    gate.write("bin/pyproject.toml", "[tool.ruff]\n");
    gate.write("bin/a.py", "a  = 1\n");
    gate.check(&format!("{OUT} --include format")).exits(1);
    gate.check(OUT).green();
    gate.sh("rm ~/out/.checkride-files.json; test -s ~/out/bin/format.stdout.txt");
    gate.check(OUT).green();
    gate.check(&format!("{OUT} --include format")).exits(1);
}

#[test]
fn what_a_killed_run_left_is_still_ours() {
    let gate =
        Gate::with(json!({ "early": logging("early", "echo []"), "late": logging("late", HOLD) }));
    plant(&gate, "test.json");
    let mut run = gate.start_held(&format!("{OUT} --concurrency 1"));
    run.kill().unwrap();
    run.wait().unwrap();
    gate.remove("../home/hold");
    assert!(gate.has("../home/out/early.json"));
    gate.check(OUT).green();
    is_kept(&gate, "test.json");
}

#[test]
fn a_users_file_is_not_taken_for_what_a_killed_run_left() {
    let gate = Gate::with(json!({ "late": logging("late", HOLD) }));
    let mut run = gate.start_held("--out docs --digest");
    run.kill().unwrap();
    run.wait().unwrap();
    gate.remove("../home/hold");
    gate.sh("cd docs; echo mine | tee digest.md test.json late.json; git add late.json");
    gate.check("--out docs").exits(2).says("late.json");
    gate.sh("git mv docs/late.json docs/mine.json");
    gate.check("--out docs").green();
    assert_eq!(gate.sh("cd docs; cat digest.md test.json mine.json"), "mine\nmine\nmine");
}

#[test]
fn merge_keeps_to_our_files_too() {
    let gate = Gate::probing("echo []");
    gate.check("--shard 1/1 --out ../home/shard").green();
    let merge = format!("merge ../home/shard {OUT}");
    for name in ["summary.json", "probe.json"] {
        plant(&gate, name);
        gate.check(&merge).exits(2).says(REFUSAL);
        is_kept(&gate, name);
        gate.remove("../home/out");
    }
    let names = ["digest.md", "test.json", "probe.stderr.txt"];
    names.iter().for_each(|name| plant(&gate, name));
    gate.check(&merge).green();
    gate.sh("rm ~/out/.checkride-files.json ~/out/probe.stderr.txt");
    gate.check(&format!("merge ../home/none {OUT}")).exits(2);
    gate.check(&merge).green();
    names[..2].iter().for_each(|name| is_kept(&gate, name));
}

#[test]
fn a_report_replaces_no_file_of_the_users() {
    let gate = Gate::probing("true");
    gate.write("index.html", "<!doctype html>\n<title>checkride: a guide</title>\n");
    gate.write("__init__.py", "");
    gate.commit();
    gate.write("notes.txt", "untracked");
    gate.write("../home/other.xml", "<?xml version=\"1.0\"?>\n<testsuites name=\"pytest\"/>\n");
    gate.sh("ln -s index.html link");
    let state = || gate.sh("cksum index.html __init__.py notes.txt ~/other.xml");
    let before = state();
    for file in ["index.html", "__init__.py", "notes.txt", "link", "../home/other.xml"] {
        for flag in ["--html", "--sarif", "--code-quality", "--junit", "watch --html"] {
            gate.check(&format!("{flag} {file}")).exits(2).says(REFUSAL).ran("");
        }
    }
    assert_eq!(state(), before);
}

#[test]
fn a_report_does_not_replace_what_a_check_wrote_meanwhile() {
    let gate = Gate::probing("echo '<testsuites/>' >~/junit.xml");
    gate.check("--junit ../home/junit.xml").exits(2).says(REFUSAL);
    assert_eq!(gate.read("../home/junit.xml"), "<testsuites/>\n");
}

#[test]
fn a_report_goes_to_an_empty_file_an_earlier_report_or_a_stream() {
    let gate = Gate::probing("true");
    let file = gate.sh("mktemp");
    gate.write("empty", "");
    for flag in ["--sarif", "--sarif", "--junit", "--html", "--html", "--sarif"] {
        gate.check(&format!("{flag} {file}")).green();
        gate.check(&format!("{flag} empty")).green();
        gate.commit();
    }
    assert_eq!(gate.json(file)["version"], "2.1.0");
    assert_eq!(gate.check("--sarif /dev/stdout").green().output.json()["version"], "2.1.0");
    gate.check("--html /dev/null").green();
    gate.sh(&format!("echo before >~/log; '{}' --junit /dev/stdout >>~/log", binary("checkride")));
    assert!(gate.read("../home/log").starts_with("before\n<?xml"));
}

#[test]
fn man_pages_replace_only_our_own() {
    let gate = Gate::new();
    gate.write("man/ck.1", ".TH ck 1 \"Another program\"\n");
    gate.check("man man").exits(2).says(REFUSAL);
    assert_eq!(gate.sh("ls man"), "ck.1");
    gate.remove("man/ck.1");
    gate.check("man man").green();
    gate.check("man man").green();
}
