//! The steps of a job or of a composite action.

use checkride_model::RelPath;
use serde_json::{Value, json};

use super::expression::Contexts;
use super::{actions, export, inputs, local};
use crate::commands::data::{self, entries, first, items, text};
use crate::commands::job::below;
use crate::commands::reader::Reader;
use crate::commands::scope::{Reach, Scope};
use crate::commands::shell::{self, Options};
use crate::commands::step::{Link, Obstacle, Source};
use crate::commands::text::absolute;

pub(super) fn read(
    reader: &mut Reader<'_>,
    mut job: Scope,
    steps: &Value,
    defaults: &Value,
    contexts: &Contexts,
) {
    for step in items(steps) {
        for (name, value) in &reader.job.variables {
            job.export(name, value.clone());
        }
        let mut scope = job.clone();
        let secret = export(reader, &mut scope, &step["env"], contexts);
        if !reader.spend(&scope) || !contexts.allows(&mut scope, &step["if"]) {
            continue;
        }
        secret.into_iter().for_each(|name| scope.hinder(Obstacle::Secret(name)));
        // A later step may look at the outcome, and fail for it.
        let outcome = step["id"].as_str().map(|id| format!("steps.{id}.outcome"));
        let is_judged = outcome
            .is_some_and(|it| items(steps).iter().any(|step| text(&step["if"]).contains(&it)));
        if contexts.is_true(reader, &scope, &step["continue-on-error"]) && !is_judged {
            scope.hinder(Obstacle::Ignored);
        }
        match step["uses"].as_str() {
            Some(name) => uses(reader, scope, name, &step["with"], contexts),
            None if step["parallel"].is_array() => {
                read(reader, scope, &step["parallel"], defaults, contexts)
            }
            None if !step["run"].is_null() => {
                let (before, condition) = (reader.before(), text(&step["if"]));
                run(reader, scope.clone(), step, defaults, contexts);
                if reader.has_failed(before) && shell::is_a_steps_output(&condition) {
                    reader.fail_if(&scope, &condition);
                }
            }
            None if ["wait", "wait-all", "cancel"].iter().any(|key| step.get(key).is_some()) => {}
            None => reader.cannot_read_in(&scope, "a step has neither `run` nor `uses`"),
        }
    }
}

fn run(
    reader: &mut Reader<'_>,
    mut scope: Scope,
    step: &Value,
    defaults: &Value,
    contexts: &Contexts,
) {
    let mut setting =
        |key: &str| text(&contexts.evaluate(reader, &scope, first([&step[key], &defaults[key]])));
    let (shell, dir, script) = (setting("shell"), setting("working-directory"), setting("run"));
    reader.job.change_dir(&mut scope, &dir);
    let options = match shell.as_str() {
        "" | "sh" => Some(Options { errexit: true, pipefail: false }),
        "bash" => Some(Options::STRICT),
        line => Options::of_command(line),
    };
    match options {
        // The default there is PowerShell, whose plain commands read the same.
        Some(_) if shell.is_empty() && scope.origin.platform.as_deref() == Some("Windows") => {
            if script.contains(['\\', '`', '$']) {
                scope.hinder(Obstacle::Platform("Windows".to_owned()));
            }
            reader.quietly(|reader| shell::read(reader, &scope, &script, Options::STRICT));
        }
        Some(options) => shell::read(reader, &scope, &script, options),
        None if shell::can_fail(&script) => {
            reader.push(&scope.hindered(Obstacle::InShell), &[shell, "<test>".to_owned()]);
        }
        None => reader.push(&scope, &[shell, "<script>".to_owned()]),
    }
}

fn uses(reader: &mut Reader<'_>, scope: Scope, uses: &str, with: &Value, contexts: &Contexts) {
    let in_checkout = reader.job.checkouts.iter().find_map(|dir| below(dir, uses));
    if reader.job.other_checkouts.iter().any(|dir| below(dir, uses).is_some()) {
        return;
    }
    let Some(dir) = in_checkout.map_or_else(|| local(uses), |path| RelPath::root().resolve(path))
    else {
        let with = contexts.evaluate(reader, &scope, with);
        return actions::read(reader, scope, uses, &with);
    };
    let Some(file) = reader.sources.first(&dir, &["action.yml", "action.yaml"]) else {
        return reader.cannot_read_in(&scope, &format!("{uses} has no action.yml"));
    };
    let Some(action) = data::yaml(reader, &file) else { return };
    // An action's inputs are text, whatever their caller wrote.
    let inputs = inputs(reader, &scope, &action["inputs"], with, contexts).into();
    let inputs = entries(&inputs).map(|(name, it)| (name.clone(), text(it).into()));
    let contexts =
        contexts.with("inputs", Value::Object(inputs.collect())).in_action(&absolute(&dir));
    reader.enter(&scope, Link::new(Source::Action, &file, ""), |reader, mut scope| {
        scope.set("GITHUB_ACTION_PATH", absolute(&dir), Reach::Ambient);
        read(reader, scope, &action["runs"]["steps"], &json!({}), &contexts);
    });
}
