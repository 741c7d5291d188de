//! Which of cargo's stats only ask whether a file is there.
//!
//! It stats each member's `src/lib.rs` to find its targets, and the sources of the crates that it
//! builds to see if they are fresh. Its records of those builds tell the two apart.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

const LONGEST_PATH: usize = 4096;

#[derive(Default)]
pub struct Probes {
    /// The names of the packages whose builds it looked at.
    built: HashSet<String>,
    /// What those builds read outside their own packages.
    borrowed: Vec<PathBuf>,
    /// Whether a record names a place that we cannot find.
    is_uncertain: bool,
    /// For each directory, whether it belongs to a package that was not built.
    is_unbuilt: HashMap<PathBuf, bool>,
}

impl Probes {
    pub const PROGRAM: &str = "cargo";

    /// `touched` is every path that cargo looked at.
    pub fn new<'a>(touched: impl Iterator<Item = &'a Path>) -> Self {
        let mut probes = Self::default();
        for path in touched {
            let name = path.file_name().unwrap_or_default().as_bytes();
            let unit = path
                .parent()
                .filter(|dir| dir.parent().is_some_and(|it| it.ends_with(".fingerprint")));
            let package = unit.and_then(|dir| dir.file_name()?.to_str()?.rsplit_once('-'));
            probes.built.extend(package.map(|(name, _)| name.to_owned()));
            if unit.is_some() && name.starts_with(b"dep-") {
                probes.read_dep_info(&std::fs::read(path).unwrap_or_default());
            } else if name == b"output" {
                probes.read_script_output(&std::fs::read(path).unwrap_or_default());
            }
        }
        probes.is_uncertain |= probes.built.is_empty();
        probes
    }

    /// Whether no build that cargo looked at has `file` among its sources.
    pub fn is_only_probed(&mut self, file: &Path) -> bool {
        !self.is_uncertain
            && !self.borrowed.iter().any(|place| file.starts_with(place))
            && file.parent().is_some_and(|dir| self.is_in_an_unbuilt_package(dir))
    }

    /// A package's own sources count for it, and so do those of a package nested in it.
    fn is_in_an_unbuilt_package(&mut self, dir: &Path) -> bool {
        let name_in = |dir: &Path| {
            let manifest: toml::Table =
                std::fs::read_to_string(dir.join("Cargo.toml")).ok()?.parse().ok()?;
            Some(manifest.get("package")?.get("name")?.as_str()?.to_owned())
        };
        *self.is_unbuilt.entry(dir.to_owned()).or_insert_with(|| {
            let names = Vec::from_iter(dir.ancestors().filter_map(name_in));
            !names.is_empty() && names.iter().all(|name| !self.built.contains(name))
        })
    }

    /// A path outside the package is absolute, and follows its length as four bytes.
    fn read_dep_info(&mut self, bytes: &[u8]) {
        for (start, before) in (4..).zip(bytes.windows(4)) {
            let length = u32::from_le_bytes(before.try_into().expect("four bytes")) as usize;
            let path = bytes.get(start..start + length.min(LONGEST_PATH));
            if let Some(path) = path.filter(|it| it.len() == length && it.starts_with(b"/")) {
                self.borrow(path);
            }
        }
    }

    fn read_script_output(&mut self, bytes: &[u8]) {
        for (_, path) in bytes.lines().filter_map(|it| it.split_once_str("rerun-if-changed=")) {
            match path.starts_with(b"/") {
                true => self.borrow(path),
                false => self.is_uncertain |= path.contains_str(".."),
            }
        }
    }

    fn borrow(&mut self, path: &[u8]) {
        self.borrowed.extend(Path::new(OsStr::from_bytes(path)).canonicalize());
    }
}
