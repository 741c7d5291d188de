//! Paths inside the checked repo.

use std::ffi::OsStr;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

/// A normalised path from the repo root: bytes, `/`-separated, and empty for the root itself.
#[derive(Clone, Default, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RelPath(BString);

impl RelPath {
    pub fn root() -> Self {
        Self::default()
    }

    /// Wraps a path that is already normal, such as one from git's index.
    pub fn new(normal: impl Into<Vec<u8>>) -> Self {
        Self(BString::new(normal.into()))
    }

    /// Follows `relative` as text, with its `.` and `..`. `None` if it is absolute or leaves the repo.
    pub fn resolve(&self, relative: impl AsRef<[u8]>) -> Option<Self> {
        let relative = relative.as_ref();
        if relative.starts_with(b"/") {
            return None;
        }
        relative.split(is_slash).try_fold(self.clone(), |path, part| match part {
            b"" | b"." => Some(path),
            b".." => path.parent(),
            name => Some(path.join(name)),
        })
    }

    /// `absolute` as seen from the repo at `root`, if it is inside.
    pub fn within(root: &Path, absolute: &Path) -> Option<Self> {
        // A trace has thousands of paths that are normal already, and `strip_prefix` is slow.
        let rest = absolute.as_os_str().as_bytes().strip_prefix(root.as_os_str().as_bytes());
        let is_name = |name: &[u8]| !matches!(name, b"" | b"." | b"..");
        match rest.and_then(|it| it.strip_prefix(b"/")) {
            Some(rest) if rest.split(|it| *it == b'/').all(is_name) => Some(Self::new(rest)),
            _ => Self::root().resolve(absolute.strip_prefix(root).ok()?.as_os_str().as_bytes()),
        }
    }

    /// Appends a name, or a path that is already normal.
    pub fn join(&self, tail: impl AsRef<[u8]>) -> Self {
        match (self.as_bytes(), tail.as_ref()) {
            (only, b"") | (b"", only) => Self::new(only),
            (head, tail) => Self::new([head, b"/", tail].concat()),
        }
    }

    /// Becomes `dir.join(name)`, in the room that it has.
    pub fn set_joined(&mut self, dir: &Self, name: &[u8]) {
        self.0.clear();
        self.0.reserve(dir.0.len() + 1 + name.len().max(32));
        self.0.extend_from_slice(&dir.0);
        self.0.extend((!dir.is_root()).then_some(b'/'));
        self.0.extend_from_slice(name);
    }

    pub fn parent(&self) -> Option<Self> {
        (!self.is_root()).then(|| Self::new(&self.0[..self.0.rfind_byte(b'/').unwrap_or(0)]))
    }

    /// This path, then each directory above it, ending with the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    pub fn components(&self) -> impl Iterator<Item = &[u8]> {
        self.0.split(is_slash).filter(|name| !name.is_empty())
    }

    pub fn name(&self) -> &[u8] {
        self.0.rsplit(is_slash).next().unwrap_or_default()
    }

    /// What follows `dir`, if this path is `dir` or lies below it.
    pub fn below(&self, dir: &Self) -> Option<&[u8]> {
        if dir.is_root() {
            return Some(self.as_bytes());
        }
        match self.0.strip_prefix(dir.as_bytes())? {
            rest @ [] => Some(rest),
            rest => rest.strip_prefix(b"/"),
        }
    }

    /// Whether this path is `dir` or lies below it.
    pub fn is_in(&self, dir: &Self) -> bool {
        self.below(dir).is_some()
    }

    /// The way to this path from `dir`, with `..` where it is needed.
    pub fn seen_from(&self, dir: &Self) -> String {
        let shared = self.components().zip(dir.components()).take_while(|(a, b)| a == b).count();
        let up = dir.components().skip(shared).map(|_| &b".."[..]);
        let way = Vec::from_iter(up.chain(self.components().skip(shared))).join(&b'/');
        if way.is_empty() { ".".to_owned() } else { String::from_utf8_lossy(&way).into_owned() }
    }

    /// Whether either path holds the other.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.is_in(other) || other.is_in(self)
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn as_path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.0))
    }

    /// The absolute path in the repo at `root`.
    pub fn under(&self, root: &Path) -> PathBuf {
        if self.is_root() { root.to_owned() } else { root.join(self.as_path()) }
    }
}

fn is_slash(byte: &u8) -> bool {
    *byte == b'/'
}

/// The root holds no memory, and glibc's `memcmp` is very slow on such a pointer.
impl PartialEq for RelPath {
    fn eq(&self, other: &Self) -> bool {
        self.0.len() == other.0.len() && (self.is_root() || self.0 == other.0)
    }
}

impl Hash for RelPath {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_root() { f.pad(".") } else { self.0.fmt(f) }
    }
}

impl fmt::Debug for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resolving_never_leaves_the_repo() {
        let web = RelPath::new("apps/web");
        assert_eq!(web.resolve("./../api//src/"), Some(RelPath::new("apps/api/src")));
        assert_eq!(web.resolve("../.."), Some(RelPath::root()));
        assert_eq!(web.resolve("../../../x"), None);
        assert_eq!(web.resolve("/etc"), None);
    }

    #[test]
    fn paths_are_equal_as_their_bytes_are() {
        let texts = ["", "a", "b", "a/b"];
        for (one, other) in texts.iter().flat_map(|one| texts.map(|other| (*one, other))) {
            assert_eq!(RelPath::new(one) == RelPath::new(other), one == other);
        }
    }

    #[test]
    fn a_shared_prefix_is_not_containment() {
        assert!(RelPath::new("web/a").is_in(&RelPath::new("web")));
        assert!(RelPath::new("web").is_in(&RelPath::root()));
        assert!(!RelPath::new("web-admin/a").is_in(&RelPath::new("web")));
    }
}
