//! What the adapters of Node's tools share.

use checkride_findings::pattern;
use checkride_model::Action;

use super::Place;
use crate::adapter::{Adapter, Home};
use crate::resolve::Draft;

pub(crate) type Refined = Result<(), Action>;

/// A tool that walks its root would check the last run's reports.
pub(crate) const OUR_REPORTS: &str = "**/.check/**";

pub(crate) const COVERAGE_DIR: &str = ".check/.coverage-report";

pub(crate) const NODE_OPTIONS: &str = "NODE_OPTIONS";

pub(crate) const SOURCES: &str = "**/*.{ts,tsx,mts,cts,js,jsx,mjs,cjs,vue,svelte,astro}";

/// Whether jest or vitest takes a file of this name for a test, unless a config says otherwise.
pub(crate) fn is_test_name(name: &[u8]) -> bool {
    let kind = name.rsplit(|byte| *byte == b'.').nth(1);
    is_module(name) && matches!(kind, Some(b"test" | b"spec"))
}

pub(crate) fn is_module(name: &[u8]) -> bool {
    super::is_script(name) || name.ends_with(b".jsx") || name.ends_with(b".tsx")
}

/// Where `require` looks last.
pub(crate) const GLOBAL_MODULES: &[Home] =
    &[Home::File(".node_modules"), Home::File(".node_libraries")];

/// Babel looks for these, and compiles for the browsers that they name.
pub(crate) const BROWSER_LISTS: &[&str] =
    &[".browserslistrc", "browserslist", "browserslist-stats.json"];

/// A tool that has the package manager list what it would publish.
pub(crate) const PACKS_FILES: Adapter = Adapter {
    litters: true,
    walks: &["**"],
    configs: &[".npmignore", ".gitignore", ".npmrc"],
    home: &[Home::File(".npmrc")],
    ..Adapter::PLAIN
};

/// Sends a runner's coverage report to `.check`, unless git ignores the place that its config
/// gives under `setting`, or else its default.
pub(crate) fn keep_coverage_from_git(
    draft: &mut Draft<'_>,
    config: &str,
    setting: &str,
    flag: &str,
) {
    let code = pattern!(r"(?m)^\s*(//|/?\*).*").replace_all(config, "");
    let mut texts = pattern!(r#"(\w+)["']?\s*:\s*["'`]([^"'`]+)"#).captures_iter(&code);
    let named = texts.find(|it| &it[1] == setting).map(|it| it[2].replace("<rootDir>", "."));
    let dir = draft.root.resolve(named.as_deref().unwrap_or("coverage"));
    if dir.is_some_and(|dir| !draft.info.cx.files.is_ignored_dir(&dir)) {
        draft.words.push(format!("{flag}={COVERAGE_DIR}"));
    }
}

pub(crate) fn is_ignored_dir(draft: &Draft<'_>, name: &str) -> bool {
    draft.info.cx.files.is_ignored_dir(&draft.root.join(name))
}

/// Whether a package is there for a tool to load, listed or not.
pub(crate) fn is_installed(draft: &Draft<'_>, place: &Place, package: &str) -> bool {
    let dirs = ["node_modules", "node_modules/.pnpm/node_modules"];
    let mut places = place.installs().flat_map(|at| dirs.map(|dir| at.dir.join(dir)));
    places.any(|dir| draft.info.cx.files.is_dir(&dir.join(package)))
}

/// attw leaves a tarball in the package while it runs, which the others would pack or count.
pub(crate) fn lock_tarball(draft: &mut Draft<'_>) {
    draft.command.lock = Some(format!("tarball:{}", draft.root));
}
