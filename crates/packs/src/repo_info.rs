//! What one resolution has learnt of the repo and the machine, shared by all its targets.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use checkride_model::{Digest, Pack, RelPath};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::memo::Memo;
use crate::parsed::Form;
use crate::registry::is_weak_marker;
use crate::tools::node_test;
use crate::{Context, cargo, dependencies, node, packs, pins};

pub(crate) struct RepoInfo<'a> {
    pub cx: Context<'a>,
    pub consumer: crate::Consumer,
    pub static_configs: OnceLock<crate::static_only::Configs>,
    pub cargo: cargo::Known,
    pub commands: crate::commands::Known,
    pub node: node::Known,
    pub pins: pins::Known,
    /// What `go env -w` saved, by the file that holds it.
    pub go_settings: Memo<PathBuf, Option<Arc<str>>>,
    /// Whether the repo has a file that cgo could include.
    pub has_c_files: OnceLock<bool>,
    /// Whether any `package.json` lists the package.
    pub listed: Memo<&'static str, bool>,
    pub ignore_rules: OnceLock<Vec<PathBuf>>,
    pub nested_repos: OnceLock<Vec<RelPath>>,
    pub unattended: OnceLock<crate::own::variables::Unattended>,
    pub pinned_by: Memo<Pack, Arc<[String]>>,
    /// Whether any directory has the pack's marker.
    pub marked: Memo<Pack, bool>,
    pub workspaces_above: Memo<Pack, Option<PathBuf>>,
    /// Every manifest and pack marker outside installs, sorted. One search of the repo finds these
    /// and the next two.
    pub manifests: Vec<RelPath>,
    pub weak_markers: Vec<RelPath>,
    /// The files that `node --test` takes for tests by their names.
    pub node_tests: Vec<RelPath>,
    /// For each root of Python sources, a digest of what can be imported from it.
    pub modules: Memo<RelPath, Digest>,
    pub python_lists: Memo<RelPath, crate::python::Lists>,
    /// What shows a tool to the targets directly in a directory.
    pub signals_above: Memo<(&'static str, RelPath), Option<String>>,
    json: Memo<PathBuf, Option<Arc<Value>>>,
    packages: Memo<OsString, Option<Arc<node::Package>>>,
    toml: Memo<PathBuf, Option<Arc<toml::Table>>>,
}

impl<'a> RepoInfo<'a> {
    pub fn new(cx: Context<'a>) -> Self {
        // Most files are modules, and few questions apply to those.
        let wanted = |name: &[u8]| match node::is_module(name) {
            true => node_test::is_named(name) || node::is_tool_config(name),
            false => is_manifest(name) || node::is_tool_config(name) || is_weak_marker(name),
        };
        let mut found = cx.files.find(&RelPath::root(), &wanted);
        found.sort_unstable();
        let named = |wanted: fn(&[u8]) -> bool| {
            Vec::from_iter(found.iter().filter(|it| wanted(it.name())).cloned())
        };
        Self {
            cx,
            consumer: crate::Consumer::default(),
            static_configs: OnceLock::new(),
            cargo: cargo::Known::default(),
            commands: crate::commands::Known::default(),
            node: node::Known::new(named(node::is_tool_config)),
            pins: pins::Known::default(),
            go_settings: Memo::default(),
            has_c_files: OnceLock::new(),
            listed: Memo::default(),
            ignore_rules: OnceLock::new(),
            nested_repos: OnceLock::new(),
            unattended: OnceLock::new(),
            pinned_by: Memo::default(),
            marked: Memo::default(),
            workspaces_above: Memo::default(),
            manifests: named(is_manifest),
            weak_markers: named(is_weak_marker),
            node_tests: named(node_test::is_named),
            modules: Memo::default(),
            python_lists: Memo::default(),
            signals_above: Memo::default(),
            json: Memo::default(),
            packages: Memo::default(),
            toml: Memo::default(),
        }
    }

    /// See [`crate::Parsed::get`].
    pub fn parsed<T: Serialize + DeserializeOwned>(
        &self,
        absolute: &Path,
        form: Form,
        parse: impl FnOnce() -> Option<T>,
    ) -> Option<T> {
        self.consumer.parsed.get(&self.cx, absolute, form, parse)
    }

    /// The `package.json` at this path. `None` if it cannot be read or parsed.
    pub fn package(&self, absolute: &Path) -> Option<Arc<node::Package>> {
        let parse = || node::Package::read(&self.cx, absolute);
        self.packages
            .get(absolute.as_os_str(), || self.parsed(absolute, Form::Package, parse).map(Arc::new))
    }

    /// A JSON file that several adapters read.
    pub fn json(&self, absolute: &Path) -> Option<Arc<Value>> {
        let parse = || self.cx.json(absolute);
        self.json.get(absolute, || self.parsed(absolute, Form::Json, parse).map(Arc::new))
    }

    /// A TOML file that several adapters read. `None` if it cannot be read or parsed.
    pub fn toml(&self, absolute: &Path) -> Option<Arc<toml::Table>> {
        self.toml.get(absolute, || self.own_toml(absolute).map(Arc::new))
    }

    /// As `toml`, for a reader that keeps what it needs itself.
    pub fn own_toml(&self, absolute: &Path) -> Option<toml::Table> {
        self.parsed(absolute, Form::Toml, || self.cx.toml(absolute).ok())
    }

    /// Those of the manifests that lie below `dir`.
    pub fn manifests_below(&self, dir: &RelPath) -> &[RelPath] {
        below(&self.manifests, dir)
    }
}

fn is_manifest(name: &[u8]) -> bool {
    packs::marked_by(name).is_some() || dependencies::is_manifest(name)
}

/// Those of the sorted paths that lie below `dir`.
pub(crate) fn below<'p>(all: &'p [RelPath], dir: &RelPath) -> &'p [RelPath] {
    if dir.is_root() {
        return all;
    }
    let prefix = [dir.as_bytes(), b"/"].concat();
    let rest = &all[all.partition_point(|path| path.as_bytes() < prefix.as_slice())..];
    &rest[..rest.partition_point(|path| path.as_bytes().starts_with(&prefix))]
}
