//! `pack`: the tarball holds all that `package.json` promises, and no sources or tests.

use std::collections::BTreeSet;
use std::path::Path;

use checkride_model::{RawFiles, RelPath};
use serde_json::{Value, json};

use crate::builtin::{BuiltinRun, read_json, to_json};
use crate::verdicts::json_on_stdout;

const ENTRY_KEYS: [&str; 5] = ["exports", "main", "types", "typings", "bin"];
const PRIVATE_DIRS: [&str; 6] = ["src", "test", "docs", "scripts", ".check", ".stryker-tmp"];
const DECLARATIONS: [&str; 3] = [".d.ts", ".d.mts", ".d.cts"];

pub(crate) fn conclude(root: &Path, exit_code: i32, raw: &RawFiles) -> Result<BuiltinRun, String> {
    let listing = json_on_stdout(raw).unwrap_or_default();
    let files = packed(&listing).filter(|_| exit_code == 0).ok_or_else(|| {
        let said = ["message", "summary"].iter().find_map(|key| listing["error"][key].as_str());
        let cause = said.map(|text| format!(": {text}")).unwrap_or_default();
        format!("the package manager listed no files (exit {exit_code}){cause}")
    })?;
    let required = required(&read_json(root, "package.json")?, &files);
    let missing: Vec<_> = required.iter().filter(|path| !files.contains(&path.as_str())).collect();
    let extra = files.iter().filter(|path| !required.contains(**path));
    let forbidden: Vec<_> = extra.filter_map(|path| Some((path, forbidding(path)?))).collect();
    if missing.is_empty() && forbidden.is_empty() {
        return Ok(BuiltinRun::finished(to_json(&json!({ "ok": true, "files": files })), None));
    }
    let lacks = missing.iter().map(|path| format!("check-pack: the tarball lacks {path}"));
    let holds = (forbidden.iter())
        .map(|(path, pattern)| format!("check-pack: the tarball holds {path} ({pattern})"));
    let complaint = lacks.chain(holds).collect::<Vec<_>>().join("\n");
    let forbidden: Vec<_> = forbidden
        .iter()
        .map(|(path, pattern)| json!({ "path": path, "pattern": pattern }))
        .collect();
    let report = json!({ "ok": false, "missing": missing, "forbidden": forbidden });
    Ok(BuiltinRun::finished(to_json(&report), Some(complaint)))
}

/// pnpm prints one tarball; npm, a list or a map of them.
fn packed(listing: &Value) -> Option<Vec<&str>> {
    let tarball = match listing {
        Value::Array(all) if all.len() == 1 => &all[0],
        Value::Object(all) if all.len() == 1 => all.values().next()?,
        one => one,
    };
    tarball["files"].as_array()?.iter().map(|file| file["path"].as_str()).collect()
}

fn required(package: &Value, files: &[&str]) -> BTreeSet<String> {
    // npm takes any case and ending.
    let is_a_readme =
        |it: &&&str| it.split('.').next().is_some_and(|it| it.eq_ignore_ascii_case("readme"));
    let readme = files.iter().find(is_a_readme).unwrap_or(&"README.md");
    let mut required = BTreeSet::from([(*readme).to_owned()]);
    for key in ENTRY_KEYS {
        // pnpm publishes these in place of the package's own.
        let mut pending = vec![package["publishConfig"].get(key).unwrap_or(&package[key])];
        while let Some(value) = pending.pop() {
            match value {
                Value::Object(table) => pending.extend(table.values()),
                Value::Array(list) => pending.extend(list),
                Value::String(path) if !path.contains('*') && !path.ends_with('/') => {
                    let path =
                        RelPath::root().resolve(path).map_or(path.clone(), |it| it.to_string());
                    // Node completes a `main`.
                    let completed = [".js", "/index.js"].map(|ending| format!("{path}{ending}"));
                    let found =
                        completed.into_iter().find(|it| key == "main" && files.contains(&&**it));
                    required.insert(found.unwrap_or(path));
                }
                _ => {}
            }
        }
    }
    required
}

/// The rule that keeps a file out of a tarball.
fn forbidding(path: &str) -> Option<String> {
    let unmapped = path.strip_suffix(".map").unwrap_or(path);
    if path.starts_with("dist/") && DECLARATIONS.iter().any(|ending| unmapped.ends_with(ending)) {
        None
    } else if path.ends_with(".ts") {
        Some("*.ts".to_owned())
    } else if path.contains(".test.") {
        Some("*.test.*".to_owned())
    } else {
        path.split('/').find(|name| PRIVATE_DIRS.contains(name)).map(|name| format!("{name}/"))
    }
}
