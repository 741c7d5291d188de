//! GitHub workflows that run for a pull request.

mod actions;
mod expression;
mod matrix;
mod steps;

use std::collections::BTreeSet;
use std::rc::Rc;

use checkride_model::RelPath;
use serde_json::{Map, Value, json};

use self::expression::Contexts;
use super::branches::may_match_a_topic;
use super::data::{self, entries, first, text, texts};
use super::job::Job;
use super::reader::Reader;
use super::scope::{Reach, Scope};
use super::step::{Link, Obstacle, Source};
use super::text::{ROOT, among, is_known};

const WORKFLOWS: &str = ".github/workflows";

pub(super) fn read(reader: &mut Reader<'_>) {
    for file in reader.sources.children(&RelPath::new(WORKFLOWS)) {
        if !file.name().ends_with(b".yml") && !file.name().ends_with(b".yaml") {
            continue;
        }
        let Some(workflow) = data::yaml(reader, &file) else { continue };
        if !workflow.is_null() && (workflow["on"].is_null() || !workflow["jobs"].is_object()) {
            reader.cannot_read(&file, "it lacks `on` or `jobs`");
        }
        let Some(event) = event(&workflow["on"]) else { continue };
        reader.refuel();
        let mut scope = Scope::default();
        Rc::make_mut(&mut scope.origin).in_ci = true;
        let ambient = [("CI", "true"), ("GITHUB_ACTIONS", "true"), ("RUNNER_OS", "Linux")];
        for (name, value) in ambient.into_iter().chain([("GITHUB_EVENT_NAME", event)]) {
            scope.set(name, value, Reach::Ambient);
        }
        scope.set("GITHUB_WORKSPACE", ROOT, Reach::Ambient);
        jobs(reader, &scope, &file, &workflow, &Contexts::new(event));
    }
}

/// The event by which a pull request's commits start the workflow.
fn event(on: &Value) -> Option<&'static str> {
    let has = |name: &str| on.get(name).is_some() || texts(on).iter().any(|it| it == name);
    let follows_commits = |name: &&str| {
        let types = texts(&on[name]["types"]);
        has(name)
            && (types.is_empty()
                || types.iter().any(|it| among("opened synchronize checks_requested", it)))
    };
    // A push to a branch shows on its pull request too.
    let push = &on["push"];
    let is_any_branch = match &push["branches"] {
        Value::Null => {
            push["tags"].is_null() && push["tags-ignore"].is_null()
                || !push["branches-ignore"].is_null()
        }
        branches => texts(branches)
            .iter()
            .any(|it| it.contains('*') && !it.starts_with('!') && may_match_a_topic(it)),
    };
    let named =
        ["pull_request", "pull_request_target", "merge_group"].into_iter().find(follows_commits);
    named.or((has("push") && is_any_branch).then_some("push"))
}

fn jobs(
    reader: &mut Reader<'_>,
    scope: &Scope,
    file: &RelPath,
    workflow: &Value,
    contexts: &Contexts,
) {
    let mut skipped = BTreeSet::new();
    for (id, job) in entries(&workflow["jobs"]) {
        let condition = text(&job["if"]);
        let runs_anyway = condition.contains("always()") || condition.contains("cancelled()");
        let mut scope = scope.clone();
        if !runs_anyway && texts(&job["needs"]).iter().any(|it| skipped.contains(it))
            || !contexts.allows(&mut scope, &job["if"])
        {
            skipped.insert(id.clone());
            continue;
        }
        let first_step = reader.steps.len();
        reader.enter(&scope, Link::new(Source::Job, file, id), |reader, scope| {
            for (contexts, platform) in matrix::runs(reader, job, contexts) {
                let mut scope = scope.clone();
                Rc::make_mut(&mut scope.origin).platform = platform;
                if reader.spend(&scope) {
                    run(reader, scope, workflow, job, &contexts);
                }
            }
        });
        reader.drop_repeats(first_step);
    }
}

/// One entry of a job's matrix.
fn run(
    reader: &mut Reader<'_>,
    mut scope: Scope,
    workflow: &Value,
    job: &Value,
    contexts: &Contexts,
) {
    if let Some(uses) = job["uses"].as_str() {
        return call(reader, &scope, uses, &job["with"], contexts);
    }
    if !job["steps"].is_array() {
        reader.cannot_read_in(&scope, "it has neither `steps` nor `uses`");
    }
    let service = entries(&job["services"]).next().map(|(name, _)| name.clone());
    reader.job = Job { service, ..Job::default() };
    if contexts.is_true(reader, &scope, &job["continue-on-error"]) {
        scope.hinder(Obstacle::Ignored);
    }
    for env in [&workflow["env"], &job["env"]] {
        export(reader, &mut scope, env, contexts);
    }
    let default = |key: &str| first([job, workflow].map(|it| &it["defaults"]["run"][key]));
    let defaults =
        json!({"shell": default("shell"), "working-directory": default("working-directory")});
    steps::read(reader, scope, &job["steps"], &defaults, contexts);
    reader.job = Job::default();
}

/// A reusable workflow.
fn call(reader: &mut Reader<'_>, scope: &Scope, uses: &str, with: &Value, contexts: &Contexts) {
    let Some(file) = local(uses) else {
        return reader
            .cannot_read_in(scope, &format!("it calls {uses}, which is not in this repo"));
    };
    let Some(workflow) = data::yaml(reader, &file) else { return };
    let declared = &workflow["on"]["workflow_call"]["inputs"];
    let inputs = inputs(reader, scope, declared, with, contexts);
    jobs(reader, scope, &file, &workflow, &contexts.with("inputs", inputs.into()));
}

/// The path of a workflow or an action in this repo.
fn local(uses: &str) -> Option<RelPath> {
    RelPath::root().resolve(uses.strip_prefix("./").or(uses.strip_prefix("$/"))?)
}

fn inputs(
    reader: &mut Reader<'_>,
    scope: &Scope,
    declared: &Value,
    with: &Value,
    contexts: &Contexts,
) -> Map<String, Value> {
    let defaults = entries(declared).map(|(name, it)| (name, &it["default"]));
    let all = defaults.chain(entries(with));
    all.map(|(name, value)| (name.clone(), contexts.evaluate(reader, scope, value))).collect()
}

/// Sets the variables of an `env` key. Gives the first secret among them that a check may need.
fn export(
    reader: &mut Reader<'_>,
    scope: &mut Scope,
    env: &Value,
    contexts: &Contexts,
) -> Option<String> {
    let (outer, mut secret) = (scope.clone(), None);
    for (name, value) in entries(&contexts.evaluate(reader, &outer, env)) {
        let value = text(value);
        // These lift a rate limit, or reach a cache or a dashboard.
        let is_optional = ["GITHUB_", "GH_", "CODECOV_", "COVERALLS_", "TURBO_", "NX_"]
            .iter()
            .any(|prefix| name.starts_with(prefix));
        if !is_known(&value) && !is_optional {
            let written = reader.unknowns.shown(&value);
            let is_secret = written.contains("secrets.") && !written.contains("GITHUB_TOKEN");
            secret = secret.or(is_secret.then(|| name.clone()));
        }
        scope.export(name, value);
    }
    secret
}
