//! Keeps Python from running stale bytecode, and from leaving any that git would show.
//!
//! Python takes a `.pyc` as current while its source has the recorded size and second. A variable
//! would stop that, but tests would see it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use checkride_exec::{Access, Trace, Uses};
use checkride_graph::Graph;
use checkride_model::{Env, Files, RelPath};
use checkride_tree::Snapshot;

use crate::disk;

const DIR: &str = "__pycache__";
const PREFIX: &str = "PYTHONPYCACHEPREFIX";
/// Where the Python that comes with macOS keeps its bytecode, from home.
const APPLES_PREFIX: &str = "Library/Caches/com.apple.python";
/// The flags in the header of a `.pyc` that Python checks against its source's hash.
const CHECKED_HASH: [u8; 4] = [3, 0, 0, 0];
/// A source can change between being read and its `.pyc` being written.
const COMPILE_SECONDS: i64 = 1;

/// For one run.
#[derive(Default)]
pub(super) struct Bytecode {
    /// The directories of sources that have been looked at.
    seen: HashSet<RelPath>,
    /// Those whose bytecode git tracks, or we could not remove.
    fixed: HashSet<RelPath>,
    /// The caches that git would show, each with what it held before, if it was there.
    shown: HashMap<PathBuf, Option<HashSet<OsString>>>,
    /// Those of them in the scopes of the steps that have started since none was running.
    used: HashSet<PathBuf>,
    /// The bytes and mtime of each suspect file that they held, to put back when the run ends.
    originals: HashMap<PathBuf, (Vec<u8>, SystemTime)>,
    running: HashSet<usize>,
    /// The steps that read stale bytecode outside the repo which we could not remove.
    without_bytecode: HashSet<usize>,
}

/// A directory of sources.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Package {
    dir: RelPath,
    in_install: bool,
    linked: bool,
}

impl Bytecode {
    /// Removes the bytecode that may be stale. Where that cannot be done, `env` turns it all off.
    pub fn before(&mut self, step: usize, graph: &Graph, snapshot: &Snapshot, env: &mut Env) {
        let is_source = |name: &[u8]| name.ends_with(b".py");
        let package = |file: &RelPath, in_install, linked| Package {
            dir: file.parent().unwrap_or_default(),
            in_install,
            linked,
        };
        let regions = graph.scope(step).reads();
        let files = regions.flat_map(|it| snapshot.files(&it.region, &|name, _| is_source(name)));
        let mut all =
            BTreeSet::from_iter(files.map(|it| package(&it.path, it.in_install, it.linked)));
        if self.seen.is_empty() {
            // A test can import from outside its scope.
            let files = snapshot.find(&RelPath::root(), &is_source);
            all.extend(files.iter().map(|it| package(it, false, false)));
        }
        let apples = env.path("HOME").filter(|_| cfg!(target_os = "macos"));
        let prefix = env.path(PREFIX).or(apples.map(|home| home.join(APPLES_PREFIX)));
        let cwd = graph.plan.check(step).root.under(snapshot.root());
        let prefix = prefix.map(|it| cwd.join(it));
        for package in &all {
            self.clear(package, snapshot, prefix.as_deref());
        }
        if self.is_off_for(step) || all.iter().any(|it| self.fixed.contains(&it.dir)) {
            env.0.insert("PYTHONDONTWRITEBYTECODE".into(), "1".into());
            env.0.insert(PREFIX.into(), snapshot.root().join(".check/no-bytecode").into());
        }
        self.running.insert(step);
    }

    /// Empty directories stay until the run ends, since one that came and went would cost the result
    /// its place in the cache.
    pub fn after(&mut self, step: usize) {
        if self.running.remove(&step) && self.running.is_empty() {
            for cache in self.used.drain() {
                remove_new(&cache, self.shown[&cache].as_ref());
            }
        }
    }

    /// Makes the next attempt of `step` do without the stale bytecode outside the repo that this one
    /// ran, as that of an editable install. Gives the source of some, unless that was tried already.
    pub fn drop_outside(&mut self, step: usize, trace: &Trace, root: &Path) -> Option<PathBuf> {
        let stale = stale_outside(trace, root);
        let stays = stale.iter().filter(|(file, _)| fs::remove_file(file).is_err()).count() > 0;
        let can_retry = !stays || self.without_bytecode.insert(step);
        stale.into_iter().map(|(_, source)| source).min().filter(|_| can_retry)
    }

    pub fn is_off_for(&self, step: usize) -> bool {
        self.without_bytecode.contains(&step)
    }

    fn clear(&mut self, package: &Package, snapshot: &Snapshot, prefix: Option<&Path>) {
        let (own, sources) = (package.dir.join(DIR), package.dir.under(snapshot.root()));
        let cache = own.under(snapshot.root());
        if self.seen.insert(package.dir.clone()) {
            if snapshot.checkout().tracks_any_of(&own) && holds_tracked(&own, snapshot) {
                self.fixed.insert(package.dir.clone());
            } else if !package.linked && !snapshot.is_ignored(&own.join("a.cpython-3.pyc")) {
                self.shown
                    .insert(cache.clone(), cache.exists().then(|| compiled(&cache).collect()));
            }
        } else if package.in_install {
            // No check edits an install, and many share one.
            return;
        }
        self.used.extend(self.shown.contains_key(&cache).then(|| cache.clone()));
        if self.fixed.contains(&package.dir) {
            return;
        }
        let mirror = prefix.map(|it| it.join(sources.strip_prefix("/").unwrap_or(&sources)));
        // An installer compiles each file as soon as it has written it.
        let margin = if package.in_install { 0 } else { COMPILE_SECONDS };
        for cache in mirror.into_iter().chain([cache]) {
            for name in compiled(&cache).filter(|name| may_be_stale(&cache, name, &sources, margin))
            {
                if self.remove(&cache, &name).is_err() {
                    self.fixed.insert(package.dir.clone());
                }
            }
        }
    }

    fn remove(&mut self, cache: &Path, name: &OsStr) -> io::Result<()> {
        let file = cache.join(name);
        let was_shown = self.shown.get(cache).into_iter().flatten().any(|all| all.contains(name));
        if was_shown && !self.originals.contains_key(&file) {
            self.originals.insert(file.clone(), (fs::read(&file)?, file.metadata()?.modified()?));
        }
        if is_checked_by_hash(&file) { Ok(()) } else { disk::remove_if_there(&file) }
    }
}

impl Drop for Bytecode {
    fn drop(&mut self) {
        for (file, (bytes, mtime)) in &self.originals {
            // With a new mtime, it would pass for sure in the next run.
            let _ = disk::replace(file, |copy| {
                copy.write_all(bytes).and_then(|()| copy.set_modified(*mtime))
            });
        }
        for (cache, before) in &self.shown {
            remove_new(cache, before.as_ref());
            if before.is_none() {
                let _ = fs::remove_dir(cache);
            }
        }
    }
}

fn holds_tracked(cache: &RelPath, snapshot: &Snapshot) -> bool {
    compiled(&cache.under(snapshot.root()))
        .any(|name| snapshot.checkout().tracks_any_of(&cache.join(name.as_encoded_bytes())))
}

fn compiled(cache: &Path) -> impl Iterator<Item = OsString> + use<> {
    let names = cache.read_dir().into_iter().flatten().flatten().map(|it| it.file_name());
    names.filter(|name| name.as_encoded_bytes().ends_with(b".pyc"))
}

/// A `.pyc` is sure if it was written after its source's ctime, which nothing can backdate.
fn may_be_stale(cache: &Path, name: &OsStr, sources: &Path, margin: i64) -> bool {
    let Ok(written) = cache.join(name).metadata() else { return false };
    let source = source_of(name, sources);
    let is_newer = |it: Metadata| {
        (it.ctime() + margin, it.ctime_nsec()) >= (written.mtime(), written.mtime_nsec())
    };
    [source.metadata(), source.symlink_metadata()].into_iter().flatten().any(is_newer)
}

fn source_of(compiled: &OsStr, sources: &Path) -> PathBuf {
    let name = compiled.to_string_lossy();
    let split = name.rsplit_once(".cpython-").or_else(|| name.split_once('.'));
    sources.join(format!("{}.py", split.unwrap_or_default().0))
}

/// The bytecode outside the repo that Python read and that may be stale, each with its source.
fn stale_outside<'a>(trace: &'a Trace, root: &Path) -> Vec<(&'a PathBuf, PathBuf)> {
    let stale = |access: &'a Access| {
        let (file, cache) = (&access.path, access.path.parent().filter(|it| it.ends_with(DIR))?);
        let (name, sources) = (file.file_name()?, cache.parent()?);
        let is_run = |(program, uses): &(usize, Uses)| {
            let program = trace.programs[*program].file_name().unwrap_or_default();
            uses.contains(Uses::READ) && checkride_packs::is_python(&program.to_string_lossy())
        };
        let is_stale = file.extension().is_some_and(|it| it == "pyc")
            && !file.starts_with(root)
            && !access.all_uses().contains(Uses::WRITTEN)
            && access.uses.iter().any(is_run)
            && may_be_stale(cache, name, sources, 0)
            && !is_checked_by_hash(file)
            && !is_installed(sources);
        is_stale.then(|| (file, source_of(name, sources)))
    };
    trace.paths.iter().filter_map(stale).collect()
}

/// Unpacking gives such sources a later ctime, and nobody edits them. Python too knows its standard
/// library by `os.py`.
fn is_installed(dir: &Path) -> bool {
    dir.iter().any(|it| it == "site-packages" || it == "dist-packages")
        || dir.ancestors().any(|it| it.join("os.py").is_file() && it.join("encodings").is_dir())
}

fn is_checked_by_hash(file: &Path) -> bool {
    let mut header = [0; 8];
    File::open(file).and_then(|mut it| it.read_exact(&mut header)).is_ok()
        && header[4..] == CHECKED_HASH
}

/// What cannot be removed is only bytecode, as a bare run would leave it.
fn remove_new(cache: &Path, before: Option<&HashSet<OsString>>) {
    for name in compiled(cache).filter(|name| before.is_none_or(|all| !all.contains(name))) {
        let _ = fs::remove_file(cache.join(name));
    }
}
