//! What cargo would see from a directory: its workspace, its configs and its build cache.

mod build_cache;
mod builders;
mod config;
mod manifest;
mod probes;
mod workspace;

use std::path::PathBuf;
use std::sync::Arc;

use checkride_model::{Inputs, OwnCache, RelPath};

pub use self::build_cache::{cargo_records, outside_crates};
pub use self::builders::{Builder, builders};
pub(crate) use self::config::Settings;
pub(crate) use self::manifest::Manifest;
pub use self::probes::Probes;
pub(crate) use self::workspace::{members, root_of};
use crate::context::follow;
use crate::memo::Memo;
use crate::pins::Rustup;
use crate::repo_info::RepoInfo;
use crate::{Context, globs};

/// `Cargo.toml` is among them because cargo looks upwards for a workspace.
const CONFIGS: &[&str] =
    &["Cargo.toml", ".cargo/config.toml", ".cargo/config", "rust-toolchain.toml", "rust-toolchain"];

/// The variables that name an executable which cargo runs in place of the toolchain's.
const REPLACEMENTS: &[&str] =
    &["RUSTC", "RUSTDOC", "RUSTFMT", "RUSTC_WRAPPER", "RUSTC_WORKSPACE_WRAPPER"];

const BUILD_DIRS: &[&str] =
    &["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];

/// The lookups that targets share, by absolute directory.
#[derive(Default)]
pub(crate) struct Known {
    manifests: Memo<PathBuf, Option<Arc<Manifest>>>,
    members: Memo<PathBuf, Arc<workspace::Members>>,
    settings: Memo<PathBuf, Arc<Settings>>,
    leaves_checkout: Memo<PathBuf, bool>,
    locks_pyo3: Memo<PathBuf, bool>,
    places: Memo<RelPath, Arc<Place>>,
}

pub(crate) fn home(cx: &Context<'_>) -> Option<PathBuf> {
    Some(follow(cx.files.root(), cx.env.dir_or_home("CARGO_HOME", ".cargo")?))
}

/// A directory that cargo runs in.
pub(crate) struct Place {
    dir: RelPath,
    /// `None` if it lies above the repo.
    workspace: Option<RelPath>,
    /// The members at or below the directory, unless it is the workspace's root.
    packages: Vec<String>,
    /// Each place that it may build in.
    build_dirs: Vec<PathBuf>,
    shares_build_dir: bool,
    /// Whether a config names a program that starts the binaries.
    pub has_runner: bool,
    /// Whether it may use PyO3, whose build goes by the active virtual environment.
    pub uses_venv: bool,
    /// What every cargo command reads from here.
    inputs: Inputs,
}

impl Place {
    pub fn at(info: &RepoInfo<'_>, dir: &RelPath) -> Arc<Self> {
        info.cargo.places.get(dir, || Arc::new(Self::new(info, dir)))
    }

    fn new(info: &RepoInfo<'_>, dir: &RelPath) -> Self {
        let cx = &info.cx;
        let absolute = cx.absolute(dir);
        let root = root_of(info, &absolute);
        let settings = Settings::at(info, &absolute);
        let workspace = cx.relative(&root);
        let mut inputs = Inputs::default();
        for file in &settings.files {
            match cx.relative(file) {
                Some(path) => inputs.always.push(globs::exactly(&path)),
                None => inputs.outside.push(file.clone()),
            }
        }
        let replacements = REPLACEMENTS.iter().filter_map(|name| cx.env.path(name));
        inputs.tools.extend(replacements.filter(|path| path.is_absolute()));
        Rustup::of(info).add_inputs(&mut inputs);

        let mut packages = Vec::new();
        if root != absolute {
            packages = workspace::packages_in(info, &root, &absolute);
            // One glob, since a list of members in each member would grow with their square.
            let manifests = |root| globs::from_dir(root, &["**/Cargo.toml"]);
            inputs.always.extend(workspace.clone().map(manifests));
            let members = members(info, &root);
            let apart = members.apart.iter().filter_map(|dir| cx.relative(dir));
            inputs.always.extend(apart.map(manifests));
        }

        let from_env = BUILD_DIRS.iter().filter_map(|name| cx.env.path(name));
        let written =
            from_env.map(|path| (absolute.clone(), path)).chain(settings.build_dirs.clone());
        let build_dirs = written.map(|(base, path)| config::build_dir(cx, &root, &base, &path));
        let build_dirs = Vec::from_iter(build_dirs.chain([root.join("target")]));
        let shares_build_dir = build_dirs.iter().any(|dir| {
            info.cargo.leaves_checkout.get(dir, || {
                let real = dir.ancestors().find_map(|dir| dir.canonicalize().ok());
                !real.is_some_and(|real| real.starts_with(cx.files.root()))
            })
        });
        let (dir, has_runner) = (dir.clone(), settings.has_runner);
        let locks_pyo3 =
            || cx.text(&root.join("Cargo.lock")).ok().is_none_or(|it| it.contains("\"pyo3"));
        let uses_venv =
            cx.env.get("VIRTUAL_ENV").is_some() && info.cargo.locks_pyo3.get(&root, locks_pyo3);
        Self {
            dir,
            workspace,
            packages,
            build_dirs,
            shares_build_dir,
            has_runner,
            uses_venv,
            inputs,
        }
    }

    /// In a member of a workspace, asks for its packages in place of all of them.
    pub fn narrow(&self, words: Vec<String>) -> Vec<String> {
        if self.packages.is_empty() {
            return words;
        }
        let narrow = |word: String| match word.as_str() {
            "--workspace" | "--all" => {
                self.packages.iter().flat_map(|name| ["-p".to_owned(), name.clone()]).collect()
            }
            _ => vec![word],
        };
        words.into_iter().flat_map(narrow).collect()
    }

    pub fn add_inputs(&self, inputs: &mut Inputs, words: &[String]) {
        inputs.configs.extend(CONFIGS);
        inputs.always.extend_from_slice(&self.inputs.always);
        inputs.outside.extend_from_slice(&self.inputs.outside);
        inputs.tools.extend_from_slice(&self.inputs.tools);
        let around = self.workspace.as_ref().filter(|root| **root != self.dir);
        if let Some(root) = around.filter(|_| self.reaches_other_members(words)) {
            inputs.always.push(globs::exactly(root));
        }
    }

    /// Looks inside each word, which may be a line of shell.
    fn reaches_other_members(&self, words: &[String]) -> bool {
        let flags: Vec<_> = words.iter().flat_map(|word| word.split([' ', '='])).collect();
        let is_ours = |name: &str| self.packages.iter().any(|ours| ours == name);
        flags.iter().enumerate().any(|(at, flag)| match *flag {
            "--workspace" | "--all" | "--manifest-path" => true,
            "-p" | "--package" => {
                flags[..at].iter().any(|word| word.contains("cargo"))
                    && !flags.get(at + 1).is_some_and(|name| is_ours(name))
            }
            _ => false,
        })
    }

    /// Cargo trusts mtimes, and clippy overlooks a config that did not exist when it last ran.
    pub fn own_cache(&self) -> OwnCache {
        OwnCache::Touch {
            sources: &[".rs"],
            unnoticed: &["clippy.toml", ".clippy.toml"],
            noticed: builders::NOTICED,
            script: "build.rs",
            index: "mod.rs",
            variables: &["RUSTC_BOOTSTRAP"],
            shared: self.shares_build_dir,
        }
    }

    /// Members share one build directory, on which cargo would make them wait.
    pub fn lock(&self) -> String {
        format!("cargo:{}", self.workspace.clone().unwrap_or_default())
    }

    pub fn paths_from(&self) -> Option<RelPath> {
        self.workspace.clone().filter(|root| *root != self.dir)
    }
}
