//! The least that the `affected` scenario can take: the system calls that the cache's rules ask
//! for, and the two checks. It has no config, git, hashing or store, and gives no verdict.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use rayon::prelude::*;
use rustix::fs::{AtFlags, Mode, OFlags};

struct Listed {
    path: PathBuf,
    names: Vec<PathBuf>,
}

fn main() {
    let packages = BTreeSet::from_iter(entries("packages".as_ref()).map(|it| it.path()));
    let leaf = packages.last().expect("a repo from monorepo.py");
    // The leaf's test names each package that it depends on.
    let test = fs::read_to_string(leaf.join("test.sh")).unwrap();
    let is_in_scope =
        |it: &&PathBuf| *it == leaf || test.contains(&*it.file_name().unwrap().to_string_lossy());
    let (in_scope, others): (Vec<_>, Vec<_>) = packages.iter().partition(is_in_scope);
    let search_path = std::env::var_os("PATH").unwrap();
    let search_path = std::env::split_paths(&search_path).filter_map(|it| it.canonicalize().ok());

    others.into_par_iter().for_each(|package| drop(list(package, true)));
    let scope: Vec<_> = in_scope.into_par_iter().flat_map(|package| list(package, true)).collect();
    let programs = BTreeSet::from_iter(search_path).into_par_iter();
    let programs: Vec<_> = programs.flat_map(|dir| list(&dir, false)).collect();

    let start = |script| Command::new("sh").arg(script).current_dir(leaf).spawn().unwrap();
    let finish = |mut check: Child| {
        assert!(check.wait().unwrap().success());
        scope.par_iter().chain(&programs).for_each(Listed::stat);
    };
    let lint = start("lint.sh");
    scope.par_iter().for_each(Listed::read);
    finish(lint);
    finish(start("test.sh"));
}

fn entries(dir: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    let is_shown = |entry: &fs::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
    dir.read_dir().unwrap().flatten().filter(is_shown)
}

fn list(dir: &Path, goes_deeper: bool) -> Vec<Listed> {
    let (mut names, mut found) = (Vec::new(), Vec::new());
    for entry in entries(dir) {
        names.push(entry.file_name().into());
        if goes_deeper && entry.file_type().unwrap().is_dir() {
            found.extend(list(&entry.path(), true));
        }
    }
    let listed = Listed { path: dir.to_owned(), names };
    listed.stat();
    found.push(listed);
    found
}

impl Listed {
    fn stat(&self) {
        let dir = File::open(&self.path).unwrap();
        let names = self.names.par_iter().with_min_len(64);
        names.for_each(|name| _ = rustix::fs::statat(&dir, name, AtFlags::empty()));
    }

    fn read(&self) {
        let dir = File::open(&self.path).unwrap();
        for name in &self.names {
            let file = rustix::fs::openat(&dir, name, OFlags::RDONLY, Mode::empty());
            let mut file = File::from(file.unwrap());
            // Each generated file fits, and a directory refuses.
            let _ = file.read(&mut [0; 8 << 10]);
            file.metadata().unwrap();
        }
    }
}
