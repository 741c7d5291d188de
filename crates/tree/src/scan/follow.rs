//! Scanning through a symlink, whose referent is taken in as if it were a copy.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use checkride_model::RelPath;
use rustix::fs::FileType;
use rustix::io::Errno;

use super::{Listed, Place, Scan, unreadable};
use crate::links;
use crate::node::{Entry, Link, Node};
use crate::stamp::Stamp;

/// The most entries that one symlink may lead to.
const MAX_LINKED: usize = 250_000;

/// The linked directories that the scan is inside, innermost first.
pub(super) struct Followed {
    dir: PathBuf,
    outer: Option<Arc<Followed>>,
    entries_seen: Arc<AtomicUsize>,
}

impl<'a> Scan<'a> {
    /// Whether a link in `dir` was taken without its referent, and its text says that it still is.
    pub(super) fn counts_alone(&self, link: &Link, dir: &Place) -> bool {
        dir.install
            && dir.followed.is_none()
            && link.reaches.is_empty()
            && links::stays_inside(self.root, dir.depth, &link.target)
    }

    pub(super) fn follow(
        &self,
        stamp: Stamp,
        place: &mut Place<'a>,
        siblings: &Listed,
        before: Option<&Entry>,
        link: &mut Option<Box<Link>>,
    ) -> Node {
        let path = place.path.under(self.root);
        let target = match before.and_then(|it| it.link.as_ref()).filter(|it| it.stamp == stamp) {
            Some(known) => known.target.clone(),
            None => match path.read_link() {
                Ok(target) => {
                    self.wait_for(stamp);
                    target.into_os_string().into_encoded_bytes()
                }
                Err(error) => return unreadable(error),
            },
        };
        // An install links to its own files and to workspace members, which count where they are.
        let link_only = place.install
            && match &place.followed {
                None => links::stays_inside(self.root, place.depth - 1, &target),
                // Behind another link, `..` does not lead where its text suggests.
                Some(outer) => path
                    .canonicalize()
                    .is_ok_and(|real| real.starts_with(&outer.dir) || real.starts_with(self.root)),
            };
        let reaches = if link_only { Vec::new() } else { links::reaches(self.root, &path) };
        *link = Some(Box::new(Link { stamp, target, reaches }));
        if link_only {
            return Node::Nothing;
        }
        let referent = match rustix::fs::stat(&path) {
            Ok(stat) => Stamp::of(&stat),
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => return Node::Nothing,
            Err(error) => return unreadable(error),
        };
        if before.map(|before| &before.link) != Some(link) {
            place.arrived();
        }
        if referent.file_type() != FileType::Directory {
            return self.node(referent, place, siblings, before);
        }
        let dir = match path.canonicalize() {
            Ok(dir) => dir,
            Err(error) => return unreadable(error),
        };
        let outer = place.followed.take();
        if std::iter::successors(outer.as_deref(), |link| link.outer.as_deref())
            .any(|link| dir.starts_with(&link.dir))
        {
            return Node::Nothing;
        }
        place.real = RelPath::within(self.root, &dir);
        let entries_seen = outer.as_ref().map(|link| link.entries_seen.clone()).unwrap_or_default();
        let followed = Arc::new(Followed { dir, outer, entries_seen });
        place.followed = Some(followed.clone());
        let node = self.node(referent, place, siblings, before);
        if followed.is_too_big_with(0) {
            return Node::Unreadable(format!("it links to over {MAX_LINKED} files").into());
        }
        node
    }
}

impl Followed {
    pub fn is_too_big_with(&self, more: usize) -> bool {
        self.entries_seen.fetch_add(more, Relaxed) + more > MAX_LINKED
    }
}
