//! A check's row in the summary.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use checkride_model::summary::Entry;
use checkride_model::{Action, Check, CheckReport, Judgement, Project, RawFiles};

pub(crate) fn unchanged_reason(check: &Check) -> String {
    format!("no changes under {}", check.root)
}

/// Why it misses the cache, led by why `--changed` selects it where that is something else.
pub(crate) fn with_selection(miss: &str, selected: &str) -> String {
    if miss.contains(selected) { miss.to_owned() } else { format!("{selected}; {miss}") }
}

pub(super) fn skipped(project: &Project, check: &Check, reason: String) -> CheckReport {
    bare(Entry { ok: true, skipped: true, reason: Some(reason), ..identity(project, check) })
}

/// A report with no output.
pub(super) fn bare(entry: Entry) -> CheckReport {
    CheckReport { entry, ..CheckReport::default() }
}

/// `more_args` followed the command's own.
pub(super) fn judged(
    project: &Project,
    check: &Check,
    judgement: &Judgement,
    raw: &RawFiles,
    more_args: &[OsString],
    out: &Path,
) -> Entry {
    let as_text = || format!("{}.stdout.txt", check.slot);
    let is_json = |file: &&Path| file.file_name().is_some_and(|name| *name != *as_text());
    let json = raw.stdout.as_deref().filter(is_json).and_then(|file| file.strip_prefix(out).ok());
    let mut entry = Entry {
        ok: judgement.ok,
        reason: judgement.reason.clone(),
        exit_code: Some(judgement.exit_code),
        output_file: json.map(|file| file.display().to_string()),
        ..identity(project, check)
    };
    if let Action::Spawn(command) = &check.action
        && command.wrapper.is_none()
    {
        let as_text = |word: &OsString| word.to_string_lossy().into_owned();
        let files = command.files.iter().take(if command.one_by_one { 1 } else { usize::MAX });
        entry.argv = command.argv.iter().chain(more_args).chain(files).map(as_text).collect();
        entry.pin_source = command.pin_source;
        entry.tool_version.clone_from(&command.tool_version);
        entry.toolchain_version.clone_from(&command.toolchain_version);
    }
    entry
}

pub(super) fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

fn identity(project: &Project, check: &Check) -> Entry {
    Entry {
        name: check.name.clone(),
        target: check.target.map(|at| project.targets[at].name.clone()),
        slot: (!project.targets.is_empty()).then(|| check.slot.clone()),
        pack: check.pack,
        cwd: (!check.root.is_root()).then(|| check.root.to_string()),
        adapter: check.adapter.clone(),
        description: check.description.clone(),
        origin: check.origin,
        detected_by: check.detected_by.clone(),
        ..Entry::default()
    }
}
