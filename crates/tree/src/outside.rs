//! What a check reads beyond the repo: configs by content, and programs by stat.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use checkride_model::{Digest, Hasher, Listing};
use rayon::prelude::*;
use rustix::fs::FileType;
use rustix::io::Errno;

use crate::hashing::Doubt;
use crate::read::open;
use crate::stamp::Stamp;

/// The most files in a config directory.
const MAX_CONFIG_FILES: usize = 2_000;
const STATS_PER_JOB: usize = 64;

/// What stood at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seen {
    pub digest: Digest,
    /// Differs after any write, even one that was put back.
    pub stamps: Digest,
}

/// Sorted by name.
type Programs = Vec<(OsString, Digest)>;

/// Remembers each answer, so that checks keyed together look at a path once.
#[derive(Default)]
pub struct Outside {
    configs: HashMap<PathBuf, Result<Option<Seen>, Doubt>>,
    dirs: HashMap<PathBuf, Result<Programs, Doubt>>,
}

impl Outside {
    /// The content of a config file or directory, if there is one.
    pub fn config(&mut self, path: &Path) -> Result<Option<Seen>, Doubt> {
        if let Some(known) = self.configs.get(path) {
            return known.clone();
        }
        let seen = read_config(path, &mut { MAX_CONFIG_FILES }).map_err(|it| unreadable(path, &it));
        self.configs.insert(path.to_owned(), seen.clone());
        seen
    }

    /// The stat of a program, or of each entry in a directory of them.
    pub fn tool(&mut self, path: &Path) -> Result<Option<Digest>, Doubt> {
        let stamp = stamp(path).map_err(|it| unreadable(path, &it))?;
        if stamp.is_none_or(|it| it.file_type() != FileType::Directory) {
            return Ok(stamp.map(|it| it.digest()));
        }
        let mut hasher = Hasher::new("tools");
        for (name, digest) in entries(path, |_| true)? {
            hasher.field(name.as_encoded_bytes()).field(digest.0);
        }
        Ok(Some(hasher.finish()))
    }

    /// Each name on a search path, with the stat of the program that it resolves to. A directory
    /// that comes with a digest counts in another way, and its programs get that digest instead.
    pub fn programs(
        &mut self,
        search_path: &[(PathBuf, Option<Digest>)],
    ) -> Result<Listing, Doubt> {
        let dirs = self.list_programs(search_path.iter().map(|(dir, _)| dir));
        let mut resolved = Vec::new();
        for (dir, (_, instead)) in dirs.iter().zip(search_path) {
            let programs = self.dirs[dir].as_ref().map_err(Doubt::clone)?;
            resolved.extend(programs.iter().map(|(name, it)| (name, instead.unwrap_or(*it))));
        }
        resolved.sort_by_key(|(name, _)| *name);
        resolved.dedup_by_key(|(name, _)| *name);
        let named = resolved.iter().map(|(name, it)| (name.as_encoded_bytes().into(), *it));
        Ok(Listing(named.collect()))
    }

    /// Looks into those of `dirs` that are new to it, and gives the real path of each.
    pub fn list_programs<'a>(&mut self, dirs: impl Iterator<Item = &'a PathBuf>) -> Vec<PathBuf> {
        // `/bin` and `/usr/bin` are often one directory.
        let real = |dir: &PathBuf| dir.canonicalize().unwrap_or_else(|_| dir.clone());
        let dirs: Vec<_> = dirs.map(real).collect();
        let unseen: HashSet<_> = dirs.iter().filter(|dir| !self.dirs.contains_key(*dir)).collect();
        self.dirs
            .par_extend(unseen.into_par_iter().map(|it| (it.clone(), entries(it, is_program))));
        dirs
    }

    /// The first program called `name` in these directories.
    pub fn find_program<'a>(dirs: impl Iterator<Item = &'a Path>, name: &Path) -> Option<PathBuf> {
        let is_there =
            |path: &PathBuf| stamp(path).ok().flatten().is_some_and(|it| is_program(&it));
        dirs.map(|dir| dir.join(name)).find(is_there)
    }
}

fn unreadable(path: &Path, error: &io::Error) -> Doubt {
    Doubt::Unreadable { path: path.display().to_string(), cause: error.to_string() }
}

fn sorted_names(dir: &Path) -> io::Result<Vec<OsString>> {
    let mut names: Vec<_> =
        dir.read_dir()?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<_>>()?;
    names.sort_unstable();
    Ok(names)
}

/// Nothing starts from a directory that cannot be searched. From one that cannot be listed it does.
fn entries(dir: &Path, wanted: fn(&Stamp) -> bool) -> Result<Programs, Doubt> {
    let doubt = |error| unreadable(dir, &error);
    if stamp(&dir.join(".")).map_err(doubt)?.is_none() {
        return Ok(Programs::default());
    }
    let (handle, names) = (open(dir).map_err(doubt)?, sorted_names(dir).map_err(doubt)?);
    let stat = |name: OsString| {
        let stat = rustix::fs::statat(&handle, &name, rustix::fs::AtFlags::empty()).ok()?;
        Some(Stamp::of(&stat)).filter(wanted).map(|stamp| (name, stamp.digest()))
    };
    Ok(names.into_par_iter().with_min_len(STATS_PER_JOB).filter_map(stat).collect())
}

fn is_program(stamp: &Stamp) -> bool {
    stamp.file_type() == FileType::RegularFile && stamp.mode & 0o111 != 0
}

fn stamp(path: &Path) -> io::Result<Option<Stamp>> {
    match rustix::fs::stat(path) {
        Ok(stat) => Ok(Some(Stamp::of(&stat))),
        // A tool cannot see into a closed directory either.
        Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::ACCESS) => Ok(None),
        Err(error) => Err(error.into()),
    }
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
            for name in sorted_names(path)? {
                if let Some(seen) = read_config(&path.join(&name), budget)? {
                    content.field(name.as_encoded_bytes()).field(seen.digest.0);
                    stamps.field(seen.stamps.0);
                }
            }
        }
        _ => drop(content.field("special")),
    }
    Ok(Some(Seen { digest: content.finish(), stamps: stamps.finish() }))
}
