//! The shape of a snapshot: where its directories and links are.

use std::sync::Arc;

use checkride_model::RelPath;

use crate::node::{Dir, Entry, Node};
use crate::snapshot::Snapshot;

impl Snapshot {
    /// The directories that count, short of those inside an install or behind a link.
    pub fn own_dirs(&self) -> Vec<RelPath> {
        let mut dirs = vec![RelPath::root()];
        visit(&self.top, &RelPath::root(), &mut |dir, entry| {
            let below = entry.dir().filter(|_| !entry.hidden && entry.link.is_none());
            dirs.extend(below.map(|_| dir.join(&entry.name)));
            below.is_some_and(|below| !below.install)
        });
        dirs
    }

    /// The symlinks whose referents count with them.
    pub fn followed_links(&self) -> Vec<RelPath> {
        let mut links = Vec::new();
        visit(&self.top, &RelPath::root(), &mut |dir, entry| {
            let is_followed = entry.link.is_some() && !matches!(entry.node, Node::Nothing);
            links.extend(is_followed.then(|| dir.join(&entry.name)));
            true
        });
        links
    }

    pub fn is_executable(&self, path: &RelPath) -> bool {
        let node = self.top.lookup(path).map(|entry| &entry.node);
        matches!(node, Some(Node::File(file)) if file.stamp.is_executable())
    }

    /// Whether `cache.exclude` holds `path`.
    pub fn excludes(&self, path: &RelPath) -> bool {
        self.shared.rules.excludes(path)
    }

    /// The git-ignored directories with over `limit` files that count, installs aside.
    pub fn big_ignored_dirs(&self, limit: usize) -> Vec<(RelPath, usize)> {
        let mut found = Vec::new();
        visit(&self.top, &RelPath::root(), &mut |above, entry| {
            let may_be_big = |dir: &&Arc<Dir>| dir.size > limit && !dir.install && !entry.hidden;
            let Some(dir) = entry.dir().filter(may_be_big) else { return false };
            let path = above.join(&entry.name);
            if !self.checkout().ignore_rules_match(&path, true) {
                return true;
            }
            found.extend(Some((path, count_files(dir))).filter(|(_, files)| *files > limit));
            false
        });
        found
    }
}

fn count_files(dir: &Dir) -> usize {
    let count = |entry: &Entry| match entry.dir() {
        Some(below) if below.install => 0,
        Some(below) => count_files(below),
        None => 1,
    };
    dir.entries.iter().filter(|entry| !entry.hidden).map(count).sum()
}

/// `enters` is given each entry but the plain files, with its directory, and says whether to go
/// below it.
fn visit(dir: &Dir, path: &RelPath, enters: &mut dyn FnMut(&RelPath, &Entry) -> bool) {
    for entry in dir.entries.others() {
        if let (true, Some(below)) = (enters(path, entry), entry.dir()) {
            visit(below, &path.join(&entry.name), enters);
        }
    }
}
