//! What was written between two snapshots, even if it was put back.

use std::sync::Arc;

use checkride_model::RelPath;

use crate::node::{Dir, Entry, Node};
use crate::snapshot::Snapshot;

/// A change that git reports, or that two snapshots show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: RelPath,
    pub kind: ChangeKind,
    /// The cache or excluded path that holds it, if any.
    pub hidden_from: Option<RelPath>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    /// A file's bytes or mode.
    Edited,
    /// A file or an empty directory came or went.
    Reshaped,
    /// Anything below it may differ: a link, a submodule, or a directory that was moved.
    Subtree,
    /// Something was made in this directory and removed again.
    Scratch,
}

impl Change {
    pub fn new(path: RelPath, kind: ChangeKind) -> Self {
        Self { path, kind, hidden_from: None }
    }
}

impl Snapshot {
    pub fn written_since(&self, older: &Self) -> Vec<Change> {
        let mut changes = Vec::new();
        compare_dirs(Some(&older.top), Some(&self.top), &RelPath::root(), &mut changes);
        for change in &mut changes {
            // A directory can turn into a cache, as when cargo tags it.
            let hidden = |snapshot: &Self| snapshot.hidden_from(&change.path);
            let counted_before =
                older.top.lookup(&change.path).is_some() && hidden(older).is_none();
            let is_gone = self.top.lookup(&change.path).is_none();
            let was_hidden = || hidden(older).filter(|_| is_gone);
            change.hidden_from = hidden(self).or_else(was_hidden).filter(|_| !counted_before);
        }
        changes
    }

    /// Whether an entry of the directory at `path` came, went or was replaced since `older`.
    pub fn has_moved_entries(&self, path: &RelPath, older: &Self) -> bool {
        let dirs = self.top.subdir(path).zip(older.top.subdir(path));
        dirs.is_some_and(|(new, old)| new.stamp.mtime != old.stamp.mtime)
    }
}

fn compare_dirs(
    old: Option<&Arc<Dir>>,
    new: Option<&Arc<Dir>>,
    path: &RelPath,
    changes: &mut Vec<Change>,
) {
    let mut entries_moved = false;
    for (at, entry) in new.iter().flat_map(|new| &*new.entries).enumerate() {
        let before = old.and_then(|old| old.entry_near(at, &entry.name));
        if !before.is_some_and(|before| entry.is_same(before)) {
            entries_moved |= compare(before, Some(entry), path.join(&entry.name), changes);
        }
    }
    for (at, before) in old.iter().flat_map(|old| &*old.entries).enumerate() {
        if new.and_then(|new| new.entry_near(at, &before.name)).is_none() {
            entries_moved |= compare(Some(before), None, path.join(&before.name), changes);
        }
    }
    let kind = match (old, new) {
        (Some(old), Some(new)) if old.stamp == new.stamp => return,
        (Some(old), Some(new)) if old.stamp.mtime == new.stamp.mtime => ChangeKind::Subtree,
        (Some(_), Some(_)) if !entries_moved => ChangeKind::Scratch,
        (Some(only), None) | (None, Some(only)) if only.entries.is_empty() && !only.install => {
            ChangeKind::Reshaped
        }
        _ => return,
    };
    changes.push(Change::new(path.clone(), kind));
}

/// Returns whether the difference could be what moved the stamp of the directory above.
fn compare(
    old: Option<&Entry>,
    new: Option<&Entry>,
    path: RelPath,
    changes: &mut Vec<Change>,
) -> bool {
    let (old_dir, new_dir) = (old.and_then(Entry::dir), new.and_then(Entry::dir));
    let link = |entry: Option<&Entry>| entry.and_then(|entry| entry.link.clone());
    let kind = match (old.map(|old| &old.node), new.map(|new| &new.node)) {
        _ if link(old) != link(new) => ChangeKind::Subtree,
        (Some(Node::Dir(_)) | None, Some(Node::Dir(_)) | None) => {
            compare_dirs(old_dir, new_dir, &path, changes);
            return old_dir.map(|dir| dir.stamp) != new_dir.map(|dir| dir.stamp);
        }
        (Some(Node::File(old)), Some(Node::File(new))) if old.stamp == new.stamp => return false,
        (Some(Node::File(_)), Some(Node::File(_))) => ChangeKind::Edited,
        (Some(Node::File(_)), None) | (None, Some(Node::File(_))) => ChangeKind::Reshaped,
        _ => ChangeKind::Subtree,
    };
    changes.push(Change::new(path, kind));
    true
}
