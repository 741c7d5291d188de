//! The base that `--changed` and `guard` take from the host.

use serde_json::json;

use super::Host;
use super::gitlab::NO_COMMIT;

const ALL: &str = "one py two";
const EVERYTHING: &str = "--changed runs everything";

/// `red` breaks `one`, and `green` edits `two`. Since they forked, `main` has edited `py`.
fn branched() -> Host {
    let host = Host::new();
    host.push("red", "echo BAD >one/src.txt");
    host.push("green", "echo more >two/src.txt");
    host.push("main", "echo more >py/src.txt");
    host
}

#[test]
fn a_pull_request_is_measured_from_what_github_merged_it_into() {
    let host = branched();
    let run = host.github_pull_request("red", 2).check("--changed").red("one:probe").ran("one");
    assert_eq!(run.summary["git"]["base"]["sha"], host.sha("main"));
    host.github_pull_request("red", 1).check("--changed").ran(ALL).says("fetch more history");

    let job = host.github_pull_request("red", 9);
    job.command("git").args(["checkout", "-q", "HEAD^2"]).status().unwrap();
    job.check("--changed").red("one:probe").ran("one");
}

#[test]
fn a_queue_and_a_train_hold_every_change_in_them() {
    let host = branched();
    let job = host.github_queue("red green", 9);
    job.command("git").args(["fetch", "-q", "origin", "main"]).status().unwrap();
    job.check("--changed").red("one:probe").ran("one two");
    host.github_queue("red green", 1).check("--changed").ran(ALL).says(EVERYTHING);
    host.gitlab_train("red green").check("--changed").red("one:probe").ran("one two");
}

#[test]
fn a_merge_request_needs_no_ref_but_its_own() {
    branched().gitlab_merge_request("red").check("--changed").red("one:probe").ran("one");
}

#[test]
fn a_push_to_the_default_branch_is_measured_from_the_one_before() {
    let host = branched();
    let (before, rewritten) = (host.sha("main~"), host.sha("green"));
    host.github_push("main", &before, 9).check("--changed").green().ran("py");
    host.gitlab_push("main", &before).check("--changed").green().ran("py");
    host.gitlab_push("main", NO_COMMIT).check("--changed").ran(ALL).says(EVERYTHING);

    let job = host.github_push("main", &rewritten, 9);
    job.command("git").args(["fetch", "-q", "origin", "green"]).status().unwrap();
    job.check("--changed").ran(ALL).says("rewrote the branch");
}

#[test]
fn a_push_to_another_branch_is_not_measured_from_a_red_push_before_it() {
    let host = branched();
    let before = host.sha("red");
    host.push("red", "echo more >two/src.txt");
    host.github_push("red", &before, 9).check("--changed").red("one:probe").ran(ALL);
    let job = host.github_push("red", &before, 9);
    job.command("git").args(["fetch", "-q", "origin", "main"]).status().unwrap();
    job.check("--changed").red("one:probe").ran("one two");

    let mut job = host.gitlab_push("red", &before);
    job.check("--changed --no-cache").red("one:probe").ran(ALL);
    job.set("CI_COMMIT_DEFAULT_BRANCH_BASE_SHA", host.sha("main~"));
    job.check("--changed --no-cache").red("one:probe").ran("one two");
}

#[test]
fn in_any_ci_a_base_that_holds_head_runs_everything() {
    let host = Host::new();
    host.push("main", "echo BAD >one/src.txt");
    let job = host.github("schedule", "refs/heads/main", json!({}), 9);
    job.check("--changed").red("one:probe").says(EVERYTHING);

    let gate = &host.origin;
    gate.write("two/generated", "");
    for var in [("CI", "true"), ("JENKINS_URL", "http://jenkins.invalid")] {
        gate.check_with(&[var], "--changed").red("one:probe").says(EVERYTHING);
    }
    gate.check_with(&[("CI", "false")], "--changed").green();
    gate.check_with(&[("CI", "true")], "--changed --base HEAD").green();
}

#[test]
fn the_host_beats_the_config_and_the_flag_beats_the_host() {
    let host = Host::new();
    host.origin.tune("", json!({ "changedBase": "HEAD" }));
    host.origin.commit();
    host.push("red", "echo BAD >one/src.txt");
    host.push("red", "echo more >two/src.txt");
    let job = host.gitlab_merge_request("red");
    job.check("--changed --no-cache").red("one:probe").ran("one two");
    job.check("--changed --no-cache --base HEAD~").green().ran("two");
}

#[test]
fn a_configured_base_that_a_jobs_clone_lacks_runs_everything() {
    let host = Host::new();
    host.origin.tune("", json!({ "changedBase": "origin/main" }));
    host.origin.commit();
    host.push("red", "echo BAD >one/src.txt");
    host.gitlab_push("red", NO_COMMIT)
        .check("--changed")
        .red("one:probe")
        .ran(ALL)
        .says(EVERYTHING);
}

#[test]
fn an_event_that_cannot_be_read_runs_everything() {
    let host = branched();
    for event in ["{", r#"{"merge_group": {"base_sha": "--all"}}"#] {
        let job = host.github_queue("red", 9);
        host.origin.write(job.var("GITHUB_EVENT_PATH"), event);
        job.check("--changed").red("one:probe").ran(ALL).says("names no base");
    }
}

#[test]
fn guard_takes_the_base_of_a_proposal() {
    let host = Host::new();
    host.push("weak", "sed -i.old 's/\"ruff\"/false/' checkride.config.json");
    host.gitlab_merge_request("weak").check("guard").exits(1).says("py:lint");
    host.github_pull_request("weak", 2).check("guard").exits(1).says("py:lint");
    host.github_pull_request("weak", 1).check("guard").exits(2).says("fetch more history");
}
