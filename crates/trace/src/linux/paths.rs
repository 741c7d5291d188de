//! Resolves paths as the kernel is about to, and keeps what was done to each.
//!
//! We hear of a call before it runs, and never of its result. So a path that the command is about to
//! replace counts as its own work only once it is seen to differ.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Tid;
use super::memory::{PATH_MAX, Unseen};
use crate::{Access, Kind, Party, Stat, Uses};

pub type Id = usize;
pub const ROOT: Id = 0;
const MOST_LINKS: usize = 40;

/// A tree of the names that have been met. No link is ever a parent in it.
pub struct Paths {
    nodes: Vec<Node>,
    reuses: FxHashSet<(Party, Id)>,
    /// The thread of the last look-up and the file, if that took a file for a directory.
    pub mistaken: Option<(Tid, Id)>,
}

#[derive(Default)]
struct Node {
    path: PathBuf,
    parent: Id,
    children: FxHashMap<Box<[u8]>, Id>,
    area: Area,
    /// `Some` once it has been looked at.
    before: Option<Option<Stat>>,
    /// What it was last seen to be. That a path is absent is never taken on trust.
    kind: Option<Kind>,
    /// A link's, until it is looked at again.
    text: Option<Vec<u8>>,
    /// Whether it, or a directory above, was ever to be removed or renamed. That may take effect at
    /// any later moment, so `kind` is never trusted again.
    is_unsettled: bool,
    origin: Origin,
    uses: Vec<(usize, Uses)>,
    listing: Option<Vec<(OsString, Kind)>>,
    written_at: Option<SystemTime>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Area {
    #[default]
    Files,
    /// `/dev` and `/sys`, which hold no files of anybody's, but links to some.
    Devices,
    Processes,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Origin {
    #[default]
    Found,
    /// It was like this when a call was to replace it.
    Doomed(Option<Stat>),
    Own,
}

/// Who resolves a path.
#[derive(Clone, Copy)]
pub struct Caller {
    pub tid: Tid,
    pub program: usize,
    pub party: Party,
}

/// The last name of a path whose directories all exist.
#[derive(Clone, Copy)]
pub struct Place {
    pub id: Id,
    pub kind: Option<Kind>,
}

#[derive(Clone, Copy)]
pub struct Walk {
    /// What a relative path starts from.
    pub start: Id,
    /// What an absolute path starts from, and `..` cannot leave.
    pub root: Id,
    pub follows: bool,
}

impl Paths {
    pub fn new() -> Self {
        let nodes = vec![Node { path: "/".into(), ..Node::default() }];
        Self { nodes, reuses: FxHashSet::default(), mistaken: None }
    }

    pub fn path(&self, id: Id) -> &Path {
        &self.nodes[id].path
    }

    /// What a descriptor or working directory is, by its link in `/proc`.
    pub fn behind(&mut self, link: &str) -> Result<Id, Unseen> {
        let mut buffer = [const { std::mem::MaybeUninit::uninit() }; PATH_MAX];
        let (text, _) = rustix::fs::readlinkat_raw(rustix::fs::CWD, link, &mut buffer)
            .map_err(std::io::Error::from)?;
        if !has_name(text) {
            return Err(Unseen::Harmless);
        }
        let names = text.split(|byte| *byte == b'/').filter(|name| !name.is_empty());
        Ok(names.fold(ROOT, |dir, name| self.child(dir, name)))
    }

    /// Records each link on the way, and where the look-up fails if it does before its last name.
    pub fn resolve(&mut self, caller: Caller, walk: Walk, path: &[u8]) -> Result<Place, Unseen> {
        self.walk(caller, walk, path, &mut 0)
    }

    fn walk(
        &mut self,
        caller: Caller,
        walk: Walk,
        path: &[u8],
        links: &mut usize,
    ) -> Result<Place, Unseen> {
        let start = if path.starts_with(b"/") { walk.root } else { walk.start };
        let mut at = Place { id: start, kind: Some(Kind::Dir) };
        let mut names = path.split(|byte| *byte == b'/').filter(|name| !name.is_empty()).peekable();
        while let Some(name) = names.next() {
            if at.kind != Some(Kind::Dir) {
                self.mistaken = (at.kind == Some(Kind::File)).then_some((caller.tid, at.id));
                self.note(caller, at.id, Uses::LOOKED_UP);
                return Err(Unseen::Harmless);
            }
            let dir = at.id;
            at.id = match name {
                b"." => continue,
                b".." if dir == walk.root => continue,
                b".." => {
                    self.note(caller, dir, Uses::LOOKED_UP);
                    at.id = self.nodes[dir].parent;
                    continue;
                }
                b"self" | b"thread-self" if self.path(dir).as_os_str() == "/proc" => {
                    self.child(dir, caller.tid.to_string().as_bytes())
                }
                _ if name.len() > 255 => return Err(Unseen::Harmless),
                _ => self.child(dir, name),
            };
            at.kind = self.kind(at.id)?;
            if at.kind == Some(Kind::Link) && (walk.follows || names.peek().is_some()) {
                self.note(caller, at.id, Uses::LOOKED_UP);
                *links += 1;
                let text = self.text(at.id)?;
                let is_nameless = self.nodes[at.id].area == Area::Processes
                    && text.starts_with(b"/")
                    && !has_name(&text);
                if *links > MOST_LINKS || is_nameless {
                    return Err(Unseen::Harmless);
                }
                at = self.walk(caller, Walk { start: dir, follows: true, ..walk }, &text, links)?;
            }
        }
        Ok(at)
    }

    pub fn child(&mut self, dir: Id, name: &[u8]) -> Id {
        if let Some(id) = self.nodes[dir].children.get(name) {
            return *id;
        }
        let id = self.nodes.len();
        let parent = &mut self.nodes[dir];
        let path = parent.path.join(OsStr::from_bytes(name));
        let area = match path.as_os_str().as_bytes() {
            b"/proc" => Area::Processes,
            b"/dev" | b"/sys" => Area::Devices,
            b"/dev/shm" => Area::Files,
            _ => parent.area,
        };
        let is_unsettled = parent.is_unsettled || parent.area == Area::Processes;
        parent.children.insert(name.into(), id);
        self.nodes.push(Node { path, parent: dir, area, is_unsettled, ..Node::default() });
        id
    }

    fn kind(&mut self, id: Id) -> Result<Option<Kind>, Unseen> {
        match &self.nodes[id] {
            Node { kind: Some(kind), is_unsettled: false, .. } => Ok(Some(*kind)),
            _ => Ok(self.stat(id)?.map(|stat| stat.kind())),
        }
    }

    fn text(&mut self, link: Id) -> Result<Vec<u8>, Unseen> {
        let node = &mut self.nodes[link];
        if node.text.is_none() {
            node.text = node.path.read_link().ok().map(|it| it.into_os_string().into_vec());
        }
        // It has just been replaced, or is another user's in `/proc`.
        node.text.clone().ok_or(Unseen::Harmless)
    }

    /// What is there now.
    pub fn stat(&mut self, id: Id) -> Result<Option<Stat>, Unseen> {
        let stat = match self.path(id).symlink_metadata() {
            Ok(metadata) => Some(Stat::from(&metadata)),
            Err(error) => match error.raw_os_error() {
                Some(libc::ENAMETOOLONG | libc::ENOMEM) => return Err(error.into()),
                // Its way in was a descriptor or a working directory that we cannot reach.
                Some(libc::EACCES) if Stat::of(self.path(self.nodes[id].parent)).is_none() => {
                    return Err(Unseen::Obstacle("it works in a directory that cannot be reached"));
                }
                _ => None,
            },
        };
        let node = &mut self.nodes[id];
        node.before.get_or_insert(stat);
        (node.kind, node.text) = (stat.map(|stat| stat.kind()), None);
        if matches!(node.origin, Origin::Doomed(old) if !is_same(old, stat)) {
            node.origin = Origin::Own;
        }
        Ok(stat)
    }

    /// Whether the command made it, or a directory above it.
    pub fn is_own(&mut self, id: Id) -> bool {
        self.nearest_own(id).is_some()
    }

    fn nearest_own(&mut self, mut id: Id) -> Option<Id> {
        while id != ROOT {
            if matches!(self.nodes[id].origin, Origin::Doomed(_)) {
                let _ = self.stat(id);
            }
            if self.nodes[id].origin == Origin::Own {
                return Some(id);
            }
            id = self.nodes[id].parent;
        }
        None
    }

    /// Says whether it was recorded.
    pub fn note(&mut self, caller: Caller, id: Id, mut uses: Uses) -> bool {
        if let Some(own) = self.nearest_own(id) {
            self.reuses.extend((caller.party != Party::SetUp).then_some((caller.party, own)));
            uses = uses & (Uses::WRITTEN | Uses::REPLACED);
        }
        if uses.is_empty() || self.nodes[id].area != Area::Files {
            return false;
        }
        if self.nodes[id].before.is_none() {
            let _ = self.stat(id);
        }
        if uses.contains(Uses::WRITTEN) {
            self.nodes[id].written_at = Some(SystemTime::now());
        }
        let all = &mut self.nodes[id].uses;
        match all.iter_mut().rfind(|(program, _)| *program == caller.program) {
            Some((_, known)) => {
                let is_plain = |it: Uses| it & (Uses::STATTED | Uses::PROBED) == Uses::STATTED;
                let lost =
                    if is_plain(*known) || is_plain(uses) { Uses::PROBED } else { Uses::default() };
                *known = (*known | uses).without(lost);
            }
            None => all.push((caller.program, uses)),
        }
        true
    }

    pub fn list(&mut self, caller: Caller, id: Id) -> Result<(), Unseen> {
        if self.kind(id)? != Some(Kind::Dir) {
            return Ok(());
        }
        if self.note(caller, id, Uses::LISTED) && self.nodes[id].listing.is_none() {
            self.nodes[id].listing = Some(entries(self.path(id))?);
        }
        Ok(())
    }

    /// Reads all of it, for it is about to get another name, under which it counts as the command's own.
    pub fn read_whole(&mut self, caller: Caller, top: Id) -> Result<(), Unseen> {
        let mut left = vec![top];
        while let Some(id) = left.pop() {
            if self.note(caller, id, Uses::READ) && self.kind(id)? == Some(Kind::Dir) {
                self.list(caller, id)?;
                let names = entries(self.path(id))?;
                left.extend(names.iter().map(|(name, _)| self.child(id, name.as_bytes())));
            }
        }
        Ok(())
    }

    /// A call is about to make or empty it.
    pub fn replace(&mut self, caller: Caller, id: Id) -> Result<(), Unseen> {
        let now = self.stat(id)?;
        if self.note(caller, id, Uses::WRITTEN | Uses::REPLACED)
            && self.nodes[id].origin != Origin::Own
        {
            self.nodes[id].origin = Origin::Doomed(now);
        }
        Ok(())
    }

    /// A call is about to remove it, or to put another in its place.
    pub fn displace(&mut self, caller: Caller, top: Id) -> Result<(), Unseen> {
        let mut left = vec![top];
        while let Some(id) = left.pop() {
            if !std::mem::replace(&mut self.nodes[id].is_unsettled, true) {
                left.extend(self.nodes[id].children.values());
            }
        }
        self.replace(caller, top)
    }

    pub fn reuses(&self) -> Vec<(Party, PathBuf)> {
        self.reuses.iter().map(|(party, id)| (*party, self.path(*id).to_owned())).collect()
    }

    pub fn finish(mut self) -> Vec<Access> {
        for id in 0..self.nodes.len() {
            if matches!(self.nodes[id].origin, Origin::Doomed(_)) && !self.is_own(id) {
                // The call failed.
                let failed =
                    self.nodes[id].uses.iter_mut().filter(|(_, it)| it.contains(Uses::REPLACED));
                failed.for_each(|(_, it)| *it = it.without(Uses::REPLACED) | Uses::LOOKED_UP);
            }
        }
        let used = self.nodes.into_iter().filter(|node| !node.uses.is_empty());
        let access = |Node { path, uses, before, listing, written_at, .. }| Access {
            path,
            uses,
            before: before.flatten(),
            listing,
            written_at,
        };
        let mut all = Vec::from_iter(used.map(access));
        // It has taken over the nodes' far larger buffer, and a run holds many traces.
        all.shrink_to_fit();
        all
    }
}

/// A directory's times also change with what is in it, and its inode may be used again. But it is
/// looked at while it is absent, before another takes its place.
fn is_same(old: Option<Stat>, new: Option<Stat>) -> bool {
    match (old, new) {
        (Some(old), Some(new)) if old.kind() == Kind::Dir => {
            old.inode == new.inode && new.kind() == Kind::Dir
        }
        _ => old == new,
    }
}

/// Whether a link in `/proc` leads to a path: not to a pipe, nor to what has been removed.
fn has_name(text: &[u8]) -> bool {
    let exists = || Stat::of(Path::new(OsStr::from_bytes(text))).is_some();
    text.starts_with(b"/") && (!text.ends_with(b" (deleted)") || exists())
}

fn entries(dir: &Path) -> Result<Vec<(OsString, Kind)>, Unseen> {
    let entries = match dir.read_dir() {
        Ok(entries) => entries.flatten(),
        Err(error) if matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE)) => {
            return Err(error.into());
        }
        Err(_) => return Ok(Vec::new()),
    };
    let mut entries = Vec::from_iter(
        entries.filter_map(|it| Some((it.file_name(), it.file_type().ok()?.into()))),
    );
    entries.sort_unstable_by(|a: &(OsString, Kind), b| a.0.cmp(&b.0));
    Ok(entries)
}
