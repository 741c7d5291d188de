//! Finds the Node that a repo pins. A hook's `PATH` often lacks the version manager's shims.

use std::path::{Path, PathBuf};

use checkride_model::Env;

/// Each manager's variable, its default directory in the home, and where its releases are in that.
const MANAGERS: [(&str, &str, &str); 6] = [
    ("NVM_DIR", ".nvm", "versions/node"),
    ("FNM_DIR", ".local/share/fnm", "node-versions"),
    ("MISE_DATA_DIR", ".local/share/mise", "installs/node"),
    ("ASDF_DATA_DIR", ".asdf", "installs/nodejs"),
    ("NODENV_ROOT", ".nodenv", "versions"),
    ("VOLTA_HOME", ".volta", "tools/image/node"),
];

/// The directory of the newest installed release that the repo's version file allows.
pub(super) fn pinned(root: &Path, env: &Env) -> Option<PathBuf> {
    if let Some(named) = env.get("CHECKRIDE_NODE_BIN") {
        return (named != "off").then(|| root.join(named));
    }
    let read = |name| std::fs::read_to_string(root.join(name)).ok();
    let text = read(".nvmrc").or_else(|| read(".node-version"))?;
    let mut lines = text.trim_start_matches('\u{feff}').lines();
    let wanted = lines.find_map(|line| numbers(line.split('#').next()?))?;
    let homes = MANAGERS.iter().filter_map(|(variable, default, releases)| {
        env.dir_or_home(variable, default)?.join(releases).read_dir().ok()
    });
    let fitting = homes.flatten().flatten().filter_map(|release| {
        let version =
            numbers(release.file_name().to_str()?).filter(|it| it.starts_with(&wanted))?;
        let dirs = ["bin", "installation/bin"].map(|dir| release.path().join(dir));
        Some((version, dirs.into_iter().find(|dir| dir.join("node").is_file())?))
    });
    fitting.max().map(|(_, dir)| dir)
}

fn numbers(version: &str) -> Option<Vec<u32>> {
    version.trim().trim_start_matches('v').split('.').map(|part| part.parse().ok()).collect()
}
