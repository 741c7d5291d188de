//! Adds our entries to a harness's settings and takes them out, leaving all else as it is.

use checkride_engine::Error;
use jsonc_parser::cst::CstObject;
use serde_json::{Value, json};

use super::{Changes, HookChoice, Launcher};
use crate::gate::TIMEOUT_SECONDS;
use crate::installed::{self, Installed};
use crate::json::{self, Document, value_at};
use crate::{Harness, Hook};

/// Claude Code consults an `Edit` rule for every tool that writes a file.
pub(super) const DENY_RULES: [&str; 2] = ["Edit(**/checkride.baseline.json)", "Edit(**/.check/**)"];

pub(super) fn edit(
    changes: &mut Changes,
    harness: Harness,
    choice: &HookChoice,
    launcher: Launcher,
) -> Result<(), Error> {
    let file = harness.settings_file();
    let settings = Document::parse(file, &changes.read(file)?.unwrap_or_default())?;
    settings.only_one(&settings.top, "hooks")?;
    let (before, comments) = (settings.text(), settings.comments());
    for hook in &choice.remove {
        remove(&settings, harness, *hook)?;
    }
    for hook in &choice.add {
        add(&settings, harness, *hook, launcher)?;
    }
    let switch = value_at(&settings.top, "disableAllHooks").and_then(|it| it.as_boolean_lit());
    if !choice.add.is_empty() && switch.is_some_and(|it| it.value()) {
        changes.notes.push(format!("no hook runs while {file} sets disableAllHooks"));
    }
    match settings.text_keeping(comments) {
        text if text == before => Ok(()),
        text => {
            if harness == Harness::Codex && !choice.add.is_empty() {
                changes.notes.push("Codex runs a new hook once you trust it in /hooks".to_owned());
            }
            changes.write(file, text)
        }
    }
}

fn add(settings: &Document, harness: Harness, hook: Hook, launcher: Launcher) -> Result<(), Error> {
    if harness.is_flat() && settings.top.get("version").is_none() {
        settings.top.append("version", 1.into());
    }
    if (harness, hook) == (Harness::Claude, Hook::Protect) {
        let rules = settings.array(&settings.object(&settings.top, "permissions")?, "deny")?;
        let present: Vec<_> = rules.elements().iter().filter_map(json::string).collect();
        for rule in DENY_RULES.into_iter().filter(|rule| !present.iter().any(|it| it == rule)) {
            rules.append(rule.into());
        }
    }
    let command = launcher.command(harness, hook);
    // A command that the user has reworded is theirs.
    let is_generated = |old: &str| {
        installed::is_script_of(old, hook) && installed::other_work(old, hook).is_none()
            || Launcher::ALL.iter().any(|any| any.wrote(old, harness, hook))
    };
    let present = installed::find(settings, harness, hook);
    for (event, matcher) in harness.events(hook) {
        let list = settings.array(&settings.object(&settings.top, "hooks")?, event)?;
        match present.iter().find(|it| it.event == *event) {
            Some(old) if old.command != command && is_generated(&old.command) => {
                if let Some(key) = old.entry.get(harness.command_key()) {
                    key.set_value(command.as_str().into());
                }
            }
            Some(_) => {}
            None => drop(list.append(json::input(item(harness, hook, &command, *matcher)))),
        }
    }
    Ok(())
}

/// What goes in an event's list.
fn item(harness: Harness, hook: Hook, command: &str, matcher: Option<&str>) -> Value {
    let mut entry = match harness {
        Harness::Cursor => json!({}),
        Harness::Gemini => {
            json!({ "name": format!("checkride-{}", hook.name()), "type": "command" })
        }
        _ => json!({ "type": "command" }),
    };
    entry[harness.command_key()] = command.into();
    if hook == Hook::Gate {
        let (key, per_second) = harness.timeout_key();
        entry[key] = (TIMEOUT_SECONDS * per_second).into();
        match harness {
            Harness::Claude | Harness::Codex => entry["statusMessage"] = "Running checkride".into(),
            // Its count spans the conversation, so the gate keeps its own.
            Harness::Cursor => {
                entry["loop_limit"] = Value::Null;
                entry["failClosed"] = true.into();
            }
            Harness::Gemini | Harness::Copilot => {}
        }
    }
    match (harness.is_flat(), matcher) {
        (true, None) => entry,
        (true, Some(matcher)) => {
            entry["matcher"] = matcher.into();
            entry
        }
        (false, None) => json!({ "hooks": [entry] }),
        (false, Some(matcher)) => json!({ "matcher": matcher, "hooks": [entry] }),
    }
}

fn remove(settings: &Document, harness: Harness, hook: Hook) -> Result<(), Error> {
    for Installed { event, group, entry, command } in installed::find(settings, harness, hook) {
        if let Some(work) = installed::other_work(&command, hook) {
            return Err(Error::Usage(format!(
                "the {} hook in {} also runs `{}`; take checkride out of that command yourself",
                hook.name(),
                harness.settings_file(),
                checkride_report::short(&work)
            )));
        }
        entry.remove();
        let is_spent =
            |group: &CstObject| value_at(group, "hooks").is_some_and(|it| json::is_hollow(&it));
        group.filter(is_spent).into_iter().for_each(CstObject::remove);
        prune(settings, "hooks", &event);
    }
    if (harness, hook) == (Harness::Claude, Hook::Protect) {
        let rules = settings.top.object_value("permissions").and_then(|it| it.array_value("deny"));
        for rule in rules.map(|rules| rules.elements()).unwrap_or_default() {
            if json::string(&rule).is_some_and(|rule| DENY_RULES.contains(&rule.as_str())) {
                rule.remove();
                prune(settings, "permissions", "deny");
            }
        }
    }
    Ok(())
}

/// Removes a list that has been emptied, and then likewise the section that held it.
fn prune(settings: &Document, section: &str, list: &str) {
    let inner = settings.top.object_value(section).map(|holder| (holder, list));
    for (holder, key) in inner.into_iter().chain([(settings.top.clone(), section)]) {
        if value_at(&holder, key).is_some_and(|it| json::is_hollow(&it)) {
            holder.get(key).into_iter().for_each(|it| it.remove());
        }
    }
}
