//! GitLab jobs that run for a merge request.

mod config;
mod rules;

use std::rc::Rc;

use checkride_findings::pattern;
use checkride_findings::regex::Captures;
use checkride_model::RelPath;
use serde_json::Value;

use self::config::Config;
use super::data::{combinations, entries, first, items, text, texts};
use super::job::Job;
use super::reader::Reader;
use super::scope::{Reach, Scope};
use super::shell::{self, Options};
use super::step::{Link, Obstacle, Source};
use super::text::{MAX_VALUE, ROOT, among};

const KEYWORDS: &str =
    "default include stages variables workflow image services cache before_script after_script";

/// Stands for the name of a merge request's branch.
const TOPIC: &str = "topic";

/// A merge request shows its own pipeline, or else that of its branch.
const PIPELINES: [&[(&str, &str)]; 2] = [
    &[
        ("CI_PIPELINE_SOURCE", "merge_request_event"),
        ("CI_MERGE_REQUEST_ID", "1"),
        ("CI_MERGE_REQUEST_IID", "1"),
        ("CI_MERGE_REQUEST_EVENT_TYPE", "detached"),
        ("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", TOPIC),
    ],
    &[("CI_PIPELINE_SOURCE", "push"), ("CI_COMMIT_BRANCH", TOPIC)],
];
const COMMON: [(&str, &str); 4] = [
    ("CI", "true"),
    ("GITLAB_CI", "true"),
    ("CI_COMMIT_REF_NAME", TOPIC),
    ("CI_DEFAULT_BRANCH", "main"),
];

pub(super) fn read(reader: &mut Reader<'_>) {
    let Some(file) = reader.sources.first(&RelPath::root(), &[".gitlab-ci.yml"]) else { return };
    let mut scope = Scope::default();
    Rc::make_mut(&mut scope.origin).in_ci = true;
    scope.set("CI_PROJECT_DIR", ROOT, Reach::Ambient);
    let config = Config::load(reader, &file, &format!("/{file}").into());
    jobs(reader, &scope, &config);
}

fn jobs(reader: &mut Reader<'_>, scope: &Scope, config: &Config) {
    let variables = config.get(reader, "variables");
    let workflow = config.get(reader, "workflow");
    let mut pipelines = Vec::new();
    for predefined in PIPELINES {
        let mut scope = scope.clone();
        COMMON
            .iter()
            .chain(predefined)
            .for_each(|(name, value)| scope.set(name, *value, Reach::Ambient));
        export(reader, &mut scope, &variables);
        if let Some(rule) = rules::deciding(&scope, &workflow) {
            export(reader, &mut scope, &rule["variables"]);
            pipelines.push(scope);
        }
    }
    let defaults = config.get(reader, "default");
    for (name, file) in
        config.names().filter(|(name, _)| !name.starts_with('.') && !among(KEYWORDS, name))
    {
        let mut job = config.job(reader, name);
        if !job.is_object() {
            reader.cannot_read(file, format!("{name} is no job"));
            continue;
        }
        for key in ["before_script", "services", "image", "tags"] {
            if job[key].is_null() && job["inherit"]["default"] != false {
                job[key] = first([&defaults[key], &config.get(reader, key)]).clone();
            }
        }
        let first_step = reader.steps.len();
        let matrix =
            items(&job["parallel"]["matrix"]).iter().flat_map(|it| combinations(entries(it)));
        let mut matrix = Vec::from_iter(matrix.take(256).map(Value::from));
        matrix.extend(matrix.is_empty().then_some(Value::Null));
        for entry in matrix {
            let chosen = pipelines.iter().find_map(|scope| {
                let mut scope = scope.clone();
                [&job["variables"], &entry]
                    .into_iter()
                    .for_each(|it| export(reader, &mut scope, it));
                rules::deciding(&scope, &job).map(|rule| (scope, rule))
            });
            let Some((scope, rule)) = chosen else { continue };
            let link = Link::new(Source::Job, file, name);
            reader.enter(&scope, link, |reader, scope| run(reader, scope, file, &job, rule));
        }
        reader.drop_repeats(first_step);
    }
}

fn run(reader: &mut Reader<'_>, mut scope: Scope, file: &RelPath, job: &Value, rule: &Value) {
    if !job["trigger"].is_null() {
        if job["trigger"]["include"].is_null() {
            return;
        }
        let child = Config::load(reader, file, &job["trigger"]["include"]);
        return jobs(reader, &scope, &child);
    }
    // One that extends a job of another repo is named already.
    if job["script"].is_null()
        && job["extends"].is_null()
        && reader.unread.iter().all(|it| it.file != *file)
    {
        reader.cannot_read_in(&scope, "it has no `script`");
    }
    export(reader, &mut scope, &rule["variables"]);
    if *first([&rule["allow_failure"], &job["allow_failure"]]) == true {
        scope.hinder(Obstacle::Ignored);
    }
    let tags = texts(&job["tags"]).join(" ").to_lowercase();
    if let Some((_, name)) =
        [("windows", "Windows"), ("macos", "macOS")].iter().find(|it| tags.contains(it.0))
    {
        Rc::make_mut(&mut scope.origin).platform = Some((*name).to_owned());
    }
    let name = |image: &Value| text(first([&image["name"], image]));
    let service = items(&job["services"]).iter().map(name).next();
    reader.job = Job { service, ..Job::default() };
    if name(&job["image"]).contains("rust:nightly") {
        reader.choose_toolchain("nightly");
    }
    let script = [texts(&job["before_script"]), texts(&job["script"])].concat().join("\n");
    shell::read(reader, &scope, &script, Options::STRICT);
    reader.job = Job::default();
}

fn export(reader: &mut Reader<'_>, scope: &mut Scope, variables: &Value) {
    for (name, value) in entries(variables) {
        let written = text(if value.is_object() { &value["value"] } else { value });
        let value =
            pattern!(r"\$(?:\$|(\w+)|\{(\w+)\})").replace_all(&written, |found: &Captures<'_>| {
                let Some(name) = found.get(1).or(found.get(2)) else { return "$".to_owned() };
                let value = scope
                    .get(name.as_str())
                    .filter(|it| it.len() * written.len() <= MAX_VALUE * 16);
                value.map_or_else(|| reader.unknown(&found[0]), str::to_owned)
            });
        scope.export(name, value);
    }
}
