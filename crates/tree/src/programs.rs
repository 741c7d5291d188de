//! The programs on a search path, by stat. A run looks at them again after each batch of checks.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use checkride_model::{Digest, Listing};
use rayon::prelude::*;
use rustix::fs::{AtFlags, FileType};

use crate::hashing::DigestError;
use crate::outside::{stamp, unreadable};
use crate::read::{open, sorted_names};
use crate::stamp::{self, Stamp};

const STATS_PER_JOB: usize = 64;

/// Real directories, each with the digest that stands for its programs' stats, if one does.
type SearchPath = Vec<(PathBuf, Option<Digest>)>;

#[derive(Default)]
pub struct Programs {
    dirs: HashMap<PathBuf, Result<Entries, DigestError>>,
    /// The directories that have been looked at since anything could have been written.
    current: HashSet<PathBuf>,
    /// Where each directory was then found to be. `/bin` and `/usr/bin` are often one.
    real: HashMap<PathBuf, PathBuf>,
    /// Each holds while all of `dirs` are found as they were.
    listings: HashMap<SearchPath, (Digest, Arc<Listing>)>,
}

/// What is in a directory, through links.
#[derive(Default, PartialEq)]
pub(crate) struct Entries {
    /// The directory's stamp, if an entry made after the listing must change it.
    listed_at: Option<Stamp>,
    /// Sorted.
    names: Arc<[Vec<u8>]>,
    stamps: Vec<Option<Stamp>>,
}

impl Programs {
    pub(crate) fn forget(&mut self) {
        self.current.clear();
        self.real.clear();
    }

    /// Each name on a search path, with the stat of the program that it resolves to. A directory
    /// that comes with a digest counts in another way, and its programs get that digest instead.
    pub fn on(
        &mut self,
        search_path: &[(PathBuf, Option<Digest>)],
    ) -> Result<(Digest, Arc<Listing>), DigestError> {
        let mut real = |dir: &PathBuf| {
            let find = || dir.canonicalize().unwrap_or_else(|_| dir.clone());
            self.real.entry(dir.clone()).or_insert_with(find).clone()
        };
        let dirs: Vec<_> = search_path.iter().map(|(dir, _)| real(dir)).collect();
        self.look_at(&dirs);
        let search_path = Vec::from_iter(dirs.into_iter().zip(search_path.iter().map(|it| it.1)));
        if let Some(known) = self.listings.get(&search_path) {
            return Ok(known.clone());
        }
        let mut found = Vec::new();
        for (dir, instead) in &search_path {
            let entries = self.dirs[dir].as_ref().map_err(DigestError::clone)?.stamped();
            found.extend(entries.filter(|(_, it)| is_program(it)).map(|it| (it, instead)));
        }
        found.sort_by_key(|((name, _), _)| *name);
        found.dedup_by_key(|((name, _), _)| *name);
        let named = found
            .into_iter()
            .map(|((name, it), instead)| (name.into(), instead.unwrap_or_else(|| it.digest())));
        let listing = Listing(named.collect());
        Ok(self.listings.entry(search_path).or_insert((listing.digest(), listing.into())).clone())
    }

    fn look_at(&mut self, dirs: &[PathBuf]) {
        let unseen: Vec<_> =
            dirs.iter().filter(|dir| self.current.insert((*dir).clone())).collect();
        let changed = unseen.into_par_iter().with_max_len(1).filter_map(|dir| {
            let before = self.dirs.get(dir);
            let now = Entries::of(dir, before.and_then(|it| it.as_ref().ok()));
            (before != Some(&now)).then(|| (dir.clone(), now))
        });
        let changed: Vec<_> = changed.collect();
        if !changed.is_empty() {
            self.listings.clear();
        }
        self.dirs.extend(changed);
    }
}

impl Entries {
    /// Nothing starts from a directory that cannot be searched. From one that cannot be listed it does.
    pub fn of(dir: &Path, before: Option<&Self>) -> Result<Self, DigestError> {
        let explain = |error| unreadable(dir, &error);
        if stamp(&dir.join(".")).map_err(explain)?.is_none() {
            return Ok(Self::default());
        }
        Self::read(dir, before).map_err(explain)
    }

    fn read(dir: &Path, before: Option<&Self>) -> std::io::Result<Self> {
        let (handle, now) = (open(dir)?, stamp::now());
        let own = Stamp::of(&rustix::fs::fstat(&handle)?);
        let names = match before.filter(|before| before.listed_at == Some(own)) {
            Some(before) => before.names.clone(),
            None => sorted_names(&handle)?.into(),
        };
        let stat = |name: &Vec<u8>| rustix::fs::statat(&handle, &**name, AtFlags::empty()).ok();
        let stats =
            names.par_iter().with_min_len(STATS_PER_JOB).with_max_len(STATS_PER_JOB).map(stat);
        let stamps = stats.map(|stat| stat.as_ref().map(Stamp::of)).collect();
        Ok(Self { listed_at: own.has_settled(now).then_some(own), names, stamps })
    }

    pub fn stamped(&self) -> impl Iterator<Item = (&[u8], Stamp)> {
        self.names.iter().zip(&self.stamps).filter_map(|(name, stamp)| Some((&**name, (*stamp)?)))
    }
}

pub(crate) fn is_program(stamp: &Stamp) -> bool {
    stamp.file_type() == FileType::RegularFile && stamp.mode & 0o111 != 0
}
