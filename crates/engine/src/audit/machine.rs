//! The parts of the machine that are no check's inputs: the system, and tools' own files.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use checkride_model::Env;
use rustc_hash::FxHashSet;

const SYSTEM: &[&str] = &[
    "/bin", "/dev", "/etc", "/lib", "/lib32", "/lib64", "/nix", "/opt", "/proc", "/run", "/rustc",
    "/sbin", "/selinux", "/snap", "/sys", "/usr", "/var",
];

pub(super) struct Machine {
    /// Users' own directories, which can lie in the system's.
    users: Vec<PathBuf>,
    search_path: FxHashSet<PathBuf>,
    /// Tools' stores and installations.
    tools: FxHashSet<PathBuf>,
    temp: PathBuf,
}

impl Machine {
    pub fn new(env: &Env, root: &Path) -> Self {
        let checkout = checkride_packs::checkout_of(root, env).to_owned();
        let users = [env.path("HOME"), env.path("TMPDIR"), Some("/var/tmp".into()), Some(checkout)];
        let users = users.into_iter().flatten().map(|dir| canonical(&dir));
        // Many tools read git's settings in passing, and they differ on every machine.
        let of_git = [
            env.path("HOME").map(|home| home.join(".gitconfig")),
            env.dir_or_home("XDG_CONFIG_HOME", ".config").map(|dir| dir.join("git/config")),
        ];
        let stores =
            checkride_packs::tool_stores(env).into_iter().chain(of_git.into_iter().flatten());
        let stores = stores.map(|dir| canonical(&dir));
        Self {
            users: users.filter(|dir| dir.parent().is_some()).collect(),
            search_path: env.search_path().iter().map(|dir| canonical(dir)).collect(),
            temp: canonical(&env.temp_dir()),
            tools: stores.filter(|store| !root.starts_with(store)).collect(),
        }
    }

    pub fn is_on_path(&self, program: &Path) -> bool {
        program.parent().is_some_and(|dir| self.search_path.contains(dir))
    }

    /// Takes what was installed with `program`, whose path is canonical, for part of it.
    pub fn add_installation(&mut self, program: &Path) {
        let packages = program.ancestors().filter(|dir| dir.ends_with("node_modules")).last();
        let above = |name| program.parent().filter(|dir| dir.ends_with(name))?.parent();
        let prefix =
            above("bin").filter(|dir| dir.join("lib").is_dir() && !dir.ends_with(".local"));
        let prefix = prefix.or(above("shims")).filter(|dir| !self.is_a_users(dir));
        let installation = packages.or(prefix).unwrap_or(program);
        // A virtual environment has its library from the Python that made it.
        let settings = std::fs::read_to_string(installation.join("pyvenv.cfg")).unwrap_or_default();
        let base = settings.lines().find_map(|line| line.strip_prefix("home = "));
        if let (true, Some(base)) = (self.tools.insert(installation.to_owned()), base) {
            self.add_installation(&canonical(&Path::new(base).join("python3")));
        }
    }

    /// `path` is outside the repo.
    pub fn holds(&self, path: &Path) -> bool {
        let is_data = |it: std::fs::Metadata| it.is_file() && it.mode() & 0o111 == 0;
        let in_temp = path.strip_prefix(&self.temp).ok().and_then(|it| it.iter().next());
        self.is_system(path)
            || in_temp
                .is_some_and(|it| checkride_packs::is_tool_state_in_temp(it.as_encoded_bytes()))
            || path.ancestors().any(|dir| dir.ends_with("node_modules") && self.serves_a_tool(dir))
            || self.search_path.contains(path)
            || self.is_on_path(path) && !path.metadata().is_ok_and(is_data)
            || path.ancestors().any(|dir| self.tools.contains(dir))
    }

    pub fn is_system(&self, path: &Path) -> bool {
        SYSTEM.iter().any(|dir| path.starts_with(dir))
            && !self.users.iter().any(|dir| path.starts_with(dir))
    }

    pub fn is_a_users(&self, dir: &Path) -> bool {
        self.users.iter().any(|user| user.starts_with(dir))
    }

    /// Node looks for a tool's packages in each directory above it.
    fn serves_a_tool(&self, packages: &Path) -> bool {
        let dir = packages.parent().filter(|dir| !self.is_a_users(dir));
        dir.is_some_and(|dir| self.tools.iter().any(|tool| tool.starts_with(dir)))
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
