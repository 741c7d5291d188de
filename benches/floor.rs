//! The bare work of a run, in a run's order: the system calls and the hashing that the cache's rules
//! ask for, a comparison with git's index, and the leaf's two checks. It has no config, manifests,
//! commits, plan, keys, store or summary, and gives no verdict.
//!
//! Alone, it is the `affected` scenario. With `--warm` it is `noop` or `leaf`: it lists no directory
//! of the tree, hashes nothing, and runs the checks only if a file is not as the index has it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::hint::black_box;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use checkride_model::Digest;
use gix::index::{Entry, File as Index};
use rayon::prelude::*;
use rustix::fs::{AtFlags, Dir, Mode, OFlags, Stat};

struct Listed {
    path: PathBuf,
    /// Those that are no directory.
    files: Vec<Vec<u8>>,
}

fn main() {
    let is_warm = std::env::args().any(|it| it == "--warm");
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
        let look = |it: &PathBuf| if is_warm { recall(it, index) } else { list(it, index) };
        others.into_par_iter().for_each(|package| drop(look(package)));
        in_scope.into_par_iter().flat_map_iter(look).unzip()
    };
    let (programs, (scope, edited)): (Vec<_>, (Vec<_>, Vec<_>)) = rayon::join(programs, tree);
    if is_warm && !edited.contains(&true) {
        return;
    }

    let start = |script| Command::new("sh").arg(script).current_dir(leaf).spawn().unwrap();
    let finish = |mut check: Child| {
        assert!(check.wait().unwrap().success());
        scope.par_iter().chain(&programs).for_each(|it| it.stat_all(&it.open()));
    };
    let lint = start("lint.sh");
    if !is_warm {
        scope.par_iter().for_each(Listed::hash);
    }
    finish(lint);
    finish(start("test.sh"));
}

/// The directories at and below `path`, each with whether a file's size is not the index's.
fn list(path: &Path, index: &Index) -> Vec<(Listed, bool)> {
    let (listed, subdirs, dir) = Listed::read(path);
    let (tracked, skip) = tracked_below(path, index);
    let is_resized = |name: &Vec<u8>| {
        let at = tracked.binary_search_by_key(&&name[..], |it| &it.path(index)[skip..]);
        is_resized(&dir, name, &tracked[at.unwrap()])
    };
    let is_edited = listed.files.iter().filter(|name| is_resized(name)).count() > 0;
    subdirs.iter().flat_map(|it| list(it, index)).chain([(listed, is_edited)]).collect()
}

/// As `list`, with the index for a stat cache.
fn recall(path: &Path, index: &Index) -> Vec<(Listed, bool)> {
    let (mut tracked, skip) = tracked_below(path, index);
    let mut listed = Listed { path: path.to_owned(), files: Vec::new() };
    let (dir, mut is_edited, mut found) = (listed.open(), false, Vec::new());
    rustix::fs::fstat(&dir).unwrap();
    while let Some(first) = tracked.first() {
        let rest = &first.path(index)[skip..];
        let taken = if let Some(slash) = rest.iter().position(|byte| *byte == b'/') {
            let below = path.join(OsStr::from_bytes(&rest[..slash]));
            found.extend(recall(&below, index));
            tracked.partition_point(|it| it.path(index)[skip..].starts_with(&rest[..=slash]))
        } else {
            is_edited |= is_resized(&dir, rest, first);
            listed.files.push(rest.to_vec());
            1
        };
        tracked = &tracked[taken..];
    }
    found.push((listed, is_edited));
    found
}

/// With the length of their paths' common start.
fn tracked_below<'a>(path: &Path, index: &'a Index) -> (&'a [Entry], usize) {
    let prefix = [path.as_os_str().as_bytes(), b"/"].concat();
    (index.prefixed_entries(prefix.as_slice().into()).unwrap(), prefix.len())
}

fn is_resized(dir: &File, name: &[u8], indexed: &Entry) -> bool {
    stat(dir, name).unwrap().st_size != i64::from(indexed.stat.size)
}

impl Listed {
    /// With its subdirectories, and the descriptor, so that the stats need no other.
    fn read(path: &Path) -> (Self, Vec<PathBuf>, File) {
        let mut listed = Self { path: path.to_owned(), files: Vec::new() };
        let (dir, mut subdirs) = (listed.open(), Vec::new());
        for entry in Dir::new(dir.try_clone().unwrap()).unwrap().flatten() {
            match entry.file_name().to_bytes() {
                [b'.', ..] => {}
                name if entry.file_type().is_dir() => {
                    subdirs.push(path.join(OsStr::from_bytes(name)));
                }
                name => listed.files.push(name.to_vec()),
            }
        }
        rustix::fs::fstat(&dir).unwrap();
        (listed, subdirs, dir)
    }

    fn programs(path: &Path) -> Self {
        let (listed, _, dir) = Self::read(path);
        listed.stat_all(&dir);
        listed
    }

    fn open(&self) -> File {
        File::open(&self.path).unwrap()
    }

    fn stat_all(&self, dir: &File) {
        self.files.par_iter().with_min_len(64).for_each(|name| _ = stat(dir, name));
    }

    fn hash(&self) {
        // Each generated file fits.
        let (dir, mut room) = (self.open(), [0; 8 << 10]);
        for name in &self.files {
            let file = rustix::fs::openat(&dir, &name[..], OFlags::RDONLY, Mode::empty()).unwrap();
            let size = rustix::io::read(&file, &mut room).unwrap();
            rustix::fs::fstat(&file).unwrap();
            black_box(Digest::of(&room[..size]));
        }
    }
}

fn stat(dir: &File, name: &[u8]) -> Option<Stat> {
    rustix::fs::statat(dir, name, AtFlags::empty()).ok()
}
