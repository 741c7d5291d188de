//! Environment variables as a value, so that nothing reads the process's own behind a key's back.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

/// Directories that a package manager makes for one run, and puts on `PATH`.
const LAUNCHER_DIRS: &[&str] = &["bun-node", "xfs-", "yarn--"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Env(pub BTreeMap<OsString, OsString>);

impl Env {
    /// The variable's value. An empty one counts as unset.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(PathBuf::from)
    }

    /// The directory that the variable names, else `default` under the home directory.
    pub fn dir_or_home(&self, name: &str, default: &str) -> Option<PathBuf> {
        self.path(name).or_else(|| Some(self.path("HOME")?.join(default)))
    }

    pub fn temp_dir(&self) -> PathBuf {
        self.path("TMPDIR").unwrap_or_else(|| "/tmp".into())
    }

    /// The entries of `PATH`, in order.
    pub fn search_path(&self) -> Vec<PathBuf> {
        self.get("PATH").map(|path| std::env::split_paths(path).collect()).unwrap_or_default()
    }

    pub fn remove(&mut self, names: &[&str]) {
        self.0.retain(|name, _| names.iter().all(|unwanted| name != unwanted));
    }

    /// `PATH`, less the directories that a launcher or a git hook brings for this run alone.
    pub fn lasting_path(&self) -> Vec<PathBuf> {
        let temp = self.temp_dir();
        let is_a_launchers = |dir: &PathBuf| {
            let name = dir.file_name().unwrap_or_default().as_encoded_bytes();
            let is_temporary = dir.parent().is_some_and(|above| {
                above.ends_with(temp.strip_prefix("/").unwrap_or(&temp)) || above.ends_with("tmp")
            });
            Some(dir) == self.path("BERRY_BIN_FOLDER").as_ref()
                || name == b"git-core" && Some(dir) == self.path("GIT_EXEC_PATH").as_ref()
                || is_temporary
                    && LAUNCHER_DIRS.iter().any(|start| name.starts_with(start.as_bytes()))
        };
        self.search_path().into_iter().filter(|dir| !is_a_launchers(dir)).collect()
    }

    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.0.insert(name.into(), value.into());
    }
}

impl<K: Into<OsString>, V: Into<OsString>> FromIterator<(K, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}
