//! What an edit to a harness's settings or to `package.json` takes from the stop gate.

use serde_json::Value;

use super::MANIFEST;
use super::hooks::DENY_RULES;
use crate::entry::calls_checkride;
use crate::installed::{self, Installed};
use crate::json::Document;
use crate::{Harness, Hook};

/// Each loss, in words. The texts are those of the file at `path`, blank where there is none.
pub fn losses(path: &str, before: &str, after: &str) -> Vec<String> {
    if path == MANIFEST {
        return of_scripts(&value(before)["scripts"], &value(after)["scripts"]);
    }
    // Claude Code lays the local file over the shared one.
    let shared = path.replace(".local.", ".");
    let harness = Harness::ALL.into_iter().find(|it| it.settings_file() == shared);
    harness.map(|harness| of_settings(harness, before, after)).unwrap_or_default()
}

fn of_scripts(before: &Value, after: &Value) -> Vec<String> {
    let script = |scripts: &Value, name| scripts[name].as_str().map(|it| it.trim().to_owned());
    let is_gate = |scripts| script(scripts, "check").is_some_and(|it| calls_checkride(&it));
    let is_bare = |name, text: &Option<String>| match name {
        "check" => text.as_deref() == Some("checkride"),
        _ => text.is_none(),
    };
    let mut losses = Vec::new();
    for name in ["check", "precheck", "postcheck"] {
        let (was, is) = (script(before, name), script(after, name));
        let is_loss = match is_gate(before) {
            true => was != is,
            false => is_gate(after) && !is_bare(name, &is),
        };
        if is_loss {
            let now = is.map_or("gone".to_owned(), |text| format!("now `{text}`"));
            losses.push(format!("the `{name}` script, through which the gate runs, is {now}"));
        }
    }
    losses
}

fn of_settings(harness: Harness, before: &str, after: &str) -> Vec<String> {
    let entries = |text, hook| -> Vec<_> {
        let Ok(settings) = Document::parse(harness.settings_file(), text) else {
            return Vec::new();
        };
        // We would read the first of two, and the harness the last.
        if settings.only_one(&settings.top, "hooks").is_err() {
            return Vec::new();
        }
        let describe = |Installed { event, group, entry, .. }| {
            let matcher = group.map(|it| value(&it.to_string())["matcher"].take());
            (event, matcher, value(&entry.to_string()))
        };
        installed::find(&settings, harness, hook).into_iter().map(describe).collect()
    };
    let mut losses = Vec::new();
    for hook in [Hook::Gate, Hook::Protect] {
        let (was, is) = (entries(before, hook), entries(after, hook));
        if was.iter().any(|entry| !is.contains(entry)) {
            let fate = if is.is_empty() { "removed" } else { "changed" };
            losses.push(format!("the {} hook is {fate}", hook.name()));
        }
    }
    let (before, after) = (value(before), value(after));
    for rule in DENY_RULES.map(Value::from) {
        let has =
            |it: &Value| it["permissions"]["deny"].as_array().is_some_and(|it| it.contains(&rule));
        if has(&before) && !has(&after) {
            losses.push(format!("the deny rule {rule} is removed"));
        }
    }
    if before["env"]["PATH"] != after["env"]["PATH"] && !after["env"]["PATH"].is_null() {
        losses.push("`env.PATH` changed, and picks the checkride that hooks start".to_owned());
    }
    // Claude Code's and Copilot's switch, then Gemini's.
    for key in ["disableAllHooks", "hooksConfig"] {
        if before[key] != after[key] && !matches!(after[key], Value::Null | Value::Bool(false)) {
            losses.push(format!("`{key}` is now {}", after[key]));
        }
    }
    losses
}

/// Null if it does not parse.
fn value(text: &str) -> Value {
    let text = text.trim_start_matches('\u{feff}');
    jsonc_parser::parse_to_serde_value(text, &Default::default()).unwrap_or_default()
}
