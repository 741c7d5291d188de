//! The stored baselines: `<root>/<tree>/<branch>/<command>.json`, with a `.lock` and a `.log`.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use checkride_findings::TestTotals;
use checkride_findings::delta::{Ledger, fnv};
use checkride_model::Env;
use serde::{Deserialize, Serialize};

use crate::args::Command;
use crate::tree::{Head, Tree};
use crate::{Error, notice};

/// The version of the file's format.
const SCHEMA: u64 = 1;
/// Another run holds the lock only while it compares, so a longer wait means that it is stuck.
const LOCK_WAIT: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
pub struct Baseline {
    schema: u64,
    ck: String,
    pub command: Typed,
    adapter: String,
    /// Seconds since 1970.
    pub recorded_at: u64,
    pub exit: u8,
    pub totals: Totals,
    #[serde(flatten)]
    pub ledger: Ledger,
}

/// What makes two runs the same command.
#[derive(Clone, Serialize, Deserialize)]
pub struct Typed {
    pub env: Vec<String>,
    pub argv: Vec<String>,
    /// From the tree's root.
    pub dir: String,
}

#[derive(Serialize, Deserialize)]
pub struct Totals {
    /// Failed tests are not among these.
    pub errors: usize,
    pub warnings: usize,
    pub tests: Option<TestTotals>,
}

/// The files of one command.
pub struct History {
    command: Typed,
    /// Their path, less the extension.
    stem: PathBuf,
}

impl History {
    pub fn of(tree: &Tree, command: &Command) -> Result<Self, Error> {
        let dir = tree.cwd.strip_prefix(&tree.root).unwrap_or(&tree.cwd).as_os_str().to_owned();
        let assign = |(name, value): &(OsString, OsString)| [&**name, value].join("=".as_ref());
        let env: Vec<OsString> = command.env.iter().map(assign).collect();
        let parts = [&env[..], &command.argv, std::slice::from_ref(&dir)];
        let identity = parts.map(|words| words.join("\0".as_ref())).join("\0\0\0".as_ref());
        let [env, argv, _] = parts.map(|words| {
            words.iter().map(|word| word.to_string_lossy().into_owned()).collect::<Vec<_>>()
        });
        let label = escape(&argv[..argv.len().min(2)].join("-"));
        let name = format!("{label:.32}-{:016x}", fnv(identity.as_encoded_bytes()));
        let command = Typed { env, argv, dir: dir.to_string_lossy().into_owned() };
        Ok(Self { command, stem: branch_dir(tree)?.join(name) })
    }

    pub fn log(&self) -> PathBuf {
        self.stem.with_added_extension("log")
    }

    /// Keeps other runs of this command out of its baseline until the result is dropped.
    pub fn lock(&self) -> Result<File, Error> {
        let path = self.stem.with_added_extension("lock");
        let deadline = Instant::now() + LOCK_WAIT;
        let locked = make_parent(&path).and_then(|_| File::create(&path)).and_then(|file| {
            loop {
                match file.try_lock() {
                    Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                        std::thread::sleep(Duration::from_millis(5));
                    }
                    result => return Ok(result.map(|()| file)?),
                }
            }
        });
        locked.map_err(|source| Error::Store { path, source })
    }

    /// The last run's ledger. One that cannot be used is reported, and counts as none.
    pub fn load(&self) -> Option<Ledger> {
        let baseline = read(&self.stem.with_added_extension("json"));
        let baseline = baseline.inspect_err(|why| notice(format_args!("{why}; starting over")));
        Some(baseline.ok()??.ledger)
    }

    pub fn baseline(
        &self,
        adapter: &str,
        exit: u8,
        tests: Option<TestTotals>,
        ledger: Ledger,
    ) -> Baseline {
        let present = || ledger.failures.iter().filter(|k| k.is_failing() && !k.is_test());
        let errors = present().filter(|known| known.failure.is_error).count();
        Baseline {
            schema: SCHEMA,
            ck: env!("CARGO_PKG_VERSION").to_owned(),
            command: self.command.clone(),
            adapter: adapter.to_owned(),
            recorded_at: now(),
            exit,
            totals: Totals { errors, warnings: present().count() - errors, tests },
            ledger,
        }
    }

    pub fn save(&self, baseline: &Baseline) -> Result<(), Error> {
        let path = self.stem.with_added_extension("json");
        let saved = replace(&path, |file| file.write_all(&serde_json::to_vec(baseline)?));
        saved.map_err(|source| Error::Store { path, source })
    }
}

/// Every readable baseline on the branch, newest first.
pub fn on_branch(tree: &Tree) -> Result<Vec<Baseline>, Error> {
    let dir = branch_dir(tree)?;
    let entries = match fs::read_dir(&dir).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        entries => entries.map_err(|source| Error::Store { path: dir, source })?,
    };
    let paths = entries.iter().map(fs::DirEntry::path);
    let mut baselines: Vec<Baseline> = paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "json"))
        .filter_map(|path| read(&path).inspect_err(|why| notice(why)).ok()?)
        .collect();
    baselines
        .sort_by(|a, b| (b.recorded_at, &a.command.argv).cmp(&(a.recorded_at, &b.command.argv)));
    Ok(baselines)
}

/// Writes a file that only this user can read, whole or not at all.
pub fn replace(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(make_parent(path)?)?;
    write(file.as_file_mut())?;
    Ok(file.persist(path).map(drop)?)
}

pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs())
}

/// The directory that holds every tree's baselines.
pub fn root() -> Result<PathBuf, Error> {
    let env: Env = std::env::vars_os().collect();
    let default = || Some(env.dir_or_home("XDG_CACHE_HOME", ".cache")?.join("ck"));
    let root = env.path("CK_CACHE_DIR").or_else(default).ok_or(Error::NoStore)?;
    std::path::absolute(root).map_err(Error::NoDirectory)
}

#[derive(Debug, thiserror::Error)]
enum Unusable {
    #[error("cannot read the baseline {}: {}", .0.display(), .1)]
    Unreadable(PathBuf, io::Error),
    #[error("the baseline {} is damaged", .0.display())]
    Damaged(PathBuf),
    #[error("the baseline {} has format {}, and this ck reads format {SCHEMA}", .0.display(), .1)]
    OtherSchema(PathBuf, u64),
}

fn read(path: &Path) -> Result<Option<Baseline>, Unusable> {
    #[derive(Deserialize)]
    struct Version {
        schema: u64,
    }
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        bytes => bytes.map_err(|error| Unusable::Unreadable(path.to_owned(), error))?,
    };
    let damaged = |_| Unusable::Damaged(path.to_owned());
    match serde_json::from_slice(&bytes).map_err(damaged)? {
        Version { schema: SCHEMA } => serde_json::from_slice(&bytes).map(Some).map_err(damaged),
        Version { schema } => Err(Unusable::OtherSchema(path.to_owned(), schema)),
    }
}

fn branch_dir(tree: &Tree) -> Result<PathBuf, Error> {
    let name = escape(&tree.root.file_name().unwrap_or_default().to_string_lossy());
    let hash = fnv(tree.root.as_os_str().as_encoded_bytes()) & 0xff_ffff_ffff;
    let branch = match &tree.head {
        Head::Branch(name) => escape(name),
        Head::Detached(commit) => format!("@{}", escape(commit)),
        Head::NoGit => "@no-git".to_owned(),
    };
    // Escapes can take a name past the file system's limit.
    let branch = match branch.len() {
        ..=200 => branch,
        _ => format!("{branch:.180}-{:016x}", fnv(&branch)),
    };
    Ok(root()?.join(format!("{name:.200}-{hash:010x}")).join(branch))
}

fn escape(name: &str) -> String {
    let escape = |byte: u8| match byte {
        b'.' | b'_' | b'-' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => {
            char::from(byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    name.bytes().map(escape).collect()
}

fn make_parent(path: &Path) -> io::Result<&Path> {
    let parent = path.parent().unwrap_or(path);
    DirBuilder::new().recursive(true).mode(0o700).create(parent).map(|()| parent)
}
