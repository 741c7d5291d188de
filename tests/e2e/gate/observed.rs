//! A traced check rests on what it read, wherever that is, and on nothing else.

use std::net::TcpListener;

use serde_json::json;

use super::support::{Gate, HOLD, cached, plus};

#[test]
fn a_change_that_it_never_read_reruns_nothing() {
    let mut gate = Gate::probing("grep -q fine src/a.txt");
    gate.write("src/a.txt", "fine\n");
    gate.warm();
    gate.after("echo more >README.md; echo other >src/b.txt; mkdir -p .turbo; : >.turbo/x").ran("");
    gate.after("mkdir -p node_modules/new; : >node_modules/new/index.js").ran("");
    let bin = gate.add_to_path("venv/bin");
    gate.write_script(bin.join("unused"), ":");
    gate.check("").green().ran("");

    gate.write_script(bin.join("grep"), "exit 1");
    gate.check("").red("probe").because("probe", "the program grep on PATH changed");
    gate.remove(bin.join("grep"));
    gate.check("").green().ran("");
    gate.after("echo bad >src/a.txt")
        .red("probe")
        .because("probe", "src/a.txt changed (read by grep)");
}

#[test]
fn scratch_outside_the_repo_needs_its_directory_and_a_free_name() {
    for (change, cause) in [("rmdir ../s", "s was removed"), ("mkdir ../s/work", "work was added")]
    {
        let gate = Gate::probing("mkdir ../s/work && : >../s/work/x && rm -r ../s/work");
        gate.sh("mkdir ../s");
        gate.warm();
        gate.after(": >../s/other; rm ../s/other").ran("");
        gate.after(change).red("probe").because("probe", cause);
    }
}

#[test]
fn a_longer_path_reruns_a_python_script_only_if_it_searches_there() {
    let search = "import os\n[os.listdir(it) for it in os.get_exec_path() if os.path.isdir(it)]";
    for (script, ran) in [("import json", ""), (search, "probe")] {
        let mut gate = Gate::probing("python3 ~/first/tool");
        let bin = gate.add_to_path("first");
        gate.write(bin.join("tool"), script);
        gate.warm();
        gate.add_to_path("second");
        gate.check("").green().ran(ran);
    }
}

#[test]
fn each_kind_of_look_counts_in_the_repo_and_out() {
    let looks = [
        ("grep -q fine PLACE/a", "echo bad >PLACE/a", "a changed"),
        ("test ! -e PLACE/new", ": >PLACE/new", "new was added"),
        ("test ! -e PLACE/new/deep", "mkdir PLACE/new; : >PLACE/new/deep", "new was added"),
        ("test -e PLACE/a", "rm PLACE/a", "a was removed"),
        ("test ! -x PLACE/a", "chmod +x PLACE/a", "a changed its mode"),
        ("test -s PLACE/a", ": >PLACE/a", "a changed"),
        ("! ls PLACE | grep -q bad", ": >PLACE/bad", "bad was added"),
        ("grep -q fine PLACE/link", "ln -sf b PLACE/link", "link changed"),
    ];
    // A sibling checkout, the home directory, a cache that is another tool's, and a nested repo.
    for place in ["data", "../sibling", "$HOME/data", "target/release", "nested/data"] {
        let checks = (0..looks.len()).map(|at| {
            let script = looks[at].0.replace("PLACE", &format!("{place}/{at}"));
            (format!("look{at}"), cached(&format!("look{at}"), &script))
        });
        let gate = Gate::with(checks.collect());
        gate.write(".gitignore", ".check/\ntarget/\nnested/\n");
        gate.write("target/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55");
        gate.sh("git init -q nested");
        for at in 0..looks.len() {
            gate.sh(&format!(
                "mkdir -p {place}/{at}; cd {place}/{at}; echo fine >a; echo bad >b; ln -s a link"
            ));
        }
        gate.warm();
        for (at, (_, change, _)) in looks.iter().enumerate() {
            gate.sh(&change.replace("PLACE", &format!("{place}/{at}")));
        }
        let mut run = gate.check("").exits(1);
        for (at, (.., cause)) in looks.iter().enumerate() {
            let name = format!("look{at}");
            run = run.shows(&name, json!({ "ok": false })).because(&name, cause);
        }
    }
}

#[test]
fn gits_state_counts_for_a_check_that_asks_git() {
    let gate = Gate::probing(r#"[ "$(git describe --tags --abbrev=0)" = v1 ]"#);
    gate.commit();
    gate.sh("git tag v1");
    gate.warm();
    gate.after("git commit -q --allow-empty -m next; git tag v2").red("probe");
}

#[test]
fn each_recent_state_has_its_own_result() {
    let gate = Gate::probing("cat $(cat choice)");
    gate.sh("echo one >a; echo two >b");
    for choice in ["a", "b"] {
        gate.after(&format!("echo {choice} >choice")).green().ran("probe");
    }
    gate.after("echo a >choice; echo three >b").green().ran("");
    assert_eq!(gate.read(".check/probe.stdout.txt"), "one\n");
    gate.after("echo b >choice").green().ran("probe");
}

#[test]
fn its_own_reports_and_scratch_files_are_outputs() {
    let script = r#"ls >/dev/null; date +%N >report.xml; t=$(mktemp -p .); cat "$t"; rm "$t"
        echo same >made.txt; cat made.txt"#;
    let gate = Gate::probing(script);
    gate.write(".gitignore", ".check/\nreport.xml\n");
    gate.check("").green().ran("probe").warns(0);
    let report = gate.read("report.xml");
    gate.check("").green().ran("");
    gate.after("rm report.xml").green().ran("");
    assert_eq!(gate.read("report.xml"), report);
    gate.after("echo edited >made.txt").green().ran("probe");
}

#[test]
fn a_check_that_changes_what_it_read_is_not_stored() {
    for counter in ["count", "$HOME/count"] {
        let gate = Gate::probing(&format!("n=$(cat {counter}); echo 1$n >{counter}; [ $n != 11 ]"));
        gate.write(".gitignore", ".check/\ncount\n");
        gate.after(&format!("echo 1 >{counter}")).green().because("probe", "and then changed it");
        gate.check("").red("probe");
    }
}

#[test]
fn a_directory_that_it_made_still_counts_for_what_it_looked_for_there() {
    let gate = Gate::probing("test ! -e plugins/bad && mkdir -p plugins && : >plugins/log");
    gate.write(".gitignore", ".check/\nplugins/\n");
    gate.warm();
    gate.after(": >plugins/bad").red("probe");
}

#[test]
fn a_marker_that_it_leaves_outside_counts_for_the_next_run_alone() {
    let gate = Gate::probing(r#"test ! -e "$HOME/marker" && : >"$HOME/marker""#);
    gate.check("").green().ran("probe");
    gate.check("").red("probe");
}

#[test]
fn a_nested_repo_counts_for_a_check_that_walks_into_it() {
    let gate = Gate::probing(super::support::NOTHING_BAD);
    gate.write(".gitignore", ".check/\nnested\n");
    gate.warm();
    gate.after("git init -q nested; echo BAD >nested/file").red("probe");
}

#[test]
fn a_config_counts_that_comes_where_tools_had_made_only_their_state() {
    let gate = Gate::probing(r#"test ! -e "$HOME/.local/state/setting""#);
    gate.warm();
    gate.after(r#"mkdir -p "$HOME/.local/state/pnpm""#).green().ran("");
    gate.after(r#": >"$HOME/.local/state/setting""#).red("probe");
}

#[test]
fn an_edit_beyond_its_scope_while_it_runs_has_it_run_again() {
    for file in ["../core/src.txt", "$HOME/setting"] {
        let gate = Gate::with_targets("ts", &["core", "app"]);
        gate.tune("/checks", json!({ "undeclared": false }));
        gate.sh("echo fine >$HOME/setting");
        let probe = cached("app", &format!("grep -q fine {file} || exit 1; {HOLD}"));
        gate.tune("/targets/app/checks", json!({ "probe": probe }));
        let child = gate.start_held("--only app");
        gate.sh(&format!("cd app; echo broken >{file}"));
        gate.release(child).red("app:probe");
    }
}

#[test]
fn changed_selects_a_check_by_what_it_last_read() {
    let gate = Gate::with_targets("ts", &["core", "app", "lone"]);
    gate.tune("/checks", json!({ "undeclared": false }));
    let probe = cached("app", r#"grep -q fine ../core/src.txt && grep -q fine "$HOME/setting""#);
    gate.tune("/targets/app/checks", json!({ "probe": probe }));
    gate.sh("echo fine >$HOME/setting");
    gate.publish();
    gate.warm();
    gate.sh("echo more >core/other.txt");
    gate.check("--changed").green().selected("core:probe");
    gate.sh("echo broken >$HOME/setting");
    gate.check("--changed").red("app:probe").selected("core:probe app:probe");
    gate.sh("echo fine >$HOME/setting; echo broken >core/src.txt");
    gate.check("--changed").red("app:probe").selected("core:probe app:probe");
}

#[test]
fn another_checkout_replays_only_if_its_neighbours_are_the_same() {
    let gate = Gate::with(json!({
        "own": cached("own", "cat a.txt"),
        "sibling": cached("sibling", "grep -q fine ../lib/a.txt"),
        "above": cached("above", "test ! -e ../marker && test ! -e ../../marker"),
    }));
    gate.sh("echo a >a.txt; mkdir ../lib; echo fine >../lib/a.txt");
    gate.commit();
    gate.warm();
    gate.sh("git clone -q . ../beside; git clone -q . ../far/away; : >../far/marker");
    gate.check_in("../beside", "").green().ran("");
    gate.check_in("../far/away", "").red("above sibling").ran("above sibling");
}

#[test]
fn a_check_that_talks_to_a_server_is_stored_only_if_its_entry_says_so() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    let gate = Gate::with(json!({}));
    gate.write("package.json", r#"{ "scripts": { "test": "node ask.js" } }"#);
    let port = address.port();
    gate.write("ask.js", format!("require('net').connect({port}, '127.0.0.1', process.exit)"));
    for _ in 0..2 {
        let cause = format!("node talked to {address}");
        gate.check("--only test").green().because("test", &cause).says(&cause);
    }

    gate.tune("/checks", json!({ "ask": cached("ask", "node ask.js") }));
    gate.check("--only ask").green().ran("ask");
    gate.check("--only ask").green().ran("");
    gate.write("served.txt", "the server may read this");
    gate.check("--only ask").green().ran("ask");
}

#[test]
fn a_check_that_traces_runs_untraced_and_that_is_remembered() {
    let gate = Gate::probing("strace -o /dev/null true");
    gate.check("").green().says("probe runs again, untraced");
    gate.check("").green().ran("");
    gate.after(": >unread").green().ran("probe").omits("runs again");
    gate.sh(": >another");
    gate.check("why probe").says("it is not traced, since");
}

#[test]
fn a_user_can_choose_the_declared_scope() {
    let mut gate = Gate::probing(":");
    gate.tune(
        "/checks",
        json!({ "declared": plus(cached("declared", ":"), json!({ "trace": false })) }),
    );
    gate.warm();
    gate.after(": >unread").ran("declared");
    gate.set_env("CHECKRIDE_TRACE", "0");
    gate.check("").ran("probe").because("probe", "whether it is traced changed");
    gate.after(": >another").ran("declared probe");
}

#[test]
fn a_file_in_a_cache_counts_for_a_check_that_is_not_its_tool() {
    for (place, log) in [
        ("target/debug", "target/log"),
        ("$CARGO_TARGET_DIR/debug", "$CARGO_TARGET_DIR/log"),
        ("node_modules/.cache/gen", "node_modules/.cache/other"),
    ] {
        let mut gate = Gate::probing(&format!("echo ran >{log}; grep -q fine {place}/app"));
        let built = gate.home.join("built");
        gate.set_env("CARGO_TARGET_DIR", built);
        gate.write(".gitignore", ".check/\ntarget/\nnode_modules/\n");
        gate.sh(&format!("mkdir -p {place} target ~/built; echo fine >{place}/app"));
        gate.sh("echo {} | tee target/.rustc_info.json >~/built/.rustc_info.json");
        gate.warm();
        gate.after(&format!("echo bad >{place}/app")).red("probe");
    }
}

#[test]
fn a_lock_that_it_must_create_counts_as_absent() {
    let gate = Gate::probing("set -C; : >x.lock && rm x.lock");
    gate.warm();
    gate.after(": >x.lock").red("probe");
}

#[test]
fn a_port_that_refused_it_counts_until_a_server_listens_there() {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let gate = Gate::probing(&format!("! bash -c ': </dev/tcp/127.0.0.1/{}'", address.port()));
    gate.warm();
    let _server = TcpListener::bind(address).unwrap();
    gate.check("").red("probe").because("probe", "now has a server");
}

#[test]
fn another_checkout_does_not_replay_where_its_path_matters() {
    let gate = Gate::probing(". ./.env; grep -q fine $DATA");
    gate.sh("echo fine >data; echo .env >>.gitignore; echo DATA=$PWD/data >.env");
    gate.warm();
    gate.sh("cp -R . ../copy; echo bad >data");
    gate.check_in("../copy", "").red("probe").because("probe", "the checkout that .env names");

    let gate = Gate::probing("cat $PWD/data");
    gate.write("data", "");
    gate.warm();
    gate.sh("cp -R . ../plain; cp -R . '../a copy'");
    gate.check_in("../plain", "").green().ran("");
    gate.check_in("../a copy", "").red("probe");
}

#[test]
fn changed_goes_on_selecting_a_check_that_a_file_outside_has_broken() {
    let gate = Gate::probing("grep -q fine ../data");
    gate.write("../data", "fine\n");
    gate.publish();
    gate.warm();
    gate.after("echo bad >../data").red("probe");
    gate.check("--changed").red("probe");
}

#[test]
fn changed_in_a_new_worktree_goes_by_what_the_main_checkout_read() {
    let gate = Gate::monorepo();
    gate.tune("/targets/app/checks", json!({ "probe": cached("app", "test ! -e ../lone/new") }));
    gate.publish();
    gate.warm();
    gate.sh("git worktree add -q ../linked; : >../linked/lone/new");
    gate.check_in("../linked", "--changed").red("app:probe");
}

#[test]
fn pytest_rests_on_a_page_only_if_a_test_asks_about_it() {
    let gate = Gate::new();
    gate.write(".gitignore", ".check/\n__pycache__/\n");
    gate.write("pytest.ini", "[pytest]\n");
    gate.write("test_a.py", "import os\ndef test_a(): assert os.path.getsize('NOTES.md') < 9\n");
    gate.sh("echo a | tee README.md >NOTES.md");
    gate.check("--only test").green();
    gate.write("README.md", "A longer page.\n");
    gate.check("--only test").shows("test", json!({ "cached": true }));
    gate.write("NOTES.md", "A longer page.\n");
    gate.check("--only test").red("test");
}

#[test]
fn changed_selects_a_check_for_what_git_does_not_report() {
    for (script, change) in [
        ("grep -q fine .env", "echo bad >.env"),
        ("grep -q fine node_modules/dep/a", "echo bad >node_modules/dep/a"),
        ("test $(git tag | wc -l) = 1", "git tag v2"),
    ] {
        let gate = Gate::probing(script);
        gate.write(".gitignore", ".check/\n.env\nnode_modules/\n");
        gate.sh("mkdir -p node_modules/dep; echo fine | tee .env >node_modules/dep/a");
        gate.publish();
        gate.sh("git tag v1");
        gate.warm();
        gate.check("--changed").green().selected("");
        gate.sh(change);
        gate.check("--changed").red("probe");
    }
}

#[test]
fn what_an_attempt_that_cannot_be_traced_has_made_is_gone_before_the_next() {
    let debug = "python3 -c 'import ctypes; ctypes.CDLL(None).ptrace(0, 0, 0, 0)'";
    let gate = Gate::probing(&format!("mkdir new || exit 1; : >new/a; {debug}; rm -r new"));
    gate.check("").green().says("untraced");
}

#[test]
fn mending_a_file_beyond_the_declared_scope_is_a_fix_and_no_flake() {
    let gate = Gate::probing("grep -q good ../beside");
    for (word, change) in [("evil", "new"), ("good", "fixed"), ("evil", "new")] {
        gate.write("../beside", word);
        gate.check("--delta");
        assert_eq!(gate.json(".check/summary.json")["delta"][change], 1, "{word}");
    }
}

#[test]
fn a_result_that_replays_under_a_narrower_scope_still_rests_on_all_that_it_read() {
    let gate = Gate::with_targets("ts", &["app", "lib"]);
    let check =
        json!({ "command": "sh", "args": ["-c", "grep -q good ../lib/file own"], "cache": true });
    gate.tune("/targets/app", json!({ "dependsOn": ["lib"], "checks": { "probe": check } }));
    gate.sh("echo good >lib/file; echo own >app/own");
    gate.commit();
    let replays =
        || gate.check("--only app:probe").green().shows("app:probe", json!({ "cached": true }));
    gate.check("--only app:probe").green();
    gate.write("app/unread", "");
    replays();
    gate.tune("/targets/app", json!({ "dependsOn": [] }));
    replays();
    replays();
    gate.write("lib/file", "evil");
    gate.check("--only app:probe").red("app:probe");
}
