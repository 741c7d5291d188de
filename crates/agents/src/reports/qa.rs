//! `qa`: folds the quality artifacts that runs have left into one page. It runs nothing.

use std::path::{Path, PathBuf};

use checkride_engine::{Error, Request};
use checkride_report::{code, prose};

use super::{bounded, fallow, mutation, row, table_head};
use crate::last_run::{Artifact, LastRun, age, baselined, narrowing, read_summary};
use crate::text::shown;

const MAX_FILE_BYTES: u64 = 64 << 20;
/// For each kind of artifact, in a repo with many targets.
const MAX_ROWS: usize = 8;

/// What an artifact says.
pub(super) struct Reading {
    pub headline: String,
    pub details: String,
}

/// `None` for JSON of another shape.
type Reader = fn(&[u8]) -> Option<Reading>;

const SLOTS: [(&str, Reader); 4] = [
    ("mutation", mutation::read),
    ("dead", fallow::dead),
    ("dupes", fallow::dupes),
    ("health", fallow::health),
];

pub fn qa(request: &Request) -> Result<String, Error> {
    let root = request.cwd.canonicalize().map_err(Error::io("read", &request.cwd))?;
    let out = Request { cwd: root.clone(), ..request.clone() }.out_dir();
    let run = read_summary(&out);
    let last = match &run {
        Ok(LastRun { summary, ended }) => format!(
            "The last run was {} with {} check(s){}{} (age: {}).",
            if summary.ok { "green" } else { "red" },
            summary.checks_run,
            narrowing(&summary.run).map(|it| format!(", {}", prose(&it))).unwrap_or_default(),
            baselined(summary).map(|it| format!(", {it} finding(s) baselined")).unwrap_or_default(),
            age(*ended),
        ),
        Err(cause) => format!("No run dates these files: {}.", prose(cause)),
    };
    let mut head = format!("# checkride qa\n\n{last}\n\n");
    head += &table_head(&["artifact", "state", "size", "age", "headline", "remedy"]);
    let mut sections = Vec::new();
    for (slot, reader) in SLOTS {
        let paths = paths(&out, slot, run.as_ref().ok());
        for path in paths.iter().take(MAX_ROWS) {
            let (name, file) = (code(&shown(path, &root)), Artifact::at(path));
            let Line { state, reading, remedy } = line(slot, path, reader, run.as_ref().ok());
            let [size, age] = file.map(|it| [it.size(), age(it.modified)]).unwrap_or_default();
            let headline = reading.as_ref().map_or("not measured", |it| &it.headline);
            head += &row(&[&name, state, &size, &age, headline, &remedy]);
            let title = format!("{slot}: {name}{}", if state == "STALE" { " (STALE)" } else { "" });
            sections.extend(reading.map(|it| (title, it.details)));
        }
        if paths.len() > MAX_ROWS {
            let rest = format!("{} more {slot}.json", paths.len() - MAX_ROWS);
            head += &row(&[&rest, "not read", "", "", "", "`checkride qa --out <its directory>`"]);
        }
    }
    Ok(bounded(&head, sections))
}

/// The root's file and each target's, or the root's place for it if there is none.
fn paths(out: &Path, slot: &str, run: Option<&LastRun>) -> Vec<PathBuf> {
    let name = format!("{slot}.json");
    let targets = run.iter().flat_map(|run| &run.summary.targets);
    let nested = targets.filter_map(|it| {
        let path = out.join(&it.name).join(&name);
        let has_run = run.is_some_and(|run| ran(run, &format!("{}:{slot}", it.name)));
        (has_run || path.exists()).then_some(path)
    });
    let mut paths: Vec<_> = nested.collect();
    if paths.is_empty() || out.join(&name).exists() {
        paths.insert(0, out.join(name));
    }
    paths
}

fn ran(run: &LastRun, name: &str) -> bool {
    let mut entries = run.summary.checks.iter().filter(|entry| !entry.skipped);
    entries.any(|entry| entry.name == name || entry.slot.as_deref() == Some(name))
}

struct Line {
    state: &'static str,
    reading: Option<Reading>,
    remedy: String,
}

fn line(slot: &str, path: &Path, reader: Reader, run: Option<&LastRun>) -> Line {
    let unread = |state, remedy: &str| Line { state, reading: None, remedy: remedy.to_owned() };
    let rerun = format!("`checkride --include {slot}`");
    let Some(file) = Artifact::at(path) else {
        return match run.map(|run| ran(run, slot)) {
            _ if path.exists() => unread("unreadable", "it is not a file"),
            Some(true) if slot == "mutation" => {
                unread("absent", "point Stryker's json reporter here")
            }
            Some(true) => unread("absent", "its tool wrote no JSON"),
            Some(false) if slot != "dead" => unread("not opted in", &rerun),
            _ => unread("absent", &rerun),
        };
    };
    if file.bytes > MAX_FILE_BYTES {
        return unread("too-large", "over 64 MiB; narrow the tool's scope");
    }
    let bytes = std::fs::read(path).unwrap_or_default();
    match reader(&bytes) {
        None if serde_json::from_slice::<serde::de::IgnoredAny>(&bytes).is_err() => {
            unread("unreadable", &rerun)
        }
        None => unread("unrecognized", "only Stryker's and fallow's reports are read"),
        reading if run.is_none_or(|run| run.postdates(&file)) => {
            Line { state: "STALE", reading, remedy: rerun }
        }
        reading => Line { state: "read", reading, remedy: String::new() },
    }
}
