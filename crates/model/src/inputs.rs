//! What a check reads and writes, as its adapter and its config entry declare it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::hash::{Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;

use crate::{Digest, Pack, RelPath};

/// What an adapter knows of its tool. The default is an open check that knows nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Inputs {
    pub reads: Reads,
    /// Repo files that count wherever the scope ends and whatever `inputs` says: every member's
    /// manifest, the paths that argv names, what the tool walks into.
    pub always: Vec<Globs>,
    /// Lockfiles and installs, which count in the same way.
    pub pins: Vec<Globs>,
    /// Globs that a trace can stand in for: first that of the installs, then those of their lockfiles.
    pub installs: &'static [&'static str],
    /// Whether its search for files to check passes over installs.
    pub skips_installs: bool,
    /// Whether it is go under our flags, which never replays a test for the stat of a file.
    pub stats_in_passing: bool,
    /// Whether it has no use for `VIRTUAL_ENV`, since any Python that it starts is found on `PATH`.
    pub ignores_venv: bool,
    /// The files that its arguments name, and the nested repos that it reads. They count even where
    /// they are hidden.
    pub named: Vec<RelPath>,
    /// Paths that the tool looks for from the check's root and each directory above it, past the
    /// repo too. A missing one counts.
    pub configs: Vec<&'static str>,
    /// Absolute paths of further files or directories that count by content: configs at home.
    pub outside: Vec<PathBuf>,
    /// Absolute paths of executables, or of directories of them, that count as tools.
    pub tools: Vec<PathBuf>,
    /// Directories in which it asks what exists, each with a digest of the answers.
    pub lists: Vec<(RelPath, Digest)>,
    /// What it writes in the repo.
    pub outputs: Vec<Globs>,
    /// Whether the git-ignored files that it writes under its root are its outputs.
    pub writes_ignored: bool,
    /// The directories in which it makes files and removes them again.
    pub litters: Vec<RelPath>,
    /// Whether it reads HEAD.
    pub git: bool,
    /// Whether it checks our own config, presets and baseline, as a formatter does.
    pub checks_gate_files: bool,
    pub own_cache: Option<OwnCache>,
    /// Why it is never stored, whatever its entry says: "its verdict comes from the network".
    pub never_cached: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Reads {
    /// It runs the repo's own code, so its whole scope and environment count, and all of `PATH`.
    #[default]
    Open,
    /// We know what it reads.
    Closed {
        /// Globs such as `**/*.py` and `!**/.venv`, from each root that it reaches.
        kinds: Vec<&'static str>,
        reach: Reach,
        /// The variables that it knows. `*` matches any run of characters.
        env: Vec<&'static str>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    /// Everything below the check's root, nested targets too.
    Root,
    /// That, the targets it depends on, and the files that no target owns.
    Scope,
}

/// Globs from a directory. `../` is allowed, `!` negates, and a directory stands for all below it.
#[derive(Clone, Debug, Eq)]
pub struct Globs {
    pub dir: RelPath,
    pub patterns: Arc<[String]>,
}

/// Every check looks up a few, and most share one long list.
impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.dir == other.dir
            && (Arc::ptr_eq(&self.patterns, &other.patterns) || self.patterns == other.patterns)
    }
}

/// Partial, so it is of no use to `Digest::of_value`.
impl Hash for Globs {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.dir, self.patterns.first()).hash(state);
    }
}

/// How to make a tool look again when its own cache, which its bare runs share, may be lying.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum OwnCache {
    /// Append these arguments.
    Force(Vec<&'static str>),
    /// Append a digest of the files that it overlooks to a variable that its cache goes by.
    Salt {
        /// Their name endings.
        overlooked: &'static [&'static str],
        variable: &'static str,
        /// Its value up to the digest.
        start: OsString,
    },
    /// It has no such switch, so give the suspect files a fresh mtime.
    Touch {
        /// The name endings of the files whose fresh mtime makes it redo everything: `.rs`.
        sources: &'static [&'static str],
        /// Names of configs that it does not notice when they are new.
        unnoticed: &'static [&'static str],
        /// Names of the other files that it always notices.
        noticed: &'static [&'static str],
        /// The name of a source that runs during the build, and may read any variable that it names.
        script: &'static str,
        /// The file that makes a directory a module. It does not notice one clash with a source
        /// named as the directory is.
        index: &'static str,
        /// Variables whose change it does not notice.
        variables: &'static [&'static str],
        /// Whether other checkouts use the same cache, so that no record of ours can vouch for it.
        shared: bool,
    },
}

/// The keys of a config entry that tune what a check depends on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tuning {
    pub cache: Option<bool>,
    pub inputs: Option<Vec<String>>,
    /// Added to its scope, with its target's. Even an empty list vouches for that scope.
    pub reads: Option<Vec<String>>,
    pub trace: Option<bool>,
    pub split: Option<bool>,
    pub deps: Option<bool>,
    pub outputs: Option<Vec<String>>,
    pub git: Option<bool>,
    pub env: Option<Vec<String>>,
    pub tools: Option<Vec<String>>,
    pub needs: Option<Vec<String>>,
    /// The platform of the workers that may run it.
    pub remote: Option<BTreeMap<String, String>>,
}

/// One thing that a manifest says its package depends on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Dependency {
    pub pack: Pack,
    /// The manifest that says so. The package is the directory that holds it.
    pub manifest: RelPath,
    /// A file or directory in the repo; the root if the manifest cannot be read, since it may then
    /// depend on anything. `Err` holds an absolute path outside the repo.
    pub on: Result<RelPath, PathBuf>,
    /// Whether the packages below the manifest depend on it too, as with a workspace's root.
    pub inherited: bool,
}

/// A file or directory that a tool keeps for itself, and that no verdict depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ToolCache {
    /// A name, or `*` and a name's ending.
    pub name: &'static str,
    pub place: CachePlace,
    /// For a directory: the entries that are the tool's own even where git does not ignore them.
    pub holds: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CachePlace {
    Anywhere,
    /// Inside `node_modules` or a virtual environment.
    InInstall,
    /// Beside this manifest, unless it holds one itself.
    Beside(&'static str),
    /// Outside installs, if it holds one of these: the name alone could be a source directory's.
    Holding(&'static [&'static str]),
}
