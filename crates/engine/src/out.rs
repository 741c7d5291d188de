//! The output directory: one run at a time, and no file that an earlier run could pass off.

mod inventory;

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use checkride_exec::{TEMP_PREFIX, temp_file};
use checkride_graph::Plan;
use checkride_model::summary::Summary;
use checkride_model::{Action, Check, Event, Project, RawFiles, RelPath, raw_names};
use checkride_tree::git::Checkout;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use rustix::fs::{Access, AtFlags, CWD, accessat};
use rustix::io::Errno;
use tempfile::NamedTempFile;

use crate::disk::{self, remove, write};
use crate::{Error, Events, Request, shard, threads};
use inventory::Inventory;

pub(crate) const SUMMARY: &str = "summary.json";
pub(crate) const DIGEST: &str = "digest.md";
pub(crate) const INVENTORY: &str = ".checkride-files.json";
const IGNORE_FILE: &str = ".gitignore";

pub(crate) struct OutDir {
    pub path: PathBuf,
    /// `None` where all of the directory is ours. It is dropped, and so saved, before the lock.
    inventory: Option<Inventory>,
    /// Held until the run ends.
    _lock: File,
    /// The files that an earlier run left, so that most checks need no system call to clear theirs.
    left: FxHashSet<PathBuf>,
    /// The directories that have had any of those.
    dirs_with_left: FxHashSet<PathBuf>,
}

/// Keeps a directory of ours out of `git status`, whatever the repo's own rules say.
pub(crate) fn hide_from_git(dir: &Path) {
    add(dir, IGNORE_FILE, "*\n");
}

/// Keeps a directory of ours from the repo's tools that do not read git's rules.
pub(crate) fn hide_from_tools(dir: &Path, files: &dyn checkride_model::Files) {
    checkride_packs::registry::keep_out_files(files).for_each(|(name, text)| add(dir, name, text));
}

/// A file that is there is the user's, and a failure costs no verdict.
fn add(dir: &Path, name: &str, text: &str) {
    let made = std::fs::create_dir_all(dir).and_then(|()| File::create_new(dir.join(name)));
    let _ = made.map(|mut it| it.write_all(text.as_bytes()));
}

/// Finds out now, so that the error can name the way out.
fn make_writable(dir: &Path) -> io::Result<()> {
    let probe = |()| match accessat(CWD, dir, Access::WRITE_OK, AtFlags::EACCESS) {
        Err(error @ (Errno::ACCESS | Errno::ROFS)) => Err(error.into()),
        // A sandbox may refuse the question itself.
        _ => Ok(()),
    };
    fs::create_dir_all(dir).and_then(probe).map_err(|error| {
        io::Error::new(error.kind(), format!("{error}; name another with --out or CHECKRIDE_OUT"))
    })
}

impl OutDir {
    /// Makes the directory and takes its lock. Also says whether it had to wait for that.
    pub fn lock(path: &Path, events: Events) -> Result<(Self, bool), Error> {
        make_writable(path).map_err(Error::io("write the output directory", path))?;
        let lock = File::open(path).map_err(Error::io("open", path))?;
        let waited = match lock.try_lock() {
            Ok(()) => false,
            Err(TryLockError::WouldBlock) => {
                events(Event::Note(&format!(
                    "waiting for another run to finish with {}",
                    path.display()
                )));
                lock.lock().map_err(Error::io("lock", path))?;
                true
            }
            Err(TryLockError::Error(error)) => {
                let place = path.display();
                events(Event::Warning(&format!(
                    "{place} cannot be locked ({error}); run one gate at a time"
                )));
                false
            }
        };
        let (inventory, left, dirs_with_left) = Default::default();
        Ok((Self { path: path.to_owned(), inventory, _lock: lock, left, dirs_with_left }, waited))
    }

    /// Only `.check` needs none, unless it is a link or git tracks anything in it.
    pub fn take_inventory(&mut self, request: &Request, checkout: &Checkout) {
        let own = request.cwd.join(".check");
        let is_all_ours = self.path.starts_with(&own)
            && !own.is_symlink()
            && !checkout.tracks_any_of(&RelPath::new(".check"));
        if !is_all_ours && self.inventory.is_none() {
            self.inventory = Some(Inventory::open(&self.path).less_tracked(&request.env));
        }
    }

    /// Refuses to go on if one of these files, which the run may write, is there and is not ours.
    pub fn claim(&mut self, files: impl Iterator<Item = PathBuf>) -> Result<(), Error> {
        self.inventory.as_mut().map_or(Ok(()), |inventory| inventory.claim(files.collect()))
    }

    /// Removes those of `files` that are ours.
    pub fn remove_ours(&mut self, files: impl Iterator<Item = PathBuf>) -> Result<(), Error> {
        let mut files = files.collect();
        self.inventory.iter_mut().for_each(|inventory| inventory.retain_ours(&mut files));
        files.iter().try_for_each(|file| remove(file))
    }

    /// Takes stock, and removes what a killed run or a dropped target left.
    pub fn sweep(&mut self, plan: &Plan, request: &Request) -> Result<(), Error> {
        let project = &plan.project;
        let targets: FxHashSet<_> =
            project.targets.iter().map(|it| OsString::from(&it.name)).collect();
        let Stock { files, dirs } = Stock::take(&self.path)?;
        let is_a_target = |dir: &&PathBuf| dir.file_name().is_some_and(|it| targets.contains(it));
        let below = dirs.par_iter().filter(is_a_target).map(|dir| Ok(Stock::take(dir)?.files));
        let below: Vec<_> = below.collect::<Result<_, Error>>()?;
        let has_other_dirs = below.len() < dirs.len();
        self.note(files.into_iter().chain(below.into_iter().flatten()));
        if self.inventory.is_some() {
            self.keep_to_ours(plan, request)?;
        }
        if has_other_dirs {
            self.remove_dropped_targets(project, &request.cwd)?;
        }
        // Freeing a large file takes a millisecond, which falls to whoever closes it last.
        let summary = disk::open_plain(&self.path.join(SUMMARY));
        // Were this run killed, the last one's verdict must not stand for it.
        let verdicts = [SUMMARY, DIGEST, shard::RECORD].map(|name| self.path.join(name));
        verdicts.iter().for_each(|file| _ = self.left.remove(file));
        self.remove_ours(verdicts.into_iter())?;
        threads::discard(summary);
        Ok(())
    }

    /// The user's files are left alone, and one that is in the run's way stops it.
    fn keep_to_ours(&mut self, plan: &Plan, request: &Request) -> Result<(), Error> {
        let project = &plan.project;
        let raw = project.checks.iter().flat_map(|check| self.raw_files(project, check));
        let mut left = Vec::from_iter(raw.filter(|file| self.left.contains(file)));
        self.inventory.iter_mut().for_each(|inventory| inventory.retain_ours(&mut left));
        self.left = left.into_iter().collect();

        let steps = (0..plan.steps.len()).map(|step| plan.check(step));
        let runs = steps.filter(|check| !matches!(check.action, Action::Skip(_)));
        let own =
            [Some(SUMMARY), request.digest.and(Some(DIGEST)), request.shard.map(|_| shard::RECORD)];
        let own = own.into_iter().flatten().map(|name| self.path.join(name));
        let files = Vec::from_iter(own.chain(runs.flat_map(|it| self.raw_files(project, it))));
        self.claim(files.into_iter())
    }

    /// Were a shard's rerun refused, `merge` would take the last one for it.
    pub fn remove_shard_record(&self) -> Result<(), Error> {
        let file = self.path.join(shard::RECORD);
        if shard::is_record(&file) { remove(&file) } else { Ok(()) }
    }

    pub fn remove_verdict(&mut self) -> Result<(), Error> {
        self.claim([self.path.join(SUMMARY)].into_iter())?;
        self.remove_ours([SUMMARY, DIGEST].map(|name| self.path.join(name)).into_iter())
    }

    /// Where a check's raw files go.
    pub fn dir_of(&self, project: &Project, check: &Check) -> PathBuf {
        check.target.map_or(self.path.clone(), |at| self.path.join(&project.targets[at].name))
    }

    fn raw_files(&self, project: &Project, check: &Check) -> impl Iterator<Item = PathBuf> + use<> {
        let dir = self.dir_of(project, check);
        raw_names(&check.slot, check.output_file.as_deref()).map(move |name| dir.join(name))
    }

    /// Removes the raw files that `check` has there.
    pub fn clear(&mut self, project: &Project, check: &Check) -> Result<(), Error> {
        self.clear_but(project, check, &[])
    }

    /// `spared` are names in the check's directory. They count as this run's from here on, so
    /// another check that could have left one does not remove it.
    pub fn clear_but(
        &mut self,
        project: &Project,
        check: &Check,
        spared: &[&Path],
    ) -> Result<(), Error> {
        let dir = self.dir_of(project, check);
        if !self.dirs_with_left.contains(&dir) {
            return Ok(());
        }
        for name in spared {
            self.left.remove(&dir.join(name));
        }
        self.raw_files(project, check)
            .filter(|file| self.left.remove(file))
            .try_for_each(|it| remove(&it))
    }

    /// Notes files that this run may have left for a check which is to run after all.
    pub fn note(&mut self, files: impl Iterator<Item = PathBuf>) {
        for file in files {
            self.dirs_with_left.extend(file.parent().map(Path::to_owned));
            self.left.insert(file);
        }
    }

    /// Removes the files of a replay that failed, whose fresh mtimes would pass for this run's.
    pub fn withdraw(&mut self, files: impl Iterator<Item = PathBuf>) {
        // One that stays is an error once its check starts.
        self.note(files.filter(|file| remove(file).is_err()));
    }

    /// These count as this run's, whichever check could have left them before.
    pub fn keep(&mut self, raw: &RawFiles) {
        raw.all().for_each(|file| _ = self.left.remove(file));
        self.inventory.iter_mut().for_each(|inventory| inventory.add(raw.all()));
    }

    pub fn write_summary(&self, summary: &Summary) -> Result<(), Error> {
        self.publish_summary(self.draft_summary(summary)?, summary)
    }

    /// The summary's text, in a file that no reader looks at.
    pub fn draft_summary(&self, summary: &Summary) -> Result<NamedTempFile, Error> {
        let fill = || {
            let mut text = BufWriter::with_capacity(64 << 10, temp_file(&self.path)?);
            serde_json::to_writer_pretty(&mut text, summary)?;
            text.write_all(b"\n")?;
            Ok(text.into_inner()?)
        };
        fill().map_err(Error::io("write", &self.path.join(SUMMARY)))
    }

    pub fn publish_summary(&self, draft: NamedTempFile, summary: &Summary) -> Result<(), Error> {
        let file = self.path.join(SUMMARY);
        draft.persist(&file).map_err(|failed| Error::io("write", &file)(failed.error))?;
        summary.digest.iter().try_for_each(|text| write(&self.path.join(DIGEST), text.as_bytes()))
    }

    fn remove_dropped_targets(&mut self, project: &Project, repo: &Path) -> Result<(), Error> {
        let read = |file| serde_json::from_reader::<_, Summary>(BufReader::new(file)).ok();
        let Some(last) = File::open(self.path.join(SUMMARY)).ok().and_then(read) else {
            return Ok(());
        };
        let is_one_name = |name: &str| Path::new(name).file_name().is_some_and(|only| only == name);
        for target in
            last.targets.iter().filter(|it| project.targets.iter().all(|now| now.name != it.name))
        {
            let dir = self.path.join(&target.name);
            let holds_code = repo.join(&target.root).starts_with(&dir);
            if !is_one_name(&target.name) || holds_code || dir.is_symlink() {
                continue;
            }
            for entry in
                last.checks.iter().filter(|entry| entry.target.as_ref() == Some(&target.name))
            {
                let json = entry.output_file.as_deref().and_then(|file| file.rsplit('/').next());
                let names = raw_names(entry.slot.as_deref().unwrap_or_default(), json);
                self.remove_ours(
                    names.filter(|name| is_one_name(name)).map(|name| dir.join(name)),
                )?;
            }
            // It stays if it holds anything else.
            let _ = fs::remove_dir(dir);
        }
        Ok(())
    }
}

#[derive(Default)]
struct Stock {
    files: Vec<PathBuf>,
    dirs: Vec<PathBuf>,
}

impl Stock {
    /// Removes the files that a killed run left half written.
    fn take(dir: &Path) -> Result<Self, Error> {
        let mut stock = Self::default();
        for entry in dir.read_dir().map_err(Error::io("read", dir))?.flatten() {
            if entry.file_name().as_encoded_bytes().starts_with(TEMP_PREFIX.as_bytes()) {
                remove(&entry.path())?;
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                stock.dirs.push(entry.path());
            } else {
                stock.files.push(entry.path());
            }
        }
        Ok(stock)
    }
}

/// Whether we wrote all that is in `dir`, which need not exist.
pub(crate) fn holds_only_output(dir: &Path) -> bool {
    let inventory = Inventory::open(dir);
    let mut unseen = vec![dir.to_owned()];
    while let Some(next) = unseen.pop() {
        for entry in next.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_bookkeeping =
                [IGNORE_FILE, INVENTORY].contains(&&*name) || name.starts_with(TEMP_PREFIX);
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => unseen.push(entry.path()),
                _ if is_bookkeeping || inventory.holds(&entry.path()) => {}
                _ => return false,
            }
        }
    }
    true
}
