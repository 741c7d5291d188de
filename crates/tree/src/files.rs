//! A snapshot as detection, manifests and built-in checks see it.

use std::io::{self, Read};
use std::path::Path;

use checkride_model::{Files, RelPath};

use crate::node::{Dir, Entry, Node};
use crate::snapshot::Snapshot;

impl Files for Snapshot {
    fn root(&self) -> &Path {
        self.root()
    }

    fn is_file(&self, path: &RelPath) -> bool {
        self.ask(path, |node| matches!(node, Node::File(_)), Path::is_file)
    }

    fn is_dir(&self, path: &RelPath) -> bool {
        path.is_root() || self.ask(path, |node| matches!(node, Node::Dir(_)), Path::is_dir)
    }

    fn children(&self, dir: &RelPath) -> Vec<RelPath> {
        let entries = self.top.subdir(dir).into_iter().flat_map(|dir| &dir.entries);
        entries.filter(|entry| is_scanned(entry)).map(|entry| dir.join(&entry.name)).collect()
    }

    fn find(&self, dir: &RelPath, wanted: &dyn Fn(&[u8]) -> bool) -> Vec<RelPath> {
        let mut found = Vec::new();
        self.visit(dir, &mut |dir, entry| {
            if matches!(entry.node, Node::File(_)) && wanted(&entry.name) {
                found.push(dir.join(&entry.name));
            }
        });
        found
    }

    fn unreadable(&self, dir: &RelPath) -> Vec<(RelPath, String)> {
        let mut found = Vec::new();
        self.visit(dir, &mut |dir, entry| {
            if let Entry { node: Node::Unreadable(cause), hidden: false, link: None, .. } = entry {
                found.push((dir.join(&entry.name), cause.to_string()));
            }
        });
        let checkout = self.checkout();
        found
            .retain(|(it, _)| checkout.tracks_any_of(it) || !checkout.ignore_rules_match(it, true));
        found
    }

    fn is_ignored(&self, path: &RelPath) -> bool {
        self.checkout().ignores(path)
    }

    fn read(&self, path: &RelPath) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        crate::hashing::open(&path.under(self.root()))?.read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

impl Snapshot {
    fn visit(&self, dir: &RelPath, see: &mut dyn FnMut(&RelPath, &Entry)) {
        if let Some(start) = self.top.subdir(dir) {
            visit(start, dir, see);
        }
    }

    /// Where the scan did not go, the disk answers: hiding a path must not switch a check off.
    fn ask(&self, path: &RelPath, of_node: fn(&Node) -> bool, of_disk: fn(&Path) -> bool) -> bool {
        match self.top.trail(path).last().map(|entry| &entry.node) {
            Some(Node::Nothing | Node::Unscanned(_) | Node::Unreadable(_)) => {
                of_disk(&path.under(self.root()))
            }
            _ => self.top.lookup(path).is_some_and(|entry| of_node(&entry.node)),
        }
    }
}

fn is_scanned(entry: &Entry) -> bool {
    !matches!(entry.node, Node::Unscanned(_))
}

/// Shows `see` each entry with its directory, short of installs and linked directories.
fn visit(dir: &Dir, path: &RelPath, see: &mut dyn FnMut(&RelPath, &Entry)) {
    for entry in &dir.entries {
        match &entry.node {
            Node::Dir(below) if !below.install && entry.link.is_none() => {
                visit(below, &path.join(&entry.name), see);
            }
            _ => see(path, entry),
        }
    }
}
