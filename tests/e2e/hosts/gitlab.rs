//! GitLab's jobs: the variables and the checkout that each kind gets.

use super::{Host, Job};

pub(super) const NO_COMMIT: &str = "0000000000000000000000000000000000000000";
const OF_ONE_JOB: &str = "CI_COMMIT_AUTHOR CI_COMMIT_MESSAGE CI_COMMIT_REF_NAME CI_COMMIT_REF_SLUG \
    CI_COMMIT_REF_PROTECTED CI_COMMIT_SHA CI_COMMIT_SHORT_SHA CI_COMMIT_TIMESTAMP CI_COMMIT_TITLE \
    CI_COMMIT_USER_LOGIN CI_CONCURRENT_ID CI_CONFIG_REF_URI CI_DEPENDENCY_PROXY_PASSWORD CI_JOB_ID \
    CI_JOB_STARTED_AT CI_JOB_STARTED_AT_SLUG CI_JOB_TOKEN CI_JOB_URL CI_PIPELINE_CREATED_AT \
    CI_PIPELINE_ID CI_PIPELINE_IID CI_PIPELINE_URL CI_REGISTRY_PASSWORD CI_REPOSITORY_URL \
    CI_RUNNER_DESCRIPTION CI_RUNNER_ID CI_RUNNER_SHORT_TOKEN CI_SERVER_REVISION CI_TRACEPARENT \
    CI_TRACESTATE GITLAB_USER_EMAIL GITLAB_USER_ID GITLAB_USER_LOGIN GITLAB_USER_NAME HOSTNAME \
    CI_BUILDS_DIR GITLAB_ENV RUNNER_TEMP_PROJECT_DIR";
const OF_A_MERGE_REQUEST: &str = "CI_MERGE_REQUEST_APPROVED CI_MERGE_REQUEST_DESCRIPTION \
    CI_MERGE_REQUEST_DESCRIPTION_IS_TRUNCATED CI_MERGE_REQUEST_DIFF_ID CI_MERGE_REQUEST_DRAFT \
    CI_MERGE_REQUEST_ID CI_MERGE_REQUEST_PROJECT_ID CI_MERGE_REQUEST_PROJECT_PATH \
    CI_MERGE_REQUEST_PROJECT_URL CI_MERGE_REQUEST_REF_PATH CI_MERGE_REQUEST_SOURCE_BRANCH_NAME \
    CI_MERGE_REQUEST_SOURCE_BRANCH_PROTECTED CI_MERGE_REQUEST_SOURCE_PROJECT_ID \
    CI_MERGE_REQUEST_SOURCE_PROJECT_PATH CI_MERGE_REQUEST_SOURCE_PROJECT_URL \
    CI_MERGE_REQUEST_SQUASH_ON_MERGE CI_MERGE_REQUEST_TARGET_BRANCH_NAME \
    CI_MERGE_REQUEST_TARGET_BRANCH_PROTECTED CI_MERGE_REQUEST_TITLE CI_OPEN_MERGE_REQUESTS";

impl Host {
    pub(super) fn gitlab_push(&self, branch: &str, before: &str) -> Job<'_> {
        let mut job = self.gitlab("push", branch, &format!("refs/remotes/origin/{branch}"));
        job.set("CI_COMMIT_BRANCH", branch);
        job.set("CI_COMMIT_BEFORE_SHA", before);
        job
    }

    pub(super) fn gitlab_merge_request(&self, branch: &str) -> Job<'_> {
        self.gitlab_proposal("detached", branch, branch)
    }

    /// The merge request is that of the last branch.
    pub(super) fn gitlab_train(&self, branches: &str) -> Job<'_> {
        let name = "refs/merge-requests/1/train";
        self.merge(name, branches);
        let mut job =
            self.gitlab_proposal("merge_train", name, branches.rsplit(' ').next().unwrap());
        job.set("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", self.sha("main"));
        job
    }

    fn gitlab_proposal(&self, kind: &str, name: &str, branch: &str) -> Job<'_> {
        let mut job = self.gitlab("merge_request_event", name, "refs/pipelines/1");
        let fork = self.origin.sh(&format!("git merge-base main {branch}"));
        job.set_unique(OF_A_MERGE_REQUEST);
        job.set("CI_COMMIT_BEFORE_SHA", NO_COMMIT);
        job.set("CI_MERGE_REQUEST_DIFF_BASE_SHA", fork);
        job.set("CI_MERGE_REQUEST_EVENT_TYPE", kind);
        job.set("CI_MERGE_REQUEST_IID", branch);
        job.set("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", "");
        job
    }

    fn gitlab(&self, source: &str, from: &str, to: &str) -> Job<'_> {
        let mut job = self.job(from, to, 20);
        job.set_unique(OF_ONE_JOB);
        job.set("CI", "true");
        job.set("GITLAB_CI", "true");
        job.set("CI_DEFAULT_BRANCH", "main");
        job.set("CI_JOB_NAME_SLUG", "check");
        job.set("CI_PIPELINE_SOURCE", source);
        job.set("CI_PROJECT_DIR", job.dir.clone().display());
        job.set(
            "CI_SERVER_TLS_CA_FILE",
            format!("{}.tmp/CI_SERVER_TLS_CA_FILE", job.dir.display()),
        );
        job
    }
}
