//! Whether a tool must start through its package manager, which takes longer than many tools do.

use std::path::PathBuf;
use std::sync::LazyLock;

use checkride_findings::pattern;

use super::{Manager, Place};
use crate::repo_info::RepoInfo;
use crate::tools;

/// These run no tests, which could ask which manager started them.
static LINTERS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let linters = tools::all().filter(|it| ["types", "format", "lint"].contains(&it.slot));
    linters.filter_map(|it| it.run.tool()).collect()
});

const SETTINGS: [&str; 3] = [".npmrc", "package.json", "pnpm-workspace.yaml"];

pub(crate) fn needs_its_manager(info: &RepoInfo<'_>, place: &Place, tool: &str) -> bool {
    let sets_up_node = |text: &str| {
        pattern!(r"(?i)node[-_]?(options|version|linker)\W*[=:]|executionEnv|devEngines")
            .is_match(text)
    };
    let says_so = |file: PathBuf| {
        info.node.sets_up_node.get(&file, || info.cx.text(&file).is_ok_and(|it| sets_up_node(&it)))
    };
    let in_repo = |place: &Place| {
        let [npmrc, manifest, workspace] = SETTINGS.map(|name| place.dir.join(name));
        let manifest =
            Some(manifest).filter(|_| place.has_key("pnpm") || place.has_key("devEngines"));
        let mut files =
            manifest.into_iter().chain([npmrc, workspace]).filter(|it| info.cx.files.is_file(it));
        files.any(|it| says_so(info.cx.absolute(&it)))
    };
    let at_home = place.manager.settings().iter().flat_map(|it| it.paths(info.cx.env));
    let variables =
        ["npm_config_node_options", "NPM_CONFIG_NODE_OPTIONS", "pnpm_config_node_options"];
    !matches!(place.manager, Manager::Npm | Manager::Pnpm)
        || !LINTERS.contains(&tool)
        || place.is_plugged
        || variables.iter().any(|name| info.cx.env.get(name).is_some())
        || place.upwards().any(in_repo)
        || { at_home }.any(says_so)
}
