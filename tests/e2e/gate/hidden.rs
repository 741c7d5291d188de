//! What no key holds: tools' caches, and repos nested in the checkout.

use serde_json::json;

use super::support::{Gate, NOTHING_BAD, cached};

const TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55";

#[test]
fn new_source_counts_in_a_directory_that_looks_like_a_cache() {
    let gate = Gate::probing(NOTHING_BAD);
    gate.tune("/checks", json!({ "types": false, "lint": false, "test": false }));
    gate.sh("touch Cargo.toml stryker.config.json; mkdir coverage; touch coverage/lcov.info");
    for tagged in ["target", "tagged"] {
        gate.write(format!("{tagged}/CACHEDIR.TAG"), TAG);
    }
    gate.write(".fallow/.gitignore", "*\n!own.js\n");
    gate.publish();
    gate.sh("git rm -rq --cached coverage target tagged; git commit -qm untrack");
    for dir in ["reports", "coverage", "target", "tagged", ".vitest", ".fallow", "a/__pycache__"] {
        gate.write(format!("{dir}/own.js"), "fine");
        gate.warm();
        gate.write(format!("{dir}/own.js"), "BAD");
        gate.check("").red("probe");
        gate.check("--changed --base HEAD").red("probe");
        gate.remove(format!("{dir}/own.js"));
    }
}

#[test]
fn a_cache_counts_once_git_no_longer_ignores_it() {
    let gate = Gate::probing(NOTHING_BAD);
    gate.write(".git/info/exclude", ".vitest/\n");
    gate.warm();
    gate.write(".vitest/setup.js", "BAD");
    gate.check("").green().ran("");
    gate.after(": >.git/info/exclude").red("probe");
}

fn with_a_worktree_and_a_clone() -> Gate {
    let gate = Gate::probing("true");
    gate.tune("/checks", json!({ "links": "links" }));
    gate.write(".gitignore", ".check/\n.claude/worktrees/\n/clone\n");
    gate.commit();
    gate.sh("git worktree add -q .claude/worktrees/one; git clone -q . clone");
    gate
}

#[test]
fn an_ignored_worktree_or_clone_is_no_part_of_the_checkout() {
    let gate = with_a_worktree_and_a_clone();
    gate.warm();
    let edits = "echo '[a](gone)' | tee clone/a.md .claude/worktrees/one/a.md";
    let run = gate.after(&format!("{edits}; git worktree add -q .claude/worktrees/two"));
    run.green().ran("").shows("links", json!({ "cached": true }));
    gate.check("--no-cache").green();
    gate.after("echo .check/ >.gitignore").red("links");
}

#[test]
fn a_nested_repo_counts_where_a_target_an_argument_a_link_or_a_manifest_names_it() {
    let reads = |dir: &str| cached("probe", &format!("! grep -q BAD {dir}/file"));
    let target = json!({ "lang": "ts", "root": "clo*", "checks": { "probe": reads(".") } });
    let mut with_argument = reads("clone");
    with_argument["args"].as_array_mut().unwrap().push("clone".into());
    for (config, set_up) in [
        (json!({ "targets": { "all": target } }), "echo {} >clone/package.json"),
        (json!({ "checks": { "probe": with_argument } }), ""),
        (json!({ "checks": { "probe": reads("link") } }), "ln -s clone link"),
        (
            json!({ "checks": { "probe": reads("clone") } }),
            r#"echo '{"dependencies": {"a": "link:clone"}}' >package.json"#,
        ),
    ] {
        let gate = with_a_worktree_and_a_clone();
        gate.configure(config);
        gate.sh(&format!("echo fine >clone/file; {set_up}"));
        gate.warm();
        gate.after("echo BAD >clone/file").exits(1).ran("probe");
    }
}

#[test]
fn ignore_rules_and_gits_status_go_by_core_ignore_case() {
    // The second is run in a subdirectory, where the `git` program is asked.
    for dir in [".", "sub"] {
        let gate = Gate::new();
        gate.write(".gitignore", ".check/\nCLONE/\n*.LOG\n");
        gate.write(format!("{dir}/checkride.config.json"), "{}");
        gate.commit();
        gate.sh(&format!("cd {dir}; git init -q clone; echo '[a](gone)' >clone/a.md; touch a.log"));
        for (ignores_case, code) in [("false", 1), ("true", 0)] {
            gate.git(&["config", "core.ignoreCase", ignores_case]);
            let run = gate.check_in(dir, "").exits(code);
            assert_eq!(run.summary["git"]["dirty"], code == 1);
        }
    }
}

#[test]
fn an_output_directory_counts_if_it_holds_a_file_of_the_users() {
    let gate = Gate::probing("! grep -qs BAD results/data.json");
    gate.check("--out results").green().ran("probe");
    gate.check("--out results").green().ran("");
    gate.write("results/data.json", "BAD");
    gate.check("--out results").exits(1);
}
