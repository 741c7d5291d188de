//! The registry: each pack's markers, environment, pin chain and adapters, as data.

mod bash;
mod go;
mod python;
mod repo;
mod rust;
mod terraform;
pub(crate) mod ts;

use checkride_model::{Files, Pack, RelPath};

use crate::adapter::Adapter;
use crate::pins::Source;

pub(crate) struct Spec {
    /// The files that mark a directory as this pack's: a name, or `*` and an ending.
    pub markers: &'static [&'static str],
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
    pub tools: &'static [Tool],
    /// Within a slot, in the order of detection.
    pub adapters: &'static [Adapter],
}

/// How an executable is pinned and installed.
pub(crate) struct Tool {
    pub name: &'static str,
    /// Its keys in mise's `[tools]`, the recommended one first.
    pub mise: &'static [&'static str],
    /// Completes "To install it, ".
    pub install: &'static str,
}

impl Spec {
    const EMPTY: Self = Self {
        markers: &[],
        pinned_by: &[],
        env: &[],
        offline: &[],
        chain: &[],
        toolchain: &[],
        tools: &[],
        adapters: &[],
    };

    pub fn adapters_for(&self, slot: &str) -> impl Iterator<Item = &'static Adapter> {
        self.adapters.iter().filter(move |adapter| adapter.slot == slot)
    }

    pub fn adapter(&self, slot: &str, name: &str) -> Option<&'static Adapter> {
        self.adapters_for(slot).find(|adapter| adapter.name == name)
    }

    pub fn tool(&self, name: &str) -> Option<&'static Tool> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    pub fn marks(&self, files: &dyn Files, dir: &RelPath) -> bool {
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
    packs.flat_map(|pack| spec(pack).adapters.iter().map(move |adapter| (pack, adapter)))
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
