//! Where and how a tool ran, which its output alone does not say.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use checkride_model::RelPath;

pub struct Context<'a> {
    pub repo_root: &'a Path,
    /// The directory that relative paths in the output start from.
    pub paths_from: &'a RelPath,
    pub argv: &'a [OsString],
}

impl Context<'_> {
    /// A path as the tool printed it, seen from the repo root.
    ///
    /// At the root a relative path stays verbatim, `./` included, because baseline keys hold it so.
    pub fn file(&self, printed: &str) -> String {
        if printed.starts_with('/') {
            let inside = RelPath::within(self.repo_root, Path::new(printed));
            return inside.map_or_else(|| printed.to_owned(), |path| path.to_string());
        }
        if printed.is_empty() || self.paths_from.is_root() {
            return printed.to_owned();
        }
        match self.paths_from.resolve(printed) {
            Some(path) => path.to_string(),
            None => self.dir().join(printed).display().to_string(),
        }
    }

    /// `paths_from` as an absolute path.
    pub fn dir(&self) -> PathBuf {
        self.paths_from.under(self.repo_root)
    }

    /// Whether no word names the tool. A script that runs it may pass any flag.
    pub fn is_wrapped(&self, names: &[&str]) -> bool {
        !self.argv.iter().any(|word| names.iter().any(|name| Path::new(word).ends_with(name)))
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.flag_value(flag).is_some()
    }

    /// The value of the last `flag=value` or `flag value`; empty if the flag ends the command.
    pub fn flag_value(&self, flag: &str) -> Option<&str> {
        let word = |at: usize| self.argv.get(at).and_then(|word| word.to_str());
        (0..self.argv.len()).rev().find_map(|at| match word(at)?.strip_prefix(flag)? {
            "" => Some(word(at + 1).unwrap_or_default()),
            rest => rest.strip_prefix('='),
        })
    }
}
