//! The `.cargo/config.toml` files that hold in a directory, merged.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toml::Value;

use super::manifest::{entries, items, patches};
use crate::Context;
use crate::context::follow;
use crate::repo_info::RepoInfo;

const NAMES: [&str; 2] = ["config.toml", "config"];

/// Every path is absolute. A value that a nearer config overrides is kept, which only widens.
#[derive(Clone, Default)]
pub(crate) struct Settings {
    /// The configs that a search upwards does not find: those at home, and included ones.
    pub(super) files: Vec<PathBuf>,
    /// Each as it is written, after the directory that it starts from.
    pub(super) build_dirs: Vec<(PathBuf, PathBuf)>,
    /// Packages that stand in for dependencies, from `paths` and `[patch]`.
    pub overrides: Vec<PathBuf>,
    /// Directories that stand in for a registry.
    pub vendored: Vec<PathBuf>,
    /// Whether some target has a program that starts its binaries.
    pub(super) has_runner: bool,
}

impl Settings {
    pub fn at(info: &RepoInfo<'_>, dir: &Path) -> Arc<Self> {
        info.cargo.settings.get(dir, || {
            let cx = &info.cx;
            let mut settings = match dir.parent() {
                Some(parent) => Self::at(info, parent),
                None => Arc::new(Self::at_home(cx)),
            };
            for file in NAMES.map(|name| dir.join(".cargo").join(name)) {
                if cx.is_file(&file) {
                    Arc::make_mut(&mut settings).read(cx, &file);
                }
            }
            settings
        })
    }

    fn at_home(cx: &Context<'_>) -> Self {
        let mut settings = Self::default();
        for file in super::home(cx).iter().flat_map(|home| NAMES.map(|name| home.join(name))) {
            settings.include(cx, file);
        }
        settings
    }

    fn include(&mut self, cx: &Context<'_>, file: PathBuf) {
        if !self.files.contains(&file) {
            self.files.push(file.clone());
            self.read(cx, &file);
        }
    }

    /// A config that cannot be parsed adds nothing: it counts as a file, and cargo refuses to run.
    fn read(&mut self, cx: &Context<'_>, file: &Path) {
        let Ok(toml) = cx.toml(file).map(Value::Table) else { return };
        let (beside, base) = (follow(file, ".."), follow(file, "../.."));
        for included in items(toml.get("include")) {
            if let Some(path) = included.get("path").unwrap_or(included).as_str() {
                self.include(cx, follow(&beside, path));
            }
        }
        let dirs = ["target-dir", "build-dir"].map(|key| toml.get("build")?.get(key)?.as_str());
        self.build_dirs.extend(dirs.into_iter().flatten().map(|it| (base.clone(), it.into())));
        let paths = items(toml.get("paths")).filter_map(Value::as_str);
        self.overrides.extend(paths.map(|path| follow(&base, path)).chain(patches(&base, &toml)));
        self.has_runner |= entries(toml.get("target")).any(|it| it.1.get("runner").is_some());
        let sources = entries(toml.get("source")).filter_map(|it| it.1.get("directory")?.as_str());
        self.vendored.extend(sources.map(|path| follow(&base, path)));
    }
}

/// Where a build directory written in `base` lies. For a part that only cargo can fill in, such as
/// a hash, it gives the directory above.
pub(super) fn build_dir(
    cx: &Context<'_>,
    workspace: &Path,
    base: &Path,
    written: &Path,
) -> PathBuf {
    let known = written.iter().map_while(|part| match &*part.to_string_lossy() {
        "{workspace-root}" => Some(workspace.to_owned()),
        "{cargo-cache-home}" => super::home(cx),
        text => (!text.contains('{')).then(|| part.into()),
    });
    follow(base, PathBuf::from_iter(known))
}
