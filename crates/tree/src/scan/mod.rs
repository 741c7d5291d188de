//! One parallel pass over the tree, which reuses all that an earlier pass still vouches for.

mod follow;
mod found;
mod listed;
mod sieve;

use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use checkride_model::RelPath;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use rustix::fs::{AtFlags, FileType, OFlags};
use rustix::io::Errno;

use crate::entries::Item;
use crate::git::Checkout;
use crate::hiding::{self, Hiding, Rules};
use crate::mtimes::Mtime;
use crate::node::{CountsBy, Dir, Entry, File, LazyDigest, Node};
use crate::read::{UNREAD, open_dir};
use crate::region::{Region, first_below};
use crate::stamp::{self, Stamp};
use follow::Followed;
use found::Found;
use listed::Listed;
use sieve::Sieve;

/// An ignored file of this size counts by stat.
const LARGE_FILE: u64 = 64 << 20;
/// Installers' launchers and path files are smaller than this.
const SMALL_FILE: u64 = 64 << 10;
const MAX_DEPTH: usize = 128;

pub(crate) struct Scan<'a> {
    root: &'a Path,
    root_fd: OwnedFd,
    rules: &'a Rules,
    sieve: Sieve<'a>,
    /// Whether the earlier pass went by the same rules.
    same_rules: bool,
    checkout: &'a Checkout,
    /// Sorted paths to look into even where they are hidden.
    named: &'a [RelPath],
    /// The regions to look at, by base. Sorted bases beside them answer "is any below here?".
    focus: FxHashMap<&'a RelPath, Vec<&'a Region>>,
    focus_bases: Vec<RelPath>,
    /// When the newest file stamp that it met can be trusted.
    settles_at: AtomicI64,
}

/// A path being scanned, with what it inherits from those above it.
#[derive(Clone)]
struct Place<'a> {
    path: RelPath,
    /// Where it really is, if a link led here. Rules and git go by this.
    real: Option<RelPath>,
    depth: usize,
    install: bool,
    hiding: Hiding,
    /// Whether it is hidden but named, so that all below it is scanned.
    revealed: bool,
    /// The most that can be said for the mtimes below, whatever their own stamps say.
    mtime_cap: Mtime,
    /// The focused regions that may hold it. `None` means that everything here is looked at.
    regions: Option<Vec<&'a Region>>,
    followed: Option<Arc<Followed>>,
}

impl<'a> Scan<'a> {
    pub fn new(
        root: &'a Path,
        rules: &'a Rules,
        same_rules: bool,
        checkout: &'a Checkout,
        named: &'a [RelPath],
    ) -> std::io::Result<Self> {
        let root_fd = open_dir(rustix::fs::CWD, root, OFlags::RDONLY)?;
        let (focus, focus_bases, settles_at) = Default::default();
        Ok(Self {
            root,
            root_fd,
            rules,
            sieve: Sieve::new(rules),
            same_rules,
            checkout,
            named,
            focus,
            focus_bases,
            settles_at,
        })
    }

    /// Scans `regions`, or everything, and returns once a further write must show in a stamp.
    pub fn run(
        mut self,
        old: Option<&Arc<Dir>>,
        regions: Option<&[&'a Region]>,
    ) -> std::io::Result<Arc<Dir>> {
        for region in regions.unwrap_or_default() {
            self.focus.entry(region.base()).or_default().push(region);
        }
        self.focus_bases = self.focus.keys().map(|&base| base.clone()).collect();
        self.focus_bases.sort();
        let place = Place {
            path: RelPath::root(),
            real: None,
            depth: 0,
            install: false,
            hiding: Hiding::None,
            revealed: false,
            mtime_cap: if old.is_some() { Mtime::Honest } else { Mtime::Unknown },
            regions: regions.map(|_| self.focus.get(&RelPath::root()).cloned().unwrap_or_default()),
            followed: None,
        };
        let stamp = Stamp::of(&rustix::fs::fstat(&self.root_fd)?);
        let fd = open_dir(self.root_fd.as_fd(), Path::new("."), OFlags::RDONLY)?;
        let mut text = Vec::new();
        let listing = Listed::read(&fd, stamp, old, &mut text)?;
        let top = self.contents(fd, &listing, &place, old);
        stamp::wait_until(self.settles_at.into_inner());
        Ok(top)
    }

    fn contents(
        &self,
        fd: OwnedFd,
        listing: &Listed,
        place: &Place<'a>,
        old: Option<&Arc<Dir>>,
    ) -> Arc<Dir> {
        let unmoved = old.is_some_and(|old| old.stamp == listing.stamp);
        let is_in_plain_sight = place.hiding == Hiding::None && place.real.is_none();
        let is_ordinary = is_in_plain_sight
            && self.same_rules
            && place.mtime_cap == Mtime::Honest
            && old.is_some_and(|old| old.install == place.install);
        let mut found = Found::with_room(listing.names.len());
        let mut deeper = Vec::new();
        // Where the listing is the older one, these go in step with its names.
        let mut items = old.filter(|old| old.lists(listing.stamp)).map(|old| old.entries.items());
        for (index, &name) in listing.names.iter().enumerate() {
            let listed = || old?.entry_near(index, name);
            let known = items.as_mut().map_or_else(|| listed().map(Item::of), Iterator::next);
            // Most entries need no place, and making one costs half as much as their stat.
            let focused = place.regions.is_some().then(|| self.enter(place, name));
            let is_out_of_focus = focused.as_ref().is_some_and(|it| self.is_out_of_focus(it));
            if known.is_some() && unmoved && is_out_of_focus {
                found.keep(name);
                continue;
            }
            let stamp = rustix::fs::statat(&fd, name, AtFlags::SYMLINK_NOFOLLOW);
            let stamp = stamp.map(|stat| Stamp::of(&stat));
            if let (Some(known), Ok(stamp)) = (known, stamp)
                && is_ordinary
                && self.is_unchanged(known, stamp, place)
            {
                found.keep(name);
                continue;
            }
            let before = known.and_then(|known| known.other().or_else(listed));
            let is_plain_file = |stamp: &Stamp| {
                is_in_plain_sight
                    && stamp.file_type() == FileType::RegularFile
                    && stamp.size < LARGE_FILE
                    && !self.sieve.catches(name)
            };
            if let Some(stamp) = stamp.ok().filter(is_plain_file) {
                let file = self.file(stamp, counts_by_content(stamp, place), place, before);
                found.add(plain_entry(name, place, Node::File(file)), before);
                continue;
            }
            let place = focused.unwrap_or_else(|| self.enter(place, name));
            match stamp {
                Err(Errno::NOENT) => {}
                Err(error) => found.add(plain_entry(name, &place, unreadable(error)), before),
                Ok(stamp) if stamp.file_type() == FileType::RegularFile => {
                    found.add(self.entry(name, stamp, place, listing, before), before);
                }
                Ok(stamp) => deeper.push((name, stamp, place, before)),
            }
        }
        // Closed before going deeper, so that a thread holds one descriptor at any depth.
        drop(fd);
        // Left to itself, rayon gives one thread a quarter of them, and none can be taken back.
        let deeper = deeper.into_par_iter().with_max_len(1).map(|(name, stamp, place, before)| {
            (self.entry(name, stamp, place, listing, before), before)
        });
        for (entry, before) in deeper.collect::<Vec<_>>() {
            found.add(entry, before);
        }
        found.into_dir(listing, place.install, old)
    }

    /// Whether `entry` would give `before` again, in a directory that no rule or link affects.
    fn is_unchanged(&self, before: Item, stamp: Stamp, dir: &Place) -> bool {
        let is_as_before = match before {
            Item::Plain(_, older) => older == stamp && stamp.size < LARGE_FILE,
            Item::Other(Entry { node: Node::Nothing, link: Some(link), hidden: false, .. }) => {
                link.stamp == stamp && self.counts_alone(link, dir)
            }
            Item::Other(_) => false,
        };
        let name = before.name();
        is_as_before && !(self.sieve.catches(name) && self.rules.names_a_cache(name, dir.install))
    }

    fn enter(&self, above: &Place<'a>, name: &[u8]) -> Place<'a> {
        let path = above.path.join(name);
        let regions = above.regions.as_ref().map(|regions| {
            let starting = self.focus.get(&path).into_iter().flatten();
            let holding = regions.iter().filter(|region| region.may_hold_any_of_next(&path));
            holding.chain(starting).copied().collect()
        });
        let real = above.real.as_ref().map(|real| real.join(name));
        Place {
            path,
            real,
            depth: above.depth + 1,
            regions,
            followed: above.followed.clone(),
            ..*above
        }
    }

    fn is_out_of_focus(&self, place: &Place) -> bool {
        place.regions.as_ref().is_some_and(Vec::is_empty)
            && first_below(&self.focus_bases, &place.path).is_none()
    }

    fn entry(
        &self,
        name: &[u8],
        stamp: Stamp,
        mut place: Place<'a>,
        siblings: &Listed,
        before: Option<&Entry>,
    ) -> Entry {
        let is_dir = stamp.file_type() == FileType::Directory;
        // The stamps of these two move in every run, and say nothing.
        let quiet = Stamp { mode: stamp.mode, ..Stamp::default() };
        if name == b".git" {
            return Entry { hidden: true, ..plain_entry(name, &place, Node::Unscanned(quiet)) };
        }
        let is_out = self.rules.out.as_ref() == Some(place.real());
        let leads_to_excluded = place.real.as_ref().is_some_and(|real| self.rules.excludes(real));
        let is_caught = self.sieve.catches(name);
        if is_caught && self.rules.excludes_next(&place.path) || leads_to_excluded {
            place.hiding = Hiding::Excluded;
        } else if is_out || is_caught && self.rules.names_a_cache(name, place.install) {
            // Outside an install a directory's name is no proof, since it may hold new source.
            let is_sure = is_out || place.install || stamp.file_type() == FileType::RegularFile;
            self.hide_as_cache(&mut place, is_dir, || is_sure);
        }
        let mut link = None;
        let node = if !self.is_wanted(&mut place, is_dir) {
            Node::Unscanned(if is_out { quiet } else { stamp })
        } else if stamp.file_type() == FileType::Symlink {
            self.follow(stamp, &mut place, siblings, before, &mut link)
        } else {
            self.node(stamp, &mut place, siblings, before)
        };
        let hidden = match place.hiding {
            Hiding::None => false,
            Hiding::Cache => !self.checkout.tracks_any_of(place.real()),
            Hiding::Excluded => true,
        };
        Entry { name: name.into(), hidden, link, node }
    }

    /// Hides what git ignores, and what it does not track if that `is_all_cache`.
    fn hide_as_cache(&self, place: &mut Place, is_dir: bool, is_all_cache: impl Fn() -> bool) {
        let real = place.real();
        if self.checkout.ignore_rules_match(real, is_dir)
            || !self.checkout.tracks_any_of(real) && is_all_cache()
        {
            place.hiding = place.hiding.max(Hiding::Cache);
        }
    }

    /// Hides a directory that its entries show to be a tool's cache, or a repo of its own.
    fn hide_by_entries(&self, place: &mut Place, listing: &Listed, siblings: &Listed) {
        let (inside, beside) = (|name: &str| listing.has(name), |name: &str| siblings.has(name));
        if let Some(own) = self.rules.as_a_cache(self.root, &place.path, &inside, &beside) {
            let dir = place.real().clone();
            let is_no_source = |name: &&[u8]| {
                own.iter().any(|it| hiding::is_named(name, it))
                    || self.checkout.ignore_rules_match(&dir.join(name), false)
            };
            self.hide_as_cache(place, true, || listing.names.iter().all(is_no_source));
        } else if inside(".git")
            && place.followed.is_none()
            && !self.rules.may_hold_a_target(&place.path)
            // Terraform installs a module as a clone.
            && place.path.components().all(|name| name != b".terraform")
        {
            self.hide_as_cache(place, true, || false);
        }
    }

    /// A hidden path is still scanned where git or a check will ask about it.
    fn is_wanted(&self, place: &mut Place, is_dir: bool) -> bool {
        if place.hiding == Hiding::None || place.revealed {
            return true;
        }
        let named = first_below(self.named, &place.path);
        place.revealed = named == Some(&place.path);
        named.is_some()
            || self.checkout.tracks_any_of(place.real())
            || place.hiding == Hiding::Excluded
                && !self.checkout.ignore_rules_match(place.real(), is_dir)
    }

    fn node(
        &self,
        stamp: Stamp,
        place: &mut Place<'a>,
        siblings: &Listed,
        before: Option<&Entry>,
    ) -> Node {
        match stamp.file_type() {
            FileType::RegularFile => {
                let is_bulk = stamp.size >= LARGE_FILE && self.checkout.ignores(place.real());
                let by = if is_bulk { CountsBy::Stat } else { counts_by_content(stamp, place) };
                Node::File(self.file(stamp, by, place, before))
            }
            FileType::Directory if place.depth > MAX_DEPTH => {
                Node::Unreadable(format!("it is over {MAX_DEPTH} directories deep").into())
            }
            FileType::Directory => {
                self.dir(stamp, place, siblings, before).unwrap_or_else(unreadable)
            }
            _ => Node::Special(stamp.mode),
        }
    }

    fn file(&self, stamp: Stamp, counts_by: CountsBy, at: &Place, before: Option<&Entry>) -> File {
        let old = before.and_then(|before| match &before.node {
            Node::File(file) => Some(file),
            _ => None,
        });
        let mtime = Mtime::after(old, &stamp, at.mtime_cap);
        match old.filter(|old| (old.stamp, old.counts_by) == (stamp, counts_by)) {
            Some(old) => File { mtime, ..old.clone() },
            None => {
                self.wait_for(stamp);
                File { stamp, counts_by, mtime, digest: LazyDigest::default() }
            }
        }
    }

    fn wait_for(&self, stamp: Stamp) {
        // Threads that only read the value do not slow each other.
        if stamp.settles_at(i64::MAX) > self.settles_at.load(Relaxed) {
            self.settles_at.fetch_max(stamp.settles_at(stamp::now()), Relaxed);
        }
    }

    fn dir(
        &self,
        stamp: Stamp,
        place: &mut Place<'a>,
        siblings: &Listed,
        before: Option<&Entry>,
    ) -> Result<Node, Errno> {
        let old = before.and_then(Entry::dir);
        if let Some(old) = old.filter(|old| old.stamp == stamp && self.is_out_of_focus(place)) {
            if before.is_some_and(|it| it.hidden) {
                place.hiding = place.hiding.max(Hiding::Cache);
            }
            return Ok(Node::Dir(old.clone()));
        }
        let access = if old.is_some_and(|old| old.lists(stamp)) { UNREAD } else { OFlags::RDONLY };
        let fd = open_dir(self.root_fd.as_fd(), place.path.as_path(), access)?;
        let mut text = Vec::new();
        let listing = Listed::read(&fd, stamp, old, &mut text)?;
        if place.regions.iter().flatten().any(|region| region.holds_all_of(&place.path)) {
            place.regions = None;
        }
        let inside = |name: &str| listing.has(name);
        place.install |= hiding::is_install(place.path.name(), &inside);
        if !place.install && place.hiding == Hiding::None {
            self.hide_by_entries(place, &listing, siblings);
            if !self.is_wanted(place, true) {
                return Ok(Node::Unscanned(stamp));
            }
        }
        if place.followed.as_ref().is_some_and(|link| link.is_too_big_with(listing.names.len())) {
            return Ok(Node::Nothing);
        }
        let stayed = |old: &Arc<Dir>| {
            old.stamp == stamp || old.stamp.inode == stamp.inode && stamp.was_last_written()
        };
        if !old.is_some_and(stayed) {
            place.arrived();
        }
        Ok(Node::Dir(self.contents(fd, &listing, place, old)))
    }
}

impl Place<'_> {
    fn real(&self) -> &RelPath {
        self.real.as_ref().unwrap_or(&self.path)
    }

    /// What is here was moved or linked into place, which leaves the mtimes below it as they were.
    fn arrived(&mut self) {
        self.mtime_cap = self.mtime_cap.min(Mtime::Suspect);
        self.regions = None;
    }
}

fn counts_by_content(stamp: Stamp, at: &Place) -> CountsBy {
    match at.install && stamp.size < SMALL_FILE {
        true => CountsBy::ContentLessCheckout,
        false => CountsBy::Content,
    }
}

fn plain_entry(name: &[u8], place: &Place, node: Node) -> Entry {
    Entry { name: name.into(), hidden: place.hiding != Hiding::None, link: None, node }
}

fn unreadable(error: impl Into<std::io::Error>) -> Node {
    Node::Unreadable(error.into().to_string().into())
}
