//! The GitLab template. Its script really runs, and the runner around it is played.

use std::sync::Arc;

use serde_json::Value;

use super::gitlab::NO_COMMIT;
use super::{Host, Job, archive, definition, fresh};
use crate::gate::support::Run;
use crate::install::Release;

struct Runner {
    template: Value,
    release: Arc<Release>,
}

impl Runner {
    fn new(host: &Host) -> Self {
        let mut file = definition(&host.origin, ".ci/gitlab/checkride.yml", "gitlab-ci");
        Self { template: file[".checkride"].take(), release: Release::shared() }
    }

    fn script(&self) -> &str {
        self.template["script"][0].as_str().unwrap()
    }

    fn run(&self, job: &mut Job, vars: &[(&str, &str)]) -> Run {
        let rules = self.template["rules"].as_array().unwrap();
        let holds = |rule: &&Value| {
            let (one, other) = rule["if"].as_str().unwrap().split_once(" == ").unwrap();
            expand(one, job) == expand(other.trim_matches('"'), job)
        };
        let rule = rules.iter().find(holds).expect("the job is in the pipeline");
        let blocks = [&self.template["variables"], &rule["variables"]];
        for (name, value) in blocks.into_iter().filter_map(Value::as_object).flatten() {
            job.set(name, value.as_str().unwrap());
        }
        let [url, sum] = archive(&self.release);
        job.set("CHECKRIDE_ARCHIVE", url);
        job.set("CHECKRIDE_SHA256", sum);
        vars.iter().for_each(|(name, value)| job.set(name, value));

        self.caches(job, "pull", r#"[ ! -f "$0" ] || tar -xf "$0""#);
        let run = job.origin.finish(job.command("sh").args(["-ec", self.script()]));
        self.caches(job, "push", r#"[ ! -e "$1" ] || tar -cf "$0" "$1""#);
        run
    }

    /// Runs `script` with the archive and the path of each cache whose policy has `way`.
    fn caches(&self, job: &Job, way: &str, script: &str) {
        for cache in self.template["cache"].as_array().unwrap() {
            let is_protected = job.var("CI_COMMIT_BRANCH") == "main" && cache["unprotect"] != true;
            let suffix = if is_protected { "protected" } else { "non_protected" };
            let key = expand(cache["key"].as_str().unwrap(), job);
            if expand(cache["policy"].as_str().unwrap_or("pull-push"), job).contains(way) {
                let mut command = job.command("sh");
                command.args(["-c", script]).arg(job.origin.home.join(format!("{key}-{suffix}")));
                assert!(
                    command.arg(cache["paths"][0].as_str().unwrap()).status().unwrap().success()
                );
            }
        }
    }
}

fn expand(text: &str, job: &Job) -> String {
    let word = |word| str::strip_prefix(word, '$').map_or(word, |name| job.var(name));
    Vec::from_iter(text.split('-').map(word)).join("-")
}

#[test]
fn main_warms_a_merge_request_and_a_train_and_neither_warms_main() {
    let host = Host::new();
    let runner = Runner::new(&host);
    let run = runner.run(&mut host.gitlab_push("main", NO_COMMIT), &[]).green();
    fresh(run, "one:probe py:lint py:probe two:probe");

    host.push("topic", "echo more >one/src.txt; echo 'import os' >py/a.py");
    let (mut job, changed) = (host.gitlab_merge_request("topic"), "one:probe py:lint py:probe");
    fresh(runner.run(&mut job, &[]).red("py:lint"), changed);
    for report in runner.template["artifacts"]["reports"].as_object().unwrap().values() {
        assert!(host.origin.read(job.dir.join(report.as_str().unwrap())).contains("F401"));
    }

    host.push("topic", "echo >py/a.py");
    let run = runner.run(&mut host.gitlab_train("topic"), &[("CHECKRIDE_ARGS", "--changed")]);
    fresh(run.green().selected(changed), "py:lint py:probe");

    // A merge request can edit its pipeline, and so write every cache that is not protected.
    let policy = [("CHECKRIDE_SEED_POLICY", "push"), ("CI_MERGE_REQUEST_IID", "")];
    runner.run(&mut host.gitlab_merge_request("topic"), &policy).green();
    host.origin.sh("git merge -q topic");
    fresh(runner.run(&mut host.gitlab_push("main", NO_COMMIT), &[]).green(), changed);
    fresh(runner.run(&mut host.gitlab_push("main", NO_COMMIT), &[]).green(), "");
}

#[test]
fn an_archive_with_another_checksum_is_not_run() {
    let host = Host::new();
    let runner = Runner::new(&host);
    for (sum, cause) in [("0".repeat(64), "not CHECKRIDE_SHA256"), (String::new(), "SHA256SUMS")] {
        let run =
            runner.run(&mut host.gitlab_push("main", NO_COMMIT), &[("CHECKRIDE_SHA256", &sum)]);
        assert_ne!(run.says(cause).ran("").output.code, 0);
    }
    host.origin.write("script.sh", runner.script());
    host.origin.run("shellcheck", &["--shell=sh", "--exclude=SC2154", "script.sh"]).exits(0);
}
