//! The least that the `affected` scenario can take: the system calls that the cache's rules ask
//! for, and the two checks. It has no config, git, hashing or store, and gives no verdict.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use rayon::prelude::*;
use rustix::fs::{AtFlags, Dir, DirEntry, Mode, OFlags};

struct Listed {
    path: PathBuf,
    entries: Vec<DirEntry>,
}

fn main() {
    let packages =
        BTreeSet::from_iter(fs::read_dir("packages").unwrap().map(|it| it.unwrap().path()));
    let leaf = packages.last().expect("a repo from monorepo.py");
    // The leaf's test names each package that it depends on.
    let test = fs::read_to_string(leaf.join("test.sh")).unwrap();
    let is_in_scope =
        |it: &&PathBuf| *it == leaf || test.contains(&*it.file_name().unwrap().to_string_lossy());
    let (in_scope, others): (Vec<_>, Vec<_>) = packages.iter().partition(is_in_scope);
    let search_path = std::env::var_os("PATH").unwrap();
    let search_path = std::env::split_paths(&search_path).filter_map(|it| it.canonicalize().ok());
    let search_path = BTreeSet::from_iter(search_path);

    let programs = || search_path.par_iter().flat_map_iter(|dir| list(dir, false)).collect();
    let tree = || {
        others.into_par_iter().for_each(|package| drop(list(package, true)));
        in_scope.into_par_iter().flat_map_iter(|package| list(package, true)).collect()
    };
    let (programs, scope): (Vec<_>, Vec<_>) = rayon::join(programs, tree);

    let start = |script| Command::new("sh").arg(script).current_dir(leaf).spawn().unwrap();
    let finish = |mut check: Child| {
        assert!(check.wait().unwrap().success());
        scope.par_iter().chain(&programs).for_each(|it| it.stat(it.open().as_fd()));
    };
    let lint = start("lint.sh");
    scope.par_iter().for_each(Listed::read);
    finish(lint);
    finish(start("test.sh"));
}

/// Lists and stats through one descriptor.
fn list(path: &Path, goes_deeper: bool) -> Vec<Listed> {
    let mut dir = Dir::new(File::open(path).unwrap()).unwrap();
    let entries = dir.by_ref().flatten().filter(|it| !it.file_name().to_bytes().starts_with(b"."));
    let listed = Listed { path: path.to_owned(), entries: entries.collect() };
    listed.stat(dir.fd().unwrap());
    let below = listed.entries.iter().filter(|it| goes_deeper && it.file_type().is_dir());
    let below = below.flat_map(|it| list(&path.join(it.file_name().to_str().unwrap()), true));
    let mut found = Vec::from_iter(below);
    found.push(listed);
    found
}

impl Listed {
    fn open(&self) -> File {
        File::open(&self.path).unwrap()
    }

    fn stat(&self, dir: BorrowedFd) {
        let entries = self.entries.par_iter().with_min_len(64);
        entries.for_each(|it| _ = rustix::fs::statat(dir, it.file_name(), AtFlags::empty()));
    }

    fn read(&self) {
        let dir = self.open();
        for entry in self.entries.iter().filter(|it| it.file_type().is_file()) {
            let file = rustix::fs::openat(&dir, entry.file_name(), OFlags::RDONLY, Mode::empty());
            let file = file.unwrap();
            // Each generated file fits.
            rustix::io::read(&file, &mut [0; 8 << 10]).unwrap();
            rustix::fs::fstat(&file).unwrap();
        }
    }
}
