//! The parts of the machine that are no check's inputs: the system, and tools' own files.

use std::path::{Path, PathBuf};

use checkride_model::Env;
use rustc_hash::FxHashSet;

const SYSTEM: &[&str] = &[
    "/bin", "/dev", "/etc", "/lib", "/lib32", "/lib64", "/nix", "/opt", "/proc", "/run", "/sbin",
    "/selinux", "/snap", "/sys", "/usr", "/var",
];

pub(super) struct Machine {
    /// Users' own directories, which can lie in the system's.
    users: Vec<PathBuf>,
    search_path: FxHashSet<PathBuf>,
    /// Tools' stores and installations.
    tools: FxHashSet<PathBuf>,
}

impl Machine {
    pub fn new(env: &Env, root: &Path) -> Self {
        let checkout = checkride_packs::checkout_of(root, env).to_owned();
        let users = [env.path("HOME"), env.path("TMPDIR"), Some("/var/tmp".into()), Some(checkout)];
        let users = users.into_iter().flatten().map(|dir| canonical(&dir));
        let stores = checkride_packs::tool_stores(env).into_iter().map(|dir| canonical(&dir));
        Self {
            users: users.filter(|dir| dir.parent().is_some()).collect(),
            search_path: env.search_path().iter().map(|dir| canonical(dir)).collect(),
            tools: stores.filter(|store| !root.starts_with(store)).collect(),
        }
    }

    pub fn is_on_path(&self, program: &Path) -> bool {
        program.parent().is_some_and(|dir| self.search_path.contains(dir))
    }

    /// Takes what was installed with `program`, whose path is canonical, for part of it.
    pub fn add_installation(&mut self, program: &Path) {
        let packages = program.ancestors().filter(|dir| dir.ends_with("node_modules")).last();
        let prefix = program.parent().filter(|dir| dir.ends_with("bin")).and_then(Path::parent);
        let is_its_own = |dir: &&Path| {
            dir.join("lib").is_dir()
                && !dir.ends_with(".local")
                && !self.users.iter().any(|user| user.starts_with(dir))
        };
        let installation = packages.or(prefix.filter(is_its_own)).unwrap_or(program);
        self.tools.insert(installation.to_owned());
    }

    /// `path` is outside the repo.
    pub fn holds(&self, path: &Path) -> bool {
        let is_system = SYSTEM.iter().any(|dir| path.starts_with(dir))
            && !self.users.iter().any(|dir| path.starts_with(dir));
        is_system
            || self.search_path.contains(path)
            || self.is_on_path(path)
            || path.ancestors().any(|dir| self.tools.contains(dir))
    }
}

/// `path` with its links and `..` resolved, as far as it exists.
pub(super) fn canonical(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| in_canonical_dir(path))
}

/// As `canonical`, but a link at its end is not followed.
pub(super) fn in_canonical_dir(path: &Path) -> PathBuf {
    let Some(dir) = path.parent().map(canonical) else { return path.to_owned() };
    match path.file_name() {
        Some(name) => dir.join(name),
        None => dir.parent().unwrap_or(&dir).to_owned(),
    }
}
