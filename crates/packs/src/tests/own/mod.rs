//! The repo's own commands, as the gate's checks.

mod hooks;
mod jobs;
mod lists;
mod scripts;
mod workspaces;

use checkride_model::{Fate, Order, Project, Reads};
use serde_json::{Value, json};

use super::{PACKAGE, Repo, argv, command, variable};
use crate::{Consumer, Context};

const TOOLS: [&str; 7] = ["eslint", "oxlint", "prettier", "tsc", "vitest", "turbo", "nx"];

/// With npm, and each of `TOOLS` installed.
fn package(manifest: Value, files: &[(&str, &str)]) -> Repo {
    let repo = Repo::new(files);
    repo.write("package.json", manifest.to_string());
    repo.write("package-lock.json", "{}");
    repo.install(&["../bin/npm", "../bin/npx"]);
    TOOLS.iter().for_each(|tool| repo.install(&[&format!("node_modules/.bin/{tool}")]));
    repo
}

fn scripts(scripts: Value) -> Repo {
    package(json!({"scripts": scripts}), &[("src/a.js", ""), ("eslint.config.js", "")])
}

fn with_ci(repo: Repo, jobs: &[&[&str]]) -> Repo {
    let job = |steps: &&[&str]| {
        let steps = Vec::from_iter(steps.iter().map(|run| json!({"run": run})));
        json!({"runs-on": "ubuntu-latest", "steps": steps})
    };
    let jobs = jobs.iter().zip('a'..).map(|(steps, name)| (name.to_string(), job(steps)));
    let workflow = json!({"on": "pull_request", "jobs": Value::from_iter(jobs)});
    repo.write(".github/workflows/ci.yml", workflow.to_string());
    repo
}

fn workspace(root: Value, turbo: Option<Value>, members: &[(&str, Value)]) -> Repo {
    let repo = package(json!({"workspaces": ["packages/*"], "scripts": root}), &[]);
    turbo.inspect(|tasks| repo.write("turbo.json", json!({"tasks": tasks}).to_string()));
    for (name, scripts) in members {
        let manifest = json!({"name": format!("@x/{name}"), "scripts": scripts});
        repo.write(&format!("packages/{name}/package.json"), manifest.to_string());
    }
    repo
}

fn without_config(repo: &Repo, consumer: &Consumer) -> Project {
    let out = repo.root.join(".check");
    let cx = Context { files: repo, env: &repo.env, out: &out, out_given: false };
    crate::resolve_as(consumer, &Default::default(), &cx).unwrap()
}

/// Each check that a default run starts, as its name and adapter.
fn started(project: &Project) -> Vec<String> {
    let on = project.checks.iter().filter(|it| !it.opt_in && it.command().is_some());
    on.map(|it| format!("{} {}", it.name, it.adapter.as_ref().unwrap())).collect()
}

fn plan(repo: &Repo) -> Vec<String> {
    started(&without_config(repo, &Consumer::default()))
}

fn fate(project: &Project, line: &str) -> Fate {
    project.commands.iter().find(|it| it.line == line).expect(line).fate.clone()
}

fn lacking(repo: &Repo) -> Vec<String> {
    let commands = without_config(repo, &Consumer::default()).commands.into_iter();
    let line = |it: checkride_model::RepoCommand| match it.fate {
        Fate::Lacking(cause) => Some(format!("{}: {cause}", it.line)),
        _ => None,
    };
    commands.filter_map(line).collect()
}
