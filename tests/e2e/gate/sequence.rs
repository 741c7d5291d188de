//! Seeded sequences of edits to a directory tree, shared with the tree crate's property test.
//!
//! `CHECKRIDE_TEST_SEQUENCES` sets how many run, and `CHECKRIDE_TEST_SEED` the first seed; given
//! alone, it runs that one. `CHECKRIDE_TEST_STEPS` sets their length.

use std::collections::BTreeMap;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::{env, fs, thread};

/// `sub` is sometimes a file and sometimes a directory, and git sorts `sub-e` between the two.
const NAMES: &[&str] = &["a", "b c", "d.gen", "sub", "sub-e", "sub/a", "sub/f", "sub/g.gen"];
/// A file that holds this is at fault. Every other word is as long.
const FAULT: &str = "fault\n";

/// Runs `property` on each seed, on every core, until one fails.
pub fn for_each(default_count: u64, property: impl Fn(&mut Sequence) + Sync) {
    let first = number("CHECKRIDE_TEST_SEED");
    let count = number("CHECKRIDE_TEST_SEQUENCES").unwrap_or(first.map_or(default_count, |_| 1));
    let (taken, failed) = (AtomicU64::new(0), AtomicBool::new(false));
    let work = || {
        let offsets = std::iter::repeat_with(|| taken.fetch_add(1, Relaxed));
        for offset in offsets.take_while(|offset| *offset < count && !failed.load(Relaxed)) {
            let seed = first.unwrap_or(0) + offset;
            let rng = fastrand::Rng::with_seed(seed);
            property(&mut Sequence { rng, seed, steps: Vec::new(), failed: &failed });
        }
    };
    thread::scope(|scope| {
        // A run spends part of its time waiting for the file clock to tick.
        for _ in 0..2 * thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
}

/// How many edits a sequence has.
pub fn steps(default: usize) -> usize {
    number("CHECKRIDE_TEST_STEPS").map_or(default, |steps| steps as usize)
}

fn number(name: &str) -> Option<u64> {
    Some(env::var(name).ok()?.parse().expect("a whole number"))
}

/// Prints its seed and steps if it is dropped by a panic.
pub struct Sequence<'a> {
    pub rng: fastrand::Rng,
    seed: u64,
    steps: Vec<String>,
    failed: &'a AtomicBool,
}

impl Sequence<'_> {
    pub fn note(&mut self, step: impl Into<String>) {
        self.steps.push(step.into());
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// Gives each of `dirs` a few files, none at fault.
    pub fn populate(&mut self, root: &Path, dirs: &[&str]) {
        for dir in dirs {
            for _ in 0..3 {
                let (path, word) = (self.vacate(root, &[dir]), self.sound_word());
                self.write(root, &path, &word);
            }
        }
    }

    /// Makes one change to the files in `dirs`, which themselves stay.
    pub fn edit(&mut self, root: &Path, dirs: &[&str]) {
        let mut entries = list_tree(root);
        let is_ours = |path: &Path| {
            let mut splits = dirs.iter().flat_map(|dir| NAMES.iter().map(move |name| (dir, name)));
            splits.any(|(dir, name)| path == Path::new(dir).join(name))
        };
        entries.retain(|path, _| is_ours(path));
        let files = |wanted: fn(&[u8]) -> bool| {
            let is_wanted = |item: &Item| matches!(item, Item::File { bytes, .. } if wanted(bytes));
            Vec::from_iter(entries.iter().filter(|it| is_wanted(it.1)).map(|it| it.0.clone()))
        };
        // A failed check is never stored, so a tree that stayed red would test little.
        let faulty = files(|bytes| bytes == FAULT.as_bytes());
        let mends = !faulty.is_empty() && self.rng.bool();
        let Some(file) = self.rng.choice(if mends { faulty } else { files(|_| true) }) else {
            return self.populate(root, dirs);
        };
        let word = if !mends && self.rng.u8(..3) == 0 { FAULT.into() } else { self.sound_word() };
        let any = self.pick(&Vec::from_iter(entries.into_keys()));
        match self.rng.u8(..if mends { 5 } else { 13 }) {
            0 | 1 => self.write(root, &file, &word),
            2..=4 => self.overwrite_keeping_mtime(root, &file, &word),
            5 | 6 => {
                let path = self.vacate(root, dirs);
                self.write(root, &path, &word);
            }
            7 => self.remove(root, &any),
            8 | 9 => self.rename(root, &any, dirs),
            10 => self.toggle_exec_bit(root, &file),
            _ => self.link(root, &any, dirs),
        }
    }

    fn sound_word(&mut self) -> String {
        format!("word{}\n", self.rng.digit(10))
    }

    fn write(&mut self, root: &Path, path: &Path, word: &str) {
        self.note(format!("write {word:?} to {path:?}"));
        fs::write(root.join(path), word).unwrap();
    }

    fn overwrite_keeping_mtime(&mut self, root: &Path, path: &Path, word: &str) {
        let file = fs::File::open(root.join(path)).unwrap();
        let mtime = file.metadata().unwrap().modified().unwrap();
        self.write(root, path, word);
        self.note("  and put its mtime back");
        file.set_modified(mtime).unwrap();
    }

    fn remove(&mut self, root: &Path, path: &Path) {
        let place = root.join(path);
        let Ok(metadata) = place.symlink_metadata() else { return };
        self.note(format!("remove {path:?}"));
        if metadata.is_dir() { fs::remove_dir_all(place) } else { fs::remove_file(place) }.unwrap();
    }

    fn rename(&mut self, root: &Path, from: &Path, dirs: &[&str]) {
        // Seeds run side by side, and their roots can share a parent.
        let aside = root.with_extension("moving");
        self.note(format!("move {from:?} away"));
        fs::rename(root.join(from), &aside).unwrap();
        let to = self.vacate(root, dirs);
        self.note(format!("  and to {to:?}"));
        fs::rename(aside, root.join(to)).unwrap();
    }

    fn toggle_exec_bit(&mut self, root: &Path, path: &Path) {
        self.note(format!("toggle the exec bit of {path:?}"));
        let mode = root.join(path).metadata().unwrap().permissions().mode();
        fs::set_permissions(root.join(path), fs::Permissions::from_mode(mode ^ 0o111)).unwrap();
    }

    fn link(&mut self, root: &Path, referent: &Path, dirs: &[&str]) {
        let link = self.vacate(root, dirs);
        let up: PathBuf = link.iter().skip(1).map(|_| "..").collect();
        self.note(format!("link {link:?} to {referent:?}"));
        symlink(up.join(referent), root.join(link)).unwrap();
    }

    /// Picks a path, and leaves it free, in a real directory.
    fn vacate(&mut self, root: &Path, dirs: &[&str]) -> PathBuf {
        let path = Path::new(self.pick(dirs)).join(self.pick(NAMES));
        let parent = path.parent().unwrap();
        if !root.join(parent).symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            self.remove(root, parent);
            fs::create_dir_all(root.join(parent)).unwrap();
        }
        self.remove(root, &path);
        path
    }
}

impl Drop for Sequence<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.failed.store(true, Relaxed);
            eprintln!("CHECKRIDE_TEST_SEED={} fails after:\n{}", self.seed, self.steps.join("\n"));
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    File { bytes: Vec<u8>, executable: bool },
    Link(PathBuf),
    Dir,
}

/// Reads all that is below `root`, but for `.git` and `.check`, following no link.
pub fn list_tree(root: &Path) -> BTreeMap<PathBuf, Item> {
    let (mut items, mut dirs) = (BTreeMap::new(), vec![PathBuf::new()]);
    while let Some(dir) = dirs.pop() {
        for entry in fs::read_dir(root.join(&dir)).unwrap().map(Result::unwrap) {
            let (path, metadata) = (dir.join(entry.file_name()), entry.metadata().unwrap());
            let item = if path == Path::new(".git") || path == Path::new(".check") {
                continue;
            } else if metadata.is_dir() {
                dirs.push(path.clone());
                Item::Dir
            } else if metadata.is_symlink() {
                Item::Link(entry.path().read_link().unwrap())
            } else {
                let executable = metadata.permissions().mode() & 0o100 != 0;
                Item::File { bytes: fs::read(entry.path()).unwrap(), executable }
            };
            items.insert(path, item);
        }
    }
    items
}
