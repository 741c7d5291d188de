//! Which paths do not count: tools' caches, nested repos, our output, and what the config excludes.

use std::io::Read;
use std::path::Path;

use checkride_model::{CachePlace, Digest, RelPath, ToolCache};

use crate::pattern::Pattern;

/// What a scan leaves out.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub caches: &'static [ToolCache],
    /// The output directory, if it is in the repo.
    pub out: Option<RelPath>,
    /// `cache.exclude`.
    pub exclude: Vec<Pattern>,
    /// The targets' roots as the config writes them. A nested repo that holds one is not hidden.
    pub roots: Vec<RelPath>,
}

/// Why a path is hidden.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Hiding {
    None,
    /// Its tracked files still count.
    Cache,
    Excluded,
}

/// Tells whether a directory has an entry of this name.
pub(crate) type Has<'a> = &'a dyn Fn(&str) -> bool;

impl Rules {
    pub(crate) fn excludes(&self, path: &RelPath) -> bool {
        self.exclude.iter().any(|pattern| pattern.holds(path))
    }

    /// `excludes`, for a walk that has already asked about each directory above `path`.
    pub(crate) fn excludes_next(&self, path: &RelPath) -> bool {
        self.exclude.iter().any(|pattern| pattern.holds_next(path))
    }

    /// In a visible directory, only a file whose name has one of these endings can be hidden.
    pub(crate) fn endings(&self) -> impl Iterator<Item = &[u8]> {
        let by_name =
            |it: &&ToolCache| matches!(it.place, CachePlace::Anywhere | CachePlace::InInstall);
        let caches = self.caches.iter().filter(by_name);
        let caches = caches.map(|cache| cache.name.trim_start_matches('*').as_bytes());
        let out = self.out.iter().map(RelPath::name);
        caches.chain(out).chain(self.exclude.iter().flat_map(Pattern::endings))
    }

    /// The caches are the same in every run of one build.
    pub(crate) fn digest(&self) -> Digest {
        let exclude: Vec<_> = self.exclude.iter().map(|it| (it.base(), it.globs())).collect();
        Digest::of(postcard::to_stdvec(&(&self.out, exclude)).expect("paths always serialise"))
    }

    pub(crate) fn names_a_cache(&self, name: &[u8], in_install: bool) -> bool {
        self.caches_named(name).any(|cache| match cache.place {
            CachePlace::Anywhere => true,
            CachePlace::InInstall => in_install,
            CachePlace::Beside(_) | CachePlace::Holding(_) => false,
        })
    }

    /// Whether a directory that is no install shows itself as a cache by its name and by what is in
    /// and beside it. If so, it gives the names of the entries that are the tool's own.
    pub(crate) fn as_a_cache(
        &self,
        root: &Path,
        dir: &RelPath,
        inside: Has,
        beside: Has,
    ) -> Option<Vec<&'static str>> {
        let mut fitting = self
            .caches_named(dir.name())
            .filter(|cache| match cache.place {
                CachePlace::Anywhere => true,
                CachePlace::Beside(manifest) => beside(manifest) && !inside(manifest),
                CachePlace::Holding(markers) => markers.iter().any(|marker| inside(marker)),
                CachePlace::InInstall => false,
            })
            .peekable();
        let is_tagged =
            || inside("CACHEDIR.TAG") && has_cache_signature(&dir.under(root).join("CACHEDIR.TAG"));
        (fitting.peek().is_some() || is_tagged())
            .then(|| fitting.flat_map(|it| it.holds).copied().collect())
    }

    /// Whether `dir` may be a target's root, or lie above one.
    pub(crate) fn may_hold_a_target(&self, dir: &RelPath) -> bool {
        self.roots.iter().any(|root| {
            let mut parts = root.components();
            dir.components()
                .all(|name| parts.next().is_some_and(|it| it == name || it.contains(&b'*')))
        })
    }

    fn caches_named(&self, name: &[u8]) -> impl Iterator<Item = &ToolCache> {
        self.caches.iter().filter(move |cache| is_named(name, cache.name))
    }
}

/// `pattern` is a name, or `*` and a name's ending.
pub(crate) fn is_named(name: &[u8], pattern: &str) -> bool {
    match pattern.as_bytes() {
        [b'*', ending @ ..] => name.ends_with(ending),
        whole => name == whole,
    }
}

pub(crate) fn is_install(name: &[u8], inside: Has) -> bool {
    name == b"node_modules" || inside("pyvenv.cfg") || inside("conda-meta")
}

fn has_cache_signature(tag: &Path) -> bool {
    const SIGNATURE: &[u8] = b"Signature: 8a477f597d28d172789f06886806bc55";
    let mut start = [0; SIGNATURE.len()];
    crate::read::open(tag).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == SIGNATURE
}
