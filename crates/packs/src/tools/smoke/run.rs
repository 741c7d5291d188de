//! `smoke`: each entry of the built package loads, and exports what its types declare.

use std::path::Path;

use checkride_model::RawFiles;
use serde::Deserialize;
use serde_json::Value;

use crate::builtin::{BuiltinRun, Scratch, read_json, text_of, to_json};

const PROBE: &str = include_str!("smoke-probe.mjs");

/// Starts the probe's own line among whatever the package prints.
const MARK: &str = "checkride-smoke ";

#[derive(Deserialize)]
struct Report {
    ok: bool,
    results: Vec<EntryPoint>,
}

#[derive(Deserialize)]
struct EntryPoint {
    subpath: String,
    errors: Vec<String>,
}

pub(crate) fn prepare(root: &Path) -> Result<Vec<Scratch>, String> {
    let package = read_json(root, "package.json")?;
    if package["exports"].is_null() && !package["main"].is_string() {
        return Err("package.json has no `exports` or `main` to load".to_owned());
    }
    if !package["exports"].is_null() && !package["name"].is_string() {
        return Err("package.json needs a `name` by which to load its `exports`".to_owned());
    }
    Ok(vec![Scratch { path: root.join(".check/smoke-probe.mjs"), text: PROBE.to_owned() }])
}

pub(crate) fn conclude(exit_code: i32, raw: &RawFiles) -> Result<BuiltinRun, String> {
    let stdout = text_of(&raw.stdout);
    let line = stdout.lines().rev().find_map(|line| line.strip_prefix(MARK));
    let json = line.and_then(|line| serde_json::from_str::<Value>(line).ok());
    let (report, json) = json
        .and_then(|json| Some((Report::deserialize(&json).ok()?, json)))
        .filter(|_| exit_code == 0)
        .ok_or(format!("the process ended before the package had loaded (exit {exit_code})"))?;
    if report.results.is_empty() {
        return Err("`exports` has no entry that can be loaded".to_owned());
    }
    let errors = report.results.iter().flat_map(|EntryPoint { subpath, errors }| {
        errors.iter().map(move |error| format!("check-smoke: {subpath}: {error}"))
    });
    let complaint = (!report.ok).then(|| errors.collect::<Vec<_>>().join("\n"));
    Ok(BuiltinRun::finished(to_json(&json), complaint))
}
