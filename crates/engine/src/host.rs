//! What a CI host says of the commit that a job checks.

use std::path::Path;

use checkride_model::Env;
use checkride_tree::git::Checkout;
use serde_json::Value;

/// Each list holds revisions, the best first. A clone may lack any of them.
pub(crate) enum Occasion {
    /// A pull or merge request, or a queue of them, with what it is to be merged into.
    Proposal(Vec<String>),
    /// A push to the default branch, with where that stood before.
    DefaultBranchPush(Vec<String>),
    /// A push to another branch, with the default branch. The push before it may have been red.
    Branch(Vec<String>),
    Unknown,
}

/// Whether this is a CI job, where all work is committed.
pub fn is_ci(env: &Env) -> bool {
    let is_on = |name| env.get(name).is_some_and(|value| value != "false" && value != "0");
    ["CI", "GITHUB_ACTIONS", "GITLAB_CI", "JENKINS_URL", "TEAMCITY_VERSION", "TF_BUILD"]
        .into_iter()
        .any(is_on)
}

/// Whether this job checks a push to the default branch.
pub fn is_default_branch_push(root: &Path, env: &Env) -> bool {
    matches!(Occasion::of(env, &Checkout::new(root, env)), Occasion::DefaultBranchPush(_))
}

impl Occasion {
    pub fn of(env: &Env, checkout: &Checkout) -> Self {
        match (text(env, "GITHUB_ACTIONS"), text(env, "GITLAB_CI")) {
            (Some("true"), _) => on_github(env, checkout),
            (_, Some("true")) => on_gitlab(env),
            _ => Self::Unknown,
        }
    }
}

fn on_github(env: &Env, checkout: &Checkout) -> Occasion {
    let event = env.path("GITHUB_EVENT_PATH").and_then(|file| std::fs::read(file).ok());
    let event: Value = event.and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default();
    let field = |pointer| event.pointer(pointer).and_then(Value::as_str);
    match text(env, "GITHUB_EVENT_NAME") {
        Some("pull_request" | "pull_request_target") => {
            // The event's base can be older than the one that GitHub's test merge was made on.
            let parent = |revision| checkout.commit(revision).ok().flatten();
            let is_test_merge = parent("HEAD^2")
                .is_some_and(|merged| Some(&*merged) == field("/pull_request/head/sha"));
            let merged_into = parent("HEAD^1").filter(|_| is_test_merge);
            let named =
                [sha(field("/pull_request/base/sha")), branch(text(env, "GITHUB_BASE_REF"))];
            Occasion::Proposal(merged_into.into_iter().chain(named.into_iter().flatten()).collect())
        }
        Some("merge_group") => {
            // Its `base_sha` is the entry ahead, which may be red and yet merge with this one.
            let target =
                field("/merge_group/base_ref").and_then(|it| it.strip_prefix("refs/heads/"));
            Occasion::Proposal(Vec::from_iter(branch(target)))
        }
        Some("push") => {
            let pushed = text(env, "GITHUB_REF").and_then(|it| it.strip_prefix("refs/heads/"));
            push(pushed, field("/repository/default_branch"), field("/before"), None)
        }
        _ => Occasion::Unknown,
    }
}

fn on_gitlab(env: &Env) -> Occasion {
    // Only merged results and trains have the first.
    let bases = ["CI_MERGE_REQUEST_TARGET_BRANCH_SHA", "CI_MERGE_REQUEST_DIFF_BASE_SHA"];
    let bases = Vec::from_iter(bases.into_iter().filter_map(|name| sha(text(env, name))));
    if !bases.is_empty() {
        return Occasion::Proposal(bases);
    }
    let [pushed, default, before, fork] = [
        "CI_COMMIT_BRANCH",
        "CI_DEFAULT_BRANCH",
        "CI_COMMIT_BEFORE_SHA",
        "CI_COMMIT_DEFAULT_BRANCH_BASE_SHA",
    ]
    .map(|name| text(env, name));
    push(pushed, default, before, fork)
}

fn push(
    pushed: Option<&str>,
    default: Option<&str>,
    before: Option<&str>,
    fork: Option<&str>,
) -> Occasion {
    match pushed {
        None => Occasion::Unknown,
        Some(_) if pushed == default => Occasion::DefaultBranchPush(Vec::from_iter(sha(before))),
        Some(_) => Occasion::Branch(sha(fork).into_iter().chain(branch(default)).collect()),
    }
}

fn text<'a>(env: &'a Env, name: &str) -> Option<&'a str> {
    env.get(name)?.to_str()
}

/// Both hosts write zeros for no commit.
fn sha(text: Option<&str>) -> Option<String> {
    let is_a_commit = |it: &&str| {
        it.bytes().all(|digit| digit.is_ascii_hexdigit()) && it.bytes().any(|digit| digit != b'0')
    };
    text.filter(is_a_commit).map(str::to_owned)
}

fn branch(name: Option<&str>) -> Option<String> {
    name.map(|name| format!("origin/{name}"))
}
