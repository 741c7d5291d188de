//! A snapshot as detection, manifests and built-in checks see it.

use std::io;
use std::path::Path;
use std::sync::Arc;

use checkride_model::{Digest, Files, RelPath, Wanted};
use rayon::prelude::*;

use crate::entries::Item;
use crate::node::{Dir, Entry, Node};
use crate::snapshot::Snapshot;
use crate::stamp::{self, Stamp};

/// A directory with this many others in it is worth searching on several threads.
const WIDE_DIR: usize = 64;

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
        let entries = self.top.subdir(dir).into_iter().flat_map(|dir| &*dir.entries);
        entries.filter(|entry| is_scanned(entry)).map(|entry| dir.join(&entry.name)).collect()
    }

    fn may_hold<'a>(&'a self, dir: &RelPath) -> Box<dyn Fn(&str) -> bool + 'a> {
        let dir = self.top.subdir(dir);
        Box::new(move |name| dir.is_none_or(|dir| dir.entry(name.as_bytes()).is_some()))
    }

    fn find(&self, dir: &RelPath, wanted: Wanted) -> Vec<RelPath> {
        self.search(dir, &|dir, item| {
            let is_file = item.other().is_none_or(|entry| matches!(entry.node, Node::File(_)));
            (is_file && wanted(item.name())).then(|| dir.join(item.name()))
        })
    }

    fn unreadable(&self, dir: &RelPath) -> Vec<(RelPath, String)> {
        let mut found = self.search(dir, &|dir, item| match item.other()? {
            Entry { node: Node::Unreadable(cause), hidden: false, link: None, name } => {
                Some((dir.join(name), cause.to_string()))
            }
            _ => None,
        });
        let checkout = self.checkout();
        found
            .retain(|(it, _)| checkout.tracks_any_of(it) || !checkout.ignore_rules_match(it, true));
        found
    }

    fn is_ignored(&self, path: &RelPath) -> bool {
        self.checkout().ignores(path)
    }

    fn is_ignored_dir(&self, dir: &RelPath) -> bool {
        !self.checkout().tracks_any_of(dir) && self.checkout().ignore_rules_match(dir, true)
    }

    fn nested_repo_of(&self, path: &RelPath) -> Option<RelPath> {
        let is_a_repo = |dir: &RelPath| dir.under(self.root()).join(".git").exists();
        self.hidden_from(path).filter(|dir| is_a_repo(dir) && self.is_ignored_dir(dir))
    }

    fn nested_repos(&self) -> Vec<RelPath> {
        let (mut found, mut unseen) = (Vec::new(), vec![(RelPath::root(), &*self.top)]);
        while let Some((path, dir)) = unseen.pop() {
            for entry in dir.entries.others().filter(|it| it.link.is_none()) {
                match entry.dir() {
                    _ if entry.hidden => found.extend(self.nested_repo_of(&path.join(&entry.name))),
                    Some(below) if !below.install => unseen.push((path.join(&entry.name), below)),
                    _ => {}
                }
            }
        }
        found.sort();
        found
    }

    /// Like `read`, it asks the disk.
    fn version(&self, path: &RelPath) -> Option<Digest> {
        let now = stamp::now();
        let stamp = Stamp::of(&rustix::fs::stat(path.under(self.root())).ok()?);
        stamp.has_settled(now).then(|| stamp.digest())
    }

    fn read(&self, path: &RelPath) -> io::Result<Vec<u8>> {
        crate::read_whole(&path.under(self.root()))
    }
}

impl Snapshot {
    /// Whether `other` gives the same answers as `Files`, which reads contents from the disk.
    pub fn has_same_paths(&self, other: &Self) -> bool {
        have_same_paths(&self.top, &other.top)
    }

    fn search<T: Send>(&self, dir: &RelPath, pick: Pick<T>) -> Vec<T> {
        let mut found = Vec::new();
        self.top.subdir(dir).inspect(|start| search(start, dir, pick, &mut found));
        found
    }

    /// Where the scan did not go, the disk answers: hiding a path must not switch a check off.
    fn ask(&self, path: &RelPath, of_node: fn(&Node) -> bool, of_disk: fn(&Path) -> bool) -> bool {
        match self.top.trail(path).map(|entry| &entry.node).zip(1..).last() {
            Some((Node::Nothing | Node::Unscanned(_) | Node::Unreadable(_), _)) => {
                of_disk(&path.under(self.root()))
            }
            Some((node, depth)) => depth == path.components().count() && of_node(node),
            None => false,
        }
    }
}

fn have_same_paths(one: &Arc<Dir>, other: &Arc<Dir>) -> bool {
    let is_alike = |(one, other): (&Entry, &Entry)| {
        let same_node = match (&one.node, &other.node) {
            (Node::File(_), Node::File(_)) | (Node::Unscanned(_), Node::Unscanned(_)) => true,
            (Node::Dir(one), Node::Dir(other)) => have_same_paths(one, other),
            _ => one.is_same(other),
        };
        same_node && (&one.name, one.hidden, &one.link) == (&other.name, other.hidden, &other.link)
    };
    Arc::ptr_eq(one, other)
        || (one.install, one.entries.len()) == (other.install, other.entries.len())
            && one.entries.iter().zip(&*other.entries).all(is_alike)
}

fn is_scanned(entry: &Entry) -> bool {
    !matches!(entry.node, Node::Unscanned(_))
}

/// What to take from an entry, given its directory.
type Pick<'a, T> = &'a (dyn Fn(&RelPath, Item) -> Option<T> + Sync);

/// Goes through all below `dir`, short of installs and linked directories.
fn search<T: Send>(dir: &Dir, path: &RelPath, pick: Pick<T>, found: &mut Vec<T>) {
    let visit = |item: Item, found: &mut Vec<T>| match item {
        Item::Other(Entry { node: Node::Dir(below), link: None, name, .. }) if !below.install => {
            search(below, &path.join(name), pick, found);
        }
        _ => found.extend(pick(path, item)),
    };
    if dir.entries.subdirs().len() < WIDE_DIR {
        return dir.entries.items().for_each(|item| visit(item, found));
    }
    found.par_extend(Vec::from_iter(dir.entries.items()).into_par_iter().flat_map_iter(|item| {
        let mut found = Vec::new();
        visit(item, &mut found);
        found
    }));
}
