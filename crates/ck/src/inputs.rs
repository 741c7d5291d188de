//! A digest of what a run of tests could read, which tells a flaky test from a regression.

use std::collections::BTreeMap;
use std::fs::{self, DirEntry};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use checkride_model::{Digest, Hasher};

/// A larger tree gets no digest, so nothing in it is called flaky.
const MAX_ENTRIES: usize = 200_000;
/// What runners write for themselves without tagging it as a cache.
const CACHES: &[&str] = &[".git", ".check", "__pycache__", ".vite", ".vite-temp", ".vitest"];
/// What a runner may write before it starts the tests.
const LOCKFILES: &[&str] = &["Cargo.lock", "uv.lock"];
/// What a shell changes from one command to the next.
const VOLATILE: &[&str] = &["_", "OLDPWD", "SHLVL"];

/// Digests the environment and the stamps of each file under `root`, ignored ones too.
///
/// `None` if a file was written after `started`, since the tests may have seen either version.
pub fn digest(root: &Path, started: SystemTime, store: &Path) -> Option<Digest> {
    let started = started.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_nanos() as i128;
    let mut hasher = Hasher::new("ck inputs");
    let variables: BTreeMap<_, _> = std::env::vars_os().collect();
    for (name, value) in variables.iter().filter(|(name, _)| !VOLATILE.iter().any(|v| v == name)) {
        hasher.field(name.as_encoded_bytes()).field(value.as_encoded_bytes());
    }
    let (mut dirs, mut budget) = (vec![root.to_owned()], MAX_ENTRIES);
    while let Some(dir) = dirs.pop() {
        let mut entries: Vec<DirEntry> = fs::read_dir(dir).ok()?.collect::<Result<_, _>>().ok()?;
        budget = budget.checked_sub(entries.len())?;
        entries.sort_by_cached_key(DirEntry::file_name);
        for entry in entries {
            let path = entry.path();
            let is_among = |names: &[&str]| names.iter().any(|name| path.ends_with(name));
            if entry.file_type().ok()?.is_dir() {
                if !is_cache(&path) && path != store {
                    dirs.push(path);
                }
                continue;
            }
            let stat = fs::metadata(&path).or_else(|_| entry.metadata()).ok()?;
            let changed = i128::from(stat.ctime()) * 1_000_000_000 + i128::from(stat.ctime_nsec());
            if changed > started && !is_among(LOCKFILES) {
                return None;
            }
            let stamp = format!("{changed} {} {}", stat.len(), stat.ino());
            hasher.field(path.as_os_str().as_encoded_bytes()).field(stamp);
        }
    }
    Some(hasher.finish())
}

/// uv tags a virtual environment too, and that is an input.
pub fn is_cache(dir: &Path) -> bool {
    CACHES.iter().any(|name| dir.ends_with(name))
        || dir.join("CACHEDIR.TAG").exists() && !dir.join("pyvenv.cfg").exists()
}
