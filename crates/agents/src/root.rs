//! Finds the checkout that a hook's payload is about.

use std::path::{Path, PathBuf};

use checkride_engine::Request;

use crate::installed::gate_timeout;
use crate::{Harness, Payload};

/// `start.cwd` is where the hook was started, which in a second worktree is the first.
pub(crate) fn named_by(
    payload: &Payload,
    harness: Harness,
    start: &Request,
) -> Result<PathBuf, String> {
    let roots = &payload.workspace_roots;
    let own = roots.iter().find(|root| root.canonicalize().is_ok_and(|root| root == start.cwd));
    let gated = || roots.iter().find(|root| gate_timeout(root, harness).is_some());
    let cwd = payload.cwd.as_ref().filter(|cwd| cwd.is_absolute());
    match cwd.or(own).or_else(gated).or(roots.first()).filter(|dir| dir.is_absolute()) {
        Some(dir) => Ok(above(dir, harness, start)),
        None => Err("the hook's payload names no working directory".to_owned()),
    }
}

/// The nearest directory that installed the gate comes first, so that neither a fixture with a
/// config of its own nor a submodule stands in for the project.
pub(crate) fn above(dir: &Path, harness: Harness, start: &Request) -> PathBuf {
    let has_gate = |dir: &&Path| installs_gate(dir, harness, start);
    let worktree = dir.ancestors().position(is_linked_worktree);
    let top = dir.ancestors().position(|dir| dir.join(".git").exists());
    let up_to = |depth: Option<usize>| dir.ancestors().take(depth.map_or(usize::MAX, |it| it + 1));
    // An agent that has left for a directory with no gate is still held to its project's.
    let project = || {
        let named = start.env.path("CLAUDE_PROJECT_DIR");
        let mut dirs = named.as_deref().into_iter().chain(start.cwd.ancestors());
        dirs.find(has_gate).map(Path::to_owned)
    };
    up_to(worktree)
        .find(has_gate)
        .or_else(|| up_to(top).filter(|it| it.join(checkride_config::FILE_NAME).exists()).last())
        .or_else(|| dir.ancestors().nth(worktree?))
        .map(Path::to_owned)
        .or_else(project)
        .unwrap_or_else(|| dir.ancestors().nth(top.unwrap_or(0)).unwrap_or(dir).to_owned())
}

/// The project whose hook fired, if `root` is another one with a gate of its own. A second worktree
/// of the project stands in for it.
pub(crate) fn project_of(root: &Path, harness: Harness, start: &Request) -> Option<PathBuf> {
    let root = root.canonicalize().ok()?;
    let has_gate = |dir: &&Path| installs_gate(dir, harness, start);
    let worktree = root.ancestors().find(|dir| is_linked_worktree(dir));
    let named = start.env.path("CLAUDE_PROJECT_DIR").and_then(|dir| dir.canonicalize().ok());
    let project = match named.as_deref() {
        Some(named) if worktree.is_none_or(|top| named.starts_with(top)) => {
            Some(named).filter(has_gate)
        }
        _ => {
            let top = root.ancestors().position(|dir| dir.join(".git").exists());
            root.ancestors().take(top.unwrap_or(0) + 1).filter(has_gate).last()
        }
    };
    project.filter(|project| *project != root).map(Path::to_owned)
}

/// The settings in a home directory are the user's, and make no project of it.
fn installs_gate(dir: &Path, harness: Harness, start: &Request) -> bool {
    Some(dir) != start.env.path("HOME").as_deref() && gate_timeout(dir, harness).is_some()
}

/// A submodule's `.git` is a file too, but its git directory shares nothing.
fn is_linked_worktree(dir: &Path) -> bool {
    let link = std::fs::read_to_string(dir.join(".git")).unwrap_or_default();
    let git_dir = link.strip_prefix("gitdir:").map(|path| dir.join(path.trim()));
    git_dir.is_some_and(|git_dir| git_dir.join("commondir").exists())
}
