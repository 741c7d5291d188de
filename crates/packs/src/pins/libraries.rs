//! The code and settings that an environment brings in from elsewhere.

use std::path::{Path, PathBuf};

use checkride_model::Env;

use super::{entries, mise, uv};
use crate::context::{decode, follow};

/// Interpreters import from each directory on these lists.
const IMPORT_PATHS: [&str; 5] = ["MYPYPATH", "NODE_PATH", "PERL5LIB", "PYTHONPATH", "RUBYLIB"];

/// The files and directories that a check's variables select. Some may not exist.
pub fn selected_by(env: &Env, root: &Path) -> Vec<PathBuf> {
    let lists = IMPORT_PATHS.iter().filter_map(|name| env.get(name));
    lists.flat_map(std::env::split_paths).chain(mise::selected_beyond(env, root)).collect()
}

/// The directories of installed packages in the Python environments that are active.
pub fn active_libraries(env: &Env) -> Vec<PathBuf> {
    let active = ["VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT"];
    active.iter().filter_map(|it| env.path(it)).flat_map(|it| uv::site_packages(&it)).collect()
}

/// The same, of the environment in a project's directory.
pub fn libraries_in(project: &Path) -> Vec<PathBuf> {
    [".venv", "venv"].iter().flat_map(|name| uv::site_packages(&project.join(name))).collect()
}

/// Where the editable installs and `.pth` files in a directory of Python packages lead.
pub fn linked_from(library: &Path) -> Vec<PathBuf> {
    if !library.ends_with("site-packages") {
        return Vec::new();
    }
    let mut paths = Vec::new();
    for name in entries(library) {
        let is_list = name.ends_with(".pth") || name.ends_with(".egg-link");
        // An import hook of setuptools, hatchling or scikit-build-core holds its paths as strings.
        let is_hook = name.ends_with(".py") && name.starts_with('_') && name.contains("editable");
        if !is_list && !is_hook {
            continue;
        }
        let text = std::fs::read(library.join(name)).and_then(|it| decode(&it)).unwrap_or_default();
        let is_path =
            |it: &&str| !it.is_empty() && !it.starts_with('#') && !it.starts_with("import ");
        match is_hook {
            true => {
                paths.extend(text.split(['"', '\'']).filter(is_a_project_path).map(PathBuf::from))
            }
            false => paths
                .extend(text.lines().map(str::trim).filter(is_path).map(|it| follow(library, it))),
        }
    }
    // A hook names a single module without its ending.
    let modules =
        Vec::from_iter(paths.iter().filter(|it| !it.exists()).map(|it| it.with_extension("py")));
    [paths, modules].concat()
}

fn is_a_project_path(text: &&str) -> bool {
    text.starts_with('/') && Path::new(text).components().count() > 2
}
