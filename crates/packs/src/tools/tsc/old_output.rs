//! Whether a build read declarations that a real one would have rewritten first.
//!
//! A relative import of another project's output leads past all that a config can redirect.

use std::path::{Path, PathBuf};

use checkride_model::Command;
use serde_json::Value;

use crate::context::follow;
use crate::json::strings;

/// Why the verdict of a build through our configs cannot stand, if it read such a file.
pub(super) fn doubt(command: &Command, repo_root: &Path) -> Option<String> {
    let options = command.scratch.iter().filter_map(|(_, text)| {
        Some(serde_json::from_str::<Value>(text).ok()?["compilerOptions"].take())
    });
    let options = Vec::from_iter(options);
    let path = |options: &Value, key: &str| options[key].as_str().map(PathBuf::from);
    let moved = options.iter().filter_map(|it| path(it, "outDir").zip(path(it, "declarationDir")));
    let moved = Vec::from_iter(moved.filter(|(_, ours)| ours.iter().any(|name| name == ".tsc")));
    let records =
        options.iter().filter(|_| !moved.is_empty()).flat_map(|it| path(it, "tsBuildInfoFile"));
    let old = records.flat_map(|record| files_read(&record)).find(|read| {
        let mut fresh =
            moved.iter().filter_map(|(real, ours)| Some(ours.join(read.strip_prefix(real).ok()?)));
        fresh.any(|fresh| declarations(&fresh).is_some_and(|it| Some(it) != declarations(read)))
    })?;
    Some(format!(
        "{} is out of date, and another project imports it. A check leaves such a file alone, so \
         run: tsc --build",
        old.strip_prefix(repo_root).unwrap_or(&old).display()
    ))
}

/// The files of a project's program, from its build's record.
fn files_read(record: &Path) -> Vec<PathBuf> {
    let json = std::fs::read(record).ok().and_then(|it| serde_json::from_slice(&it).ok());
    let json: Value = json.unwrap_or_default();
    let names = json.get("fileNames").unwrap_or(&json["program"]["fileNames"]);
    strings(names).map(|name| follow(record, Path::new("..").join(name))).collect()
}

/// Its lines, less the one that names its source map.
fn declarations(file: &Path) -> Option<Vec<String>> {
    let text = std::fs::read_to_string(file).ok()?;
    Some(text.lines().filter(|it| !it.starts_with("//# source")).map(str::to_owned).collect())
}
