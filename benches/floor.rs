//! The least that the `affected` scenario can take: the system calls and the hashing that the
//! cache's rules ask for, a comparison with git's index, and the two checks. It has no config,
//! manifests, commits, plan, keys, store or summary, and gives no verdict.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::hint::black_box;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use checkride_model::Digest;
use gix::index::File as Index;
use rayon::prelude::*;
use rustix::fs::{AtFlags, Dir, DirEntry, Mode, OFlags, Stat};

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

    let programs = || search_path.par_iter().map(|dir| Listed::programs(dir)).collect();
    let tree = || {
        let index = Index::at(".git/index", gix::hash::Kind::Sha1, true, Default::default());
        let index = Box::leak(Box::new(index.unwrap()));
        others.into_par_iter().for_each(|package| drop(Listed::tree(package, index)));
        in_scope.into_par_iter().flat_map_iter(|package| Listed::tree(package, index)).collect()
    };
    let (programs, scope): (Vec<_>, Vec<_>) = rayon::join(programs, tree);

    let start = |script| Command::new("sh").arg(script).current_dir(leaf).spawn().unwrap();
    let finish = |mut check: Child| {
        assert!(check.wait().unwrap().success());
        scope.par_iter().chain(&programs).for_each(|it| it.stat(it.open().as_fd()));
    };
    let lint = start("lint.sh");
    scope.par_iter().for_each(Listed::hash);
    finish(lint);
    finish(start("test.sh"));
}

impl Listed {
    /// With the descriptor, so that the stats need no other.
    fn new(path: &Path) -> (Self, Dir) {
        let mut dir = Dir::new(File::open(path).unwrap()).unwrap();
        let is_shown = |it: &DirEntry| !it.file_name().to_bytes().starts_with(b".");
        let entries = dir.by_ref().flatten().filter(is_shown).collect();
        (Self { path: path.to_owned(), entries }, dir)
    }

    fn programs(path: &Path) -> Self {
        let (listed, dir) = Self::new(path);
        listed.stat(dir.fd().unwrap());
        listed
    }

    /// All directories at and below `path`, each of whose files must have the index's size.
    fn tree(path: &Path, index: &Index) -> Vec<Self> {
        let (listed, dir) = Self::new(path);
        let prefix = [path.as_os_str().as_encoded_bytes(), b"/"].concat();
        let tracked = index.prefixed_entries(prefix.as_slice().into()).unwrap();
        let mut found = Vec::new();
        for entry in &listed.entries {
            let (name, stat) = (entry.file_name(), stat(dir.fd().unwrap(), entry).unwrap());
            if entry.file_type().is_dir() {
                found.extend(Self::tree(&path.join(name.to_str().unwrap()), index));
            } else {
                let at = tracked
                    .binary_search_by_key(&name.to_bytes(), |it| &it.path(index)[prefix.len()..]);
                assert_eq!(i64::from(tracked[at.unwrap()].stat.size), stat.st_size);
            }
        }
        found.push(listed);
        found
    }

    fn open(&self) -> File {
        File::open(&self.path).unwrap()
    }

    fn stat(&self, dir: BorrowedFd) {
        self.entries.par_iter().with_min_len(64).for_each(|it| _ = stat(dir, it));
    }

    fn hash(&self) {
        // Each generated file fits.
        let (dir, mut room) = (self.open(), [0; 8 << 10]);
        for entry in self.entries.iter().filter(|it| it.file_type().is_file()) {
            let file = rustix::fs::openat(&dir, entry.file_name(), OFlags::RDONLY, Mode::empty());
            let file = file.unwrap();
            let size = rustix::io::read(&file, &mut room).unwrap();
            rustix::fs::fstat(&file).unwrap();
            black_box(Digest::of(&room[..size]));
        }
    }
}

fn stat(dir: BorrowedFd, entry: &DirEntry) -> Option<Stat> {
    rustix::fs::statat(dir, entry.file_name(), AtFlags::empty()).ok()
}
