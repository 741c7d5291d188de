//! A repo in memory, with each pack's marker at its root.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use checkride_model::{Files, RelPath, Wanted};

pub const ROOT: &str = "/repo";

const MARKERS: [(&str, &str); 7] = [
    ("package.json", "{}"),
    ("go.mod", "module a\n"),
    ("Cargo.toml", "[package]\nname = \"a\"\n"),
    ("pyproject.toml", "[project]\nname = \"a\"\n"),
    ("main.tf", ""),
    ("run.sh", ""),
    ("web/package.json", "{}"),
];

pub struct Repo<'a>(BTreeMap<RelPath, &'a [u8]>);

impl<'a> Repo<'a> {
    pub fn new(files: &[(RelPath, &'a [u8])]) -> Self {
        let markers = MARKERS.map(|(path, text)| (RelPath::new(path), text.as_bytes()));
        Self(markers.into_iter().chain(files.iter().cloned()).collect())
    }

    fn below(&self, dir: &RelPath) -> impl Iterator<Item = &RelPath> {
        self.0.keys().filter(move |path| *path != dir && path.is_in(dir))
    }
}

impl Files for Repo<'_> {
    fn root(&self) -> &Path {
        Path::new(ROOT)
    }

    fn is_file(&self, path: &RelPath) -> bool {
        self.0.contains_key(path)
    }

    fn is_dir(&self, path: &RelPath) -> bool {
        self.below(path).next().is_some()
    }

    fn children(&self, dir: &RelPath) -> Vec<RelPath> {
        let all = self.below(dir).flat_map(RelPath::ancestors);
        let mut children: Vec<_> = all.filter(|it| it.parent().as_ref() == Some(dir)).collect();
        children.sort();
        children.dedup();
        children
    }

    fn find(&self, dir: &RelPath, wanted: Wanted) -> Vec<RelPath> {
        self.below(dir).filter(|path| wanted(path.name())).cloned().collect()
    }

    fn is_ignored(&self, _: &RelPath) -> bool {
        false
    }

    fn read(&self, path: &RelPath) -> io::Result<Vec<u8>> {
        Ok(self.0.get(path).ok_or(io::ErrorKind::NotFound)?.to_vec())
    }
}
