//! Undoes what a repo's build or script writes over the files that git shows.
//!
//! Nothing tells us where such a command will write, nor afterwards who wrote a file. So each
//! uncommitted file is copied aside before it starts. A file that changed meanwhile is put back
//! only if the same command makes the same change in a private copy, since it may be an edit.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use bstr::ByteSlice;
use checkride_exec::{End, Job, Pool};
use checkride_model::{Env, Event, RelPath};
use checkride_tree::git::copy_file;
use checkride_tree::{Region, Snapshot};

use crate::private_copy::PrivateCopy;
use crate::{Events, disk};

/// In the output directory.
const KEPT: &str = "kept";
/// No tool takes a file with this ending for source.
const SUFFIX: &str = ".kept";
/// A scan that took less serves only the command that it was made for.
const SLOW_SCAN: Duration = Duration::from_millis(20);
/// A slower one serves for this many times its own length.
const SCAN_SHARE: u32 = 10;

/// Paths are from the top of the work tree.
pub(crate) struct Overwrites {
    top: PathBuf,
    out: PathBuf,
    head: Option<String>,
    first: Snapshot,
    latest: Snapshot,
    next_scan: Instant,
    /// Holds the uncommitted files as they were before any command changed them.
    kept: PathBuf,
    /// Each uncommitted path, as the last scan found it.
    stamps: BTreeMap<RelPath, Option<Stamp>>,
    /// The paths that changed while a command ran, each with whether it was uncommitted before.
    changed: BTreeMap<RelPath, bool>,
    commands: Vec<Watched>,
}

struct Watched {
    step: usize,
    name: String,
    job: Job,
    is_running: bool,
    ran_since_scan: bool,
    /// Whether a file changed while it ran.
    is_suspect: bool,
}

type Stamp = [i64; 4];

#[derive(PartialEq)]
enum Content {
    Absent,
    File { bytes: Vec<u8>, is_executable: bool },
    Link(Vec<u8>),
}

impl Overwrites {
    /// `None` outside a git work tree, where nothing tells a source from an output.
    pub fn new(snapshot: &Snapshot, out: &Path) -> io::Result<Option<Self>> {
        let Some(top) = snapshot.checkout().top() else { return Ok(None) };
        let now = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ").to_string();
        Ok(Some(Self {
            top: top.to_owned(),
            out: out.to_owned(),
            head: snapshot.checkout().commit("HEAD").map_err(io::Error::other)?,
            first: snapshot.clone(),
            latest: snapshot.clone(),
            next_scan: Instant::now(),
            kept: out.join(KEPT).join(now),
            stamps: BTreeMap::new(),
            changed: BTreeMap::new(),
            commands: Vec::new(),
        }))
    }

    /// If this fails, the command must not start.
    pub fn before_start(&mut self, step: usize, name: &str, job: &Job) -> io::Result<()> {
        if Instant::now() >= self.next_scan {
            self.scan()?;
        }
        self.commands.push(Watched {
            step,
            name: name.to_owned(),
            job: job.clone(),
            is_running: true,
            ran_since_scan: true,
            is_suspect: false,
        });
        Ok(())
    }

    pub fn after_end(&mut self, step: usize) {
        let mut latest_first = self.commands.iter_mut().rev();
        latest_first.find(|it| it.step == step).into_iter().for_each(|it| it.is_running = false);
    }

    /// Whether a file may have changed while the step ran. A replay would not change it.
    pub fn suspects(&mut self, step: usize) -> bool {
        let Some(at) = self.commands.iter().rposition(|it| it.step == step) else { return false };
        self.commands[at].ran_since_scan && self.scan().is_err() || self.commands[at].is_suspect
    }

    /// Puts back what the commands changed, and says what became of each file. With no `pool`,
    /// nothing can be shown to be theirs. If any file had changed, it gives those that it put back,
    /// from the repo's root.
    pub fn undo(
        mut self,
        pool: Option<&mut Pool>,
        env: &Env,
        events: Events,
    ) -> io::Result<Option<Vec<RelPath>>> {
        if self.commands.iter().any(|it| it.ran_since_scan) {
            self.scan()?;
        }
        let suspects = self.commands.iter().filter(|it| it.is_suspect);
        let names = Vec::from_iter(BTreeSet::from_iter(suspects.map(|it| &*it.name))).join(", ");
        let mut restored = Vec::new();
        if let Some(pool) = pool.filter(|_| !self.changed.is_empty()) {
            let paths = listed(&Vec::from_iter(self.changed.keys()));
            events(Event::Note(&format!(
                "{paths} changed during {names}, which runs again in a copy to show who wrote it"
            )));
            match self.put_back(pool, env) {
                Ok(paths) => restored = paths,
                Err(error) => events(Event::Warning(&format!("cannot undo that: {error}"))),
            }
        }
        if !restored.is_empty() {
            events(Event::Note(&format!(
                "put back {}, which {names} wrote. To keep what it writes, run it yourself, or \
                 give its entry \"outputs\"",
                listed(&Vec::from_iter(&restored))
            )));
        }
        restored.iter().for_each(|path| _ = self.changed.remove(path));
        for path in self.stamps.keys().filter(|path| !self.changed.contains_key(path)) {
            self.discard(path)?;
        }
        let is_kept = |path: &&RelPath| self.kept_file(path).symlink_metadata().is_ok();
        let kept = Vec::from_iter(self.changed.keys().filter(is_kept));
        if !kept.is_empty() {
            let (paths, dir) = (listed(&kept), self.kept.display());
            events(Event::Note(&format!("{dir} holds {paths} from before {names} ran")));
        }
        let inside = |path: &RelPath| RelPath::within(self.latest.root(), &path.under(&self.top));
        Ok((!names.is_empty()).then(|| restored.iter().filter_map(inside).collect()))
    }

    fn scan(&mut self) -> io::Result<()> {
        let started = Instant::now();
        self.latest = self.latest.refresh(&[&Region::all(RelPath::root())])?;
        let is_watching = self.commands.iter().any(|it| it.ran_since_scan);
        let mut has_changed = false;
        let mut paths = self.uncommitted().map_err(io::Error::other)?;
        paths.extend(self.stamps.keys().cloned());
        for path in paths {
            let (file, kept) = (path.under(&self.top), self.kept_file(&path));
            let (before, now) = (self.stamps.get(&path).copied(), stamp(&file));
            if before == Some(now) {
                continue;
            } else if self.changed.contains_key(&path) {
                has_changed = true;
            } else if !is_watching {
                self.discard(&path)?;
                copy_file(&file, &kept)?;
            } else if before.is_none() || Content::of(&file)? != Content::of(&kept)? {
                has_changed = true;
                self.changed.insert(path.clone(), before.is_some());
            }
            self.stamps.insert(path, now);
        }
        for command in &mut self.commands {
            command.is_suspect |= has_changed && command.ran_since_scan;
            command.ran_since_scan = command.is_running;
        }
        let took = started.elapsed();
        self.next_scan = Instant::now() + took.saturating_sub(SLOW_SCAN) * SCAN_SHARE;
        Ok(())
    }

    fn uncommitted(&self) -> Result<BTreeSet<RelPath>, checkride_tree::git::GitError> {
        let paths = match &self.head {
            None => self.latest.checkout().shown()?,
            Some(head) => {
                let changes = self.latest.changes_since(head)?;
                let inside = changes.inside.iter().map(|it| it.path.under(self.latest.root()));
                let all = inside.chain(changes.outside);
                all.filter_map(|file| RelPath::within(&self.top, &file)).collect()
            }
        };
        Ok(paths.into_iter().filter(|it| !it.under(&self.top).starts_with(&self.out)).collect())
    }

    /// Gives the paths that were put back.
    fn put_back(&self, pool: &mut Pool, env: &Env) -> io::Result<Vec<RelPath>> {
        let written = self.latest.written_since(&self.first);
        let (root, suspects) =
            (self.latest.root(), self.commands.iter().filter(|it| it.is_suspect));
        // A build that found its last output would skip work, and would write there again.
        let is_wanted = |entry: &Path| {
            let Some(path) = RelPath::within(root, entry) else { return true };
            self.latest.is_in_install(&path)
                || !suspects.clone().any(|it| entry.starts_with(&it.job.cwd))
                || !written.iter().any(|change| change.path.is_in(&path))
        };
        let copy = PrivateCopy::new(self.latest.checkout(), env, &is_wanted)?;
        let committed = copy.top.with_extension("committed");
        if let Some(head) = &self.head {
            let paths = Vec::from_iter(self.changed.keys().cloned());
            self.latest.checkout().export(head, &paths, &committed).map_err(io::Error::other)?;
        }
        let earlier = |path: &RelPath| match self.changed[path] {
            true => self.kept_file(path),
            false => path.under(&committed),
        };
        for path in self.changed.keys() {
            replace(&path.under(&copy.top), &earlier(path))?;
        }
        for Watched { step, job, .. } in suspects.clone() {
            let mut job = job.clone();
            copy.take_in(&mut job);
            pool.start(*step, job);
            if let End::Interrupted(_) = pool.wait().1.end {
                break;
            }
        }
        let mut restored = Vec::new();
        for path in self.changed.keys() {
            let (file, before) = (path.under(&self.top), Content::of(&earlier(path))?);
            let (now, again) = (Content::of(&file)?, Content::of(&path.under(&copy.top))?);
            let is_made = before == Content::Absent && again != Content::Absent;
            if now != before && (is_made || again.moved(&copy.top, &copy.original) == now) {
                replace(&file, &earlier(path))?;
                restored.push(path.clone());
            }
        }
        Ok(restored)
    }

    fn kept_file(&self, path: &RelPath) -> PathBuf {
        RelPath::new([path.as_bytes(), SUFFIX.as_bytes()].concat()).under(&self.kept)
    }

    fn discard(&self, path: &RelPath) -> io::Result<()> {
        remove_with_empty_parents(&self.kept_file(path), &self.out)
    }
}

impl Content {
    fn of(file: &Path) -> io::Result<Self> {
        Ok(match file.symlink_metadata() {
            Ok(it) if it.is_symlink() => Self::Link(file.read_link()?.into_os_string().into_vec()),
            Ok(it) if it.is_file() => {
                Self::File { bytes: fs::read(file)?, is_executable: it.mode() & 0o100 != 0 }
            }
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Err(error),
            _ => Self::Absent,
        })
    }

    /// As if it had been made in `to`. A source map, for one, may name its directory.
    fn moved(mut self, from: &Path, to: &Path) -> Self {
        if let Self::File { bytes, .. } | Self::Link(bytes) = &mut self {
            let [from, to] = [from, to].map(|it| it.as_os_str().as_encoded_bytes());
            *bytes = bytes.replace(from, to);
        }
        self
    }
}

fn stamp(file: &Path) -> Option<Stamp> {
    let it = file.symlink_metadata().ok()?;
    Some([it.ctime(), it.ctime_nsec(), it.size() as i64, it.ino() as i64])
}

/// Makes `file` what `source` is: a file, a symlink or nothing.
fn replace(file: &Path, source: &Path) -> io::Result<()> {
    match disk::open_plain(source) {
        Some(mut source) => {
            fs::create_dir_all(file.parent().expect("it lies in a work tree"))?;
            disk::replace(file, |copy| {
                copy.set_permissions(source.metadata()?.permissions())?;
                io::copy(&mut source, copy).map(drop)
            })
        }
        None if file.is_dir() && !file.is_symlink() => Ok(()),
        None => disk::remove_if_there(file).and_then(|()| copy_file(source, file)).map(drop),
    }
}

fn remove_with_empty_parents(file: &Path, below: &Path) -> io::Result<()> {
    disk::remove_if_there(file)?;
    let mut parents = file.ancestors().skip(1).take_while(|dir| *dir != below);
    _ = parents.try_for_each(fs::remove_dir);
    Ok(())
}

fn listed(paths: &[&RelPath]) -> String {
    match paths {
        [one] => one.to_string(),
        [one, other] => format!("{one} and {other}"),
        _ => format!("{} and {} other files", paths[0], paths.len() - 1),
    }
}
