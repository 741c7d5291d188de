//! Changes to files that a cache could miss.

use serde_json::json;

use super::support::{Gate, HOLD, NOTHING_BAD, cached, logging, plus};

#[test]
fn a_pass_on_a_file_that_was_edited_during_the_run_is_not_stored_for_the_file_as_it_was() {
    const SPOIL: &str = "echo BAD >file";
    let gate = Gate::probing(&format!("{HOLD}; {NOTHING_BAD}")).by_scope();
    gate.sh(SPOIL);
    let run = gate.start_held("");
    gate.sh("echo fine >file");
    gate.release(run).green().because("probe", "file").ran("probe probe");
    gate.after(SPOIL).red("probe");
}

#[test]
fn an_edit_that_is_undone_before_the_check_ends_is_not_stored() {
    for (hide, restore) in [
        ("cp -p src/file ~/kept; echo fine >src/file", "cp -p ~/kept src/file"),
        ("mv src ~/kept", "mv ~/kept src"),
    ] {
        let gate = Gate::probing(&between(hide, restore)).by_scope();
        gate.write("src/file", "BAD\n");
        gate.after("touch ~/meddle").red("probe").because("probe", "src").ran("probe probe");
        gate.check("").red("probe");
    }
}

/// A check around which someone else changes the tree, while `~/meddle` exists.
fn between(before: &str, after: &str) -> String {
    let meddle = |script| format!("if [ -e ~/meddle ]; then {script}; fi");
    format!("{}; {NOTHING_BAD} || exit 1; {}; rm -f ~/meddle", meddle(before), meddle(after))
}

#[test]
fn a_file_that_exists_only_during_a_run_is_not_stored() {
    let gate = Gate::probing(&format!("{HOLD}; test -e src/needed && rm src/needed"));
    gate.write("src/other", "");
    let run = gate.start_held("");
    gate.write("src/needed", "");
    gate.release(run).red("probe");
    gate.check("").red("probe");
}

#[test]
fn a_check_that_always_makes_scratch_files_is_stored_in_the_end() {
    let gate = Gate::probing("touch scratch; rm scratch").by_scope();
    gate.check("").green().ran("probe probe");
    gate.check("").green().ran("");
    gate.after("touch new").green().ran("probe");
    gate.check("").green().ran("");
}

#[test]
fn an_edit_elsewhere_during_a_run_costs_nothing() {
    let gate = Gate::with_targets("ts", &["slow", "other"]);
    gate.tune("/targets/slow/checks", json!({ "probe": cached("slow", HOLD) }));
    let run = gate.start_held("--only slow");
    gate.write("other/src.txt", "edited");
    gate.release(run).green();
    gate.check("").green().ran("other");
}

#[test]
fn an_edit_while_a_check_waits_its_turn_is_not_stored_under_the_old_key() {
    let gate = Gate::with_targets("ts", &["slow", "other"]);
    gate.tune("/targets/slow/checks", json!({ "probe": cached("slow", HOLD) }));
    gate.write("other/src.txt", "BAD");
    let run = gate.start_held("--concurrency 1");
    gate.write("other/src.txt", "fine");
    gate.release(run).green();
    gate.after("printf BAD >other/src.txt").red("other:probe");
}

#[test]
fn an_edit_that_keeps_size_and_mtime_reruns() {
    let gate = Gate::monorepo();
    gate.commit();
    gate.warm();
    gate.backdate("lone/src.txt", "fine", "BAD!");
    gate.check("").red("lone:probe").ran("lone").because("lone:probe", "lone/src.txt");
}

#[test]
fn the_index_is_not_believed() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let gate = Gate::monorepo();
        gate.publish();
        gate.git(&["update-index", flag, "lone/src.txt"]);
        gate.warm();
        gate.after("echo BAD >lone/src.txt").red("lone:probe").ran("lone");
    }
}

#[test]
fn a_later_key_is_taken_after_an_earlier_wave_rewrote_its_input() {
    let gate = Gate::probing(NOTHING_BAD);
    let copy = logging("copy", "cmp -s ~/source file || cp ~/source file");
    gate.tune("/checks", json!({ "copy": plus(copy, json!({ "order": "first" })) }));
    gate.after("echo fine >~/source").green().ran("copy probe copy");
    gate.check("").green().ran("copy");
    gate.after("echo BAD >~/source").red("probe");
    gate.after("echo fine >~/source").green().ran("copy copy");
}

#[test]
fn a_key_sees_what_the_check_before_it_in_a_chain_wrote() {
    let copy = logging("copy", "cmp -s ~/source file || cp ~/source file");
    let gate = Gate::with(json!({ "copy": copy, "probe": cached("probe", NOTHING_BAD) }));
    gate.after("echo fine >~/source").green();
    gate.check("").green().ran("copy");
    gate.after("echo BAD >~/source").red("probe");
}

#[test]
fn a_fixer_runs_again_when_the_bad_text_is_back() {
    let gate = Gate::probing("if grep -q messy file; then echo tidy >file; fi");
    gate.after("echo messy >file").green().because("probe", "file");
    gate.after("echo messy >file").green().ran("probe");
    assert_eq!(gate.read("file"), "tidy\n");
    gate.warm();
}

#[test]
fn ignored_hidden_and_force_added_files_count() {
    let gate = Gate::monorepo();
    gate.sh("printf '.env\\ngenerated/\\ntarget/\\n' >>.gitignore; echo listed >lone/.ignore");
    gate.write("lone/target/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55");
    let files = [".env", "generated/code", ".hidden/file", "listed", "target/forced"];
    for file in files {
        gate.write(format!("lone/{file}"), "fine");
    }
    gate.sh("git add -f lone/target/forced");
    gate.commit();
    gate.warm();
    for file in files.map(|file| format!("lone/{file}")) {
        gate.write(&file, "BAD");
        gate.check("").red("lone:probe").ran("lone").because("lone:probe", &file);
        gate.write(&file, "fine");
        gate.check("").green().ran("");
    }
}

#[test]
fn a_symlink_counts_with_its_referent() {
    let gate = Gate::monorepo().by_scope();
    gate.sh("echo fine >~/outside; mkdir web/dir; echo fine >web/dir/file; ln -s ../web/src.txt lone/link");
    gate.warm();
    for (change, ran) in [
        ("echo edited >web/src.txt", "lone web"),
        ("rm lone/link; ln -s ../web/dir lone/link", "lone"),
        ("echo edited >web/dir/file", "lone web"),
        ("rm lone/link; ln -s ~/outside lone/link", "lone"),
        ("echo edited >~/outside", "lone"),
        ("rm ~/outside", "lone"),
        ("rm lone/link; ln -s link lone/link", "lone"),
        ("rm lone/link; ln -s . lone/link", "lone"),
        ("rm lone/link; ln -s .. lone/link", "lone"),
    ] {
        gate.after(change).green().ran(ran);
        gate.check("").green().ran("");
    }
}

#[test]
fn a_files_path_mode_and_kind_count() {
    let gate = Gate::monorepo();
    gate.write_script("lone/run", "true");
    gate.warm();
    for change in [
        "mv lone/src.txt lone/src.txu",
        "chmod -x lone/run",
        "touch lone/empty",
        "rm lone/empty; mkdir lone/empty",
        "rmdir lone/empty; mkfifo lone/empty",
        "rm lone/src.txu",
    ] {
        gate.after(change).green().ran("lone");
    }
}

#[test]
fn bytes_on_disk_count_where_git_would_store_the_same_blob() {
    let gate = Gate::monorepo();
    gate.write(".gitattributes", "* text=auto\n*.big filter=pointer\n");
    gate.sh("git config filter.pointer.clean 'cat >/dev/null; echo pointer'");
    gate.write("web/model.big", "pointer\n");
    gate.commit();
    gate.warm();
    gate.after(r"printf 'fine\r\n' >lone/src.txt; git add -A").ran("lone");
    gate.after("echo smudged >web/model.big; git add -A").ran("web");
    assert_eq!(gate.sh("git status --porcelain"), "");
}

#[test]
fn the_same_command_in_two_identical_targets_has_two_keys() {
    let gate = Gate::with_targets("ts", &["good", "evil"]);
    let probe = cached("${PWD##*/}", r#"test "${PWD##*/}" = good"#);
    gate.tune("/targets/good/checks", json!({ "probe": probe }));
    gate.tune("/targets/evil/checks", json!({ "probe": probe }));
    gate.check("--only good").green();
    gate.check("").red("evil:probe").ran("evil");
}

#[test]
fn only_a_real_cache_tag_hides_a_directory() {
    let gate = Gate::probing(NOTHING_BAD);
    gate.sh("mkdir tagged target coverage; echo nonsense >tagged/CACHEDIR.TAG");
    gate.warm();
    for dir in ["tagged", "target", "coverage"] {
        gate.after(&format!("echo BAD >{dir}/source")).red("probe");
        gate.after(&format!("rm {dir}/source")).green().ran("");
    }
}

#[test]
fn a_very_large_ignored_file_still_counts() {
    let gate = Gate::probing("true").by_scope();
    gate.write(".gitignore", ".check/\nmodel.bin\n");
    let file = std::fs::File::create(gate.path("model.bin")).unwrap();
    file.set_len(1 << 30).unwrap();
    gate.warm();
    std::io::Write::write_all(&mut &file, b"edited").unwrap();
    gate.check("").ran("probe").because("probe", "model.bin");
}

#[test]
fn a_directory_that_is_too_deep_to_scan_is_a_doubt() {
    let gate = Gate::probing("true").by_scope();
    gate.write("deep/".repeat(140) + "file", "");
    gate.check("").green().ran("probe").says("cache.exclude");
    gate.check("").green().ran("probe");
    gate.tune("/cache", json!({ "exclude": ["deep"] }));
    gate.warm();
}

#[test]
fn a_script_that_an_argument_names_counts_above_the_repo_and_in_a_cache() {
    let gate = Gate::new();
    let runs = |script: &str| json!({ "command": "sh", "args": [script], "cache": true });
    let checks = json!({ "above": runs("../above.sh"), "cached": runs("__pycache__/in.sh") });
    gate.write("app/checkride.config.json", json!({ "checks": checks }).to_string());
    gate.sh("mkdir app/__pycache__; echo __pycache__ >>.gitignore");
    gate.sh("echo true | tee above.sh >app/__pycache__/in.sh");
    gate.publish();
    gate.check_in("app", "").green();
    gate.write("above.sh", "false\n");
    gate.check_in("app", "--changed").red("above");
    gate.write("app/__pycache__/in.sh", "false\n");
    gate.check_in("app", "").red("above cached");
}

#[test]
fn a_check_that_reads_git_sees_the_index_tags_and_an_empty_commit() {
    let script = "git diff --cached --check && git describe --tags && ! git log -1 | grep WIP";
    let gate =
        Gate::with(json!({ "probe": plus(cached("probe", script), json!({ "git": true })) }))
            .by_scope();
    gate.publish();
    gate.sh("git tag one; echo 'trailing ' >file");
    gate.warm();
    gate.after("git add file").red("probe").because("probe", "index");
    gate.after("git reset -q").green().ran("");
    gate.after("git tag -d one").red("probe");
    gate.sh("git tag one; rm file; git commit -qm WIP --allow-empty");
    gate.check("--changed").red("probe");
}

#[test]
fn tuning_that_names_nothing_real_does_not_empty_the_key() {
    let gate = Gate::probing("grep -q fine src.txt");
    gate.tune("/checks/probe", json!({ "inputs": ["!docs"] }));
    gate.write("src.txt", "fine\n");
    gate.warm();
    gate.after("echo broken >src.txt").red("probe");
    gate.tune("/checks/probe", json!({ "tools": ["grpe"] }));
    gate.after("echo fine >src.txt").green().says("grpe");
    gate.check("").ran("probe");
}

#[test]
fn an_empty_directory_that_no_target_owns_counts() {
    let gate = Gate::with_targets("ts", &["app"]);
    gate.tune("/targets/app/checks", json!({ "probe": cached("app", "test -d ../data") }));
    gate.sh("mkdir data");
    gate.warm();
    gate.after("rmdir data").red("app:probe");
}

#[test]
fn an_outside_input_that_is_missing_or_rewritten_during_the_run_keeps_a_result_out() {
    let gate = Gate::probing("[ ! -e ~/rewrite ] || echo same >~/settings").by_scope();
    gate.tune("/checks/probe", json!({ "inputs": ["**", "../home/settings"] }));
    gate.check("").green().says("matches nothing");
    gate.check("").green().ran("probe");
    gate.after("echo same >~/settings; touch ~/rewrite").green().ran("probe probe");
    gate.after("rm ~/rewrite").green().ran("probe").because("probe", "written during the run");
    gate.check("").green().ran("");
}

#[test]
fn a_negation_leaves_a_file_out_of_the_inputs_and_keeps_one_out_of_the_outputs() {
    let gate = Gate::probing(&format!("echo made >dist/made; {NOTHING_BAD}")).by_scope();
    let globs = json!({ "inputs": ["**", "!notes/**"], "outputs": ["dist/**", "!dist/source"] });
    gate.tune("/checks/probe", globs);
    gate.sh("mkdir dist notes; touch dist/source notes/one");
    gate.warm();
    gate.after("echo more >notes/one").green().ran("");
    gate.after("echo BAD >dist/source").red("probe");
}

fn printing_to(name: &str, file: &str) -> serde_json::Value {
    plus(cached(name, "echo '[1]'"), json!({ "outputFile": file }))
}

#[test]
fn checks_that_share_a_raw_file_are_not_cached() {
    let gate = Gate::with(json!({
        "one": printing_to("one", "shared.json"),
        "two": printing_to("two", "shared.json"),
        "owner": cached("owner", "echo '[]' >{out}/owner.json"),
        "guest": printing_to("guest", "owner.json"),
        "alone": printing_to("alone", "mine.json"),
    }));
    gate.check("").green().ran("one two owner guest alone");
    let run = gate.check("").green().ran("one two owner guest");
    run.because("one", "two has shared.json too").because("owner", "guest has owner.json too");
}

#[test]
fn a_replayed_raw_file_outlives_the_clearing_of_a_check_that_did_not_run() {
    // `lint.json` is also the name that the empty `lint` slot would use.
    let gate = Gate::with(json!({ "probe": printing_to("probe", "lint.json") }));
    gate.check("").green().ran("probe");
    for flags in ["--only probe", ""] {
        gate.check(flags).green().ran("");
        assert_eq!(gate.read(".check/lint.json"), "[1]\n");
    }
}

#[test]
fn a_report_written_again_outlives_the_clearing_of_a_check_that_did_not_run() {
    let gate = Gate::with(json!({ "probe": logging("probe", "echo '[1]' >{out}/lint.json") }));
    for _ in 0..2 {
        gate.check("--only probe").green().ran("probe");
        assert_eq!(gate.read(".check/lint.json"), "[1]\n");
    }
}

#[test]
fn a_raw_file_is_shared_under_a_text_name_or_in_another_case_too() {
    let gate = Gate::with(json!({
        "lower": printing_to("lower", "shared.json"),
        "upper": printing_to("upper", "Shared.json"),
        "owner": cached("owner", "echo text"),
        "guest": printing_to("guest", "owner.stdout.txt"),
        "alone": printing_to("alone", "alone.stdout.txt"),
    }));
    gate.check("").green().ran("lower upper owner guest alone");
    gate.check("").green().ran("lower upper owner guest");
}

#[test]
fn a_check_that_is_looked_at_again_leaves_the_raw_file_of_another() {
    let to = |check, file| plus(check, json!({ "order": 0, "outputFile": file }));
    let write = "cmp -s ~/next file || cp ~/next file; echo '[1]'";
    let gate = Gate::with(json!({
        "a-writer": to(logging("writer", write), "b-reader.json"),
        "b-reader": to(cached("reader", "true"), "elsewhere.json"),
    }))
    .by_scope();
    gate.sh("echo one | tee file >~/next");
    gate.check("").green();
    gate.after("echo two >~/next").green().ran("writer reader writer");
    assert_eq!(gate.read(".check/b-reader.json"), "[1]\n");
}
