//! What the set-up commands need to know of a repo, besides its checks.

use std::ffi::OsString;

use checkride_config::Config;
use checkride_model::{Pack, Project, RelPath, Target};
use serde_json::Value;

use crate::node::Place;
use crate::repo_info::RepoInfo;
use crate::tools::unclaimed::run as unclaimed;
use crate::tools::{jest, vitest};
use crate::{Context, globs};

pub struct Facts {
    /// The first pack with a marker at the root.
    pub root_pack: Option<Pack>,
    /// The root's package manager, or the one that would be assumed.
    pub manager: &'static str,
    /// The root, and each target with a lockfile of its own, if it has a `package.json`.
    pub installs: Vec<Install>,
    /// The rows of an `unclaimed` report. Without targets, the root counts as one.
    pub unclaimed: Vec<Value>,
    /// Configs of TypeScript's compiler and test runners that lie where no such check runs.
    pub unchecked_configs: Vec<RelPath>,
    /// Whether the root's mise config pins checkride.
    pub pins_checkride: bool,
}

pub struct Install {
    pub dir: RelPath,
    pub manager: &'static str,
    /// What keeps the manager from downloading.
    pub env: Vec<(OsString, OsString)>,
    pub engines: Value,
    pub has_lockfile: bool,
    pub is_installed: bool,
}

pub fn facts(config: &Config, project: &Project, cx: &Context<'_>) -> Facts {
    let (info, top) = (RepoInfo::new(*cx), RelPath::root());
    let root_pack = crate::root_pack(cx.files);
    let implicit = root_pack.filter(|_| project.has_implicit_root).map(|pack| Target {
        name: "app".to_owned(),
        pack,
        root: top.clone(),
        depends_on: Vec::new(),
        reads: None,
        key: String::new(),
        discovered: false,
    });
    let targets = Vec::from_iter(project.targets.iter().cloned().chain(implicit));
    let ignore = globs::compile(&config.unclaimed_ignore).unwrap_or_default();
    let nested = targets.iter().filter(|it| it.pack == Pack::Ts && !it.root.is_root());
    let nested = nested.filter_map(|it| install(&info, &it.root)).filter(|it| it.has_lockfile);
    let pins_checkride = |name: &str| {
        let file = info.toml(&cx.files.root().join(name)).unwrap_or_default();
        let tools = file.get("tools").and_then(|tools| tools.as_table());
        tools.is_some_and(|tools| tools.keys().any(|key| key.ends_with("checkride")))
    };
    Facts {
        root_pack,
        manager: Place::at(&info, &top).manager.program(),
        installs: install(&info, &top).into_iter().chain(nested).collect(),
        unclaimed: unclaimed::rows(&info, &targets, &ignore),
        unchecked_configs: unchecked_configs(project, cx),
        pins_checkride: ["mise.toml", ".mise.toml"].into_iter().any(pins_checkride),
    }
}

/// The root of the Cargo workspace around `dir`, if that is another directory of the repo.
pub fn cargo_workspace(cx: &Context<'_>, dir: &RelPath) -> Option<RelPath> {
    crate::cargo::Place::at(&RepoInfo::new(*cx), dir).paths_from()
}

/// The members of the Cargo workspace whose root is `dir`.
pub fn cargo_members(cx: &Context<'_>, dir: &RelPath) -> Vec<RelPath> {
    let root = cx.files.root();
    let members = crate::cargo::members(&RepoInfo::new(*cx), &dir.under(root));
    members.names.keys().filter_map(|member| RelPath::within(root, member)).collect()
}

/// The disk is asked, since a snapshot leaves out the managers' receipts.
fn install(info: &RepoInfo<'_>, dir: &RelPath) -> Option<Install> {
    let place = info.cx.absolute(dir);
    let manifest = Some(place.join("package.json")).filter(|file| file.is_file())?;
    let manager = Place::at(info, dir).manager;
    let receipts = manager.receipts();
    let modules = place.join("node_modules");
    let has_any_package = || modules.read_dir().is_ok_and(|mut all| all.next().is_some());
    Some(Install {
        dir: dir.clone(),
        manager: manager.program(),
        env: manager.environment().collect(),
        engines: info.json(&manifest).map(|json| json["engines"].clone()).unwrap_or_default(),
        has_lockfile: manager.lockfiles().any(|name| place.join(name).is_file()),
        is_installed: place.join(".pnp.cjs").is_file()
            || receipts.iter().any(|name| modules.join(name).is_file())
            || receipts.is_empty() && has_any_package(),
    })
}

fn unchecked_configs(project: &Project, cx: &Context<'_>) -> Vec<RelPath> {
    let slot_of = |name: &[u8]| {
        let mut runners = vitest::VITEST_OWN.iter().chain(jest::JEST_CONFIGS);
        (name == b"tsconfig.json")
            .then_some("types")
            .or_else(|| runners.any(|it| it.as_bytes() == name).then_some("test"))
    };
    let is_checked = |path: &RelPath| {
        let ours = project.checks.iter().filter(|it| it.pack.is_none_or(|pack| pack == Pack::Ts));
        ours.filter(|check| check.adapter.is_some() && path.is_in(&check.root))
            .any(|check| slot_of(path.name()) == Some(check.role()))
    };
    let mut found = cx.files.find(&RelPath::root(), &|name| slot_of(name).is_some());
    found.retain(|path| {
        let dir = path.parent().unwrap_or_default();
        !(dir.is_root()
            || unclaimed::is_exempt(&dir)
            || cx.files.is_ignored(path)
            || is_checked(path))
    });
    found.sort();
    found
}
