//! All that a region holds, for a caller that copies it elsewhere.

use checkride_model::{Digest, RelPath};

use crate::hashing::Walk;
use crate::node::{CountsBy, Node};
use crate::region::Region;
use crate::snapshot::Snapshot;

pub enum Content {
    /// `stamp` changes whenever the file does.
    File {
        is_executable: bool,
        stamp: Digest,
        counts_by_stat: bool,
    },
    Dir,
    /// A followed link is listed again, at the same path, as its referent.
    Link {
        target: Vec<u8>,
        is_followed: bool,
    },
    /// A socket, a pipe, a device, or what cannot be read.
    Other,
}

impl Snapshot {
    /// A directory comes before what it holds.
    pub fn contents(&self, region: &Region) -> Vec<(RelPath, Content)> {
        let mut found = Vec::new();
        collect(self.walk(region), &RelPath::root(), &mut found);
        found
    }
}

fn collect(walk: Walk, dir: &RelPath, found: &mut Vec<(RelPath, Content)>) {
    for (entry, kept) in walk.entries(dir) {
        let path = dir.join(&entry.name);
        let is_followed = !matches!(entry.node, Node::Nothing | Node::Unscanned(_));
        if let Some(link) = entry.link.as_ref().filter(|_| kept || is_followed) {
            found.push((path.clone(), Content::Link { target: link.target.clone(), is_followed }));
        }
        match (&entry.node, walk.enter(entry, kept)) {
            (_, Some(below)) => {
                found.extend(kept.then(|| (path.clone(), Content::Dir)));
                collect(below, &path, found);
            }
            (Node::File(file), _) => {
                let (is_executable, stamp) = (file.stamp.is_executable(), file.stamp.digest());
                let counts_by_stat = file.counts_by == CountsBy::Stat;
                found.push((path, Content::File { is_executable, stamp, counts_by_stat }));
            }
            (Node::Special(_) | Node::Unreadable(_), _) => found.push((path, Content::Other)),
            _ => {}
        }
    }
}
