//! Whether a build read declarations that a real one would have rewritten first.
//!
//! A relative import of another project's output leads past all that a config can redirect.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use checkride_model::Command;
use serde_json::Value;

use crate::context::follow;
use crate::json::strings;

/// Why the verdict of a build through our configs cannot stand, if it may have read such a file.
pub(super) fn stale_pass(command: &Command, repo_root: &Path) -> Option<String> {
    let configs = command.scratch.iter().flat_map(|(_, text)| serde_json::from_str::<Value>(text));
    let configs = Vec::from_iter(configs);
    let path = |it: &Value, key: &str| it["compilerOptions"][key].as_str().map(PathBuf::from);
    let moved = configs.iter().filter_map(|it| path(it, "outDir").zip(path(it, "declarationDir")));
    let moved = Vec::from_iter(moved.filter(|(_, ours)| ours.iter().any(|name| name == ".tsc")));
    if moved.is_empty() {
        return None;
    }
    let is_old = |read: &PathBuf| {
        let mut fresh =
            moved.iter().filter_map(|(real, ours)| Some(ours.join(read.strip_prefix(real).ok()?)));
        fresh.any(|fresh| match declarations(&fresh) {
            Ok(lines) => declarations(read).ok() != Some(lines),
            // Its source is gone, so a real build would leave it too.
            Err(error) => error.kind() != ErrorKind::NotFound,
        })
    };
    let shown = |file: &Path| file.strip_prefix(repo_root).unwrap_or(file).display().to_string();
    let has_sources = |config: &&Value| {
        ["files", "include"].iter().any(|list| strings(&config[list]).next().is_some())
    };
    configs.iter().filter(has_sources).flat_map(|it| path(it, "tsBuildInfoFile")).find_map(|record| {
        let (old, verb) = match files_read(&record) {
            Some(files) => (files.into_iter().find(is_old), "imports"),
            None => (moved.iter().flat_map(|(real, _)| files_in(real)).find(is_old), "may import"),
        };
        Some(format!(
            "{} is out of date, and another project {verb} it. A check leaves such a file alone, \
             so run: tsc --build",
            shown(&old?)
        ))
    })
}

/// The files of a project's program, if its build's record lists them.
fn files_read(record: &Path) -> Option<Vec<PathBuf>> {
    let json: Value = serde_json::from_slice(&std::fs::read(record).ok()?).ok()?;
    let names = json.get("fileNames").or(json["program"].get("fileNames"))?;
    Some(strings(names).map(|name| follow(record, Path::new("..").join(name))).collect())
}

fn files_in(dir: &Path) -> Vec<PathBuf> {
    let below = |entry: std::fs::DirEntry| match entry.file_type().is_ok_and(|it| it.is_dir()) {
        true => files_in(&entry.path()),
        false => vec![entry.path()],
    };
    dir.read_dir().into_iter().flatten().flatten().flat_map(below).collect()
}

/// Its lines, less the one that names its source map.
fn declarations(file: &Path) -> io::Result<Vec<String>> {
    let text = std::fs::read_to_string(file)?;
    Ok(text.lines().filter(|it| !it.starts_with("//# source")).map(str::to_owned).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The reason to fail a build that left this record and this declaration.
    fn after(record: Option<&str>, fresh: &[u8]) -> Option<String> {
        let dir = tempfile::tempdir().unwrap();
        let at = |path: &str| dir.path().join(path);
        for (name, text) in [("dist/deep", &b"old"[..]), (".tsc/deep", fresh)] {
            std::fs::create_dir_all(at(name)).unwrap();
            std::fs::write(at(name).join("a.d.ts"), text).unwrap();
        }
        record.inspect(|text| std::fs::write(at("record"), text).unwrap());
        let options = json!({
            "outDir": at("dist"), "declarationDir": at(".tsc"), "tsBuildInfoFile": at("record"),
        });
        let config = json!({ "include": ["src"], "compilerOptions": options }).to_string();
        stale_pass(
            &Command { scratch: vec![(at("config"), config)], ..Command::default() },
            dir.path(),
        )
    }

    #[test]
    fn what_cannot_be_read_proves_no_declaration_fresh() {
        let listed = Some(r#"{"fileNames": ["./dist/deep/a.d.ts"]}"#);
        for record in [listed, None, Some("{"), Some("{}")] {
            assert_eq!(after(record, b"old"), None);
            for fresh in [&b"new"[..], b"\xff"] {
                assert!(after(record, fresh).unwrap().starts_with("dist/deep/a.d.ts is out of"));
            }
        }
        assert_eq!(after(Some(r#"{"fileNames": []}"#), b"new"), None);
    }
}
