//! What a tool writes in the work tree whatever its flags say, and we undo.

use checkride_model::{Check, Files, RawFiles, RelPath};

use crate::tools::bun_test::writes::Snapshots;
use crate::tools::{bun_test, tsc};

/// What must be known before a check runs, to undo that.
pub enum Strays {
    Emitted(tsc::Emitted),
    Snapshots(Snapshots),
}

impl Strays {
    pub fn before(check: &Check, files: &dyn Files) -> Option<Self> {
        match check.adapter.as_deref() == Some(bun_test::ADAPTER.name) {
            true => Some(Self::Snapshots(Snapshots::before(&check.root, files))),
            false => tsc::Emitted::before(check, files).map(Self::Emitted),
        }
    }

    /// The files to put back, each with its earlier bytes, if any.
    pub fn after(self, raw: &RawFiles, files: &dyn Files) -> Vec<(RelPath, Option<Vec<u8>>)> {
        match self {
            Self::Emitted(it) => it.after(raw, files),
            Self::Snapshots(it) => it.after(raw, files).into_iter().map(|it| (it, None)).collect(),
        }
    }
}
