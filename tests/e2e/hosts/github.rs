//! GitHub's jobs: the variables, the event and the checkout that each kind gets.

use serde_json::{Value, json};

use super::{Host, Job};
use crate::gate::support::plus;

const OF_ONE_JOB: &str = "GITHUB_ACTION GITHUB_ACTION_PATH GITHUB_ACTION_REF GITHUB_ACTOR \
    GITHUB_ACTOR_ID GITHUB_ARTIFACTS GITHUB_ARTIFACTS_LIST GITHUB_ENV GITHUB_HEAD_REF GITHUB_JOB \
    GITHUB_REF_NAME GITHUB_REF_PROTECTED GITHUB_RUN_ID GITHUB_RUN_NUMBER GITHUB_STATE \
    GITHUB_TRIGGERING_ACTOR GITHUB_WORKFLOW GITHUB_WORKFLOW_REF GITHUB_WORKFLOW_SHA RUNNER_NAME \
    RUNNER_TRACKING_ID INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID ACTIONS_ORCHESTRATION_ID \
    RUNNER_TOOL_CACHE RUNNER_WORKSPACE";

impl Host {
    pub(super) fn github_push(&self, branch: &str, before: &str, depth: u32) -> Job<'_> {
        self.github("push", &format!("refs/heads/{branch}"), json!({ "before": before }), depth)
    }

    /// The event names the commit that the branch forked at, which is older than the merge's base.
    pub(super) fn github_pull_request(&self, branch: &str, depth: u32) -> Job<'_> {
        let name = format!("refs/pull/{branch}/merge");
        self.merge(&name, branch);
        let fork = self.origin.sh(&format!("git merge-base main {branch}"));
        let sides = json!({ "base": { "sha": fork }, "head": { "sha": self.sha(branch) } });
        let mut job = self.github("pull_request", &name, json!({ "pull_request": sides }), depth);
        job.set("GITHUB_BASE_REF", "main");
        job
    }

    pub(super) fn github_queue(&self, branches: &str, depth: u32) -> Job<'_> {
        let name = "refs/heads/gh-readonly-queue/main/pr-1";
        let head = self.merge(name, branches);
        let ahead = self.sha(&format!("{name}~"));
        let group = json!({ "base_ref": "refs/heads/main", "base_sha": ahead, "head_sha": head });
        self.github("merge_group", name, json!({ "merge_group": group }), depth)
    }

    pub(super) fn github(&self, event: &str, name: &str, payload: Value, depth: u32) -> Job<'_> {
        let local = name.replace("refs/heads", "refs/origin").replace("refs/", "refs/remotes/");
        let mut job = self.job(name, &local, depth);
        let temp = self.origin.home.join("temp");
        self.origin.sh("rm -rf ~/temp");
        let payload = plus(payload, json!({ "repository": { "default_branch": "main" } }));
        self.origin.write(temp.join("event.json"), payload.to_string());
        job.set_unique(OF_ONE_JOB);
        for (name, value) in [
            ("CI", "true"),
            ("GITHUB_ACTIONS", "true"),
            ("GITHUB_BASE_REF", ""),
            ("GITHUB_EVENT_NAME", event),
            ("GITHUB_REF", name),
            ("GITHUB_REPOSITORY", "owner/repo"),
            ("GITHUB_RUN_ATTEMPT", "1"),
            ("GITHUB_SHA", &self.sha(name)),
        ] {
            job.set(name, value);
        }
        job.set("GITHUB_EVENT_PATH", temp.join("event.json").display());
        job.set("GITHUB_WORKSPACE", job.dir.clone().display());
        job.set("RUNNER_TEMP", temp.display());
        job
    }
}
