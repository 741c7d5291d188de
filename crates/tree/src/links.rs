//! Where symlinks lead.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use checkride_model::RelPath;

use crate::node::Dir;
use crate::snapshot::Snapshot;
use crate::writes::{Change, ChangeKind};

/// As many links as the kernel follows in one path.
const MAX_HOPS: usize = 40;

/// The paths in the repo that the link at `link` leads through or to, whether or not they exist.
pub(crate) fn reaches(root: &Path, link: &Path) -> Vec<RelPath> {
    let whole_repo = |path: &Path| root.starts_with(path).then(RelPath::root);
    let mut paths: Vec<_> = hops(link)
        .iter()
        .filter_map(|path| RelPath::within(root, path).or_else(|| whole_repo(path)))
        .collect();
    paths.sort();
    paths.dedup();
    paths
}

/// The link itself, and every place that it leads through or to.
fn hops(link: &Path) -> Vec<PathBuf> {
    let in_real_dir =
        |path: &Path| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    let mut seen = Vec::new();
    let mut next = in_real_dir(link);
    for _ in 0..MAX_HOPS {
        let Some(hop) = next else { break };
        let target = hop.read_link().ok().map(|target| hop.with_file_name("").join(target));
        next = target.as_deref().and_then(in_real_dir);
        seen.push(hop);
        seen.extend(target.as_deref().map(without_dots));
    }
    seen.extend(link.canonicalize());
    seen
}

/// Whether a link in a directory `depth` below the root names a place in the repo, by its text.
pub(crate) fn stays_inside(root: &Path, depth: usize, target: &[u8]) -> bool {
    let step = |depth: usize, part: &[u8]| match part {
        b"" | b"." => Some(depth),
        b".." => depth.checked_sub(1),
        _ => Some(depth + 1),
    };
    !target.starts_with(b"/") && target.split(|byte| *byte == b'/').try_fold(depth, step).is_some()
        || RelPath::within(root, Path::new(OsStr::from_bytes(target))).is_some()
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, component| {
        match component {
            Component::ParentDir => drop(plain.pop()),
            other => plain.push(other),
        }
        plain
    })
}

impl Snapshot {
    /// `changes` as they show through symlinks: a changed referent changes each link to it.
    pub fn through_links(&self, changes: &[Change]) -> Vec<Change> {
        let mut links = Vec::new();
        collect(&self.top, &RelPath::root(), &mut links);
        let mut seen = Vec::new();
        for (link, reaches) in links {
            let mut aliases: Vec<_> = changes
                .iter()
                .filter(|change| change.path != link)
                .flat_map(|change| reaches.iter().map(move |reached| (change, reached)))
                .filter_map(|(change, reached)| match change.path.below(reached) {
                    Some(rest) => Some(Change::new(link.join(rest), change.kind)),
                    None => reached
                        .is_in(&change.path)
                        .then(|| Change::new(link.clone(), ChangeKind::Subtree)),
                })
                .collect();
            aliases.dedup();
            seen.append(&mut aliases);
        }
        seen
    }

    /// Each link that counts with its referent, and each path in the repo that it leads to.
    pub fn links_inside(&self) -> Vec<(RelPath, RelPath)> {
        let mut links = Vec::new();
        collect(&self.top, &RelPath::root(), &mut links);
        let pairs = links.iter().flat_map(|(link, all)| all.iter().map(move |it| (link, it)));
        pairs.filter(|(link, it)| link != it).map(|(link, it)| (link.clone(), it.clone())).collect()
    }

    /// A change for each link that leads to one of `changed`, absolute paths beyond the repo.
    pub fn links_to(&self, changed: &[PathBuf]) -> Vec<Change> {
        let mut links = Vec::new();
        if !changed.is_empty() {
            collect(&self.top, &RelPath::root(), &mut links);
        }
        let is_changed =
            |hop: &PathBuf| changed.iter().any(|it| it.starts_with(hop) || hop.starts_with(it));
        links.retain(|(link, _)| hops(&link.under(self.root())).iter().any(is_changed));
        links.into_iter().map(|(link, _)| Change::new(link, ChangeKind::Subtree)).collect()
    }
}

fn collect<'a>(dir: &'a Dir, path: &RelPath, links: &mut Vec<(RelPath, &'a [RelPath])>) {
    for entry in dir.entries.others() {
        if let Some(link) = entry.link.as_ref().filter(|link| !link.reaches.is_empty()) {
            links.push((path.join(&entry.name), &link.reaches));
        }
        if let Some(below) = entry.dir() {
            collect(below, &path.join(&entry.name), links);
        }
    }
}
