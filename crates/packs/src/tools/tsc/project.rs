//! One tsc project: the settings in effect, what it references, and where it writes.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::exports::exported;
use crate::context::follow;
use crate::json::strings;
use crate::repo_info::RepoInfo;
use crate::tsconfig::{self, Config};

/// The settings that stand beside `compilerOptions`.
pub(super) const LISTS: [&str; 3] = ["files", "include", "exclude"];

pub(crate) struct Project {
    pub file: PathBuf,
    pub dir: PathBuf,
    pub references: Vec<PathBuf>,
    /// Whether its config and each one that it extends could be found and read.
    pub is_known: bool,
    pub is_output_ignored: OnceLock<bool>,
    /// Nearest first.
    configs: Vec<Config>,
}

impl Project {
    pub(crate) fn at(info: &RepoInfo<'_>, file: &Path) -> Arc<Self> {
        info.node.projects.get(file, || Arc::new(Self::read(info, file)))
    }

    fn read(info: &RepoInfo<'_>, file: &Path) -> Self {
        let mut has_all_bases = true;
        let chain = tsconfig::chain(info, file, |Config { dir, json, .. }| {
            let bases = strings(&json["extends"]).map(|base| extended(info, dir, base));
            let readable = bases.map(|base| base.filter(|it| info.json(it).is_some()));
            Some(readable.inspect(|base| has_all_bases &= base.is_some()).flatten().collect())
        });
        let (configs, dir) = (chain.unwrap_or_default(), follow(file, ".."));
        let references = configs.first().and_then(|own| own.json["references"].as_array());
        let references = references.into_iter().flatten().filter_map(|it| it["path"].as_str());
        Self {
            file: file.to_owned(),
            references: references.map(|path| config_at(&dir, path)).collect(),
            dir,
            is_known: has_all_bases && !configs.is_empty(),
            is_output_ignored: OnceLock::new(),
            configs,
        }
    }

    /// Whether its own config could be read. If not, tsc has an error to give and builds nothing.
    pub(super) fn is_readable(&self) -> bool {
        !self.configs.is_empty()
    }

    /// The first config that has a setting: its directory, and the value.
    pub(super) fn setting(&self, key: &str) -> Option<(&Path, &Value)> {
        let nearest = self.configs.iter().find_map(|Config { dir, json, .. }| {
            let table = if LISTS.contains(&key) { &**json } else { &json["compilerOptions"] };
            Some((dir.as_path(), table.get(key)?))
        });
        nearest.filter(|(_, value)| !value.is_null())
    }

    pub(super) fn is_on(&self, option: &str) -> bool {
        self.setting(option).is_some_and(|(_, value)| value == true)
    }

    /// The absolute form of a path or pattern that is written in `dir`.
    pub(super) fn locate(&self, dir: &Path, written: &str) -> PathBuf {
        match written.strip_prefix("${configDir}") {
            Some(rest) => follow(&self.dir, rest.trim_start_matches('/')),
            None => follow(dir, written),
        }
    }

    /// The paths or patterns of a setting, absolute.
    pub(crate) fn paths(&self, key: &str) -> Vec<PathBuf> {
        let Some((dir, value)) = self.setting(key) else { return Vec::new() };
        strings(value).map(|written| self.locate(dir, written)).collect()
    }

    pub(super) fn path(&self, key: &str) -> Option<PathBuf> {
        self.paths(key).pop()
    }

    pub(super) fn root_dir(&self) -> PathBuf {
        self.path("rootDir").unwrap_or_else(|| self.dir.clone())
    }

    /// Whether it has no sources, and only lists other projects.
    pub(crate) fn is_solution(&self) -> bool {
        self.setting("files").is_some_and(|(_, list)| list.as_array().is_some_and(Vec::is_empty))
            && self.paths("include").is_empty()
    }

    pub(super) fn emits(&self) -> bool {
        !self.is_on("noEmit") && !self.is_solution()
    }

    pub(super) fn has_declarations(&self) -> bool {
        self.is_on("declaration") || self.is_on("composite")
    }

    /// Whether a plugin has the compiler run the repo's code, or an unread config may.
    pub(super) fn is_open(&self) -> bool {
        let transforms = |(_, list): (_, &Value)| list.to_string().contains("\"transform\"");
        !self.is_known || self.setting("plugins").is_some_and(transforms)
    }

    /// The directories that it emits to. `None` if some of its output lies among its sources.
    pub(super) fn out_dirs(&self) -> Option<Vec<PathBuf>> {
        let [out, declarations] = ["outDir", "declarationDir"].map(|key| self.path(key));
        let has_a_place =
            out.is_some() || declarations.is_some() && self.is_on("emitDeclarationOnly");
        let dirs = Vec::from_iter(out.into_iter().chain(declarations));
        let mut sources = ["include", "files", "rootDir"].map(|key| self.paths(key)).concat();
        sources.push(self.dir.clone());
        let is_apart = |dir: &PathBuf| !sources.iter().any(|source| source.starts_with(dir));
        (has_a_place && self.setting("outFile").is_none() && dirs.iter().all(is_apart))
            .then_some(dirs)
    }

    /// Where a build keeps its record, which it writes even if it emits nothing.
    pub(super) fn build_info(&self) -> PathBuf {
        let derived = || {
            let name = self.file.file_name().unwrap_or_default();
            let config = match (self.path("outDir"), self.path("rootDir")) {
                (Some(out), Some(root)) => follow(&out, relative(&root, &self.file)),
                (Some(out), None) => out.join(name),
                (None, _) => self.file.clone(),
            };
            self.path("outFile").unwrap_or(config).with_extension("tsbuildinfo")
        };
        self.path("tsBuildInfoFile").unwrap_or_else(derived)
    }
}

/// The config that a reference or an argument names.
pub(super) fn config_at(dir: &Path, path: &str) -> PathBuf {
    let named = follow(dir, path);
    if path.ends_with(".json") { named } else { named.join("tsconfig.json") }
}

/// The way from one absolute directory to a path.
pub(crate) fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| std::path::Component::ParentDir);
    up.chain(to.components().skip(shared)).collect()
}

/// The file that `extends` names: by path, or in a package.
fn extended(info: &RepoInfo<'_>, dir: &Path, base: &str) -> Option<PathBuf> {
    let in_dir = |dir: &Path| {
        let names = [base.to_owned(), format!("{base}.json"), format!("{base}/tsconfig.json")];
        names.into_iter().map(|name| follow(dir, name)).find(|path| info.cx.is_file(path))
    };
    if base.starts_with(['.', '/']) {
        return in_dir(dir).filter(|path| path.extension().is_some_and(|it| it == "json"));
    }
    let name_length = if base.starts_with('@') { 2 } else { 1 };
    let name = Vec::from_iter(base.split('/').take(name_length)).join("/");
    let exported = |install: &Path| {
        let package = install.join(&name);
        let manifest = info.json(&package.join("package.json"))?;
        let own = manifest["tsconfig"].as_str().filter(|_| name == base).map(str::to_owned);
        let targets = exported(&manifest, &format!(".{}", &base[name.len()..]));
        let mut files = targets.into_iter().chain(own).map(|it| follow(&package, it));
        files.find(|it| it.extension().is_some_and(|it| it == "json") && info.cx.is_file(it))
    };
    let mut installs = dir.ancestors().map(|dir| dir.join("node_modules"));
    // A workspace's package is a link, and its relative paths start from where it really is.
    installs.find_map(|it| exported(&it).or_else(|| in_dir(&it)))?.canonicalize().ok()
}
