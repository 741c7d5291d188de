//! The Action. Its shell steps really run, and the actions that it uses are played.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{Host, Job, archive, definition, fresh};
use crate::gate::support::Run;
use crate::install::Release;

const EVERY_CHECK: &str = "one:probe py:lint py:probe two:probe";

struct Runner<'a> {
    host: &'a Host,
    action: Value,
    release: Arc<Release>,
    /// The ref that saved each, its key and its files, oldest first.
    caches: Vec<(String, String, PathBuf)>,
    /// What the last job uploaded, by the action that did.
    uploads: BTreeMap<String, String>,
}

/// The value of each name that an expression may use.
type Context = BTreeMap<String, String>;

impl<'a> Runner<'a> {
    fn new(host: &'a Host) -> Self {
        let action = definition(&host.origin, ".ci/github/action.yml", "github-actions");
        let (caches, uploads) = Default::default();
        Self { host, action, release: Release::shared(), caches, uploads }
    }

    /// Gives the step that failed, or else the last shell step.
    fn run(&mut self, job: &mut Job, inputs: &[(&str, &str)]) -> Run {
        let [url, sum] = archive(&self.release);
        let defaults = self.action["inputs"].as_object().unwrap().iter();
        let defaults = defaults.map(|(name, it)| (&**name, it["default"].as_str().unwrap_or("")));
        let all = defaults.chain([("archive", &*url), ("sha256", &*sum)]).chain(inputs.to_vec());
        let mut context = Context::new();
        all.for_each(|(name, value)| _ = context.insert(format!("inputs.{name}"), value.into()));
        for name in ["runner.temp", "github.run_id", "github.run_attempt"] {
            context.insert(name.into(), job.var(&name.replace('.', "_").to_uppercase()).into());
        }
        self.uploads.clear();
        let mut last = None::<Run>;
        for step in self.action["runs"]["steps"].as_array().unwrap().clone() {
            let has_failed = last.as_ref().is_some_and(|run| run.output.code != 0);
            match step["uses"].as_str() {
                _ if !holds(step["if"].as_str().unwrap_or(""), has_failed, &context) => {}
                Some(action) => self.play(action, &step["with"], job, &context),
                None => last = Some(shell(&step, job, &mut context)),
            }
        }
        last.unwrap()
    }

    fn play(&mut self, action: &str, with: &Value, job: &Job, context: &Context) {
        let (input, own) = (|name: &str| expand(&with[name], context), job.var("GITHUB_REF"));
        let copy =
            |from: &str, to: &str| _ = self.host.origin.run("cp", &["-R", from, to]).exits(0);
        match action.split_once('@').unwrap().0 {
            // A job sees the caches of its own ref, and then those of the default branch.
            "actions/cache/restore" => {
                let newest = |scope: &str| {
                    let mut all = self.caches.iter().rev();
                    all.find(|(it, key, _)| it == scope && key.starts_with(&input("restore-keys")))
                };
                if let Some((_, _, saved)) = newest(own).or_else(|| newest("refs/heads/main")) {
                    copy(saved.to_str().unwrap(), &input("path"));
                }
            }
            "actions/cache/save" => {
                let saved = self.host.origin.path(format!("../saved-{}", self.caches.len()));
                copy(&input("path"), saved.to_str().unwrap());
                assert!(self.caches.iter().all(|it| it.1 != input("key")), "a key is saved once");
                self.caches.push((own.to_owned(), input("key"), saved));
            }
            "actions/upload-artifact" => _ = self.uploads.insert(input("name"), input("path")),
            "github/codeql-action/upload-sarif" => {
                self.uploads.insert("sarif".to_owned(), input("sarif_file"));
            }
            other => panic!("nothing plays {other}"),
        }
    }
}

fn shell(step: &Value, job: &mut Job, context: &mut Context) -> Run {
    let script = step["run"].as_str().unwrap();
    assert!(!script.contains("${{"), "an input would become code in\n{script}");
    let (gate, id) = (job.origin, step["id"].as_str().unwrap());
    let file = |name: &str| format!("{}/{name}-{id}-{}", context["runner.temp"], job.number);
    let [output, path, summary] = ["output", "path", "summary"].map(file);
    [&output, &path, &summary].iter().for_each(|file| gate.write(file, ""));
    job.set("GITHUB_OUTPUT", &output);
    job.set("GITHUB_PATH", &path);
    job.set("GITHUB_STEP_SUMMARY", summary);
    let mut command = job.command("bash");
    command.args(["--noprofile", "--norc", "-eo", "pipefail", "-c", script]);
    command.envs(step["env"].as_object().unwrap().iter().map(|(it, to)| (it, expand(to, context))));
    let run =
        gate.finish(command.current_dir(job.dir.join(expand(&step["working-directory"], context))));
    for (name, value) in gate.read(output).lines().filter_map(|line| line.split_once('=')) {
        context.insert(format!("steps.{id}.outputs.{name}"), value.to_owned());
    }
    for dir in gate.read(path).lines() {
        job.set("PATH", format!("{dir}:{}", gate.sh(r#"echo "$PATH""#)));
    }
    run
}

fn expand(text: &Value, context: &Context) -> String {
    let mut pieces = text.as_str().unwrap_or_default().split("${{ ");
    let start = pieces.next().unwrap().to_owned();
    pieces.fold(start, |text, piece| {
        let (name, rest) = piece.split_once(" }}").unwrap();
        text + &context[name] + rest
    })
}

/// It knows comparisons with text, joined by `&&`.
fn holds(condition: &str, has_failed: bool, context: &Context) -> bool {
    let condition = condition.trim_start_matches("${{ ").trim_end_matches(" }}");
    let is =
        |name: &str, text: &str| context.get(name).map_or("", |it| it) == text.trim_matches('\'');
    let term = |term: &str| match Vec::from_iter(term.split(' '))[..] {
        [""] | ["!cancelled()"] => true,
        [name, "==", text] => is(name, text),
        [name, "!=", text] => !is(name, text),
        _ => panic!("cannot evaluate {term}"),
    };
    (!has_failed || condition.starts_with("!cancelled()")) && condition.split(" && ").all(term)
}

#[test]
fn main_warms_a_pull_request_and_the_queue_and_neither_warms_main() {
    let host = Host::new();
    let mut runner = Runner::new(&host);
    let first = host.sha("main");
    fresh(runner.run(&mut host.github_push("main", &first, 1), &[]).green(), EVERY_CHECK);

    host.push("topic", "echo more >one/src.txt; echo 'import os' >py/a.py");
    let mut job = host.github_pull_request("topic", 1);
    let run = runner.run(&mut job, &[("code-scanning", "true")]).red("py:lint");
    fresh(run, "one:probe py:lint py:probe").says("::error file=py/a.py,line=1");
    assert!(host.origin.read(job.var("GITHUB_STEP_SUMMARY")).contains("1 of 4 checks failed"));
    assert!(host.origin.read(&runner.uploads["sarif"]).contains("ruff/F401"));
    assert!(host.origin.has(format!("{}/report.html", runner.uploads["checkride-gate"])));

    // The red job saved its store too.
    host.push("topic", "echo >py/a.py");
    let run = runner.run(&mut host.github_pull_request("topic", 1), &[("args", "--changed")]);
    fresh(run.green().selected("one:probe py:lint py:probe"), "py:lint py:probe");
    assert!(!runner.uploads.contains_key("sarif"));

    let changed = "one:probe py:lint py:probe";
    let run = runner.run(&mut host.github_queue("topic", 1), &[("args", "--changed --strict")]);
    fresh(run.green().selected(changed), changed);
    host.merge("refs/heads/merged", "topic");
    host.origin.sh("git merge -q merged");
    fresh(runner.run(&mut host.github_push("main", &first, 1), &[]).green(), changed);

    let saved = runner.caches.len();
    let mut job = host.github("pull_request_target", "refs/heads/main", json!({}), 1);
    fresh(runner.run(&mut job, &[]).green(), "");
    assert_eq!(runner.caches.len(), saved);
}

#[test]
fn shards_keep_a_store_each_and_merge_needs_no_checkout() {
    let host = Host::new();
    let mut runner = Runner::new(&host);
    host.push("main", "echo BAD >two/src.txt");
    for shard in 1..=2 {
        let (name, args) = (format!("shard-{shard}"), format!("--shard {shard}/2"));
        let mut job = host.github_push("main", "", 1);
        runner.run(&mut job, &[("name", &name), ("args", &args)]).omits("::error");
        let out = &runner.uploads[&format!("checkride-{name}")];
        host.origin.sh(&format!("mkdir -p ~/shards; cp -R '{out}' ~/shards/{name}"));
    }
    let mut job = host.github_push("main", "", 1);
    job.dir = host.origin.home.clone();
    runner.run(&mut job, &[("args", "merge --strict shards/*")]).red("two:probe").says("::error");
    assert_eq!(runner.caches.len(), 2);
}

#[test]
fn an_archive_with_another_checksum_is_not_run_and_arguments_stay_text() {
    let host = Host::new();
    let mut runner = Runner::new(&host);
    for (sum, cause) in
        [("0".repeat(64), "not the input sha256"), (String::new(), "Give the inputs")]
    {
        let run = runner.run(&mut host.github_push("main", "", 1), &[("sha256", &sum)]);
        run.exits(2).says(cause).ran("");
        assert!(runner.caches.is_empty() && runner.uploads.is_empty());
    }
    let inputs = [("args", "--only $(touch${IFS}made)"), ("code-scanning", "true")];
    let mut job = host.github_push("main", "", 1);
    runner.run(&mut job, &inputs).exits(2).says("unknown token '$(touch");
    assert!(!job.dir.join("made").exists() && !runner.uploads.contains_key("sarif"));

    for step in runner.action["runs"]["steps"].as_array().unwrap() {
        host.origin.write("step.bash", step["run"].as_str().unwrap_or_default());
        host.origin.run("shellcheck", &["--exclude=SC2154", "step.bash"]).exits(0);
    }
}
