//! What a check reads beyond the repo: configs by content, and programs by stat or content.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use checkride_model::{Digest, Hasher};
use rustix::fs::FileType;
use rustix::io::Errno;

use crate::found::Disk;
use crate::hashing::DigestError;
use crate::programs::{Entries, Programs, is_program};
use crate::read::{open, sorted_names};
use crate::stamp::Stamp;

/// The most files in a config directory.
const MAX_CONFIG_FILES: usize = 2_000;

/// The most files in a tree that counts by stat.
const MAX_TREE_FILES: usize = 250_000;

/// What stood at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seen {
    pub digest: Digest,
    /// Differs after any write, even one that was put back.
    pub stamps: Digest,
}

/// Remembers each answer, so that checks keyed together look at a path once.
#[derive(Default)]
pub struct Outside {
    configs: HashMap<PathBuf, Result<Option<Seen>, DigestError>>,
    tools: HashMap<PathBuf, Result<Option<Digest>, DigestError>>,
    trees: HashMap<PathBuf, Result<Option<Digest>, DigestError>>,
    contents: HashMap<PathBuf, Result<Option<Digest>, DigestError>>,
    /// The digests behind `tool_content`, for the caller to keep between runs.
    pub tool_digests: Option<Disk>,
    pub programs: Programs,
    /// How often it has forgotten.
    pub moment: u64,
}

impl Outside {
    /// Anything may have been written since it last looked.
    pub fn forget(&mut self) {
        self.moment += 1;
        self.configs.clear();
        self.tools.clear();
        self.trees.clear();
        self.contents.clear();
        self.tool_digests.iter_mut().for_each(Disk::forget);
        self.programs.forget();
    }

    /// The content of a config file or directory, if there is one.
    pub fn config(&mut self, path: &Path) -> Result<Option<Seen>, DigestError> {
        if let Some(known) = self.configs.get(path) {
            return known.clone();
        }
        let seen = read_config(path, &mut { MAX_CONFIG_FILES }).map_err(|it| unreadable(path, &it));
        self.configs.insert(path.to_owned(), seen.clone());
        seen
    }

    /// The stat of a program, or of each entry in a directory of them.
    pub fn tool(&mut self, path: &Path) -> Result<Option<Digest>, DigestError> {
        self.tools.entry(path.to_owned()).or_insert_with(|| stat_tool(path)).clone()
    }

    /// As `tool`, by what a fresh install leaves the same: a file's bytes, and a directory's name.
    pub fn tool_content(
        &mut self,
        path: &Path,
        repo: &Path,
    ) -> Result<Option<Digest>, DigestError> {
        let disk = self.tool_digests.get_or_insert_default();
        let read = || read_tool(path, disk, repo);
        self.contents.entry(path.to_owned()).or_insert_with(read).clone()
    }

    /// The stat of a file, or of each file at any depth in a directory, less caches and the `repo`.
    pub fn tree(&mut self, path: &Path, repo: &Path) -> Result<Option<Digest>, DigestError> {
        let walk = || stat_tree(path, repo).map_err(|it| unreadable(path, &it));
        self.trees.entry(path.to_owned()).or_insert_with(walk).clone()
    }

    /// The first program called `name` in these directories.
    pub fn find_program<'a>(dirs: impl Iterator<Item = &'a Path>, name: &Path) -> Option<PathBuf> {
        let is_there =
            |path: &PathBuf| stamp(path).ok().flatten().is_some_and(|it| is_program(&it));
        dirs.map(|dir| dir.join(name)).find(is_there)
    }
}

pub(crate) fn unreadable(path: &Path, error: &io::Error) -> DigestError {
    DigestError::Unreadable { path: path.display().to_string(), cause: error.to_string() }
}

pub(crate) fn stamp(path: &Path) -> io::Result<Option<Stamp>> {
    match rustix::fs::stat(path) {
        Ok(stat) => Ok(Some(Stamp::of(&stat))),
        // A tool cannot see into a closed directory either.
        Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::ACCESS) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

fn stat_tool(path: &Path) -> Result<Option<Digest>, DigestError> {
    let stamp = stamp(path).map_err(|it| unreadable(path, &it))?;
    if stamp.is_none_or(|it| it.file_type() != FileType::Directory) {
        return Ok(stamp.map(|it| it.digest()));
    }
    let mut hasher = Hasher::new("tools");
    for (name, stamp) in Entries::of(path, None)?.stamped() {
        hasher.field(name).field(stamp.digest().0);
    }
    Ok(Some(hasher.finish()))
}

fn read_tool(path: &Path, disk: &mut Disk, repo: &Path) -> Result<Option<Digest>, DigestError> {
    let mut content = |path: &Path, stamp: Stamp| {
        let mut of_file = || {
            let real = if path.is_symlink() { &path.canonicalize().ok()? } else { path };
            Some(Digest::of_value((disk.digest(real, repo)?, stamp.is_executable())))
        };
        match stamp.file_type() {
            FileType::RegularFile => of_file().unwrap_or_else(|| stamp.digest()),
            _ => Digest::of("no file"),
        }
    };
    let stamp = stamp(path).map_err(|it| unreadable(path, &it))?;
    if stamp.is_none_or(|it| it.file_type() != FileType::Directory) {
        return Ok(stamp.map(|it| content(path, it)));
    }
    let mut hasher = Hasher::new("tools");
    for (name, stamp) in Entries::of(path, None)?.stamped().filter(|it| it.0 != b"__pycache__") {
        hasher.field(name).field(content(&path.join(OsStr::from_bytes(name)), stamp).0);
    }
    Ok(Some(hasher.finish()))
}

fn stat_tree(top: &Path, repo: &Path) -> io::Result<Option<Digest>> {
    let (mut hasher, mut files) = (Hasher::new("tree"), 0);
    let (mut pending, mut entered) = (vec![top.to_owned()], HashSet::from([repo.to_owned()]));
    while let Some(path) = pending.pop() {
        let Some(stamp) = stamp(&path)? else { continue };
        if stamp.file_type() != FileType::Directory {
            hasher.field(path.as_os_str().as_bytes()).field(stamp.digest().0);
            files += 1;
        } else if entered.insert(path.canonicalize()?) {
            let mut names = sorted_names(open(&path)?)?;
            let is_a_cache = path != top && names.iter().any(|it| it == b"CACHEDIR.TAG");
            names.retain(|it| !is_a_cache && !matches!(&it[..], b".git" | b"__pycache__"));
            pending.extend(names.iter().map(|name| path.join(OsStr::from_bytes(name))));
        }
        if files > MAX_TREE_FILES {
            return Err(io::Error::other(format!("it holds over {MAX_TREE_FILES} files")));
        }
    }
    Ok((files > 0).then(|| hasher.finish()))
}

fn read_config(path: &Path, budget: &mut usize) -> io::Result<Option<Seen>> {
    let Some(stamp) = stamp(path)? else { return Ok(None) };
    *budget = budget
        .checked_sub(1)
        .ok_or_else(|| io::Error::other(format!("it holds over {MAX_CONFIG_FILES} files")))?;
    let (mut content, mut stamps) = (Hasher::new("config"), Hasher::new("stamps"));
    match stamp.file_type() {
        FileType::RegularFile => {
            content.field(Digest::of_reader(open(path)?)?.0);
            stamps.field(stamp.digest().0);
        }
        FileType::Directory => {
            for name in sorted_names(open(path)?)? {
                if let Some(seen) = read_config(&path.join(OsStr::from_bytes(&name)), budget)? {
                    content.field(name).field(seen.digest.0);
                    stamps.field(seen.stamps.0);
                }
            }
        }
        _ => drop(content.field("special")),
    }
    Ok(Some(Seen { digest: content.finish(), stamps: stamps.finish() }))
}
