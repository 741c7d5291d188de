//! Each language's markers, environment and pin chain, and the order in which its tools are detected.

mod bash;
mod go;
pub(crate) mod python;
mod repo;
mod rust;
mod terraform;
mod ts;

use checkride_model::{Files, Pack, RelPath};

use crate::adapter::{Adapter, Executable};
use crate::pins::Source;

pub(crate) struct Spec {
    /// The files that mark a directory as this pack's: a name, or `*` and an ending.
    pub markers: &'static [&'static str],
    /// Whether a name is a weak marker: projects with no manifest have it, but so does many a `docs/`.
    pub is_weak_marker: Option<fn(&[u8]) -> bool>,
    /// Lockfiles, toolchain pins and installs, in a check's root or any directory above it.
    pub pinned_by: &'static [&'static str],
    /// Set for every check. They keep a tool from installing another, or from trusting a cache.
    pub env: &'static [(&'static str, &'static str)],
    /// Set for each adapter that needs no network, unless it compiles: tests would see them.
    pub offline: &'static [(&'static str, &'static str)],
    /// Where a tool may come from, first source first. With none, commands run as written.
    pub chain: &'static [Source],
    /// The commands that go through the chain without `pnpm exec`, and need no pin.
    pub toolchain: &'static [&'static str],
    pub executables: &'static [Executable],
    /// Within a slot, in the order of detection.
    pub adapters: &'static [&'static Adapter],
    /// Further adapters, which are never detected.
    pub linters: &'static [Adapter],
}

impl Spec {
    const EMPTY: Self = Self {
        markers: &[],
        is_weak_marker: None,
        pinned_by: &[],
        env: &[],
        offline: &[],
        chain: &[],
        toolchain: &[],
        executables: &[],
        adapters: &[],
        linters: &[],
    };

    pub fn adapters_for(&self, slot: &str) -> impl Iterator<Item = &'static Adapter> {
        self.adapters.iter().copied().filter(move |adapter| adapter.slot == slot)
    }

    pub fn adapter(&self, slot: &str, name: &str) -> Option<&'static Adapter> {
        self.all().find(|adapter| (adapter.slot, adapter.name) == (slot, name))
    }

    fn all(&self) -> impl Iterator<Item = &'static Adapter> + use<> {
        self.adapters.iter().copied().chain(self.linters)
    }

    pub fn executable(&self, name: &str) -> Option<&'static Executable> {
        self.executables.iter().find(|tool| tool.name == name)
    }

    /// Whether the directory has a marker, weak or not.
    pub fn marks(&self, files: &dyn Files, dir: &RelPath) -> bool {
        let holds =
            |is_weak: fn(&[u8]) -> bool| files.children(dir).iter().any(|it| is_weak(it.name()));
        self.has_marker(files, dir) || self.is_weak_marker.is_some_and(holds)
    }

    pub fn has_marker(&self, files: &dyn Files, dir: &RelPath) -> bool {
        self.markers.iter().any(|marker| {
            if marker.starts_with('*') {
                files.children(dir).iter().any(|path| is_named(path.name(), marker))
            } else {
                files.is_file(&dir.join(marker))
            }
        })
    }
}

pub(crate) fn spec(pack: Pack) -> &'static Spec {
    match pack {
        Pack::Ts => &ts::PACK,
        Pack::Go => &go::PACK,
        Pack::Rust => &rust::PACK,
        Pack::Python => &python::PACK,
        Pack::Terraform => &terraform::PACK,
        Pack::Bash => &bash::PACK,
        Pack::Repo => &repo::PACK,
    }
}

/// Every adapter, with its pack.
pub(crate) fn adapters() -> impl Iterator<Item = (Pack, &'static Adapter)> {
    let packs = Pack::LANGUAGES.into_iter().chain([Pack::Repo]);
    packs.flat_map(|pack| spec(pack).all().map(move |adapter| (pack, adapter)))
}

/// The pack whose marker has this file name.
pub(crate) fn marked_by(name: &[u8]) -> Option<Pack> {
    let marks = |pack: &Pack| spec(*pack).markers.iter().any(|marker| is_named(name, marker));
    Pack::LANGUAGES.into_iter().find(marks)
}

fn is_named(name: &[u8], marker: &str) -> bool {
    match marker.as_bytes() {
        [b'*', ending @ ..] => name.last() == ending.last() && name.ends_with(ending),
        whole => name == whole,
    }
}
