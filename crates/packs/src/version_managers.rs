//! Version managers, whose shims stay the same while the tool behind them changes.

use std::path::PathBuf;

use std::path::Path;

use checkride_model::{Env, Inputs};

/// Each manager's variable, its default under the home directory, its settings, and its installs.
const MANAGERS: &[(&str, &str, &[&str], &[&str])] = &[
    ("RUSTUP_HOME", ".rustup", &["settings.toml"], &["toolchains", "update-hashes"]),
    ("PYENV_ROOT", ".pyenv", &["version"], &["versions"]),
    ("RBENV_ROOT", ".rbenv", &["version"], &["versions"]),
    ("NODENV_ROOT", ".nodenv", &["version"], &["versions"]),
    ("GOENV_ROOT", ".goenv", &["version"], &["versions"]),
    ("TFENV_CONFIG_DIR", ".tfenv", &["version"], &["versions"]),
    ("ASDF_DATA_DIR", ".asdf", &[], &["installs"]),
    ("MISE_DATA_DIR", ".local/share/mise", &[], &["installs"]),
    ("MISE_CONFIG_DIR", ".config/mise", &["config.toml"], &[]),
    ("VOLTA_HOME", ".volta", &["tools/user/platform.json"], &[]),
];

/// The files with which they choose a version for a directory and all below it.
const VERSION_FILES: &[&str] = &[
    ".go-version",
    ".mise.toml",
    ".node-version",
    ".nvmrc",
    ".python-version",
    ".ruby-version",
    ".terraform-version",
    ".tool-versions",
    "mise.toml",
    "rust-toolchain",
    "rust-toolchain.toml",
];

/// What decides which program a shim on `PATH` starts. It counts for every open check.
pub fn version_managers(env: &Env) -> Inputs {
    let mut inputs = Inputs { configs: VERSION_FILES.to_vec(), ..Inputs::default() };
    if env.search_path().iter().any(|dir| dir.ends_with("mise/shims")) {
        inputs.configs.extend(crate::pins::MISE_CONFIGS);
    }
    inputs.outside.extend(env.path("HOME").map(|home| home.join(".tool-versions")));
    for (variable, default, settings, installs) in MANAGERS {
        let Some(home) = env.dir_or_home(variable, default) else { continue };
        let in_home = |name: &&str| -> PathBuf { home.join(name) };
        inputs.outside.extend(settings.iter().map(in_home));
        inputs.tools.extend(installs.iter().map(in_home));
    }
    inputs
}

/// Programs that start another, chosen by the name that they were called by.
const DISPATCHERS: &[&str] =
    &["aqua-proxy", "ccache", "mise", "proto-shim", "sccache", "snap", "volta-shim"];

/// Whether the program at `path`, which is really `real`, stays the same while the one behind it
/// changes. rustup's proxies are exempt where their toolchains count already.
pub fn is_a_shim(path: &Path, real: &Path, has_toolchains: bool) -> bool {
    let size = |path: &Path| path.metadata().ok().map(|it| it.len());
    let is_among = |path: &Path, names: &[&str]| names.iter().any(|it| path.ends_with(it));
    path.parent().is_some_and(|dir| dir.ends_with("shims"))
        || path.file_name() != real.file_name() && is_among(real, DISPATCHERS)
        || is_among(path, &["tofu", "terraform"]) && real.with_file_name("tenv").exists()
        || !has_toolchains && size(&real.with_file_name("rustup")) == size(real)
}
