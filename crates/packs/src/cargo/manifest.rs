//! The parts of a `Cargo.toml` that say where other files are.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toml::{Table, Value};

use crate::context::follow;
use crate::repo_info::RepoInfo;

const DEPENDENCY_TABLES: [&str; 5] = [
    "dependencies",
    "dev-dependencies",
    "dev_dependencies",
    "build-dependencies",
    "build_dependencies",
];

/// Every path is absolute.
#[derive(Default)]
pub(crate) struct Manifest {
    /// Whether it cannot be read or parsed, and so says nothing below.
    pub broken: bool,
    pub package: Option<String>,
    /// From `package.workspace`.
    pub workspace_root: Option<PathBuf>,
    pub workspace: Option<Workspace>,
    pub path_dependencies: Vec<PathBuf>,
    /// The names of its dependencies with `workspace = true`.
    pub inherits: Vec<String>,
    /// The keys of `[package]` that name a file with `workspace = true`.
    pub inherits_files: Vec<&'static str>,
    /// From `[patch]` and `[replace]`.
    pub patches: Vec<PathBuf>,
    /// Its readme and licence.
    pub files: Vec<PathBuf>,
    /// Its build script and the roots of its targets. Their modules lie beside them.
    pub sources: Vec<PathBuf>,
    /// Whether `cargo test` runs its library's doctests, if the manifest says anything of a library.
    pub doctests: Option<bool>,
}

pub(crate) struct Workspace {
    /// Globs from its root.
    pub members: Vec<String>,
    pub exclude: Vec<PathBuf>,
    pub path_dependencies: BTreeMap<String, PathBuf>,
    pub files: BTreeMap<&'static str, PathBuf>,
}

const FILE_KEYS: [&str; 2] = ["readme", "license-file"];

impl Manifest {
    /// `None` if the directory has none.
    pub fn at(info: &RepoInfo<'_>, dir: &Path) -> Option<Arc<Self>> {
        info.cargo.manifests.get(dir, || {
            let path = dir.join("Cargo.toml");
            info.cx.is_file(&path).then(|| match info.own_toml(&path) {
                Some(table) => Arc::new(Self::new(dir, &Value::Table(table))),
                None => Arc::new(Self { broken: true, ..Self::default() }),
            })
        })
    }

    fn new(dir: &Path, toml: &Value) -> Self {
        let package = toml.get("package").or(toml.get("project"));
        let in_package = |key: &str| package?.get(key);
        let path = |value: Option<&Value>| Some(follow(dir, value?.as_str()?));
        let platforms = entries(toml.get("target")).map(|(_, platform)| platform);
        let dependencies: Vec<_> = platforms
            .chain([toml])
            .flat_map(|scope| DEPENDENCY_TABLES.map(|name| scope.get(name)))
            .flat_map(entries)
            .collect();
        let targets = ["bin", "test", "bench", "example"].map(|kind| toml.get(kind));
        let targets = targets.into_iter().flat_map(items).chain(toml.get("lib"));
        let sources = targets.map(|it| it.get("path")).chain([in_package("build")]);
        let inheriting = dependencies.iter().filter(|(_, it)| it.get("workspace").is_some());
        let no_library = in_package("autolib").and_then(Value::as_bool).filter(|is_on| !is_on);
        Self {
            broken: false,
            package: in_package("name").and_then(Value::as_str).map(str::to_owned),
            workspace_root: path(in_package("workspace")),
            workspace: toml.get("workspace").map(|table| Workspace::new(dir, table)),
            path_dependencies: dependencies
                .iter()
                .filter_map(|it| path(it.1.get("path")))
                .collect(),
            inherits: inheriting.map(|(name, _)| (*name).clone()).collect(),
            inherits_files: (FILE_KEYS.into_iter())
                .filter(|key| in_package(key).is_some_and(Value::is_table))
                .collect(),
            patches: patches(dir, toml),
            files: FILE_KEYS.into_iter().filter_map(|key| path(in_package(key))).collect(),
            doctests: toml.get("lib").map(has_doctests).or(no_library),
            sources: sources.filter_map(path).collect(),
        }
    }

    /// The packages that it depends on by path, given its workspace's manifest.
    pub fn dependencies<'a>(&'a self, root: Option<&'a Self>) -> impl Iterator<Item = &'a PathBuf> {
        let shared = root.and_then(|root| root.workspace.as_ref());
        let inherited =
            self.inherits.iter().filter_map(move |name| shared?.path_dependencies.get(name));
        self.path_dependencies.iter().chain(inherited)
    }
}

impl Workspace {
    fn new(dir: &Path, table: &Value) -> Self {
        let strings = |key: &str| items(table.get(key)).filter_map(Value::as_str);
        let path = |value: Option<&Value>| Some(follow(dir, value?.as_str()?));
        Self {
            members: strings("members").map(str::to_owned).collect(),
            exclude: strings("exclude").map(|it| follow(dir, it)).collect(),
            path_dependencies: entries(table.get("dependencies"))
                .filter_map(|(name, it)| Some((name.clone(), path(it.get("path"))?)))
                .collect(),
            files: (FILE_KEYS.into_iter())
                .filter_map(|key| Some((key, path(table.get("package")?.get(key))?)))
                .collect(),
        }
    }
}

fn has_doctests(lib: &Value) -> bool {
    let is_linkable = |kind: &Value| matches!(kind.as_str(), Some("lib" | "rlib" | "proc-macro"));
    let kinds = lib.get("crate-type").or(lib.get("crate_type"));
    lib.get("doctest").and_then(Value::as_bool) != Some(false)
        && (kinds.is_none() || items(kinds).any(is_linkable))
}

/// The directories that `[patch]` and `[replace]` name, in a manifest or a config.
pub(super) fn patches(dir: &Path, toml: &Value) -> Vec<PathBuf> {
    let registries = entries(toml.get("patch")).map(|(_, registry)| Some(registry));
    let patched = registries.chain([toml.get("replace")]).flat_map(entries);
    patched.filter_map(|(_, it)| Some(follow(dir, it.get("path")?.as_str()?))).collect()
}

pub(super) fn entries(table: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    table.and_then(Value::as_table).into_iter().flat_map(Table::iter)
}

pub(super) fn items(array: Option<&Value>) -> impl Iterator<Item = &Value> {
    array.and_then(Value::as_array).into_iter().flatten()
}
