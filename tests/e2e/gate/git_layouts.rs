//! Clones, worktrees, submodules, hooks and repo formats, and no git at all.

use serde_json::json;

use super::changed::four_targets;
use super::support::{Gate, logging};

const CHANGED: &str = "--changed --no-cache";
const ALL_FOUR: &str = "one two three four";

#[test]
fn a_shallow_clone_with_no_merge_base_runs_everything_and_says_why() {
    let gate = four_targets();
    gate.sh(r#"git switch -qc feature; echo x >one/src.txt; git commit -qam one
        git commit -q --allow-empty -m more
        git clone -q --depth 1 --no-single-branch "file://$PWD" ../clone"#);
    gate.check_in("../clone", CHANGED).green().ran(ALL_FOUR).says("merge base");
}

#[test]
fn a_blobless_clone_selects_as_a_full_one_does() {
    let gate = four_targets();
    gate.sh(r#"git switch -qc feature; echo x >one/src.txt; git commit -qam one
        git config uploadpack.allowFilter true
        git clone -q --filter=blob:none "file://$PWD" ../clone"#);
    gate.check_in("../clone", CHANGED).green().ran("one");
}

#[test]
fn every_repo_format_selects_the_same_checks() {
    for (init, then) in [
        ("--ref-format=reftable", ":"),
        ("--object-format=sha256", ":"),
        ("", "git update-index --split-index"),
        ("", "git update-index --index-version 4"),
        ("", "git config index.skipHash true"),
        ("", "git sparse-checkout set --sparse-index one two three four"),
        ("", "git pack-refs --all; git gc -q"),
    ] {
        println!("in a repo of {init} {then}");
        let gate = Gate::with_targets("ts", &["one", "two", "three", "four"]);
        gate.write("elsewhere/file", "");
        gate.sh(&format!("rm -rf .git; git init -q -b main {init}"));
        gate.publish();
        gate.sh(then);
        gate.sh("echo x >one/src.txt; git commit -qam one; echo BAD >two/src.txt; touch three/new");
        let run = gate.check("--changed").red("two:probe").ran("one three two");
        assert_eq!(run.summary["git"]["head"], gate.sh("git rev-parse HEAD"));
        assert_eq!(run.summary["git"]["dirty"], true);
    }
}

#[test]
fn a_repo_that_git_cannot_read_runs_everything() {
    for damage in
        ["echo nonsense >.git/index", "rm -rf .git/objects/??", "echo nonsense >.git/HEAD"]
    {
        let gate = four_targets();
        gate.sh(&format!("echo BAD >one/src.txt; {damage}"));
        gate.check(CHANGED).red("one:probe").ran(ALL_FOUR).says("warning");
    }
}

#[test]
fn without_git_or_a_commit_nothing_is_skipped_and_the_cache_works() {
    for setup in ["rm -rf .git", ":"] {
        let gate = Gate::with_targets("ts", &["one", "two"]);
        gate.sh(setup);
        gate.check("--changed").green().ran("one two");
        gate.write("one/src.txt", "BAD");
        gate.check("--changed").red("one:probe").ran("one").selected("one:probe two:probe");
        gate.check("--changed --base main").exits(2).says("main");
    }
}

#[test]
fn a_config_in_a_subdirectory_maps_paths_to_its_own_targets() {
    let gate = Gate::with_targets("ts", &["one", "two"]);
    gate.sh("mkdir sub; mv one two *.json sub; mkdir two; touch two/outside");
    gate.publish();
    gate.check_in("sub", "").green().ran("one two");
    gate.write("sub/one/src.txt", "BAD");
    gate.check_in("sub", CHANGED).red("one:probe").ran("one");
    gate.check_in("sub", "").red("one:probe").ran("one");
}

#[test]
fn a_change_beyond_the_configs_directory_reaches_a_link_or_an_input_that_leads_there() {
    let gate = Gate::with_targets("ts", &["linked", "named"]).by_scope();
    gate.tune("/targets/named/checks/probe", json!({ "inputs": ["../../beside/named"] }));
    gate.sh("mkdir sub beside; mv linked named *.json sub; touch beside/linked beside/named
        ln -s ../../beside/linked sub/linked/link");
    gate.publish();
    gate.check_in("sub", "").green().ran("linked named");
    for name in ["linked", "named"] {
        gate.write(format!("beside/{name}"), "edited");
        let run = gate.check_in("sub", CHANGED).green();
        assert!(run.log.contains(&name.to_owned()), "{run}");
        gate.check_in("sub", "").green().ran(name);
        gate.publish();
    }
}

#[test]
fn a_submodule_counts_when_it_is_dirty_or_its_commit_moves() {
    let gate = four_targets();
    gate.sh(
        "git init -q ~/lib; echo fine >~/lib/file; git -C ~/lib add .; git -C ~/lib commit -qm lib
        git -c protocol.file.allow=always submodule -q add ~/lib two/lib
        git config diff.ignoreSubmodules all; git config submodule.two/lib.ignore all",
    );
    gate.publish();
    gate.warm();
    for change in [
        "echo BAD >two/lib/new",
        "rm two/lib/new; echo BAD >two/lib/file",
        "git -C two/lib commit -qam moved",
    ] {
        gate.after(change).red("two:probe").ran("two");
        gate.check(CHANGED).red("two:probe").ran("two");
    }
}

#[test]
fn a_commit_hook_in_a_linked_worktree_sees_the_change_and_keeps_the_index_intact() {
    let gate = four_targets();
    let own_repo = r#"test -z "$GIT_DIR$GIT_INDEX_FILE$GIT_WORK_TREE" || exit 1
        cd "$(mktemp -d)" && git init -q && touch intruder && git add -A"#;
    gate.tune("/targets/two/checks", json!({ "probe": logging("two", own_repo) }));
    gate.publish();
    let hook = format!("exec '{}' --changed", crate::sandbox::binary("checkride"));
    gate.write_script(".git/hooks/pre-commit", &hook);
    gate.sh(
        "git worktree add -q ../linked; cd ../linked; echo x >two/src.txt; git commit -qam two",
    );
    assert_eq!(gate.take_log(), ["two"]);
    let left = gate.sh("cd ../linked; git show --name-only --format=; git status --porcelain");
    assert_eq!(left, "two/src.txt");
    assert_eq!(gate.sh("git config core.bare; git status --porcelain"), "false");
}

#[test]
fn a_conflicted_file_is_a_change() {
    let gate = four_targets();
    gate.sh("git switch -qc side; echo side >one/src.txt; git commit -qam side
        git switch -q main; echo main >one/src.txt");
    gate.publish();
    gate.sh("! git merge -q side");
    assert_eq!(gate.check(CHANGED).ran("one").summary["git"]["dirty"], true);
}

#[test]
fn nothing_is_replayed_while_git_cannot_list_its_files() {
    let gate = Gate::probing("! grep -r BAD __pycache__");
    gate.write("__pycache__/tracked.txt", "fine");
    gate.sh("git add -f __pycache__; echo nonsense >.git/index");
    gate.check("").green().says("nothing is cached: git cannot say which files it tracks");
    gate.after("echo BAD >__pycache__/tracked.txt").red("probe");
}
