//! What Node's tools would see from a directory: its package, its manager and its installs.

mod common;
mod configs;
mod launcher;
mod manager;
mod package;

use std::sync::Arc;

use checkride_model::RelPath;
use serde::Deserialize;

pub(crate) use self::common::{
    BROWSER_LISTS, COVERAGE_DIR, GLOBAL_MODULES, NODE_OPTIONS, OUR_REPORTS, PACKS_FILES, Refined,
    SOURCES, is_ignored_dir, is_installed, is_module, is_test_name, keep_coverage_from_git,
    lock_tarball,
};
pub(crate) use self::configs::{
    Loads, config_text, is_script, is_tool_config, mentions, script_stem,
};
pub(crate) use self::launcher::needs_its_manager;
pub(crate) use self::manager::Manager;
pub(crate) use self::package::Package;
use crate::memo::Memo;
use crate::repo_info::RepoInfo;

/// The npm package that provides a command.
pub(crate) fn package_of(tool: &str) -> &str {
    match tool {
        "ast-grep" => "@ast-grep/cli",
        "attw" => "@arethetypeswrong/cli",
        "biome" => "@biomejs/biome",
        "stryker" => "@stryker-mutator/core",
        "tsc" => "typescript",
        "vale" => "@vvago/vale",
        same => same,
    }
}

/// The lookups that targets share.
#[derive(Default)]
pub(crate) struct Known {
    /// Sorted: every file in the repo that [`is_tool_config`] accepts.
    configs: Vec<RelPath>,
    loads_above: Memo<(&'static str, std::path::PathBuf), bool>,
    sets_up_node: Memo<std::path::PathBuf, bool>,
    places: Memo<RelPath, Arc<Place>>,
    pub projects: Memo<std::path::PathBuf, Arc<crate::tools::tsc::Project>>,
    versions: Memo<RelPath, Option<String>>,
    locked: Memo<(RelPath, String), Option<String>>,
}

impl Known {
    pub fn new(configs: Vec<RelPath>) -> Self {
        Self { configs, ..Self::default() }
    }
}

/// A directory in the repo.
pub(crate) struct Place {
    pub dir: RelPath,
    pub manager: Manager,
    pub is_workspace_root: bool,
    /// Whether yarn's Plug'n'Play stands in for `node_modules`, here or above.
    pub is_plugged: bool,
    has_manifest: bool,
    /// Its `package.json`, if that can be read.
    manifest: Option<Arc<Package>>,
    has_modules: bool,
    above: Option<Arc<Place>>,
}

impl Place {
    pub fn at(info: &RepoInfo<'_>, dir: &RelPath) -> Arc<Self> {
        info.node.places.get(dir, || Arc::new(Self::new(info, dir)))
    }

    fn new(info: &RepoInfo<'_>, dir: &RelPath) -> Self {
        let cx = &info.cx;
        let may_hold = cx.files.may_hold(dir);
        let has = |name: &str| may_hold(name) && cx.files.is_file(&dir.join(name));
        let above = dir.parent().map(|parent| Self::at(info, &parent));
        let has_manifest = has("package.json");
        let read = || info.package(&cx.absolute(&dir.join("package.json")));
        let manifest = has_manifest.then(read).flatten();
        let own_manager = Manager::of(cx, dir, manifest.as_deref(), &has);
        // npm comes with Node.
        let unnamed = || match crate::pins::on_path(info, "pnpm") {
            None if !has("pnpm-workspace.yaml") => Manager::Npm,
            _ => Manager::Pnpm,
        };
        let lists_members = manifest.as_ref().is_some_and(|it| it.has("workspaces"));
        Self {
            dir: dir.clone(),
            manager: own_manager.or(above.as_ref().map(|it| it.manager)).unwrap_or_else(unnamed),
            is_workspace_root: lists_members || has("pnpm-workspace.yaml"),
            is_plugged: has(".pnp.cjs") || above.as_ref().is_some_and(|it| it.is_plugged),
            has_manifest,
            manifest,
            has_modules: cx.files.is_dir(&dir.join("node_modules")),
            above,
        }
    }

    /// Whether its own `package.json` depends on the package.
    pub fn lists(&self, package: &str) -> bool {
        self.manifest.iter().flat_map(|it| &it.installed).any(|(name, _)| name == package)
    }

    /// As the nearest `packageManager` gives it.
    pub fn manager_version(&self) -> Option<&str> {
        self.upwards().find_map(|it| Some(it.manifest.as_ref()?.manager.split_once('@')?.1))
    }

    pub fn has_key(&self, name: &str) -> bool {
        self.manifest.as_ref().is_some_and(|it| it.has(name))
    }

    /// Whether it has scripts, or members or projects that may.
    pub fn may_have_tasks(&self) -> bool {
        self.is_workspace_root || self.lists("nx") || self.has_key("scripts")
    }

    pub fn has_script(&self, name: &str) -> bool {
        self.manifest.iter().flat_map(|it| &it.scripts).any(|(script, _)| script == name)
    }

    /// Whether it has a `package.json` that says nothing, because it cannot be read.
    pub fn is_unreadable(&self) -> bool {
        self.has_manifest && self.manifest.is_none()
    }

    /// The nearest place with a `package.json`.
    pub fn package(&self) -> Option<&Self> {
        self.upwards().find(|place| place.has_manifest)
    }

    /// The nearest place that depends on the package.
    pub fn declaring(&self, package: &str) -> Option<&Self> {
        self.upwards().find(|place| place.lists(package))
    }

    /// The nearest place whose `node_modules` has the command.
    pub fn holding(&self, info: &RepoInfo<'_>, tool: &str) -> Option<&Self> {
        self.installs().find(|place| info.cx.files.is_file(&place.command(tool)))
    }

    pub fn command(&self, tool: &str) -> RelPath {
        self.dir.join("node_modules/.bin").join(tool)
    }

    /// The version of the nearest installed copy of the package.
    pub fn version(&self, info: &RepoInfo<'_>, package: &str) -> Option<String> {
        #[derive(Deserialize)]
        struct Manifest {
            version: String,
        }
        let files = info.cx.files;
        let manifest =
            |place: &Self| place.dir.join(format!("node_modules/{package}/package.json"));
        match self.installs().map(manifest).find(|path| files.is_file(path)) {
            Some(path) => info.node.versions.get(&path, || {
                Some(serde_json::from_slice::<Manifest>(&files.read(&path).ok()?).ok()?.version)
            }),
            None => self.locked_version(info, package),
        }
    }

    /// Whether that copy is of one of these major versions.
    pub fn has_major(&self, info: &RepoInfo<'_>, package: &str, majors: &[&str]) -> bool {
        let version = self.version(info, package).unwrap_or_default();
        version.split('.').next().is_some_and(|major| majors.contains(&major))
    }

    /// Under Plug'n'Play: the version in `yarn.lock`, if it has only one.
    fn locked_version(&self, info: &RepoInfo<'_>, package: &str) -> Option<String> {
        let lock = self.upwards().filter(|place| place.is_plugged).last()?.dir.join("yarn.lock");
        info.node.locked.get(&(lock.clone(), package.to_owned()), || {
            let text = info.cx.text(&info.cx.absolute(&lock)).ok()?;
            let resolution = format!("  resolution: \"{package}@");
            let pairs = text.lines().zip(text.lines().skip(1));
            let ours = pairs.filter(|(_, next)| next.starts_with(&resolution));
            let mut versions = ours.filter_map(|(line, _)| line.strip_prefix("  version: "));
            versions.next().filter(|first| versions.all(|it| it == *first)).map(str::to_owned)
        })
    }

    pub fn installs(&self) -> impl Iterator<Item = &Self> {
        self.upwards().filter(|place| place.has_modules)
    }

    pub fn upwards(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |place| place.above.as_deref())
    }
}
