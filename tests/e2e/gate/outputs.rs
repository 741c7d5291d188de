//! What checks make, and the checks that need it.

use serde_json::json;

use super::support::{Gate, NOTE_MEMORY, cached, logging, plus};

const MAKE: &str = "mkdir -p dist; cp src.txt dist/made; chmod +x dist/made";

/// `core:build` copies its source to an ignored `dist/`, which `app:probe` reads.
fn building() -> Gate {
    let gate = Gate::with_targets("ts", &["core", "app"]);
    gate.write(".gitignore", ".check/\ndist/\n");
    let build = plus(cached("build", MAKE), json!({ "use": "build" }));
    gate.tune("/targets/core", json!({ "checks": { "build": build } }));
    let probe = cached("app", "test -x ../core/dist/made && grep -qx fine ../core/dist/made");
    gate.tune("/targets/app", json!({ "dependsOn": ["core"], "checks": { "probe": probe } }));
    gate
}

#[test]
fn declared_outputs_are_restored_before_a_dependent_starts() {
    let gate = building().by_scope();
    gate.tune("/targets/core/checks/build", json!({ "outputs": ["dist"] }));
    gate.warm();
    for damage in ["rm -r core/dist", "chmod -x core/dist/made"] {
        gate.after(&format!("{damage}; echo '{damage}' >app/src.txt")).green().ran("app");
        gate.after(damage).green().ran("");
        assert_eq!(gate.read("core/dist/made"), "fine\n");
    }
    // An edit may be someone's work, so only the check itself writes over it.
    gate.after("echo BAD >core/dist/made").green().ran("build");
    assert_eq!(gate.read("core/dist/made"), "fine\n");
}

#[test]
fn a_builds_ignored_files_are_its_outputs_without_being_declared() {
    let gate = building();
    gate.warm();
    for damage in ["rm -r core/dist", "echo BAD >core/dist/made"] {
        gate.after(damage).green();
        assert_eq!(gate.read("core/dist/made"), "fine\n");
        gate.check("").green().ran("");
    }
}

#[test]
fn a_build_still_depends_on_the_ignored_files_that_it_only_reads() {
    let gate = building().by_scope();
    gate.sh("echo .env >>.gitignore; echo one >core/.env");
    gate.warm();
    gate.after("echo two >core/.env").ran("app build");
}

#[test]
fn going_back_to_an_earlier_source_brings_back_its_outputs() {
    let gate = building();
    gate.tune("/targets/core/checks/build", json!({ "outputs": ["dist/**"] }));
    gate.warm();
    gate.after("echo BAD >core/src.txt").red("app:probe").ran("app build");
    gate.after("echo fine >core/src.txt").green().ran("");
    assert_eq!(gate.read("core/dist/made"), "fine\n");
}

#[test]
fn restoring_many_targets_takes_little_more_memory_than_replaying_them() {
    let gate = Gate::with_targets("ts", &[]);
    gate.write(".gitignore", ".check/\ndist/\n");
    let make = plus(cached("make", MAKE), json!({ "outputs": ["dist"] }));
    let mut targets = json!({});
    for name in (0..100).map(|n| format!("t{n}")) {
        let root = format!("all/{name}");
        gate.write(format!("{root}/src.txt"), "fine\n");
        targets[name] = json!({ "lang": "ts", "root": root, "checks": { "make": make } });
    }
    gate.tune("/targets", targets);
    gate.tune("/checks/memory", plus(logging("memory", NOTE_MEMORY), json!({ "order": "last" })));
    // A snapshot kept for each restore would hold its own copy of this directory's entries.
    (0..5_000).for_each(|n| gate.write(format!("all/{n}"), ""));
    gate.check("").green();
    gate.check("").green().ran("memory");
    let replaying = gate.kilobytes();

    gate.commit();
    gate.sh("git clone -q . ../other");
    gate.check_in("../other", "").green().ran("memory");
    assert_eq!(gate.read("../other/all/t99/dist/made"), "fine\n");
    let restoring = gate.kilobytes();
    assert!(restoring < replaying + 20_000, "{restoring} kB against {replaying} kB");
}

#[test]
fn of_the_checks_restored_together_only_one_that_is_not_whole_runs() {
    let gate = Gate::with_targets("ts", &["a", "b", "c"]);
    gate.write(".gitignore", ".check/\ndist/\n");
    // An empty directory is not stored, so a restore leaves it out.
    for (name, more) in [("a", ""), ("b", "; mkdir -p dist/empty"), ("c", "")] {
        let keys = json!({ "outputs": ["dist"], "order": 0 });
        let make = plus(cached(name, &format!("{MAKE}{more}")), keys);
        let probe = cached(&format!("read-{name}"), "grep -qx fine dist/made");
        gate.tune(&format!("/targets/{name}/checks"), json!({ "make": make, "probe": probe }));
    }
    gate.warm();
    gate.after("rm -r a/dist b/dist c/dist").green().ran("b").because("b:make", "restored");
    assert!(["a/dist/made", "b/dist/empty", "c/dist/made"].iter().all(|file| gate.has(file)));
    gate.check("").green().ran("");
}

#[test]
fn a_stray_file_among_the_outputs_counts_for_those_who_read_them() {
    let gate = building();
    gate.tune("/targets/core/checks/build", json!({ "outputs": ["dist"] }));
    gate.tune("/targets/app/checks", json!({ "probe": cached("app", "! ls ../core/dist/stray") }));
    gate.warm();
    let run = gate.after("touch core/dist/stray");
    assert_eq!(run.output.code == 1, gate.has("core/dist/stray"), "{run}");
}

#[test]
fn a_hit_never_writes_a_tracked_file() {
    let gate = Gate::probing("cmp -s source generated || { cp source generated; exit 1; }");
    gate.tune("/checks/probe", json!({ "outputs": ["generated"] }));
    gate.sh("echo one >source; cp source generated");
    gate.commit();
    gate.warm();
    gate.after("echo by-hand >generated").red("probe").ran("probe");
}

#[test]
fn a_check_waits_for_the_makers_in_its_scope_that_share_its_wave() {
    let maker = cached("maker", "sleep 0.2; cp source made");
    let gate = Gate::with(json!({
        "reader": plus(cached("reader", "cmp source made"), json!({ "order": 0 })),
        "maker": plus(maker, json!({ "order": 0, "outputs": ["made"] })),
    }));
    gate.write("source", "one");
    gate.check("--concurrency 4").green().logged("maker reader");
    gate.check("--concurrency 4").green().ran("");
}

#[test]
fn makers_in_each_others_scopes_take_turns_and_settle() {
    let maker = |name: &str| {
        let script = format!("sleep 0.05; echo made >{name}.out; echo /{name} >>~/ran");
        plus(cached(name, &script), json!({ "order": 0, "outputs": [format!("{name}.out")] }))
    };
    let gate = Gate::with(json!({ "one": maker("one"), "two": maker("two") })).by_scope();
    gate.check("--concurrency 4").green().logged("one /one two /two one /one");
    gate.warm();
}

#[test]
fn needs_moves_a_check_after_what_it_needs_and_selects_that_too() {
    let gate = building();
    let keys = json!({ "needs": ["^build"], "order": "first" });
    gate.tune("/targets/app/checks/probe", keys);
    gate.check("--only app --no-cache").green().logged("build app");
    gate.tune("/targets/app/checks/probe", json!({ "needs": ["core:build"] }));
    gate.publish();
    gate.sh("rm -r core/dist; echo edited >app/src.txt");
    gate.check("--changed --no-cache").green().logged("build app");
}

#[test]
fn a_check_whose_need_failed_does_not_run() {
    let gate = Gate::with(json!({
        "base": logging("base", "exit 1"),
        "middle": plus(cached("middle", ""), json!({ "needs": ["base"] })),
        "top": plus(cached("top", ""), json!({ "needs": ["middle"] })),
        "free": logging("free", ""),
    }));
    let run = gate.check("").red("base").ran("base free").selected("base free");
    assert!(run.entry("middle")["reason"].as_str().unwrap().contains("base"), "{run}");
}

#[test]
fn builds_follow_the_dependencies_between_targets() {
    let gate = Gate::with_targets("ts", &["web", "app", "core"]);
    gate.tune("/targets/web", json!({ "dependsOn": ["app"] }));
    gate.tune("/targets/app", json!({ "dependsOn": ["core"] }));
    gate.tune("/packs/ts/checks", json!({ "build": logging("${PWD##*/}", "") }));
    gate.check("--only web:build --concurrency 4").green().logged("core app web");
    gate.tune("/targets/app/checks", json!({ "build": false }));
    gate.check("--only web:build --concurrency 4").green().logged("core web");
    gate.tune("/targets/core", json!({ "dependsOn": ["web"] }));
    gate.check("--only build").green().ran("core web");
}

#[test]
fn a_cycle_of_needs_is_refused_and_printed() {
    let needing = |other| plus(logging("any", ""), json!({ "needs": [other] }));
    let gate = Gate::with(json!({
        "rock": needing("paper"), "paper": needing("shears"), "shears": needing("rock"),
    }));
    gate.check("").exits(2).ran("").says("rock").says("paper").says("shears");
    assert!(!gate.has(".check"));
}

#[test]
fn a_command_in_the_build_slot_has_the_ignored_files_that_it_writes_restored() {
    let gate = Gate::with(json!({ "build": cached("build", "mkdir -p dist; cp in.txt dist/out") }));
    gate.write(".gitignore", ".check/\ndist/\n");
    gate.write("in.txt", "one\n");
    gate.warm();
    gate.after("rm -r dist").green().ran("");
    assert_eq!(gate.read("dist/out"), "one\n");
}

#[test]
fn a_hit_never_undoes_an_edit_or_a_deletion_among_a_fixers_outputs() {
    let fixer = cached("fixer", "sed -i s/foo/bar/ src/*; ! grep -q BAD src/*");
    let gate = Gate::with(json!({ "fixer": plus(fixer, json!({ "outputs": ["src"] })) }));
    gate.write("src/kept", "foo\n");
    gate.write("src/new", "foo\n");
    gate.warm();
    gate.after("echo 'an hour of work, BAD' >>src/new").red("fixer");
    assert_eq!(gate.read("src/new"), "bar\nan hour of work, BAD\n");
    gate.after("rm src/new").green().ran("fixer");
    assert!(!gate.has("src/new"));
}

#[test]
fn a_restored_output_keeps_its_mode_even_in_a_cache_directory() {
    let make = cached("make", "mkdir -p target; umask 077; rm -f target/x; cp src target/x");
    let read = cached("read", "grep -q good target/x");
    let gate = Gate::with(json!({
        "make": plus(make, json!({ "outputs": ["target/x"] })),
        "read": plus(read, json!({ "inputs": ["target/x"], "needs": ["make"] })),
    }));
    gate.sh("echo target >>.gitignore; touch Cargo.toml; echo bad >src");
    gate.check("--only read").red("read");
    gate.sh("echo good >src");
    gate.check("--only read").green();
    gate.sh("echo bad >src");
    gate.check("--only read").red("read").ran("read");
    assert!(gate.sh("ls -l target/x").starts_with("-rw-------"));
}

#[test]
fn an_ignored_input_edited_during_a_build_is_not_taken_for_its_output() {
    let script = format!("grep -q good .env || exit 1; {}", super::support::HOLD);
    let gate = Gate::with(json!({ "build": cached("build", &script) })).by_scope();
    gate.sh("echo .env >>.gitignore; echo good >.env");
    let held = gate.start_held("");
    gate.write(".env", "bad\n");
    gate.release(held).green();
    gate.check("").red("build");
}

#[test]
fn dropping_a_maker_selects_the_checks_that_read_its_outputs() {
    let maker = plus(cached("make", "touch gen"), json!({ "outputs": ["gen"] }));
    let gate = Gate::with(json!({ "make": maker, "read": cached("read", "test -f gen") }));
    gate.sh("echo gen >>.gitignore");
    gate.publish();
    gate.tune("/checks", json!({ "make": { "command": "true", "optIn": true } }));
    gate.check("--changed").red("read");
}

#[test]
fn a_maker_runs_before_one_that_reads_it_whatever_each_of_them_needs() {
    let check = |script: &str, more| {
        plus(json!({ "command": "sh", "args": ["-c", script], "order": "any" }), more)
    };
    for needs in [json!([]), json!(["b:gen"])] {
        let gate = Gate::with(json!({}));
        let reads = check("! grep BAD ../b/out", json!({ "outputs": ["out"], "needs": needs }));
        let makes = check("cp src out", json!({ "outputs": ["out"], "needs": ["c:gen"] }));
        let idle = check("true", json!({}));
        gate.configure(json!({ "targets": {
            "a": { "lang": "ts", "root": "a", "dependsOn": ["b"], "checks": { "make": reads } },
            "b": { "lang": "ts", "root": "b", "checks": { "make": makes, "gen": idle } },
            "c": { "lang": "ts", "root": "c", "checks": { "gen": idle } },
        } }));
        gate.sh("mkdir a b c; echo BAD >b/src; echo stale >b/out");
        gate.check("--only make,gen --concurrency 1").red("a:make");
    }
}
