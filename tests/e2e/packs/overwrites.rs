//! A repo's build or script leaves the files that git shows as they were.

use serde_json::json;

use super::own::{scripts, workflow};
use super::{node, write_all};
use crate::gate::support::{Gate, HOLD, logging, wait_until};

/// A committed repo whose CI runs `build.sh`, and then tests.
pub fn building(script: &str) -> Gate {
    let gate = node::project(&[]);
    gate.write(".gitignore", ".check/\nnode_modules/\n.next/\nstamp\n");
    gate.write("build.sh", script);
    write_all(&gate, &[("src/a.js", "new\n"), ("web/a.js", "old\n"), ("web/b.js", "old\n")]);
    scripts(&gate, json!({ "build": "sh build.sh", "test": "grep -q new web/a.js" }));
    workflow(&gate, &["npm run build", "npm test"]);
    gate.commit();
    gate
}

fn kept(gate: &Gate) -> String {
    gate.sh("find .check -path '.check/kept/*' -type f -exec cat {} +")
}

#[test]
fn what_a_build_writes_is_seen_by_later_checks_and_then_put_back() {
    for script in [
        "cp src/a.js web/a.js",
        "cmp -s src/a.js web/a.js || cp src/a.js web/a.js",
        "rm -r web; mkdir web; cp src/a.js web/a.js; date +%N >web/info; ln -s a.js web/c.js",
        "mkdir -p .next; test -e .next/done || (cat src/a.js; pwd -P) >web/a.js; : >.next/done",
        "(cat src/a.js; od -N8 /dev/urandom) >web/a.js; : >web/chunk-$$.js",
        "cp src/a.js web/a.js; chmod +x web/b.js; rm notes",
    ] {
        for edit in
            ["chmod 600 web/*", "echo mine >web/a.js", "rm web/a.js", "git update-ref -d HEAD"]
        {
            let gate = building(script);
            gate.sh(&format!("echo notes >notes; {edit}"));
            let state = "git status --porcelain; ls -l web | cut -c1-10; cat notes web/*";
            let before = gate.sh(state);
            gate.check("").green().says("put back").omits("from before");
            assert_eq!(gate.sh(state), before, "{script} after {edit}");
            assert_eq!(kept(&gate), "");
        }
    }
}

#[test]
fn such_a_build_is_never_replayed_and_one_with_nothing_to_change_is() {
    let gate = building("cmp -s src/a.js web/a.js || cp src/a.js web/a.js");
    gate.check("").green();
    gate.check("").green().shows("build", json!({ "cached": null })).says("put back");
    gate.sh("sh build.sh");
    gate.check("").green().omits("put back");
    gate.check("").green().shows("build", json!({ "cached": true }));
    assert_eq!(gate.read("web/a.js"), "new\n");
}

#[test]
fn a_build_below_the_top_of_the_work_tree_loses_nothing_above_it() {
    let gate = building("cp src/a.js web/a.js; cp src/a.js ../static.js");
    gate.sh("mkdir app; git mv src web build.sh package.json .github app; echo mine >static.js");
    gate.check_in("app", "--include build").green().says("put back");
    assert_eq!([gate.read("static.js"), gate.read("app/web/a.js")], ["mine\n", "old\n"]);
}

#[test]
fn a_trace_shows_what_a_build_wrote_with_no_second_run() {
    // Once only, by a stamp in an install, and through a link.
    let gate = building(
        "test -e node_modules/stamp || cp src/a.js web/a.js; touch node_modules/stamp; \
         echo built >node_modules/web/b.js",
    );
    gate.sh(
        "mkdir -p node_modules; ln -s ../web node_modules/web; echo mine | tee web/a.js >web/b.js",
    );
    gate.check("").green().says("put back web/a.js and web/b.js").omits("in a copy");
    assert_eq!([gate.read("web/a.js"), gate.read("web/b.js")], ["mine\n", "mine\n"]);
}

#[test]
fn a_write_that_is_not_repeated_stays_and_the_earlier_file_is_kept() {
    let gate = building("test -e ~/once || cp src/a.js web/a.js; touch ~/once").by_scope();
    gate.write("web/a.js", "mine\n");
    gate.check("").green().says("did not put back web/a.js").says("holds web/a.js from before");
    assert_eq!(kept(&gate), "mine");
}

#[test]
fn what_a_build_writes_in_a_nested_repo_is_put_back() {
    for add in ["git submodule add -q ./out out; git commit -qm out", ":"] {
        let gate = building("cp src/a.js web/a.js; echo built | tee out/edited out/clean out/new");
        gate.sh(
            "git init -q out; cd out; echo old | tee edited clean; git add .; git commit -qm x",
        );
        gate.sh(&format!("{add}; echo mine >out/edited"));
        gate.check("").green().says("put back");
        assert_eq!(gate.sh("cat out/*"), "old\nmine");
    }
}

#[test]
fn an_edit_to_a_file_that_a_build_made_is_never_lost() {
    for (during, is_in_place) in [("build", false), ("slow", true)] {
        let hold = format!("test -e .git/objects/info/alternates || {{ {HOLD}; }}");
        let hold_in = |check| if check == during { &*hold } else { ":" };
        let gate = building(&format!(
            "cp src/a.js web/a.js; test -e made || : >made; {}",
            hold_in("build")
        ));
        gate.configure(json!({ "checks": { "slow": logging("slow", hold_in("slow")) } }));
        let run = gate.start_held("");
        gate.write("made", "mine");
        gate.release(run).green();
        let found = if is_in_place { "cat made" } else { "cat .check/displaced/*/made.kept" };
        assert_eq!(gate.sh(found), "mine");
    }
}

#[test]
fn an_edit_during_a_build_is_never_undone() {
    let wait = "mkdir -p .next; : >.next/started; until grep -q edit web/b.js; do sleep 0.02; done";
    let gate = building(&format!("test -e src/go || {{ {wait}; }}; cp src/a.js web/a.js"));
    // In the copy it finds the file as it was, so it must not wait there.
    gate.edit(
        "build.sh",
        "test -e src/go",
        &format!("test $PWD != {}", gate.path("").canonicalize().unwrap().display()),
    );
    let mut run = gate.checkride("").spawn().unwrap();
    wait_until("the build to start", || gate.has(".next/started"));
    write_all(&gate, &[("src/b.js", "made\n"), ("web/b.js", "edit\n")]);
    run.wait().unwrap();
    let files = ["web/a.js", "web/b.js", "src/b.js"].map(|it| gate.read(it));
    assert_eq!(files, ["old\n", "edit\n", "made\n"]);
}

#[test]
fn a_script_that_runs_as_it_is_and_a_tsc_build_are_undone_too() {
    let gate = node::project(&["typescript"]);
    let project = r#"{"compilerOptions": {"composite": true, "outDir": "out", "rootDir": "src", "types": []}}"#;
    write_all(
        &gate,
        &[
            ("tsconfig.json", r#"{"files": [], "references": [{"path": "p"}]}"#),
            ("p/tsconfig.json", project),
            ("p/src/a.ts", "export const a = 1;\n"),
            ("p/out/a.js", "mine"),
            ("README.md", "mine"),
        ],
    );
    scripts(&gate, json!({ "build": "tsc -b", "lint": "echo generated | tee README.md" }));
    workflow(&gate, &["npm run build"]);
    gate.commit();
    gate.check("").green();
    assert_eq!(gate.git(&["status", "--porcelain"]), "");
}

#[test]
fn an_entry_with_outputs_keeps_what_it_writes() {
    let gate = building("cp src/a.js web/a.js");
    gate.configure(json!({ "checks": { "build": { "outputs": ["web/**"] } } }));
    gate.check("").green().omits("put back");
    assert_eq!(gate.read("web/a.js"), "new\n");
}

#[test]
fn a_build_runs_where_the_git_program_refuses_the_repo() {
    let mut gate = building("cmp src/a.js web/a.js");
    gate.sh("cp src/a.js web/a.js");
    let bin = gate.add_to_path("bin");
    gate.write_script(bin.join("git"), "echo 'fatal: detected dubious ownership' >&2; exit 128");
    gate.check("").green().says("✔ build");
    gate.sh("echo damaged >.git/index");
    gate.check("").green().says("✔ build").says("git cannot say");
}

#[test]
fn a_build_that_goes_by_mtimes_is_undone_each_time() {
    for script in [
        "test web/a.js -nt src/a.js || cp src/a.js web/a.js",
        "test stamp -nt src/a.js || { cp src/a.js web/a.js; touch stamp; }",
    ] {
        for edit in [":", "echo mine >web/a.js"] {
            let gate = building(script);
            gate.sh(edit);
            gate.sh("touch -t 200001010000 web/a.js");
            let before = gate.read("web/a.js");
            for _ in 0..2 {
                gate.check("").green().says("put back web/a.js, which");
                assert_eq!(gate.read("web/a.js"), before);
            }
        }
    }
}

#[test]
fn an_edit_that_is_saved_again_while_the_build_runs_in_the_copy_is_never_undone() {
    // Through the link, both runs write the real file, just as an editor would.
    let gate = building("cp src/a.js web/a.js; echo saved >node_modules/web/b.js").by_scope();
    gate.sh("mkdir -p node_modules; ln -s ../web node_modules/web; echo mine >web/b.js");
    gate.check("").green().says("did not put back web/b.js");
    assert_eq!([gate.read("web/a.js"), gate.read("web/b.js")], ["old\n", "saved\n"]);
    assert_eq!(kept(&gate), "mine");
}

#[test]
fn a_file_is_put_back_where_a_build_has_made_a_directory() {
    for edit in [":", "echo mine >web/b.js"] {
        let gate =
            building("cp src/a.js web/a.js; rm web/b.js; mkdir -p web/b.js/c; : >web/b.js/c/d");
        let before = gate.sh(&format!("{edit}; cat web/*; git status --porcelain"));
        gate.check("").green();
        assert_eq!(gate.sh("cat web/*; git status --porcelain"), before);
    }
}

#[test]
fn what_was_staged_stays_so_after_a_build_that_stages() {
    let gate = building("cp src/a.js web/a.js; git add -A");
    gate.sh("echo staged >web/b.js; git add web; echo unstaged >web/b.js");
    let state = "git diff; git diff --cached";
    let before = gate.sh(state);
    gate.check("").green();
    assert_eq!(gate.sh(state), before);
}

#[test]
fn a_slow_write_is_put_back_and_a_later_save_of_that_file_is_not() {
    let gate = building("(sleep 0.5; cat src/a.js) >web/a.js");
    gate.check("").green().says("in a copy").says("put back web/a.js");
    assert_eq!(gate.read("web/a.js"), "old\n");

    let hold = format!("test -e .git/objects/info/alternates || {{ sleep 0.5; {HOLD}; }}");
    let gate = building(&format!("cp src/a.js web/a.js; {hold}"));
    let run = gate.start_held("");
    gate.write("web/a.js", "new, and mine\n");
    gate.release(run).says("did not put back web/a.js");
}

#[test]
fn what_a_test_writes_over_is_put_back_and_what_it_makes_stays() {
    let gate = Gate::new();
    let test = "import os\ndef test_a():\n    os.remove('gone')\n    \
                for it in ['golden', 'golden.new']: open(it, 'w').write('made')\n";
    write_all(
        &gate,
        &[("pytest.ini", ""), ("test_a.py", test), ("golden", "old"), ("gone", "here")],
    );
    gate.commit();
    gate.write("golden", "mine");
    gate.check("--only test").green().says("put back golden and gone");
    assert_eq!(["golden", "gone", "golden.new"].map(|it| gate.read(it)), ["mine", "here", "made"]);
}

#[test]
fn an_untraced_test_that_writes_over_an_edit_leaves_a_copy_of_it() {
    let gate = Gate::new().by_scope();
    let test = "def test_a():\n    open('golden', 'w').write('made')\n";
    write_all(&gate, &[("pytest.ini", ""), ("test_a.py", test), ("golden", "old")]);
    gate.commit();
    gate.write("golden", "mine");
    gate.check("--only test").green().says("holds golden from before test ran");
    assert_eq!(kept(&gate), "mine");
}

#[test]
fn nothing_is_lost_to_a_build_that_cleans_links_or_swaps_kinds() {
    for script in [
        "git clean -fdxq; cp src/a.js web/a.js; echo built",
        "rm -r web; ln -s src web",
        "cp src/a.js web/a.js; rm notes; mkdir notes; : >notes/c",
        "cp src/a.js web/a.js; rm -r src; : >src",
    ] {
        let gate = building(script);
        gate.sh(
            "echo '*.js text eol=crlf' >.gitattributes; echo notes >notes; echo mine >>src/a.js",
        );
        let state = "git status --porcelain; test ! -L web; cat notes src/* web/*";
        let before = gate.sh(state);
        gate.check("").green().says("put back");
        assert_eq!(gate.sh(state), before, "{script}");
    }
}

#[test]
fn after_a_kill_the_next_run_names_the_copies_once() {
    let gate = building(&format!("cp src/a.js web/a.js; test -e ~/killed || {{ {HOLD}; }}"));
    gate.write("web/a.js", "mine");
    let mut run = gate.start_held("");
    run.kill().unwrap();
    run.wait().unwrap();
    gate.sh("touch ~/killed");
    gate.check("").green().says("a run was killed");
    gate.check("").green().omits("a run was killed");
    assert_eq!(kept(&gate), "mine");
}
