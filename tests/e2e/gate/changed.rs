//! `--changed`: its base, what it selects, and the arguments that it adds.

use serde_json::json;

use super::support::{CONFIG, EVERY_TARGET, Gate, cached, logging};

const CHANGED: &str = "--changed --no-cache";

/// Four targets that depend on nothing, as `origin/main` holds them.
pub fn four_targets() -> Gate {
    let gate = Gate::with_targets("ts", &["one", "two", "three", "four"]);
    gate.publish();
    gate
}

#[test]
fn committed_staged_unstaged_and_untracked_changes_all_count() {
    let gate = four_targets();
    gate.sh("git config status.showUntrackedFiles no");
    for (change, ran) in [
        ("echo x >one/src.txt; git commit -qam one", "one"),
        ("echo x >two/src.txt; git add two", "one two"),
        ("echo x >three/src.txt", "one three two"),
        ("mkdir four/new; echo x >four/new/file", "four one three two"),
    ] {
        gate.sh(change);
        gate.check(CHANGED).green().ran(ran);
    }
}

#[test]
fn the_summary_names_the_base_and_keeps_a_row_for_what_was_left_out() {
    let gate = four_targets();
    let sha = gate.sh("git rev-parse HEAD; echo BAD >one/src.txt");
    let run = gate.check("--changed").red("one:probe").says("origin/main");
    assert_eq!(run.summary["run"], json!({ "partial": true, "changed": true }));
    assert_eq!(run.summary["git"]["base"], json!({ "ref": "origin/main", "sha": sha }));
    run.shows("two:probe", json!({ "skipped": true, "ok": true }));
}

#[test]
fn moves_deletions_and_mode_changes_count() {
    for (change, ran) in [
        ("git mv one/src.txt two/moved.txt; git commit -qm moved", "one two"),
        ("rm three/src.txt", "three"),
        ("chmod +x four/src.txt", "four"),
    ] {
        let gate = four_targets();
        gate.write("one/other", "");
        gate.publish();
        gate.sh(change);
        gate.check(CHANGED).green().ran(ran);
    }
}

#[test]
fn a_deleted_file_is_not_passed_to_a_tool() {
    let gate = Gate::with_targets("bash", &["scripts"]);
    let list = json!({ "command": "ls", "args": ["{files}"] });
    gate.tune("/targets/scripts/checks", json!({ "probe": list }));
    gate.sh("touch scripts/kept.sh scripts/gone.sh");
    gate.publish();
    gate.remove("scripts/gone.sh");
    gate.check("--changed").green().selected("scripts:probe");
}

#[test]
fn odd_names_are_read_as_bytes() {
    use std::os::unix::ffi::OsStrExt;
    let gate = four_targets();
    gate.warm();
    let mut names = ["файл", "a b", "a\nb", "[id]", "-rf", "\"*"].map(str::as_bytes).to_vec();
    // Apple's file systems refuse a name that is not UTF-8.
    names.extend(cfg!(target_os = "linux").then_some(&b"caf\xe9"[..]));
    for name in names {
        let path = gate.path("two").join(std::ffi::OsStr::from_bytes(name));
        gate.write(&path, "fine");
        gate.check("--changed").green().ran("two").selected("two:probe");
        gate.publish();
        gate.write(&path, "BAD!");
        gate.check("--changed").red("two:probe").selected("two:probe");
        gate.write(&path, "fine");
    }
}

#[test]
fn the_diff_starts_at_the_merge_base() {
    let gate = four_targets();
    gate.sh("git branch feature; echo x >one/src.txt");
    gate.publish();
    gate.sh("git switch -q feature; echo x >two/src.txt; git commit -qam two");
    let run = gate.check(CHANGED).green().ran("two");
    assert_eq!(run.summary["git"]["base"]["sha"], gate.sh("git rev-parse origin/main"));
}

#[test]
fn a_merge_queue_commit_holds_every_pull_request_in_it() {
    let gate = four_targets();
    gate.sh("for pr in one two; do
            git switch -qc $pr main; echo x >$pr/src.txt; git commit -qam $pr
        done
        git switch -q --detach main; git merge -q --no-ff -m queue one two");
    gate.check(CHANGED).green().ran("one two");
}

#[test]
fn the_flag_beats_the_variable_which_beats_the_config_and_the_default() {
    let gate = four_targets();
    gate.tune("", json!({ "changedBase": "after-one" }));
    gate.publish();
    gate.sh("for name in one two three four; do
            echo x >$name/src.txt; git commit -qam $name; git tag -am tag after-$name
        done");
    let vars = [("CHECKRIDE_BASE", "after-two")];
    gate.check(CHANGED).ran("four three two");
    gate.check_with(&vars, CHANGED).ran("four three");
    gate.check_with(&vars, &format!("{CHANGED} --base HEAD~1")).ran("four");
}

#[test]
fn a_base_that_names_nothing_is_refused_but_only_under_changed() {
    let gate = four_targets();
    for base in ["nowhere", "--all", "HEAD:one"] {
        gate.check(&format!("--changed --base={base}")).exits(2).says(base).ran("");
    }
    gate.tune("", json!({ "changedBase": "nowhere" }));
    gate.check("--changed").exits(2).says("nowhere");
    assert!(!gate.has(".check"));
    gate.check("").green();
}

#[test]
fn without_origin_main_the_base_is_origin_head() {
    let gate = four_targets();
    gate.sh(
        "git update-ref refs/remotes/origin/trunk HEAD; git update-ref -d refs/remotes/origin/main
        git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/trunk
        echo x >one/src.txt; git commit -qam one",
    );
    gate.check(CHANGED).green().ran("one").warns(0);
}

#[test]
fn with_no_remote_the_base_is_head_and_strict_does_not_trust_an_empty_diff() {
    let gate = Gate::monorepo();
    gate.write("lone/src.txt", "BAD");
    gate.commit();
    gate.sh("git switch -q --detach");
    gate.check(CHANGED).green().ran("").says("warning").says("HEAD");
    gate.check(&format!("{CHANGED} --strict")).red("lone:probe").ran(EVERY_TARGET);
    gate.write("web/src.txt", "edited");
    gate.check(CHANGED).green().ran("web").says("warning");
}

#[test]
fn an_empty_diff_is_announced() {
    four_targets().check(CHANGED).green().ran("").says("origin/main").says("warning");
}

#[test]
fn a_config_edit_selects_the_checks_whose_entries_differ() {
    let gate = four_targets();
    gate.write(CONFIG, format!("// reformatted\n{}", gate.json(CONFIG)));
    gate.check(CHANGED).green().ran("");
    gate.sh("git checkout -q .");
    gate.tune("/targets/two/checks", json!({ "probe": cached("two", "exit 1") }));
    gate.tune("/targets/three/checks", json!({ "added": logging("added", "") }));
    gate.check(CHANGED).red("two:probe").ran("added two");
}

#[test]
fn a_preset_edit_reaches_the_checks_that_it_defines() {
    let gate = four_targets();
    let preset =
        |script| json!({ "packs": { "go": { "checks": { "vet": cached("vet", script) } } } });
    gate.add_target("go", "api");
    gate.write("preset.json", preset("true").to_string());
    gate.tune("", json!({ "extends": "./preset.json" }));
    gate.publish();
    gate.warm();
    gate.write("preset.json", preset("false").to_string());
    gate.check(CHANGED).red("api:vet").ran("vet");
    gate.check("").red("api:vet").ran("vet");
}

#[test]
fn a_config_that_the_base_lacks_or_cannot_load_selects_everything() {
    for spoil in ["rm", "echo '{' >"] {
        let gate = Gate::monorepo();
        let config = gate.json(CONFIG);
        gate.sh(&format!("{spoil} {CONFIG}"));
        gate.publish();
        gate.configure(config);
        gate.check(CHANGED).green().ran(EVERY_TARGET);
    }
}

#[test]
fn a_narrowed_pass_is_not_a_hit_for_a_full_run() {
    let gate = Gate::probing(r#"test "$0" = --since && echo "$1""#);
    gate.tune("/checks/probe", json!({ "changedArgs": ["--since", "{base}"] }));
    gate.publish();
    gate.write("file", "new");
    gate.check("--changed").green().ran("probe");
    let given = gate.read(".check/probe.stdout.txt");
    assert_eq!(gate.git(&["rev-parse", given.trim()]), gate.git(&["rev-parse", "origin/main"]));
    gate.check("--changed").green().ran("");
    gate.check("").red("probe");
}

#[test]
fn a_base_that_moves_reruns_a_check_that_is_given_it() {
    let gate = Gate::probing("true");
    gate.tune("/checks/probe", json!({ "changedArgs": ["{base}"] }));
    gate.publish();
    gate.write("file", "new");
    gate.check("--changed").green().ran("probe");
    gate.sh("git commit -q --allow-empty -m on; git update-ref refs/remotes/origin/main HEAD");
    gate.check("--changed").green().ran("probe");
}

#[test]
fn changed_composes_with_the_cache_and_with_only() {
    let gate = Gate::monorepo();
    gate.publish();
    gate.write("app/src.txt", "edited");
    gate.check("--changed --only web,lone").ran("web");
    gate.check("--changed").ran("app").selected("app:probe web:probe");
    gate.check("").ran("core lone");
}

#[test]
fn what_a_selected_check_rewrites_selects_those_who_read_it() {
    let gate = four_targets();
    let generate = logging("one", "cmp -s src.txt ../two/src.txt || cp src.txt ../two/src.txt");
    gate.tune("/targets/one/checks", json!({ "probe": generate }));
    gate.tune(
        "/targets/one/checks/probe",
        json!({ "order": "first", "outputs": ["../two/src.txt"] }),
    );
    gate.publish();
    gate.write("one/src.txt", "BAD");
    gate.check(CHANGED).red("two:probe");
}

#[test]
fn an_edit_to_a_config_behind_a_link_selects_the_checks_that_it_changes() {
    let gate = four_targets();
    gate.sh(&format!("mv {CONFIG} one/gate.json; ln -s one/gate.json {CONFIG}"));
    gate.publish();
    gate.tune("/targets/two/checks", json!({ "probe": cached("two", "exit 1") }));
    gate.check(CHANGED).red("two:probe");
}

#[test]
fn a_check_that_a_new_file_switches_on_is_selected() {
    let gate = four_targets();
    gate.tune("/targets/two/checks", json!({ "probe": cached("two", "exit 1") }));
    gate.tune("/targets/two/checks/probe", json!({ "detect": ["marker"], "inputs": ["src.txt"] }));
    gate.publish();
    gate.write("two/marker", "");
    gate.check(CHANGED).red("two:probe");
}
