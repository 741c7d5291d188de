//! Undoes what a check writes over the files that git shows.
//!
//! Nothing tells us where such a command will write, so each uncommitted file is copied aside before
//! it starts. A file that changed meanwhile may be an edit. It is put back if the command's trace
//! shows the write or, in doubt, if the same command writes it in a private copy too.

mod files;
mod index;
mod put_back;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use checkride_exec::{Job, Pool, Trace};
use checkride_model::{Check, Env, Event, Files, Reads, RelPath};
use checkride_tree::git::{Checkout, GitError};
use checkride_tree::{Region, Snapshot};
use checkride_witness::Written;

use crate::Events;
pub(crate) use files::left_by_killed_runs;
use files::{Content, Earlier, Kept, Stamp, stamp};
use index::Index;

/// A scan that took less serves only the command that it was made for.
const SLOW_SCAN: Duration = Duration::from_millis(20);
/// A slower one serves for this many times its own length.
const SCAN_SHARE: u32 = 10;

/// Which of a command's writes are undone.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Guard {
    /// A build's or a script's: all that git shows.
    All,
    /// A tool's: those to files that were there. What a test makes may be meant for its user.
    Existing,
    /// An untraced tool's: none, since only a second run could tell them from edits. What they replace is kept.
    Nothing,
}

impl Guard {
    pub fn of(check: &Check, is_traced: bool) -> Option<Self> {
        let runs_repos_code = check.cached_by_default && check.inputs.reads == Reads::Open;
        match check.command()?.may_overwrite {
            true => Some(Self::All),
            false => (runs_repos_code && check.tuning.outputs.is_none()).then_some(if is_traced {
                Self::Existing
            } else {
                Self::Nothing
            }),
        }
    }
}

/// Paths are from the top of the work tree.
pub(crate) struct Overwrites {
    top: PathBuf,
    out: PathBuf,
    head: Option<String>,
    /// Each nested repo, with its HEAD.
    nested: Vec<(Checkout, Option<String>)>,
    first: Snapshot,
    latest: Snapshot,
    next_scan: Instant,
    /// The uncommitted files as they were before any command changed them.
    kept: Earlier,
    /// Each uncommitted path, as the last scan found it.
    stamps: BTreeMap<RelPath, Option<Stamp>>,
    /// The paths that changed while a command ran.
    changed: BTreeMap<RelPath, Changed>,
    commands: Vec<Watched>,
    index: Option<Index>,
}

struct Changed {
    was_uncommitted: bool,
    /// The commands that were running when it last changed.
    during: Vec<usize>,
}

struct Watched {
    step: usize,
    name: String,
    job: Job,
    guard: Guard,
    is_running: bool,
    ran_since_scan: bool,
    /// Whether a file changed while it ran.
    is_suspect: bool,
    /// By its trace, once it has ended.
    wrote: Option<Wrote>,
}

struct Wrote {
    paths: Written,
    ended_at: SystemTime,
}

impl Overwrites {
    /// `None` outside a work tree that git can read, where nothing tells a source from an output.
    pub fn new(snapshot: &Snapshot, out: &Path, env: &Env) -> io::Result<Option<Self>> {
        let checkout = snapshot.checkout();
        let Some(top) = checkout.top().filter(|_| checkout.index_error().is_none()) else {
            return Ok(None);
        };
        let with_head = |repo: Checkout| repo.commit("HEAD").map(|head| (repo, head));
        let head = checkout.commit("HEAD").map_err(io::Error::other)?;
        let nested = snapshot
            .nested_checkouts(head.as_deref())
            .and_then(|all| all.into_iter().map(with_head).collect());
        Ok(Some(Self {
            top: top.to_owned(),
            out: out.to_owned(),
            head,
            nested: nested.map_err(io::Error::other)?,
            first: snapshot.clone(),
            latest: snapshot.clone(),
            next_scan: Instant::now(),
            kept: Earlier::new(out, &env.temp_dir())?,
            stamps: BTreeMap::new(),
            changed: BTreeMap::new(),
            commands: Vec::new(),
            index: checkout.index_file().and_then(Index::hold),
        }))
    }

    /// If this fails, the command must not start.
    pub fn before_start(
        &mut self,
        step: usize,
        name: &str,
        job: &Job,
        guard: Guard,
    ) -> io::Result<()> {
        self.scan_if_due()?;
        self.commands.push(Watched {
            step,
            name: name.to_owned(),
            job: job.clone(),
            guard,
            is_running: true,
            ran_since_scan: true,
            is_suspect: false,
            wrote: None,
        });
        Ok(())
    }

    pub fn after_end(&mut self, step: usize, trace: Option<&Trace>) -> io::Result<()> {
        let is_it = |it: &&mut Watched| it.step == step && it.is_running;
        let Some(command) = self.commands.iter_mut().rfind(is_it) else { return Ok(()) };
        self.index.iter_mut().zip(trace).for_each(|(index, trace)| index.follow(trace));
        let is_whole =
            |trace: &&Trace| trace.obstacle.is_none() || command.guard == Guard::Existing;
        let mut paths = trace.filter(is_whole).map(|trace| Written::below(&self.top, trace));
        if command.guard == Guard::Existing {
            let (paths, first) = (paths.get_or_insert_default(), &self.first);
            let inside = |path: &RelPath| RelPath::within(first.root(), &path.under(&self.top));
            let was_shown = |it: RelPath| {
                first.is_file(&it) && first.found(&it).is_some() && !first.is_ignored(&it)
            };
            paths.retain(|path| inside(path).is_some_and(was_shown));
            command.ran_since_scan &= paths.paths().next().is_some();
        }
        command.wrote = paths.map(|paths| Wrote { paths, ended_at: SystemTime::now() });
        command.is_running = false;
        if command.ran_since_scan { self.scan_if_due() } else { Ok(()) }
    }

    /// Whether the step may have changed a file. A replay would not change it.
    pub fn suspects(&mut self, step: usize) -> bool {
        let Some(at) = self.commands.iter().rposition(|it| it.step == step) else { return false };
        self.commands[at].guard != Guard::Nothing
            && (self.commands[at].ran_since_scan && self.scan().is_err() || self.is_suspect(at))
    }

    fn is_suspect(&self, at: usize) -> bool {
        let command = &self.commands[at];
        command.is_suspect && self.changed.keys().any(|path| self.may_have_written(command, path))
    }

    fn may_have_written(&self, command: &Watched, path: &RelPath) -> bool {
        match &command.wrote {
            // Git has what any other file held.
            _ if command.guard == Guard::Nothing => self.kept.private.holds(path),
            Some(wrote) => wrote.paths.holds(path),
            None => true,
        }
    }

    /// Forgets the files that only traced commands could have written, and that none did.
    fn acquit(&mut self) {
        let verdicts = Vec::from_iter((0..self.commands.len()).map(|at| self.is_suspect(at)));
        self.commands.iter_mut().zip(verdicts).for_each(|(it, verdict)| it.is_suspect = verdict);
        let mut changed = std::mem::take(&mut self.changed);
        changed.retain(|path, _| {
            self.commands.iter().any(|it| it.is_suspect && self.may_have_written(it, path))
        });
        self.changed = changed;
    }

    /// Puts back what the commands changed, and says what became of each file. With no `pool`,
    /// only a trace can show one to be theirs. If any file had changed, it gives those that it wrote,
    /// from the repo's root.
    pub fn undo(
        mut self,
        pool: Option<&mut Pool>,
        env: &Env,
        events: Events,
    ) -> io::Result<Option<Vec<RelPath>>> {
        if !self.changed.is_empty() || self.commands.iter().any(|it| it.ran_since_scan) {
            self.scan()?;
        }
        if self.latest.checkout().commit("HEAD").is_ok_and(|head| head == self.head) {
            self.index.take().map(Index::put_back).transpose()?;
        }
        self.acquit();
        let suspects = self.commands.iter().filter(|it| it.is_suspect);
        let pool = pool.filter(|_| suspects.clone().any(|it| self.needs_proof(it)));
        let names = Vec::from_iter(BTreeSet::from_iter(suspects.map(|it| &*it.name))).join(", ");
        let (mut restored, displaced) = (Vec::new(), Kept::displaced(&self.out));
        let mut expired = Vec::new();
        if let Some(paths) = listed(self.changed.keys()) {
            if pool.is_some() {
                events(Event::Note(&format!(
                    "{paths} changed during {names}, which runs again in a copy to show who wrote it"
                )));
            }
            match self.put_back(pool, env, &displaced, &mut restored) {
                Ok(paths) => expired = paths,
                Err(error) => events(Event::Warning(&format!("cannot undo that: {error}"))),
            }
        }
        let mut tell = |paths: Option<String>, text: &dyn Fn(String) -> String| {
            paths.into_iter().for_each(|paths| events(Event::Note(&text(paths))));
        };
        tell(listed(&restored), &|paths| {
            format!(
                "put back {paths}, which {names} wrote. To keep what it writes, run it yourself, \
                 or give its entry \"outputs\""
            )
        });
        tell(listed(restored.iter().filter(|path| displaced.holds(path))), &|paths| {
            format!(
                "{} holds {paths} as {names} left it, with any edit made meanwhile",
                displaced.dir.display()
            )
        });
        restored.iter().for_each(|path| _ = self.changed.remove(path));
        self.kept.finish(self.stamps.keys(), |path| self.changed.contains_key(path))?;
        tell(listed(self.changed.keys()), &|paths| {
            format!("did not put back {paths}, which changed during {names} and may be your edit")
        });
        tell(listed(self.changed.keys().filter(|path| self.kept.shown.holds(path))), &|paths| {
            format!("{} holds {paths} from before {names} ran", self.kept.shown.dir.display())
        });
        let inside = |path: &RelPath| RelPath::within(self.latest.root(), &path.under(&self.top));
        Ok((!names.is_empty())
            .then(|| restored.iter().chain(&expired).filter_map(inside).collect()))
    }

    fn scan_if_due(&mut self) -> io::Result<()> {
        if Instant::now() >= self.next_scan { self.scan() } else { Ok(()) }
    }

    fn scan(&mut self) -> io::Result<()> {
        let started = Instant::now();
        self.latest = self.latest.refresh(&[&Region::all(RelPath::root())])?;
        let during = (0..self.commands.len()).filter(|at| self.commands[*at].ran_since_scan);
        let (during, mut has_changed) = (Vec::from_iter(during), false);
        let mut paths = self.uncommitted().map_err(io::Error::other)?;
        paths.extend(self.stamps.keys().cloned());
        for path in paths {
            let file = path.under(&self.top);
            let (before, now) = (self.stamps.get(&path).copied(), stamp(&file));
            if before == Some(now) {
                continue;
            } else if let Some(changed) = self.changed.get_mut(&path) {
                (has_changed, changed.during) = (true, during.clone());
            } else if during.is_empty() {
                self.kept.keep(&path, &file)?;
            } else if before.is_none()
                || Content::of(&file)? != Content::of(&self.kept.private.file(&path))?
            {
                has_changed = true;
                let changed = Changed { was_uncommitted: before.is_some(), during: during.clone() };
                self.changed.insert(path.clone(), changed);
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

    fn uncommitted(&self) -> Result<BTreeSet<RelPath>, GitError> {
        let mut files = match &self.head {
            None => self.latest.checkout().uncommitted(None)?,
            Some(head) => {
                let changes = self.latest.changes_since(head)?;
                let inside = changes.inside.iter().map(|it| it.path.under(self.latest.root()));
                inside.chain(changes.outside).collect()
            }
        };
        for (repo, head) in &self.nested {
            // A build may have removed it, `.git` and all.
            let dir = repo.top().filter(|top| *top == repo.root());
            files.extend(
                dir.map(|_| repo.uncommitted(head.as_deref())).transpose()?.into_iter().flatten(),
            );
        }
        files.retain(|file| {
            let was_a_file = || {
                RelPath::within(self.first.root(), file).is_some_and(|it| self.first.is_file(&it))
            };
            !file.starts_with(&self.out)
                && (!file.symlink_metadata().is_ok_and(|it| it.is_dir()) || was_a_file())
        });
        Ok(files.iter().filter_map(|file| RelPath::within(&self.top, file)).collect())
    }
}

fn listed<'a>(paths: impl IntoIterator<Item = &'a RelPath>) -> Option<String> {
    match &Vec::from_iter(paths)[..] {
        [] => None,
        [one] => Some(one.to_string()),
        [one, other] => Some(format!("{one} and {other}")),
        [one, others @ ..] => Some(format!("{one} and {} other files", others.len())),
    }
}
