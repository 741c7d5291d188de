//! MkDocs, whose build fails on a broken config, plugin or reference. It runs where a command asks.

use checkride_model::{Action, RelPath};

use super::NO_SIGNAL;
use crate::adapter::{Adapter, Executable, Run};
use crate::globs;
use crate::resolve::Draft;
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "mkdocs",
    slot: "lint",
    description: "Documentation (mkdocs build)",
    detect: NO_SIGNAL,
    run: Run::Tool("mkdocs build --site-dir=.check-site"),
    configs: &["mkdocs.yml", "mkdocs.yaml"],
    refine: Some(refine),
    usage: &Usage {
        switches: "csqv",
        drops: "-d= -c --clean --dirty -v --verbose",
        adjust: Usage::may_be_absent,
        ..Usage::PLAIN
    },
    ..Adapter::PLAIN
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "mkdocs",
    mise: &["pipx:mkdocs", "pypi:mkdocs"],
    install: "run: uv add --dev mkdocs",
};

/// Its plugins and hooks may read any file, and write where they like.
fn refine(draft: &mut Draft<'_>) -> Result<(), Action> {
    draft.command.in_copy = true;
    draft.inputs.always.push(globs::exactly(&RelPath::root()));
    Ok(())
}
