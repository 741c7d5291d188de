//! Finds our entries in a harness's settings.

use std::path::Path;
use std::time::Duration;

use jsonc_parser::cst::{CstArray, CstObject};

use crate::json::{Document, string_at};
use crate::shell::{self, program};
use crate::{Harness, Hook};

/// Programs that only lead up to a hook or answer for it, and are worth nothing without it.
const GLUE: [&str; 10] = ["{", "}", "cd", "echo", "exit", "export", "grep", "mkdir", "pwd", "true"];

pub(crate) struct Installed {
    pub event: String,
    /// The matcher's group around it, where the harness has such.
    pub group: Option<CstObject>,
    pub entry: CstObject,
    pub command: String,
}

/// Every entry that runs `hook`, whoever wrote it.
pub(crate) fn find(settings: &Document, harness: Harness, hook: Hook) -> Vec<Installed> {
    let objects = |array: Option<CstArray>| {
        array.map(|it| it.elements()).into_iter().flatten().filter_map(|it| it.as_object())
    };
    let events = settings.top.object_value("hooks").map(|hooks| hooks.properties());
    let mut found = Vec::new();
    for event in events.unwrap_or_default() {
        for item in objects(event.array_value()) {
            let (group, entries) = match harness.is_flat() {
                true => (None, vec![item]),
                false => (Some(item.clone()), objects(item.array_value("hooks")).collect()),
            };
            for entry in entries {
                let command = string_at(&entry, harness.command_key()).unwrap_or_default();
                if steps(&command).iter().any(|words| runs(words, hook)) {
                    let event = event.decoded_name().unwrap_or_default();
                    found.push(Installed { event, group: group.clone(), entry, command });
                }
            }
        }
    }
    found
}

/// How long the harness waits for the gate, if `root` installs one.
pub(crate) fn gate_timeout(root: &Path, harness: Harness) -> Option<Duration> {
    let file = harness.settings_file();
    let settings = Document::parse(file, &std::fs::read_to_string(root.join(file)).ok()?).ok()?;
    let event = harness.events(Hook::Gate)[0].0;
    let gate = find(&settings, harness, Hook::Gate).into_iter().find(|it| it.event == event)?;
    let (key, per_second) = harness.timeout_key();
    let limit = gate.entry.get(key).or_else(|| gate.entry.get("timeout")).and_then(|it| it.value());
    let limit = limit.and_then(|number| number.to_string().parse::<f64>().ok());
    let seconds = limit.filter(|it| *it > 0.0).map(|it| it / f64::from(per_second));
    Some(Duration::from_secs_f64(seconds.unwrap_or(harness.default_timeout()).min(86_400.0)))
}

/// A program of the user's that `command` runs besides `hook`.
pub(crate) fn other_work(command: &str, hook: Hook) -> Option<String> {
    let is_work = |words: &Vec<String>| {
        !runs(words, hook)
            && !GLUE.contains(&program(&words[0]))
            && words.get(1).is_none_or(|it| it != "rev-parse")
    };
    steps(command).into_iter().find(is_work).map(|words| words.join(" "))
}

/// The words of each simple command, those in the text of an `sh -c` included.
fn steps(command: &str) -> Vec<Vec<String>> {
    let inside = |words: Vec<String>| match &words[..] {
        [] => Vec::new(),
        [before @ .., flag, inner]
            if flag.starts_with('-')
                && flag.ends_with('c')
                && before.iter().any(|it| program(it).ends_with("sh")) =>
        {
            steps(inner)
        }
        _ => vec![words],
    };
    shell::commands(command).into_iter().flat_map(|it| inside(it.words)).collect()
}

fn runs(words: &[String], hook: Hook) -> bool {
    let is_call = |pair: &[String]| program(&pair[0]) == "checkride" && pair[1] == hook.name();
    !matches!(program(&words[0]), "echo" | "printf")
        && (words.windows(2).any(is_call) || is_script_of(&words.join(" "), hook))
}

/// Whether it is an entry of the npm package of the same name, which generates scripts.
pub(crate) fn is_script_of(command: &str, hook: Hook) -> bool {
    match hook {
        Hook::Gate => command.contains("/hooks/checkride-gate.sh"),
        Hook::Protect => command.contains("/hooks/checkride-protect."),
        Hook::Dirty => {
            command.contains("/hooks/checkride-dirty.sh")
                || command.contains("touch ") && command.contains(".check/.dirty")
        }
    }
}
