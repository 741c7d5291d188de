//! What one resolution has learnt of the repo and the machine, shared by all its targets.

use std::path::PathBuf;

use checkride_model::{Pack, RelPath};

use crate::memo::Memo;
use crate::{Context, cargo, dependencies, packs, pins};

pub(crate) struct Survey<'a> {
    pub cx: Context<'a>,
    pub cargo: cargo::Known,
    pub pins: pins::Known,
    pub workspaces_above: Memo<Pack, Option<PathBuf>>,
    /// Every manifest and pack marker outside installs, sorted: the one scan of the repo.
    pub manifests: Vec<RelPath>,
}

impl<'a> Survey<'a> {
    pub fn new(cx: Context<'a>) -> Self {
        let wanted =
            |name: &[u8]| packs::marked_by(name).is_some() || dependencies::is_manifest(name);
        let mut manifests = cx.files.find(&RelPath::root(), &wanted);
        manifests.sort_unstable();
        Self {
            cx,
            cargo: cargo::Known::default(),
            pins: pins::Known::default(),
            workspaces_above: Memo::default(),
            manifests,
        }
    }

    /// Those of the manifests that lie below `dir`.
    pub fn manifests_below(&self, dir: &RelPath) -> &[RelPath] {
        let all = &self.manifests;
        if dir.is_root() {
            return all;
        }
        let prefix = [dir.as_bytes(), b"/"].concat();
        let rest = &all[all.partition_point(|path| path.as_bytes() < prefix.as_slice())..];
        &rest[..rest.partition_point(|path| path.as_bytes().starts_with(&prefix))]
    }
}
