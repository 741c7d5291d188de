//! What a config is resolved against, and reading files on either side of the repo's edge.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use checkride_model::{Env, Files, RelPath};
use jsonc_parser::ParseOptions;
use serde::de::DeserializeOwned;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub files: &'a dyn Files,
    pub env: &'a Env,
    /// The output directory, absolute.
    pub out: &'a Path,
    /// Whether a flag or a variable named it.
    pub out_given: bool,
}

impl Context<'_> {
    pub(crate) fn absolute(&self, path: &RelPath) -> PathBuf {
        path.under(self.files.root())
    }

    /// `absolute` holds no `.` or `..`, so its bytes can be compared, which every manifest needs.
    pub(crate) fn relative(&self, absolute: &Path) -> Option<RelPath> {
        let root = self.files.root().as_os_str().as_bytes();
        match absolute.as_os_str().as_bytes().strip_prefix(root)? {
            rest if rest.is_empty() || root == b"/" => Some(RelPath::new(rest)),
            rest => rest.strip_prefix(b"/").map(RelPath::new),
        }
    }

    /// Follows `path` from `dir` as text. `Err` is a place outside the repo.
    pub(crate) fn locate(&self, dir: &RelPath, path: &Path) -> Result<RelPath, PathBuf> {
        let absolute = follow(&self.absolute(dir), path);
        self.relative(&absolute).ok_or(absolute)
    }

    /// Follows a path that a config in `dir` names, which may start with `~/`.
    pub(crate) fn expand(&self, dir: &Path, path: &str) -> PathBuf {
        match path.strip_prefix("~/").zip(self.env.path("HOME")) {
            Some((rest, home)) => follow(&home, rest),
            None => follow(dir, path),
        }
    }

    pub(crate) fn is_file(&self, absolute: &Path) -> bool {
        match self.relative(absolute) {
            Some(path) => self.files.is_file(&path),
            None => absolute.is_file(),
        }
    }

    pub(crate) fn text(&self, absolute: &Path) -> io::Result<String> {
        let bytes = match self.relative(absolute) {
            Some(path) => self.files.read(&path),
            None => std::fs::read(absolute),
        };
        decode(&bytes?)
    }

    /// `Err` says why the file cannot be read or parsed.
    pub(crate) fn toml<T: DeserializeOwned>(&self, absolute: &Path) -> Result<T, String> {
        let text = self.text(absolute).map_err(|error| error.to_string())?;
        toml::from_str(&text).map_err(|error| error.message().to_owned())
    }

    /// Reads JSON that may hold comments. `None` if it cannot be read or parsed.
    pub(crate) fn json<T: DeserializeOwned>(&self, absolute: &Path) -> Option<T> {
        let text = self.text(absolute).ok()?;
        jsonc_parser::parse_to_serde_value(&text, &ParseOptions::default()).ok()
    }
}

/// `Err` names a place below `dir` that `counts`, and in which files may hide from a search.
pub(crate) fn all_readable(
    files: &dyn Files,
    dir: &RelPath,
    counts: impl Fn(&RelPath) -> bool,
) -> Result<(), String> {
    match files.unreadable(dir).into_iter().find(|(path, _)| counts(path)) {
        Some((path, cause)) => {
            Err(format!("{path} cannot be read ({cause}); mend that, or have git ignore it"))
        }
        None => Ok(()),
    }
}

/// Text without its BOM. UTF-16 would read as text that says nothing, so it is an error.
pub(crate) fn decode(bytes: &[u8]) -> io::Result<String> {
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "it is UTF-16; save it as UTF-8"));
    }
    Ok(String::from_utf8_lossy(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)).into_owned())
}

/// Joins `path` to the absolute `dir`, and folds its `.` and `..` as text.
pub(crate) fn follow(dir: &Path, path: impl AsRef<Path>) -> PathBuf {
    let mut reached = dir.to_owned();
    for part in path.as_ref().components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(reached.pop()),
            part => reached.push(part),
        }
    }
    reached
}
