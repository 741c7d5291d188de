//! Finds a preset as Node's `require.resolve` would, without Node.

use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use serde_json::{Map, Value};

use crate::Read;

/// A file's path and bytes.
type Found = (PathBuf, Vec<u8>);

#[derive(Debug, thiserror::Error)]
pub enum Unresolved {
    #[error("there is no file {}; a path starts from the file that holds it", .0.display())]
    NoFile(PathBuf),
    #[error(r#"no node_modules above holds it; install the package, or start a path with "./""#)]
    NotInstalled,
    #[error("the package has no JSON file for {0:?}; check its \"exports\" or \"main\"")]
    NotExported(String),
    #[error("{} is a script; a preset must be JSON", .0.display())]
    Script(PathBuf),
    #[error("cannot read {}: {}", .0.display(), .1)]
    Unreadable(PathBuf, io::Error),
}

/// The preset that `name` means in the file at `from`.
pub fn resolve(name: &str, from: &Path, read: Read<'_>) -> Result<Found, Unresolved> {
    let dir = from.parent().unwrap_or(from);
    let found = if matches!(name.split('/').next(), Some("" | "." | "..")) {
        let path = normal(&dir.join(name));
        file_or_directory(&path, read)?.ok_or(Unresolved::NoFile(path))?
    } else {
        installed(name, dir, read)?
    };
    match found.0.extension().and_then(|extension| extension.to_str()) {
        Some("js" | "cjs" | "mjs" | "ts") => Err(Unresolved::Script(found.0)),
        _ => Ok(found),
    }
}

/// `path` with its links followed. One that is not on disk, as in an old commit, stays as it is.
pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn installed(name: &str, dir: &Path, read: Read<'_>) -> Result<Found, Unresolved> {
    let slashes_in_name = usize::from(name.starts_with('@'));
    let end = name.match_indices('/').nth(slashes_in_name).map_or(name.len(), |(end, _)| end);
    let subpath = format!(".{}", &name[end..]);
    for ancestor in dir.ancestors() {
        // A workspace's package is a link, and an old commit only knows the place that it leads to.
        let package = real(&ancestor.join("node_modules").join(&name[..end]));
        let manifest = manifest(&package, read)?;
        let found = match manifest.as_ref().map(|manifest| &manifest["exports"]) {
            None | Some(Value::Null) => file_or_directory(&normal(&package.join(&subpath)), read)?,
            Some(exports) => match exported(exports, &subpath) {
                Some(target) => file(normal(&package.join(target)), read)?,
                None => None,
            },
        };
        if found.is_some() || manifest.is_some() {
            return found.ok_or(Unresolved::NotExported(subpath));
        }
    }
    Err(Unresolved::NotInstalled)
}

/// The file that a manifest's `exports` gives for `subpath`.
fn exported(exports: &Value, subpath: &str) -> Option<String> {
    match exports.as_object().filter(|map| map.keys().any(|key| key.starts_with('.'))) {
        Some(subpaths) => match subpaths.get(subpath) {
            Some(target) => chosen(target)?.map(str::to_owned),
            None => by_pattern(subpaths, subpath),
        },
        None if subpath == "." => chosen(exports)?.map(str::to_owned),
        None => None,
    }
}

fn by_pattern(subpaths: &Map<String, Value>, subpath: &str) -> Option<String> {
    let matches = subpaths.iter().filter_map(|(pattern, target)| {
        let (before, after) = pattern.split_once('*')?;
        let star = subpath.strip_prefix(before)?.strip_suffix(after)?;
        Some(((before.len(), after.len()), star, target))
    });
    let (_, star, target) = matches.max_by_key(|(specificity, ..)| *specificity)?;
    Some(chosen(target)??.replace('*', star))
}

/// Follows conditions and fallbacks to a target. `Some(None)` is null, which hides the subpath.
fn chosen(target: &Value) -> Option<Option<&str>> {
    match target {
        Value::Null => Some(None),
        Value::String(path) if path.starts_with("./") => Some(Some(path)),
        Value::Array(fallbacks) => Some(fallbacks.iter().find_map(|target| chosen(target)?)),
        Value::Object(conditions) => conditions
            .iter()
            .filter(|(name, _)| matches!(name.as_str(), "node" | "require" | "default"))
            .find_map(|(_, target)| chosen(target)),
        _ => None,
    }
}

fn file_or_directory(path: &Path, read: Read<'_>) -> Result<Option<Found>, Unresolved> {
    if let Some(found) = first_file([path.to_owned(), path.with_added_extension("json")], read)? {
        return Ok(Some(found));
    }
    let manifest = manifest(path, read)?.unwrap_or_default();
    let main = manifest["main"].as_str().map(|main| normal(&path.join(main)));
    let from_main = main.into_iter().flat_map(|main| {
        [main.clone(), main.with_added_extension("json"), main.join("index.json")]
    });
    first_file(from_main.chain([path.join("index.json")]), read)
}

fn manifest(package: &Path, read: Read<'_>) -> Result<Option<Value>, Unresolved> {
    let Some((path, bytes)) = file(package.join("package.json"), read)? else { return Ok(None) };
    serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0)
        .map(Some)
        .map_err(|error| Unresolved::Unreadable(path, error.into()))
}

fn first_file(
    paths: impl IntoIterator<Item = PathBuf>,
    read: Read<'_>,
) -> Result<Option<Found>, Unresolved> {
    paths.into_iter().find_map(|path| file(path, read).transpose()).transpose()
}

fn file(path: PathBuf, read: Read<'_>) -> Result<Option<Found>, Unresolved> {
    use ErrorKind::{IsADirectory, NotADirectory, NotFound};
    match read(&path) {
        Ok(bytes) => Ok(Some((path, bytes))),
        Err(error) if matches!(error.kind(), NotFound | IsADirectory | NotADirectory) => Ok(None),
        Err(error) => Err(Unresolved::Unreadable(path, error)),
    }
}

/// `path` without its `.` and `..`.
fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(component);
        }
    }
    normal
}
