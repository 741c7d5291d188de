//! What of the repo the checks could not see, which is no proof of a fix.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use checkride_findings::baseline::{FILE_NAME, WorkTree};
use checkride_model::RelPath;
use checkride_tree::Snapshot;
use checkride_tree::git::Checkout;

const SETTINGS: [&str; 8] = ["cfg", "ini", "json", "json5", "jsonc", "toml", "yaml", "yml"];
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

/// Asks git only once a finding is missing.
pub(super) struct GitWorkTree<'a> {
    pub root: &'a Path,
    pub checkout: &'a Checkout,
    /// `None` if git cannot say, and then anything may be withheld.
    withheld: OnceCell<Option<HashSet<PathBuf>>>,
    is_partial: OnceCell<bool>,
    snapshot: &'a Snapshot,
    /// Likewise.
    reconfigured: OnceCell<Option<HashSet<RelPath>>>,
}

impl<'a> GitWorkTree<'a> {
    pub fn new(root: &'a Path, snapshot: &'a Snapshot) -> Self {
        let (withheld, is_partial, reconfigured) = Default::default();
        Self { root, checkout: snapshot.checkout(), withheld, is_partial, snapshot, reconfigured }
    }

    /// The directories whose configs differ from HEAD's. Without a commit, there are none.
    fn reconfigured(&self) -> Option<&HashSet<RelPath>> {
        let ask = || {
            let head =
                if self.checkout.is_repo() { self.checkout.commit("HEAD").ok()? } else { None };
            let changes = head.map(|head| self.snapshot.changes_since(&head)).transpose().ok()?;
            let paths = changes.iter().flat_map(|it| &it.inside).map(|change| &change.path);
            Some(paths.filter_map(configured_dir).collect())
        };
        self.reconfigured.get_or_init(ask).as_ref()
    }

    fn withheld(&self) -> Option<&HashSet<PathBuf>> {
        let ask =
            || Some(self.checkout.withheld().ok()?.iter().map(|it| it.under(self.root)).collect());
        self.withheld.get_or_init(ask).as_ref()
    }
}

impl WorkTree for GitWorkTree<'_> {
    fn withholds(&self, file: &str) -> bool {
        let path = self.root.join(file);
        self.withheld().is_none_or(|all| path.ancestors().any(|it| all.contains(it)))
            || is_unreadable(&path)
    }

    fn is_partial(&self) -> bool {
        // A directory among them is a submodule.
        let ask = || self.withheld().is_none_or(|all| all.iter().any(|path| !path.is_file()));
        *self.is_partial.get_or_init(ask)
    }

    fn ignores(&self, file: &str) -> bool {
        RelPath::root()
            .resolve(file)
            .is_some_and(|path| self.checkout.ignore_rules_match(&path, false))
    }

    fn is_reconfigured(&self, file: &str) -> bool {
        let path = RelPath::root().resolve(file);
        let is_in = |dirs: &HashSet<_>| {
            path.is_some_and(|it| it.ancestors().any(|dir| dirs.contains(&dir)))
        };
        self.reconfigured().is_none_or(is_in)
    }
}

/// If `path` may be a config or an ignore file, the directory that it may apply to.
fn configured_dir(path: &RelPath) -> Option<RelPath> {
    let name = path.name();
    if checkride_packs::is_tool_config(path)
        || name == checkride_config::FILE_NAME.as_bytes()
        || name.starts_with(b".") && name.ends_with(b"ignore")
    {
        // One in `.config` or `.cargo` is for the directory above.
        return path.parent()?.ancestors().find(|dir| !dir.name().starts_with(b"."));
    }
    // A config anywhere may extend it, as with a `tsconfig.base.json`.
    let has_settings =
        path.as_path().extension().is_some_and(|it| SETTINGS.iter().any(|ext| it == *ext));
    (has_settings && name != FILE_NAME.as_bytes()).then(RelPath::root)
}

/// Whether it, or a directory above it, is there and does not yield its content.
fn is_unreadable(path: &Path) -> bool {
    let is_absent = |kind| {
        matches!(kind, ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename)
    };
    match path.metadata() {
        Ok(stat) if stat.is_file() => {
            let mut start = Vec::new();
            let read = File::open(path)
                .and_then(|it| it.take(LFS_POINTER.len() as u64).read_to_end(&mut start));
            read.is_err()
                || start == LFS_POINTER
                || path.parent().is_some_and(|dir| dir.read_dir().is_err())
        }
        Ok(_) => false,
        Err(error) if is_absent(error.kind()) => {
            path.ancestors().any(|it| it.is_symlink() && !it.exists())
        }
        Err(_) => true,
    }
}
