//! Puts back each file that a command wrote: by its trace, or by running it again in a private copy.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use checkride_exec::{End, Job, Pool};
use checkride_model::{Env, Files, RelPath};
use checkride_tree::git::Checkout;

use super::files::{Content, Kept, replace, restore_line_ends, stamp};
use super::{Guard, Overwrites, Watched};
use crate::disk;
use crate::private_copy::PrivateCopy;

/// A file that changed later than this after a command opened it may have been saved by someone else.
const PROMPT: Duration = Duration::from_millis(300);

/// What a trace says of the last write to a file.
#[derive(PartialEq)]
enum Author {
    Command,
    /// The command had it open, but a trace does not show who wrote it last.
    Unsure,
    Other,
}

impl Overwrites {
    /// A file that no copy has the very same may hold an edit too, so it goes to `displaced`. Gives
    /// the other files that it has touched.
    pub(super) fn put_back(
        &self,
        pool: Option<&mut Pool>,
        env: &Env,
        displaced: &Kept,
        restored: &mut Vec<RelPath>,
    ) -> io::Result<Vec<RelPath>> {
        let scratch = tempfile::Builder::new().prefix("checkride-").tempdir_in(env.temp_dir())?;
        let committed = scratch.path().join("committed");
        self.export(&committed)?;
        let earlier = |path: &RelPath| match self.changed[path].was_uncommitted {
            true => self.kept.private.file(path),
            false => path.under(&committed),
        };
        let is_traced = |path: &&RelPath| {
            self.commands.iter().any(|it| self.author(it, path) == Author::Command)
        };
        let mut theirs = BTreeSet::from_iter(self.changed.keys().filter(is_traced));
        let copy = pool.is_some().then(|| self.private_copy(env)).transpose()?;
        if let Some((copy, pool)) = copy.as_ref().zip(pool) {
            for path in self.changed.keys() {
                replace(&path.under(&copy.top), &earlier(path), self.committed_metadata(path))?;
            }
            theirs.extend(self.written_in(copy, pool, env)?);
        }
        // One that has changed again in the meantime is someone's edit.
        let is_as_left = |path: &RelPath| stamp(&path.under(&self.top)) == self.stamps[path];
        let mut theirs = Vec::from_iter(theirs.into_iter().rev().filter(|path| is_as_left(path)));
        // What is new goes first, since it may stand where a file or a directory stood.
        theirs.sort_by_cached_key(|path| {
            earlier(path).symlink_metadata().is_ok_and(|it| !it.is_dir())
        });
        for path in theirs {
            let (file, source) = (path.under(&self.top), earlier(path));
            let now = Content::of(&file)?;
            let is_behind_a_link = path
                .ancestors()
                .skip(1)
                .any(|it| !it.is_root() && it.under(&self.top).is_symlink());
            if is_behind_a_link || now != Content::Absent && !is_as_left(path) {
                continue;
            } else if now != Content::of(&source)? {
                if copy.as_ref().map(|it| self.is_as_in(it, path)).transpose()? != Some(true) {
                    displaced.keep(path, &file)?;
                }
                replace(&file, &source, self.committed_metadata(path))?;
            }
            restored.push(path.clone());
        }
        restored.sort();
        displaced.remove_older()?;
        if restored.is_empty() { Ok(Vec::new()) } else { self.expire_ignored(copy.as_ref()) }
    }

    fn is_as_in(&self, copy: &PrivateCopy, path: &RelPath) -> io::Result<bool> {
        let there = Content::of(&path.under(&copy.top))?.moved(&copy.top, &copy.original);
        Ok(there == Content::of(&path.under(&self.top))?)
    }

    fn author(&self, command: &Watched, path: &RelPath) -> Author {
        let Some(wrote) = &command.wrote else { return Author::Other };
        let Some(named_at) = wrote.paths.last_named(path) else { return Author::Other };
        let metadata = path.under(&self.top).symlink_metadata().ok().filter(|it| !it.is_dir());
        let changed_at = metadata.map(|it| {
            SystemTime::UNIX_EPOCH + Duration::new(it.ctime() as u64, it.ctime_nsec() as u32)
        });
        match changed_at {
            Some(at) if at > wrote.ended_at => Author::Other,
            Some(at) if at > named_at + PROMPT => Author::Unsure,
            _ => Author::Command,
        }
    }

    /// Whether only a second run can show what the command wrote.
    pub(super) fn needs_proof(&self, command: &Watched) -> bool {
        command.wrote.is_none() && command.guard != Guard::Nothing
            || self.changed.keys().any(|path| self.author(command, path) == Author::Unsure)
    }

    /// Runs the suspects that need proof in `copy`, and gives the changed files that they write.
    fn written_in(
        &self,
        copy: &PrivateCopy,
        pool: &mut Pool,
        env: &Env,
    ) -> io::Result<Vec<&RelPath>> {
        let mut theirs = Vec::new();
        let commands = self.commands.iter().enumerate();
        for (at, command) in commands.filter(|(_, it)| it.is_suspect && self.needs_proof(it)) {
            let paths = self.changed.iter().filter(|(_, it)| it.during.contains(&at));
            let stamps =
                BTreeMap::from_iter(paths.map(|(it, _)| (it, stamp(&it.under(&copy.top)))));
            let mut job = Job { trace: false, ..command.job.clone() };
            copy.take_in(&mut job);
            pool.start(command.step, job);
            if let End::Interrupted(_) = pool.wait().1.end {
                break;
            }
            let renamed = self.kinds_with_other_names(copy, env)?;
            let is_written = |path: &RelPath, before| match command.wrote {
                Some(_) => self.is_as_in(copy, path).unwrap_or(false),
                None => {
                    stamp(&path.under(&copy.top)) != before
                        || before.is_none() && renamed.contains(&kind(path))
                }
            };
            theirs.extend(
                stamps.into_iter().filter(|(path, it)| is_written(path, *it)).map(|it| it.0),
            );
        }
        Ok(theirs)
    }

    /// Backdates the git-ignored files that the commands wrote. A stamp among them
    /// would tell the next build that what we put back is fresh.
    fn expire_ignored(&self, copy: Option<&PrivateCopy>) -> io::Result<Vec<RelPath>> {
        let written = self.latest.written_since(&self.first).into_iter().map(|it| it.path);
        let ignored = written.filter(|it| self.latest.is_ignored(it) && self.latest.is_file(it));
        let all =
            ignored.filter_map(|it| RelPath::within(&self.top, &it.under(self.latest.root())));
        let is_made_there = |path: &RelPath| {
            let is_in =
                |top: &Path| path.under(top).canonicalize().is_ok_and(|it| it.starts_with(top));
            copy.is_some_and(|copy| is_in(&copy.top))
        };
        let suspects = self.commands.iter().filter(|it| it.is_suspect);
        let traced = suspects.flat_map(|it| &it.wrote).flat_map(|it| it.paths.paths());
        let is_an_ignored_file = |path: &&RelPath| {
            let file = path.under(&self.top);
            RelPath::within(self.latest.root(), &file).is_some_and(|it| self.latest.is_ignored(&it))
                && file.symlink_metadata().is_ok_and(|it| it.is_file())
                && !file.starts_with(&self.out)
        };
        let expire = |path: RelPath| disk::expire(&path.under(&self.top)).map(|()| path);
        all.filter(is_made_there)
            .chain(traced.filter(is_an_ignored_file).cloned())
            .map(expire)
            .collect()
    }

    /// It has none of what the commands wrote, or a build would skip work and write there again.
    fn private_copy(&self, env: &Env) -> io::Result<PrivateCopy> {
        let (root, written) = (self.latest.root(), self.latest.written_since(&self.first));
        let is_output = |entry: &Path| {
            RelPath::within(root, entry).is_some_and(|path| {
                !self.latest.is_in_install(&path)
                    && self
                        .commands
                        .iter()
                        .any(|it| it.is_suspect && entry.starts_with(&it.job.cwd))
                    && written.iter().any(|change| change.path.is_in(&path))
            })
        };
        let holds_a_change =
            |entry: &Path| self.changed.keys().any(|it| it.under(&self.top).starts_with(entry));
        let is_wanted = |entry: &Path| {
            !is_output(entry) && !holds_a_change(entry) && !entry.starts_with(&self.out)
        };
        PrivateCopy::new(self.latest.checkout(), env, &is_wanted)
    }

    /// Writes below `to` what each changed path holds in its repo's HEAD.
    fn export(&self, to: &Path) -> io::Result<()> {
        let nested = self.nested.iter().filter(|(repo, _)| repo.top() == Some(repo.root()));
        let nested = nested.map(|(repo, head)| (repo, head));
        let mut repos = [(self.latest.checkout(), &self.head)].into_iter().chain(nested);
        let export = |(repo, head): (&Checkout, &Option<String>)| {
            let Some((top, head)) = repo.top().zip(head.as_ref()) else { return Ok(()) };
            let files = self.changed.keys().map(|path| path.under(&self.top));
            let paths = Vec::from_iter(files.filter_map(|file| RelPath::within(top, &file)));
            let dir = to.join(top.strip_prefix(&self.top).expect("it is nested"));
            repo.export(head, &paths, &dir, &to.with_extension("index")).map_err(io::Error::other)
        };
        repos.try_for_each(export)?;
        self.changed.keys().try_for_each(|path| {
            let inside = RelPath::within(self.first.root(), &path.under(&self.top));
            let size = inside.and_then(|it| self.first.size(&it));
            size.map_or(Ok(()), |size| restore_line_ends(&path.under(to), size))
        })
    }

    /// The mode and mtime that a clean file had, which git does not keep.
    fn committed_metadata(&self, path: &RelPath) -> Option<(u32, SystemTime)> {
        let inside = RelPath::within(self.first.root(), &path.under(&self.top))?;
        self.first.mode_and_mtime(&inside).filter(|_| !self.changed[path].was_uncommitted)
    }

    /// The directories and extensions of the files that git would show in `copy`, that were made there,
    /// and that the real work tree lacks. Such a name may hold a hash of the directory or the time.
    fn kinds_with_other_names(&self, copy: &PrivateCopy, env: &Env) -> io::Result<BTreeSet<Kind>> {
        let shown = Checkout::new(&copy.top, env).shown().map_err(io::Error::other)?.into_iter();
        let is_new = |path: &RelPath| {
            !self.changed.contains_key(path) && stamp(&path.under(&self.top)).is_none()
        };
        Ok(shown.filter(is_new).map(|path| kind(&path)).collect())
    }
}

type Kind = (Option<RelPath>, Option<OsString>);

fn kind(path: &RelPath) -> Kind {
    (path.parent(), path.as_path().extension().map(ToOwned::to_owned))
}
