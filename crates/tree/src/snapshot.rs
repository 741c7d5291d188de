//! The checkout at one moment.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use checkride_model::RelPath;
use rayon::prelude::*;

use crate::git::Checkout;
use crate::hiding::Rules;
use crate::node::Dir;
use crate::region::Region;
use crate::scan::Scan;
use crate::stat_cache::{Base, StatCache};

const REGIONS_PER_JOB: usize = 512;

/// Cheap to clone. Digests are computed when they are first asked for.
#[derive(Clone)]
pub struct Snapshot {
    pub(crate) top: Arc<Dir>,
    pub(crate) named: Arc<Vec<RelPath>>,
    pub(crate) shared: Arc<Shared>,
}

pub(crate) struct Shared {
    pub root: PathBuf,
    pub rules: Rules,
    pub checkout: Arc<Checkout>,
    /// Whether anything was learned that the stat cache lacks.
    pub unsaved: AtomicBool,
    pub base: Mutex<Option<Base>>,
}

impl Snapshot {
    /// Scans the repo at the canonical path `root`. Without a `cache`, every file is read afresh.
    pub fn take(
        root: &Path,
        rules: Rules,
        checkout: Arc<Checkout>,
        cache: Option<StatCache>,
    ) -> io::Result<Self> {
        let same_rules = cache.as_ref().is_some_and(|cache| cache.rules == rules.digest());
        let (old, named, base) = match cache {
            Some(StatCache { top, named, base, .. }) => (Some(top), named, Some(base)),
            None => Default::default(),
        };
        let top =
            Scan::new(root, &rules, same_rules, &checkout, &named)?.run(old.as_ref(), None)?;
        let unsaved =
            AtomicBool::new(!same_rules || !old.is_some_and(|old| Arc::ptr_eq(&old, &top)));
        let shared = Shared { root: root.to_owned(), rules, checkout, unsaved, base: base.into() };
        Ok(Self { top, named, shared: shared.into() })
    }

    /// The repo as `cache` has it, unscanned: a guess, until `has_same_paths` confirms it.
    pub fn recall(root: &Path, rules: Rules, checkout: Arc<Checkout>, cache: &StatCache) -> Self {
        let (unsaved, base) = Default::default();
        let shared = Shared { root: root.to_owned(), rules, checkout, unsaved, base };
        Self { top: cache.top.clone(), named: cache.named.clone(), shared: shared.into() }
    }

    /// Whether the two are one look at the repo, or two that found no difference.
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.top, &other.top)
    }

    /// Looks again at `regions`. The rest stays as it was.
    pub fn refresh(&self, regions: &[&Region]) -> io::Result<Self> {
        let Shared { root, rules, checkout, unsaved, .. } = &*self.shared;
        checkout.forget_ignore_rules();
        let scan = Scan::new(root, rules, true, checkout, &self.named)?;
        let top = scan.run(Some(&self.top), Some(regions))?;
        unsaved.fetch_or(!Arc::ptr_eq(&self.top, &top), Relaxed);
        Ok(Self { top, ..self.clone() })
    }

    /// Takes in the named ones among `regions`, even where they lie in a hidden directory.
    pub fn reveal<'a>(&self, regions: impl Iterator<Item = &'a Region>) -> io::Result<Self> {
        let regions: Vec<_> = regions.filter(|region| region.is_named()).collect();
        let mut named: Vec<_> = regions.iter().map(|region| region.base()).collect();
        named.sort();
        named.dedup();
        if named.iter().copied().eq(&*self.named) {
            return Ok(self.clone());
        }
        let named = named.into_iter().cloned().collect();
        let is_new = |region: &&Region| self.named.binary_search(region.base()).is_err();
        let unseen: Vec<_> = regions
            .into_par_iter()
            .with_min_len(REGIONS_PER_JOB)
            .filter(is_new)
            .filter(|region| self.hidden_from(region.base()).is_some())
            .map(|region| Region::all(region.base().clone()))
            .collect();
        let snapshot = Self { named: Arc::new(named), ..self.clone() };
        if unseen.is_empty() { Ok(snapshot) } else { snapshot.refresh(&Vec::from_iter(&unseen)) }
    }

    pub fn root(&self) -> &Path {
        &self.shared.root
    }

    pub fn checkout(&self) -> &Checkout {
        &self.shared.checkout
    }

    /// The outermost hidden path at or above `path`, which may have been deleted.
    pub fn hidden_from(&self, path: &RelPath) -> Option<RelPath> {
        let from_top = || Vec::from_iter(path.ancestors()).into_iter().rev().skip(1);
        match self.top.trail(path).position(|entry| entry.hidden) {
            Some(depth) => from_top().nth(depth),
            None if self.shared.rules.excludes(path) => {
                from_top().find(|above| self.shared.rules.excludes(above))
            }
            None => None,
        }
    }

    /// Whether `path` is absent, and its name alone would make it a cache or our output.
    pub fn would_hide(&self, path: &RelPath) -> bool {
        let rules = &self.shared.rules;
        let is_a_cache = || {
            rules.names_a_cache(path.name(), true)
                && (rules.names_a_cache(path.name(), false) || self.is_in_install(path))
                && !self.checkout().tracks_any_of(path)
        };
        (rules.out.as_ref() == Some(path) || rules.excludes(path) || is_a_cache())
            && self.top.lookup(path).is_none()
    }

    /// Whether a hidden `path` is scanned all the same, since a check names it or what is above it.
    pub fn is_named(&self, path: &RelPath) -> bool {
        let hidden = self.hidden_from(path).filter(|_| !self.named.is_empty());
        hidden.is_some_and(|hidden| {
            let mut above = path.ancestors().take_while(|above| above.is_in(&hidden));
            above.any(|above| self.named.binary_search(&above).is_ok())
        })
    }

    /// Whether `path` lies in `node_modules` or a virtual environment.
    pub fn is_in_install(&self, path: &RelPath) -> bool {
        self.top.trail(path).any(|entry| entry.dir().is_some_and(|dir| dir.install))
    }

    /// Whether `path` is a symlink, or lies behind one.
    pub fn is_linked(&self, path: &RelPath) -> bool {
        self.top.trail(path).any(|entry| entry.link.is_some())
    }
}
