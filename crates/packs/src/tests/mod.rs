//! A repo and a home directory on disk, resolved through the real config loader.

mod builtins;
mod cargo;
mod checks;
mod dependencies;
mod detection;
mod judge;
mod languages;
mod node;
mod own;
mod pins;
mod targets;
mod usage;

use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use checkride_model::{Action, Check, Command, Env, Files, Project, RelPath, Wanted};
use tempfile::TempDir;

use crate::Context;

const PACKAGE: &str = "[package]\nname = \"app\"\n";

/// `../bin` is all of `PATH`, `../home` is the home directory, and git ignores `ignored/`.
pub(crate) struct Repo {
    _space: TempDir,
    pub root: PathBuf,
    pub env: Env,
}

impl Repo {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let space = tempfile::tempdir().unwrap();
        let top = space.path().canonicalize().unwrap();
        let env = Env::from_iter([("PATH", top.join("bin")), ("HOME", top.join("home"))]);
        let repo = Self { _space: space, root: top.join("repo"), env };
        fs::create_dir(&repo.root).unwrap();
        files.iter().for_each(|(path, text)| repo.write(path, text));
        repo
    }

    /// With cargo, clippy and rustfmt on `PATH`.
    fn with_cargo(files: &[(&str, &str)]) -> Self {
        let repo = Self::new(files);
        repo.install(&["../bin/cargo", "../bin/cargo-clippy", "../bin/cargo-fmt"]);
        repo
    }

    fn path(&self, path: &str) -> PathBuf {
        crate::context::follow(&self.root, path)
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
    }

    fn install(&self, executables: &[&str]) {
        for path in executables {
            self.write(path, "");
            fs::set_permissions(self.path(path), fs::Permissions::from_mode(0o755)).unwrap();
        }
    }

    fn try_resolve(&self, config: &str) -> Result<Project, String> {
        self.write(checkride_config::FILE_NAME, config);
        let config = checkride_config::load(&self.root, None, &|path| fs::read(path)).unwrap();
        let out = self.root.join(".check");
        let cx = Context { files: self, env: &self.env, out: &out, out_given: false };
        crate::resolve(&config, &cx).map_err(|error| error.to_string())
    }

    #[track_caller]
    fn resolve(&self, config: &str) -> Project {
        self.try_resolve(config).unwrap()
    }

    #[track_caller]
    fn check(&self, config: &str, name: &str) -> Check {
        let found = self.resolve(config).checks.into_iter().find(|check| check.name == name);
        Arc::unwrap_or_clone(found.unwrap())
    }

    #[track_caller]
    fn assert_error(&self, config: &str, expected: &str) {
        let error = self.try_resolve(config).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

impl Files for Repo {
    fn root(&self) -> &Path {
        &self.root
    }

    fn is_file(&self, path: &RelPath) -> bool {
        path.under(&self.root).is_file()
    }

    fn is_dir(&self, path: &RelPath) -> bool {
        path.under(&self.root).is_dir()
    }

    fn children(&self, dir: &RelPath) -> Vec<RelPath> {
        let entries = fs::read_dir(dir.under(&self.root)).unwrap();
        let mut all: Vec<_> =
            entries.map(|it| dir.join(it.unwrap().file_name().as_bytes())).collect();
        all.sort();
        all
    }

    fn find(&self, dir: &RelPath, wanted: Wanted) -> Vec<RelPath> {
        let below = |path: RelPath| match self.is_dir(&path) {
            true if path.name() == b"node_modules" || path.under(&self.root).is_symlink() => vec![],
            true => self.find(&path, wanted),
            false => Vec::from_iter(wanted(path.name()).then_some(path)),
        };
        self.children(dir).into_iter().flat_map(below).collect()
    }

    fn is_ignored(&self, path: &RelPath) -> bool {
        path.components().any(|name| name == b"ignored")
    }

    fn read(&self, path: &RelPath) -> io::Result<Vec<u8>> {
        fs::read(path.under(&self.root))
    }
}

#[track_caller]
fn command(check: &Check) -> &Command {
    match &check.action {
        Action::Spawn(command) => command,
        other => panic!("{} does not spawn: {other:?}", check.name),
    }
}

#[track_caller]
fn argv(check: &Check) -> String {
    command(check).argv.join(" ".as_ref()).into_string().unwrap()
}

#[track_caller]
fn variable<'a>(check: &'a Check, name: &str) -> Option<&'a str> {
    command(check).env.iter().find(|(key, _)| key == name).map(|(_, it)| it.to_str().unwrap())
}

#[track_caller]
fn assert_refused(check: &Check, expected: &str) {
    let action = &check.action;
    assert!(matches!(action, Action::Refuse(why) if why.contains(expected)), "{action:?}");
}

/// Whether `inputs.always` holds this pattern, written from the repo root.
fn always_counts(check: &Check, pattern: &str) -> bool {
    let mut all = check.inputs.always.iter().chain(&check.inputs.pins);
    all.any(|globs| globs.patterns.iter().any(|it| globs.dir.join(it) == RelPath::new(pattern)))
}
