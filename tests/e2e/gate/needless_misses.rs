//! Things that change nothing, and so rerun nothing.

use serde_json::json;

use super::support::{CONFIG, EVERY_TARGET, Gate, cached};

#[test]
fn touching_committing_amending_and_switching_back_rerun_nothing() {
    let gate = Gate::monorepo();
    gate.warm();
    for change in [
        "git add -A",
        "git commit -q -m one",
        "touch * */* .gitignore",
        "git commit -q --amend -m reworded",
        "git switch -qc side; git rm -rq core; git commit -qm gone; git switch -q main",
        "echo edited >core/src.txt; git stash -q",
        "cp -R core ~/copy; rm -r core; mv ~/copy core",
        "chmod go-r core/src.txt; chmod +r core/src.txt",
        "git gc -q",
    ] {
        gate.after(change).green().ran("");
    }
}

#[test]
fn flags_that_select_or_report_share_results_with_a_full_run() {
    let gate = Gate::monorepo();
    gate.check("--only app").ran("app");
    gate.check("").ran("core lone web");
    for args in ["--only lone", "--skip app", "--json --digest", "--bail --strict --all", ""] {
        gate.check(args).green().ran("");
    }
}

#[test]
fn an_earlier_state_is_still_a_hit() {
    let gate = Gate::monorepo().by_scope();
    gate.warm();
    gate.after("echo edited >core/src.txt").ran("app core web");
    gate.after("echo fine >core/src.txt").ran("");
}

#[test]
fn what_tools_write_for_themselves_is_no_input() {
    let gate = Gate::probing(
        "mkdir -p coverage target/debug tagged __pycache__ .ruff_cache
        echo 'Signature: 8a477f597d28d172789f06886806bc55' >tagged/CACHEDIR.TAG
        echo 'Signature: 8a477f597d28d172789f06886806bc55' >target/CACHEDIR.TAG
        echo '*' >.ruff_cache/.gitignore
        for file in coverage/lcov.info app.tsbuildinfo target/debug/x tagged/x __pycache__/x.pyc
        do echo $$ >$file; done",
    );
    gate.write("Cargo.toml", "[workspace]\n");
    gate.write(".gitignore", ".check/\ncoverage/*\ntagged/\n");
    gate.tune("/checks", json!({ "types": false, "lint": false, "test": false }));
    gate.warm();
    gate.check("--no-cache").ran("probe");
    gate.check("").ran("");
    gate.after("rm -r coverage target tagged").ran("");
}

#[test]
fn a_new_terminal_shell_or_ci_job_reruns_nothing() {
    let gate = Gate::probing("true");
    gate.warm();
    let names = "TERM_PROGRAM TERM_SESSION_ID WINDOWID TMUX_PANE SSH_TTY SSH_AUTH_SOCK SHLVL OLDPWD \
        _ GITHUB_RUN_ID GITHUB_STEP_SUMMARY CI_JOB_ID npm_lifecycle_event INIT_CWD CHECKRIDE_BASE";
    for name in names.split_whitespace() {
        gate.check_with(&[(name, "7")], "").green().ran("");
    }
}

#[test]
fn a_path_that_leads_to_the_same_tools_reruns_nothing() {
    let mut gate = Gate::probing("true");
    gate.warm();
    gate.add_to_path("empty");
    let path = gate.sh(r#"echo "$PATH:/nonexistent:$PATH""#);
    gate.check_with(&[("PATH", &path)], "").ran("");
}

#[test]
fn a_config_edit_reruns_only_the_entries_that_it_changes() {
    let gate = Gate::monorepo();
    gate.warm();
    gate.write(CONFIG, gate.json(CONFIG).to_string());
    gate.check("").ran("");
    gate.tune("", json!({ "note": "for maintainers" }));
    gate.tune("/targets/core/checks", json!({ "probe": cached("core", "true") }));
    gate.check("").ran("core");
}

#[test]
fn a_second_worktree_shares_results_and_never_shows_the_firsts_path() {
    let gate = Gate::monorepo();
    let probe = cached("lone", r#"pwd; echo "at $PWD/src.txt" >&2; echo {out}"#);
    gate.tune("/targets/lone/checks", json!({ "probe": probe }));
    gate.commit();
    gate.sh("git worktree add -q --detach ../first; git worktree add -q --detach ../second-tree");
    gate.check_in("../first", "").green().ran(EVERY_TARGET);
    gate.sh("git worktree remove --force ../first");
    gate.check_in("../second-tree", "--json").green().ran("").omits("/first");
    let second = gate.sh("cd ../second-tree; pwd -P");
    let raw = |stream| gate.read(format!("{second}/.check/lone/probe.{stream}.txt"));
    assert_eq!(raw("stdout"), format!("{second}/lone\n{second}/.check/lone\n"));
    assert_eq!(raw("stderr"), format!("at {second}/lone/src.txt\n"));
    gate.check("").green().ran("");
}

#[test]
fn a_commit_hook_shares_results_with_a_run_by_hand() {
    let gate = Gate::monorepo();
    gate.sh("git config user.name test; git config user.email test@example.invalid");
    let by_hand = format!("'{}'", crate::sandbox::binary("checkride"));
    gate.write_script(".git/hooks/pre-commit", &by_hand);
    let unset = "unset GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL";
    gate.sh(&format!("{unset}; {by_hand}; : >~/ran; git add -A; git commit -qm one"));
    assert_eq!(gate.take_log(), [""; 0], "{:#}", gate.json(".check/summary.json"));
}

#[test]
fn a_temporary_file_that_is_left_reruns_nothing_unless_its_name_is_fixed() {
    let gate = Gate::with(json!({
        "random": cached("random", "mktemp"),
        "fixed": cached("fixed", r#"set -C; : >"$(dirname "$(mktemp -u)")/lock""#),
    }));
    gate.check("").green().ran("random fixed");
    gate.check("").red("fixed").ran("fixed");
}
