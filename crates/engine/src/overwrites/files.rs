//! Comparing, keeping and replacing single files.

use std::fs::Permissions;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown, lchown};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use bstr::ByteSlice;
use checkride_model::RelPath;
use checkride_tree::git::copy_file;
use tempfile::TempDir;

use crate::disk;

/// No tool takes a file with this ending for source.
const SUFFIX: &str = ".kept";
const KEPT: &str = "kept";
/// Of how many runs the displaced files stay.
const DISPLACED_RUNS: usize = 20;
/// Lies beside a run's copies until that run has judged them.
const UNFINISHED: &str = "unfinished";

pub(super) type Stamp = [i64; 4];

#[derive(PartialEq)]
pub(super) enum Content {
    Absent,
    File { bytes: Vec<u8>, is_executable: bool },
    Link(Vec<u8>),
}

/// One run's copies of files.
pub(super) struct Kept {
    pub dir: PathBuf,
}

/// Files as they were before a command ran. Each is kept twice: the output directory outlasts a kill,
/// and a temporary one outlasts a command that runs `git clean`.
pub(super) struct Earlier {
    pub shown: Kept,
    pub private: Kept,
    _temp: TempDir,
}

impl Earlier {
    pub fn new(out: &Path, temp: &Path) -> io::Result<Self> {
        let temp =
            tempfile::Builder::new().prefix(checkride_packs::PRIVATE_TEMP).tempdir_in(temp)?;
        let (shown, private) = (Kept::new(&out.join(KEPT)), Kept::new(&temp.path().join(KEPT)));
        Ok(Self { shown, private, _temp: temp })
    }

    pub fn keep(&self, path: &RelPath, file: &Path) -> io::Result<()> {
        self.private.keep(path, file)?;
        self.shown.keep(path, &self.private.file(path))?;
        if self.shown.holds(path) { fs::write(self.shown.dir.join(UNFINISHED), "") } else { Ok(()) }
    }

    /// Of `all`, leaves in the output directory only those that are `wanted`.
    pub fn finish<'a>(
        &self,
        all: impl Iterator<Item = &'a RelPath>,
        wanted: impl Fn(&RelPath) -> bool,
    ) -> io::Result<()> {
        disk::remove_if_there(&self.shown.dir.join(UNFINISHED))?;
        for path in all {
            if !wanted(path) {
                self.shown.discard(path)?;
            } else if !self.shown.holds(path) {
                self.shown.keep(path, &self.private.file(path))?;
            }
        }
        Ok(())
    }
}

/// The directories of copies that killed runs have left. Each is given once.
pub(crate) fn left_by_killed_runs(out: &Path) -> Vec<PathBuf> {
    let runs = out.join(KEPT).read_dir().into_iter().flatten().flatten().map(|it| it.path());
    runs.filter(|dir| fs::remove_file(dir.join(UNFINISHED)).is_ok()).collect()
}

impl Kept {
    /// For files as a command left them.
    pub fn displaced(out: &Path) -> Self {
        Self::new(&out.join("displaced"))
    }

    fn new(dir: &Path) -> Self {
        Self { dir: dir.join(jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ").to_string()) }
    }

    pub fn file(&self, path: &RelPath) -> PathBuf {
        RelPath::new([path.as_bytes(), SUFFIX.as_bytes()].concat()).under(&self.dir)
    }

    pub fn holds(&self, path: &RelPath) -> bool {
        self.file(path).symlink_metadata().is_ok()
    }

    pub fn keep(&self, path: &RelPath, file: &Path) -> io::Result<()> {
        self.discard(path)?;
        if copy_file(file, &self.file(path))? {
            // Only root can give a file away, and only root's command can have taken it.
            let owner = file.symlink_metadata()?;
            _ = lchown(self.file(path), Some(owner.uid()), Some(owner.gid()));
        }
        Ok(())
    }

    pub fn discard(&self, path: &RelPath) -> io::Result<()> {
        let (file, all) = (self.file(path), self.dir.parent().expect("it is one of many"));
        disk::remove_if_there(&file)?;
        // It ends at the first that is not empty.
        _ = file
            .ancestors()
            .skip(1)
            .take_while(|it| it.starts_with(all))
            .try_for_each(fs::remove_dir);
        Ok(())
    }

    /// Removes those of all but the latest runs.
    pub fn remove_older(&self) -> io::Result<()> {
        let runs = self.dir.parent().into_iter().flat_map(Path::read_dir).flatten().flatten();
        let is_a_run =
            |name: &str| checkride_findings::pattern!(r"^\d{8}T\d{6}\.\d{3}Z$").is_match(name);
        let runs = runs.filter(|it| it.file_name().to_str().is_some_and(is_a_run));
        let mut runs = Vec::from_iter(runs.map(|it| it.path()));
        runs.sort();
        runs.iter().rev().skip(DISPLACED_RUNS).try_for_each(fs::remove_dir_all)
    }
}

impl Content {
    pub fn of(file: &Path) -> io::Result<Self> {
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
    pub fn moved(mut self, from: &Path, to: &Path) -> Self {
        if let Self::File { bytes, .. } | Self::Link(bytes) = &mut self {
            let [from, to] = [from, to].map(|it| it.as_os_str().as_encoded_bytes());
            *bytes = bytes.replace(from, to);
        }
        self
    }
}

pub(super) fn stamp(file: &Path) -> Option<Stamp> {
    let it = file.symlink_metadata().ok()?;
    Some([it.ctime(), it.ctime_nsec(), it.size() as i64, it.ino() as i64])
}

/// Git exports a file with the line ends that it would check out, which may not be those that it
/// had. Its `size` tells which they were.
pub(super) fn restore_line_ends(file: &Path, size: u64) -> io::Result<()> {
    let Content::File { bytes, .. } = Content::of(file)? else { return Ok(()) };
    if bytes.len() as u64 == size {
        return Ok(());
    }
    let plain = bytes.replace("\r\n", "\n");
    let fitting =
        [plain.replace("\n", "\r\n"), plain].into_iter().find(|it| it.len() as u64 == size);
    fitting.map_or(Ok(()), |bytes| fs::write(file, bytes))
}

/// Makes `file` what `source` is: a file, a symlink or nothing. A source that comes from git has
/// no owner, and is given the mode and mtime that the file `had`. With a new mtime, `make` would take
/// a stale file for a fresh one.
pub(super) fn replace(
    file: &Path,
    source: &Path,
    had: Option<(u32, SystemTime)>,
) -> io::Result<()> {
    let Some(mut source_file) = disk::open_plain(source) else {
        let is_a_dir = file.is_dir() && !file.is_symlink();
        return if is_a_dir {
            Ok(())
        } else {
            disk::remove_if_there(file).and_then(|()| copy_file(source, file)).map(drop)
        };
    };
    let dir = file.parent().expect("it lies in a work tree");
    fs::create_dir_all(dir)?;
    if file.is_dir() && !file.is_symlink() {
        remove_empty_dirs(file)?;
    }
    let metadata = source_file.metadata()?;
    disk::replace(file, |copy| {
        if had.is_none() {
            _ = fchown(&*copy, Some(metadata.uid()), Some(metadata.gid()));
        }
        let (mode, mtime) = had.unwrap_or((metadata.mode(), metadata.modified()?));
        copy.set_permissions(Permissions::from_mode(mode))?;
        io::copy(&mut source_file, copy)?;
        copy.set_modified(mtime)
    })
}

/// It fails where `dir` holds a file.
fn remove_empty_dirs(dir: &Path) -> io::Result<()> {
    for entry in dir.read_dir()? {
        let entry = entry?;
        entry.file_type()?.is_dir().then(|| remove_empty_dirs(&entry.path())).transpose()?;
    }
    fs::remove_dir(dir)
}
